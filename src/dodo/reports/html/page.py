"""The page of `suggest` or `discover`. Every part is bounded, and says what it leaves out."""

from collections.abc import Sequence
from dataclasses import replace

from dodo.findings.discovered import discovered_laws
from dodo.findings.short_list import Laws
from dodo.findings.suspects import Suspect
from dodo.notation.tolerance import allowed_violations
from dodo.reports.html import markup
from dodo.reports.html.cards import cards, key_columns
from dodo.reports.html.graph import graph
from dodo.reports.html.layout import for_notebook, heading, whole_page
from dodo.reports.html.rule_list import rule_list
from dodo.reports.html.settings import settings
from dodo.reports.html.source import Source
from dodo.reports.html.suspects import suspects_table
from dodo.reports.laws import (
    TOO_DIRTY,
    discovered_limits,
    discovered_verdict,
    stop_notes,
    suggested_limits,
    suggested_verdict,
    too_dirty,
)
from dodo.reports.text.summary import coverage
from dodo.reports.wording import counted
from dodo.results.result_set import ResultSet
from dodo.tables.ranked import RankedTable

_CONSTANTS_BYTES = 50_000


def page(results: ResultSet, table: RankedTable) -> str:
    """Write the report of `discover`."""
    laws, chosen, source = discovered_laws(results, table), results.heading.settings, Source.of(table)
    search = {
        "Command": "dodo discover",
        "Algorithm": chosen["algorithm"],
        "Extent": coverage(results),
        "Bad rows allowed": f"{allowed_violations(chosen['error'], table.rows):,} for each rule"
        + (f" (--error {chosen['error']})" if chosen["error"] else ""),
    }
    is_complete = results.coverage.complete
    lead = [
        discovered_verdict(laws, results),
        f"The search found {counted(results.coverage.rules, 'rule')} in all.",
        *([coverage(results)] if is_complete else []),
        *discovered_limits(laws),
    ]
    hint = source.hint("suggest", "-o", "rules.html", call='dodo.suggest(table, output="rules.html")')
    more = markup.hint("For the rules that a few bad rows or missing values hide:", hint)
    head = _head(laws, lead, "" if is_complete else coverage(results)) + more
    return _page(laws, head, search, results)


def suggestions_page(laws: Laws, suspects: Sequence[Suspect] = ()) -> str:
    """Write the report of `suggest`."""
    size = laws.searched_up_to
    extent = f"contexts of up to {counted(size, 'column')}" if size is not None and size >= 0 else "nothing"
    search = {
        "Command": "dodo suggest",
        "Searched in full": f"{extent}, and then stopped" if laws.stopped else extent,
    }
    return _page(laws, _suggested_head(laws), search, suspects=suspects)


def suggestions_in_notebook(laws: Laws, suspects: Sequence[Suspect]) -> str:
    """Write that report without its search, its legend and its settings."""
    return for_notebook(_suggested_head(laws) + _findings(laws, cards(laws)[0], suspects))


def _suggested_head(laws: Laws) -> str:
    limits = map(Source.of(laws.table).short, suggested_limits(replace(laws, stopped=False)))
    return _head(laws, [suggested_verdict(laws), *limits], " ".join(stop_notes(laws)))


def _head(laws: Laws, lead: list[str], stop: str) -> str:
    shape = f"{counted(laws.rows, 'row')}, {counted(len(laws.table.columns), 'column')}"
    warning = (
        f'<p id="stopped" class="banner" role="alert"><strong>Incomplete.</strong> {markup.text(stop)}</p>'
    )
    return (
        f"{heading(f'The rules of {Source.of(laws.table).name}')}{stop and warning}"
        f'<p id="lead">{shape}. {markup.text(" ".join(lead))}</p>'
    )


def _page(
    laws: Laws, head: str, search: dict[str, str], results: ResultSet | None = None,
    suspects: Sequence[Suspect] = (),
) -> str:  # fmt: skip
    source, (written, count) = Source.of(laws.table), cards(laws)
    is_stopped = laws.stopped or (results is not None and not results.coverage.complete)
    body = [
        head,
        '<p class="note">A rule is a pattern that the rows follow. A row that breaks a strong rule is often a '
        'mistake. <a href="#legend">How to read this page</a></p>',
        rule_list(source, laws.laws[:count], count < len(laws.laws) + laws.left_out, results),
        _findings(laws, written, suspects),
    ]
    title = f"{'Incomplete: the' if is_stopped else 'The'} rules of {source.name}"
    return whole_page(title, "\n".join(body), settings(laws, search))


def _findings(laws: Laws, written_cards: str, suspects: Sequence[Suspect]) -> str:
    key = key_columns(laws.table, (law.rule for law in laws.laws))
    parts = (
        suspects_table(laws.table, suspects, key),
        written_cards,
        _too_dirty(laws),
        _constants(laws),
        graph(laws),
    )
    return "\n".join(parts)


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
