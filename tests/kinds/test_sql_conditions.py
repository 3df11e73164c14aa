"""Conditions, and the options `where` and `warn` and the context `#file`, which every kind takes."""

import json
import os
import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, time
from pathlib import Path

import duckdb
import polars as pl
import pytest
from condition_cases import random_case

import dodo
from dodo.checks import engines
from dodo.sql.expression import sql_name


def verdict(source, rule, **options):
    try:
        (check,) = dodo.check(source, rule, **options)
    except dodo.InputError as error:
        assert "nothing would be compared" in str(error)
        return 0, []
    return check.compared, check.rows


@pytest.mark.parametrize("source", ["frame", "csv", "large parquet"])
def test_conditions_blame_the_rows_of_the_definition(source, tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "_LARGE_FILES", 0)
    failures = 0
    for seed in range(150 if source == "frame" else 50):
        case = random_case(random.Random(f"{source} {seed}"))
        table = case.frame
        if source != "frame":
            ending = source.split()[-1]
            getattr(case.frame, f"write_{ending}")(table := tmp_path / f"t.{ending}")
        found = verdict(table, case.rule, new=case.new, null_order=case.null_order)
        assert found == (case.compared, case.blamed), (case.rule, case.new, case.frame)
        failures += bool(case.blamed)
    assert failures > 25


def needs():
    """The table in the manual that leads from a need to a rule."""
    page = (Path(__file__).parents[2] / "docs" / "definitions.md").read_text()
    return dict(re.findall(r"^\| ([^|`]+) \| `([^`]+)` \|$", page.partition("### From a need")[2], re.M))


# For each need: a table, and the rows that its rule must blame.
TABLES = {
    "No gaps in a counter": ("till,receipt\na,1\nb,7\na,2\na,4\nb,8\n", [4]),
    "No missing day": ("day\n2025-07-13\n2025-07-14\n2025-07-16\n2025-07-17\n", [3]),
    "No long silence": ("time\n2025-03-01 08:00\n2025-03-01 08:05\n2025-03-01 08:11\n", [3]),
    "No overlaps": ("plan,valid_from,valid_to\nA,2025-01-01,2025-02-15\nA,2025-02-10,2025-03-31\n", [2]),
    "A counter that may be revised": ("region,day,deaths\nA,1,5\nA,2,9\nA,3,4\nA,4,5\nB,1,0\n", [3]),
    "A counter that resets each day": (
        "time,wh\n2025-03-01 23:00,90\n2025-03-02 00:00,0\n2025-03-02 08:00,20\n2025-03-02 09:00,15\n", [4]
    ),
    "A running total": ("account,id,amount,balance\nA,1,0.10,0.10\nA,2,0.20,0.30\nA,3,1.00,1.40\n", [3]),
    "A total": ("net,tax,total\n0.1,0.2,0.3\n5,1,9\n7,,7\n", [2]),
    "A rounded product": ("net,gross\n10.50,12.50\n0.50,0.60\n1.00,1.20\n", [3]),
    "So many rows for each day": ("day\n" + "2025-01-01\n" * 21 + "2025-01-02\n", [22]),
    "Shares that add up": ("order_id,share\n1,60\n1,40\n2,50\n2,40\n", [3, 4]),
    "No missing value": ("id,country\n1,BE\n2,\n", [2]),
    "Each file in order": ("time\n1\n2\n9\n3\n4\n", [3]),
    "A rule for some rows": ("kind,ordered,settled\ninvoice,2,1\nrefund,2,1\ninvoice,1,1\n", [1]),
}  # fmt: skip


@pytest.mark.parametrize("need", TABLES)
def test_each_need_of_the_manual_has_its_rule(need, file):
    assert needs().keys() == TABLES.keys()
    table, rows = TABLES[need]
    assert dodo.check(file(table), needs()[need])[0].rows == rows


def test_a_report_has_the_values_the_row_before_and_a_sentence(file):
    table = file("region,day,deaths\nA,1,5\nA,2,9\nA,3,4\nB,1,0\n")
    text = str(dodo.check(table, "{region}: deaths >= previous(deaths) order by day", "{day}: count(*) = 2"))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "Expected: Among rows with the same region, in the order of day, deaths never falls." in lines
    assert lines[lines.index('row 3 "A" 3 4') + 1] == 'comes after row 2 "A" 2 9'
    assert "row 2 2 count(*) is 1" in lines


def test_a_revision_is_called_a_block_and_the_rule_offered_blames_one_row():
    values = [*range(0, 200, 10), *range(105, 300, 10)]
    frame = pl.DataFrame({"day": range(40), "so far": values})
    offered = re.search("step back: (.*)", str(dodo.check(frame, 'day -> "so far" except 1 row')))[1]
    assert dodo.check(frame, offered)[0].rows == [21]
    assert "blocks" not in str(dodo.check(pl.DataFrame({"a": range(5), "b": [1, 2, 99, 4, 5]}), "a -> b"))


def test_a_warning_fails_no_check(file, command):
    table = file("a,b,c\n1,2,\n2,1,\n")
    result = dodo.check(table, "a -> b warn", "c > 0 warn", "unique(a)")
    assert result and [(one.holds, one.warn) for one in result] == [(False, True), (False, True), (True, False)]
    ran = command("check", table, "a -> b warn", "--format", "jsonl")
    assert (ran.code, json.loads(ran.out)["holds"], json.loads(ran.out)["warn"]) == (0, False, True)
    assert "WARN  a -> b warn" in command("check", table, "a -> b warn", "a >= b").out
    assert command("check", table, "a -> b warn", "a >= b").code == 1
    assert "c > 0 warn is null for every row" in str(result)


@pytest.mark.parametrize("in_database", [False, True])
def test_where_and_file_go_with_every_kind(in_database, tmp_path):
    for number, values in enumerate(([1, 2, 3], [1, 3, 2])):
        pl.DataFrame({"t": values, "u": [2, 2, 2]}).write_parquet(tmp_path / f"{number}.parquet")
    counts = {
        "{#file}: #row -> t": 1,
        "{#file}: #row -> t where t <> 2": 0,
        "unique(#file, t)": 0,
        "unique(t) where t > 1": 2,
        "t <= u where t < 3": 0,
        "{#file}: t > previous(t) order by #row": 1,
        "{#file}: count(*) = 3": 0,
    }
    assert [one.violations for one in dodo.check(tmp_path, [*counts], in_database=in_database)] == [
        *counts.values()
    ]


def test_large_files_give_the_verdicts_and_the_rows_of_small_ones(tmp_path, monkeypatch):
    for day in (2, 10):
        (folder := tmp_path / f"day={day}").mkdir()
        pl.DataFrame({"a": [1, 2, 9, 4], "b": [1, 1, 1, day]}).write_parquet(folder / "part.parquet")
    rules, options = ["a <= b", "b -> a", "a >= previous(a) order by #row", "a < day"], {"where": "day > 5"}
    small = dodo.check(tmp_path, rules, **options)
    monkeypatch.setattr(engines, "_LARGE_FILES", 0)
    large = dodo.check(tmp_path, rules, **options)
    assert type(large._verdicts) is not type(small._verdicts)
    assert (str(large), [*large], [one.rows for one in large]) == (
        str(small),
        [*small],
        [one.rows for one in small],
    )
    assert large.violating_rows().equals(small.violating_rows())


def test_names_are_matched_as_sql_matches_them(file):
    table = file("Total,net,day,country\n3,3,2020-01-01,BE\n")
    assert dodo.check(table, "total = NET", "day <= current_date", "net -> Total where COUNTRY = 'BE'")
    assert dodo.check(table, "NET <= total")
    stored = file('-- dodo: {"types": {"a": "integer"}}\na <= current_date\na = A\n', "u.rules")
    assert [one.holds for one in dodo.check(file("a,A,current_date\n2,3,1\n", "u.csv"), rules=stored)] == [0, 0]
    with pytest.raises(dodo.InputError, match=r"(?s)no column totl; did you mean Total\?.*\n  +\^"):
        dodo.check(table, "net = totl")
    with pytest.raises(dodo.InputError, match="as in 'BE'"):
        dodo.check(table, 'country = "BE"')


def test_no_verdict_rests_on_a_doubt_or_on_labels_as_text(file):
    table = file("a,size\n1,S\n2,M\n3,L\nn.a.,L\n")
    for rule, message in (("a >= 0", "sorted as text"), ("size >= previous(size) order by #row", "labels")):
        with pytest.raises(dodo.InputError, match=message):
            dodo.check(table, rule, order={"size": ["S", "M", "L"]})
    assert dodo.check(table, "a is not null")


ATTEMPTS = [
    "(select count(*) from read_csv('{secret}')) = 1",
    "a in (from '{secret}')",
    "a in '{secret}'",
    "exists (select 1 from read_text('https://localhost/x'))",
    "length(read_text('{secret}')) > 0",
    "\"getenv\"('HOME') is null",
    "a.getenv() is null",
    "getenv /* */ ('HOME') is null",
    "getenv -- \n ('HOME') is null",
    "current_setting('temp_directory') is null",
    "nextval('s') > 0",
    "pg_read_file('{secret}') is null",
    "load_extension('{secret}') is null",
    "a > 0; drop table t",
    "a > 0) union select 1 from t where (1",
    "a > $1",
    "columns(*) > 0",
    "a::regclass is null",
    "query('select 1') is null",
    r"a::text <> e'\'' and nextval('s') > 0 and a::text <> e'\''",
    r"""a = "a\" or nextval('s') > 0 or a = "a\" """,
]


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_no_rule_reaches_beyond_its_table(attempt, tmp_path, file):
    sql = attempt.format(secret=file("a\n1\n", "secret.csv"))
    with duckdb.connect(path := tmp_path / "t.duckdb") as connection:
        connection.execute("create sequence s; create table t as select 1 a")
    before = path.read_bytes()
    stored = file(f"-- dodo: {json.dumps({'where': sql})}\nunique(a)\n", "r.rules")
    for rules in ([sql], [f"unique(a) where {sql}"], stored):
        for call in (
            dodo.export,
            *(lambda way=way, **more: dodo.check(path, in_database=way, **more) for way in (0, 1)),
        ):
            with pytest.raises(dodo.InputError) as refusal:
                call(rules=rules, table="t")
            assert not re.search("cannot (query|evaluate)", str(refusal.value))  # no engine saw it
    assert path.read_bytes() == before


def test_a_text_stays_a_text_in_every_query():
    text = "x'); drop table t; -- {{ 1 }} \\"
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table t as select ? as a", (text,))
        rule = "a = '{}'".format(text.replace("'", "''"))
        assert not database.execute(dodo.export(rule, table="t", dialect="sqlite")).fetchall()
    assert "{{ 1 }}" not in dodo.export(rule, table="t", to="dbt")


def test_export_chooses_rows_and_refuses_new_for_an_order_rule():
    t = pl.DataFrame({"day": [date(2025, 1, day) for day in (1, 1, 2, 3)], "n": [5, 5, 4, 4]})
    with duckdb.connect() as connection:
        connection.register("t", t)

        def found(rule, **options):
            return [row[0].day for row in connection.sql(dodo.export(rule, table="t", **options)).fetchall()]

        assert found("unique(n)", new="day = '2025-01-03'") == [3]
        assert found("n >= previous(n) order by day") == [2]
        assert found("n >= previous(n) order by day", new="day >= '2025-01-03'") == []
        assert found("day -> n", where="day > '2025-01-01'") == []
    with pytest.raises(dodo.InputError, match="state it with previous"):
        dodo.export("day -> n", table="t", new="n > 0")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("1 < a < 3", "cannot be chained"),
        ("a > 2025-01-01", "put a date in 'single quotes'"),
        ("a % 2", "true or false"),
        ("a > 0 and abs(b)", "true or false"),
        ("a -> b where a - 1", "true or false"),
        ("max(a, 2) = 2", "takes one value"),
        ("count(distinct a, b) = 1", "takes one value"),
        ("a > previous(a, 2) order by b", "two rows back"),
        ("previous(a) filter (where a > 1) = 1 order by a", "filter goes with an aggregate"),
        ("not isnan(a)", "NaN is read as null"),
        ("a = current_user", "double quotes"),
        ("a >= 0 warning", "except 1%, warn"),
        ("a >= 0 skip null", "skip nulls"),
        ("a >= previous a order by b", r"previous\(x\)"),
        ("{date(a)}: count(*) = 1", "only a condition's SQL can calculate"),
    ],
)
def test_sql_that_would_be_misread_is_refused_with_its_place(rule, message):
    with pytest.raises(dodo.InputError, match=rf"(?s){message}.*\^"):
        dodo.export(rule, table="t", dialect="sqlite")


def test_any_name_can_stand_in_a_condition(caplog):
    names = [
        "asc",
        "nulls",
        "if",
        "interval",
        "lambda",
        "warn",
        "warning",
        "select",
        "current_user",
        "previous",
    ]
    names += ['a"b', "it's", "a\\", 'a\\"b', "a\nb", "a\xa0b", "a--b", "a->b", "x(", "2025-01-01", "e"]
    frame = pl.DataFrame({"z": [1, 2, 3]} | {name: [1, 2, 1] for name in names})
    shapes = ["{0} >= previous({0}) order by z", "z = {0} - 0 within 1", "z < 3 where z > 0 and z >= {0} warn"]
    rules = [shape.format(sql_name(name)) for name in names for shape in shapes]
    assert [(one.rule, one.rows) for one in dodo.check(frame, rules)] == [(rule, [3]) for rule in rules]
    assert "sqlglot" not in {record.name for record in caplog.records}
    assert '"a\\b"' in dodo.export("unique(z)", table="t", where='"a\\b" > 0')


def test_narrow_integers_and_infinities_are_calculated_with():
    frame = pl.DataFrame(
        {"u": pl.Series([5, 3, 200, 0], dtype=pl.UInt8), "f": [1, 1, 1, float("inf")]}, strict=False
    )
    rules = {
        "u >= previous(u) order by #row within 2": [4],
        "coalesce(u, 0) - coalesce(previous(u), 0) >= 0 order by #row": [2, 4],
        "abs(u) - abs(previous(u)) >= 0 order by #row": [2, 4],
        "f = f * 1 within 0.1": [],
    }
    assert [one.rows for one in dodo.check(frame, [*rules])] == [*rules.values()]


def test_a_time_of_day_does_not_start_anew_at_midnight(tmp_path):
    frame = pl.DataFrame({"a": [time(23, 50), time(9)], "b": [time(23, 55), time(10)]})
    assert dodo.check(frame, "epoch(b) - epoch(a) <= 1800")[0].rows == [2]
    with duckdb.connect(path := tmp_path / "t.duckdb") as connection:
        connection.execute("create table t as select time '23:50' a, time '23:55' b")
        query = dodo.export("b >= a + interval 20 minute", table="t")
        assert connection.sql(query).fetchall()[0][0] is None
    with pytest.raises(dodo.InputError, match="midnight"):
        dodo.check(path, "b - a <= interval 20 minute", table="t", in_database=True)


def test_a_rule_that_asks_for_the_time_moves_no_other_into_the_local_zone(tmp_path):
    instants = pl.Series(["2025-03-01T23:30:00Z"]).str.to_datetime(time_zone="UTC")
    pl.DataFrame({"t": instants}).write_parquet(tmp_path / "t.parquet")
    program = """
import dodo, dodo.checks.engines, pytest
dodo.checks.engines._LARGE_FILES = 0
assert dodo.check("t.parquet", "hour(t) = 23", "t < now()")
assert dodo.check("t.parquet", "t < t + interval 5 minute", "t < now()", in_database=True)
with pytest.raises(dodo.InputError, match="in UTC"):
    dodo.check("t.parquet", "hour(t) = 23", "t < now()", in_database=True)
"""
    subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | {"TZ": "Asia/Tokyo"}, check=True
    )
