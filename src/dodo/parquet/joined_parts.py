"""Joins the files of a source under one schema, whose types hold every value of each file."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dodo.errors import InputError
from dodo.notation.names import quote
from dodo.parquet.arrow_values import converted, selectable
from dodo.parquet.footer import Declaration, types_beyond_arrow
from dodo.parquet.originals import Part
from dodo.parquet.source_rows import SourceRows
from dodo.tables.ranked import RankedTable


def cannot_carry(name: str, cause: object, remedy: str) -> str:
    """Word the refusal of a column that a Parquet file would change."""
    first_line = str(cause).partition("\n")[0].rstrip(".")
    return f"cannot carry {quote(name)} to Parquet unchanged: {first_line}; {remedy}"


def joined_field(name: str, parts: Sequence[Part]) -> tuple[Any, Declaration]:
    """Return the field that holds a column of all the parts, or raise Arrow's error if Parquet has none."""
    having = [part for part in parts if name in part.fields]
    field, *_ = fields = [part.fields[name] for part in having]
    if not all(map(field.equals, fields)):
        if any("_view" in str(one.type) for one in fields):  # Arrow joins a view with no other type
            fields = [*map(selectable, fields)]
        schemas = [pa.schema([one.with_name(field.name)]) for one in fields]
        field = pa.unify_schemas(schemas, promote_options="permissive").field(0)
    typed = [part for part in having if not pa.types.is_null(part.fields[name].type)] or having
    unchanged = [part for part in typed if part.fields[name].type == field.type]
    beyond = [types_beyond_arrow(part.declarations.get(name, [])) for part in typed]
    if any(beyond) and (len(unchanged) < len(typed) or beyond.count(beyond[0]) < len(beyond)):
        raise pa.ArrowInvalid("the files give it different types")
    if len({str(_enum_labels(part.fields[name])) for part in typed}) > 1:
        raise pa.ArrowInvalid("the files give it different categories")
    pq.ParquetWriter(pa.MockOutputStream(), pa.schema([selectable(field)])).close()
    declaration = unchanged[0].declarations.get(name, []) if unchanged else []
    return field.with_nullable(field.nullable or len(having) < len(parts)), declaration


def writable_field(name: str, field: Any, source_rows: SourceRows) -> Any:
    """Return a column's field, with room for the categories of all the parts, if Parquet can hold them."""
    if not pa.types.is_dictionary(field.type):
        return field
    try:
        heads = [piece.select([name]).take([0]) for piece in source_rows.pieces() if len(piece)]
        pq.write_table(joined := pa.concat_tables(heads).unify_dictionaries(), pa.MockOutputStream())
    except pa.ArrowException as error:
        raise InputError(cannot_carry(name, error, "give it categories of text")) from None
    count = len(joined[name].chunk(0).dictionary)
    return selectable(field) if count > np.iinfo(str(field.type.index_type)).max + 1 else field


def _enum_labels(field: Any) -> list[Any]:
    """Return the categories of Polars' enums, which it keeps in the metadata of their fields."""
    own = [value for key, value in (field.metadata or {}).items() if key.startswith(b"_PL_ENUM")]
    return own + [label for at in range(field.type.num_fields) for label in _enum_labels(field.type.field(at))]


def joined_rows(parts: Sequence[Part], fields: dict[str, Any], ranked: RankedTable) -> Iterator[Any]:
    """Yield the rows that were ranked, as tables of the source's own data under DODO's names."""
    schema = pa.schema(selectable(field).with_name(name) for name, field in fields.items())
    kept, start, done = ranked.origin.kept, 0, 0
    for part in parts:
        for batch in part.batches():
            arrays = dict(zip(part.fields, batch.columns, strict=True))
            table = pa.table([_cast(arrays.get(one.name), one, len(batch)) for one in schema], schema=schema)
            if kept is not None:
                table = table.take(kept[done : np.searchsorted(kept, start + len(batch), "right")] - start - 1)
            yield _with_nulls(table, ranked, done) if ranked.settings.nulls else table
            start, done = start + len(batch), done + len(table)
    if done != ranked.rows:
        raise InputError(f"{ranked.name} changed while it was read; run this again")


def _cast(values: Any, field: Any, rows: int) -> Any:
    try:
        return pa.nulls(rows, field.type) if values is None else converted(values, field.type)
    except pa.ArrowException as error:
        raise InputError(cannot_carry(field.name, error, "give it one type in all the files")) from None


def _with_nulls(table: Any, ranked: RankedTable, start: int) -> Any:
    """Make null the cells that the option `null` names. NaN has the rank of null too, and stays."""
    for place, field in enumerate(table.schema):
        if (position := ranked.positions.get(field.name)) is not None:
            is_null = ranked.ranks[start : start + len(table), position] == ranked.null_ranks[position]
            if pa.types.is_floating(field.type):
                is_null &= ~np.isnan(table[place].to_numpy())
            rows = pa.array(np.arange(len(table)), mask=is_null)
            table = table.set_column(place, field, table[place].take(rows))
    return table
