"""The report of a check that a database made."""

from collections.abc import Sequence
from typing import Any

from dodo.checks.in_database import QueryCheck
from dodo.checks.rules import EXPLAINED_ROWS
from dodo.kinds.order.sql import counts_steps_back
from dodo.notation.names import quote
from dodo.reports.text.checks import extent_text, verdicts_text
from dodo.reports.wording import aligned, counted, shown_value
from dodo.tables.values import as_text


def query_checks_text(checks: Sequence[Any], shown: Sequence[str]) -> str:
    """Report on rules that a database checked."""

    def heading(check: QueryCheck) -> str:
        extent = extent_text(check, check._at_least, "violation", "violations", "row")
        return f"at least {extent}" if check.violations is None else extent

    def examples(check: QueryCheck) -> list[str]:
        names = [*dict.fromkeys([*shown, *check._parsed.columns])]
        columns = [*map(check._examples.get_column, names), *check._earlier.values()]
        texts = (as_text(column.head(EXPLAINED_ROWS)) for column in columns)
        rows = [[*map(shown_value, row)] for row in zip(*texts, strict=True)]
        header = [*map(quote, names), *(f"{quote(name)} before it" for name in check._earlier)]
        more = check.conflicting - len(rows)
        lines = aligned([header, *rows])
        if more > 0:
            lines.append(f"and {counted(more, 'more row')}")
        if counts_steps_back(check._parsed):
            lines.insert(0, f"{counted(check.conflicting, 'step back', 'steps back')}:")
        return lines

    return verdicts_text(checks, heading, examples, [])
