import json
import random

import definitions
import numpy as np
import polars as pl
import pytest
from samples import AWKWARD_NAMES, NULL, frame_of, partners, random_rows, random_rule, rule_text

import dodo
from dodo.checks import in_memory as checking
from dodo.validation.subsequence import longest_non_decreasing

TRIPS = "van,day,km\nA,1,900\nB,1,20\nA,2,950\nB,2,35\nB,3,5\nB,4,60\n"


@pytest.mark.exactness
@pytest.mark.parametrize("many_rules", [1, 1000], ids=["in a batch", "one by one"])
def test_check_equals_the_definition(many_rules, monkeypatch):
    monkeypatch.setattr(checking, "MANY_RULES", many_rules)
    failures = 0
    for seed in range(120):
        rows, chance, skip_nulls = random_rows(seed, most_rows=9), random.Random(seed), seed % 3 == 0
        table, width = dodo.read_table(frame_of(rows)), len(rows[0])
        numbered = [(*row, number) for number, row in enumerate(rows, 1)]  # the last column is #row

        def compared(context, left, relation, right, numbered=numbered, skip_nulls=skip_nulls):
            used = [*context, *(column for column, _ in left + right)]
            return [row for row in numbered if not (skip_nulls and any(row[column] == NULL for column in used))]

        rules = [
            rule
            for _ in range(12)
            if width not in (rule := random_rule(chance, width + 1))[0] and compared(*rule)
        ]
        texts = [rule_text(*rule).replace(f"c{width}", "#row") for rule in rules]
        result = dodo.check(table, texts, skip_nulls=skip_nulls) if rules else []
        for place, (rule, check) in enumerate(zip(rules, result, strict=True)):
            fewest = definitions.fewest_removals(compared(*rule), *rule)
            assert (check.violations, len(check.rows), check.holds) == (fewest, fewest, not fewest), (
                seed,
                rule,
            )
            assert check.compared == len(compared(*rule))
            assert definitions.holds([row for row in compared(*rule) if row[-1] not in check.rows], *rule)
            for row, partner in zip(check.rows, partners(result, place), strict=False):
                assert definitions.conflict(*rule, numbered[row - 1], numbered[partner])
                assert partner + 1 not in check.rows
            failures += fewest > 0
    assert failures > 200


def test_lists_too_long_for_one_integer():
    chance = random.Random(0)
    rows = [[chance.randrange(12) for _ in range(50)] for _ in range(12)]
    for relation in ("->", "~", "<->"):
        rule = [], [(c, c % 3 == 0) for c in range(25)], relation, [(c, False) for c in range(25, 50)]
        assert dodo.check(frame_of(rows), rule_text(*rule))[0].violations == definitions.fewest_removals(
            rows, *rule
        )


def verdicts(path, *rules, **options):
    return [(one.holds, one.rows) for one in dodo.check(path, *rules, **options)]


def test_the_small_cases(file):
    weeks = file("day,week,shop\n1,1,z\n2,1,a\n8,2,m\n")
    assert [
        one.holds for one in dodo.check(weeks, "day -> week", "week -> day", "day, shop -> week, shop")
    ] == [True, False, False]
    tank = file("hour,litres\n1,40\n2,42\n3,4300\n4,45\n5,47\n6,47\n")
    assert verdicts(tank, "hour -> litres") == [(False, [3])]
    assert dodo.check(tank, "hour <-> litres")[0].violations == 2
    assert dodo.check(file("score\n90\n90\n70\n40\n"), "#row -> score desc")


def test_a_failure_shows_its_rows(command, file):
    ran = command("check", file(TRIPS), "{van}: day -> km", "#row -> day")
    assert (ran.code, ran.out) == (
        1,
        "ok    #row -> day  (6 rows)\n\n"
        "FAIL  {van}: day -> km  (1 violation in 6 rows, 17%)\n"
        "                              van  day  km\n"
        '      row 5                   "B"  3    5\n'
        '        conflicts with row 4  "B"  2    35\n\n'
        "1 of 2 rules fails.\n",
    )
    with pytest.raises(dodo.CheckFailed) as failure:
        dodo.check(file(TRIPS), "{van}: day -> km", "#row -> day").raise_if_failed()
    assert f"{failure.value}\n" == ran.out
    record = json.loads(command("check", file(TRIPS), "{van}: day->km", "--format", "jsonl").out)
    assert record == {
        "rule": "{van}: day -> km",
        "holds": False,
        "warn": False,
        "compared": 6,
        "violations": 1,
        "rows": [5],
    }


def test_error_is_an_exact_decimal():
    frame = pl.DataFrame({"a": [1] * 29 + [0] * 71})
    assert [dodo.check(frame, "[] -> a", error=error).holds for error in (0.29, 0.2899)] == [True, False]


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (TRIPS, ["dya -> km"], "no column dya; did you mean day?"),
        ("a,b\n", ["a -> b"], "no rows"),
        (TRIPS, [], "no rule"),
        ("a,b\n1,\n,2\n", ["a -> b", "--skip-nulls"], "leaves no row"),
        (TRIPS, ["day -> km", "--exclude", "km"], "leaves out"),
        (TRIPS, ["day -> km", "--error", "5"], "0.01 for 1%"),
        (TRIPS, ["--rules", "absent.rules"], "cannot read"),
    ],
)
def test_a_check_that_compares_nothing_never_passes(table, arguments, message, refusal, file):
    assert message in refusal("check", file(table), *arguments)


def test_rules_files(refusal, command, file):
    table = file(TRIPS)
    assert (
        command("check", table, "--rules", file("\ufeff-- mine\r\n\r\n#row -> day -- why\r\n", "r")).code == 0
    )
    assert "has no rules" in refusal("check", table, "--rules", file("-- none\n", "r"))
    assert "line 2: did you mean ->" in refusal("check", table, "--rules", file("\nday => km\n", "r"), lines=3)
    for settings, message in [
        ('{"format": 2}', "newer"),
        ("{", "damaged"),
        ('{"types": 3}', "damaged"),
        ("[]", "damaged"),
    ]:
        assert message in refusal("check", table, "--rules", file(f"-- dodo: {settings}\n#row -> day", "r"))


def test_a_rules_file_carries_the_null_order(command, file, tmp_path):
    table, rules = file("a,b\n1,10\n2,20\n3,\n"), tmp_path / "found.rules"
    command("discover", table, "--null-order", "largest", "-o", rules)
    assert command("check", table, "--rules", rules).code == 0
    assert command("check", table, "--rules", rules, "--null-order", "smallest").code == 1


def test_tomorrows_table_is_read_as_todays_was(command, refusal, file, tmp_path):
    rules = tmp_path / "found.rules"
    today = file("id;due;kg;note\n1;30/01/2025;x;\n2;02/02/2025;9,5;\n3;03/02/2025;10,5;\n")
    command("discover", today, "--null", "x", "--exclude", "note", "-o", rules)
    tomorrow = "id;due;kg\n4;03/02/2025;x\n5;02/03/2025;1,250\n6;04/03/2025;999\n"
    assert command("check", file(tomorrow), "--rules", rules).code == 0
    assert '"heavy"' in refusal("check", file(tomorrow.replace("999", "heavy")), "--rules", rules)


@pytest.mark.parametrize(
    "options",
    [[], ["--algorithm", "ocd"], ["--error", "0.2"], ["--null", "b", "--trim", "--null-order", "largest"]],
    ids=str,
)
def test_what_discover_writes_passes_check(options, command, tmp_path):
    values = [
        ["1", "9", "10", "NA"],
        ["a", " a", "b", ""],
        ["31/01/2025", "01/02/2025"],
        ["9,5", "10,5", "?"],
        ["true", "FALSE"],
        [""],
    ]
    for seed in range(6):
        chance = random.Random(seed)
        columns = {name: chance.choices(values[(at + seed) % 6], k=10) for at, name in enumerate(AWKWARD_NAMES)}
        pl.DataFrame(columns).write_csv(table := tmp_path / "table.csv", separator=";")
        assert command("discover", table, *options, "-o", tmp_path / "found.rules").code == 0
        ran = command("check", table, "--rules", tmp_path / "found.rules")
        assert ran.code == 0, (seed, ran)


@pytest.mark.exactness
def test_the_same_rows_stay_with_and_without_the_kernel():
    chance = random.Random(0)
    for _ in range(200):
        values = np.array([chance.randrange(6) for _ in range(chance.randrange(30))], np.int64)
        assert (longest_non_decreasing(values) == longest_non_decreasing(values, uses_kernel=False)).all()
