"""The report of a check that a database made."""

from collections.abc import Sequence
from typing import Any

from dodo.checks.in_database import QueryCheck
from dodo.checks.rules import EXPLAINED_ROWS
from dodo.reports.text.checks import extent_text, verdicts_text
from dodo.reports.wording import aligned, counted, shown_value
from dodo.rules.names import quote
from dodo.sql.queries import counts_steps_back
from dodo.sql.scripts import STEPS_BACK
from dodo.tables.values import as_text


def query_checks_text(checks: Sequence[Any], shown: Sequence[str]) -> str:
    """Report on rules that a database checked."""

    def heading(check: QueryCheck) -> str:
        nouns = ("step back", "steps back") if counts_steps_back(check._parsed) else ("violation", "violations")
        return extent_text(check, check._in_conflict, *nouns, "row")

    def examples(check: QueryCheck) -> list[str]:
        names = [*dict.fromkeys([*shown, *check._parsed.columns])]
        columns = [*map(check._examples.get_column, names), *check._earlier.values()]
        texts = (as_text(column.head(EXPLAINED_ROWS)) for column in columns)
        rows = [[*map(shown_value, row)] for row in zip(*texts, strict=True)]
        header = [*map(quote, names), *(f"{quote(name)} before it" for name in check._earlier)]
        more = check.conflicting - len(rows)
        return aligned([header, *rows]) + [f"and {counted(more, 'more row')}"] * (more > 0)

    is_lenient = any(one.holds and one._in_conflict and counts_steps_back(one._parsed) for one in checks)
    return verdicts_text(checks, heading, examples, [*STEPS_BACK] * is_lenient)
