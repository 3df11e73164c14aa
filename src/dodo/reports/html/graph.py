"""The graph of which column orders which is made of nested lists, which reflow on a narrow screen."""

from collections import defaultdict

from dodo.findings.facts import Topic
from dodo.findings.short_list import Law, Laws
from dodo.reports.html import markup
from dodo.reports.wording import counted

_ARROWS, _BYTES = 60, 100_000
_REMARKS = {"reversed": "one rises where the other falls", "nearly": "a few rows break it"}
_ARROW = {Topic.ORDERS: "→", Topic.ALIKE: "↔"}


def graph(laws: Laws) -> str:
    """Draw the laws by which one column orders another in the whole table, if there are several."""
    arrows = [law for law in laws.laws if law.fact.topic in _ARROW]
    room = markup.fitting(("".join(map(markup.name, law.rule.columns)) for law in arrows[:_ARROWS]), _BYTES)
    if len(room) < 2:
        return ""
    leaving: dict[str, list[Law]] = defaultdict(list)
    for law in arrows[: len(room)]:
        leaving[law.rule.columns[0]].append(law)
    goals = {law.rule.columns[1] for law in arrows[: len(room)]}

    def tree(column: str, arrow: str = "") -> str:
        # A column's arrows are drawn where it first appears, which also ends any cycle.
        branches = "".join(tree(law.rule.columns[1], _arrow(law)) for law in leaving.pop(column, []))
        return f"<li><span>{arrow}{markup.name(column)}</span>{branches and f'<ul>{branches}</ul>'}</li>"

    used = {word for law in arrows[: len(room)] for word in _remarks(law)}
    trees = [tree(column) for column in sorted(leaving, key=goals.__contains__) if column in leaving]
    words = "Sorting by a column also sorts by those that it points to. A double arrow works both ways."
    words += "".join(f' "{word}": {meaning}.' for word, meaning in _REMARKS.items() if word in used)
    if left_out := len(arrows) - len(room):
        words += f" Left out: {counted(left_out, 'more arrow')}."
    return (
        f'<h2>Which column orders which</h2>{markup.note(words)}<ul class="graph scrolls">{"".join(trees)}</ul>'
    )


def _remarks(law: Law) -> list[str]:
    applying = {"reversed": law.fact.compatible and law.fact.compatible[2], "nearly": law.violations}
    return [remark for remark, applies in applying.items() if applies]


def _arrow(law: Law) -> str:
    return f'<span class="arrow">{_ARROW[law.fact.topic]} <small>{", ".join(_remarks(law))}</small></span>'
