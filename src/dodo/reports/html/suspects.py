"""The head of the page of `suggest` is a table of the cells that are probably wrong."""

from collections.abc import Sequence

from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.suspects import Suspect
from dodo.reports.html import markup
from dodo.reports.suspects import strongest, suspects_evidence
from dodo.reports.wording import counted
from dodo.tables.ranked import RankedTable

_SHOWN = 20


def suspects_table(table: RankedTable, suspects: Sequence[Suspect]) -> str:
    """Write the surest suspects, or nothing if there is none."""
    if not suspects:
        return ""
    values, lines = ColumnValues(table), []
    for one in strongest(suspects, _SHOWN):
        name, likely = table.columns[one.position].name, one.likely(values)
        cells = [
            markup.name(name),
            markup.value(table, name, one.row),
            "<i>unknown</i>" if likely is None else markup.text(markup.shortened(likely)),
            markup.text(suspects_evidence(table, one)),
        ]
        lines.append(f"<tr><th>{table.origin.numbers(one.row)}</th><td>{'</td><td>'.join(cells)}</td></tr>")
    more = len(suspects) - len(lines)
    return (
        f"<h2>{counted(len(suspects), 'cell is', 'cells are')} probably wrong</h2>"
        '<div class="scrolls"><table id="suspects"><thead><tr><th>Row</th><th>Column</th><th>Value</th>'
        f"<th>Likely</th><th>Why</th></tr></thead>{''.join(lines)}</table></div>"
        f"{markup.note(f'Left out: {more:,} more. --suspects FILE.csv lists all.' if more else '')}"
    )
