"""`dodo.check` with `in_database`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from dodo.checks.database_source import open_in_place
from dodo.checks.in_database import check_by_queries, rows_in_conflict
from dodo.checks.rules import RuleCheck
from dodo.reading.options import ReadOptions
from dodo.reports.text.query_checks import query_checks_text
from dodo.rules.rules_file import RulesFile


def check_in_database(
    source: Any, wanted: RulesFile, reading: ReadOptions, *, error: float | None, skip_nulls: bool,
    shown: Sequence[str], memory: int | None, keeps_rows: bool,
) -> tuple[list[RuleCheck], Callable[[], str], Callable[[], pl.DataFrame], tuple[Path, ...]]:  # fmt: skip
    """Return the verdicts, the functions that give the report and the rows, and the files that were read."""
    rules = [replace(rule, skip_nulls=rule.skip_nulls or skip_nulls) for rule in wanted.rules]
    with open_in_place(source, rules, wanted.settings, reading, memory) as opened:
        found = check_by_queries(opened, rules, error, shown, keeps_rows)
    found = [replace(one, rule=str(rule)) for one, rule in zip(found, wanted.rules, strict=True)]
    return [*found], partial(query_checks_text, found, shown), partial(rows_in_conflict, found), opened.files
