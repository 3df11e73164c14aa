"""A rule's plot is SVG without any text. Its labels are HTML, so that they wrap and never shrink."""

import numpy as np
import polars as pl

from dodo.findings.conditions.numbers import ColumnValues
from dodo.kinds.kind import Plot, Shape
from dodo.reports.html import markup
from dodo.reports.html.axes import Axis, column_axis, compared_axes, computed_axes
from dodo.reports.html.checked_rule import CheckedRule
from dodo.reports.html.group_values import group_values
from dodo.reports.html.plotted_rows import PlottedRows, plotted_rows
from dodo.reports.wording import counted
from dodo.tables.row_keys import Numbers

_WIDTH, _HEIGHT, _MARGIN = 300, 170, 9
_VISIBLE = 0.02  # of an axis
_DIGITS = 12  # beyond which a difference may come from floats
_FEW_DOTS, _MANY_BAD_ROWS = 60, 30


def figure(checked: CheckedRule) -> str:
    """Draw a rule as its kind asks, or return no text if no picture would show it."""
    if (plot := checked.rule.body.plot()) is None or not len(checked.rows):
        return ""
    if plot.shape is Shape.GROUP_VALUES:
        return group_values(checked, plot)
    shown = plotted_rows(checked, plot)
    if not len(shown.rows):
        return ""
    if plot.shape in (Shape.SIDES, Shape.LIMIT):
        return _of_sides(checked, plot, shown)
    values, rows = ColumnValues(checked.table), shown.rows
    if plot.shape is Shape.COMPARED:
        across, up = compared_axes(values, plot.across[0], plot.up[0], rows)
        return _drawn(checked, plot, shown, rows, across, up, _diagonal())
    across = column_axis(values, plot.across, rows)
    up = column_axis(values, plot.up, rows) if plot.up else _lanes(checked, plot, shown)
    return _drawn(checked, plot, shown, rows, across, up)


def _of_sides(checked: CheckedRule, plot: Plot, shown: PlottedRows) -> str:
    """Plot the left side of a comparison against its right, or beside that if it is a constant."""
    sides = checked.rule.body.sides(checked.table, checked.rows, shown.rows)
    if sides is None or (sides := sides.drop_nulls()).is_empty():
        return ""
    rows = sides["row"].to_numpy()
    left, right = computed_axes([*plot.sides], [sides["left"], sides["right"]])
    misses = np.abs(left.shares - right.shares)[np.isin(rows, shown.bad)]
    if (
        plot.shape is Shape.SIDES
        and len(misses)
        and np.median(misses) < _VISIBLE
        and sides["left"].dtype.is_numeric()
    ):
        # The crosses would seem to lie on the diagonal, so the difference is shown.
        one, other = (sides[side].cast(pl.Float64).round_sig_figs(_DIGITS) for side in ("left", "right"))
        difference = one - other
        up, zero = computed_axes(
            [f"{plot.sides[0]} - ({plot.sides[1]})", ""], [difference, difference.abs() * 0]
        )
        return _drawn(checked, plot, shown, rows, right, up, _level(zero.shares[0]))
    if plot.shape is Shape.SIDES:
        return _drawn(checked, plot, shown, rows, right, left, _diagonal())
    across = column_axis(ColumnValues(checked.table), plot.across, rows)
    return _drawn(checked, plot, shown, rows, across, left, _level(right.shares[0]))


def _lanes(checked: CheckedRule, plot: Plot, shown: PlottedRows) -> Axis:
    """Give each group a height of its own, for a series that is only about its time."""
    rows, count = shown.rows, len(shown.groups)
    shares, ticks = np.zeros(len(rows)), []
    for number, members in enumerate(shown.groups):
        partners = [shown.partners[row] for row in members.tolist() if row in shown.partners]
        shares[np.searchsorted(rows, [*members, *partners])] = share = 1 - (number + 0.5) / count
        ticks.append((share, _group_name(checked, plot, int(members[0]))))
    return Axis(", ".join(map(markup.name, plot.groups)), shares, ticks if plot.groups else [], True)


def _drawn(
    checked: CheckedRule, plot: Plot, shown: PlottedRows, rows: Numbers, across: Axis, up: Axis, equal: str = ""
) -> str:
    places = dict(zip(rows.tolist(), map(_place, across.shares, up.shares), strict=True))
    bad = [row for row in shown.bad if row in places]
    partners = {row: other for row, other in shown.partners.items() if row in places and other in places}
    grid = [f"M{_place(at, 0)} {_place(at, 1)}" for at, _ in across.ticks]
    grid += [_level(at) for at, _ in up.ticks]
    marks = [f'<path class="grid" d="{"".join(grid)}"/>', equal and f'<path class="equal" d="{equal}"/>']
    for number, group in enumerate(shown.groups):
        members, broken = [row for row in group.tolist() if row in places], {*bad}
        if plot.shape is Shape.STEPS:  # the line stops where a step breaks the rule
            line = "".join(
                f"{'M' if row in broken or row == members[0] else 'L'}{places[row]}" for row in members
            )
            marks.append(f'<path class="steps group{number}" d="{line}"/>')
        dots = "".join(dict.fromkeys(f"M{places[row]}h0" for row in members if row not in broken))
        marks.append(f'<path class="dots group{number}" d="{dots}"/>')
    links = "".join(f"M{places[row]} {places[other]}" for row, other in partners.items())
    marks.append(f'<path class="link" d="{links}"/>')
    for kind, marked, shape in (
        ("partner", sorted({*partners.values()} - {*bad}), "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"),
        ("bad", bad, "m-4-4l8 8m0-8l-8 8"),
    ):
        for row in marked:
            title = markup.text(checked.label(row))
            marks.append(f'<path class="{kind}" d="M{places[row]}{shape}"><title>{title}</title></path>')
    is_sparse = len({*places.values()}) < _FEW_DOTS
    density = "crowded" if len(bad) > _MANY_BAD_ROWS else "sparse" if is_sparse else ""
    return (
        f'<figure><div class="axis">{_title("↑", up)}</div><div class="plot">'
        f'<div class="ticks up">{_ticks(up, _HEIGHT, "bottom")}</div>'
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" class="{density} shape-{plot.shape.name.lower()}" role="img" '
        f'aria-label="A plot of the rule">{"".join(marks)}</svg>'
        f'<div class="ticks across">{_ticks(across, _WIDTH, "left")}</div></div>'
        f'<div class="axis across">{_title("→", across)}</div>'
        f"<figcaption>{_keys(checked, plot, shown, bool(equal), across.ticks == up.ticks)}"
        f"<div>{_extent(checked, plot, shown, len(rows), len(bad))}</div></figcaption></figure>"
    )


def _place(x: float, y: float) -> str:
    return f"{_MARGIN + x * (_WIDTH - 2 * _MARGIN):.1f} {_MARGIN + (1 - y) * (_HEIGHT - 2 * _MARGIN):.1f}"


def _level(y: float) -> str:
    return f"M{_place(0, y)} {_place(1, y)}"


def _diagonal() -> str:
    return f"M{_place(0, 0)} {_place(1, 1)}"


def _title(arrow: str, axis: Axis) -> str:
    remark = "" if axis.is_to_scale else " <span>in order, not to scale</span>"
    return axis.title and f"{arrow} {axis.title}{remark}"


def _ticks(axis: Axis, length: int, side: str) -> str:
    percents = (100 * (_MARGIN + at * (length - 2 * _MARGIN)) / length for at, _ in axis.ticks)
    return "".join(
        f'<span style="{side}:{percent:.1f}%;--at:{percent:.0f}%">{label}</span>'
        for percent, (_, label) in zip(percents, axis.ticks, strict=True)
    )


def _group_name(checked: CheckedRule, plot: Plot, row: int) -> str:
    return ", ".join(markup.value(checked.table, name, row) for name in plot.groups)


def _keys(checked: CheckedRule, plot: Plot, shown: PlottedRows, has_equal: bool, is_one_scale: bool) -> str:
    keys, is_series = [], plot.shape is Shape.STEPS
    if plot.groups and plot.up:
        keys.append(", ".join(map(markup.name, plot.groups)))
        keys += [
            f'<span class="key group{number}">{_group_name(checked, plot, int(members[0]))}</span>'
            for number, members in enumerate(shown.groups)
        ]
    if shown.bad:
        keys.append(
            f'<span class="key bad">{"a step or a gap that " if is_series else ""}breaks the rule</span>'
        )
    if shown.partners and plot.shape in (Shape.DOTS, Shape.STEPS):
        keys.append(
            f'<span class="key partner">{"the row before" if is_series else "conflicts with it"}</span>'
        )
    if has_equal:
        keys.append('<span class="key equal">both sides are equal</span>')
    if plot.shape in (Shape.COMPARED, Shape.SIDES) and is_one_scale:
        keys.append("<div>Both axes have one scale, which spans both sides.</div>")
    return " ".join(keys)


def _extent(checked: CheckedRule, plot: Plot, shown: PlottedRows, rows: int, bad: int) -> str:
    total, violations = len(checked.rows), len(checked.found.rows)
    kind = "consecutive " if plot.shape is Shape.STEPS else ""
    text = f"{rows:,} {kind}rows of {total:,}" if rows < total else f"all {counted(rows, 'row')}"
    if is_cut := len(shown.groups) < shown.all_groups:
        text += f", in {len(shown.groups)} of {shown.all_groups:,} groups"
    aside = " The history's own bad rows are left out." if checked.found.set_aside else ""
    if bad == violations:
        return f"Shows {text}{', with every bad row' if bad else ''}.{aside}"
    others = violations - shown.bad_in_groups
    remark = f" {others:,} {'is' if others == 1 else 'are'} in other groups." if is_cut and others else ""
    return f"Shows {text}, with {bad:,} of the {violations:,} bad rows.{remark}{aside}"
