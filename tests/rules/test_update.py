import json

import numpy as np
import polars as pl
import pytest

import dodo

CHANCE = np.random.default_rng(0)
NET, TAX, CITY = CHANCE.integers(0, 9000, 800), CHANCE.integers(0, 900, 800), CHANCE.integers(0, 30, 800)
SALES = pl.DataFrame(
    {"net": NET, "tax": TAX, "total": NET + TAX, "city": [f"c{one}" for one in CITY]}
    | {"country": [f"k{one % 4}" for one in CITY], "note": CHANCE.random(800)}
)
WIDER = SALES.with_columns(weight=pl.Series(CHANCE.integers(1, 99, 800))).with_columns(
    postage=pl.col("weight") // 7
)
SUM, DEPENDENCY = "total = net + tax", "{city}: [] -> country"


@pytest.fixture
def path(tmp_path):
    dodo.suggest(SALES, output=tmp_path / "sales.rules")
    return tmp_path / "sales.rules"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def own_lines(path):
    return [
        line for line in path.read_text("utf-8-sig").splitlines() if line and not line.startswith("-- dodo: ")
    ]


def rules_in(path):
    return [line for line in own_lines(path) if not line.startswith("--")]


def test_the_same_table_changes_nothing(path):
    before = path.read_bytes()
    assert "Columns that no rule guards\n  note\n\nAdded no rule" in str(dodo.suggest(SALES, update=path))
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "edited", ["", f"-- {SUM}\n", f"{SUM} where net > 9 warn\n", "-- ours\nnet + tax = total + 0\n"]
)
def test_edits_stay_and_no_rule_returns(edited, path):
    edit(path, f"{SUM}\n", edited)
    edit(path, " and tax is not null", "")
    lines, rules = own_lines(path), rules_in(path)
    for _ in range(2):
        dodo.suggest(WIDER, update=path)
        assert own_lines(path)[: len(lines)] == lines
        assert rules_in(path) == [*rules, "weight -> postage", "weight is not null and postage is not null"]
    assert dodo.check(WIDER, rules=path)
    edit(path, "weight -> postage\n", "")
    assert "Added no rule" in str(dodo.suggest(WIDER.select(WIDER.columns[::-1]), update=path))
    with pytest.raises(dodo.InputError, match=r"edited by hand.*update="):
        dodo.suggest(WIDER, output=path)


def test_nothing_is_loosened_and_each_problem_is_told(path):
    rules = rules_in(path)
    today = SALES.with_columns(SALES["total"].clone().scatter([3, 4], 1)).drop("country")
    text = str(dodo.suggest(today, update=path))
    assert f"No longer hold; mend the data, or change the rule\n  {SUM}   (2 violations in 800 rows)" in text
    assert f"{DEPENDENCY}   (the table has no column country)" in text
    assert rules_in(path) == rules


def test_a_deleted_rule_does_not_return_in_another_form(tmp_path):
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 10, 26), eager=True)
    before = pl.DataFrame(
        {"day": days, "sold": NET[:300].cumsum(), "shop": CITY[:300], "zone": CITY[:300] * 7 % 10}
    )
    dodo.suggest(before, output=(path := tmp_path / "found.rules"))
    edit(path, "sold >= previous(sold) order by day\n", "")
    edit(path, "{shop}: [] -> zone\n", "")
    after = before.with_columns(before["sold"].clone().scatter(100, 5), zone=pl.col("shop") // 3)
    assert "Added no rule" in str(dodo.suggest(after, update=path))


def test_a_rule_in_other_letters_is_not_added_again(tmp_path):
    (path := tmp_path / "own.rules").write_bytes(b"TOTAL = Net + Tax\r\nnet >= 0\ntax >= 0\n")
    dodo.suggest(SALES, update=path)
    assert (SUM in rules_in(path), b"Tax\r\nnet >= 0\ntax" in path.read_bytes()) == (False, True)


def test_a_type_that_is_given_is_stored(path):
    assert "Added no rule" in str(
        dodo.suggest(today := SALES.cast({"net": float}), update=path, type={"net": "number"})
    )
    assert (
        json.loads(path.read_text().partition("\n")[0][9:])["types"]["net"],
        dodo.check(today, rules=path).holds,
    ) == ("number", True)


def test_a_file_without_a_record_gets_what_may_have_been_deleted_as_comments(path):
    *lines, last = path.read_text().splitlines()
    ending = {name: value for name, value in json.loads(last[9:]).items() if name != "offered"}
    path.write_text(f"{lines[0]}\nnet >= 0\n-- dodo: {json.dumps(ending)}\n")
    dodo.suggest(SALES, update=path)
    assert (SUM in rules_in(path), DEPENDENCY in rules_in(path)) == (True, False)
    assert f"-- {DEPENDENCY}" in own_lines(path)


def test_a_hand_written_file_keeps_its_bytes(command, tmp_path):
    SALES.write_csv(table := tmp_path / "sales.csv")
    (path := tmp_path / "own.rules").write_bytes(own := "\ufeff-- é\r\n{city}:[]->country\r\n".encode())
    assert f"New rules\n  {SUM}\n" in command("suggest", table, "--update", path).out
    written = path.read_bytes()
    assert (written[:3], own[3:] in written, written.count(b"\n")) == (own[:3], True, written.count(b"\r\n"))
    assert DEPENDENCY not in rules_in(path)
    ran = command("check", table, "--rules", path)
    assert (ran.code, ran.err) == (0, "")


def test_the_table_is_read_as_the_file_says(command, refusal, tmp_path):
    table, path = tmp_path / "sales.csv", tmp_path / "sales.rules"
    junk = WIDER.head(400).with_columns(
        total=pl.lit(-1, pl.Int64), weight=pl.lit(0, pl.Int64), postage=pl.lit(50, pl.Int64)
    )
    pl.concat([WIDER, junk]).write_csv(table)
    command("suggest", table, "--where", "total >= 0", "--exclude", "weight", "-o", path)
    assert "New rules\n  weight -> postage\n" in command("suggest", table, "--update", path).out
    before = path.read_bytes()
    assert "leave out --where" in refusal("suggest", table, "--update", path, "--where", "net > 5")
    assert "--null would change what" in refusal("suggest", table, "--update", path, "--null", "-1")
    assert "--trim would change what" in refusal("suggest", table, "--update", path, "--trim")
    assert "both name" in refusal("suggest", table, "--update", path, "-o", path)
    assert "cannot read the rules" in refusal("suggest", table, "--update", tmp_path / "none.rules")
    assert path.read_bytes() == before
