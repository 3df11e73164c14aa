"""Ranks order the values of one column. These functions say what the values of several have in common."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.tables.joint_order import Keys, dense_ranks, rank_together
from dodo.tables.ranked import RankedTable
from dodo.tables.values import as_text

NULL = -1  # on a common scale


def comparison_family(table: RankedTable, position: int) -> str | None:
    """Return a name that the column shares with exactly those that it can be compared with.

    That is None if the column is empty, or if its order is known but its values are not, as with dates that
    sort alike whether the day or the month comes first.
    """
    if scale := table.scales[position]:
        return None if scale.doubt else scale.family
    return "text" if table.columns[position].distinct else None


def joint_ranks(table: RankedTable, positions: Sequence[int]) -> list[NDArray[np.int64]]:
    """Return, for each of some columns of one family, an array from its ranks to ranks on a common scale.

    The rank of null leads to `NULL`. The table must have been read with its scales, or for text its values.
    """
    (family,) = {comparison_family(table, position) for position in positions}
    assert family is not None
    if family == "text":
        joint = dense_ranks(pl.concat([_texts(table, position) for position in positions]))
    else:
        joint = rank_together([_keys(table, position) for position in positions])
    parts = np.split(joint, np.cumsum([table.columns[position].distinct for position in positions])[:-1])
    return [
        np.insert(part, table.null_rank(position), NULL) if table.columns[position].nulls else part
        for position, part in zip(positions, parts, strict=True)
    ]


def value_range(table: RankedTable, position: int) -> tuple[Fraction, Fraction] | None:
    """Return the least and the greatest number, or time in seconds. Other types and infinities have none."""
    scale = table.scales[position]
    return scale.bounds if scale else None


def steps_in_range(table: RankedTable, position: int) -> float | None:
    """Return how many values fit into the range of a column of integers, dates or timestamps.

    Timestamps step by the coarsest unit, from a day to a nanosecond, on which all of them lie.
    """
    scale = table.scales[position]
    return scale.steps if scale else None


def _keys(table: RankedTable, position: int) -> Keys:
    scale = table.scales[position]
    assert scale and scale.keys is not None, "the table was read without its scales"
    return scale.keys, scale.exponent


def _texts(table: RankedTable, position: int) -> pl.Series:
    values = table.values[position]
    assert values is not None, "the table was read without the values of this column"
    texts = as_text(values).drop_nulls()
    return texts.str.strip_chars() if table.settings["trim"] else texts
