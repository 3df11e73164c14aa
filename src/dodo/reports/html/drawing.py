"""The report's pictures are drawn as SVG, in which text stays text."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from dodo.rules.names import printable
from dodo.rules.rule import Item, Relation, Rule, side_text
from dodo.tables.ranked import RankedTable
from dodo.validation.row_keys import RowKeys
from dodo.validation.violations import find_violations

RISING, FALLING, VIOLATING = "#2563a8", "#c26a00", "#d11a2a"
PLOTTED_ROWS, PLOTTED_VIOLATIONS = 300, 40
_GROUP_COLOURS = (RISING, "#2e9e6b", "#8a5cc2", "#b59b00", "#4aa3c7")
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "dodo",
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def short(text: str, length: int = 26) -> str:
    text = printable(text)
    return text if len(text) <= length else text[: length - 1] + "…"


@contextmanager
def drawing() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        yield


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", bbox_inches="tight", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    return text.getvalue()[text.getvalue().index("<svg") :]


def graph(arrows: Sequence[tuple[str, str, bool]], labels: dict[str, str]) -> str:
    """Draw each column to the left of those that it orders."""
    sources: dict[str, list[str]] = {name: [] for name in labels}
    for left, right, _ in arrows:
        sources[right].append(left)
    layers: dict[str, int] = {}
    for name in TopologicalSorter(sources).static_order():
        layers[name] = max((layers[source] + 1 for source in sources[name]), default=0)
    starts = [name for name in labels if not layers[name]]
    for name in starts:  # short arrows cross fewer boxes
        layers[name] = min((layers[right] - 1 for left, right, _ in arrows if left == name), default=0)

    # Depth first from each start, so that a chain keeps to one line and its branches lie just below.
    heights: dict[str, float] = {}
    next_line = 0.0
    for start in starts:
        waiting = [start]
        while waiting:
            if (name := waiting.pop()) not in heights:
                goals = [right for left, right, _ in reversed(arrows) if left == name and right not in heights]
                heights[name] = next_line
                waiting += goals
                if not goals:
                    next_line += 1 + 0.4 * max(
                        labels[other].count("\n") for other in heights if heights[other] == next_line
                    )
    width = max(layers.values()) + 1
    figure = Figure((2.5 * width, 0.38 * next_line + 0.2))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, width - 0.5), ylim=(next_line - 0.3, -0.7))
    axes.set_axis_off()
    box = {"boxstyle": "round,pad=0.35", "facecolor": "#eef3fa", "edgecolor": "#9db4d3"}
    nodes = {
        name: axes.text(
            layers[name], heights[name] + 0.2 * label.count("\n"), label, ha="center", va="center", bbox=box
        )
        for name, label in labels.items()
    }
    for left, right, opposite in arrows:
        bend = 0.12 * (layers[right] - layers[left] > 1)
        style = {
            "arrowstyle": "-|>",
            "color": FALLING if opposite else RISING,
            "shrinkA": 5,
            "shrinkB": 5,
            "connectionstyle": f"arc3,rad={bend}",
        }
        axes.annotate("", (0, 0.5), (1, 0.5), xycoords=nodes[right], textcoords=nodes[left], arrowprops=style)
    return _svg(figure)


def matrix(names: Sequence[str], pairs: Sequence[Rule]) -> str:
    places = {name: place for place, name in enumerate(names)}
    marks: dict[tuple[bool, bool], list[tuple[int, int]]] = {}
    for rule in pairs:
        (left, _), (right, opposite) = rule.left[0], rule.right[0]
        if left in places and right in places:
            marks.setdefault((rule.relation != Relation.COMPATIBLE, opposite), []).append(
                (places[right], places[left])
            )
            marks.setdefault((rule.relation == Relation.EQUIVALENT, opposite), []).append(
                (places[left], places[right])
            )
    side = 0.2 * len(names) + 0.1
    figure = Figure((side, side))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, len(names) - 0.5), ylim=(len(names) - 0.5, -0.5))
    for (orders, opposite), cells in marks.items():
        marker = {"marker": "s", "markersize": 10} if orders else {"marker": "o", "markersize": 4}
        axes.plot(*zip(*cells, strict=True), linestyle="", color=FALLING if opposite else RISING, **marker)  # type: ignore[arg-type]
    axes.set_xticks(range(len(names)), [*map(short, names)], rotation=90)
    axes.set_yticks(range(len(names)), [*map(short, names)])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.grid(color="#e6e6e6")
    return _svg(figure)


def rule_plot(table: RankedTable, rule: Rule) -> str:
    """Plot one side of a rule against the other by rank, for a sample of the rows and of the groups."""
    keys, context = RowKeys(table), [*map(Item, rule.context)]
    violating = find_violations(table, rule).rows
    groups = np.unique(keys.of(context if rule.left else [])[0], return_inverse=True)[1]
    sides = [rule.left or tuple(context) or (Item(None),), rule.right[:1] if not rule.left else rule.right]
    sides = [(side[0]._replace(descending=False), *side[1:]) if len(side) == 1 else side for side in sides]
    x, y = (np.unique(keys.of(side)[0], return_inverse=True)[1] for side in sides)
    # Groups with a violation first, and then those with the most values to show.
    merit = np.bincount(np.unique(groups * table.rows + y) // table.rows)
    merit[groups[violating]] += table.rows
    shown = np.argsort(-merit, kind="stable")[: len(_GROUP_COLOURS)]

    def spread(rows: Any, most: int) -> Any:
        return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]

    figure = Figure((3.4, 2.3))
    axes = figure.add_axes((0.25, 0.2, 0.72, 0.77))
    plotted = [spread(np.flatnonzero(groups == group), PLOTTED_ROWS // len(shown)) for group in shown]
    for rows, colour in zip(plotted, _GROUP_COLOURS, strict=False):
        axes.plot(x[rows], y[rows], "o", markersize=2.5, markeredgewidth=0, color=colour)
    plotted.append(rows := spread(violating[np.isin(groups[violating], shown)], PLOTTED_VIOLATIONS))
    axes.plot(x[rows], y[rows], "x", markersize=7, markeredgewidth=1.6, color=VIOLATING, gid="violations")

    rows = np.concatenate(plotted)
    for axis, side, values in ((axes.xaxis, sides[0], x), (axes.yaxis, sides[1], y)):
        ends = [rows[values[rows].argmin()], rows[values[rows].argmax()]]
        axis.set_ticks(values[ends], [_tick(table, side[0], int(row)) for row in ends])
        axis.set_label_text(short(side_text(side), 34))
    axes.yaxis.set_label_coords(-0.04, 0.5)
    axes.xaxis.set_label_coords(0.5, -0.14)
    return _svg(figure)


def _tick(table: RankedTable, item: Item, row: int) -> str:
    if item.column is None:
        return str(row + 1)
    position = table.positions[item.column]
    rank = int(table.ranks[row, position])
    if table.values[position] is None:
        return f"rank {rank:,}"
    value = table.value(position, rank)
    return "null" if value is None else short(value, 12)
