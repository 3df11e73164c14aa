"""The summary says in a screen or two what a search found."""

import shlex

from dodo.findings.highlights import Highlights, choose_highlights
from dodo.findings.ranking import Highlight
from dodo.reports.wording import aligned, counted, describe_table, flowed, section, share
from dodo.results.result_set import ResultSet
from dodo.rules.names import name_list, printable, quote
from dodo.rules.tolerance import allowed_violations
from dodo.tables.ranked import RankedTable

_LINES = 12  # of a section


def highlights_of(results: ResultSet, table: RankedTable) -> Highlights | None:
    """Choose the rules to show, or return None for the ocd search, whose shortest rules are shown."""
    return choose_highlights(results, table, results.classes, _LINES) if results.classes else None


def summary(results: ResultSet) -> str:
    """Write the summary. Without the table no rule can be judged, so it then lists the first."""
    if results.table is not None:
        return summary_of(results, results.table, highlights_of(results, results.table))
    count = results.coverage.rules
    state = coverage(results) if results.coverage.complete else "The search may have found more."
    first = section("The first rules", [*map(str, results.dependencies(0, _LINES))])
    return "\n".join([f"{printable(results.heading.name)}: {counted(count, 'rule')}. {state}", *first]) + "\n"


def summary_of(results: ResultSet, table: RankedTable, chosen: Highlights | None) -> str:
    error, count = results.heading.settings["error"], results.coverage.rules
    constant = [quote(column.name) for column in table.columns if column.distinct + (column.nulls > 0) == 1]
    lines = [
        describe_table(table),
        *(_near_miss_section(table, error, chosen.near_misses) if chosen else []),
        *section("Constant columns", flowed(constant)),
    ]
    lines += _complete_sections(table.rows, chosen) if chosen else _ocd_sections(results)
    tolerance = (
        f", each broken by at most {counted(allowed_violations(error, table.rows), 'row')}" if error else ""
    )
    lines += ["", f"{counted(count, 'rule')} in all{tolerance}. {coverage(results)}"]
    if count:
        lines.append(
            "To get every rule, add --format rules, or -o with a .rules, .jsonl, .csv or .parquet file."
        )
    return "\n".join(lines) + "\n"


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


def _complete_sections(rows: int, chosen: Highlights) -> list[str]:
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
            aligned(
                [(f"{share(one.rows, rows):>4}", str(one.rule), _caveat(one)) for one in chosen.in_context]
            ),
        ),
    ]


def _near_miss_section(table: RankedTable, error: float | None, near_misses: list[Highlight]) -> list[str]:
    if not near_misses:
        return ["", "No rule was found that nearly holds."] if error else []
    lines = aligned(
        [(f"{counted(one.fact.violations, 'row'):>10}", str(one.rule), _caveat(one)) for one in near_misses]
    )
    rule, arguments = str(near_misses[0].rule), table.arguments
    command = (
        shlex.join(["dodo", "check", arguments[0], rule, *arguments[1:]])
        if arguments
        else f"dodo.check(table, {rule!r})"
    )
    heading = "Rules that nearly hold, with the rows that break each"
    return [*section(heading, lines), f"To see the rows of the first: {printable(command)}"]


def _plain(highlights: list[Highlight]) -> list[str]:
    return aligned([(str(highlight.rule), _caveat(highlight)) for highlight in highlights])


def _caveat(highlight: Highlight) -> str:
    return f"probably chance: {highlight.caveat}" if highlight.caveat else ""


def _ocd_sections(results: ResultSet) -> list[str]:
    headings = {
        "equivalent": "Columns that sort alike",
        "orders": "Sorted by the left is sorted by the right: the shortest rules",
        "compatible": "One order suits both sides: the shortest rules",
    }
    shortest = list(results.dependencies(0, 5000))
    lines = []
    for kind, heading in headings.items():
        lines += section(heading, [str(one) for one in shortest if one.kind == kind][:_LINES])
    return lines
