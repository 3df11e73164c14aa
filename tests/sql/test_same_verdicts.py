"""`in_database` gives the count of `check` or refuses, and no export passes a table that `check` fails."""

import json
import os
import random
import re
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import combinations

import condition_cases
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sql_engines
from postgresql_server import postgresql  # noqa: F401

import dodo
from dodo.checks import engines
from dodo.kinds.order import database_counts
from dodo.kinds.order.database_counts import fewest_removed

TABLES = 40 if os.environ.get("DODO_ALL_ENGINES") else 5
LABELS = ["low", "mid", "high", "top", "over", "all"]
START = datetime(2025, 3, 30, 0, 58)
# Each column's type in SQL and in a rules file, its value for a small integer, and so many steps for `within`.
COLUMNS = {
    "i": ("bigint", "integer", lambda n: n - 2, str),
    "j": ("bigint", "integer", lambda n: 2**53 + n, str),
    "f": ("double precision", "number", lambda n: n * 0.1, lambda n: f"0.{n}"),
    "g": ("double precision", "number", lambda n: 2.0**53 + n, str),
    "r": ("real", "number", lambda n: n / 10, lambda n: f"0.{n}"),
    "p": ("decimal(12, 2)", "number", lambda n: n / 10, lambda n: f"0.{n}"),
    "s": ("collated", "text", "aAbBcC".__getitem__, str),
    "u": ("text", "text", "ABCabc".__getitem__, str),
    "e": ("level", "category", LABELS.__getitem__, str),
    "d": ("date", "date", lambda n: date(2025, 3, 27) + timedelta(n), lambda n: f"{n} days"),
    "m": ("timestamp", "timestamp", lambda n: START + timedelta(0, 60 * n, n % 2), lambda n: f"{n} minutes"),
    "z": ("timestamptz", "timestamp", lambda n: f"{START + timedelta(n)}+00", lambda n: f"{n} days"),
}
PAIRS = ["ij", "if", "jg", "gj", "fr", "rf", "pf", "rp", "su", "us", "dm", "md", "mz", "iu", "eu", "du"]


@pytest.fixture(params=["duckdb", "parquet", "sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request, tmp_path):
    """Give a function that stores rows, and returns their source and a function that runs an export on them."""
    kind, path = request.param, tmp_path / f"t.{request.param}"
    url = request.getfixturevalue("postgresql") if kind == "postgresql" else None

    @contextmanager
    def connected():
        if url:
            with sql_engines.postgresql_engine(url) as engine:
                yield engine
        else:
            own = (
                sqlite3.connect(path, isolation_level=None)
                if kind == "sqlite"
                else duckdb.connect(path.with_suffix(".duckdb"))
            )
            with closing(own):
                yield sql_engines.Engine(
                    "sqlite" if kind == "sqlite" else "duckdb", sql_engines.through(own.cursor())
                )

    def store(types, rows, exports):
        with connected() as engine:
            engine.run("drop table if exists t")
            spelled = {"collated": "text collate nocase", "level": "text"}
            if kind != "sqlite":
                engine.run("drop type if exists level")
                engine.run(f"create type level as enum {tuple(LABELS)}")
                spelled = {"collated": "text" if url else "text collate nocase"}
            engine.create({name: spelled.get(one, one) for name, one in types.items()}, rows)
            if kind == "parquet":
                pq.write_table(ordered_enums(path.with_suffix(".duckdb")), path)
            passed = [passes(engine, export) for export in exports]
        return ({"source": path} if kind == "parquet" else {"source": url or path, "table": "t"}), passed

    return store


def ordered_enums(path):
    with duckdb.connect(path) as connection:
        table = pl.from_arrow(pa.table(connection.sql("from t")))
    return table.with_columns(pl.col(pl.Categorical).cast(pl.String).cast(pl.Enum(LABELS))).to_arrow()


def passes(engine, rules):
    try:
        return not engine.run(dodo.export(rules=rules, table="t", dialect=engine.dialect))
    except Exception as error:  # a refusal, or the database's error about types
        assert "syntax error" not in str(error).lower()
        return False


def random_table(chance):
    """Return types and rows that mostly follow one order, with few values in what may be many rows."""
    rows, types, columns = chance.choice([4, 30, 300]), {}, []
    for name, (kind, _, value, _) in COLUMNS.items():
        numbers = sorted(chance.randrange(6) for _ in range(rows))
        for _ in range(chance.choice([0, 1, 2, rows // 20, rows // 2])):
            start, wrong = chance.randrange(rows), chance.choice([None, *range(6), *range(6)])
            for row in range(start, min(rows, start + chance.choice([1, 1, 1, 9]))):
                numbers[row] = wrong
        null = float("nan") if name in "fr" and chance.random() < 0.5 else None
        is_empty = chance.random() < 0.05
        columns.append([null if n is None or is_empty else value(n) for n in numbers])
        types[name] = "text" if chance.random() < 0.04 else kind
    return types, chance.sample([*zip(*columns, strict=True)], rows)


def random_rules_file(chance):
    def items(names):
        return ", ".join(name + chance.choice(["", "", "", " desc", " nulls last"]) for name in names) or "[]"

    def some(*sizes):
        return chance.sample([*COLUMNS], chance.choice(sizes))

    kind = chance.choice(["unique", "<", "<=", "->", "->", "~", "~", "<->", "-> within", "~ within"])
    start = f"{{{', '.join(some(0, 0, 0, 1))}}}: {items(some(0, 1, 1, 1, 2))}"
    if kind == "unique":
        rule = f"unique({', '.join(some(1, 3))})"
    elif kind in ("<", "<="):
        rule = f" {kind} ".join(chance.choice(PAIRS))
    elif "within" in kind:
        (name,) = some(1)
        amount = COLUMNS[name if chance.random() < 0.9 else some(1)[0]][3](chance.randrange(4))
        rule = f"{start} {kind.split()[0]} {items(name)} within {amount}"
    else:
        rule = f"{start} {kind} {items(some(1, 1, 2))}"
    rule += chance.choice(["", "", " skip nulls"])
    rule += chance.choice(["", " except 2 rows", " except 5%", " except 20%", " except 50.5%"])
    settings = {"null_order": chance.choice(["smallest", "largest"])}
    if chance.random() < 0.5:
        settings["types"] = {
            name: COLUMNS[name if chance.random() < 0.9 else some(1)[0]][1] for name in COLUMNS
        }
    if chance.random() < 0.2:
        settings["orders"] = {"e": LABELS[chance.randrange(2) :]}
    return f"-- dodo: {json.dumps(settings)}\n{rule}\n"


def verdict(source, **options):
    try:
        (check,) = dodo.check(source, **options)
    except dodo.InputError as error:
        assert "syntax error" not in str(error).lower()
        return None
    return check.holds, check.compared, check.violations


def test_nothing_passes_in_sql_that_fails_in_check(database, tmp_path):
    seen = Counter()
    for number in range(TABLES):
        chance = random.Random(number)
        files = [tmp_path / f"{place}.rules" for place in range(15)]
        for file in files:
            file.write_text(random_rules_file(chance))
        source, passed = database(*random_table(chance), files)
        for file, is_passed in zip(files, passed, strict=True):
            ours, theirs = (verdict(**source, rules=file, in_database=one) for one in (False, True))
            assert theirs in (ours, None), (number, file.read_text())
            # To an export, a unit says that SQLite's text has times. `check` needs a type for that.
            if (
                not ours
                and re.search("days|minutes", file.read_text())
                and str(source["source"]).endswith(".sqlite")
            ):
                continue
            assert not is_passed or (ours and ours[0]), (number, file.read_text())
            seen.update(judged=bool(ours), agreed=bool(theirs), holds=bool(ours and ours[0]), passed=is_passed)
    assert seen["agreed"] > 0.8 * seen["judged"] and seen["passed"] > 0.6 * seen["holds"] > TABLES, seen


@pytest.mark.parametrize(
    ("values", "amount", "violations"),
    [
        ([0.4, 0.1 * 3], "0.1", 0),
        ([0.1 * 3, 0.2], "0.1", 1),
        ([2.0**53 + 2, 2.0**53], "3", 0),
        ([2.0**53 + 4, 2.0**53], "3", 1),
        ([2.0**100 + 2.0**48, 2.0**100], "400000000000000", 0),
    ],
)
def test_a_step_that_sql_cannot_measure_is_counted_exactly(values, amount, violations, database, tmp_path):
    (file := tmp_path / "t.rules").write_text(f"id -> v within {amount}\n")
    source, _ = database({"id": "bigint", "v": "double precision"}, [*enumerate(values)], [])
    for in_database in (False, True):
        assert verdict(**source, rules=file, in_database=in_database) == (not violations, 2, violations)


def test_the_weighted_count_is_that_of_the_definition():
    chance = random.Random(1)
    for _ in range(300):
        slack = chance.randrange(3)
        values = [(chance.randrange(7), chance.randint(1, 9)) for _ in range(chance.randrange(8))]
        most = max(
            sum(weight for _, weight in kept)
            for size in range(len(values) + 1)
            for kept in combinations(values, size)
            if all(one <= later + slack for (one, _), (later, _) in combinations(kept, 2))
        )
        removed = fewest_removed((value, value + slack, weight) for value, weight in values)
        assert removed == sum(weight for _, weight in values) - most


@pytest.mark.parametrize("seed", range(4))
def test_suggested_rules_pass_on_their_own_table_and_fail_on_a_spoilt_one(seed, tmp_path):
    chance, rows = random.Random(seed), 4000
    columns = {"id": [*range(rows)]} | {
        f"by_{size}": [n // size for n in range(rows)] for size in (2, 40, 1000)
    }
    for values in [*columns.values()][1:]:
        for start in chance.sample(range(rows - 3), 10):
            wrong = chance.choice([chance.choice(values), values[start] + 2, values[start] - 2])
            values[start : start + 1 + seed] = [wrong] * (1 + seed)
    t = pl.DataFrame(columns)
    queries = [dodo.export(one.rule, table="t") for one in dodo.suggest(t)]
    with duckdb.connect() as connection:
        connection.register("t", t)
        assert "except" in "".join(queries) and not any(connection.sql(one).fetchall() for one in queries)
        connection.register("t", t.with_columns(pl.col("by_1000").shuffle(seed)))
        assert connection.sql(dodo.export("by_40 -> by_1000 except 10%", table="t")).fetchall()


def test_a_count_that_does_not_fit_is_a_bound_or_a_refusal(tmp_path, monkeypatch):
    pl.DataFrame({"a": range(100), "b": range(0, -100, -1)}).write_parquet(path := tmp_path / "t.parquet")
    monkeypatch.setattr(database_counts, "_BYTES_FOR_A_VALUE", 10**8)
    result = dodo.check(path, "a -> b", in_database=True, memory="2GB")
    assert (result.holds, result[0].violations) == (False, None) and "at least 99 violations" in str(result)
    with pytest.raises(dodo.InputError, match="needs more memory"):
        dodo.check(path, "a -> b within 1 except 90%", in_database=True, memory="2GB")


@pytest.mark.parametrize(
    ("parts", "rule", "message"),
    [
        ([{"v": [Decimal(f"1.{'0' * 39}{n}") for n in (2, 1)]}], "id -> v", "41 digits"),
        ([{"v": pa.array([2, 1], pa.timestamp("ns", "UTC"))}], "id -> v", "nanoseconds"),
        ([{"v": [2**53 + 1] * 2}, {"v": [2.0**53] * 2}], "[] -> v", "give it one type"),
        ([{"v": [1, 2], "w": [1, 2]}, {"v": [1, 2], "x": [1, 2]}], "v <= w", "differ in the columns"),
        ([{"v": [1, 2]}, {"v": [1, 2], "V": [2, 1]}], "id -> v", "letter case"),
        ([{"v": ["10", "9"]}], "id -> v", "sort as text"),
        ([{"v": [b"a", b"b"]}], "id -> v", "no order"),
        ([{"v": [timedelta(2), timedelta(1)]}], "id -> v within 5", "unit"),
        ([{"v": [START] * 2, "w": [START.replace(tzinfo=UTC)] * 2}], "v <= w", "time zone"),
        ([{"v": [1e-30] * 2, "w": [Decimal("1e-30")] * 2}], "v <= w", "more digits"),
    ],
)
def test_files_that_duckdb_would_misread_are_refused(parts, rule, message, tmp_path):
    for number, part in enumerate(parts):
        pq.write_table(pa.table({"id": [1, 2], **part}), tmp_path / f"{number}.parquet")
    with pytest.raises(dodo.InputError, match=message):
        dodo.check(tmp_path, rule, in_database=True)


def test_a_condition_on_files_sees_nan_as_null_and_a_type_settles_a_doubt(tmp_path):
    frame = pl.DataFrame({"f": [1.0, 2.0, float("nan")], "s": ["10", "9", "1"]})
    frame.write_parquet(path := tmp_path / "t.parquet")
    (check,) = dodo.check(path, "f -> s", where="f > 0", type="s=text", in_database=True)
    assert (check.holds, check.compared) == (True, 2)
    with duckdb.connect() as connection:
        connection.read_parquet(str(path)).create_view("t")
        assert connection.sql(dodo.export("f < f", table="t")).count("*").fetchall() == [(2,)]


def test_sqlite_has_dates_as_text_and_no_mixed_column(tmp_path, file):
    with closing(sqlite3.connect(path := tmp_path / "t.sqlite")) as connection, connection:
        connection.execute("create table t (id, at, odd, mixed)")
        connection.execute("create table nothing_yet (id)")
        connection.execute("insert into t values (1, '2025-01-01T09:00:00', '2025-02-28', 1)")
        connection.execute("insert into t values (2, '2025-01-01 10:00:00.5', '2025-02-30', 'x')")
    start = '-- dodo: {"types": {"at": "timestamp", "odd": "date"}}\n'
    assert dodo.check(path, table="t", rules=file(f"{start}id -> at", "a.rules"), in_database=True)
    for rule, message in (
        ("id -> odd", "2025-02-30"),
        ("id -> mixed", "mixes"),
        ("id <= at", "cannot compare"),
    ):
        rules = file(start + rule, "a.rules")
        with pytest.raises(dodo.InputError, match=message):
            dodo.check(path, table="t", rules=rules, in_database=True)
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute(dodo.export(rules=rules, table="t", dialect="sqlite")).fetchall()
    with pytest.raises(dodo.InputError, match=r"the table nothing_yet of .* has no row"):
        dodo.check(path, "unique(id)", table="nothing_yet", in_database=True)


def test_a_rule_that_cannot_be_tested_hides_no_other_verdict(tmp_path, file, command):
    frame = pl.DataFrame({"a": [1, 2], "b": [2, 1], "c": [float("nan"), None]})
    frame.write_parquet(path := tmp_path / "t.parquet")
    rules = file('-- dodo: {"types": {"c": "number"}}\na -> c\na -> b\nunique(a)\n', "a.rules")
    ran = command("check", path, "--rules", rules, "--in-database")
    assert ran.code == 2 and "FAIL  a -> b" in ran.out and "ok    unique(a)" in ran.out
    assert "is now empty" in ran.err


@pytest.mark.slow
def test_ctrl_c_ends_a_query_quietly(tmp_path):
    duckdb.connect(path := tmp_path / "t.duckdb").close()
    script = f"""
import os, runpy, signal, sys, threading, dodo
dodo.check({str(path)!r}, "unique(a)", query="select 1 a", in_database=True)  # loads every module
threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
endless = "select sum(hash(range)) a from range(1e13::bigint)"
sys.argv[1:] = ["check", {str(path)!r}, "unique(a)", "--query", endless, "--in-database"]
runpy.run_module("dodo", run_name="__main__")
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert ran.returncode == 130 and "Traceback" not in ran.stderr


def test_a_database_counts_a_condition_as_the_definition_does(database, file):
    for seed in range(8 * TABLES):
        case = condition_cases.random_case(random.Random(-seed), uses_row=False)
        settings = {"null_order": case.null_order, "types": condition_cases.TYPES}
        rules = file(f"-- dodo: {json.dumps(settings)}\n{case.rule}\n", "t.rules")
        types = {name: sql_engines.TYPES[kind] for name, kind in case.frame.schema.items()}
        source, _ = database(types, case.frame.rows(), [])
        wanted = (not case.blamed, case.compared, len(case.blamed)) if case.compared else None
        for in_database in (False, True):
            found = verdict(**source, rules=rules, new=case.new, in_database=in_database)
            assert found == wanted, (seed, in_database, case.rule, case.new, case.frame)


@pytest.mark.parametrize("ending", ["parquet", "duckdb", "csv"])
def test_a_table_that_does_not_fit_is_checked_by_queries(ending, tmp_path, monkeypatch, caplog):
    t, path = pl.DataFrame({"a": range(100), "b": [*range(50), -1, *range(49, 98)]}), tmp_path / f"t.{ending}"
    options = {"table": "t"} if ending == "duckdb" else {}
    with duckdb.connect(path if options else ":memory:") as connection:
        connection.register("given", t)
        connection.execute("create table t as from given" if options else f"copy given to '{path}'")
    wanted = [
        (one.holds, one.compared, one.violations) for one in dodo.check(path, "a -> b", "unique(a)", **options)
    ]
    monkeypatch.setattr(engines, "_BYTES_FOR_A_ROW", 1 << 30)
    caplog.set_level("INFO")
    if ending == "csv":
        with pytest.raises(dodo.InputError, match="as Parquet files or in a database"):
            dodo.check(path, "a -> b", memory="4GB")
        return
    found = dodo.check(path, "a -> b", "unique(a)", memory="4GB", **options)
    assert (
        [(one.holds, one.compared, one.violations) for one in found]
        == wanted
        == [(False, 100, 1), (True, 100, 0)]
    )
    assert "does not fit into memory" in caplog.text
    with pytest.raises(dodo.InputError, match=r"Nor can it be checked by queries: .* leave out null="):
        dodo.check(path, "a -> b", memory="4GB", null="-", **options)
