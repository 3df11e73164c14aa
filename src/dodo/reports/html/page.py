"""The report is one HTML page that needs nothing else. Every part is bounded, and says what it leaves out."""

from collections import Counter
from html import escape
from importlib.resources import files
from itertools import islice
from string import Template

from dodo.findings.highlights import Highlights
from dodo.reports.html import drawing
from dodo.reports.text.summary import coverage, highlights_of, summary_of
from dodo.reports.wording import counted, describe_table, share
from dodo.results.dependency import as_rule
from dodo.results.result_set import ResultSet
from dodo.rules.names import printable
from dodo.rules.rule import Item, Relation, Rule
from dodo.tables.ranked import RankedTable

_GRAPH_ARROWS, _GRAPH_CLASSES = 50, 12
_MATRIX_COLUMNS = 50
_PLOTS = 12
_LISTED_RULES, _LISTED_BYTES = 10_000, 2_000_000
_LONGEST_LINE = 400


def page(results: ResultSet, table: RankedTable) -> str:
    """Write the report on the results of searching a table."""
    chosen = highlights_of(results, table)
    summary = "\n".join(map(_clipped, summary_of(results, table, chosen).splitlines()[2:]))
    leading = [] if chosen is None else _leading(chosen, table.rows)
    if chosen is None:
        chosen, leading = _from_ocd(results)
    with drawing.drawing():
        pictures = {
            "graph": _graph(chosen),
            "matrix": _matrix(table, chosen),
            "plots": _plots(table, leading),
        }
    return Template(files("dodo.reports.html").joinpath("page.html").read_text("utf-8")).substitute(
        pictures,
        name=escape(_clipped(table.name)),
        shape=escape(_clipped(f"{describe_table(table)}. {coverage(results)}")),
        summary=escape(summary),
        rules=_list(results),
    )


def _clipped(line: str) -> str:
    return drawing.short(line, _LONGEST_LINE)


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _leading(chosen: Highlights, rows: int) -> list[tuple[Rule, str]]:
    near = [(one, f"broken by {counted(one.fact.violations, 'row')}") for one in chosen.near_misses]
    rest = [*chosen.orders[: _PLOTS // 2], *chosen.in_context, *chosen.compatible]
    remarks = [*near, *((one, f"constrains {share(one.rows, rows)} of the rows") for one in rest)]
    remarks.sort(key=lambda pair: pair[0].caveat is not None)
    return [(one.rule, f"{remark}; probably chance" if one.caveat else remark) for one, remark in remarks]


def _from_ocd(results: ResultSet) -> tuple[Highlights, list[tuple[Rule, str]]]:
    rules = [as_rule(one) for one in islice(results.dependencies(), _LISTED_RULES) if one.left]
    chosen = Highlights(pairs=[rule for rule in rules if len(rule.columns) == 2])
    classes: dict[Item, list[Item]] = {}
    for rule in chosen.pairs:
        if rule.relation == Relation.EQUIVALENT:
            classes.setdefault(rule.left[0], [*rule.left]).append(rule.right[0])
    chosen.alike = list(classes.values())
    return chosen, [(rule, "") for rule in rules]


def _graph(chosen: Highlights) -> str:
    rules = [one.rule for one in chosen.orders] or [
        rule for rule in chosen.pairs if rule.relation == Relation.ORDERS
    ]
    arrows = [(*rule.columns, rule.right[0].descending) for rule in rules[:_GRAPH_ARROWS]]
    classes = {str(items[0].column): items for items in chosen.alike}
    names = dict.fromkeys(
        [*(name for rule in rules[:_GRAPH_ARROWS] for name in rule.columns), *islice(classes, _GRAPH_CLASSES)]
    )
    if not names:
        return _note("No column orders another without exception.")
    labels = {}
    for name in names:
        lines = [
            drawing.short(f"{item.column}{' desc' * item.descending}")
            for item in classes.get(name, [Item(name)])
        ]
        labels[name] = "\n".join(lines if len(lines) <= 3 else [*lines[:2], f"and {len(lines) - 2} more"])
    note = "A column orders those that it points to, in reverse if orange. Columns in one box sort alike."
    if left_out := len(rules) - len(arrows) + len(classes.keys() - names.keys()):
        note += f" Left out: {left_out:,} more arrows and boxes."
    return _note(note) + drawing.graph(arrows, labels)  # type: ignore[arg-type]


def _matrix(table: RankedTable, chosen: Highlights) -> str:
    names = table.names
    if len(names) > _MATRIX_COLUMNS // 2:
        involved = dict(
            Counter(name for rule in chosen.pairs for name in rule.columns).most_common(_MATRIX_COLUMNS)
        )
        names = [name for name in names if name in involved]
    pairs = list(chosen.pairs)
    for first, *others in (items for items in chosen.alike if items[0].column in names):
        pairs += [Rule((), (first,), Relation.EQUIVALENT, (other,)) for other in others]
    if not (names and pairs):
        return _note("No two columns agree in their order without exception.")
    note = "A square: the row's column orders the other. A dot: one order suits both. Orange: reversed."
    note += " The first of the columns that sort alike stands for them all." * bool(chosen.alike)
    if left_out := len(table.columns) - len(names):
        note += f" Left out: the {counted(left_out, 'column')} with the fewest such rules."
    return _note(note) + drawing.matrix(names, pairs)


def _plots(table: RankedTable, leading: list[tuple[Rule, str]]) -> str:
    if not leading:
        return _note("There is no rule to plot.")
    note = (
        f"Up to {_PLOTS} rules, each with up to {drawing.PLOTTED_ROWS} rows, placed by rank. With a "
        "context, each colour is one of its groups. "
        f"Red crosses mark up to {drawing.PLOTTED_VIOLATIONS} violating rows."
    )
    figures = (
        f"<figure><figcaption><code>{escape(_clipped(str(rule)))}</code><br>{escape(remark)}</figcaption>"
        f"{drawing.rule_plot(table, rule)}</figure>"
        for rule, remark in leading[:_PLOTS]
    )
    return f'{_note(note)}<div class="plots">{"".join(figures)}</div>'


def _list(results: ResultSet) -> str:
    items, room = [], _LISTED_BYTES
    for one in islice(results.dependencies(), _LISTED_RULES):
        error = f"  -- error {one.error:.3g}" if one.error else ""
        item = f"<li>{escape(printable(str(one)))}{error}</li>"
        if (room := room - len(item.encode())) < 0:
            break
        items.append(item)
    note = f"All {counted(len(items), 'rule')}."
    if left_out := results.coverage.rules - len(items):
        note = f"The {len(items):,} shortest rules. Left out: {left_out:,} more, which --format rules writes."
    return f'{_note(note)}<ul id="rules">{"".join(items)}</ul>'
