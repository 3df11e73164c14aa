"""The table of a rule's bad rows, each beside a row that it conflicts with."""

from collections.abc import Sequence

import numpy as np

from dodo.checks.verdicts import Details
from dodo.kinds.kind import Shape
from dodo.notation.names import FILE
from dodo.reports.html import markup
from dodo.reports.html.axes import computed_text
from dodo.reports.html.checked_rule import CheckedRule, numbering
from dodo.reports.html.source import Source
from dodo.reports.wording import counted

_OPEN_ROWS, _LISTED_ROWS = 3, 50
_MOST_WORK = 1 << 25  # rows of the table, times the rows that are listed


def bad_rows(checked: CheckedRule, key: Sequence[str], hint: str) -> str:
    """List the first bad rows with the columns of the table's `key`. `hint` says how to get them all."""
    table, found = checked.table, checked.found
    bad = found.rows[: max(_OPEN_ROWS, min(_LISTED_ROWS, _MOST_WORK // table.rows))].tolist()
    if not bad:
        return ""
    names = [name for name in dict.fromkeys([*key, *checked.rule.columns]) if name != FILE]
    partners = checked.partners(bad)
    notes, sides = _conflicts(checked, partners), _sides(checked, bad)
    head = [
        "",
        *map(markup.text, names),
        *(f"<code>{markup.text(markup.shortened(one))}</code>" for one in sides),
    ]

    def line(kind: str, row: int, beside: int | None) -> str:
        role = f"{found.partner_role.replace('conflicts with', 'such as')} " if kind == "partner" else ""
        cells = [markup.value(table, name, row, beside) for name in names]
        cells += [markup.text(values.get(row, "")) for values in sides.values()]
        return _line(kind, role + checked.label(row), cells, notes.get(row, ""))

    def lines(rows: list[int]) -> list[str]:
        """Bad rows that follow each other share the line of their partner."""
        written = []
        for row, following in zip(rows, [*rows[1:], -1], strict=True):
            written.append(line("bad", row, partner := partners.get(row)))
            if partner is not None and partner != partners.get(following):
                written.append(line("partner", partner, row))
        return written

    parts = [_grid(head, lines(bad[:_OPEN_ROWS]))]
    if more := bad[_OPEN_ROWS:]:
        summary = counted(len(more), "more bad row")
        parts.append(f"<details><summary>{summary}</summary>{_grid(head, lines(more))}</details>")
    parts.append(markup.note(numbering(table, bad[0])))
    if left_out := len(found.rows) - len(bad):
        parts.append(markup.hint(f"Left out: {counted(left_out, 'further bad row')}. For all:", hint))
    return "".join(parts)


def queried_rows(source: Source, details: Details, hint: str) -> str:
    """List the rows that a query returned."""
    if not details.examples:
        return ""
    lines = [
        _line(
            "partner" if role else "bad",
            "" if number is None else f"{role or ''} row {number}".strip(),
            [*map(markup.text, cells)],
            source.short(note or ""),
        )
        for cells, number, role, note in details.examples
    ]
    parts = [_grid(["", *map(markup.text, details.header)], lines)]
    if details.are_steps_back:
        parts.append(markup.note("Each is out of order with the row before it. Either may be the wrong one."))
    if left_out := details.listed - sum(not one.role for one in details.examples):
        parts.append(markup.hint(f"Left out: {counted(left_out, 'further row')}. For all:", hint))
    return "".join(parts)


def _conflicts(checked: CheckedRule, partners: dict[int, int]) -> dict[int, str]:
    """Say with how many rows each side conflicts. The one that conflicts with more is the likelier mistake."""
    rows = [*dict.fromkeys([*partners, *partners.values()])]
    found = checked.rule.body.conflict_counts(checked.table, checked.rows, rows) if rows else None
    if found is None:
        return {}
    counts = dict(zip(rows, found, strict=True))
    notes = {row: f"which conflicts with {counts[row]:,}" for row in partners.values()}
    for row, partner in partners.items():
        notes[row] = f"conflicts with {counted(counts[row], 'row')}"
        if counts[row] == counts[partner] and checked.table.is_new is None:  # or the history is trusted
            notes[row] += "; a tie"
    return notes


def _sides(checked: CheckedRule, bad: list[int]) -> dict[str, dict[int, str]]:
    """Return the value in each row of those sides of a comparison that are neither a column nor a constant."""
    body = checked.rule.body
    if not (plot := body.plot()) or not plot.sides:
        return {}
    if (sides := body.sides(checked.table, checked.rows, np.array(bad))) is None:
        return {}
    computed = zip(plot.sides, ["left"] if plot.shape is Shape.LIMIT else ["left", "right"], strict=False)
    return {
        text: {row: computed_text(sides[side], at) for at, row in enumerate(sides["row"])}
        for text, side in computed
        if text.strip('"') not in body.columns
    }


def _line(kind: str, label: str, cells: list[str], note: str) -> str:
    first = f"<span>{markup.text(label)}</span>{note and f'<small>{markup.text(note)}</small>'}"
    return f'<tr class="{kind}"><th>{first}</th><td>{"</td><td>".join(cells)}</td></tr>'


def _grid(head: list[str], lines: list[str]) -> str:
    titles = "".join(f"<th>{one}</th>" for one in head)
    return f'<div class="scrolls"><table><thead><tr>{titles}</tr></thead>{"".join(lines)}</table></div>'
