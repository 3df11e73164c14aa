"""Sort orders are written here as SQL and in words."""

from collections.abc import Sequence

from dodo.notation.items import Item
from dodo.notation.names import printable
from dodo.reports.wording import counted, describe_table, flowed, section
from dodo.sql.dialects import Dialect
from dodo.tables.ranked import RankedTable


def order_by_sql(table: RankedTable, items: Sequence[Item], dialect: Dialect) -> str | None:
    """Write an ORDER BY clause. It is empty if no sorting is needed, and None for `#row`, which SQL lacks."""
    terms = []
    for item in items:
        if item.column is None:
            return None
        nulls_first: bool | None = item.has_nulls_first(table.settings.null_order)
        has_no_nulls = not table.columns[table.positions[item.column]].nulls and item.nulls_first is None
        # What stands in for NULLS FIRST keeps a database from using an index, so it is spared where it can be.
        is_default = nulls_first == Item(None, item.descending).has_nulls_first(dialect.null_order)
        if has_no_nulls or (is_default and not dialect.has_nulls_first):
            nulls_first = None
        name = dialect.identifier(table.source_names.get(item.column, item.column))
        terms.append(dialect.order_term(name, item.descending, nulls_first))
    return f"ORDER BY {', '.join(terms)}" if terms else ""


def order_lines(sql: str | None, shortest: Sequence[str], also_sorted: Sequence[str]) -> list[str]:
    first = (
        f"{', '.join(shortest)} (SQL has no #row)"
        if sql is None
        else printable(sql) or "No ORDER BY is needed."
    )
    return [
        first,
        *(
            f"  {line}"
            for line in flowed([f"also sorts {also_sorted[0]}", *also_sorted[1:]] if also_sorted else [])
        ),
    ]


def shortening_heading(given: int, shortest: int, is_exact: bool) -> str:
    if not is_exact:
        return f"Irreducible, with {shortest} of {given} columns: a shorter list may still exist"
    return (
        "No column can be dropped"
        if shortest == given
        else f"The same order with {shortest} of {counted(given, 'column')}"
    )


def order_by_text(table: RankedTable, sections: list[str], rules: Sequence[str], names: set[str]) -> str:
    kinds = {column.type for column in table.columns if column.name in names}
    cautions = ["These are facts about today's rows, not promises about tomorrow's."]
    if "text" in kinds:
        cautions.append("Text was compared by code point; a database's collation may differ.")
    if "category" in kinds:
        cautions.append("Categories were compared in their own order, not by name.")
    if any(column.nulls for column in table.columns if column.name in names):
        null_order = table.settings.null_order
        engines = "SQLite, MySQL and Spark" if null_order == "smallest" else "PostgreSQL, Oracle and Snowflake"
        cautions += [
            f"Unless an item says otherwise, null was taken as the {null_order} value, as in {engines}.",
            "For another database, give --null-order, or write nulls first or nulls last after a column.",
        ]
    kept = section("Rules that justify this, to keep checking with dodo check", rules)
    return "\n".join([describe_table(table), *sections, *kept, "", *cautions])
