"""Rules reach `check` in many forms, and mean the same in each."""

import json
import pickle
import random
from itertools import permutations

import definitions
import numpy as np
import polars as pl
import pytest
from samples import NULL, frame_of, random_rows

import dodo
from dodo.checks import in_memory as checking

FRAME = pl.DataFrame({"a": [1, 2, 3], "b": [10, 20, None]})


def test_rules_taken_out_of_a_result_keep_their_null_order():
    result = dodo.discover(FRAME, null_order="largest")
    assert "a ~ b" in map(str, result)
    assert (
        dodo.check(FRAME, list(result)) and dodo.check(FRAME, result[0]) and dodo.check(FRAME, rules=result[:1])
    )
    assert not dodo.check(FRAME, "a ~ b")
    with pytest.raises(dodo.InputError, match="another null_order"):
        dodo.check(FRAME, result[0], dodo.discover(FRAME)[0])


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "csv"])
def test_result_files_and_frames_are_rules(ending, tmp_path):
    frame = frame_of(random_rows(11))
    result = dodo.discover(frame, output=tmp_path / f"found.{ending}")
    records = {"parquet": result.to_polars(), "jsonl": result.to_pandas(), "csv": result.to_arrow()}[ending]
    for rules in (tmp_path / f"found.{ending}", records, pl.Series(map(str, result))):
        assert [(one.rule, one.holds) for one in dodo.check(frame, rules=rules)] == [
            (str(one), True) for one in result
        ]
    with pytest.raises(dodo.InputError, match="a frame of rules needs"):
        dodo.check(frame, frame)


def test_the_records_of_suggest_are_rules(tmp_path):
    frame = pl.DataFrame({"day": range(200), "week": [day // 7 + 1000 for day in range(200)]})
    found = dodo.suggest(frame, output=tmp_path / "found.jsonl")
    assert "day -> week" in found
    assert [one.rule for one in dodo.check(frame, rules=tmp_path / "found.jsonl")] == [*map(str, found)]


def test_a_rules_file_that_was_cut_off_gets_a_warning(command, file, tmp_path):
    table = file("a,b,c\n1,1,1\n2,2,1\n3,2,1\n")
    first, *rules, last = command("discover", table, "--format", "rules").out.splitlines(keepends=True)
    for lines, is_cut in [
        ([first, *rules[:1]], True),
        ([first, *rules[1:], last, "a ~ b"], False),
        (rules, False),
    ]:
        ran = command("check", table, "--rules", file("".join(lines), "found.rules"))
        assert (ran.code, "closing line" in ran.err) == (0, is_cut)


@pytest.mark.parametrize("error", [None, 0.1])
def test_rows_that_are_not_kept_are_found_again(error, monkeypatch):
    rows = np.random.default_rng(0).integers(0, 9, (40, 6)).tolist()
    rules = [f"c{a} ~ c{b}" for a, b in permutations(range(6), 2)]
    expected = [dodo.check(frame_of(rows), rule, error=error)[0] for rule in rules]
    monkeypatch.setattr(checking, "_MOST_ROWS_KEPT", 50)
    checks = pickle.loads(pickle.dumps(dodo.check(frame_of(rows), rules, error=error)))
    assert "30 of 30 rules fail" in str(checks)
    assert sum(len(one.found.rows) for one in checks._verdicts._counted.values()) <= 50
    assert [(check, check.rows) for check in checks] == [(check, check.rows) for check in expected]


@pytest.mark.exactness
@pytest.mark.parametrize("many_rules", [1, 1000])
def test_nulls_first_and_last_equal_the_definition(many_rules, monkeypatch):
    monkeypatch.setattr(checking, "MANY_RULES", many_rules)
    chance = random.Random(0)
    for seed in range(150):
        rows = [[chance.choice([NULL, 1, 2, 3]) for _ in range(2)] for _ in range(6)]
        null_order, relation = chance.choice(["smallest", "largest"]), chance.choice(["->", "~", "<->"])
        sides = [(chance.random() < 0.5, chance.choice(["first", "last", None])) for _ in range(2)]
        lows = [
            null_order == "smallest" if nulls is None else (nulls == "first") != desc for desc, nulls in sides
        ]
        moved = [
            [value if value != NULL or low else 9 for value, low in zip(row, lows, strict=True)] for row in rows
        ]
        texts = [
            f"c{c}{' desc' * desc}{f' NULLS {nulls}' * bool(nulls)}" for c, (desc, nulls) in enumerate(sides)
        ]
        (check,) = dodo.check(frame_of(rows), f" {relation} ".join(texts), null_order=null_order)
        rule = [], [(0, sides[0][0])], relation, [(1, sides[1][0])]
        assert (check.violations, check.rule) == (
            definitions.fewest_removals(moved, *rule),
            f" {relation} ".join(texts).lower(),
        ), seed


def test_implies_does_not_ignore_where_nulls_go():
    result = dodo.discover(FRAME)
    assert not result.implies("a -> b nulls first")
    with pytest.raises(dodo.UndecidedError, match="nulls"):
        result.implies("a -> b nulls last")


def test_what_python_programs_expect():
    result = dodo.discover(frame_of([[1, 5], [2, 4], [3, 4]]), max_context=np.int64(2), threads=np.int32(1))
    assert json.loads(json.dumps(result.metadata))["max_context"] == 2
    assert ["c0 ~ c1 desc" in result, "c1 desc~c0" in result, result[0] in result] == [True] * 3
    assert ["c0 ~ c1" in result, "no rule" in result, 7 in result] == [False] * 3


def test_a_report_on_a_table_whose_values_were_not_kept():
    values = [*range(100_002)]
    table = dodo.discover(pl.DataFrame({"a": values, "b": [*values[1:], 0]}), max_context=0).table
    assert "row 100002" in str(dodo.check(table, "a -> b"))


def test_only_a_password_is_hidden(refusal, file):
    message = refusal("check", file("changed_password,b\n1,2\n"), "b -> b", "--type", "changed_password=guess")
    assert "'guess'" in message
    dates = file("changed_password\n02/03/2025\n03/02/2025\n")
    assert "changed_password=%d/%m/%Y" in refusal("schema", dates)
    assert "hunter2" not in refusal("schema", dates, "postgresql://me:hunter2@localhost/shop")


def test_check_and_read_table_take_a_memory_budget():
    frame = pl.DataFrame({"a": range(5000)})
    assert dodo.check(dodo.read_table(frame, memory="8GB"), "a -> a", memory="8GB", columns=None)
    for call in (
        lambda: dodo.read_table(frame, memory="1kB"),
        lambda: dodo.check(frame, "a -> a", memory="1kB"),
    ):
        with pytest.raises(dodo.InputError, match="ranks alone need"):
            call()


def test_a_rules_file_in_the_place_of_a_rule_gets_its_option_named(file, refusal):
    assert "write --rules day.rules" in refusal("check", file("a\n1\n"), "day.rules")
