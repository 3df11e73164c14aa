"""Exit 0 means that every rule was tested on the data as it is meant."""

import json

import polars as pl
import pytest

import dodo

DOUBTFUL = {
    "a typo": ("100 200 90 4OO", "--type=b=text"),
    "a missing value": ("100 200 90 n.a.", "--null=n.a."),
    "mixed dates": ("01.02.2025 2025-01-15 3/4/2025 31/31/2025", "--type=b=text"),
    "short years": ("7/21/98 7/21/99 7/21/01 7/21/62", "--years-from=1930"),
    "months": ("April February January March", "--order=b=January,February,March,April"),
    "indented text": ("_z a b c", "--trim"),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_no_answer_rests_on_a_column_whose_order_is_in_doubt(case, file, command):
    cells, remedy = DOUBTFUL[case]
    table = file("a,b\n" + "".join(f"{n},{cell.replace('_', ' ')}\n" for n, cell in enumerate(cells.split())))
    for arguments in (("check", table, "a -> b"), ("order-by", table, "a, b"), ("order-by", table)):
        ran = command(*arguments)
        assert (ran.code, ran.out) == (2, "")
        assert remedy.partition("=")[0] in ran.err.splitlines()[-1]
        assert command(*arguments, remedy).code != 2
    assert command("check", table, "unique(b)", "{a}: [] -> b").code == 0
    assert "b" not in dodo.order_by(table, "a").also_sorted


def test_numbers_that_a_source_types_as_text_need_a_type():
    frame = pl.DataFrame({"a": [1, 2, 3], "b": ["100", "200", "90"]})
    with pytest.raises(dodo.InputError, match="confirms it"):
        dodo.check(frame, "a -> b")
    assert dodo.check(frame, "a -> b", type={"b": "text"})
    assert not dodo.check(frame, "a -> b", type={"b": "integer"})


def test_short_years_of_recent_dates_are_no_doubt(file):
    assert dodo.check(file("a,b\n1,7/21/99\n2,7/21/01\n3,7/21/25\n"), "a -> b")


def test_suggest_lists_stray_cells_and_its_file_does_not_settle_the_doubt(file, command, tmp_path):
    cells = [str(1000 + n) if n != 41 else "1O41" for n in range(300)]
    table = file("a,b\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    found = dodo.suggest(table, output=tmp_path / "r.rules")
    assert not [one for one in found if "-> b" in one.rule and "[]" not in one.rule]
    assert 'row 42: "1O41"' in str(found)
    assert command("check", table, "--rules", tmp_path / "r.rules").code == 0
    assert command("check", table, "a -> b", "--rules", tmp_path / "r.rules").code == 2


def test_a_rule_that_cannot_be_tested_hides_no_other_verdict(file, command):
    table, rules = file("a,b,c\n1,2,\n2,1,\n"), ["a -> c skip nulls", "a -> b", "unique(a)"]
    ran = command("check", table, *rules)
    assert ran.code == 2
    assert "FAIL  a -> b" in ran.out and "1 of 3 rules could not be tested, and 1 failed." in ran.out
    assert "nothing would be compared" in ran.err
    records = [*map(json.loads, command("check", table, *rules, "--format", "jsonl").out.splitlines())]
    assert [(one["holds"], "untested" in one) for one in records] == [
        (False, True),
        (False, False),
        (True, False),
    ]
    with pytest.raises(dodo.InputError) as refusal:
        dodo.check(table, rules)
    assert [one.violations for one in refusal.value.result] == [0, 1, 0]


def test_a_column_that_has_gone_empty_does_not_fit_its_type(file, command, tmp_path):
    dodo.suggest(file("a,b\n" + "".join(f"{n},{n // 3}\n" for n in range(200))), output=tmp_path / "r.rules")
    ran = command(
        "check", file("a,b\n" + "".join(f"{n},\n" for n in range(200))), "--rules", tmp_path / "r.rules"
    )
    assert (ran.code, "ok    unique(a)" in ran.out, "empty" in ran.err) == (2, True, True)
