"""Extreme and seeded values of each type go through each source, and must rank as its own engine sorts them."""

# ruff: noqa: F811 (the fixture `postgresql` is imported)
import math
import random
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from orders import ranks
from postgresql_server import execute, postgresql  # noqa: F401

SEEDS = range(3)
DAY = 86_400
TEXTS = ["", " ", "a", "a ", "B", "NA", "10", "9", "é", "\uffff", "\U0001f600", "x" * 40]
FLOATS = [-math.inf, -1.7976931348623157e308, -5e-324, -0.0, 0.0, 5e-324, 0.3, 0.1 + 0.2, 2.0**63, math.inf]
UUIDS = [UUID(int=number) for number in (0, 1, 2**63, 2**64, 2**127 - 1, 2**127, 2**128 - 1)]
SIZES = ["S", "M", "L", "XL"]


def between(least, greatest, rng):
    """Return the ends of a range and some integers within it, each with a neighbour."""
    starts = [least, greatest - 1, max(least, -1), *(rng.randrange(least, greatest) for _ in range(5))]
    return [start + step for start in starts for step in (0, 1)]


def signed(bits, rng):
    return between(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, rng)


def decimals(digits, scale, rng):
    return [Decimal(f"{units}e{-scale}") for units in between(1 - 10**digits, 10**digits - 1, rng)]


def shuffled(values, rng):
    """Return the values in a random order, with repeats and a null."""
    values = [*values, *rng.choices(values, k=3), None]
    return rng.sample(values, len(values))


def arrow_columns(rng):
    def column(values, kind):
        return pa.array(shuffled(values, rng), kind)

    for bits in (8, 16, 32, 64):
        yield column(signed(bits, rng), f"int{bits}")
        yield column(between(0, 2**bits - 1, rng), f"uint{bits}")
    for kind in ("float16", "float32", "float64"):
        yield column([*FLOATS, 65504, 6e-8, 1e-45, rng.random()], pa.float64()).cast(kind, safe=False)
    for kind in (
        pa.decimal32(9, 2),
        pa.decimal64(18, 18),
        pa.decimal128(38, 0),
        pa.decimal128(38, 38),
        pa.decimal256(76, 30),
    ):
        yield column(decimals(kind.precision, kind.scale, rng), kind)
    for unit, per_second in {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}.items():
        for kind in (
            pa.timestamp(unit),
            pa.timestamp(unit, "Asia/Tokyo"),
            pa.timestamp(unit, "-03:30"),
            pa.duration(unit),
        ):
            yield column(signed(54 if unit == "s" else 64, rng), kind)
        yield column(between(0, DAY * per_second, rng), (pa.time32 if per_second < 10**6 else pa.time64)(unit))
    yield column(signed(32, rng), pa.date32())
    yield column([days * DAY * 1000 for days in signed(32, rng)], pa.date64())
    yield column([False, True], pa.bool_())
    yield column([0, 1], pa.int8()).cast(pa.bool8())
    yield column([one.bytes for one in UUIDS], pa.binary(16)).cast(pa.uuid())
    for kind in (pa.string(), pa.large_string(), pa.string_view()):
        yield column([*TEXTS, "a\0b"], kind)
    yield column(TEXTS, pa.string()).dictionary_encode()
    yield pa.DictionaryArray.from_arrays(column(range(4), pa.int8()), SIZES, ordered=True)
    yield pc.run_end_encode(column(signed(64, rng), pa.int64()))


def arrow_ranks(column):
    """Rank by Arrow's own sort, in a plainer type where it has none for the column's."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        column = column.storage
    elif pa.types.is_dictionary(kind):
        column = column.indices if kind.ordered else column.dictionary_decode()
    elif pa.types.is_run_end_encoded(kind):
        column = pc.run_end_decode(column)
    elif pa.types.is_decimal(kind):
        column = column.cast(pa.decimal256(76, kind.scale))
    elif kind in (pa.float16(), pa.string_view()):
        column = column.cast(pa.float64() if kind == pa.float16() else pa.string())
    found = pc.rank(column, tiebreaker="dense").to_pylist()
    return [rank % max(found) for rank in found]  # null goes from last to first


@pytest.mark.parametrize("seed", SEEDS)
def test_arrow_and_parquet(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("dodo.reading.sources.files.columnar.CHUNK_ROWS", 7)
    for column in arrow_columns(random.Random(seed)):
        table, expected = pa.table({"a": column}), [arrow_ranks(column)]
        with pa.ipc.new_file(tmp_path / "t.arrow", table.schema) as writer:
            writer.write_table(table, max_chunksize=5)
        assert ranks(table) == ranks(tmp_path / "t.arrow") == expected, column.type
        if not pa.types.is_run_end_encoded(column.type):
            for as_int96 in {False, pa.types.is_timestamp(column.type) and column.type.unit in ("us", "ns")}:
                pq.write_table(table, tmp_path / "t.parquet", 5, use_deprecated_int96_timestamps=as_int96)
                assert ranks(tmp_path / "t.parquet") == expected, column.type


def polars_columns(rng):
    def column(values, dtype):
        return pl.Series(shuffled(values, rng), dtype=dtype)

    for bits in (8, 16, 32, 64, 128):
        yield column(signed(bits, rng), getattr(pl, f"Int{bits}"))
        yield column(between(0, 2**bits - 1, rng), getattr(pl, f"UInt{bits}"))
    for dtype in (pl.Float16, pl.Float32, pl.Float64):
        yield column(FLOATS, pl.Float64).cast(dtype)
    for unit in ("ms", "us", "ns"):
        for dtype in (pl.Datetime(unit), pl.Datetime(unit, "Europe/Oslo"), pl.Duration(unit)):
            yield column(signed(64, rng), pl.Int64).cast(dtype)
    yield column(signed(32, rng), pl.Int32).cast(pl.Date)
    yield column(between(0, DAY * 10**9 - 1, rng), pl.Int64).cast(pl.Time)
    yield column(decimals(38, 10, rng), pl.Decimal(38, 10))
    yield column([False, True], pl.Boolean)
    yield column(TEXTS, pl.String)
    yield column(TEXTS, pl.Categorical)
    yield column(SIZES, pl.Enum(SIZES))


@pytest.mark.parametrize("seed", SEEDS)
def test_polars_and_its_files(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("dodo.reading.sources.files.columnar.CHUNK_ROWS", 7)
    for column in polars_columns(random.Random(seed)):
        frame, expected = column.to_frame("a"), [column.rank("dense").fill_null(0).to_list()]
        frame.write_parquet(tmp_path / "t.parquet", row_group_size=3)
        frame.write_ipc(tmp_path / "t.arrow")
        frame.write_ipc_stream(tmp_path / "t.arrows")
        for source in (frame, *tmp_path.iterdir()):
            assert ranks(source) == expected, (column.dtype, source)


def pandas_columns(rng):
    def column(values, dtype=object):
        return pd.Series(shuffled(values, rng), dtype=dtype)

    east, west = timezone(timedelta(hours=5.5)), timezone(timedelta(hours=-8))
    counts = between(1 - 2**63, 2**63 - 1, rng)
    near = between(-(10**18), 10**18, rng)
    yield column(signed(64, rng), "Int64")
    yield column(between(0, 2**64 - 1, rng), "UInt64")
    for dtype in ("float64", "Float64", object):
        yield column(FLOATS, dtype)
    for dtype in ("str", "category", object):
        yield column(TEXTS, dtype)
    yield column([False, True], "boolean")
    yield column(SIZES, pd.CategoricalDtype(SIZES, ordered=True))
    for unit in ("ms", "us", "ns"):
        for kind in ("datetime64", "timedelta64"):
            yield pd.Series(np.array([*counts, -(2**63)]).view(f"{kind}[{unit}]"))
    for frequency in ("Y", "M", "W", "D", "s", "ns"):
        for ordinals in (between(-200, 200, rng), between(-(10**6), 10**6, rng)):
            yield pd.Series(pd.PeriodIndex.from_ordinals([*ordinals, -(2**63)], freq=frequency))
    yield column(signed(200, rng))
    yield column([*signed(64, rng), *FLOATS])
    yield column([*decimals(90, 45, rng), Decimal("Infinity")])
    yield column(UUIDS)
    yield column([date.min, date(2020, 1, 1), date.max])
    yield column([datetime.min, datetime(2020, 1, 1), datetime.max])
    yield column([datetime(2020, 1, 1, hour, tzinfo=zone) for hour in (0, 8) for zone in (east, UTC, west)])
    yield column([time.min, time(0, 0, 0, 1), time.max])
    yield column([time(hour, tzinfo=zone) for hour in (0, 8, 23) for zone in (east, UTC, west)])
    yield column([timedelta(microseconds=count) for count in counts])
    yield column([pd.Timedelta(count) for count in counts])
    yield column([pd.Timestamp(count) for count in counts])
    yield column([np.datetime64(count, "ns") for count in near])
    yield column([pd.Timestamp(count, tz=rng.choice([east, west])) for count in near])
    yield column([*(pd.Timestamp(count) for count in near), pd.Timestamp("9999-12-31")])


@pytest.mark.parametrize("seed", SEEDS)
def test_pandas(seed):
    for column in pandas_columns(random.Random(seed)):
        # pandas' own rank takes close floats among objects for equal, so its sort is asked instead.
        ascending, expected = column.dropna().sort_values(), [0] * len(column)
        rank, last = 0, None
        for row, value in ascending.items():
            rank += last is None or bool(value != last)
            expected[row], last = rank, value
        assert ranks(column.to_frame("a")) == [expected], ascending


def common_sql_values(rng):
    """Return values by type, in spellings that both PostgreSQL and DuckDB take."""
    moments = ["-infinity", "infinity", "0001-01-01", "1969-12-31", "9999-12-31", "294246-12-31"]
    instants = [*moments, "2020-01-01 00:00:00.000001", "2020-01-01 00:00:00.000002"]
    return {
        "smallint": signed(16, rng),
        "integer": signed(32, rng),
        "bigint": signed(64, rng),
        "float4": ["-inf", "-3.4e38", "-0", "0", "1e-45", "0.1", "inf"],
        "float8": FLOATS,
        "decimal(38, 20)": decimals(38, 20, rng),
        "boolean": [False, True],
        "date": [*moments, "5874897-12-30", "5874897-12-31"],
        "time": ["00:00:00", "00:00:00.000001", "23:59:59.999999", "24:00:00"],
        "timestamp": instants,
        "timestamptz": [*instants, "2020-01-01 05:00:00+05", "2020-01-01 00:00:00+00"],
        "uuid": UUIDS,
        "mood": SIZES,
        "text": TEXTS,
    }


def sql_queries(values_by_type, rng):
    """Yield a query for each type's values, and one for the engine's own ranks of them."""
    for kind, values in values_by_type.items():
        literals = ("null" if value is None else f"'{value}'" for value in shuffled(values, rng))
        rows = ", ".join(f"({row}, {literal}::{kind})" for row, literal in enumerate(literals))
        rest = f"from (values {rows}) as v (n, a) order by n"
        yield f"select a {rest}", f"select dense_rank() over (order by a nulls first) - 1 {rest}"


MOOD = f"create type mood as enum {tuple(SIZES)}"


@pytest.mark.parametrize("seed", SEEDS)
def test_duckdb(seed):
    rng = random.Random(seed)
    values = common_sql_values(rng) | {
        "tinyint": signed(8, rng),
        "ubigint": between(0, 2**64 - 1, rng),
        "hugeint": signed(128, rng),
        "uhugeint": between(0, 2**128 - 1, rng),
        "bignum": signed(300, rng),
        "time_ns": ["00:00:00", "23:59:59.999999999", "24:00:00"],
        "timetz": ["00:00:00+15", "10:00:00+05", "05:00:00+00", "06:00:00+00", "24:00:00-15"],
        **{
            f"timestamp_{unit}": ["-infinity", "1677-09-23", "2262-04-10 00:00:01", "2262-04-10", "infinity"]
            for unit in ("s", "ms", "ns")
        },
    }
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute(MOOD)
        for query, oracle in sql_queries(values, rng):
            assert ranks(connection.sql(query)) == [[rank for (rank,) in connection.sql(oracle).fetchall()]], (
                query
            )


@pytest.mark.slow
def test_postgresql(postgresql):
    import adbc_driver_postgresql.dbapi as driver

    execute(postgresql, MOOD)
    with driver.connect(postgresql) as connection, connection.cursor() as cursor:
        for rng in map(random.Random, SEEDS[:2]):
            values = common_sql_values(rng) | {
                "numeric": [*decimals(120, 60, rng), "-Infinity", "Infinity", "1e-300", "1e400"],
                "oid": between(0, 2**32 - 1, rng),
                "money": decimals(18, 2, rng),
                'char(3) collate "C"': ["", "a", "a ", "a\t", "B"],
            }
            values['text collate "C"'] = values.pop("text")
            for query, oracle in sql_queries(values, rng):
                cursor.execute(oracle)
                assert ranks(postgresql, query=query) == [[rank for (rank,) in cursor.fetchall()]], query


@pytest.mark.parametrize("seed", SEEDS)
def test_sqlite(seed, tmp_path):
    rng = random.Random(seed)
    integers = signed(64, rng)
    reals = [
        *FLOATS,
        *map(float, integers),
        *(rng.random() * 10.0 ** rng.randint(-300, 300) for _ in range(20)),
    ]
    reals += [math.nextafter(real, 0) for real in reals]
    with closing(sqlite3.connect(tmp_path / "t.db", isolation_level=None)) as connection:
        connection.execute("pragma synchronous = off")
        for number, values in enumerate([integers, reals, integers + reals, [*TEXTS, "a\0b"]]):
            connection.execute(f"create table t{number} (a)")
            connection.executemany(f"insert into t{number} values (?)", zip(shuffled(values, rng)))
            oracle = connection.execute(
                f"select dense_rank() over (order by a) - 1 from t{number} order by rowid"
            )
            expected = [rank for (rank,) in oracle]
            assert ranks(f"sqlite:///{tmp_path}/t.db", query=f"select a from t{number}") == [expected]
