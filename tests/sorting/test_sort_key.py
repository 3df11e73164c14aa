import datetime as dt
import json
import os
import random
import re
import uuid
from decimal import Decimal
from itertools import pairwise, permutations

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot
from postgresql_server import postgresql  # noqa: F401
from samples import frame_of, random_rows
from sql_engines import postgresql_engine

import dodo
from benchmarks.sorting import daily_counters
from dodo.notation.items import Item
from dodo.sorting import key_search
from dodo.sorting.row_groups import SortedSample, spread_groups
from dodo.sorting.size_estimate import count_patterns


def visits(count=6000):
    chance = np.random.default_rng(0)
    day, shop = chance.integers(0, 300, count), chance.integers(0, 12, count)
    paid = pl.Series(day + chance.integers(0, 9, count)).scatter(range(0, count, 50), None)
    columns = {"noise": chance.integers(0, 99, count), "shop": shop, "week": day // 7, "day": day}
    return pl.DataFrame(columns | {"paid": paid, "left": 400 - day, "town": [f"town {n // 3}" for n in shop]})


def reads_by_statistics(path):
    footer, table = pq.read_metadata(path), pq.read_table(path)
    shares = {}
    for place, name in enumerate(table.column_names):
        ranges = [footer.row_group(group).column(place).statistics for group in range(footer.num_row_groups)]
        values = set(table[name].drop_null().to_pylist())
        hits = sum(one.has_min_max and one.min <= value <= one.max for one in ranges for value in values)
        shares[name] = hits / len(ranges) / max(1, len(values))
    return shares


def assert_sorted_as_declared(path):
    table, declared = pq.read_table(path), pq.read_metadata(path).row_group(0).sorting_columns
    ordering, nulls = pq.SortingColumn.to_ordering(table.schema, declared)
    rows = zip(*(table[name].to_pylist() for name, _ in ordering), strict=True)
    keys = [
        [((value is None) == (nulls == "at_end"), 0 if value is None else value) for value in row]
        for row in rows
    ]
    assert keys == sorted(keys)
    return [name for name, _ in ordering]


@pytest.mark.parametrize("null_order", ["smallest", "largest"])
@pytest.mark.parametrize("filter", [None, "paid", "shop,day"])
def test_the_figures_are_those_of_the_written_file(filter, null_order, tmp_path):
    path, frame = tmp_path / "sorted.parquet", visits()
    result = dodo.sort_key(frame, filter=filter, row_group_size=250, output=path, null_order=null_order)
    best = result[0]
    assert best.bytes == path.stat().st_size < result.current.bytes
    assert best.reads == pytest.approx(reads_by_statistics(path), abs=1e-4)
    assert assert_sorted_as_declared(path) == best.key
    assert pl.read_parquet(path).sort(pl.all()).equals(frame.sort(pl.all()))
    assert not {"day", "left"} <= {*best.key}  # one determines the other
    assert not best.rules or dodo.check(frame, best.rules, null_order=null_order)
    assert np.mean([best.reads[name] for name in filter.split(",")]) < 0.45 if filter else len(result) == 3


def test_it_is_as_good_as_writing_every_key():
    def size(key):
        table = frame.sort(key, maintain_order=True).to_arrow(compat_level=pl.CompatLevel.oldest())
        pq.write_table(table, sink := pa.MockOutputStream(), compression="zstd")
        return sink.size()

    frame = visits(20_000).drop("left", "week")
    assert dodo.sort_key(frame)[0].bytes < 1.03 * min(map(size, permutations(frame.columns, 3)))


def test_a_long_table_is_sampled_and_says_so(monkeypatch, tmp_path):
    for setting in [(key_search, "_WHOLE_ROWS"), (key_search, "_SAMPLED_ROWS"), (key_search, "WRITTEN_ROWS")]:
        monkeypatch.setattr(*setting, 6000)
    result = dodo.sort_key(visits(30_000), row_group_size=1000, output=(path := tmp_path / "sorted.parquet"))
    assert result[0].bytes == pytest.approx(path.stat().st_size, rel=0.05)
    assert "writing 6 of the 30 row groups" in str(result)


def test_a_sample_has_the_row_groups_of_the_sorted_table():
    for seed in range(60):
        chance, rows = random.Random(seed), random_rows(seed, most_rows=40)
        table = dodo.read_table(frame_of(rows))._ranked
        bounds = spread_groups(len(rows), chance.randint(1, 6), chance.randint(1, 20))
        sample, key = SortedSample.unsorted(table, bounds), []
        for column in chance.sample(range(len(rows[0])), len(rows[0])):
            key.append(column)
            sample = sample.extended(table, Item(f"c{column}")) or sample
            order = sorted(range(len(rows)), key=lambda row: table.ranks[row, key].tolist())
            assert [group.tolist() for group in sample.groups] == [order[a:b] for a, b in bounds], seed


def test_the_patterns_equal_their_definitions():
    chance = random.Random(0)
    values = [
        value for _ in range(900) for value in [chance.randrange(90)] * chance.choice([1, 1, 2, 8, 9, 20])
    ]
    starts = [row for row, value in enumerate(values) if not row or value != values[row - 1]]
    lengths = [end - start for start, end in pairwise([*starts, len(values)])]
    foreseen = recent = 0
    for place, row in enumerate(starts):
        earlier = [other for other in starts[:place] if values[other] == values[row]]
        after = [values[b] for a, b in pairwise(starts[:place]) if values[a] == values[row - 1]]
        foreseen += (is_foreseen := after[-1:] == [values[row]])
        recent += not is_foreseen and bool(earlier) and row - earlier[-1] < 256
    table = dodo.read_table(pl.DataFrame({"a": values}))._ranked
    runs, repeated = sum(length > 8 for length in lengths), sum(length - 1 for length in lengths if length <= 8)
    expected = [len({*values}), runs, repeated, foreseen, recent, len(starts) - foreseen - recent]
    assert count_patterns(table, np.arange(len(values))).tolist() == [expected]


def test_every_column_and_value_of_a_parquet_file_is_kept(tmp_path):
    numbers = [row * 7 % 20 for row in range(40)]
    table = pa.table(
        {
            "id": pa.array(range(40), pa.uint8()),
            "list": [[n, None] for n in numbers],
            "bytes": [bytes([n, 255]) for n in numbers],
            "odd": [(float("nan"), -0.0, 0.0, None)[n % 4] for n in numbers],
            "level": pa.DictionaryArray.from_arrays(
                [n % 3 for n in numbers], ["low", "mid", "high"], ordered=True
            ),
            "uuid": pa.array([uuid.UUID(int=n).bytes for n in numbers], pa.uuid()),
            "time": pa.array(numbers, pa.time32("ms")),
            "when": pa.array(numbers, pa.timestamp("ns", "Europe/Berlin")),
            " padded ": [f" {n}" for n in numbers],
            "price": [Decimal(n) / 4 for n in numbers],
            "nothing": pa.nulls(40),
        }
    )
    pq.write_table(table, source := tmp_path / "source.parquet")
    original = pq.read_table(source)
    for name in ("level", "odd", "uuid"):
        options = {"filter": name, "columns": [name, "time"], "row_group_size": 10, "where": "id >= 3"}
        dodo.sort_key(source, output=(path := tmp_path / "sorted.parquet"), **options)
        written = pq.read_table(path)
        assert written.schema == original.schema
        assert repr(sorted(written.to_pylist(), key=lambda row: row["id"])) == repr(original[3:].to_pylist())
        assert "odd" not in assert_sorted_as_declared(path)


def test_text_becomes_a_type_only_where_nothing_is_lost(file, tmp_path):
    lines = [
        f"{n % 9};0{n % 12};{n % 11} €;{n % 7},5;{13 + n % 8}.02.2025;{2**70 + n % 5};NA" for n in range(40)
    ]
    source = file("\n".join(["count;zip;price;weight;day;huge;note", "NA;;;;;;x", *lines]))
    for name in ("zip", "price", "day"):
        dodo.sort_key(source, filter=name, row_group_size=5, output=(path := tmp_path / "sorted.parquet"))
        assert name in assert_sorted_as_declared(path)
    assert (1, "010", "10 €", 3.5, dt.date(2025, 2, 15), str(2**70), "NA") in pl.read_parquet(path).rows()


@pytest.mark.parametrize(
    ("texts", "written"),
    [
        (["2024-01-02 03:04:05.25", ""], [dt.datetime(2024, 1, 2, 3, 4, 5, 250_000), None]),
        (["2024-01-02T03:04+02:00", ""], [dt.datetime(2024, 1, 2, 1, 4, tzinfo=dt.UTC), None]),
        (["2024-01-02 03:04:05.123456789", ""], [pd.Timestamp("2024-01-02 03:04:05.123456789"), None]),
        (["2024-01-02 03:04:05.123456789", "2999-01-02 03:04:06"], None),
        (["12345678901234567.89", "1.25"], None),
        (["0.30000000000000004", "0.10000000000000001", "2.50", "1E-7"], [0.1 + 0.2, 0.1, 2.5, 1e-7]),
        (["9007199254740993", "1.5"], None),
        (["0.1234567890123456789", "1.5"], None),
        (["1e400", "1e-400", "1"], None),
        (["+4930123", "+4940123"], None),
        (["TRUE", "false"], [True, False]),
    ],
)  # fmt: skip
def test_a_column_of_text_is_written_with_its_exact_values(texts, written, file, tmp_path):
    source = file("id,v\n" + "".join(f"{row},{text}\n" for row, text in enumerate(texts)))
    dodo.sort_key(source, filter="v", columns=["v"], row_group_size=1, output=(path := tmp_path / "o.parquet"))
    assert pq.read_table(path).sort_by("id")["v"].to_pylist() == (written or texts)
    assert assert_sorted_as_declared(path) == ["v"]


@pytest.mark.parametrize(
    ("column", "options", "written"),
    [
        (pa.array(["b", "a", "none"]).dictionary_encode(), {"null": "none"}, [None, "a", "b"]),
        (pa.array([" b", "a", "c "]).dictionary_encode(), {"trim": True}, ["a", "b", "c"]),
        (pa.array([1.0, -0.0, 999.0]), {"null": "999"}, [None, -0.0, 1.0]),
    ],
)
def test_options_of_reading_change_the_values_as_they_change_the_order(column, options, written, tmp_path):
    dodo.sort_key(pa.table({"v": column}), output=(path := tmp_path / "sorted.parquet"), **options)
    assert repr(pq.read_table(path)["v"].to_pylist()) == repr(written)


def test_nan_in_a_pandas_frame_is_written_as_null(tmp_path):
    dodo.sort_key(pd.DataFrame({"v": [2.5, np.nan, 1.5]}), output=(path := tmp_path / "sorted.parquet"))
    assert pq.read_table(path)["v"].to_pylist() == [None, 1.5, 2.5]


def test_a_pandas_column_of_dates_and_datetimes_keeps_its_times(tmp_path):
    frame = pd.DataFrame({"v": [dt.date(2024, 1, 2), dt.datetime(2024, 1, 1, 5)], "n": [1, 2]})
    dodo.sort_key(frame, key="v", output=(path := tmp_path / "sorted.parquet"))
    assert pq.read_table(path).to_pydict() == {"v": [frame.v[1], dt.datetime(2024, 1, 2)], "n": [2, 1]}


def test_cells_that_a_type_would_merge_need_one_to_be_given(command, refusal, file, tmp_path):
    source, path = file("version,well\n1.9,12E3\n1.10,1E5\n1.1,2E1\n"), tmp_path / "sorted.parquet"
    assert "--type version=text" in refusal("sort-key", source, "-o", path, lines=2)
    command("sort-key", source, "-o", path, "--type", "version=text", "--key", "version")
    assert pl.read_parquet(path).rows() == [("1.1", "2E1"), ("1.10", "1E5"), ("1.9", "12E3")]
    for name in ("v=1.1", "v=1.10"):
        (tmp_path / "in" / name).mkdir(parents=True)
        visits(5).write_parquet(tmp_path / "in" / name / "0.parquet")
    assert "--type v=text" in refusal("sort-key", tmp_path / "in", "-o", path)


def test_postgresql_keeps_its_decimals(postgresql, tmp_path):  # noqa: F811
    path = tmp_path / "sorted.parquet"
    with postgresql_engine(postgresql) as engine:
        engine.run("create table to_sort as select 19.99::money m, 1.1::numeric(12,2) n, 2.125 free")
    dodo.sort_key(postgresql, table="to_sort", output=path)
    assert pl.read_parquet(path).rows() == [(Decimal("19.99"), Decimal("1.10"), Decimal("2.125"))]
    assert pq.read_schema(path).field("n").type == pa.decimal128(12, 2)
    for value in ("'-infinity'::date", "'infinity'::timestamptz", "'NaN'::numeric"):
        with pytest.raises(dodo.InputError, match="cannot carry odd"):
            dodo.sort_key(postgresql, query=f"select {value} as odd", output=path)


@pytest.mark.parametrize(("null_order", "nulls_first"), [("smallest", False), ("largest", True)])
def test_a_given_key_is_written_and_declared(null_order, nulls_first, tmp_path):
    frame, path = visits(500).select(pl.struct("day", "week").alias("nested"), pl.all()), tmp_path / "o.parquet"
    (only,) = dodo.sort_key(frame, key="shop, paid desc, town", output=path, null_order=null_order)
    expected = frame.sort(
        "shop", "paid", descending=[False, True], nulls_last=not nulls_first, maintain_order=True
    )
    assert (only.key, pl.read_parquet(path).equals(expected)) == (["shop", "paid desc", "town"], True)
    footer = pq.read_metadata(path)
    declared = footer.row_group(0).sorting_columns[1]
    assert footer.schema.column(declared.column_index).path == "paid"
    assert (declared.descending, declared.nulls_first) == (True, nulls_first)


@pytest.mark.parametrize(
    ("key", "message"),
    [("odd", "no order for odd"), ("list", "no order for list"), ("a, a", "each once"), ("b", "no column")],
)
def test_a_key_that_parquet_cannot_declare_is_refused(key, message):
    with pytest.raises(dodo.InputError, match=message):
        dodo.sort_key(pl.DataFrame({"a": [1], "odd": [np.nan], "list": [[1]]}), key=key)


def test_counters_are_no_larger_than_duckdb_writes_them_and_the_input_has_its_real_size(tmp_path):
    source, path = tmp_path / "source.parquet", tmp_path / "sorted.parquet"
    frame = daily_counters(days=300, provinces=40).sort("province", "day")
    duckdb.from_arrow(frame.to_arrow()).write_parquet(str(source), compression="zstd")
    result = dodo.sort_key(source, key="province, day", output=path)
    assert result.current.bytes == source.stat().st_size >= path.stat().st_size / 1.05
    assert "sorting gains nothing" in str(dodo.sort_key(source, key="new_cases"))
    assert dodo.sort_key(frame.sort("day"))[0].bytes <= 1.01 * path.stat().st_size


@pytest.mark.skipif(not os.environ.get("DODO_ALL_ENGINES"), reason="make test-sql runs ClickHouse")
@pytest.mark.parametrize("key", ["shop", "shop, paid desc"])
def test_clickhouse_takes_its_clause(key, tmp_path):
    import chdb

    visits(50).write_parquet(path := tmp_path / "visits.parquet")
    clause = re.search("ClickHouse +(.*)", str(dodo.sort_key(path, key=key)))[1]
    create = f"CREATE OR REPLACE TABLE t ENGINE = MergeTree {clause} AS SELECT * FROM file('{path}')"
    assert str(chdb.query(f"{create}; SELECT count() FROM t")).strip() == "50"


@pytest.mark.parametrize("source", ["in", "in/*.parquet"])
def test_an_output_that_the_next_run_would_read_is_refused(source, refusal, tmp_path):
    (tmp_path / "in").mkdir()
    visits(50).write_parquet(tmp_path / "in" / "0.parquet")
    output = tmp_path / "in" / "new.parquet"
    assert "the next run would read" in refusal("sort-key", tmp_path / source, "-o", output)
    assert "the next run would read" in refusal(
        "check", tmp_path / source, "day -> shop", "--violations", output
    )
    assert not output.exists()


def test_the_report_and_its_clauses(command, tmp_path):
    frame = visits().rename({"day": 'the "day"'}).drop("left")
    frame.write_parquet(path := tmp_path / "visits.parquet")
    arguments = "sort-key", path, "--row-group-size", 500, "--filter", "week"
    text = command(*arguments, "-o", tmp_path / "sorted.parquet").out
    clauses = dict(re.findall(r"^  (DuckDB|Iceberg|ClickHouse|DataFusion) +(.*)", text, re.M))
    key = assert_sorted_as_declared(tmp_path / "sorted.parquet")
    by_duckdb = duckdb.sql(f"FROM '{path}' {clauses['DuckDB']}").pl()
    assert by_duckdb.select(key).equals(pl.read_parquet(tmp_path / "sorted.parquet").select(key))
    for dialect, clause in (
        ("clickhouse", clauses["ClickHouse"]),
        ("spark", clauses["Iceberg"][6:].replace("ED", "", 1)),
    ):
        parsed = sqlglot.parse_one(f"SELECT 1 FROM t {clause}", dialect)
        assert {column.name for column in parsed.args["order"].find_all(sqlglot.exp.Column)} == {*key}
    assert ('WITH ORDER ("week"' in text, "is as good" in text) == (True, False)
    first, *_ = map(json.loads, command(*arguments, "--format", "jsonl").out.splitlines())
    assert (first["reads"]["week"] < 0.15, first["current_reads"]["week"]) == (True, 1)
    assert (
        "The present order is as good" in command("sort-key", tmp_path / "sorted.parquet", *arguments[2:]).out
    )


def test_a_time_limit_and_a_table_that_cannot_be_sorted(command, file):
    assert command("sort-key", file("a,b\n2,1\n1,2\n"), "--time-limit", 1e-9).code == 3
    assert "No key was found" in command("sort-key", file("a,b\n1,1\n1,1\n")).out


def test_refusals(refusal, file, tmp_path):
    visits(50).write_parquet(path := tmp_path / "visits.parquet")
    before = path.read_bytes()
    assert "is an input" in refusal("sort-key", path, "-o", path)
    assert path.read_bytes() == before
    assert ".parquet" in refusal("sort-key", path, "-o", tmp_path / "sorted.csv")
    assert "did you mean paid" in refusal("sort-key", path, "--filter", "paidd")
    assert "--row-group-size" in refusal("sort-key", path, "--row-group-size", 0)
    assert "labels as text" in refusal("sort-key", path, "--order", "town=natural")
    nested = file('{"a": 1, "b": [1]}\n{"a": 0, "b": [2]}\n', "nested.jsonl")
    assert "cannot carry b" in refusal("sort-key", nested, "-o", tmp_path / "sorted.parquet", lines=2)
