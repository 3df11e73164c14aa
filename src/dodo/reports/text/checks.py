"""The report of a check says which rules fail, and on which rows."""

from collections.abc import Sequence

from dodo.checks.rules import RuleCheck
from dodo.reports.wording import aligned, counted, share, shown_value
from dodo.rules.names import quote
from dodo.tables.ranked import RankedTable

_DETAILED_RULES = 10
_LISTED_RULES = 30


def checks_text(table: RankedTable, checks: Sequence[RuleCheck]) -> str:
    failed = [check for check in checks if not check.holds]
    lines = (
        [f"ok    {_heading(check)}" for check in checks if check.holds] if len(checks) <= _LISTED_RULES else []
    )
    for place, check in enumerate(failed[:_LISTED_RULES]):
        if place < _DETAILED_RULES:
            lines += [""] * bool(lines and lines[-1]) + [f"FAIL  {_heading(check)}"]
            lines += [*(f"      {line}" for line in violating_rows_text(table, check)), ""]
        else:
            lines.append(f"FAIL  {_heading(check)}")
    if len(failed) > _LISTED_RULES:
        lines.append(f"and {len(failed) - _LISTED_RULES:,} more; --format jsonl lists them all")
    if failed:
        verdict = (
            f"{len(failed):,} of {counted(len(checks), 'rule')} {'fails' if len(failed) == 1 else 'fail'}."
        )
    else:
        verdict = "The rule holds." if len(checks) == 1 else f"All {len(checks):,} rules hold."
    return "\n".join([*lines, *[""] * bool(lines and lines[-1]), verdict])


def _heading(check: RuleCheck) -> str:
    if not check.violations:
        return f"{check.rule}  ({counted(check.compared, 'row')})"
    part = f"{counted(check.violations, 'violation')} in {counted(check.compared, 'row')}"
    return f"{check.rule}  ({part}, {share(check.violations, check.compared)}{', tolerated' * check.holds})"


def violating_rows_text(table: RankedTable, check: RuleCheck, most: int = 5) -> list[str]:
    """Return aligned lines with the first rows that violate a rule, and the rows that they conflict with.

    Conflicting rows are known for the first five only, and a comparison has none.
    """
    if not check.violations:
        return []
    names = check._parsed.columns
    positions = [table.positions[name] for name in names]

    def cells(label: str, row: int) -> list[str]:
        return [f"{label} {row + 1}", *(_cell(table, row, position) for position in positions)]

    rows, shown = [["", *map(quote, names)]], check._rows[:most].tolist()
    for place, row in enumerate(shown):
        rows.append(cells("row", row))
        if place < len(check._partners):
            rows.append(cells("  conflicts with row", check._partners[place]))
    more = check.violations - len(shown)
    return aligned(rows) + [f"and {counted(more, 'more row')}; --format jsonl lists them all"] * (more > 0)


def _cell(table: RankedTable, row: int, position: int) -> str:
    column, rank = table.columns[position], int(table.ranks[row, position])
    if table.values[position] is not None:
        return shown_value(table.value(position, rank), column)
    return shown_value(None, column) if column.nulls and rank == table.null_rank(position) else "(not kept)"
