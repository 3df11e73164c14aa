"""The schema says how each column was read."""

from dodo.notation.names import quote
from dodo.reports.wording import aligned, describe_table
from dodo.tables.ranked import RankedTable
from dodo.tables.values import shown_value


def schema_text(table: RankedTable) -> str:
    rows: list[tuple[str, ...]] = [("column", "type", "nulls", "distinct", "least", "greatest", "read as")]
    for column in table.columns:
        extremes = (
            shown_value(value, column.type == "text") if column.distinct else ""
            for value in (column.least, column.greatest)
        )
        rows.append(
            (
                quote(column.name),
                column.type,
                f"{column.nulls:,}",
                f"{column.distinct:,}",
                *extremes,
                column.spelling,
            )
        )
    return "\n".join(
        [describe_table(table), "", *aligned(rows), "", f"Null is the {table.settings.null_order} value."]
    )
