"""A dependency has no order to plot, so its figure is a small table: some groups, and the values in each."""

import numpy as np

from dodo.kinds.kind import Plot
from dodo.notation.items import Item
from dodo.reports.html import markup
from dodo.reports.html.checked_rule import CheckedRule
from dodo.reports.wording import counted
from dodo.tables.row_keys import RowKeys

_GROUPS, _BROKEN_GROUPS, _VALUES = 6, 4, 3


def group_values(checked: CheckedRule, plot: Plot) -> str:
    """Show the first groups that have bad rows, and then groups with the commonest and the rarest values."""
    table, rows, names = checked.table, checked.rows, [str(item.column) for item in plot.up]
    keys = RowKeys(table, rows)
    by_group, by_value = keys.of(map(Item, plot.groups)), keys.of(plot.up)
    groups, values = by_group[0], by_value[0]
    _, cell_rows, sizes = np.unique(
        keys.combined([by_group, by_value])[0], return_index=True, return_counts=True
    )
    order = np.argsort(-sizes, kind="stable")
    _, largest, of_cells = np.unique(values[cell_rows[order]], return_index=True, return_inverse=True)
    # For each value, the group that has it most often.
    by_rarity = groups[
        cell_rows[order][largest[np.argsort(np.bincount(of_cells, sizes[order]), kind="stable")]]
    ]
    broken = [*dict.fromkeys(groups[np.searchsorted(rows, checked.found.rows)].tolist())][:_BROKEN_GROUPS]
    chosen = [*dict.fromkeys([*broken, *by_rarity[:1], *by_rarity[::-1][:_GROUPS]])][:_GROUPS]

    def cells(columns: list[str], row: int) -> str:
        return ", ".join(markup.value(table, name, int(row)) for name in columns)

    lines = []
    for group in chosen:
        members = np.flatnonzero(groups == group)
        _, firsts, counts = np.unique(values[members], return_index=True, return_counts=True)
        order, is_tie = np.argsort(-counts, kind="stable"), np.count_nonzero(counts == counts.max()) > 1
        name = cells([*plot.groups], rows[members[0]]) or "all rows"
        for place, one in enumerate(order[:_VALUES].tolist()):
            remark = " <i>a tie</i>" if is_tie and counts[one] == counts.max() else ""
            lines.append(
                f'<tr class="{"fewer" if counts[one] < counts.max() else ""}"><th>{"" if place else name}</th>'
                f"<td>{cells(names, rows[members[firsts[one]]])}</td><td>{counts[one]:,}{remark}</td></tr>"
            )
        if len(rest := counts[order[_VALUES:]]):
            more = counted(len(rest), "more value")
            lines.append(f'<tr class="fewer"><th></th><td><i>{more}</i></td><td>{rest.sum():,}</td></tr>')
    head = "".join(f"<th>{markup.text(', '.join(one))}</th>" for one in (plot.groups, names, ["Rows"]))
    total = len(np.unique(groups[cell_rows]))
    extent = f"{len(chosen)} of {total:,} groups" if len(chosen) < total else "every group"
    return (
        f'<figure><div class="scrolls"><table class="groups"><thead><tr>{head}</tr></thead>{"".join(lines)}'
        f"</table></div><figcaption>Shows {extent}.</figcaption></figure>"
    )
