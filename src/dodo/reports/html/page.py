"""The report is one HTML page that needs nothing else. Every part is bounded, and says what it leaves out."""

from collections.abc import Sequence
from importlib.resources import files
from string import Template

from dodo.findings.discovered import discovered_laws
from dodo.findings.short_list import Laws
from dodo.findings.suspects import Suspect
from dodo.notation.tolerance import allowed_violations
from dodo.reports.html import markup
from dodo.reports.html.cards import cards
from dodo.reports.html.graph import graph
from dodo.reports.html.rule_list import rule_list
from dodo.reports.html.settings import settings
from dodo.reports.html.suspects import suspects_table
from dodo.reports.laws import (
    TOO_DIRTY,
    discovered_limits,
    discovered_verdict,
    suggested_limits,
    suggested_verdict,
    too_dirty,
)
from dodo.reports.text.summary import coverage
from dodo.reports.wording import counted
from dodo.results.result_set import ResultSet
from dodo.tables.ranked import RankedTable

_CONSTANTS_BYTES = 50_000
_LONGEST_TITLE = 200


def page(results: ResultSet, table: RankedTable) -> str:
    """Write the report of `discover`."""
    laws, chosen = discovered_laws(results, table), results.heading.settings
    search = {
        "Command": "dodo discover",
        "Algorithm": chosen["algorithm"],
        "Extent": coverage(results),
        "Bad rows allowed": f"{allowed_violations(chosen['error'], table.rows):,} for each rule"
        + (f" (--error {chosen['error']})" if chosen["error"] else ""),
    }
    lead = [
        discovered_verdict(laws, results),
        f"The search found {counted(results.coverage.rules, 'rule')} in all. {coverage(results)}",
        *discovered_limits(laws),
        "To find the rules that a few bad rows or missing values hide, run dodo suggest.",
    ]
    return _page(laws, lead, search, results)


def suggestions_page(laws: Laws, suspects: Sequence[Suspect] = ()) -> str:
    """Write the report of `suggest`."""
    size = laws.searched_up_to
    extent = f"contexts of up to {counted(size, 'column')}" if size is not None and size >= 0 else "nothing"
    search = {
        "Command": "dodo suggest",
        "Searched in full": f"{extent}, and then stopped" if laws.stopped else extent,
    }
    return _page(laws, [suggested_verdict(laws), *suggested_limits(laws)], search, suspects=suspects)


def _page(
    laws: Laws,
    lead: list[str],
    search: dict[str, str],
    results: ResultSet | None = None,
    suspects: Sequence[Suspect] = (),
) -> str:
    table, (written, count) = laws.table, cards(laws)
    return Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=_asset("search.js"),
        name=markup.text(markup.shortened(table.name, length=_LONGEST_TITLE)),
        shape=f"{counted(laws.rows, 'row')}, {counted(len(table.columns), 'column')}",
        lead=markup.text(" ".join(lead)),
        suspects=suspects_table(table, suspects),
        cards=written,
        too_dirty=_too_dirty(laws),
        constants=_constants(laws),
        graph=graph(laws),
        rules=rule_list(laws.laws[:count], len(laws.laws) - count + laws.left_out, results),
        null_order=table.settings.null_order,
        settings=settings(table, search),
    )


def _too_dirty(laws: Laws) -> str:
    items = "".join(f"<li>{markup.text(line)}</li>" for line in too_dirty(laws))
    return f"<h2>{TOO_DIRTY}</h2><ul>{items}</ul>" if items else ""


def _constants(laws: Laws) -> str:
    if not laws.constants:
        return ""
    names = markup.fitting((f"{markup.name(name)}, " for name in laws.constants), _CONSTANTS_BYTES)
    words = "Missing values aside, these never vary. New data may change that, so they are not listed as rules."
    if left_out := len(laws.constants) - len(names):
        words += f" Left out: {counted(left_out, 'more column')}."
    return (
        f"<h2>Columns with at most one value</h2>{markup.note(words)}<p>{''.join(names).removesuffix(', ')}</p>"
    )


def _asset(name: str) -> str:
    return files("dodo.reports.html").joinpath(name).read_text("utf-8")
