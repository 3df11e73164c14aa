"""A rule's plot is SVG without any text. Its labels are HTML, so that they wrap and never shrink."""

import numpy as np
from numpy.typing import NDArray

from dodo.findings.short_list import Law
from dodo.notation.items import Item
from dodo.reports.html import markup
from dodo.reports.html.plotted_rows import PlottedRows
from dodo.reports.wording import counted
from dodo.tables.joint_order import joint_ranks
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers, RowKeys

_WIDTH, _HEIGHT, _MARGIN = 360, 170, 9
_FEW_DOTS, _MANY_BAD_ROWS = 60, 30
_Axis = tuple[Item, ...]


def plot(table: RankedTable, law: Law, shown: PlottedRows) -> str:
    """Plot one side of a rule against the other, with each row placed by its rank among those plotted."""
    rows = np.unique(np.concatenate([*shown.ordinary, np.array(shown.bad + shown.partners, np.int64)]))
    across, up, _, compares = law.rule.body.plot()
    if compares:
        x, y = _shares(_on_one_scale(table, across + up, rows).ravel()).reshape(2, -1)
    else:
        x, y = (_shares(RowKeys(table, rows).of(axis)[0]) for axis in (across, up))
    places = dict(zip(rows.tolist(), map(_place, x, y), strict=True))

    marks = [f'<path class="equal" d="M{_place(0, 0)} {_place(1, 1)}"/>'] if compares else []
    for number, members in enumerate(shown.ordinary):
        dots = "".join(dict.fromkeys(f"M{places[row]}h0" for row in members.tolist()))
        marks.append(f'<path class="dots group{number}" d="{dots}"/>')
    links = "".join(f"M{places[a]} {places[b]}" for a, b in zip(shown.bad, shown.partners, strict=False))
    marks.append(f'<path class="link" d="{links}"/>')
    marks += [
        _mark("partner", table.origin.numbers(row), f"M{places[row]}m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0")
        for row in sorted({*shown.partners})
    ]
    marks += [_mark("bad", table.origin.numbers(row), f"M{places[row]}m-4-4l8 8m0-8l-8 8") for row in shown.bad]

    density = (
        "crowded"
        if len(shown.bad) > _MANY_BAD_ROWS
        else "sparse"
        if len({*places.values()}) < _FEW_DOTS
        else ""
    )
    bottom, top = _ends(table, up, rows, y)
    left, right = _ends(table, across, rows, x)
    return (
        f'<figure><div class="axis">↑ {_title(up)} <span>{bottom} to {top}</span></div>'
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" class="{density}" role="img" aria-label="A plot of the rule">'
        f"{''.join(marks)}</svg>"
        f'<div class="axis across">→ {_title(across)} <span>{left} to {right}</span></div>'
        f"<figcaption>{_caption(table, law, shown, len(rows))}</figcaption></figure>"
    )


def _on_one_scale(table: RankedTable, axes: _Axis, rows: Numbers) -> Numbers:
    positions = [table.positions[str(item.column)] for item in axes]
    scales = joint_ranks(table, positions)
    return np.stack([scale[table.ranks[rows, at]] for scale, at in zip(scales, positions, strict=True)])


def _shares(keys: Numbers) -> NDArray[np.float64]:
    """Spread the distinct keys evenly from 0 to 1."""
    distinct, ranks = np.unique(keys, return_inverse=True)
    return ranks / (len(distinct) - 1) if len(distinct) > 1 else np.full(len(keys), 0.5)


def _place(x: float, y: float) -> str:
    return f"{_MARGIN + x * (_WIDTH - 2 * _MARGIN):.1f} {_MARGIN + (1 - y) * (_HEIGHT - 2 * _MARGIN):.1f}"


def _mark(kind: str, number: int, shape: str) -> str:
    return f'<path class="{kind}" d="{shape}"><title>row {number}</title></path>'


def _title(axis: _Axis) -> str:
    return ", ".join("row number" if item.column is None else markup.name(item.column) for item in axis)


def _ends(table: RankedTable, axis: _Axis, rows: Numbers, shares: NDArray[np.float64]) -> list[str]:
    low, high = int(rows[shares.argmin()]), int(rows[shares.argmax()])
    return [
        ", ".join(markup.value(table, item.column, row, other) for item in axis)
        for row, other in ((low, high), (high, low))
    ]


def _caption(table: RankedTable, law: Law, shown: PlottedRows, count: int) -> str:
    keys = []
    if groups := law.rule.body.plot().groups:
        keys.append(", ".join(map(markup.name, groups)))
        firsts = [int(members[0]) for members in shown.ordinary]
        for number, row in enumerate(firsts):
            values = ", ".join(markup.value(table, name, row, firsts[number - 1]) for name in groups)
            keys.append(f'<span class="key group{number}">{values}</span>')
    if shown.bad:
        keys.append('<span class="key bad">breaks the rule</span>')
    if shown.partners:
        role = "the row before" if law.fact.is_condition else "conflicts with it"
        keys.append(f'<span class="key partner">{role}</span>')
    extent = f"{count:,} of {law.compared:,} rows" if count < law.compared else f"all {counted(count, 'row')}"
    if len(shown.bad) < law.violations:
        extent += f", with the first {len(shown.bad):,} of the {law.violations:,} bad rows"
    elif shown.bad:
        extent += ", with every bad row"
    return f"{' '.join(keys)} <div>Shows {extent}.</div>"
