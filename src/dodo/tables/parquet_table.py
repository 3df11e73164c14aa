"""This is a table as a Parquet file would hold it, so that its rows can be written in any order."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dodo.rules.rule import Item
from dodo.tables.ranked import RankedTable

COMPRESSION = "zstd"


@dataclass(frozen=True)
class ParquetTable:
    """The ranks order each column as Parquet does, and `ranked.values` has the value to write for each."""

    ranked: RankedTable
    schema: Any  # Arrow's, with every column of the source
    names: list[str]  # DODO's name for each of its fields
    whole: dict[str, Any]  # an Arrow array for each column whose values its ranks do not tell apart
    unsortable: frozenset[str]  # Parquet gives NaN no place in the order of these

    def write(self, row_groups: Iterable[NDArray[Any]], key: Sequence[Item], sink: Any) -> Any:
        """Write a row group for each array of rows, declared as sorted by `key`. Return the file's metadata."""
        nulls = "at_start" if self.ranked.settings["null_order"] == "smallest" else "at_end"
        ordering = [(self.schema.names[self.names.index(str(item.column))], "ascending") for item in key]
        declared = pq.SortingColumn.from_ordering(self.schema, ordering, null_placement=nulls) if key else None
        written: list[Any] = []
        with pq.ParquetWriter(
            sink, self.schema, compression=COMPRESSION, sorting_columns=declared, metadata_collector=written
        ) as writer:
            for rows in row_groups:
                writer.write_table(self._take(rows), row_group_size=len(rows))
        return written[0]

    def bytes_by_position(self, footer: Any) -> NDArray[Any]:
        """Add up the bytes of each ranked column in a file that was written."""
        sizes: Counter[str] = Counter()
        for group in map(footer.row_group, range(footer.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                sizes[chunk.path_in_schema] += chunk.total_compressed_size
        written = dict(zip(self.names, self.schema.names, strict=True))
        return np.array([sizes[written[name]] for name in self.ranked.names])

    def _take(self, rows: NDArray[Any]) -> Any:
        ranks, arrays = self.ranked.ranks.take(rows, axis=0).view(np.uint32), []
        for name, field in zip(self.names, self.schema, strict=True):
            if name in self.whole:
                arrays.append(self.whole[name].take(rows))
            else:
                position = self.ranked.positions[name]
                values = self.ranked.values[position]
                assert values is not None
                arrays.append(as_arrow(values.gather(ranks[:, position])).cast(field.type))
        return pa.table(arrays, schema=self.schema)


def as_arrow(values: pl.Series) -> Any:
    """Convert a series to the Arrow type that every reader knows."""
    return values.to_arrow(compat_level=pl.CompatLevel.oldest())
