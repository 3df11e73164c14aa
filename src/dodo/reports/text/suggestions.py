"""The report of `suggest` gives each law in the notation and in words, with its evidence and its bad rows."""

import textwrap
from collections.abc import Sequence
from typing import Any

from dodo.checks.in_memory import details_of
from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.facts import Topic
from dodo.findings.short_list import Law, Laws
from dodo.findings.suspects import Suspect
from dodo.kinds.order.order import Order
from dodo.kinds.order.sides import Relation
from dodo.notation.items import Item
from dodo.notation.names import json_text, listed, printable, quote
from dodo.reports.laws import TOO_DIRTY, caveat, evidence, suggested_limits, suggested_verdict, too_dirty
from dodo.reports.suspects import strongest, suspect_text, suspects_evidence
from dodo.reports.text.checks import examples_text
from dodo.reports.wording import WIDTH, counted, describe_table, flowed, section
from dodo.rules.offered import marks
from dodo.rules.rule import Rule
from dodo.rules.rules_file import METADATA_PREFIX, checksum
from dodo.tables.doubts import doubted_columns
from dodo.tables.ranked import RankedTable, stray_rows

_BAD_ROWS, _STRAY_CELLS, _SUSPECTS = 3, 10, 8


def suggestions_text(laws: Laws, suspects: Sequence[Suspect]) -> str:
    """Write the report for a terminal."""
    table = laws.table
    lines = [describe_table(table, laws.rows), *_suspects(table, suspects)]
    for law, *reverse in _entries(laws.laws):
        lines += ["", "   and   ".join(str(one.rule) for one in (law, *reverse))]
        lines += [
            line for text in _explanation(law, laws.rows, reverse) for line in _wrapped(text, "    ", "    ")
        ]
        if law.violations and not law.fact.is_guard:
            details = law.queried or details_of(table, law.rule, law.found, _BAD_ROWS)
            lines += [f"      {line}" for line in examples_text(details, has_all_rows=not law.queried)]
    lines += section(TOO_DIRTY, [*map(printable, too_dirty(laws))])
    lines += section(
        "Columns with at most one value, which new data may change", flowed([*map(quote, laws.constants)])
    )
    lines += section("Columns that are in no rule about order, since they may be misread", _doubts(laws))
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
    lines += comments(
        f"Suggested for {describe_table(table, laws.rows)}.", suggested_verdict(laws), *suggested_limits(laws)
    )
    if laws.laws:
        lines += comments("Delete the rules that need not hold, then run: dodo check TABLE --rules THIS_FILE")
    if any(law.rule.tolerance for law in laws.laws):
        lines += comments(
            '"except" tolerates bad rows. Once they are mended, delete it to make the rule strict.'
        )
    if any("previous(" in str(law.rule) for law in laws.laws):
        lines += comments(
            "Rules with previous need the history, so check all of it and name the batch with --new."
        )
    lines += commented_rules(laws.laws, laws)
    if laws.too_dirty:
        lines += ["", *comments(f"{TOO_DIRTY}:", *too_dirty(laws))]
    if laws.constants:
        lines += ["", *comments("These columns have at most one value so far. Uncomment those that must.")]
        lines += [f"-- {_constant_rule(laws, name)}" for name in laws.constants]
    text = "\n".join([*lines, "", ""])
    ending["offered"] = " ".join(sorted({mark for law in laws.laws for mark in marks(law.rule)}))
    return f"{text}{METADATA_PREFIX}{json_text(ending | {'checksum': checksum(text)})}\n"


def commented_rules(some: Sequence[Law], laws: Laws) -> list[str]:
    """Return the lines of some laws in a rules file."""
    lines = []
    for law, *reverse in _entries(some):
        lines += ["", *comments(*_explanation(law, laws.rows, reverse), *_row_numbers(law, laws.table))]
        lines += [str(one.rule) for one in (law, *reverse)]
    return lines


def _entries(laws: Sequence[Law]) -> list[list[Law]]:
    """Put each exact dependency of one column on another together with its reverse, if that is exact too."""
    entries: dict[object, list[Law]] = {}
    for place, law in enumerate(laws):
        is_plain = law.fact.topic is Topic.DETERMINED and len(law.fact.columns) == 2 and not law.violations
        entries.setdefault(law.fact.columns if is_plain else place, []).append(law)
    return [*entries.values()]


def _suspects(table: RankedTable, suspects: Sequence[Suspect]) -> list[str]:
    values, shown, lines = ColumnValues(table), strongest(suspects, _SUSPECTS), []
    for one in shown:
        lines += [suspect_text(values, one), *_wrapped(suspects_evidence(table, one), "    ", "    ")]
    if more := len(suspects) - len(shown):
        lines.append(
            f"and {more:,} more; {'--suspects FILE.csv' if table.arguments else '.suspects()'} lists all"
        )
    return section(f"{counted(len(suspects), 'cell is', 'cells are')} probably wrong", lines)


def _doubts(laws: Laws) -> list[str]:
    table, lines = laws.table, []
    for name, message in doubted_columns(table.doubts).items():
        lines += _wrapped(message, "", "  ")
        if laws.queried_rows:  # the rows of a sample have no numbers
            continue
        rows, position = stray_rows(table, name), table.positions[name]
        for row in rows[:_STRAY_CELLS].tolist():
            lines.append(f"    row {table.origin.numbers(row)}: {table.shown_cell(row, position)}")
        if len(rows) > _STRAY_CELLS:
            lines.append(f"    and {counted(len(rows) - _STRAY_CELLS, 'more row')}")
    return lines


def _explanation(law: Law, rows: int, reverse: Sequence[Law]) -> list[str]:
    sentence = f"{law.rule.sentence()[:-1]}, and the other way round." if reverse else law.rule.sentence()
    return [text for text in (sentence, evidence(law, rows), caveat(law)) if text]


def _row_numbers(law: Law, table: RankedTable) -> list[str]:
    numbers = [*map(str, table.origin.numbers(law.found.rows[:_BAD_ROWS]))]
    if more := law.violations - len(numbers):
        numbers.append(f"{more:,} more")
    return (
        [f"Broken by row{'s' if len(numbers) > 1 else ''} {listed(numbers)}."]
        if numbers and not (law.fact.is_guard or law.queried)
        else []
    )


def _constant_rule(laws: Laws, name: str) -> Rule:
    column = laws.table.columns[laws.table.positions[name]]
    may_be_null = bool(laws.queried_rows or (column.nulls and column.distinct))
    return Rule(Order((), (), Relation.ORDERS, (Item(name),)), skip_nulls=may_be_null and bool(column.distinct))


def comments(*texts: str) -> list[str]:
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
