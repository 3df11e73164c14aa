"""Whoever wrote a source reads the same rows, types and metadata from the sorted file."""

import datetime as dt
import json
import os
import random
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import dodo
from dodo.parquet import source_rows

ROWS = 24
FLOATS = [float("nan"), -0.0, 0.0, 1.5, float("inf"), -2.25]
TEXTS = ["", "b", "B", "10", "9", "é", " a", "a text that is too long for a view"]
DAYS = [dt.date(1, 1, 1), dt.date(2024, 2, 29), dt.date(9999, 12, 31)]
TIMES = [dt.datetime(1700, 1, 2, 3), dt.datetime(2024, 10, 27, 0, 30, 1), dt.datetime(2200, 1, 1)]
PRICES = [Decimal("-1.10"), Decimal("10.00"), Decimal("2.50")]
CASES = pytest.mark.parametrize(("seed", "files"), [(0, 1), (1, 1), (2, 3), (3, 3)])


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(source_rows, "PIECE_BYTES", 1)


def drawn(chance, values):
    return [chance.choice([*values, None]) for _ in range(ROWS)]


def written(write, files, folder):
    """Call `write(start, end, path)` for each file, and return the source."""
    (source := folder / "source").mkdir()
    for place in range(files):
        write(place * ROWS // files, (place + 1) * ROWS // files, source / f"{place}.parquet")
    return source if files > 1 else source / "0.parquet"


def sorted_file(source, keys, seed, folder):
    chance, path = random.Random(seed), folder / "sorted.parquet"
    key = [name + chance.choice(["", " desc", " desc nulls first"]) for name in chance.sample(keys, len(keys))]
    with pytest.MonkeyPatch.context() as patch:
        if seed % 2:  # every piece goes to disk
            patch.setattr(source_rows.SpillStore, "reserve", lambda *_: False)
        dodo.sort_key(source, key=key, row_group_size=chance.choice([5, 7, 100]), output=path)
    assert len(pq.read_metadata(path).row_group(0).sorting_columns) == len(keys)
    return path


def arrow_table(seed):
    chance = random.Random(seed)
    times = pa.list_(pa.timestamp("us"))
    ordered = {
        **{kind: ([0, 1, 127], kind) for kind in ("int8", "int16", "int32", "uint8", "uint16")},
        "int64": ([-(2**63), 2**53 + 1, 2**63 - 1], "int64"),
        "uint32": ([1, 2**32 - 1], "uint32"),
        "uint64": ([1, 2**64 - 1], "uint64"),
        "flag": ([True, False], "bool"),
        "zeros": (FLOATS[1:], "float64"),
        "half": ([np.float16(1.5), np.float16(-3)], "float16"),
        **{kind: (TEXTS, kind) for kind in ("string", "large_string", "string_view")},
        "date32": (DAYS, "date32"),
        "date64": (DAYS, "date64"),
        **{f"at_{unit}": (TIMES, pa.timestamp(unit)) for unit in ("s", "ms", "us", "ns")},
        **{f"for_{unit}": ([-5, 10, 2], pa.duration(unit)) for unit in ("s", "ns")},
        "zoned": (TIMES, pa.timestamp("us", "+05:30")),
        "time32": ([0, 5, 86_399], pa.time32("s")),
        "time64": ([0, 5, 10**12], pa.time64("ns")),
        "small": (PRICES, pa.decimal32(5, 2)),
        "price": (PRICES, pa.decimal128(20, 2)),
        "wide": ([*PRICES, Decimal(10**45)], pa.decimal256(50, 2)),
        "uuid": ([uuid.UUID(int=n).bytes for n in (1, 2**127, 5)], pa.uuid()),
        "labels": (TEXTS, pa.dictionary(pa.int8(), pa.string())),
        "stars": ([1, 10, 2], pa.dictionary(pa.int8(), pa.int64(), ordered=True)),
    }
    others = {
        "float32": (FLOATS, "float32"),
        "float64": (FLOATS, "float64"),
        **{kind: ([b"", b"\xff\0"], kind) for kind in ("binary", "large_binary", "binary_view")},
        "fixed": ([b"ab", b"\xff\0"], pa.binary(2)),
        "json": (['{"a": 1}', "[]"], pa.json_()),
        "nothing": ([], pa.null()),
        "list": ([[], FLOATS, [None]], pa.list_(pa.float64())),
        "views": ([[], TEXTS], pa.large_list(pa.string_view())),
        "list_view": ([[], [1, None], [3]], pa.list_view(pa.int8())),
        "map": ([[], [("a", float("nan")), ("b", None)]], pa.map_(pa.string(), pa.float64())),
        "struct": ([{"b": [TIMES[0]]}, {"a": b"x"}], pa.struct({"a": pa.binary(), "b": times})),
    }  # fmt: skip
    columns = {"pair": pa.array([[row, -row] for row in range(ROWS)], pa.list_(pa.int8(), 2))}
    columns |= {
        name: pa.array(drawn(chance, values), kind) for name, (values, kind) in (others | ordered).items()
    }
    table = pa.table(columns).append_column(
        pa.field("id", pa.int32(), False, {"unit": "m"}), pa.array(range(ROWS), "int32")
    )
    return table.replace_schema_metadata({"owner": "me"}), [*ordered]


def by_id(table):
    return repr(sorted(table.to_pylist(), key=lambda row: row["id"]))


@CASES
def test_pyarrow(seed, files, tmp_path):
    table, keys = arrow_table(seed)
    source = written(lambda start, end, path: pq.write_table(table[start:end], path, 5), files, tmp_path)
    before, after = pq.read_table(source), pq.read_table(sorted_file(source, keys, seed, tmp_path))
    assert after.schema.equals(before.schema, check_metadata=True)
    assert by_id(after) == by_id(before)


@pytest.mark.parametrize("name", ["x.arrow", "x.ARROW", None])
def test_an_arrow_file_or_table_is_written_as_pyarrow_writes_it(name, tmp_path):
    source, keys = table, _ = arrow_table(4)
    if name:
        with pa.ipc.new_file(source := tmp_path / name, table.schema) as writer:
            writer.write_table(table, 7)
    pq.write_table(table, tmp_path / "plain.parquet")
    before, after = map(pq.read_table, [tmp_path / "plain.parquet", sorted_file(source, keys, 4, tmp_path)])
    assert after.schema.equals(before.schema, check_metadata=True)
    assert by_id(after) == by_id(before)


def pandas_frame(seed):
    chance = random.Random(seed)
    ordered = {
        "count": pd.array(drawn(chance, [2**53 + 1, -1]), "Int64"),
        "flag": pd.array(drawn(chance, [True, False]), "boolean"),
        "number": np.array(drawn(chance, FLOATS), float),
        "text": pd.array(drawn(chance, TEXTS), "str"),
        "string": pd.array(drawn(chance, TEXTS), "string"),
        "level": pd.Categorical(drawn(chance, ["lo", "hi"]), ["lo", "unused", "hi"], ordered=True),
        "label": pd.Categorical(drawn(chance, ["x", "y"]), ["z", "y", "x"]),
        "at": pd.to_datetime(drawn(chance, TIMES)).as_unit("ns"),
        "zoned": pd.to_datetime(drawn(chance, TIMES[1:]), utc=True).tz_convert("Europe/Berlin"),
        "lasted": pd.to_timedelta(drawn(chance, [1, 10**12])),
        "month": pd.PeriodIndex(drawn(chance, ["2024-01", "1960-02"]), freq="M"),
        "day": drawn(chance, DAYS),
        "price": drawn(chance, PRICES),
    }
    others = {"span": pd.interval_range(0, ROWS), "tags": drawn(chance, [[1], [2, 3]]), "id": range(ROWS)}
    indexes = [
        pd.RangeIndex(101, 101 + 2 * ROWS, 2),
        pd.MultiIndex.from_arrays([range(ROWS), ["a", "b"] * (ROWS // 2)], names=["n", None]),
        pd.RangeIndex(ROWS, name="customer"),
        pd.date_range("2024-01-01", periods=ROWS, name="when"),
    ]
    return pd.DataFrame(ordered | others).set_axis(indexes[seed]), [*ordered]


@CASES
@pytest.mark.parametrize("is_saved", [True, False])
def test_pandas(seed, files, is_saved, tmp_path):
    frame, keys = pandas_frame(seed)
    frame.attrs["unit"] = "m"
    source = written(lambda start, end, path: frame[start:end].to_parquet(path), files, tmp_path)
    after = pd.read_parquet(sorted_file(source if is_saved else frame, keys, seed, tmp_path))
    after = after.sort_values("id").assign(tags=lambda one: one.tags.map(list, na_action="ignore"))
    pd.testing.assert_frame_equal(after, frame, check_freq=False, check_exact=True)
    assert after.attrs == frame.attrs


def polars_frame(seed):
    chance = random.Random(seed)
    ordered = {
        **{str(kind): ([0, 127], kind) for kind in (pl.Int8, pl.Int64, pl.UInt8, pl.UInt32)},
        "large": ([1, 2**64 - 1], pl.UInt64),
        "flag": ([True, False], pl.Boolean),
        "text": (TEXTS, pl.String),
        "label": (TEXTS, pl.Categorical),
        "level": (["lo", "hi"], pl.Enum(["lo", "unused", "hi"])),
        "day": (DAYS, pl.Date),
        "time": ([dt.time(1), dt.time(23, 59)], pl.Time),
        "zoned": (TIMES[1:], pl.Datetime("ms", "Asia/Tokyo")),
        "lasted": ([1, -5], pl.Duration("ns")),
        "price": (PRICES, pl.Decimal(12, 2)),
    }
    others = {
        **{str(kind): (FLOATS, kind) for kind in (pl.Float16, pl.Float32, pl.Float64)},
        "bytes": ([b"\xff"], pl.Binary),
        "nothing": ([], pl.Null),
        "list": ([TEXTS, []], pl.List(pl.String)),
        "levels": ([["lo"], ["hi", None]], pl.List(pl.Enum(["lo", "hi"]))),
        "pair": ([[1, 2], [None, 4]], pl.Array(pl.Int8, 2)),
        "struct": ([{"a": "x", "b": [1]}], pl.Struct({"a": pl.String, "b": pl.List(pl.Int8)})),
    }
    columns = [
        pl.Series(name, drawn(chance, values), kind) for name, (values, kind) in (others | ordered).items()
    ]
    return pl.DataFrame(columns).with_row_index("id"), [*ordered]


@CASES
@pytest.mark.parametrize("form", ["parquet", "ipc", "frame"])
def test_polars(seed, files, form, tmp_path):
    source, keys = frame, _ = polars_frame(seed)
    if form == "parquet":
        source = written(lambda start, end, path: frame[start:end].write_parquet(path), files, tmp_path)
    elif form == "ipc":
        frame.write_ipc(source := tmp_path / "source.arrow")
    assert_frame_equal(
        pl.read_parquet(sorted_file(source, keys, seed, tmp_path)).sort("id"), frame, check_exact=True
    )


def test_polars_integers_of_128_bits(tmp_path):
    frame = pl.DataFrame({"id": [2, 1, 3], "huge": pl.Series([2**100, -1, None], dtype=pl.Int128)})
    frame.write_parquet(source := tmp_path / "source.parquet")
    dodo.sort_key(source, key="id", output=(path := tmp_path / "sorted.parquet"))
    assert_frame_equal(pl.read_parquet(path), frame.sort("id"))
    assert pl.scan_parquet(path).filter(pl.col("huge") < 0).collect().height == 1


def values_sql(seed, columns):
    """A query of ROWS rows. `columns` has each one's type and the literals to draw from."""
    chance = random.Random(seed)
    rows = (
        ", ".join([f"{row} AS id", *(f"CAST({chance.choice([*values, 'NULL'])} AS {kind}) AS {name}"
                                     for name, (kind, *values) in columns.items())])
        for row in range(ROWS)
    )  # fmt: skip
    return " UNION ALL ".join(f"SELECT {row}" for row in rows)


DUCKDB_ORDERED = {
    **{f"a_{kind}": (kind, 0, 127) for kind in ("int1", "int2", "int4", "int8", "uint8", "uint32")},
    "large": ("ubigint", 1, 2**64 - 1),
    "flag": ("boolean", "true", "false"),
    **{f"decimal_{digits}": (f"decimal({digits}, 2)", -1.1, 10, 2.5) for digits in (4, 18, 20, 38)},
    "label": ("varchar", "'b'", "'é'", "''"),
    "day": ("date", "'0001-01-01'", "'infinity'", "'-infinity'"),
    **{f"a_{kind}": (kind, "'2024-01-02 03:04:05'", "'1700-01-01'")
       for kind in ("timestamp", "timestamptz", "timestamp_ms", "timestamp_ns")},
    "clock": ("time", "'01:02:03'", "'23:00'"),
    "u": ("uuid", f"'{uuid.UUID(int=5)}'", f"'{uuid.UUID(int=2**127)}'"),
}  # fmt: skip
DUCKDB_OTHERS = {
    "number": ("double", "'nan'", "'-0.0'", 1.5),
    "bytes": ("blob", r"'\xff'"),
    "j": ("json", "'[1]'", "'{}'"),
    "list": ("int[]", "[]", "[1, NULL]"),
    "pairs": ("map(varchar, double)", "map {'a': 1}"),
}
DUCKDB_ONLY_IN_FILES = {
    "level": ("enum('lo', 'hi')", "'lo'", "'hi'"),
    "lasted": ("interval", "'1 month 2 days'", "'3 seconds'"),
    "zoned": ("timetz", "'01:02:03+02'"),
    "place": ("geometry", "'POINT(1 2)'", "'LINESTRING(0 0, 5 7)'"),
    "anything": ("variant", 1, "'a'", "[1, 2]"),
    "nested": ("struct(a interval[], b uuid, c json)", f"{{a: ['1 day'], b: '{uuid.UUID(int=1)}', c: '1'}}"),
}


def as_duckdb_reads(source):
    relation = duckdb.sql(f"FROM {source} ORDER BY id")
    return relation.columns, relation.types, relation.project("COLUMNS(*)::varchar").fetchall()


@CASES
def test_duckdb(seed, files, tmp_path):
    rows = values_sql(seed, DUCKDB_ONLY_IN_FILES | DUCKDB_OTHERS | DUCKDB_ORDERED)
    duckdb.sql(f"CREATE OR REPLACE TEMP TABLE drawn AS {rows}")
    options = "KV_METADATA {owner: 'me'}, SHREDDING {anything: 'int'}"

    def write(start, end, path):
        duckdb.sql(f"COPY (FROM drawn WHERE id >= {start} AND id < {end}) TO '{path}' ({options})")

    path = sorted_file(written(write, files, tmp_path), [*DUCKDB_ORDERED, "zoned"], seed, tmp_path)
    assert as_duckdb_reads(f"'{path}'") == as_duckdb_reads(f"'{tmp_path}/source/*.parquet'")
    assert pq.read_metadata(path).metadata[b"owner"] == b"me"
    for condition in (
        "lasted = INTERVAL 3 SECOND",
        "large > 5",
        "decimal_20 < 0",
    ):  # these trust the statistics
        found, expected = (
            duckdb.sql(f"SELECT id FROM {one} WHERE {condition} ORDER BY id") for one in (f"'{path}'", "drawn")
        )
        assert found.fetchall() == expected.fetchall()


def test_a_duckdb_table_or_relation(tmp_path):
    with duckdb.connect(database := tmp_path / "source.duckdb") as connection:
        connection.sql(f"CREATE TABLE t AS {values_sql(0, DUCKDB_OTHERS | DUCKDB_ORDERED)}")
    dodo.sort_key(database, table="t", where="id > 2", key="u", output=tmp_path / "table.parquet")
    relation = duckdb.sql(query := values_sql(0, DUCKDB_OTHERS | DUCKDB_ORDERED)).filter("id > 2")
    dodo.sort_key(relation, key="u", output=tmp_path / "relation.parquet")
    duckdb.sql(f"COPY (FROM ({query}) WHERE id > 2) TO '{tmp_path}/own.parquet'")
    own, table, relation = (
        as_duckdb_reads(f"'{tmp_path}/{name}.parquet'") for name in ("own", "table", "relation")
    )
    assert own == table == relation


SPARK_ORDERED = {
    **{f"a_{kind}": (kind, 0, 127) for kind in ("tinyint", "smallint", "int", "bigint")},
    **{f"decimal_{digits}": (f"decimal({digits}, 2)", -1.1, 10, 2.5) for digits in (4, 18, 38)},
    "flag": ("boolean", "true", "false"),
    "label": ("string", "'b'", "'é'", "''"),
    "day": ("date", "'0001-01-01'", "'2024-02-29'"),
    "instant": ("timestamp", "'0001-01-01'", "'2024-01-02 03:04:05.678901'", "'9999-12-31'"),
    "clock": ("timestamp_ntz", "'2024-01-02 03:04:05'", "'9999-12-31'"),
    "months": ("interval year to month", "INTERVAL '1-2' YEAR TO MONTH"),
    "lasted": ("interval day to second", "INTERVAL '1 02:03:04' DAY TO SECOND"),
}
SPARK_OTHERS = {
    "number": ("double", "'NaN'", "'-0.0'", 1.5),
    "bytes": ("binary", "X'ff'"),
    "list": ("array<timestamp>", "array()", "array(TIMESTAMP '9999-12-31', NULL)"),
    "pairs": ("map<string, double>", "map('a', 1)"),
    "nested": ("struct<a: timestamp, b: int>", "struct(TIMESTAMP '9999-12-31', 1)"),
    "anything": ("variant", "parse_json('{\"a\": 1}')", "parse_json('2')"),
}


@pytest.mark.skipif(not os.environ.get("DODO_ALL_ENGINES"), reason="make test-sql runs Spark")
def test_spark(tmp_path):
    from pyspark.sql import SparkSession
    from sql_engines import spark_engine

    def read(path):
        frame = spark.read.parquet(str(path)).orderBy("id")
        return frame.schema, frame.selectExpr(*(f"cast({name} AS string)" for name in frame.columns)).collect()

    with spark_engine():
        spark = SparkSession.getActiveSession()
        for seed, (folders, is_legacy) in enumerate([([], False), (["part"], False), (["part"], True)]):
            spark.conf.set("spark.sql.parquet.writeLegacyFormat", is_legacy)
            frame = spark.sql(
                f"SELECT *, id % 3 AS part FROM ({values_sql(seed, SPARK_OTHERS | SPARK_ORDERED)})"
            )
            frame.coalesce(1).write.partitionBy(*folders).parquet(str(source := tmp_path / str(seed)))
            assert read(sorted_file(source, [*SPARK_ORDERED], seed, tmp_path)) == read(source)


def folder_of(folder, *tables):
    folder.mkdir()
    for place, table in enumerate(tables):
        pq.write_table(table, folder / f"{place}.parquet")
    return folder


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (
            pa.array([Decimal(10), Decimal(1)], pa.decimal128(25, 2)),
            pa.array([Decimal("2.125")]),
            [1, 2.125, 10],
        ),
        (pa.array([0.1], "float32"), pa.array([0.1, 0.2]), [0.1, float(np.float32(0.1)), 0.2]),
        (pa.array([2**40, 3]), pa.array([10], "int8"), [3, 10, 2**40]),
        (pa.array(["b"]), pa.array(["a"], "string_view"), ["a", "b"]),
        (pa.nulls(1), pa.array([2, 1]), [None, 1, 2]),
    ],
)
def test_files_of_different_types_get_one_that_holds_every_value(one, other, expected, tmp_path):
    source = folder_of(tmp_path / "in", pa.table({"x": one}), pa.table({"x": other}))
    dodo.sort_key(source, key="x", row_group_size=2, output=(path := tmp_path / "sorted.parquet"))
    assert pq.read_table(path)["x"].to_pylist() == expected


def test_an_index_that_only_some_files_store_as_a_range(tmp_path):
    parts = [pd.DataFrame({"v": [4, 3]}, pd.RangeIndex(7, 9)), pd.DataFrame({"v": [2, 1, 0]}, [20, 5, 6])]
    source = folder_of(tmp_path / "in", *map(pa.Table.from_pandas, parts))
    dodo.sort_key(source, key="v", where="v <> 2", output=(path := tmp_path / "sorted.parquet"))
    assert pd.read_parquet(path).v.to_dict() == {6: 0, 5: 1, 8: 3, 7: 4}


def test_a_pandas_frame_keeps_the_levels_of_its_columns(tmp_path):
    frame = pd.DataFrame([[2, 1], [1, 2]], columns=pd.MultiIndex.from_tuples([("a", "b"), ("a", "c")]))
    dodo.sort_key(frame, key="a_b", output=(path := tmp_path / "sorted.parquet"))
    pd.testing.assert_frame_equal(pd.read_parquet(path), frame[::-1].reset_index(drop=True))


def test_categories_that_parquet_cannot_hold_are_refused(tmp_path):
    with pytest.raises(dodo.InputError, match="cannot carry bins"):
        dodo.sort_key(pd.DataFrame({"k": [2, 1], "bins": pd.cut([1, 5], 2)}), output=tmp_path / "o.parquet")


def test_files_with_different_categories(tmp_path):
    frames = [pd.DataFrame({"v": pd.Categorical([f"{part}{n}" for n in range(100)])}) for part in "ba"]
    source = folder_of(tmp_path / "in", *map(pa.Table.from_pandas, frames))
    dodo.sort_key(source, key="v", output=(path := tmp_path / "sorted.parquet"))
    assert pd.read_parquet(path).v.tolist() == sorted(pd.concat(frames).v)


def test_nan_stays_between_widths(tmp_path):
    source = folder_of(
        tmp_path / "in", *(pa.table({"x": pa.array([np.nan, None], kind)}) for kind in ("f4", "f8"))
    )
    dodo.sort_key(source, output=(path := tmp_path / "sorted.parquet"))
    assert repr(pq.read_table(path)["x"].to_pylist()) == "[nan, None, nan, None]"


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([pa.table({"x": [2**53 + 1]}), pa.table({"x": [0.5]})], "cannot carry x"),
        ([pa.table({"k": [1], "x": [[1]]}), pa.table({"k": [1], "x": [["a"]]})], "cannot carry x"),
        ([pa.table({"x": [1]}, metadata={"unit": unit}) for unit in ("m", "ft")], "metadata unit"),
    ],
)
def test_files_that_one_file_cannot_hold_are_refused(tables, message, tmp_path):
    with pytest.raises(dodo.InputError, match=message):
        dodo.sort_key(folder_of(tmp_path / "in", *tables), output=tmp_path / "sorted.parquet")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_the_boxes_of_geoparquet_files_are_joined(tmp_path):
    def geo(box, *kinds):
        return {"columns": {"g": {"encoding": "WKB", "geometry_types": [*kinds], "bbox": box}}}

    parts = geo([1, 2, 3, 4], "Point"), geo([0, 3, 2, 9], "Polygon")
    tables = (pa.table({"id": [1], "g": [b""]}, metadata={"geo": json.dumps(part)}) for part in parts)
    dodo.sort_key(folder_of(tmp_path / "in", *tables), output=(path := tmp_path / "sorted.parquet"))
    assert json.loads(pq.read_metadata(path).metadata[b"geo"]) == geo([0, 2, 3, 9], "Point", "Polygon")


def test_int96_keeps_its_type_and_its_far_dates(tmp_path):
    times = [dt.datetime(9999, 12, 31), None, dt.datetime(1, 1, 1)]
    table = pa.table({"at": times, "s": [{"to": time} for time in times]})
    pq.write_table(table, source := tmp_path / "source.parquet", use_deprecated_int96_timestamps=True)
    result = dodo.sort_key(source, key="at", row_group_size=1, output=(path := tmp_path / "sorted.parquet"))
    assert pq.read_metadata(path).schema.equals(pq.read_metadata(source).schema)
    assert pq.read_table(path, coerce_int96_timestamp_unit="us") == table.take([1, 2, 0])
    assert result[0].reads["at"] == 1  # INT96 has no statistics


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.set_column(1, "b", [[0.0, 1.0]]), "the values of b"),
        (lambda table: table.take([1, 0]), "the values of a"),
    ],
)
def test_a_file_that_differs_from_the_source_replaces_nothing(spoil, message, monkeypatch, tmp_path):
    write, path = pq.ParquetWriter.write_table, tmp_path / "sorted.parquet"
    monkeypatch.setattr(
        pq.ParquetWriter,
        "write_table",
        lambda self, table, **rest: write(self, spoil(table) if len(table) else table, **rest),
    )
    path.write_text("before")
    with pytest.raises(dodo.InputError, match=message):
        dodo.sort_key(pa.table({"a": [2, 1], "b": [1.0, -0.0]}), key="a", output=path)
    assert ([*tmp_path.iterdir()], path.read_text()) == ([path], "before")


def test_an_order_that_is_not_true_is_never_declared(monkeypatch, tmp_path):
    monkeypatch.setattr("dodo.parquet.reading._Builder._rank_original", lambda *_: True)
    levels = pa.DictionaryArray.from_arrays([1, 0], ["lo", "hi"], ordered=True)
    with pytest.raises(dodo.InputError, match="the order of level"):
        dodo.sort_key(pa.table({"level": levels}), key="level", row_group_size=1, output=tmp_path / "o.parquet")
