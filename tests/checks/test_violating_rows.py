import csv
import pickle
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import polars as pl
import pytest

import dodo


def test_the_file_has_every_violation_with_the_values_as_they_were_written(file, command, tmp_path):
    file("id,price,row,note\n1,1.0,a,\n2,9.50,b,=1+1\n", "a.csv")
    file("id,price,row,note\n3,2.00,c,x\n4,3,d,y\n4,3.0,e,-5\n", "b.csv")
    rules, pattern = ["id -> price", "unique(id)", "id <= price except 100%"], tmp_path / "?.csv"
    assert command("check", pattern, *rules, "--violations", tmp_path / "bad.csv").code == 1
    first, second = str(tmp_path / "a.csv"), str(tmp_path / "b.csv")
    assert [*csv.reader((tmp_path / "bad.csv").read_text().splitlines())][:4] == [
        ["rule", "row", "conflicts_with", "file", "row_in_file", "id", "price", "row_", "note"],
        ["id -> price", "2", "3", first, "2", "2", "9.50", "b", "'=1+1"],
        ["unique(id)", "5", "4", second, "3", "4", "3.0", "e", "-5"],
        ["id <= price except 100%", "3", "", second, "1", "3", "2.00", "c", "x"],
    ]
    for ending, read in (("parquet", pl.read_parquet), ("jsonl", pl.read_ndjson)):
        dodo.check(pattern, rules, violations=tmp_path / f"bad.{ending}")
        assert read(tmp_path / f"bad.{ending}")["note"].to_list() == ["=1+1", "-5", "x", "y", "-5"]


def test_a_passed_check_empties_the_file_and_no_input_is_replaced(file, command, refusal):
    table, old = file("a,b\n1,2\n"), file("stale", "bad.csv")
    assert command("check", table, "a -> b", "--violations", old).code == 0
    assert old.read_text() == "rule,row,conflicts_with,a,b\n"
    assert "choose another file with --violations" in refusal("check", table, "a -> b", "--violations", table)
    assert "ends in .csv" in refusal("check", table, "a -> b", "--violations", "bad.xlsx")
    assert "no column c" in refusal("check", table, "a -> b", "--show", "c")


def test_a_pandas_frame_keeps_its_index():
    frame = pd.DataFrame({"day": [0, 1, 2, 3, 4], "km": [0, 1, 99, 3, 4], "row": [[1]] * 5}, index=[*"vwxyz"])
    found = dodo.check(frame, "day -> km", where="day > 0").violating_rows()
    assert found.to_dict("index") == {
        "x": {"rule": "day -> km", "row": 3, "conflicts_with": 4, "day": 2, "km": 99, "row_": [1]}
    }
    assert dodo.check(frame, "day ~ day").violating_rows().shape == (0, 6)


def test_rows_are_never_taken_from_a_source_that_has_changed(file):
    table = file("a,b\n1,9\n2,1\n3,2\n")
    result = dodo.check(table, "a -> b")
    assert dodo.check(dodo.read_table(table), "a -> b").violating_rows().equals(result.violating_rows())
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    file("a,b\n1,1\n2,2\n3,0\n")
    with pytest.raises(dodo.InputError, match="has changed"):
        result.violating_rows()


@pytest.mark.parametrize("in_database", [False, True])
@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("rule", ["id -> v", "id -> v desc"])
def test_every_type_of_duckdb_can_be_written(rule, ending, in_database, tmp_path):
    with duckdb.connect(path := tmp_path / "t.duckdb") as database:
        database.execute(
            "create table t as select id, -id as v, rest.* from range(2) as ids(id), test_all_types() as rest"
        )
    output = tmp_path / f"bad.{ending}"
    result = dodo.check(path, rule, table="t", in_database=in_database, violations=output)
    written = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}[ending]
    if result:
        assert "desc" in rule and not len(result.violating_rows())
    else:
        assert written(output, **{"infer_schema": False} if ending == "csv" else {})["rule"][0] == rule


@pytest.mark.parametrize("ending", ["parquet", "sqlite"])
def test_the_database_reports_the_same_rows_in_whatever_order_it_meets_them(ending, tmp_path):
    frame = pl.DataFrame({"id": range(100, 400)}).with_columns(a=pl.col("id") // 10, g=pl.col("id") % 2)
    frame = frame.with_columns(b=pl.col("a") % 3)
    rules = ["a -> b", "{g}: a ~ b", "a -> b within 1", "unique(a)", "{g}: [] -> b"]
    reports = set()
    for seed in range(4):
        path, rows = tmp_path / f"{seed}.{ending}", frame.sample(fraction=1, shuffle=True, seed=seed)
        if ending == "parquet":
            rows.write_parquet(path)
        else:
            with closing(sqlite3.connect(path)) as database, database:
                database.execute("create table t (id, a, g, b)")
                database.executemany("insert into t values (?, ?, ?, ?)", rows.rows())
        result = dodo.check(path, rules, in_database=True, show="id", table="t" if ending == "sqlite" else None)
        assert result.violating_rows()["id"].cast(int).to_list()[:3] == [120, 150, 180]
        reports.add(str(result))
    assert len(reports) == 1


def test_good_rows_are_chosen_by_position_and_are_of_the_sources_kind(file):
    values = {"a": [1, 2, 3, 4], "b": [1, 9, 3, 4]}
    frame = pl.DataFrame(values)
    for source in (frame, frame.lazy(), frame.to_arrow(), pd.DataFrame(values, index=[0, 1, 0, 1])):
        good = dodo.check(source, "a -> b").good_rows()
        assert type(good) is type(source)
        assert pl.DataFrame(good.collect() if isinstance(good, pl.LazyFrame) else good)["b"].to_list() == [
            1,
            3,
            4,
        ]
    assert dodo.check(file(frame.write_csv()), "a -> b").good_rows()["b"].to_list() == ["1", "3", "4"]


def test_dropping_by_labels_that_repeat_fails():
    frame = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 9, 3, 4]}, index=[0, 1, 0, 1])
    with pytest.raises(KeyError, match="good_rows"):
        frame.drop(dodo.check(frame, "a -> b").violating_rows().index)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_name_that_looks_like_a_pattern_is_written(ending, file, tmp_path):
    dodo.check(file("id,^a$,*\n1,2,x\n2,1,y\n"), 'id -> "^a$"', violations=(path := tmp_path / f"v.{ending}"))
    assert duckdb.sql(f"from '{path}'").columns[3:] == ["id", "^a$", "*"]


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_full_disk_is_named(ending, file, refusal, tmp_path):
    (path := tmp_path / f"v.{ending}").symlink_to("/dev/full")
    assert "cannot write" in refusal("check", file("a,b\n1,2\n2,1\n"), "a -> b", "--violations", path)
