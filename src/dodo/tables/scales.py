"""Ranks order the values of one column. These functions say what the values of several have in common."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from dodo.tables.ranked import RankedTable


def comparison_family(table: RankedTable, position: int) -> str | None:
    return None


def joint_ranks(table: RankedTable, positions: Sequence[int]) -> list[NDArray[np.int64]]:
    raise NotImplementedError


def value_range(table: RankedTable, position: int) -> tuple[Fraction, Fraction] | None:
    return None


def steps_in_range(table: RankedTable, position: int) -> float | None:
    return None
