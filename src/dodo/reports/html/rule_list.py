"""The list that readers can search has the page's own laws, and then the shortest results of `discover`."""

from collections.abc import Sequence

from dodo.findings.short_list import Law
from dodo.reports.html import markup
from dodo.reports.wording import counted
from dodo.results.result_set import ResultSet

_RULES, _BYTES = 10_000, 1_500_000


def rule_list(laws: Sequence[Law], unlisted_laws: int, results: ResultSet | None = None) -> str:
    """Write the list. Its `data-unlisted` tells the script how many rules a search cannot see."""
    bare = [str(law.rule.body) for law in laws]
    items = [
        f'<li><a href="#rule{place}"><code>{markup.text(rule)}</code></a></li>'
        for place, rule in enumerate(bare, 1)
    ]
    listed = markup.fitting(items, _BYTES // 3)
    unlisted = unlisted_laws + len(items) - len(listed)
    words = "The links lead to the rules above." if listed else ""
    if results is not None:
        linked = set(bare[: len(listed)])
        others = (
            "" if str(one) in linked else _item(str(one), one.error) for one in results.dependencies(0, _RULES)
        )
        found, total = markup.fitting(others, _BYTES), results.coverage.rules
        listed += filter(None, found)
        unlisted += total - len(found)
        extent = (
            f"All {counted(total, 'rule')}" if len(found) == total else f"The {len(found):,} shortest rules"
        )
        words = f"{extent} that the search found, many of which may hold by chance. {words}"
    if unlisted:
        words += f" Left out: {unlisted:,} more." + (
            "" if results is None else " --format rules writes them all."
        )
    if not (listed or unlisted):
        return ""
    return (
        f"<h2>Find a rule</h2>{markup.note(words.strip())}"
        '<input id="search" type="search" autocomplete="off" aria-label="Search the rules" '
        'placeholder="Column names, or a rule"><output id="matches" for="search"></output>'
        f'<ul id="rules" data-unlisted="{unlisted}">{"".join(listed)}</ul>'
    )


def _item(rule: str, error: float | None) -> str:
    remark = f" <small>error {error:.3g}</small>" if error else ""
    return f"<li><code>{markup.text(rule)}</code>{remark}</li>"
