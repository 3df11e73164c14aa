"""The report of a check says which rules fail, and on which rows."""

from dataclasses import replace

from dodo.checks.verdicts import Details, Verdicts
from dodo.notation.names import printable
from dodo.reports.wording import aligned, counted, share
from dodo.rules.rule import Rule

_DETAILED_RULES = 10
_LISTED_RULES = 30


def checks_text(verdicts: Verdicts) -> str:
    """Write the report for a terminal."""
    rules, count, broken, untested = verdicts.rules, len(verdicts.holds), verdicts.broken, [*verdicts.untested]
    passed = [place for place, holds in enumerate(verdicts.holds) if holds and count <= _LISTED_RULES]
    lines = [f"ok    {_heading(verdicts, place, verdicts.details(place))}" for place in passed]
    for number, place in enumerate(broken[:_LISTED_RULES]):
        details = verdicts.details(place)
        line = f"{'WARN' if rules[place].warn else 'FAIL'}  {_heading(verdicts, place, details)}"
        if number < _DETAILED_RULES:
            lines = [*_ended(lines), line, *(f"      {one}" for one in _explanation(rules[place], details)), ""]
        else:
            lines.append(line)
    if len(broken) > _LISTED_RULES:
        lines.append(f"and {len(broken) - _LISTED_RULES:,} more; --format jsonl lists them all")
    for place in untested[:_LISTED_RULES]:
        lines.append(f"?     {rules[place]}  (not tested)")
        if rules[place].warn:  # for any other rule, an error gives the cause
            lines.append(f"      {printable(verdicts.untested[place])}")
    return "\n".join([*_ended(lines), checks_verdict(verdicts)])


def checks_verdict(verdicts: Verdicts) -> str:
    """Say how many rules fail."""
    rules, count, broken, untested = verdicts.rules, len(verdicts.holds), verdicts.broken, verdicts.untested
    failed, unknown = (sum(not rules[place].warn for place in places) for places in (broken, untested))
    warnings = len(broken) + len(untested) - failed - unknown
    if unknown:
        summary = f"{unknown:,} of {counted(count, 'rule')} could not be tested, and {failed:,} failed."
    elif failed:
        summary = f"{failed:,} of {counted(count, 'rule')} {'fails' if failed == 1 else 'fail'}."
    elif warnings:
        summary = "No rule fails."
    else:
        summary = "The rule holds." if count == 1 else f"All {count:,} rules hold."
    if warnings:
        summary += f" {warnings:,} {'gives' if warnings == 1 else 'give'} a warning."
    return summary


def _explanation(rule: Rule, details: Details) -> list[str]:
    lines = examples_text(details)
    if rule.body.needs_sentence:
        lines.insert(0, f"Expected: {printable(rule.sentence())}")
    if details.are_blocks and (body := rule.body.row_by_row()):
        lines.append("The rule fails by whole blocks of rows, as after a revision or a reset.")
        lines.append(f"To blame only the rows that step back: {replace(rule, body=body, tolerance=None)}")
    return lines


def examples_text(details: Details, has_all_rows: bool = True) -> list[str]:
    """Return aligned lines with the first rows that violate a rule, and the rows that they conflict with.

    `has_all_rows` says whether the records of the run list every row that has a number.
    """
    if not details.examples:
        return []
    rows = [["", *details.header, ""]]
    for cells, number, role, note in details.examples:
        rows.append([f"  {role} row {number}" if role else f"row {number}", *cells, note or ""])
    are_numbered = details.examples[0].number is not None
    lines = aligned(rows if are_numbered else [row[1:] for row in rows])
    if more := details.listed - sum(not example.role for example in details.examples):
        hint = "; --format jsonl lists them all" if are_numbered and has_all_rows else ""
        lines.append(f"and {counted(more, 'more row')}{hint}")
    return (
        [f"{counted(details.listed, 'step back', 'steps back')}:", *lines] if details.are_steps_back else lines
    )


def _heading(verdicts: Verdicts, place: int, details: Details) -> str:
    return f"{verdicts.rules[place]}  ({extent(verdicts, place, details)})"


def extent(verdicts: Verdicts, place: int, details: Details) -> str:
    """Say how many rows a rule compared, and how many violate it."""
    check = verdicts.verdict(place)
    extent = counted(check.compared, "new row" if verdicts.has_new_rows else "row")
    if count := details.at_least:
        extent = f"{counted(count, 'violation')} in {extent}, {share(count, check.compared)}"
        extent = f"at least {extent}" if check.violations is None else extent
        extent += ", tolerated" if check.holds else ""
    notes = [extent, details.remark] if details.remark else [extent]
    if details.set_aside:
        notes.append(f"{counted(details.set_aside, 'violation')} of the history set aside")
    return "; ".join(notes)


def _ended(lines: list[str]) -> list[str]:
    return [*lines, ""] if lines and lines[-1] else lines
