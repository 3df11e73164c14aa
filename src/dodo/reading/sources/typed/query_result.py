"""An engine delivers a `QueryResult`: an Arrow table, with what Arrow's types cannot say about it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import require_room

COLLATED = (
    "the source sorts it by a collation, and DODO by code point; select its dense_rank() to keep that order"
)


@dataclass
class QueryResult:
    """An Arrow table, with warnings and errors by column position. Only those of chosen columns are shown."""

    table: Any
    stringified: set[int] = field(default_factory=set)  # the text columns that hold numbers
    differences: dict[int, str] = field(default_factory=dict)  # how the engine's order differs, and a remedy
    refusals: dict[int, tuple[str, str, str]] = field(default_factory=dict)  # a type, a cause and a remedy

    def replace_column(self, position: int, values: Any) -> None:
        self.table = self.table.set_column(position, self.table.field(position).name, values)

    def take_last_column(self) -> NDArray[np.int64]:
        """Remove a column of integers that DODO added to the query, and return it."""
        last = self.table.num_columns - 1
        values: NDArray[np.int64] = self.table.column(last).cast(pa.int64()).to_numpy()
        self.table = self.table.remove_column(last)
        return values


def fetch_table(cursor: Any, query: str, settings: ReadSettings) -> Any:
    """Return a query's result through ADBC as an Arrow table, and stop as soon as it is too large."""
    cursor.execute(query)
    reader, batches, rows = cursor.fetch_record_batch(), [], 0
    for batch in reader:
        batches.append(batch)
        rows += batch.num_rows
        require_room(rows, batch.num_columns, settings)
    return pa.Table.from_batches(batches, reader.schema)
