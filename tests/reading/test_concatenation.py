"""Several files that match a pattern are one table."""

from datetime import date, datetime

import polars as pl
import pytest
from orders import ranks

import dodo


def test_a_glob_is_one_table(file, tmp_path):
    parts = [file("day,id\n15,3\n30,4\n", "b.csv"), file("id,day\n1,10\n2,20\n", "a.csv")]
    assert all(dodo.discover(part).implies("id -> day") for part in parts)
    assert not dodo.discover(tmp_path / "*.csv").implies("id -> day")
    assert ranks(tmp_path / "*.csv") == [[0, 1, 2, 3], [0, 2, 1, 3]]
    file("id,week\n5,1\n", "c.csv")
    with pytest.raises(dodo.InputError, match="day, week"):
        ranks(tmp_path / "*.csv")


def test_a_glob_of_typed_files_loses_no_digit(tmp_path):
    for name, values in {"a": [2**53 + 1, 2**53], "b": [None], "c": [0.5]}.items():
        pl.DataFrame({"n": values}).write_parquet(tmp_path / f"{name}.parquet")
    assert ranks(tmp_path / "*.parquet") == [[3, 2, 0, 1]]
    pl.DataFrame({"n": [date(2025, 1, 1)]}).write_parquet(tmp_path / "d.parquet")
    with pytest.raises(dodo.InputError, match="Date"):
        ranks(tmp_path / "*.parquet")


def test_a_glob_joins_any_mixture_of_widths_and_units(tmp_path):
    for name, number, year, unit in [("a", 10, 2021, "ns"), ("b", 9.5, 9999, "us"), ("c", 2, 2020, "ms")]:
        moment = pl.Series([datetime(year, 1, 1)], dtype=pl.Datetime(unit, "UTC"))
        pl.DataFrame({"n": [number], "at": moment}).write_parquet(tmp_path / f"{name}.parquet")
    assert ranks(tmp_path / "*.parquet") == [[2, 1, 0], [1, 2, 0]]
