"""The report of a check says which rules fail, and on which rows."""

from dodo.checks.verdicts import Details, Verdicts
from dodo.reports.wording import aligned, counted, share

_DETAILED_RULES = 10
_LISTED_RULES = 30


def checks_text(verdicts: Verdicts) -> str:
    """Write the report for a terminal."""
    count, untested = len(verdicts.holds), [*verdicts.untested]
    passed = [place for place, holds in enumerate(verdicts.holds) if holds and count <= _LISTED_RULES]
    failed = [
        place for place, holds in enumerate(verdicts.holds) if not holds and place not in verdicts.untested
    ]
    lines = [f"ok    {_heading(verdicts, place, verdicts.details(place))}" for place in passed]
    for number, place in enumerate(failed[:_LISTED_RULES]):
        line = f"FAIL  {_heading(verdicts, place, details := verdicts.details(place))}"
        if number < _DETAILED_RULES:
            lines = [*_ended(lines), line, *(f"      {one}" for one in examples_text(details)), ""]
        else:
            lines.append(line)
    if len(failed) > _LISTED_RULES:
        lines.append(f"and {len(failed) - _LISTED_RULES:,} more; --format jsonl lists them all")
    lines += [f"?     {verdicts.verdict(place).rule}  (not tested)" for place in untested[:_LISTED_RULES]]
    if untested:
        summary = (
            f"{len(untested):,} of {counted(count, 'rule')} could not be tested, and {len(failed):,} failed."
        )
    elif failed:
        summary = f"{len(failed):,} of {counted(count, 'rule')} {'fails' if len(failed) == 1 else 'fail'}."
    else:
        summary = "The rule holds." if count == 1 else f"All {count:,} rules hold."
    return "\n".join([*_ended(lines), summary])


def examples_text(details: Details) -> list[str]:
    """Return aligned lines with the first rows that violate a rule, and the rows that they conflict with."""
    if not details.examples:
        return []
    rows = [["", *details.header, ""]]
    for cells, number, is_partner, place in details.examples:
        rows.append([f"  conflicts with row {number}" if is_partner else f"row {number}", *cells, place or ""])
    are_numbered = details.examples[0].number is not None
    lines = aligned(rows if are_numbered else [row[1:] for row in rows])
    if more := details.listed - sum(not example.is_partner for example in details.examples):
        lines.append(
            f"and {counted(more, 'more row')}{'; --format jsonl lists them all' if are_numbered else ''}"
        )
    return (
        [f"{counted(details.listed, 'step back', 'steps back')}:", *lines] if details.are_steps_back else lines
    )


def _heading(verdicts: Verdicts, place: int, details: Details) -> str:
    check = verdicts.verdict(place)
    extent = counted(check.compared, "new row" if verdicts.has_new_rows else "row")
    if count := details.at_least:
        extent = f"{counted(count, 'violation')} in {extent}, {share(count, check.compared)}"
        extent = f"at least {extent}" if check.violations is None else extent
        extent += ", tolerated" if check.holds else ""
    notes = [extent, details.remark] if details.remark else [extent]
    if details.set_aside:
        notes.append(f"{counted(details.set_aside, 'violation')} of the history set aside")
    return f"{check.rule}  ({'; '.join(notes)})"


def _ended(lines: list[str]) -> list[str]:
    return [*lines, ""] if lines and lines[-1] else lines
