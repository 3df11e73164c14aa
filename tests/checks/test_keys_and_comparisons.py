import random
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial

import definitions
import polars as pl
import pytest
import row_rules
from samples import partners

import dodo
from dodo.checks import in_memory as checking
from dodo.reading.read import as_table
from dodo.rules.parser import parse_rule
from dodo.tables.table import public_table

WIDTH = 4
# Each option, with the violations that it allows among so many rows under an error of a quarter.
TOLERANCES = {
    "": lambda rows: rows // 4,
    " except 0 rows": lambda rows: 0,
    " except 0%": lambda rows: 0,
    " except 1 row": lambda rows: 1,
    " except 3 rows": lambda rows: 3,
    " except 37.5%": lambda rows: rows * 3 // 8,
}


def random_case(chance, null_order):
    """Return a rule's kind, its text, its columns, and a function that says whether it holds on some rows."""
    kind = chance.choice(["unique", "<", "<=", "->", "~", "<->"])
    if kind == "unique":
        columns = chance.sample(range(WIDTH), chance.randint(1, 3))
        text = f"unique({', '.join(f'c{column}' for column in columns)})"
        return kind, text, columns, partial(row_rules.is_unique, columns=columns)
    a, b = chance.choices(range(WIDTH), k=2)
    if kind in ("<", "<="):
        return kind, f"c{a} {kind} c{b}", [a, b], lambda rows: row_rules.is_below(rows, a, b, kind == "<")
    context, null = chance.sample(range(WIDTH), chance.randint(0, 1)), -99 if null_order == "smallest" else 99

    def holds(rows):
        filled = [[null if cell is None else cell for cell in row] for row in rows]
        return definitions.holds(filled, context, [(a, False)], kind, [(b, False)])

    return kind, "".join(f"{{c{c}}}: " for c in context) + f"c{a} {kind} c{b}", [*context, a, b], holds


@pytest.mark.exactness
@pytest.mark.parametrize("many_rules", [1, 1000], ids=["in a batch", "one by one"])
def test_every_kind_and_option_equals_brute_force(many_rules, monkeypatch):
    monkeypatch.setattr(checking, "MANY_RULES", many_rules)
    verdicts = set()
    for seed in range(80):
        chance = random.Random(seed)
        null_order, skips_all = chance.choice(["smallest", "largest"]), seed % 5 == 0
        choices = [[*chance.sample(range(-2, 5), 3), *[None] * (c % 2)] for c in range(WIDTH)]
        rows = [(*map(chance.choice, choices), number) for number in range(1, chance.randint(2, 9))]
        frame = pl.DataFrame(
            {f"c{c}": pl.Series([row[c] for row in rows], dtype=pl.Int64) for c in range(WIDTH)}
        )
        cases = []
        for _ in range(15):
            kind, text, columns, holds = random_case(chance, null_order)
            skip, tolerance = chance.choice(["", " skip nulls"]), chance.choice([*TOLERANCES])
            skips = skip or skips_all or kind in ("<", "<=")
            if compared := [row for row in rows if not (skips and any(row[c] is None for c in columns))]:
                text += "".join(chance.sample([skip, tolerance], 2))
                cases.append((text, kind, columns, holds, compared, TOLERANCES[tolerance](len(compared))))
        texts = [text for text, *_ in cases]
        checks = dodo.check(frame, texts, error=0.25, skip_nulls=skips_all, null_order=null_order)
        for place, (text, kind, columns, holds, compared, allowed) in enumerate(cases):
            check = checks[place]
            fewest = row_rules.fewest_removals(compared, holds)
            found = check.compared, check.violations, len(check.rows), check.holds
            assert found == (len(compared), fewest, fewest, fewest <= allowed), (seed, text)
            assert holds([row for row in compared if row[-1] not in check.rows])
            assert check.rows == sorted(check.rows)
            assert len(partners(checks, place)) == (0 if kind in ("<", "<=") else min(fewest, 5))
            if kind == "unique":
                keys = [[row[c] for c in columns] for row in rows]
                for row, partner in zip(check.rows, partners(checks, place), strict=False):
                    assert partner == keys.index(keys[row - 1]) < row - 1
            verdicts.add((kind, check.holds, fewest > 0))
    assert len(verdicts) == 6 * 3


def test_a_key_too_long_for_one_integer_blames_the_later_rows():
    chance = random.Random(0)
    rows = [[chance.randrange(400) for _ in range(7)] for _ in range(3000)]
    frame = pl.DataFrame(rows * 2, orient="row")
    (check,) = result = dodo.check(frame, f"unique({', '.join(frame.columns)})")
    assert (check.rows, partners(result)) == ([*range(3001, 6001)], [*range(5)])


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([1], ["x"], r"a \(integer\) with b \(text\)"),
        ([True], [1], r"a \(boolean\) with b \(integer\)"),
        (
            [date(2025, 1, 1)],
            [datetime(2025, 1, 1, tzinfo=UTC)],
            r"date without a .*timestamp with a time zone",
        ),
        (
            pl.Series(["x"], dtype=pl.Enum(["x", "y"])),
            pl.Series(["x"], dtype=pl.Enum(["y", "x"])),
            "categories",
        ),
        ([1, None], [None, 1], "no row has both"),
        ([1], [None], "no row has both"),
    ],
)
def test_what_cannot_be_compared_is_refused(a, b, message):
    with pytest.raises(dodo.InputError, match=message):
        dodo.check(pl.DataFrame({"a": a, "b": b}), "a <= b")


def test_a_rule_that_skips_every_row_is_refused():
    with pytest.raises(dodo.InputError, match="nothing would be compared"):
        dodo.check(pl.DataFrame({"a": [1, None], "b": [None, 1]}), "unique(a, b) skip nulls")


@pytest.mark.parametrize(
    ("text", "keyword", "passing", "failing"),
    [
        ("01/02/2025;2025-01-20\n01/03/2025;2025-01-21", "date_format", "%m/%d/%Y", "%d/%m/%Y"),
        ("1.250;7\n2.500;8", "decimal", "point", "comma"),
    ],
)
def test_values_that_can_be_read_in_two_ways_are_not_guessed(text, keyword, passing, failing, tmp_path):
    (path := tmp_path / "t.csv").write_text(f"a;b\n{text}\n")
    assert dodo.check(path, "a -> b")
    with pytest.raises(dodo.InputError, match=f"can be read as .*{keyword}"):
        dodo.check(path, "a < b")
    assert dodo.check(path, "a < b", **{keyword: {"a": passing}})
    assert not dodo.check(path, "a < b", **{keyword: {"a": failing}})


def test_a_table_without_its_values_is_refused_for_comparisons_and_shown_for_keys():
    frame = pl.DataFrame({"a": [1, 1, 2], "b": [None, None, "x"]})
    table = as_table(frame, {}, most_values=0)
    for rule in ("a <= a", "b <= b"):
        with pytest.raises(dodo.InputError, match="did not keep"):
            dodo.check(public_table(table), rule)
    assert "row 2 (not kept) null" in " ".join(str(dodo.check(public_table(table), "unique(a, b)")).split())


def test_the_report_shows_the_rows_of_each_kind():
    result = dodo.check(pl.DataFrame({"a": [5, 7, 5], "b": [6, 6, 1]}), "a <= b", "unique(a)")
    assert [line[6:] for line in str(result).splitlines() if line.startswith(" ")] == [
        *["       a  b", "row 2  7  6", "row 3  5  1"],
        *[f"{'':24}a", f"{'row 3':24}5", "  conflicts with row 1  5"],
    ]


def test_a_rules_own_tolerance_beats_the_files(tmp_path):
    (path := tmp_path / "t.rules").write_text('-- dodo: {"error": 0.5}\nunique(a)\nunique(a) except 0 rows\n')
    assert [check.holds for check in dodo.check(pl.DataFrame({"a": [1, 1, 2]}), rules=path)] == [True, False]


def test_any_iterable_of_rules_brings_its_metadata():
    class Suggested(list):
        @property
        def metadata(self):
            return {"null_order": "largest"}

    rules = Suggested([parse_rule("a -> b"), replace(parse_rule("a < b"), skip_nulls=True)])
    assert dodo.check(pl.DataFrame({"a": [1, 2], "b": [3, None]}), rules)


def test_implies_never_ignores_an_option(tmp_path):
    (path := tmp_path / "t.rules").write_text(
        '-- dodo: {"complete": true, "rules": 2}\nday ~ week\n{day}: [] -> week\n'
    )
    result = dodo.load(path)
    assert result.implies("day -> week skip nulls except 1%")
    assert not result.implies("week -> day except 0 rows")
    for rule in ("week -> day skip nulls", "week -> day except 1 row"):
        with pytest.raises(dodo.UndecidedError, match="without its options"):
            result.implies(rule)
    for rule in ("unique(day)", "week <= day"):
        with pytest.raises(dodo.InputError, match="only order rules"):
            result.implies(rule)


@pytest.mark.parametrize("rule", ["a ~ b skip nulls", "a -> b except 0 rows", "a < b", "a <= b", "unique(a)"])
def test_load_refuses_what_no_record_can_hold(rule, tmp_path):
    (path := tmp_path / "t.rules").write_text(f"a ~ c\n{rule}\n")
    with pytest.raises(dodo.InputError, match="line 2: discover reports no rule of this form"):
        dodo.load(path)
