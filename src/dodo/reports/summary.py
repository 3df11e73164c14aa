"""A screen or two about what a search found."""

from itertools import islice

from dodo.notation import name_list, quote
from dodo.reports.highlights import Highlight, choose_highlights
from dodo.reports.wording import aligned, counted, describe_table, flowed, section, share
from dodo.results.findings import Findings
from dodo.searches.complete import CompleteSearch

_LINES = 12  # of a section


def summary(findings: Findings) -> str:
    table, search = findings.table, findings.search
    constant = [quote(column.name) for column in table.columns if column.distinct + (column.nulls > 0) == 1]
    lines = [describe_table(table), *section("Constant columns", flowed(constant))]
    lines += (
        _complete_sections(findings, search) if isinstance(search, CompleteSearch) else _ocd_sections(findings)
    )
    lines += ["", f"{counted(findings.ledger.found, 'rule')} in all. {coverage(findings)}"]
    if findings.ledger.found:
        lines.append(
            "To get every rule, add --format rules, or -o with a .rules, .jsonl, .csv or .parquet file."
        )
    return "\n".join(lines) + "\n"


def coverage(findings: Findings) -> str:
    size, is_ocd = findings.complete_up_to, findings.plan.algorithm == "ocd"
    if size is None:
        return "The ocd search finished; it does not try every rule." if is_ocd else "The search is complete."
    extent = f"{'rules' if is_ocd else 'contexts'} of up to {counted(size, 'column')}"
    if findings.complete:
        return f"The search covered {extent}."
    if size < is_ocd:
        return "The search was stopped before it had finished even the shortest rules."
    return f"The search was stopped early: it is complete for {extent}."


def _complete_sections(findings: Findings, search: CompleteSearch) -> list[str]:
    chosen, rows = choose_highlights(findings, search, _LINES), findings.table.rows
    keys = [quote(key[0]) if len(key) == 1 else f"({name_list(key)})" for key in chosen.keys]
    alike = [line for items in chosen.alike for line in flowed([*map(str, items)], " <-> ", most_lines=2)]
    best = "best" if chosen.weighed_all else "best of the shortest"
    return [
        *section("Keys: no two rows share a value", flowed(keys, most_lines=2) if rows > 1 else []),
        *section("Columns that sort alike", alike, _LINES),
        *section(
            "Which column orders which: sorted by the left is sorted by the right",
            _plain(chosen.orders),
            _LINES,
        ),
        *section("Columns that never disagree: one order suits both", _plain(chosen.compatible), _LINES // 2),
        *section(
            f"Among rows that agree on the {{context}}: the {best} rules, and how many rows each constrains",
            aligned([(f"{share(one.rows, rows):>4}", str(one.rule), _doubt(one)) for one in chosen.in_context]),
        ),
    ]


def _plain(highlights: list[Highlight]) -> list[str]:
    return aligned([(str(highlight.rule), _doubt(highlight)) for highlight in highlights])


def _doubt(highlight: Highlight) -> str:
    return f"probably chance: {highlight.doubt}" if highlight.doubt else ""


def _ocd_sections(findings: Findings) -> list[str]:
    headings = {
        "equivalent": "Columns that sort alike",
        "orders": "Sorted by the left is sorted by the right: the shortest rules",
        "compatible": "One order suits both sides: the shortest rules",
    }
    shortest = list(islice(findings.dependencies(), 5000))
    lines = []
    for kind, heading in headings.items():
        lines += section(heading, [str(one) for one in shortest if one.kind == kind][:_LINES])
    return lines
