"""Reading today's table as the one was read in which some rules were found."""

from typing import Any

from dodo.errors import InputError
from dodo.reading.options import TYPES, ReadOptions, settle
from dodo.reading.read import as_table
from dodo.reading.types.inference import fits_type
from dodo.rules.names import quote
from dodo.tables.ranked import RankedTable
from dodo.tables.table import Table


def read_as_stored(source: Any, names: list[str], stored: dict[str, Any], flags: ReadOptions) -> RankedTable:
    """Only the named columns. The flags win over what is stored, a column at a time."""
    given = settle(flags)
    free = set(names) - {*given.types, *given.date_formats, *given.decimals}

    def of_free(field: str) -> dict[str, str]:
        return {name: str(value) for name, value in stored.get(field, {}).items() if name in free}

    if isinstance(source, Table):
        table = as_table(source, flags)
        if stored.get("null_order", order := table.settings["null_order"]) != order:
            raise InputError(
                f"the rules were found with null_order={stored['null_order']!r}; read the table so too"
            )
    else:
        for name in names:
            if name in given.exclude or name not in (given.columns or names):
                raise InputError(
                    f"a rule needs the column {quote(name)}, which --columns or --exclude leaves out"
                )
        formats = given.date_formats | ({} if given.common_date_formats else of_free("date_formats"))
        decimals = given.decimals | ({} if given.common_decimal else of_free("decimals"))
        options = flags | ReadOptions(
            columns=names or given.columns,
            null=[*stored.get("nulls", []), *given.nulls],
            null_order=flags.get("null_order") or stored.get("null_order"),
            trim=given.trim or stored.get("trim", False),
            type=given.types | {name: kind for name, kind in of_free("types").items() if kind in TYPES},
            date_format=[*given.common_date_formats, *_named(formats)],
            decimal=[*filter(None, [given.common_decimal]), *_named(decimals)],
        )
        table = as_table(source, options)
    types = of_free("types")
    for column in table.columns:
        if types.get(column.name, "empty") != "empty" and not fits_type(column.type, types[column.name]):
            raise InputError(
                f"the column {quote(column.name)} was of type {types[column.name]} when the rules were "
                f"found, and is now {column.type}; find the rules again, or set its type with --type"
            )
    return table


def _named(values: dict[str, str]) -> list[str]:
    return [f"{quote(name)}={value}" for name, value in values.items()]
