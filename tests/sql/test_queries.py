"""Databases run the exported queries, and must come to the verdict of `check`.

`make test-sql` runs many more cases than the default, and adds MySQL and Spark.
"""

import json
import os
import random
import re
from datetime import date, datetime, timedelta

import condition_cases
import polars as pl
import pytest
import sql_engines
from postgresql_server import execute, postgresql  # noqa: F401

import dodo

IS_THOROUGH = bool(os.environ.get("DODO_ALL_ENGINES"))
CASES = dict.fromkeys(["duckdb", "sqlite", "postgresql"], 10_000 if IS_THOROUGH else 300)
CASES |= dict.fromkeys(["mysql", "spark"], 500) if IS_THOROUGH else {}
RULES_FOR_A_TABLE = 25
# Each column's type, its value for a small integer, and the amount for `within` that so many steps are.
COLUMNS = {
    "i": (pl.Int64, lambda n: n - 2, str),
    "j": (pl.Int64, lambda n: n - 2, str),
    "f": (pl.Float64, lambda n: (n + 1001) / 10, lambda n: f"0.{n}"),
    "s": (pl.String, "abcdef".__getitem__, None),
    "u": (pl.String, "abcdef".__getitem__, None),
    "d": (pl.Date, lambda n: date(2024, 2, 27) + timedelta(n), lambda n: f"{n} days"),
    "m": (pl.Datetime, lambda n: datetime(2025, 1, 1, 23, 58) + timedelta(minutes=n), lambda n: f"{n} minutes"),
}
COMPARABLE = ["ij", "ji", "if", "su", "us"]


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.slow) for name in CASES])
def engine(request):
    arguments = [request.getfixturevalue("postgresql")] if request.param == "postgresql" else []
    with getattr(sql_engines, f"{request.param}_engine")(*arguments) as engine:
        engine.cases = CASES[request.param]
        yield engine


def random_table(chance):
    """Columns mostly follow one order, so that rules hold about as often as they fail."""
    rows, columns = chance.randint(2, 7), {}
    for name, (kind, value, _) in COLUMNS.items():
        numbers = sorted((chance.randrange(6) for _ in range(rows)), reverse=chance.random() < 0.3)
        for _ in range(chance.choice([0, 0, 1, 2])):
            numbers[chance.randrange(1, rows)] = chance.choice([None, None, *range(6)])
        columns[name] = pl.Series([None if n is None else value(n) for n in numbers], dtype=kind)
    return pl.DataFrame(columns)[chance.sample(range(rows), rows)]


def random_rule(chance):
    def items(names):
        endings = (
            chance.choice(["", " desc"]) + chance.choice(["", "", " nulls first", " nulls last"]) for _ in names
        )
        return ", ".join(name + ending for name, ending in zip(names, endings, strict=True)) or "[]"

    def some(*sizes):
        return chance.sample([*COLUMNS], chance.choice(sizes))

    kind = chance.choice(["unique", "<", "<=", "->", "->", "~", "~", "<->", "-> within", "~ within"])
    start, skip = f"{{{', '.join(some(0, 0, 1, 1, 2))}}}: {items(some(0, 1, 1, 1, 2))}", chance.random() < 0.25
    if kind == "unique":
        rule = f"unique({', '.join(some(1, 2))})"
    elif kind in ("<", "<="):
        rule = f" {kind} ".join(chance.choice(COMPARABLE))
    elif "within" in kind:
        name = chance.choice("ifdm")
        rule = f"{start} {kind.split()[0]} {items(name)} within {COLUMNS[name][2](chance.randrange(4))}"
    else:
        rule = f"{start} {kind} {items(some(0, 1, 1, 1, 1, 2, 3))}"
    return rule + " skip nulls" * skip


def cases(engine, count, seed):
    for number in range(count // RULES_FOR_A_TABLE):
        chance = random.Random(f"{seed} {number}")
        frame, null_order = random_table(chance), chance.choice(["smallest", "largest"])
        engine.load(frame)
        table = dodo.read_table(frame, null_order=null_order)
        for _ in range(RULES_FOR_A_TABLE):
            yield frame, table, random_rule(chance), {"dialect": engine.dialect, "null_order": null_order}


def test_a_query_returns_rows_exactly_if_its_rule_fails(engine):
    verdicts = []
    for frame, table, rule, options in cases(engine, engine.cases, "strict"):
        (check,), found = dodo.check(table, rule), len(engine.run(dodo.export(rule, table="t", **options)))
        assert (not found) == check.holds, (rule, options, frame)
        is_exact = not re.search("->|~", rule) or ("[] " in rule and "within" not in rule)
        assert found == check.violations if is_exact else found <= check.violations, (rule, options, frame)
        verdicts.append(check.holds)
    assert len(verdicts) == engine.cases and 0.25 < sum(verdicts) / len(verdicts) < 0.75


def test_a_tolerant_query_passes_no_table_that_fails(engine):
    false_alarms = 0
    for number, (frame, table, rule, options) in enumerate(
        cases(engine, max(100, engine.cases // 10), "tolerant")
    ):
        strict = len(engine.run(dodo.export(rule, table="t", **options)))
        tolerant = rule + [" except 1 row", " except 2 rows", " except 25%", " except 33.4%"][number % 4]
        query = dodo.export(tolerant, table="t", **options)
        (check,), found = dodo.check(table, tolerant), len(engine.run(query))
        assert found in (0, strict) and (found or check.holds), (tolerant, frame)
        assert not (found and check.holds) or (strict and "stricter" in query), (tolerant, frame)
        false_alarms += bool(found and check.holds)
    assert false_alarms < number / 20


def test_the_embedded_duckdb_comes_to_the_verdict_of_check(tmp_path):
    for number in range(CASES["duckdb"] // 3 // RULES_FOR_A_TABLE):
        chance = random.Random(number)
        (frame := random_table(chance)).write_parquet(tmp_path / "t.parquet")
        rules = [random_rule(chance) for _ in range(RULES_FOR_A_TABLE)] + ["#row -> i", "{s}: i ~ #row desc"]
        ours, theirs = dodo.check(frame, rules), dodo.check(tmp_path / "t.parquet", rules, in_database=True)
        assert [(one.rule, one.violations) for one in theirs] == [(one.rule, one.violations) for one in ours]


def test_the_embedded_duckdb_keeps_the_order_of_a_long_table(tmp_path):
    frame = pl.DataFrame({"a": range(600_000)}).with_columns(g=pl.col("a") % 7, b=pl.col("a") // 2)
    frame[300_000, "b"] = 0
    frame = frame.sample(fraction=1, shuffle=True, seed=1).with_row_index()
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=50_000)
    result = dodo.check(tmp_path / "t.parquet", "a ~ b", "{g}: a -> b", "#row <-> index", in_database=True)
    assert [check.conflicting for check in result] == [check.violations for check in result] == [1, 1, 0]


@pytest.mark.parametrize("rule", ["i -> j", "i ~ j", "i <-> j", "i -> j within 3"])
@pytest.mark.parametrize("bad", [999, -999, None])
def test_one_bad_row_returns_one_row(engine, rule, bad):
    engine.load(pl.DataFrame({"i": range(40), "j": [bad if row == 20 else row for row in range(40)]}))
    assert len(engine.run(dodo.export(rule, table="t", dialect=engine.dialect))) == 1


def test_names_stay_names(engine):
    mark = "`" if engine.dialect in ("mysql", "spark") else '"'
    names = ['a" or `1`=1; --', "line\nbreak's\\", "select", "{{ é }} %s"]
    quoted = [mark + name.replace(mark, 2 * mark) + mark for name in names]
    rows = " union all ".join(
        "select " + ", ".join(f"{value} as {name}" for name in quoted[:3]) + f", {-value} as {quoted[3]}"
        for value in (1, 2)
    )
    engine.run(f"create {'' if engine.dialect == 'mysql' else 'temporary '}view {mark}order{mark} as {rows}")
    a, b, c, d = (dodo.notation.names.quote(name) for name in names)
    for rule, count in ((f"{a} -> {b}, {c}", 0), (f"{a} -> {d}", 1), (f"{b} <= {d}", 2)):
        assert len(engine.run(dodo.export(rule, table="order", dialect=engine.dialect))) == count
    with pytest.raises(Exception, match="absent"):
        engine.run(dodo.export("absent -> select", table="order", dialect=engine.dialect))


def test_enums_follow_the_database(engine):
    if engine.dialect in ("sqlite", "spark"):
        engine.load(pl.DataFrame({"n": [1, 2, 3], "size": ["L", "M", "S"]}))
    else:
        kind = "enum ('S', 'M', 'L')"
        if engine.dialect != "mysql":
            engine.run(f"create type sizes as {kind}")
        engine.run("drop table if exists t")
        engine.run(f"create table t (n int, size {kind if engine.dialect == 'mysql' else 'sizes'})")
        engine.run("insert into t values (1, 'S'), (2, 'M'), (3, 'L')")
    counts = [
        len(engine.run(dodo.export(f"n -> size {way}", table="t", dialect=engine.dialect)))
        for way in ("asc", "desc")
    ]
    assert counts == [0, 2]


def passes(engine, *given, **options):
    return not engine.run(dodo.export(*given, table="t", dialect=engine.dialect, **options))


def test_text_sorts_by_code_point_under_any_collation(engine):
    kind = {
        "duckdb": "text collate nocase", "sqlite": "text collate nocase", "mysql": "text",
        "postgres": 'text collate "und-x-icu"', "spark": "string collate utf8_lcase",
    }[engine.dialect]  # fmt: skip
    if engine.dialect == "postgres" and not engine.run(
        "select 1 from pg_collation where collname = 'und-x-icu'"
    ):
        kind = "text"
    engine.run("drop table if exists t")
    engine.run(f"create table t (n int, s {kind}, u {kind}, v {kind})")
    engine.run("insert into t values (1, 'a', 'a', 'B'), (2, 'B', 'A', 'b')")
    for rule, holds in {
        "n -> s": False,
        "[] -> u": False,
        "s <= v": False,
        "n -> s desc": True,
        "unique(u)": True,
    }.items():
        assert passes(engine, rule) == holds, rule


def test_nan_is_null(engine):
    engine.load(pl.DataFrame({"i": [1, 2, 3], "f": [1.0, 2.0, float("nan")]}))
    assert (
        not passes(engine, "i -> f")
        and passes(engine, "i -> f skip nulls")
        and passes(engine, "i -> f nulls last")
    )


def test_a_rule_that_compares_nothing_fails(engine):
    engine.load(pl.DataFrame({"i": [1, 2], "j": pl.Series([None, None], dtype=pl.Int64)}))
    assert passes(engine, "i -> j")
    assert not any(passes(engine, rule) for rule in ("i -> j skip nulls", "i <= j", "unique(j) skip nulls"))
    engine.run("drop table t")
    engine.run("create table t (i int)")
    assert not passes(engine, "unique(i) except 1%")


@pytest.mark.parametrize(
    ("rule", "holds"),
    [("i <= f", False), ("f < i", None), ("j -> g within 0.3", False), ("j -> g within 0.31", True),
     ("j -> h within 0.1", True), ("j -> i within 1", False), ("j -> i within 2", True)],
)  # fmt: skip
def test_numbers_are_not_rounded(engine, rule, holds):
    big = {"i": [2**53 + 1, 2**53 - 1], "f": [2.0**53, 2.0**53 - 2]}
    engine.load(pl.DataFrame({"j": [1, 2], "g": [0.1 + 0.2, 0.0], "h": [100.2, 100.1], **big}))
    assert passes(engine, rule) == (engine.dialect in ("duckdb", "postgres") if holds is None else holds)


def test_a_rules_file_brings_its_types_markers_and_condition(engine, file):
    engine.load(pl.DataFrame({"i": [1, 2, 3, 4], "j": [5, -999, 6, 0], "s": [" b", "-", "c\t", "a"]}))
    settings = {"types": {"i": "integer", "j": "number", "s": "text"}, "nulls": ["-999", "-"], "trim": True}
    for more, holds in (({}, False), ({"where": "I::double <> 4 -- old"}, True)):
        for rule in ("i -> j skip nulls", "i -> s skip nulls"):
            rules = file(f"-- dodo: {json.dumps(settings | more)}\n{rule}\n", "a.rules")
            assert passes(engine, rules=rules) == holds


def test_order_by_runs_in_its_dialect(engine):
    frame = pl.DataFrame({"id": [2, None, 1, 3]})
    engine.load(frame)
    for order, wanted in (("id desc nulls first", [None, 3, 2, 1]), ("id nulls first", [None, 1, 2, 3])):
        clause = dodo.order_by(frame, order, dialect=engine.dialect).sql
        assert [row[0] for row in engine.run(f"select id from t {clause}")] == wanted


def test_a_condition_blames_the_rows_of_the_definition(engine, file):
    for seed in range(engine.cases // 2):
        case = condition_cases.random_case(random.Random(seed), uses_row=False)
        settings = {"null_order": case.null_order, "types": condition_cases.TYPES}
        rules = file(f"-- dodo: {json.dumps(settings)}\n{case.rule}\n", "t.rules")
        engine.load(case.frame)
        found = [
            row[0]
            for row in engine.run(dodo.export(rules=rules, table="t", dialect=engine.dialect, new=case.new))
        ]
        # Rows that the rule cannot tell apart may stand for each other, and None says that it was not tested.
        values = {row["id"]: str([row[name] for name in case.names]) for row in case.frame.to_dicts()}
        blamed = [sorted(values[number] for number in rows if number) for rows in (found, case.blamed)]
        assert blamed[0] == blamed[1], (seed, case.rule, case.new, case.frame)
        assert case.compared or None in found


SAMPLE = pl.DataFrame(
    {
        "id": [1, 2, 3, 4, 5],
        "s": ["ab", "Ab", "É_x", "a\\b", None],
        "x": [1, 2, 3, -5, 7],
        "f": [0.5, 1.5, 2.5, -2.5, 7.25],
        "d": [date(2025, 1, 29) + timedelta(days) for days in (0, 1, 2, 4, 5)],
        "m": [datetime(2025, 1, 30, 23, 50) + timedelta(minutes=count) for count in (0, 5, 10, 1500, 5000)],
    }
)
SAMPLE_TYPES = {"id": "integer", "s": "text", "x": "integer", "f": "number", "d": "date", "m": "timestamp"}


def blamed_by_query(engine, file, rule, types):
    """Return the ids that a rule's query finds in the sample. None among them says that it was not tested."""
    rules = file(f"-- dodo: {json.dumps({'types': types})}\n{rule}\n", "t.rules")
    return {row[0] for row in engine.run(dodo.export(rules=rules, table="t", dialect=engine.dialect))}


def load_sample(engine):
    doubled = pl.col("s").str.replace("\\", "\\\\", literal=True)
    engine.load(SAMPLE.with_columns(doubled) if engine.dialect in ("mysql", "spark") else SAMPLE)


def test_common_conditions_need_no_types(engine, file):
    load_sample(engine)
    rules = [
        "x = previous(x) + 1 order by id",
        "d = previous(d) + interval 1 day order by d",
        "date(m) = previous(date(m)) + 1 order by m",
        "m - previous(m) between interval 1 minute and interval 1 hour order by m",
        "interval 5 minute >= m - previous(m) order by m",
        "m > '2025-01-30 23:55'",
        "m > d + interval 1 day",
        "date_trunc('day', m) = m",
        "date_diff('day', d, m) = 1",
        "date_part('month', d) = 1",
        "m > now()",
        "nullif(s, 'ab') is null",
        r"s like 'a\%'",
        "left(s, 1) = 'a' and ends_with(s, 'b')",
        "starts_with(s, 'A') or contains(s, '_')",
        "concat(s, 'b') = 'b'",
    ]
    if engine.dialect not in ("mysql", "spark"):
        rules += ["d = previous(d) + 1 order by d", "d - previous(d) = 1 order by d"]
    for rule in rules:
        wanted = {*dodo.check(SAMPLE, rule)[0].rows}
        assert wanted and blamed_by_query(engine, file, rule, {}) == wanted, rule


def test_what_a_database_means_otherwise_is_rewritten_or_refused(engine, file):
    load_sample(engine)
    rules = [
        *("lower(s) <> 'é_x'", "s not ilike 'é%'", "left(s, -1) = 'a'", "substr(s, -1) = 'b'", "f::int = 2"),
        *("cast(f as decimal(9, 1)) = 7.3", "f // 2 = 0.25", "week(d) = 5", "date_diff('month', d, m) = 0"),
        *("date_trunc('week', d) = '2025-01-27'", "m::time < time '12:00'", "d + (x + 1) > '2025-02-01'"),
        *("ln(x - 1) > 0", "log10(x - 1) > 0", "sqrt(x) < 2"),
        *([] if engine.dialect == "postgres" else ["(f * 2) % 1 = 0"]),
    ]
    for rule in rules:
        try:
            found = blamed_by_query(engine, file, rule, SAMPLE_TYPES)
        except dodo.InputError as refusal:
            assert engine.dialect != "duckdb" and "cannot be written" in str(refusal), rule
        else:
            assert found == {*dodo.check(SAMPLE, rule)[0].rows}, rule


def test_a_narrow_float_is_not_above_its_own_decimal(engine, file):
    engine.create({"id": "int", "r": "real" if engine.dialect == "postgres" else "float"}, [(1, 0.1), (2, 0.2)])
    assert blamed_by_query(engine, file, "r > 0.1", {}) == {1}


def test_sqlite_takes_no_time_of_unknown_type_for_a_number(file):
    with sql_engines.sqlite_engine() as engine:
        load_sample(engine)
        for rule in ("m = previous(m) + 1 order by m", "m - previous(m) < 1 order by m", "d = m within 1"):
            assert None in blamed_by_query(engine, file, rule, {}), rule
        engine.create({"id": "int", "at": "text"}, [(1, "08:00"), (2, "09:30:00")])
        assert blamed_by_query(engine, file, "at < '09:30'", {"at": "time"}) == {2}


@pytest.mark.slow
def test_postgresql_sees_instants_in_utc_or_is_refused(postgresql, monkeypatch):  # noqa: F811
    execute(postgresql, "create table instants as select timestamptz '2025-03-01 23:30Z' as t")
    monkeypatch.setenv("PGTZ", "UTC")
    assert dodo.check(postgresql, "hour(t) = 23", table="instants", in_database=True)
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    with pytest.raises(dodo.InputError, match="PGTZ=UTC"):
        dodo.check(postgresql, "hour(t) = 8", table="instants", in_database=True)
