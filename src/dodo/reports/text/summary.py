"""The summary says in a screen or two what a search found."""

import shlex

from dodo.findings.discovered import discovered_laws
from dodo.findings.facts import Topic
from dodo.findings.short_list import Law
from dodo.notation.names import name_list, printable, quote
from dodo.notation.tolerance import allowed_violations
from dodo.reports.laws import discovered_limits, discovered_verdict
from dodo.reports.wording import aligned, counted, describe_table, flowed, section
from dodo.results.result_set import ResultSet
from dodo.tables.ranked import RankedTable

_FIRST_RULES = 12
_NEAR_RULES, _EXACT_RULES = 10, 30


def summary(results: ResultSet) -> str:
    """Write the summary. Without the table no rule can be judged, so it then lists the first."""
    lines = _first_rules(results) if results.table is None else _laws(results, results.table)
    return "\n".join(lines) + "\n"


def coverage(results: ResultSet) -> str:
    """Say in one sentence how far the search of `discover` got."""
    size, is_ocd = results.coverage.complete_up_to, results.heading.settings.get("algorithm") == "ocd"
    if size is None:
        return "The ocd search finished; it does not try every rule." if is_ocd else "The search is complete."
    extent = f"{'rules' if is_ocd else 'contexts'} of up to {counted(size, 'column')}"
    if results.coverage.complete:
        return f"The search covered {extent}."
    if size < is_ocd:
        return "The search was stopped before it had finished even the shortest rules."
    return f"The search was stopped early: it is complete for {extent}."


def _first_rules(results: ResultSet) -> list[str]:
    state = coverage(results) if results.coverage.complete else "The search may have found more."
    return [
        f"{printable(results.heading.name)}: {counted(results.coverage.rules, 'rule')}. {state}",
        *section("The first rules", [*map(str, results.dependencies(0, _FIRST_RULES))]),
    ]


def _laws(results: ResultSet, table: RankedTable) -> list[str]:
    laws = discovered_laws(results, table)
    error, count = results.heading.settings["error"], results.coverage.rules
    near = [law for law in laws.laws if law.violations]
    exact = [law for law in laws.laws if not law.violations]
    keys = [law.rule.columns for law in exact if law.fact.key]
    orders = [law for law in exact if not law.fact.key]
    constant = [quote(column.name) for column in table.columns if column.distinct == 1 and not column.nulls]
    empty = [quote(column.name) for column in table.columns if not column.distinct]

    lines = [describe_table(table), *_near_section(table, near)]
    if error and laws.laws and not near:
        lines += ["", "None of the rules below is broken by any row."]
    lines += section("Constant columns", flowed(constant, most_lines=3))
    lines += section("Empty columns", flowed(empty, most_lines=2))
    written_keys = [quote(key[0]) if len(key) == 1 else f"({name_list(key)})" for key in keys]
    lines += section(Topic.KEYS.value, flowed(written_keys, most_lines=2))
    for topic in Topic:
        chosen = [law for law in orders[:_EXACT_RULES] if law.fact.topic == topic]
        lines += section(topic.value, aligned([(str(law.rule), _caveat(law)) for law in chosen]))

    lines += ["", discovered_verdict(laws, results), *discovered_limits(laws)]
    if cut := len(orders[_EXACT_RULES:]):
        lines.append(f"This summary leaves out the {cut:,} weakest of the exact ones; -o report.html has more.")
    tolerance = (
        f", each broken by at most {counted(allowed_violations(error, table.rows), 'row')}" if error else ""
    )
    lines.append(f"{counted(count, 'rule')} in all{tolerance}. {coverage(results)}")
    if count:
        lines.append(
            "To get every rule, add --format rules, or -o with a .rules, .jsonl, .csv or .parquet file."
        )
    return [*lines, f"For rules that a few bad rows or nulls hide, in plain words: {_call(table, 'suggest')}"]


def _near_section(table: RankedTable, near: list[Law]) -> list[str]:
    if not near:
        return []
    rows = [(f"{counted(law.violations, 'row'):>10}", str(law.rule), _caveat(law)) for law in near]
    return [
        *section("Rules that nearly hold, with the rows that break each", aligned(rows), _NEAR_RULES),
        f"To see the rows of the first: {_call(table, 'check', str(near[0].rule))}",
    ]


def _caveat(law: Law) -> str:
    return f"-- perhaps only within one {law.period}" if law.period else ""


def _call(table: RankedTable, command: str, *rules: str) -> str:
    """Write a command that reads the table as it was read, or a call of the library if it is a frame."""
    if not table.arguments:
        return f"dodo.{command}({', '.join(['table', *map(repr, rules)])})"
    return printable(shlex.join(["dodo", command, table.arguments[0], *rules, *table.arguments[1:]]))
