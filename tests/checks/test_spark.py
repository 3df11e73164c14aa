"""A PySpark DataFrame is checked on a cluster of two executors, with the counts of the same table in memory.

Each query takes Spark about a second. So `tests/sql/test_windows.py` has the many cases, and here each rule
tries several things at once.
"""

import pickle
import subprocess
import sys
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from decimal import Decimal

import long_table
import numpy as np
import polars as pl
import pytest

import dodo

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:PySpark does not yet fully support")]
SPARK_TYPES = {
    pl.Int64: "long", pl.Float64: "double", pl.String: "string", pl.Date: "date",
    pl.Datetime("us"): "timestamp_ntz", pl.Datetime("us", "UTC"): "timestamp",
}  # fmt: skip


def in_spark(spark, frame):
    """Return a frame as a DataFrame, with the same types."""
    types = (SPARK_TYPES.get(one) or f"decimal({one.precision}, {one.scale})" for one in frame.dtypes)
    plain = frame.rename({name: f"c{at}" for at, name in enumerate(frame.columns)})
    schema = ", ".join(f"{name} {kind}" for name, kind in zip(plain.columns, types, strict=True))
    return spark.createDataFrame(plain.to_arrow(), schema).toDF(*frame.columns)


def counts(result):
    return [(one.rule, one.holds, one.compared, one.violations) for one in result]


@contextmanager
def settings(spark, changed):
    before = {name: spark.conf.get(name) for name in changed}
    try:
        for name, value in changed.items():
            spark.conf.set(name, value)
        yield
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)


@contextmanager
def shuffled_rows(spark):
    """Give a list that gets, for each task that Spark runs meanwhile, the rows that it was sent by others."""
    context, rows = spark.sparkContext, []
    context.setJobGroup(group := f"measured {id(rows)}", "")
    yield rows
    context.setJobGroup("other", "")
    context._jsc.sc().listenerBus().waitUntilEmpty()
    tracker, store = context.statusTracker(), context._jsc.sc().statusStore()
    for job in tracker.getJobIdsForGroup(group):
        for stage in tracker.getJobInfo(job).stageIds:
            tasks = store.taskList(stage, 0, 1000)
            metrics = (tasks.apply(at).taskMetrics().get() for at in range(tasks.size()))
            rows += [one.shuffleReadMetrics().recordsRead() for one in metrics]


def test_no_task_gets_most_of_the_table(spark, tmp_path):
    """`one` is constant, so a window over its groups would be as bad as a window over none.

    Spark's own count of the rows that each task read shows skew too, which a plan would not.
    """
    rows, random = 6000, np.random.default_rng(0)
    b = np.arange(rows) // 2
    b[2000:2600] -= 200  # a block that spans ranges
    c = b.copy()  # under `within`, each value in conflict is fetched, so this has no typos
    b[random.choice(rows, 12)] = random.choice(rows // 2, 12)
    frame = pl.DataFrame({"a": range(rows), "b": b, "c": c, "flag": np.arange(rows) == 7}).cast(pl.Int64)
    frame = frame.with_columns(one=pl.lit(1, pl.Int64)).sample(fraction=1, shuffle=True, seed=0)
    for part, some in enumerate(frame.iter_slices(rows // 4)):
        some.write_parquet(tmp_path / f"{part}.parquet")
    table = spark.read.parquet(str(tmp_path))
    rules = [
        "one, a ~ b",
        "{one}: a -> c within 3",
        "[] -> flag",
        "unique(flag)",
        "b <= a",
        "b >= previous(previous(b)) order by a",
        "{one}: b < avg(b) and count(distinct flag) = 2",
    ]
    # Spark would join the partitions of so small a table.
    with settings(spark, {"spark.sql.adaptive.enabled": "false", "spark.sql.shuffle.partitions": "4"}):
        with shuffled_rows(spark) as uncut:
            table.selectExpr("lag(b) over (order by a) as c").selectExpr("max(c)").collect()
        with shuffled_rows(spark) as cut:
            found = dodo.check(table, rules)
    assert counts(found) == counts(dodo.check(frame, rules)) and not any(found)
    assert max(uncut) == rows and rows / 8 < max(cut) < 0.6 * rows


def test_awkward_values_and_names_without_ansi_mode_in_another_zone(spark):
    # Berlin skips the hour after 2:00 on this day, and has that after 0:00 UTC twice on 26 October.
    times = [datetime(2025, 3, 30, 1) + timedelta(minutes=minutes) for minutes in (0, 90, 70, 130, 50, 200)]
    autumn = pl.Series([time + timedelta(210, -3600) for time in times]).dt.replace_time_zone("UTC")
    frame = pl.DataFrame(
        {
            "id": range(6),
            "f": [0.0, -0.0, float("nan"), None, -0.0, float("inf")],
            "F": [2**62, 2**62, 2**62, 1, None, 2],
            "${a}.`b` {c}": ["B", "a", "é'\\", "${x}", "\U0001f600", "\uff21"],
            "p": pl.Series([Decimal(n) / 10 for n in (1, 2, 3, 4, 3, 1)], dtype=pl.Decimal(12, 2)),
            "local": times,
            "instant": autumn,
            "day": [date(2025, 3, 30)] * 6,
        }
    )
    rules = [
        '{f}: id ~ "${a}.`b` {c}" desc nulls last',
        "id -> local within 20 minutes",
        'sum("F") > 0 and p + 0.2 <> 0.3',
        "hour(instant) = 1 or instant - previous(instant) <= interval 10 minute order by instant",
        "local < day + interval 150 minute and epoch(local) % 3600 = 0 where id > 0",
    ]
    table = in_spark(spark, frame)
    with settings(spark, {"spark.sql.ansi.enabled": "false", "spark.sql.session.timeZone": "Europe/Berlin"}):
        found = dodo.check(table, rules)
        with pytest.raises(dodo.InputError, match=r"in the time zone Europe/Berlin; first call spark\.conf"):
            dodo.check(table, "id >= 0", where="instant > '2025-10-26 02:00:00+02'")
    assert counts(found) == counts(dodo.check(frame, rules)) and not any(found)
    assert "2025-10-26 02:10:00+00" in str(found)


def test_functions_mean_what_they_mean_in_memory(spark):
    frame = pl.DataFrame({"f": [2.675, 1e20], "s": ["Ab", "Ab"], "t": [datetime(1970, 1, 1, 0, 0, 1, 500)] * 2})
    frame = frame.with_columns(i=pl.lit(2**40), p=pl.lit(1, pl.Decimal(38, 0)))
    rule = (
        "round(f) in (3, 1e20) and ceil(f) in (3, 1e20) and not isinf(f) and epoch(t) = 1.0005 and "
        "regexp_full_match(s, 'A|Ab') and not regexp_full_match(s, 'b') and concat(s, i) = 'Ab1099511627776' "
        "and p + 0 > 0.5"
    )
    assert counts(dodo.check(in_spark(spark, frame), rule)) == counts(dodo.check(frame, rule))
    assert dodo.check(frame, rule)


def test_violating_rows_are_a_data_frame_and_the_session_stays_as_it_was(spark):
    table = spark.sql(
        "select *, map(1, id) as rule from values (1, 'a'), (2, 'A'), (3, 'a'), (4, 'b'), (5, 'b'), (6, 'b') "
        "as t(id, s)"
    ).selectExpr("id", "s collate utf8_lcase as s", "rule")
    table.cache()
    before = spark.conf.getAll
    result = dodo.check(table, "unique(s)", "id > 0", where="id < 6", new='"ID" <= 2', show="id")
    assert counts(result) == [("unique(s)", False, 2, 1), ("id > 0", True, 2, 0)]
    rows = result.violating_rows()
    assert rows.columns == ["rule_", "id", "s", "rule"]
    assert [*map(tuple, rows.collect())] == [("unique(s)", 1, "a", {1: 1})]
    assert (spark.conf.getAll, spark.catalog.listTables(), table.storageLevel.useMemory) == (before, [], True)
    table.unpersist()
    with pytest.raises(dodo.InputError, match="left_anti"):
        result.good_rows()
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("#row -> id", {}, "have no position, so it cannot test #row -> id"),
        ("{#file}: id -> n", {}, "have no file"),
        ("id -> list", {}, "no order for list, of type array; cast it in the DataFrame"),
        ("id -> absent", {}, "absent"),
        ("n <= p", {}, "Spark would round the decimals of n, p"),
        ("round(id / 3, 2) > 0", {}, "write within instead"),
        ("p * p > 0", {}, "Spark would round the decimals of p"),
        ("cast(s as date) is null", {}, r"Spark cannot run a query: \[CAST_INVALID_INPUT\]"),
        ("id > 0", {"where": "id < 0"}, "the DataFrame has no row that meets"),
        ("id > 0", {"null": "-"}, "Spark takes columns as they are stored"),
        ("id > 0", {"violations": "bad.csv"}, r"violating_rows\(\)"),
    ],
)
def test_what_spark_cannot_check_is_refused(spark, rule, options, message):
    table = spark.sql(
        "select 1 as id, array(1) as list, 'a' as s, 1::decimal(38, 0) as n, 1::decimal(38, 18) as p"
    )
    with pytest.raises(dodo.InputError, match=message):
        dodo.check(table, rule, **options)


def test_a_data_frame_is_not_collected(spark):
    for read in (dodo.discover, dodo.read_table):
        with pytest.raises(dodo.InputError, match=r"dodo\.suggest and dodo\.check"):
            read(spark.range(3))
    with pytest.raises(dodo.InputError, match="foreachBatch"):
        dodo.check(spark.readStream.format("rate").load(), "unique(value)")
    with pytest.raises(dodo.InputError, match="two columns called id"):
        dodo.check(spark.range(3).select("id", "id"), "unique(id)")


def test_a_check_of_another_source_does_not_import_pyspark(tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(path := tmp_path / "t.parquet")
    script = f"import dodo, sys; dodo.check({str(path)!r}, 'a > 0', in_database=True); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "dodo.checks.spark_source" in modules and "pyspark" not in modules


def test_suggest_gives_the_list_of_the_table_in_memory_and_no_task_gets_most_of_it(spark):
    frame = long_table.sales().drop("tax", "gross").rename({"shelf": "${shelf}"})
    spread = in_spark(spark, frame).selectExpr("*", "array(net) AS parts", "make_ym_interval(1) AS wait")
    unjoined = {"spark.sql.adaptive.enabled": "false", "spark.sql.shuffle.partitions": "4"}
    with settings(spark, unjoined), shuffled_rows(spark) as rows:
        found = dodo.suggest(spread, sample=long_table.SAMPLE)
    assert long_table.counts(found) == long_table.counts(dodo.suggest(frame))
    assert sum(one.violations for one in found) == 3 and found.constants == ["currency"]
    assert max(rows) < 0.7 * long_table.ROWS
