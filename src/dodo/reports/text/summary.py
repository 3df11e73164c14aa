"""The summary says in a screen or two what a search found."""

from dodo.findings.discovered import discovered_laws
from dodo.reports.text.suggestions import suggestions_text
from dodo.reports.wording import counted, section
from dodo.results.result_set import ResultSet
from dodo.rules.names import printable

_LINES = 12  # of a section


def summary(results: ResultSet) -> str:
    """Write the summary. Without the table no rule can be judged, so it then lists the first."""
    if results.table is not None:
        return suggestions_text(discovered_laws(results, results.table))
    count = results.coverage.rules
    state = coverage(results) if results.coverage.complete else "The search may have found more."
    first = section("The first rules", [*map(str, results.dependencies(0, _LINES))])
    return "\n".join([f"{printable(results.heading.name)}: {counted(count, 'rule')}. {state}", *first]) + "\n"


def coverage(results: ResultSet) -> str:
    """Say in one sentence how far the search got."""
    size, is_ocd = results.coverage.complete_up_to, results.heading.settings.get("algorithm") == "ocd"
    if size is None:
        return "The ocd search finished; it does not try every rule." if is_ocd else "The search is complete."
    extent = f"{'rules' if is_ocd else 'contexts'} of up to {counted(size, 'column')}"
    if results.coverage.complete:
        return f"The search covered {extent}."
    if size < is_ocd:
        return "The search was stopped before it had finished even the shortest rules."
    return f"The search was stopped early: it is complete for {extent}."
