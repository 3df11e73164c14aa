"""Frames, Parquet and Arrow keep the order that their types give them."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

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
