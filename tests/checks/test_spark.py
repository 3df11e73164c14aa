import polars as pl
import pytest

import dodo

pytestmark = pytest.mark.slow


def test_the_counts_are_those_in_memory(spark):
    frame = pl.DataFrame({"a": range(9), "b": [0, 1, 2, 9, 4, 5, 5, 7, 8]})
    rules = ["a -> b", "unique(b)", "b <= a", "b >= previous(b) order by a", "a -> b within 1"]
    assert [one.violations for one in dodo.check(spark.createDataFrame(frame.to_arrow()), rules)] == [
        one.violations for one in dodo.check(frame, rules)
    ]
