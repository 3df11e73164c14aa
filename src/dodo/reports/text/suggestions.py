"""The report of `suggest` gives each law in the notation and in words, with its evidence and its bad rows."""

import textwrap
from typing import Any

from dodo.checks.in_memory import details_of
from dodo.findings.short_list import Law, Laws
from dodo.kinds.order.order import Order
from dodo.kinds.order.sides import Relation
from dodo.notation.items import Item
from dodo.notation.names import json_text, listed, printable, quote
from dodo.reports.laws import caveat, evidence, suggested_limits, suggested_verdict
from dodo.reports.text.checks import examples_text
from dodo.reports.wording import WIDTH, counted, describe_table, flowed, section
from dodo.rules.rule import Rule
from dodo.rules.rules_file import METADATA_PREFIX, checksum
from dodo.tables.doubts import doubted_columns
from dodo.tables.ranked import RankedTable, stray_rows

_BAD_ROWS, _STRAY_CELLS = 3, 10


def suggestions_text(laws: Laws) -> str:
    """Write the report for a terminal."""
    table = laws.table
    lines = [describe_table(table)]
    for law in laws.laws:
        lines += ["", str(law.rule)]
        lines += [line for text in _explanation(law, table) for line in _wrapped(text, "    ", "    ")]
        if law.violations:
            lines += [
                f"      {line}" for line in examples_text(details_of(table, law.rule, law.found, _BAD_ROWS))
            ]
    lines += section(
        "Columns with at most one value, which new data may change", flowed([*map(quote, laws.constants)])
    )
    lines += section("Columns that are in no rule about order, since they may be misread", _doubts(table))
    lines += ["", suggested_verdict(laws), *suggested_limits(laws)]
    if laws.laws:
        lines.append(
            "To keep the rules, add -o FILE.rules. Then test new data with: dodo check TABLE --rules FILE.rules"
            if table.arguments
            else 'To keep the rules, call .write("FILE.rules"). Then: dodo.check(table, rules="FILE.rules")'
        )
    return "\n".join(lines) + "\n"


def laws_as_rules_file(laws: Laws, metadata: dict[str, Any]) -> str:
    """Write a rules file, with the evidence in comments."""
    table = laws.table
    ending = {name: metadata[name] for name in ("complete", "complete_up_to", "rules")}
    settings = {name: value for name, value in metadata.items() if name not in ending}
    lines = [METADATA_PREFIX + json_text(settings), ""]
    lines += _comments(
        f"Suggested for {describe_table(table)}.", suggested_verdict(laws), *suggested_limits(laws)
    )
    if laws.laws:
        lines += _comments("Delete the rules that need not hold, then run: dodo check TABLE --rules THIS_FILE")
    if any(law.rule.tolerance for law in laws.laws):
        lines += _comments(
            '"except" tolerates bad rows. Once they are mended, delete it to make the rule strict.'
        )
    for law in laws.laws:
        lines += ["", *_comments(*_explanation(law, table), *_row_numbers(law, table)), str(law.rule)]
    if laws.constants:
        lines += ["", *_comments("These columns have at most one value so far. Uncomment those that must.")]
        lines += [f"-- {_constant_rule(table, name)}" for name in laws.constants]
    text = "\n".join([*lines, "", ""])
    return f"{text}{METADATA_PREFIX}{json_text(ending | {'checksum': checksum(text)})}\n"


def _doubts(table: RankedTable) -> list[str]:
    lines = []
    for name, message in doubted_columns(table.doubts).items():
        lines += _wrapped(message, "", "  ")
        rows, position = stray_rows(table, name), table.positions[name]
        for row in rows[:_STRAY_CELLS].tolist():
            lines.append(f"    row {table.origin.numbers(row)}: {table.shown_cell(row, position)}")
        if len(rows) > _STRAY_CELLS:
            lines.append(f"    and {counted(len(rows) - _STRAY_CELLS, 'more row')}")
    return lines


def _explanation(law: Law, table: RankedTable) -> list[str]:
    return [text for text in (law.rule.sentence(), evidence(law, table.rows), caveat(law)) if text]


def _row_numbers(law: Law, table: RankedTable) -> list[str]:
    numbers = [*map(str, table.origin.numbers(law.found.rows[:_BAD_ROWS]))]
    if more := law.violations - len(numbers):
        numbers.append(f"{more:,} more")
    return [f"Broken by row{'s' if len(numbers) > 1 else ''} {listed(numbers)}."] if numbers else []


def _constant_rule(table: RankedTable, name: str) -> Rule:
    column = table.columns[table.positions[name]]
    return Rule(
        Order((), (), Relation.ORDERS, (Item(name),)), skip_nulls=bool(column.nulls and column.distinct)
    )


def _comments(*texts: str) -> list[str]:
    """Write each text as a comment. Further lines are indented, so that none can pass for metadata."""
    return [line for text in texts for line in _wrapped(text, "-- ", "--   ")]


def _wrapped(text: str, first: str, further: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=further,
        break_long_words=False,
        break_on_hyphens=False,
    )
