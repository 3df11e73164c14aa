"""The exact values of several columns are ranked together here, without rounding any two into a tie."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.tables.scale import exact_value

Keys = tuple[pl.Series, int]  # ascending keys and their exponent, as `exact_value` reads them

_SHORT = 10**15  # any decimal with fewer units than this is the shortest form of its float
_EXACT_POWERS = 22  # a float holds the powers of ten up to this one


def rank_together(columns: Sequence[Keys]) -> NDArray[np.int64]:
    """Return the dense rank, from 0, of every key of each column in turn."""
    if all(keys.dtype.is_integer() for keys, _ in columns):
        finest = min(exponent for _, exponent in columns)
        factors = [(keys, 10 ** (exponent - finest)) for keys, exponent in columns]
        largest = max(max(_magnitude(keys), 1) * factor for keys, factor in factors)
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


def nearest_floats(keys: pl.Series, exponent: int) -> pl.Series:
    """Return the float that is nearest to the number that each key stands for."""
    if not keys.dtype.is_integer():
        return keys.cast(pl.Float64)
    if is_short(keys) and -exponent <= _EXACT_POWERS:
        # NumPy divides, and so rounds once. Polars may multiply by the inverse.
        return pl.Series(keys.cast(pl.Float64).to_numpy() / float(10**-exponent))
    return (keys.cast(pl.String) + f"e{exponent}").cast(pl.Float64)


def is_short(keys: pl.Series) -> bool:
    """Say whether each key is known to equal the shortest decimal form of its nearest float."""
    return keys.dtype.is_float() or (keys.dtype.is_integer() and _magnitude(keys) < _SHORT)


def _magnitude(keys: pl.Series) -> int:
    return max(abs(cast(int, keys[0])), abs(cast(int, keys[-1]))) if len(keys) else 0
