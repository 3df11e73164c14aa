"""Ranks the exact values of several columns together, so that one column can be compared with another."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.tables.ranked import RankedTable
from dodo.tables.scale import exact_value, is_short, magnitude, nearest_floats
from dodo.tables.values import as_text

Keys = tuple[pl.Series, int]  # ascending keys and their exponent, as `exact_value` reads them

NULL = -1  # on a common scale


def comparison_family(table: RankedTable, position: int) -> str | None:
    """Return a name that the column shares with exactly those that it can be compared with.

    That is None if the column is empty, or if its order is known but its values are not, as with dates that
    sort alike whether the day or the month comes first.
    """
    if scale := table.scales[position]:
        return None if scale.ambiguity else scale.family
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
    return texts.str.strip_chars() if table.settings.trim else texts


def rank_together(columns: Sequence[Keys]) -> NDArray[np.int64]:
    """Return the dense rank, from 0, of every key of each column in turn."""
    if all(keys.dtype.is_integer() for keys, _ in columns):
        finest = min(exponent for _, exponent in columns)
        factors = [(keys, 10 ** (exponent - finest)) for keys, exponent in columns]
        largest = max(max(magnitude(keys), 1) * factor for keys, factor in factors)
        if largest < 1 << 127:
            dtype = pl.Int64 if largest < 1 << 63 else pl.Int128
            scaled = [keys.cast(dtype) * pl.Series([factor], dtype=dtype) for keys, factor in factors]
            return dense_ranks(pl.concat(scaled))
    return _rank_as_decimals(columns)


def dense_ranks(values: pl.Series) -> NDArray[np.int64]:
    """Number the distinct values from 0, in their order."""
    return values.rank("dense").to_numpy().astype(np.int64) - 1


def _rank_as_decimals(columns: Sequence[Keys]) -> NDArray[np.int64]:
    """Rank by the nearest floats. Rounding never swaps two numbers, so only its ties need a closer look."""
    ranks = dense_ranks(pl.concat([nearest_floats(*column) for column in columns]))
    sizes = [len(keys) for keys, _ in columns]
    is_doubtful = np.zeros(len(ranks), bool)
    is_doubtful[ranks[np.repeat([not is_short(keys) for keys, _ in columns], sizes)]] = True
    is_tied = (is_doubtful & (np.bincount(ranks, minlength=len(ranks)) > 1))[ranks]
    if not is_tied.any():
        return ranks
    exact = [
        exact_value(key, exponent)
        for (keys, exponent), chosen in zip(columns, np.split(is_tied, np.cumsum(sizes)[:-1]), strict=True)
        for key in keys.filter(chosen).to_list()
    ]
    place_of = {value: place for place, value in enumerate(sorted(set(exact)))}
    ranks *= len(place_of)
    ranks[is_tied] += [place_of[value] for value in exact]
    return dense_ranks(pl.Series(ranks))
