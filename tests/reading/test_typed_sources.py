"""Frames, Parquet and Arrow keep the order that their types give them."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from struct import pack

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from orders import ranks

import dodo


def test_ordered_categories(tmp_path):
    sizes = pd.Categorical(["L", "S", "M"], ["S", "M", "L"], ordered=True)
    frame = pd.DataFrame({"size": sizes, "grams": [300, 100, 200]})
    frame.to_parquet(tmp_path / "pandas.parquet", row_group_size=2)
    enum = pl.DataFrame(
        {"size": pl.Series(["L", "S", "M"], dtype=pl.Enum(["S", "M", "L"])), "grams": [300, 100, 200]}
    )
    enum.write_parquet(tmp_path / "polars.parquet")
    for source in (frame, enum, *tmp_path.iterdir()):
        assert dodo.discover(source).implies("size <-> grams")
    assert ranks(frame.assign(size=sizes.as_unordered()))[0] == [0, 2, 1]


@pytest.mark.parametrize("labels", [["<1", 1, "3+"], [30, 20, 10], pd.interval_range(8, 11)])
def test_ordered_categories_with_any_labels(labels):
    frame = pd.DataFrame({"a": pd.Categorical.from_codes([2, 0, -1, 1], labels, ordered=True)})
    assert ranks(frame) == [[3, 1, 0, 2]]
    assert dodo.schema(frame)["a"].least == str(labels[0])


def test_a_null_or_a_repeat_among_categories():
    column = pa.DictionaryArray.from_arrays([3, 0, 1, 2], ["S", "S", None, "L"], ordered=True)
    assert ranks(pa.table({"a": column})) == [[2, 1, 1, 0]]
    with pytest.raises(dodo.InputError, match="written alike"):
        ranks(pd.DataFrame({"a": pd.Categorical([1, "1"], [1, "1"], ordered=True)}))


@pytest.mark.parametrize(("labels", "options"), [(["c", "a", "b"], {"use_dictionary": False}), ([3, 1, 2], {})])
def test_a_parquet_file_that_lost_its_order_says_so(labels, options, tmp_path, caplog):
    column = pa.DictionaryArray.from_arrays([2, 0, 1], labels, ordered=True)
    pq.write_table(pa.table({"a": column}), tmp_path / "t.parquet", **options)
    assert ranks(tmp_path / "t.parquet") == [[1, 2, 0]]
    assert "ordered by value" in caplog.text


def test_a_dotted_name_beside_a_struct(tmp_path):
    pq.write_table(pa.table({"a": [{"b": 1}, {"b": 2}], "a.b": [9, 8]}), tmp_path / "t.parquet")
    assert ranks(tmp_path / "t.parquet") == [[1, 0]]


def test_arrow_types_that_polars_lacks():
    assert ranks(pa.table({"a": pa.array([Decimal(1000), Decimal(900)], pa.decimal128(5, -2))})) == [[1, 0]]
    for kind in (pa.timestamp("s"), pa.duration("s"), pa.timestamp("ms", "No/Where")):
        with pytest.raises(dodo.InputError, match=r"exclude=\['a'\]"):
            ranks(pa.table({"a": pa.array([2**62, 1], kind)}))


@pytest.mark.parametrize("marker", ["-999", "-999.0"])
def test_a_null_marker_matches_typed_numbers_by_their_value(marker, tmp_path):
    parts = [[-999, 1], [-999.0, 2.5], [Decimal("-999.00"), Decimal("100.00")]]
    for number, values in enumerate(parts):
        pl.DataFrame({"a": values}).write_parquet(path := tmp_path / f"{number}.parquet")
        assert dodo.schema(path, null=[marker, "99.999", "0.6"])["a"].nulls == 1
    assert ranks(tmp_path / "*.parquet", null=marker) == [[0, 1, 0, 2, 0, 3]]


def test_typed_columns_keep_their_types(caplog):
    columns = {
        "decimal": [Decimal("10.01"), None, Decimal("9.5")],
        "float": [0.0, float("nan"), -1.0],
        "duration": [timedelta(2), None, timedelta(1)],
        "time": [time(13), None, time(9)],
        "timestamp": [datetime(2025, 1, 2), None, datetime(2025, 1, 1)],
        "boolean": [True, None, False],
        "digits": ["9", None, "10"],
        "blank": ["NA", None, ""],
    }
    table = pa.table(columns | {"nested": [[1], [], None], "bytes": [b"a", b"b", b"c"]})
    assert ranks(table) == [[2, 0, 1]] * len(columns)
    assert all(
        part in caplog.text
        for part in ("left out the column nested", "column bytes", "type={'digits': 'integer'}")
    )
    assert ranks(table, columns="digits", type="digits=integer") == [[1, 0, 2]]
    assert ranks(table, columns="float", null="-1") == [[1, 0, 0]]
    assert (
        ranks(pd.DataFrame({7: [10**30 + 1, None, 10**30], "mixed": [10, "NA", 9.5]}, dtype=object))
        == [[2, 0, 1]] * 2
    )


@pytest.mark.parametrize(
    "ascending",
    [
        pd.period_range("2020-11", periods=3, freq="M"),
        pd.date_range("2020-01-01 10:00+05:30", periods=3),
        pd.arrays.SparseArray([0, 9, 10]),
        [date(2020, 1, 1), datetime(2020, 1, 1, 3), datetime(2020, 1, 1, 5)],
        ["NA", date(2019, 1, 1), date(2020, 1, 1)],
        [Decimal("9.5"), Decimal(10), Decimal("Infinity")],
    ],
)
def test_pandas_oddities(ascending):
    assert ranks(pd.DataFrame({"v": ascending})) == [[0, 1, 2]]


def test_periods_in_parquet(tmp_path):
    pd.DataFrame({"v": pd.period_range("2020-11", periods=2)[::-1]}).to_parquet(tmp_path / "t.parquet")
    assert ranks(tmp_path / "t.parquet") == [[1, 0]]


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (["nan", None], None),
        (["2020-01-01", "2019-01-01", ""], None),
        (["02/01/2020", "01/02/2020"], "type={'v': 'date'}"),
        (["1.250", "999"], "type={'v': 'number'}"),
        ([*map(str, range(100, 1200))], "type={'v': 'integer'}"),
    ],
)
def test_advice_on_typed_text(values, advice, caplog):
    ranks(pl.DataFrame({"v": values}))
    assert advice in caplog.text if advice else not caplog.messages


def write_int96(path, pairs, **options):
    """Write pairs of days from 1970 and nanoseconds, by replacing the bytes of placeholders."""
    marks = [None if pair is None else 10**12 + number for number, pair in enumerate(pairs)]
    table = pa.table({"id": range(len(marks)), "at": pa.array(marks, pa.timestamp("ns"))})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, compression="none", **options)
    content = path.read_bytes()
    for mark, pair in zip(marks, pairs, strict=True):
        if pair:
            content = content.replace(pack("<qi", mark, 2440588), pack("<qi", pair[1], pair[0] + 2440588))
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False, "store_schema": False, "row_group_size": 2}])
@pytest.mark.parametrize(
    ("ascending", "kind", "greatest"),
    [
        ([(0, -5), (0, 1), (0, 2)], "timestamp", "1970-01-01 00:00:00.000000002"),
        ([(-719162, 0), (0, -5000), (2932896, 0)], "timestamp", "9999-12-31 00:00:00.000000"),
        (
            [(-719162, 1), (0, 1), (0, 2), (2932896, 1), (2932896, 2)],
            "timestamp",
            "9999-12-31 00:00:00.000000002",
        ),
        ([(-3000000, 1), (0, 1), (0, 2), (10**7, 1), (10**7, 2)], "number", "864000000000.000000002"),
        # Spark overflows as it writes the year 290000.
        ([(0, 0), (2932896, 0), (-108302820, -32509551616000)], "timestamp", "290000-12-30 23:00:00.000000"),
    ],
)
def test_int96_timestamps(ascending, kind, greatest, options, tmp_path, monkeypatch):
    monkeypatch.setattr("dodo.reading.sources.files.columnar.CHUNK_ROWS", 2)
    path = write_int96(tmp_path / "t.parquet", [None, *ascending], **options)
    assert ranks(path) == [[*range(len(ascending) + 1)]] * 2
    column = dodo.schema(path)["at"]
    assert (column.type, column.greatest) == (kind, greatest)


def test_times_that_a_day_does_not_hold(tmp_path, monkeypatch):
    monkeypatch.setattr("dodo.reading.sources.files.columnar.CHUNK_ROWS", 2)
    day = 86_400 * 10**9
    table = pa.table(
        {
            "fine": pa.array([0, day - 1, day], pa.time64("ns")),
            "end": pa.array([0, 1, day // 1000], pa.time64("us")),
        }
    )
    pq.write_table(table, tmp_path / "t.parquet")
    for source in (table, tmp_path / "t.parquet"):
        assert ranks(source) == ranks(source, type="end=text") == [[0, 1, 2]] * 2
        assert [column.type for column in dodo.read_table(source).columns] == ["duration", "time"]


def test_only_the_extremes_of_a_type_are_shown_as_infinite():
    def ends(days):
        column = dodo.schema(pa.table({"a": pa.array(days, pa.date32())}))["a"]
        return column.least, column.greatest

    assert ends([1 - 2**31, 2**31 - 1]) == ("-infinity", "infinity")
    assert ends([0, 2145042905]) == ("1970-01-01", "5874897-12-31")


def test_uuids_and_text_that_is_stored_as_bytes(tmp_path, caplog):
    ids = pa.array([bytes([255] * 16), None, bytes(16)], pa.binary(16)).cast(pa.uuid())
    table = pa.table({"id": ids, "city": ["Århus".encode(), b"Bergen", None], "hash": [b"\xff"] * 3})
    pq.write_table(table, path := tmp_path / "t.parquet", store_schema=False)
    for source in (path, table):
        assert ranks(source, type="city=text") == [[2, 0, 1], [2, 1, 0]]
    assert "type={'hash': 'text'}" in caplog.text
    assert dodo.schema(path)["id"].least == "00000000-0000-0000-0000-000000000000"
    with pytest.raises(dodo.InputError, match="not UTF-8"):
        ranks(path, type="hash=text")


def test_parts_that_leave_the_order_of_categories_open_are_refused():
    parts = [
        pa.DictionaryArray.from_arrays([0, 1], labels, ordered=True) for labels in (["S", "L"], ["S", "M"])
    ]
    with pytest.raises(dodo.InputError, match="one order"):
        ranks(pa.table({"a": pa.chunked_array(parts)}))


def test_nan_is_counted_once_for_a_column(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("dodo.reading.sources.files.columnar.CHUNK_ROWS", 2)
    caplog.set_level("INFO", "dodo")
    frame = pl.DataFrame({"a": [float("nan"), 1, float("nan")], "b": [1.0, None, 2.0]})
    frame.write_parquet(tmp_path / "t.parquet")
    for source in (frame, frame.to_arrow(), frame.to_pandas()[["a"]], tmp_path / "t.parquet"):
        caplog.clear()
        assert ranks(source)[0] == [0, 1, 0]
        assert caplog.messages == ["read 2 NaN in a as null"]


def test_an_unnamed_index_that_is_asked_for(tmp_path):
    frame = pd.DataFrame({"n": [1, 2]}, pd.date_range("2025-01-01", periods=2))
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        with pytest.raises(dodo.InputError, match=r"name the index with rename_axis\('day'\)"):
            dodo.check(source, "day -> n")
    assert ranks(frame.rename_axis("day")) == [[0, 1]] * 2


def test_a_duckdb_collation_is_warned_of(caplog):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("create table t as select 'a' as plain")
        connection.execute("alter table t add column word varchar collate nocase")
        ranks(connection.table("t"))
        with pytest.raises(dodo.InputError, match="cannot run the DuckDB relation"):
            ranks(connection.sql("select plain::int from t"))
    assert [message[:21] for message in caplog.messages] == ["the order of word may"]


def test_repeated_parquet_values_rank_as_the_frame_does(tmp_path):
    numbers = pl.int_range(140_000, eager=True)
    few = pl.select(pl.when(numbers % 11 > 0).then(numbers * 7 % 300)).to_series()
    frame = pl.DataFrame(
        {
            "text": few.cast(pl.String),
            "price": few.cast(pl.Decimal(9, 2)),
            "day": few.cast(pl.Date),
            "ceases": pl.select(pl.when(numbers < 70_000).then(few).otherwise(numbers))
            .to_series()
            .cast(pl.String),
        }
    )
    frame.write_parquet(tmp_path / "long.parquet")
    stored, given = (dodo.read_table(source)._ranked for source in (tmp_path / "long.parquet", frame))
    assert stored.columns == given.columns
    assert (stored.ranks == given.ranks).all()
