"""A table remembers where its rows came from, so that a report can point at them in the source."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class RowOrigin:
    """A row's *number* counts the source's data rows from 1, through all its files, whatever was left out."""

    kept: NDArray[np.int64] | None = None  # the number of each row; None if no row was left out
    files: tuple[str, ...] = ()  # their names, where the table has several
    rows_before: tuple[int, ...] = ()  # each of those files

    def numbers(self, rows: Any) -> Any:
        """Return the number of a row of the table, or those of an array of rows."""
        return rows + 1 if self.kept is None else self.kept[rows]

    def in_files(self, rows: Any) -> tuple[Any, Any]:
        """Return the index of the file that has each row, and the row's number within that file."""
        numbers = self.numbers(rows)
        files = np.searchsorted(self.rows_before, numbers) - 1
        return files, numbers - np.array(self.rows_before)[files]
