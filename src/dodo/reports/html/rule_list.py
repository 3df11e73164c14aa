"""The list that readers can search has the page's own laws, and then the shortest results of `discover`."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from dodo.findings.short_list import Law
from dodo.notation.tolerance import Tolerance
from dodo.option_names import flag
from dodo.reports.html import markup
from dodo.reports.html.source import Source
from dodo.reports.wording import counted
from dodo.results.dependency import as_rule
from dodo.results.result_set import ResultSet
from dodo.rules.rule import Rule

_RULES, _BYTES = 10_000, 1_500_000


def rule_list(
    source: Source, laws: Sequence[Law], has_more_laws: bool, results: ResultSet | None = None
) -> str:
    """Write the list. Each rule is written so that it passes a check of this table."""
    own = markup.fitting((_item(law.rule, law.violations, at) for at, law in enumerate(laws, 1)), _BYTES // 3)
    listed, is_cut = own, has_more_laws or len(own) < len(laws)
    words, hint = f"{'The first' if is_cut else 'All'} {counted(len(own), 'rule')} of this page", ""
    if results is not None and results.table is not None:
        rows, total, linked = results.table.rows, results.coverage.rules, {law.rule for law in laws[: len(own)]}
        found = ((as_rule(one), round((one.error or 0) * rows)) for one in results.dependencies(0, _RULES))
        others = markup.fitting(("" if rule in linked else _item(rule, bad) for rule, bad in found), _BYTES)
        listed, is_cut = [*own, *filter(None, others)], is_cut or len(others) < total
        more = f"{'the shortest ' if len(others) < total else ''}{counted(len(listed) - len(own), 'other')}"
        words = (
            f"{counted(len(listed), 'rule')}: the {len(own):,} of this page, and {more} that the search found. "
            "Those may hold by chance"
        )
        if len(others) < total:
            flags = _search_flags(results)
            command = source.hint("discover", *flags, "-o", "all.rules", call='result.write("all.rules")')
            hint = markup.hint("Left out: the longer rules. For all:", command)
    if not listed:
        return ""
    return (
        '<div id="find"><label for="search">Find a rule</label> <input id="search" type="search" '
        'autocomplete="off" placeholder="A column, or a rule such as day -&gt; week">'
        f'<output id="matches" for="search"></output><details id="found"><summary>{words}</summary>'
        f'<ul id="rules"{" data-cut" if is_cut else ""}>{"".join(listed)}</ul>{hint}</details></div>'
    )


def _search_flags(results: ResultSet) -> list[str]:
    chosen = results.heading.settings
    given = (
        name for name in ("algorithm", "max_context", "max_length", "error") if chosen.get(name) is not None
    )
    return [f"{flag(name)}={chosen[name]}" for name in given if chosen[name] != "complete"]


def _item(rule: Rule, violations: int, card: int | None = None) -> str:
    if violations and not rule.tolerance:
        rule = replace(rule, tolerance=Tolerance(Decimal(violations), is_percentage=False))
    code = f"<code>{markup.text(str(rule))}</code>"
    return f"<li><button>Copy</button> {code if card is None else f'<a href=#rule{card}>{code}</a>'}</li>"
