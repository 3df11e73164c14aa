"""The report of a check says which rules fail, and on which rows."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from dodo.checks.rules import EXPLAINED_ROWS, RuleCheck
from dodo.notation.names import printable, quote
from dodo.reports.wording import aligned, counted, share, shown_value
from dodo.rules.rule import SECONDS, Within
from dodo.tables.ranked import RankedTable

_DETAILED_RULES = 10
_LISTED_RULES = 30


def checks_text(table: RankedTable, checks: Sequence[RuleCheck], shown: Sequence[str] = ()) -> str:
    """Report on rules that DODO checked itself. `shown` names columns to show beside those of each rule."""
    noun = "row" if table.is_new is None else "new row"

    def heading(check: RuleCheck) -> str:
        notes = [extent_text(check, check.violations, "violation", "violations", noun)]
        if check._parsed.within:
            notes.append(_largest_step(table, check))
        if table.is_new is not None and check._found.set_aside:
            notes.append(f"{counted(check._found.set_aside, 'violation')} of the history set aside")
        return "; ".join(notes)

    return verdicts_text(checks, heading, lambda check: violating_rows_text(table, check, shown=shown), [])


def verdicts_text(
    checks: Sequence[RuleCheck],
    heading: Callable[[Any], str],
    details: Callable[[Any], list[str]],
    notes: list[str],
) -> str:
    untested = [check for check in checks if check.untested]
    failed = [check for check in checks if not check.holds and not check.untested]
    passed = [check for check in checks if check.holds and len(checks) <= _LISTED_RULES]
    lines = [f"ok    {check.rule}  ({heading(check)})" for check in passed]
    for place, check in enumerate(failed[:_LISTED_RULES]):
        line = f"FAIL  {check.rule}  ({heading(check)})"
        if place < _DETAILED_RULES:
            lines += [""] * bool(lines and lines[-1]) + [line, *(f"      {one}" for one in details(check)), ""]
        else:
            lines.append(line)
    if len(failed) > _LISTED_RULES:
        lines.append(f"and {len(failed) - _LISTED_RULES:,} more; --format jsonl lists them all")
    lines += [f"?     {check.rule}  (not tested)" for check in untested[:_LISTED_RULES]]
    if untested:
        verdict = f"{len(untested):,} of {counted(len(checks), 'rule')} could not be tested, and "
        verdict += f"{len(failed):,} failed."
    elif failed:
        verdict = (
            f"{len(failed):,} of {counted(len(checks), 'rule')} {'fails' if len(failed) == 1 else 'fail'}."
        )
    else:
        verdict = "The rule holds." if len(checks) == 1 else f"All {len(checks):,} rules hold."
    return "\n".join([*lines, *[""] * bool(lines and lines[-1]), *notes, verdict])


def extent_text(check: RuleCheck, count: int, fault: str, faults: str, row: str) -> str:
    if not count:
        return counted(check.compared, row)
    part = f"{counted(count, fault, faults)} in {counted(check.compared, row)}"
    return f"{part}, {share(count, check.compared)}{', tolerated' * check.holds}"


def _largest_step(table: RankedTable, check: RuleCheck) -> str:
    step, within = check._found.largest_step, check._parsed.within
    if step is None or within is None:
        return "no value steps back"
    unit = within.unit
    if table.columns[table.positions[check._parsed.right[0].column or ""]].type not in ("integer", "number"):
        unit = next((name for name, seconds in reversed(SECONDS.items()) if step.size >= seconds), "second")
    size = step.size / SECONDS[unit] if unit else step.size
    size = Decimal(f"{size:.4g}") if unit and size != size.to_integral_value() else size
    return f"the largest step back is {Within(size.normalize(), unit)}, at row {table.origin.numbers(step.row)}"


def violating_rows_text(
    table: RankedTable, check: RuleCheck, most: int = EXPLAINED_ROWS, shown: Sequence[str] = ()
) -> list[str]:
    """Return aligned lines with the first rows that violate a rule, and the rows that they conflict with.

    Conflicting rows are known for the first five only, and a comparison has none.
    """
    if not check.violations:
        return []
    names, origin = [*dict.fromkeys([*shown, *check._parsed.columns])], table.origin
    positions = [table.positions[name] for name in names]

    def cells(label: str, row: int) -> list[str]:
        line = [f"{label} {origin.numbers(row)}", *(_cell(table, row, position) for position in positions)]
        if origin.files:
            file, within = origin.in_files(row)
            line.append(f"{printable(origin.files[file])}, row {within}")
        return line

    found = check._found
    rows, first = [["", *map(quote, names), *[""] * bool(origin.files)]], found.rows[:most].tolist()
    for place, row in enumerate(first):
        rows.append(cells("row", row))
        if place < len(found.partners):
            rows.append(cells("  conflicts with row", found.partners[place]))
    more = check.violations - len(first)
    return aligned(rows) + [f"and {counted(more, 'more row')}; --format jsonl lists them all"] * (more > 0)


def _cell(table: RankedTable, row: int, position: int) -> str:
    column, rank = table.columns[position], int(table.ranks[row, position])
    if table.values[position] is not None:
        return shown_value(table.value(position, rank), column)
    return shown_value(None, column) if column.nulls and rank == table.null_rank(position) else "(not kept)"
