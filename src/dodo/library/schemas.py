"""`dodo.schema`, which says how each column is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from dodo.reading.options import ReadOptions
from dodo.reading.read import as_table
from dodo.reports.text.schema import schema_text
from dodo.tables.ranked import Column
from dodo.tables.table import Table, public_table, ranked_table


@dataclass(frozen=True, repr=False)
class Schema(Sequence[Column]):
    """The columns of a table. `str()` gives what `dodo schema` prints."""

    table: Table

    def __len__(self) -> int:
        return len(self.table.columns)

    def __getitem__(self, which: Any) -> Any:
        """Return a column by its position or its name."""
        if isinstance(which, str):
            return {column.name: column for column in self.table.columns}[which]
        return self.table.columns[which]

    def __repr__(self) -> str:
        return schema_text(ranked_table(self.table))


def schema(source: Any, /, **reading: Unpack[ReadOptions]) -> Schema:
    """Say how each column of a table is read, and why.

    Args:
        source: A path, a database URL, a frame or a `Table`; `read_table` lists the kinds.
        **reading: The options of `read_table`.

    Returns:
        A `Schema`, which gives a `Column` by its position or its name.

    Raises:
        InputError: The table or an option is bad.

    Example:
        >>> import dodo, polars
        >>> day = dodo.schema(polars.DataFrame({"day": [1, None, 8]}))["day"]
        >>> day.type, day.nulls, day.greatest
        ('integer', 1, '8')
    """
    return Schema(public_table(as_table(source, reading)))
