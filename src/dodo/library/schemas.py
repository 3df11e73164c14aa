"""`dodo.schema`."""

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
        """By position or by name."""
        if isinstance(which, str):
            return {column.name: column for column in self.table.columns}[which]
        return self.table.columns[which]

    def __repr__(self) -> str:
        return schema_text(ranked_table(self.table))


def schema(table: Any, **reading: Unpack[ReadOptions]) -> Schema:
    """How each column is read, and why."""
    return Schema(public_table(as_table(table, reading)))
