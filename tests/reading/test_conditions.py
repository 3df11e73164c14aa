"""`table`, `where` and `new` mean the same in every kind of source."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, datetime
from zoneinfo import ZoneInfo

import duckdb
import polars as pl
import pyarrow.dataset
import pytest
from postgresql_server import execute, postgresql  # noqa: F401

import dodo
from dodo.reading.options import ReadSettings
from dodo.reading.sources.databases.duckdb_connection import connect_duckdb
from dodo.resources.budget import ReadingBudget
from dodo.sql.conditions import conjuncts
from dodo.sql.dialects import DIALECTS

ROWS = [(1, 1, 10), (2, 1, 99), (3, 2, 30), (4, 2, 40), (5, 10, 5), (6, 10, 60), (7, 10, None)]
FRAME = pl.DataFrame(ROWS, ["id", "day", "km"], orient="row")
CREATE = "create table trips (id int, day int, km int)"
INSERT = "insert into trips values " + ", ".join(map(str, ROWS)).replace("None", "null")


@pytest.fixture(
    params=["csv", "folder", "lazy", "dataset", "duckdb", "sqlite", pytest.param("pg", marks=pytest.mark.slow)]
)
def source(request, tmp_path):
    """Returns the source and its keywords."""
    kind = request.param
    FRAME.write_csv(tmp_path / "t.csv")
    FRAME.write_parquet(tmp_path / "t.parquet")
    for (day,), rows in FRAME.partition_by("day", as_dict=True, include_key=False).items():
        rows.write_parquet(tmp_path / "lake" / f"day={day}" / "part[1].parquet", mkdir=True)
    if kind == "pg":
        execute(url := request.getfixturevalue("postgresql"), "drop table if exists trips", CREATE, INSERT)
        return url, {"table": "public.Trips"}
    if kind in ("duckdb", "sqlite"):
        with closing({"duckdb": duckdb, "sqlite": sqlite3}[kind].connect(tmp_path / f"t.{kind}")) as database:
            for statement in (CREATE, INSERT, "create index by_km on trips (km)"):
                database.execute(statement)
            database.commit()
        return f"{kind}:///{tmp_path}/t.{kind}", {"table": "trips"}
    lazy = {"lazy": FRAME.lazy(), "dataset": pyarrow.dataset.dataset(tmp_path / "t.parquet")}
    return (lazy | {"csv": tmp_path / "t.csv", "folder": tmp_path / "lake"})[kind], {}


def test_rows_keep_their_numbers(source):
    table, options = source
    assert dodo.check(table, "#row -> km skip nulls", **options)[0].rows == [2, 5]
    (check,) = dodo.check(table, "#row -> km", where="DAY >= 2 and km > 0 -- recent", **options)
    assert (check.compared, check.rows) == (4, [5])
    (check,) = dodo.check(table, "id -> km skip nulls", where="id <> 1", new="day = 10", **options)
    assert (check.compared, check.rows) == (2, [5])
    schema = dodo.schema(table, where="day between 2 and 3", columns="km", **options)
    assert [(column.name, column.distinct, column.least) for column in schema] == [("km", 2, "30")]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"where": "day > 99"}, "no row of .* meets"),
        ({"new": "day > 99"}, "no row meets"),
        ({"where": "dai > 1"}, "dai"),
        ({"where": "1 = 1) or (1 = 1"}, "not one condition"),
        ({"new": "day = 1; drop table trips"}, "not one condition"),
        ({"where": " "}, "not one condition"),
        ({"table": "absent"}, "absent|needs a database"),
    ],
)
def test_a_bad_condition_or_table_is_refused(source, keywords, message):
    with pytest.raises(dodo.InputError, match=message):
        dodo.check(source[0], "id -> km", **source[1] | keywords)


def test_the_database_comes_to_the_same_verdicts(source, tmp_path):
    table, options = source
    rules = ["id -> day", "id -> km", "unique(day) except 4 rows", "id < km", "{day}: id ~ km skip nulls"]
    if "table" not in options and not str(table).endswith("lake"):
        with pytest.raises(dodo.InputError, match="needs PostgreSQL, SQLite, a DuckDB file or Parquet"):
            dodo.check(table, rules, in_database=True)
        return
    for where, counts in ((None, [0, 3, 0, 1, 0]), ("day < 10 and id > 2", [0] * 5)):
        ours = dodo.check(table, rules, where=where, **options)
        theirs = dodo.check(table, rules, where=where, in_database=True, show="id", **options)
        assert [(one.rule, one.holds, one.compared) for one in theirs] == [
            (one.rule, one.holds, one.compared) for one in ours
        ]
        assert [(one.conflicting, one.violations, one.rows) for one in theirs] == [
            (n, one.violations, None) for n, one in zip(counts, ours, strict=True)
        ]
        assert ("3 steps back" in str(theirs)) == (where is None)
    found = dodo.check(table, "id < km", in_database=True, **options).violating_rows()
    assert found.select("rule", pl.col("id", "day").cast(int)).rows() == [("id < km", 5, 10)]
    for rule, more, message in (
        ("id -> kms", {}, "did you mean km"),
        ("id -> km", {"where": "day > 99"}, "nothing would be compared"),
        ("id -> km", {"null": "0"}, "leave out null"),
        ("id -> km", {"new": "day = 10"}, "does not go with"),
    ):
        with pytest.raises(dodo.InputError, match=message):
            dodo.check(table, rule, in_database=True, **options, **more)


@pytest.mark.parametrize("source", ["folder"], indirect=True)
def test_partitions_that_cannot_match_are_not_read(source, command):
    first = source[0] / "day=1" / "part[1].parquet"
    first.write_bytes(b"PAR1" + b"\xff" * 40 + first.read_bytes()[44:])
    assert command("check", source[0], "id -> km").code == 2
    ran = command("check", source[0], "#row -> km", "--where", "km > 0 and day > 1", "--show", "id")
    assert f"row 5 5 5 {source[0]}/day=10/part[1].parquet, row 1" in " ".join(ran.out.split())
    ran = command("check", source[0], "#row -> km", "--where", "day > 1", "--in-database", "--format", "jsonl")
    assert (ran.code, json.loads(ran.out)) == (1, {
        "rule": "#row -> km", "holds": False,
        "warn": False, "compared": 5, "violations": 2, "rows": None, "conflicting": 2,
    })  # fmt: skip


@pytest.mark.parametrize(
    ("condition", "parts"),
    [
        ("a = 1 and b between 1 and 2 AND (c or d and e)", 3),
        ("a and b or c", 1),
        ("case when a and b then c end and 'x and y' = d", 2),
    ],
)
def test_only_an_and_at_the_top_splits_a_condition(condition, parts):
    assert len(conjuncts(condition, DIALECTS["duckdb"])) == parts


def test_a_condition_sees_values_as_they_are_read(file):
    rows = ["1;31.01.2025;1,5;yes;08:00;x", "2;01.02.2025;10,25;no;17:30;NA", "3;NA;2,5;no;09:15;y"]
    table = file("id;day;price;paid;at;note\n" + "\n".join(rows))
    for condition, rows in {
        "day >= '2025-02-01'": 1, "day is null": 1, "price > 2": 2, "price = 10.25": 1, "not paid": 2,
        "\"at\" < '10:00'": 2, "note is null": 1, "day < current_date - interval 1 day": 2, "true": 3,
    }.items():  # fmt: skip
        assert dodo.read_table(table, where=condition, null="NA", columns="id").rows == rows, condition


def test_a_column_of_later_files_is_null_in_earlier_ones(tmp_path):
    pl.DataFrame({"id": [1]}).write_parquet(tmp_path / "day=2025-01-09" / "a.parquet", mkdir=True)
    pl.DataFrame({"id": [2], "km": [7]}).write_parquet(tmp_path / "day=2025-01-10" / "a.parquet", mkdir=True)
    for in_database in (False, True):
        result = dodo.check(tmp_path, "day <-> km", "day -> km nulls last", in_database=in_database)
        assert [check.holds for check in result] == [True, False]
        assert dodo.check(tmp_path, "unique(km)", where=f"day = '{date(2025, 1, 10)}'", in_database=in_database)
    pl.DataFrame({"id": ["10"]}).write_parquet(tmp_path / "day=2025-01-11" / "a.parquet", mkdir=True)
    with pytest.raises(dodo.InputError, match="id is text in only some"):
        dodo.check(tmp_path, "day -> id", in_database=True)


@pytest.mark.parametrize("source", ["duckdb"], indirect=True)
def test_duckdb_writes_nothing_and_downloads_nothing(source, tmp_path, refusal):
    path = tmp_path / "t.duckdb"
    before = path.read_bytes()
    for query in ("delete from trips", f"copy trips to '{tmp_path}/copy.csv'"):
        assert "cannot query" in refusal("schema", path, "--query", query)
    assert "is an input" in refusal("discover", path, "--table", "trips", "--format", "jsonl", "-o", path)
    assert "there is no file" in refusal("schema", tmp_path / "other.duckdb", "--table", "trips")
    assert "needs a table or a query" in refusal("schema", path)
    assert path.read_bytes() == before and not (tmp_path / "copy.csv").exists()
    with connect_duckdb(path) as connection:
        assert connection.sql("select current_setting('autoinstall_known_extensions')").fetchall() == [(False,)]


def test_a_table_that_does_not_fit_is_sent_to_the_database(file, refusal):
    assert "--in-database" in refusal("check", file("a,b\n" + "1,2\n" * 999), "a -> b", "--memory", "1KB")


def test_suggestions_name_the_rows_of_the_source():
    days = [*range(500)] * 2
    frame = pl.DataFrame(
        {"day": days, "week": [9999 if row == 7 else day // 7 for row, day in enumerate(days)]}
    )
    suggestions = dodo.suggest(frame, where="day > 3")
    assert suggestions[0].rows == [8] and "row 8 " in str(suggestions)


@pytest.mark.parametrize(
    ("low", "high", "literal"),
    [
        ("18446744073709551001", "18446744073709551002", "{}"),
        ("-9223372036854775809", "-9223372036854775808", "{}"),
        ("12345678901234567.88", "12345678901234567.89", "{}"),
        ("0.1234567890123456788", "0.1234567890123456789", "{}"),
        ("0.3", "0.30000000000000004", "'{}'"),
        ("2025-01-02 03:04:05.000000001", "2025-01-02 03:04:05.000000002", "'{}'"),
    ],
)
def test_a_condition_rounds_no_value(low, high, literal, file, tmp_path):
    table = file(f"id,v\n1,{low}\n2,{high}\n3,\n")
    for condition in (f"v > {literal.format(low)}", f"v = {literal.format(high)}"):
        (column,) = dodo.schema(table, where=condition, columns="id")
        assert (column.least, column.distinct) == ("2", 1)
    for row, value in enumerate((low, high)):
        pl.DataFrame({"id": [row]}).write_parquet(tmp_path / "lake" / f"v={value}" / "a.parquet", mkdir=True)
    assert dodo.check(tmp_path / "lake", "v <-> id", in_database=True)


@pytest.mark.parametrize(
    ("text", "message"), [(f"v\n{10**40}\n1\n", "too many digits"), ("v,V\n1,2\n", "cannot tell v, V apart")]
)
def test_a_condition_that_would_see_other_values_is_refused(text, message, file):
    with pytest.raises(dodo.InputError, match=message):
        dodo.schema(file(text), where="v > 1")


def test_nanoseconds_that_duckdb_drops_must_be_accepted(file, caplog):
    dodo.schema(file("v\n2025-01-02 03:04:05.000001+01:00\n"), where="v is not null")
    assert not caplog.text
    path = file("v\n2025-01-02 03:04:05.000000001+01:00\n")
    with pytest.raises(dodo.InputError, match="without its nanoseconds"):
        dodo.schema(path, where="v is not null")
    assert dodo.read_table(path, where="v is not null", type="v=timestamp").rows == 1


def test_within_holds_on_a_column_that_a_condition_leaves_empty(file):
    assert dodo.check(file("id,v\n1,\n2,3\n"), "id -> v within 1", where="id = 1")
    assert dodo.check(pl.DataFrame({"id": [1], "v": pl.Series([None], dtype=float)}), "id -> v within 1")


@pytest.mark.parametrize(
    ("column", "rule"),
    [("file_index", "day -> id"), ("dodo_row", "#row -> id"), ("DODO_place", "id -> DODO_place")],
)
def test_a_column_that_a_query_would_mistake_for_its_own_is_refused(column, rule, tmp_path):
    pl.DataFrame({"id": [2, 1], column: [1, 0]}).write_parquet(tmp_path / "day=1" / "a.parquet", mkdir=True)
    with pytest.raises(dodo.InputError, match=column):
        dodo.check(tmp_path, rule, in_database=True)


@pytest.mark.parametrize("source", ["folder", "duckdb", "sqlite"], indirect=True)
def test_a_unit_for_numbers_is_refused_in_the_database_too(source):
    with pytest.raises(dodo.InputError, match="takes no unit"):
        dodo.check(source[0], "id -> km within 5 minutes", in_database=True, **source[1])


def test_a_row_for_which_new_is_null_is_new(file, tmp_path):
    path = file("id,day,km\n1,1,10\n2,2,20\n3,3,30\n4,,5\n")
    with duckdb.connect(tmp_path / "t.duckdb") as connection:
        connection.execute("create table t as from read_csv(?)", [str(path)])
    for source, table in ((path, None), (tmp_path / "t.duckdb", "t")):
        assert not dodo.check(source, "id -> km", table=table, new="day = 3", where="id <> 3")
        assert dodo.check(source, "id -> km", table=table, where="day < 9")


@pytest.mark.parametrize("zone", ["Etc/GMT+12", "Etc/GMT-14"])  # at any hour, one is on another day than UTC
def test_today_is_the_local_day(zone, file):
    now = datetime.now(ZoneInfo(zone))
    path = file(f"at\n{now:%Y-%m-%d %H:%M:%S}\n")
    condition = '"at"::date = (current_timestamp - interval 1 minute)::date or "at"::date = current_date'
    command = [sys.executable, "-m", "dodo", "schema", path, "--where", condition]
    assert subprocess.run(command, env=os.environ | {"TZ": zone}, capture_output=True).returncode == 0


def test_duckdb_keeps_the_budget_and_spills_elsewhere():
    settings = ReadSettings.from_keywords({}, ReadingBudget.share(1 << 20))
    with connect_duckdb(settings=settings, enable_external_access=False) as connection:
        asked = "select current_setting('memory_limit'), current_setting('temp_directory')"
        limit, folder = connection.sql(asked).fetchall()[0]
        assert (limit, os.path.isabs(folder), os.path.isdir(folder)) == ("96.0 MiB", True, True)
    assert not os.path.exists(folder)


def test_a_condition_on_a_column_with_a_stray_cell_is_refused(file):
    with pytest.raises(dodo.InputError, match=r"wrong rows.*1O"):
        dodo.schema(file("n,m\n" + "".join(f"{n},0\n" for n in range(20)) + "1O,0\n"), where="n > '9'")
