"""Each rule has a card, with its sentence, its evidence, its plot and its bad rows."""

from collections.abc import Iterable

from dodo.findings.roles import label_rank
from dodo.findings.short_list import Law, Laws
from dodo.reports.html import markup
from dodo.reports.html.bad_rows import bad_rows, queried_rows
from dodo.reports.html.checked_rule import CheckedRule
from dodo.reports.html.plot import figure
from dodo.reports.html.source import Source
from dodo.reports.laws import caveat, evidence
from dodo.reports.wording import counted
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable

PLOTS, CARD_BYTES = 60, 2_000_000


def card(place: int, rule: Rule, remark: str, rows: str = "", picture: str = "", opening: str = "") -> str:
    """Write a card. `rows` and `picture` are HTML."""
    return (
        f'<article id="rule{place + 1}">{picture}<div><h3>{opening}{rule.sentence(markup.name)}</h3>'
        f"<p><code>{markup.text(str(rule))}</code></p>{markup.note(remark)}{rows}</div></article>"
    )


def key_columns(table: RankedTable, rules: Iterable[Rule]) -> list[str]:
    """Return the columns by which a reader can find a row: the shortest key, or one without repeats."""
    keys = [key for rule in rules if not rule.where and (key := rule.body.key_columns)]
    unique = [[one.name] for one in table.columns if one.distinct == table.rows and label_rank(one) < 2]
    return min([*keys, *unique[:1]], key=len, default=[])


def cards(laws: Laws) -> tuple[str, int]:
    """Write the cards of the best laws, those with bad rows first. Also return how many there was room for."""
    key = key_columns(laws.table, (law.rule for law in laws.laws))
    written = markup.fitting((_card(laws, law, place, key) for place, law in enumerate(laws.laws)), CARD_BYTES)
    parts = []
    for is_broken, heading, kind in (
        (True, "Rules that some rows break", "broken"),
        (False, "Rules that no row breaks", "exact"),
    ):
        chosen = [
            one
            for one, law in zip(written, laws.laws, strict=False)
            if bool(law.violations) == is_broken and not law.fact.is_guard
        ]
        if chosen:
            parts.append(f'<h2>{heading}</h2><div class="{kind}">{"".join(chosen)}</div>')
    if guards := [one for one, law in zip(written, laws.laws, strict=False) if law.fact.is_guard]:
        parts.append(f'<h2>Rules about missing values and signs</h2><div class="exact">{"".join(guards)}</div>')
    if len(written) > PLOTS:
        parts.append(markup.note(f"Left out: the plots and bad rows of all but the best {PLOTS} rules."))
    if left_out := len(laws.laws) - len(written):
        parts.append(markup.note(f"Left out for lack of room: {counted(left_out, 'more rule')}."))
    return "".join(parts), len(written)


def _card(laws: Laws, law: Law, place: int, key: list[str]) -> str:
    remark, source = f"{evidence(law, laws.rows)} {caveat(law)}".strip(), Source.of(laws.table)
    if place >= PLOTS or law.fact.is_guard:
        return card(place, law.rule, remark)
    call = f"dodo.check(table, {str(law.rule)!r}).violating_rows()"
    hint = source.hint("check", str(law.rule), "--violations", "bad.csv", call=call)
    if law.queried:
        return card(place, law.rule, remark, queried_rows(source, law.queried, hint))
    checked = CheckedRule(source, laws.table, law.rule, law.found)
    return card(place, law.rule, remark, bad_rows(checked, key, hint), figure(checked))
