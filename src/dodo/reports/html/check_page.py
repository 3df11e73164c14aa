"""The page of a check says first whether it passed, and then shows the rules that fail."""

from dataclasses import replace

from dodo.checks.verdicts import Verdicts
from dodo.reports.html import markup
from dodo.reports.html.bad_rows import bad_rows, queried_rows
from dodo.reports.html.cards import CARD_BYTES, PLOTS, card, key_columns
from dodo.reports.html.checked_rule import CheckedRule
from dodo.reports.html.layout import for_notebook, heading, whole_page
from dodo.reports.html.plot import figure
from dodo.reports.html.settings import definitions
from dodo.reports.html.source import CheckRun
from dodo.reports.text.checks import checks_verdict, extent
from dodo.reports.wording import counted
from dodo.version import __version__

_LISTED_RULES = 200


def check_page(verdicts: Verdicts, run: CheckRun) -> str:
    """Write the page to pass on."""
    body = _body(verdicts, run) + '<p class="note"><a href="#legend">How to read this page</a></p>'
    title = f"{_outcome(verdicts)}: the check of {run.source.name}"
    return whole_page(title, body, definitions({**run.settings, "DODO version": __version__}))


def check_in_notebook(verdicts: Verdicts, run: CheckRun) -> str:
    return for_notebook(_body(verdicts, run))


def _outcome(verdicts: Verdicts) -> str:
    blocking = [at for at, holds in enumerate(verdicts.holds) if not holds and not verdicts.rules[at].warn]
    return "Failed" if {*blocking} - {*verdicts.untested} else "Not decided" if blocking else "Passed"


def _body(verdicts: Verdicts, run: CheckRun) -> str:
    rules, broken, outcome = verdicts.rules, verdicts.broken, _outcome(verdicts)
    passed = [at for at, holds in enumerate(verdicts.holds) if holds]
    written = markup.fitting((_card(verdicts, run, at) for at in broken[:PLOTS]), CARD_BYTES)
    parts = [
        heading(f"The check of {run.source.name}"),
        f'<p id="verdict" class="banner {"good" if outcome == "Passed" else ""}" role="status">'
        f"<strong>{outcome}.</strong> {checks_verdict(verdicts)}</p>",
        markup.hint("These rows were checked against their history:", run.new) if run.new else "",
    ]
    for warns, title in ((False, "Rules that fail"), (True, "Rules that only warn")):
        if chosen := [one for one, at in zip(written, broken, strict=False) if rules[at].warn == warns]:
            parts.append(f'<h2>{title}</h2><div class="broken">{"".join(chosen)}</div>')
    for title, places in (
        ("More rules that fail or warn", broken[len(written) :]),
        ("Rules that could not be tested", [*verdicts.untested]),
        ("Rules that hold", passed),
    ):
        items = markup.fitting((_item(verdicts, run, at) for at in places[:_LISTED_RULES]), CARD_BYTES // 4)
        if places:
            parts.append(f'<h2>{title}</h2><ul class="verdicts">{"".join(items)}</ul>')
        if left_out := len(places) - len(items):
            parts.append(markup.note(f"Left out: {counted(left_out, 'more rule')}."))
    return "".join(parts)


def _item(verdicts: Verdicts, run: CheckRun, place: int) -> str:
    remark = run.source.short(verdicts.untested.get(place) or extent(verdicts, place, verdicts.details(place)))
    return (
        f"<li><code>{markup.text(str(verdicts.rules[place]))}</code> <small>{markup.text(remark)}</small></li>"
    )


def _card(verdicts: Verdicts, run: CheckRun, place: int) -> str:
    rule, details = verdicts.rules[place], verdicts.details(place)
    remark = f"{extent(verdicts, place, details)}."
    remark = remark[0].upper() + remark[1:]
    if (in_memory := verdicts.in_memory(place)) is None:
        return card(place, rule, remark, queried_rows(run.source, details, run.hint), opening="Expected: ")
    table, skip_nulls, found = in_memory
    checked = CheckedRule(run.source, table, replace(rule, skip_nulls=rule.skip_nulls or skip_nulls), found)
    key = [name for name in run.shown or key_columns(table, verdicts.rules) if name in table.positions]
    return card(place, rule, remark, bad_rows(checked, key, run.hint), figure(checked), "Expected: ")
