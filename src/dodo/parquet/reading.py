"""Reads a source for writing as Parquet: with every column, and ranked in Parquet's order."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from dodo.errors import InputError
from dodo.notation.names import json_text, name_list
from dodo.parquet.arrow_values import as_arrow, decoded, selectable
from dodo.parquet.footer import Declaration, is_int96
from dodo.parquet.joined_parts import cannot_carry, joined_field, joined_rows, writable_field
from dodo.parquet.metadata import SPARK_SCHEMA, joined_metadata
from dodo.parquet.originals import Part, original_parts
from dodo.parquet.snapshot import snapshot
from dodo.parquet.source_rows import SourceRows
from dodo.parquet.table import ParquetTable
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings, column_option
from dodo.reading.ranks.column import rank_column
from dodo.reading.raw_table import MOST_ROWS, chosen_columns, log
from dodo.reading.read import rank_source, read_rows
from dodo.reading.sources.databases.database import Database
from dodo.reading.sources.dispatch import Files, locate
from dodo.reading.sources.files.lake import LakeTable
from dodo.reading.sources.typed.typed_columns import from_arrow
from dodo.resources.budget import release_freed_memory
from dodo.tables.ranked import RankedTable
from dodo.tables.scale import typed_values, with_nulls_of
from dodo.tables.values import as_text

# A number would lose a part of such a text: a leading zero or plus, a unit, or the E of a code such as 12E3.
_MORE_THAN_A_NUMBER = r"^\s*(-?0[0-9]|\+|[0-9]+E[0-9]+\s*$)|[^0-9eE\s.,'’+−-]"


@dataclass(frozen=True)
class ParquetSource:
    """A source that has been read for writing."""

    table: ParquetTable
    chosen: list[str]  # the columns that the settings choose
    problems: list[str]  # why a file of it would differ from the source
    size: int | None  # in bytes, if it is Parquet and every row was read


def read_for_parquet(source: Any, settings: ReadSettings) -> ParquetSource:
    """Read a source with all its columns, whichever the settings choose."""
    if settings.orders:
        raise InputError("Parquet sorts labels as text and knows no other order for them; give no order")
    located, size = locate(source, settings), None
    if isinstance(located, Files) and located.are_parquet and settings.where is None:
        size = sum(file.stat().st_size for file in located.files)
    fetched, settings, unwritable = snapshot(located, settings)
    every_column = replace(settings, columns=None, exclude=())
    read = read_rows(source if isinstance(fetched, Database) else fetched, every_column)
    if isinstance(located, Database):
        read = replace(read, name=located.name, files=(located.file,) if located.file else ())
    elif isinstance(located, LakeTable):
        read = replace(read, name=located.folder.name, files=(located.path, located.folder))
    names, cells = read.raw.names, dict(read.raw.columns)
    chosen, ranked = chosen_columns(names, settings), rank_source(read, settings, with_scales=True)
    problems = [cannot_carry(name, cause, "cast it in a query") for name, cause in unwritable.items()]
    builder = _Builder(ranked, cells, original_parts(fetched, names, problems), settings, problems)
    del ranked, read  # so that the builder can free what it does not need
    table = builder.table(dict(zip(names, names.as_given, strict=True)))
    del cells, builder
    release_freed_memory()
    return ParquetSource(table, [name for name in chosen if name in table.ranked.positions], problems, size)


class _Builder:
    """Decides where each column's values come from, and ranks again those that Parquet orders otherwise."""

    def __init__(
        self,
        ranked: RankedTable,
        cells: dict[str, Cells],
        parts: list[Part],
        settings: ReadSettings,
        problems: list[str],
    ) -> None:
        self._ranked, self._cells, self._parts, self._settings = ranked, cells, parts, settings
        self._columns, self._values, self._problems = [*ranked.columns], [*ranked.values], problems
        self._as_texts: list[str] = []

    def table(self, given: dict[str, str]) -> ParquetTable:
        """Return the table whose columns have these names, in DODO and in the source."""
        own = dict.fromkeys(name for part in self._parts for name in part.fields)
        found = {name: original for name in own if (original := self._original(name))}
        originals = {name: field for name, (field, _) in found.items()}
        self._free_cells(originals)
        rows = joined_rows(self._parts, originals, self._ranked) if originals else iter(())
        source_rows, fields, unsortable = SourceRows(rows, self._settings.spill), {}, set()
        # The columns that folders stand for follow the files' own.
        for name in own | given if any(part.declarations for part in self._parts) else given | own:
            if name in originals:
                fields[name] = writable_field(name, originals[name], source_rows)
                if name in self._cells and not self._rank_original(name, source_rows, found[name][1]):
                    unsortable.add(name)
            elif name in self._cells:
                fields[name] = pa.field(given[name], self._parsed_type(name))
            elif name not in own:
                self._refuse(name, "it has no Arrow type", "export the table to Parquet first")
        if len({field.name for field in fields.values()}) < len(fields):
            fields = {name: field.with_name(name) for name, field in fields.items()}
        if texts := name_list(self._as_texts):
            log.info(f"in Parquet, these columns are sorted as text, which keeps them as written: {texts}")
        if unranked := [name for name in originals if name in given and name not in self._cells]:
            log.info(f"these columns are left out of the key only, and stay in the file: {name_list(unranked)}")
        columns, values = tuple(self._columns), tuple(self._values)
        return ParquetTable(
            replace(self._ranked, columns=columns, values=values, scales=(None,) * len(columns)),
            pa.schema(map(selectable, fields.values())),
            [*fields],
            source_rows,
            joined_metadata(self._parts, fields, self._problems),
            [found[name][1] if name in found else [] for name in fields],
            frozenset(unsortable),
        )

    def _free_cells(self, names: Collection[str]) -> None:
        """Make room for the Arrow data of these columns. Of their cells, only the kind is still needed."""
        for name in self._cells.keys() & names:
            self._cells[name] = Cells(self._cells[name].cell_kind, self._settings.spill)
        scales = zip(self._ranked.names, self._ranked.scales, strict=True)
        self._ranked = replace(
            self._ranked, scales=tuple(None if name in names else one for name, one in scales)
        )
        release_freed_memory()

    def _refuse(self, name: str, cause: object, remedy: str) -> None:
        self._problems.append(cannot_carry(name, cause, remedy))

    def _original(self, name: str) -> tuple[Any, Declaration] | None:
        """Return a column's field and declaration, or None if its values cannot be the source's own."""
        settings = self._settings
        column = self._columns[self._ranked.positions[name]] if name in self._cells else None
        if column and (name in settings.types or (settings.trim and column.type == "text")):
            return None
        try:
            field, declaration = joined_field(name, self._parts)
        except pa.ArrowException as error:
            self._refuse(name, error, "give it one type that Parquet has")
            return None
        return field.with_nullable(True) if settings.nulls and column and column.nulls else field, declaration

    def _rank_original(self, name: str, source_rows: SourceRows, declaration: Declaration) -> bool:
        """Make a column's ranks follow the values that are written. Return False if those have no order."""
        if any(map(is_int96, declaration)):
            return True
        column, cells, nulls = self._columns[self._ranked.positions[name]], None, 0
        is_ranked = self._cells[name].cell_kind is CellKind.TYPED and column.type != "category"
        for piece in source_rows.pieces():
            values = decoded(piece[name])
            nulls += values.null_count
            has_nan = pa.types.is_floating(values.type) and pc.any(pc.is_nan(values.cast("float64"))).as_py()
            if has_nan or pa.types.is_fixed_size_binary(piece[name].type):  # as Polars stores 128 bits
                return False
            if not is_ranked:
                if (part := from_arrow(name, values, self._settings)) is None:
                    return False
                cells = cells or Cells(part.cell_kind, self._settings.spill)
                for chunk in part.chunks():
                    cells.append(chunk)
        if nulls > column.nulls:
            self._refuse(name, "only some files have it, and others' folders", "sort those files apart")
        if cells:
            self._rank_again(name, cells, {})
        return True

    def _parsed_type(self, name: str) -> Any:
        """Choose the value to write for each rank of a column that was read as text, and return the type."""
        position, cells = self._ranked.positions[name], self._cells[name]
        self._values[position] = self._parsed_values(position, cells)
        if self._values[position] is None:
            texts = Cells(cells.cell_kind, self._settings.spill)
            for part, codes in cells.chunks():
                texts.append(Chunk(part.cast(pl.String), codes))
            self._rank_again(name, texts, {name: "text"})
            self._as_texts.append(name)
        values = self._values[position]
        assert values is not None
        # Spark takes the small numbers in the names of folders for integers of 32 bits.
        is_sparks = values.dtype == pl.Int64 and any(SPARK_SCHEMA in part.metadata for part in self._parts)
        if is_sparks and name not in self._settings.types and values.is_between(-(2**31), 2**31 - 1).all():
            return pa.int32()
        return as_arrow(values.clear()).type

    def _rank_again(self, name: str, cells: Cells, types: dict[str, str]) -> None:
        position, matrix = self._ranked.positions[name], self._ranked.ranks
        plain = replace(self._settings, types=types, date_formats={}, decimals={})
        ranked, ranks = rank_column(name, cells, plain, plain.budget.for_ranking, MOST_ROWS)
        self._columns[position], self._values[position] = ranked.column, ranked.values
        matrix.flags.writeable = True
        matrix[:, position] = ranks
        matrix.flags.writeable = False

    def _parsed_values(self, position: int, cells: Cells) -> pl.Series | None:
        """Return the value of each rank, or None if only its original text would keep the column unchanged."""
        table, settings = self._ranked, self._settings
        values, scale, column = table.values[position], table.scales[position], table.columns[position]
        name, is_declared = column.name, column.name in settings.types
        assert values is not None
        if column.type == "category":
            return None
        if scale is None:
            texts = as_text(values) if column.type == "text" else values
            return texts.str.strip_chars() if settings.trim and texts.dtype == pl.String else texts
        if cells.cell_kind is CellKind.TYPED and not is_declared and values.dtype != pl.String:
            if values.dtype not in (pl.Int128, pl.UInt128):
                return values
            self._refuse(name, "Arrow has no integers of 128 bits", "cast it to a decimal")
            return None
        if scale.ambiguity or column.type not in ("integer", "number", "boolean", "date", "timestamp"):
            return None
        merged = None
        if not is_declared and values.dtype == pl.String:
            ranks = np.full(cells.value_count, null_rank := table.null_ranks[position], np.int32)
            ranks[cells.expand_to_rows(np.arange(len(ranks), dtype=np.uint32))] = table.ranks[:, position]
            for start, texts in cells.value_chunks():
                own = ranks[start : start + len(texts)]
                texts, firsts = texts.filter(own != null_rank), values.gather(own[own != null_rank])
                if scale.family == "number" and texts.str.contains(_MORE_THAN_A_NUMBER).any():
                    return None
                differs = (texts.str.strip_chars() != firsts.str.strip_chars()).arg_true()
                if len(differs) and cells.cell_kind is not CellKind.STRINGIFIED:
                    merged = " and ".join(json_text(one[differs[0]]) for one in (firsts, texts))
        if (typed := typed_values(scale, column.type)) is None:
            return None
        if merged:
            keep, merge = (column_option("type", name, kind) for kind in ("text", column.type))
            self._refuse(name, f"{merged} would become one value", f"give {keep}, or {merge} if they are one")
        return with_nulls_of(values, typed)
