from collections import Counter
from functools import cache

import polars as pl
import pytest

import dodo
from benchmarks.tables import complete_counts, ocd_counts

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "name",
    ["iris", "abalone", "hepatitis", "adult", "letter", "flight_r1k_c36", "horse", "plista_1k", "flight_1k"],
)
def test_complete_counts(name, public_tables, tmp_path):
    table = public_tables[name]
    dodo.discover(table.path, output=tmp_path / "found.parquet", **table.options)
    assert complete_counts(pl.scan_parquet(tmp_path / "found.parquet")) == table.complete


def test_bounded_counts(public_tables):
    result = dodo.discover(public_tables["flight_1k"].path, max_context=2)
    assert complete_counts(result.to_polars().lazy()) == (6_689, 80_377, 54_764)


@pytest.mark.parametrize("name", ["hepatitis", "horse", "flight_r1k_c36"])
def test_ocd_counts(name, public_tables):
    table = public_tables[name]
    assert (
        ocd_counts(dodo.discover(table.path, algorithm="ocd", **table.options).to_polars().lazy()) == table.ocd
    )


def test_the_papers_table_1(public_tables):
    """The paper counts a dependency once for each path by which its search reaches the candidate."""
    result = dodo.discover(public_tables["flight_r1k_c36"].path, algorithm="ocd")
    listed = [one for one in result if one.kind in ("orders", "compatible")]
    orders = {(one.left, one.right) for one in listed if one.kind == "orders"}

    @cache
    def paths(x, y):
        if len(x) == len(y) == 1:
            return 1
        by_left = paths(x[:-1], y) if len(x) > 1 and (x[:-1], y) not in orders else 0
        by_right = paths(x, y[:-1]) if len(y) > 1 and (y[:-1], x) not in orders else 0
        return by_left + by_right

    kinds = Counter(one.kind for one in result)
    assert (kinds["constant"], kinds["equivalent"], len(listed)) == (7, 5, 32_755)
    assert sum(paths(one.left, one.right) for one in listed) == 49_514
