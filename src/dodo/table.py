"""A table as the searches see it: one matrix of dense ranks, and what is known about each column."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Column:
    """How a column was read."""

    name: str
    type: str
    nulls: int
    distinct: int  # nulls aside


@dataclass(frozen=True, eq=False)
class Table:
    """A table that has been read and ranked, to be used any number of times. Get one from `read_table`."""

    name: str
    columns: tuple[Column, ...]
    # A row for each row, and read-only. Each column counts its values from 0, in their order.
    _ranks: NDArray[np.int32] = field(repr=False)
    _settings: dict[str, object] = field(repr=False)  # what a rules file needs to read a table like it
    _files: tuple[Path, ...] = field(repr=False)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows(self) -> int:
        return len(self._ranks)
