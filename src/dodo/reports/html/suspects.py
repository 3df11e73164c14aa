"""The head of the page of `suggest` is a table of the cells that are probably wrong."""

from collections.abc import Sequence

from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.suspects import Suspect
from dodo.reports.html import markup
from dodo.reports.html.checked_rule import numbering, row_label
from dodo.reports.html.source import Source
from dodo.reports.suspects import strongest, suspects_evidence
from dodo.reports.wording import counted
from dodo.tables.ranked import RankedTable

_SHOWN = 8


def suspects_table(table: RankedTable, suspects: Sequence[Suspect], key: Sequence[str]) -> str:
    """Write the surest suspects with the columns of the table's `key`, or nothing if there is none."""
    if not suspects:
        return ""
    source, values, lines = Source.of(table), ColumnValues(table), []
    for one in (shown := strongest(suspects, _SHOWN)):
        name, likely = table.columns[one.position].name, one.likely(values)
        cells = [
            *(markup.value(table, column, one.row) for column in key),
            markup.name(name),
            markup.value(table, name, one.row),
            "<i>unknown</i>" if likely is None else markup.text(markup.shortened(likely)),
        ]
        label = markup.text(row_label(source, table, one.row))
        why = markup.text(suspects_evidence(table, one))
        lines.append(
            f"<tr><th>{label}</th><td>{'</td><td>'.join(cells)}</td></tr>"
            f'<tr class="why"><td></td><td colspan="{len(cells)}">{why}</td></tr>'
        )
    head = "".join(f"<th>{markup.text(one)}</th>" for one in ("", *key, "Column", "Value", "Likely"))
    notes = markup.note(numbering(table, shown[0].row))
    if more := len(suspects) - len(lines):
        hint = source.hint("suggest", "--suspects", "cells.csv", call="dodo.suggest(table).suspects()")
        notes += markup.hint(f"Left out: {more:,} more. For all:", hint)
    return (
        f'<h2>{counted(len(suspects), "cell is", "cells are")} probably wrong</h2><div class="scrolls">'
        f'<table id="suspects"><thead><tr>{head}</tr></thead>{"".join(lines)}</table></div>{notes}'
    )
