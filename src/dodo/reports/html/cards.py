"""Each law has a card, with its sentence, its evidence, its plot and its bad rows."""

from itertools import islice, zip_longest

from dodo.findings.short_list import Law, Laws
from dodo.reports.html import markup
from dodo.reports.html.plot import plot
from dodo.reports.html.plotted_rows import PlottedRows, plotted_rows
from dodo.reports.laws import caveat, evidence
from dodo.reports.wording import counted
from dodo.tables.ranked import RankedTable

_PLOTS = 60
_OPEN_ROWS, _LISTED_ROWS = 3, 50
_BYTES = 2_000_000


def cards(laws: Laws) -> tuple[str, int]:
    """Write the cards of the best laws, those with bad rows first. Also return how many there was room for."""
    written = markup.fitting((_card(laws, law, place) for place, law in enumerate(laws.laws)), _BYTES)
    parts = []
    for is_broken, heading, kind in (
        (True, "Rules that some rows break", "broken"),
        (False, "Rules that no row breaks", "exact"),
    ):
        chosen = [
            one
            for one, law in zip(written, laws.laws, strict=False)
            if bool(law.violations and not law.fact.is_guard) == is_broken
        ]
        if chosen:
            parts.append(f'<h2>{heading}</h2><div class="{kind}">{"".join(chosen)}</div>')
    if len(written) > _PLOTS:
        parts.append(markup.note(f"Left out: the plots and bad rows of all but the best {_PLOTS} rules."))
    if left_out := len(laws.laws) - len(written):
        parts.append(markup.note(f"Left out for lack of room: {counted(left_out, 'more rule')}."))
    return "".join(parts), len(written)


def _card(laws: Laws, law: Law, place: int) -> str:
    table = laws.table
    words = (
        f"<h3>{law.rule.sentence(markup.name)}</h3><p><code>{markup.text(str(law.rule))}</code></p>"
        f"{markup.note(f'{evidence(law, laws.rows)} {caveat(law)}'.strip())}"
    )
    figure = ""
    if place < _PLOTS and not (law.fact.is_guard or laws.queried_rows):
        shown = plotted_rows(table, law)
        words, figure = words + _bad_rows(table, law, shown), plot(table, law, shown)
    return f'<article id="rule{place + 1}"><div>{words}</div>{figure}</article>'


def _bad_rows(table: RankedTable, law: Law, shown: PlottedRows) -> str:
    if not shown.bad:
        return ""
    names = law.rule.columns
    head = f"<thead><tr><th>Row</th>{''.join(f'<th>{markup.text(name)}</th>' for name in names)}</tr></thead>"

    def line(kind: str, label: str, row: int, beside: int | None) -> str:
        cells = "".join(f"<td>{markup.value(table, name, row, beside)}</td>" for name in names)
        return f'<tr class="{kind}"><th>{label}{table.origin.numbers(row)}</th>{cells}</tr>'

    def grid(lines: list[str]) -> str:
        return f'<div class="scrolls"><table>{head}{"".join(lines)}</table></div>'

    pairs = [
        line("bad", "", row, partner)
        + ("" if partner is None else line("partner", f"{law.found.partner_role} ", partner, row))
        for row, partner in islice(zip_longest(shown.bad, shown.partners), _LISTED_ROWS)
    ]
    parts = [grid(pairs[:_OPEN_ROWS])]
    if more := pairs[_OPEN_ROWS:]:
        parts.append(f"<details><summary>{counted(len(more), 'more bad row')}</summary>{grid(more)}</details>")
    if left_out := law.violations - len(pairs):
        parts.append(
            markup.note(
                f"Left out: {counted(left_out, 'further bad row')}. dodo check --format jsonl lists all."
            )
        )
    return "".join(parts)
