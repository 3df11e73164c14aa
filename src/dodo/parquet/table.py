"""A table as a Parquet file would hold it, so that its rows can be written in any order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dodo.errors import InputError
from dodo.notation.items import Item
from dodo.notation.names import quote
from dodo.parquet.arrow_values import are_same, as_arrow, converted, steps
from dodo.parquet.footer import Declaration, Footer, has_order, is_int96, leaves, types_beyond_arrow
from dodo.parquet.source_rows import SourceRows
from dodo.tables.ranked import RankedTable

COMPRESSION = "zstd"
_LEVEL = 3  # zstd's own default, and DuckDB's
ROWS_AT_ONCE = 100_000  # to take for small row groups
_DICTIONARY = "RLE_DICTIONARY"
# Beside a dictionary and PLAIN. BYTE_STREAM_SPLIT is missing because Spark cannot read it.
_DELTAS = {
    "INT32": "DELTA_BINARY_PACKED",
    "INT64": "DELTA_BINARY_PACKED",
    "BYTE_ARRAY": "DELTA_LENGTH_BYTE_ARRAY",
}

Groups = Sequence[NDArray[Any]]  # the rows of each row group
Encodings = dict[str, str]  # by the path of a leaf column


@dataclass(frozen=True)
class ParquetTable:
    """A table that is ready for writing. Its ranks order each column as Parquet does.

    A column comes from `source_rows` if the source has it as Arrow data. One that was parsed from text comes
    from `ranked.values`.
    """

    ranked: RankedTable
    schema: Any  # Arrow's, with every column of the source
    names: list[str]  # DODO's name for each of its fields
    source_rows: SourceRows  # under DODO's names
    metadata: dict[bytes, bytes]  # of the footer
    declarations: list[Declaration]  # of each field in a Parquet source; empty for any other
    unsortable: frozenset[str]  # Parquet does not know the order of these, as where there is a NaN

    @cached_property
    def _leaves(self) -> list[tuple[str, str, Any, Any]]:
        """DODO's name, the path, PyArrow's description and any declaration of each leaf column."""
        found = []
        for name, field, declaration in zip(self.names, self.schema, self.declarations, strict=True):
            written: list[Any] = []
            options = {"metadata_collector": written, "store_decimal_as_integer": True}
            pq.ParquetWriter(pa.MockOutputStream(), pa.schema([field]), **options).close()
            declared = iter(leaves(declaration))
            found += [(name, leaf.path, leaf, next(declared, None)) for leaf in written[0].schema]
        return found

    @cached_property
    def without_statistics(self) -> set[str]:
        """The columns by which no filter can skip a row group, since their type has no least and greatest."""
        return {name for name, _, _, declared in self._leaves if declared and not has_order(declared)}

    def smallest_encodings(self, groups: Groups) -> Encodings:
        """Write these row groups in each encoding, and return the one that makes each column smallest."""
        trials: list[Encodings] = [{}, {}, {}]
        repeats = Counter(path for _, path, _, _ in self._leaves)  # a column a.b beside a struct a
        for name, path, leaf, _ in self._leaves:
            # Readers take the categories of a column, and their order, from its dictionary.
            has_choice = "dictionary<" not in str(self.schema.field(self.names.index(name)).type)
            options = (_DICTIONARY, "PLAIN", _DELTAS.get(leaf.physical_type, "PLAIN"))
            for trial, encoding in zip(trials, options, strict=True):
                trial[path] = encoding if has_choice and repeats[path] == 1 else _DICTIONARY
        sizes = [Counter[str]() for _ in trials]
        for table in self._tables(groups):
            for trial, size in zip(trials, sizes, strict=True):
                size.update(_bytes_by_path(self._write(iter([table]), (), trial, pa.MockOutputStream())))
        return {path: trials[np.argmin([size[path] for size in sizes])][path] for path in repeats}

    def sizes(self, groups: Groups, key: Sequence[Item], encodings: Encodings) -> tuple[int, NDArray[Any]]:
        """Return the bytes of a file of these row groups, and those of each ranked column in it."""
        footer = self._write(self._tables(groups), key, encodings, sink := pa.MockOutputStream())
        by_path, paths = _bytes_by_path(footer), {name: path for name, path, _, _ in self._leaves}
        return sink.size(), np.array([by_path[paths[name]] for name in self.ranked.names])

    def write(self, groups: Groups, key: Sequence[Item], encodings: Encodings, file: BinaryIO) -> int:
        """Write a new file, read it back, and refuse it unless it equals the source. Return its size."""
        if not (path := Path(file.name)).is_file():
            raise InputError(f"{path} cannot be read back and compared with the source; give an ordinary file")
        self._write(self._tables(groups), key, encodings, file)
        file.flush()
        if any(self.declarations):
            Footer(path).declare(self.declarations)
        self._compare(Footer(path), groups, key)
        return path.stat().st_size

    def _write(self, tables: Iterator[Any], key: Sequence[Item], encodings: Encodings, sink: Any) -> Any:
        first_leaf = [name for name, _, _, _ in self._leaves].index
        written: list[Any] = []
        with pq.ParquetWriter(
            sink,
            self.schema,
            compression=COMPRESSION,
            compression_level=_LEVEL,
            use_dictionary=[path for path, encoding in encodings.items() if encoding == _DICTIONARY],
            column_encoding={path: encoding for path, encoding in encodings.items() if encoding != _DICTIONARY},
            write_statistics=[
                path for _, path, _, declared in self._leaves if not declared or has_order(declared)
            ],
            sorting_columns=[
                pq.SortingColumn(first_leaf(str(item.column)), *self._direction(item)) for item in key
            ],
            store_decimal_as_integer=True,
            store_schema=False,
            metadata_collector=written,
        ) as writer:
            for table in tables:
                writer.write_table(table, row_group_size=len(table))
            if self.metadata:
                writer.add_key_value_metadata(self.metadata)
        return written[0]

    def _direction(self, item: Item) -> tuple[bool, bool]:
        return item.descending, item.has_nulls_first(self.ranked.settings.null_order)

    def _tables(self, groups: Groups) -> Iterator[Any]:
        """Yield each row group as an Arrow table."""
        step = max(1, ROWS_AT_ONCE // len(groups[0]))
        for start in range(0, len(groups), step):
            table = self._take(np.concatenate(groups[start : start + step]))
            for rows in groups[start : start + step]:
                yield table.slice(0, len(rows))
                table = table.slice(len(rows))

    def _take(self, rows: NDArray[Any]) -> Any:
        source_rows, arrays = self.source_rows.take(rows) if len(self.source_rows) else pa.table({}), []
        for name, field in zip(self.names, self.schema, strict=True):
            if name in source_rows.schema.names:
                arrays.append(source_rows[name])
            else:
                values = self.ranked.values[position := self.ranked.positions[name]]
                assert values is not None
                arrays.append(converted(as_arrow(values.gather(self.ranked.ranks[rows, position])), field.type))
        return pa.table(arrays, schema=self.schema)

    def _compare(self, footer: Footer, groups: Groups, key: Sequence[Item]) -> None:
        """Raise an InputError unless a file has the source's metadata, types and rows, in the key's order."""

        def require(holds: object, what: str) -> None:
            if not holds:
                raise InputError(
                    f"nothing was written, since Parquet would not keep {what}; cast it, or drop it"
                )

        times_written = np.bincount(np.concatenate(groups), minlength=self.ranked.rows)
        assert (times_written == 1).all()
        require(footer.metadata == self.metadata, "the metadata")
        # Arrow cannot compare INT96, so the order is tested as far as the first such column.
        int96 = {name for name, _, _, declared in self._leaves if declared and is_int96(declared)}
        key = key[: next((place for place, item in enumerate(key) if item.column in int96), len(key))]
        with footer.open() as file:
            assert (file.schema_arrow.names, file.num_row_groups) == (self.schema.names, len(groups))
            for name, old, new in zip(self.names, self.declarations, footer.columns, strict=True):
                require(types_beyond_arrow(old) == types_beyond_arrow(new), f"the type of {quote(name)}")
            last: dict[Item, Any] = {}
            for group, expected in enumerate(self._tables(groups)):
                found = {}
                for name, field, values in zip(self.names, self.schema, expected.columns, strict=True):
                    with suppress(pa.ArrowException):
                        found[name] = file.read_row_group(group, [field.name], use_threads=False)[field.name]
                    require(name in found and are_same(values, found[name]), f"the values of {quote(name)}")
                is_tied = np.True_
                for item in key:
                    values = pa.chunked_array([*last.get(item, ()), *found[str(item.column)].chunks])
                    moves, last[item] = steps(values, *self._direction(item)), values[-1:].chunks
                    require(not (is_tied & (moves < 0)).any(), f"the order of {quote(str(item.column))}")
                    is_tied = is_tied & (moves == 0)


def _bytes_by_path(footer: Any) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            sizes[chunk.path_in_schema] += chunk.total_compressed_size
    return sizes
