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
            lines += [*(f"      {line}" for line in _rows(table, check)), ""]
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


def _rows(table: RankedTable, check: RuleCheck) -> list[str]:
    names = check._parsed.columns
    positions = [table.positions[name] for name in names]

    def cells(label: str, row: int) -> list[str]:
        values = (
            shown_value(table.value(at, int(table.ranks[row, at])), table.columns[at]) for at in positions
        )
        return [f"{label} {row + 1}", *values]

    rows = [["", *map(quote, names)]]
    for row, partner in zip(map(int, check._rows), check._partners, strict=False):
        rows += [cells("row", row), cells("  conflicts with row", partner)]
    more = check.violations - len(check._partners)
    return aligned(rows) + [f"and {counted(more, 'more row')}; --format jsonl lists them all"] * (more > 0)
