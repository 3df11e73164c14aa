"""`dodo.export`, which writes rules as SQL."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Literal

from dodo.checks.database_source import table_as_stored
from dodo.checks.scripts import STRICTER, dbt_test, dbt_test_name, is_approximate, sql_script
from dodo.errors import InputError
from dodo.library.given_rules import gather_rules, rule_files
from dodo.notation.names import printable
from dodo.notation.tolerance import Tolerance, checked_error
from dodo.option_names import option
from dodo.reading.options import ReadOptions, require_choices
from dodo.reports.wording import counted
from dodo.results.destination import Output, open_output
from dodo.rules.rule import Rule
from dodo.sql.columns import SqlTable
from dodo.sql.dialects import dialect_named
from dodo.sql.expression import given_condition
from dodo.sql.translation import row_condition

log = logging.getLogger("dodo")


def export(
    *given: object,
    rules: str | os.PathLike[str] | Iterable[object] | None = None,
    to: Literal["sql", "dbt"] = "sql",
    table: str,
    dialect: str | None = None,
    error: float | None = None,
    skip_nulls: bool = False,
    where: str | None = None,
    new: str | None = None,
    null_order: Literal["smallest", "largest"] | None = None,
    output: Output | None = None,
) -> str:
    """Write each rule as a query that returns the rows in conflict, and none only if the rule holds.

    Args:
        *given, rules, error, skip_nulls: The rules and what they tolerate, as for `check`.
        to: "sql" for a statement for each rule, or "dbt" for tests that a dbt project can take in.
        table: The table's name, such as "sales.orders". For dbt, a model or a SOURCE.TABLE.
        dialect: "duckdb", which is the default, "postgres", "sqlite", "mysql", "spark", "snowflake" or
            "bigquery". The last two are untested.
        where: A condition in DuckDB's SQL. The rules are then about the rows that meet it.
        new: Such a condition for the new rows, which alone are blamed. SQL cannot do that for an order rule.
        null_order: As for `read_table`. The default is that of the rules file, or else "smallest".
        output: A path or a binary file to write to. For dbt, a path that does not end in .sql is a folder,
            or a project's folder, and gets a test for each rule.

    Returns:
        The statements, or for dbt one test of all the rules.

    Raises:
        InputError: A rule or an option is bad, or the dialect cannot express a rule.

    Example:
        >>> import dodo, sqlite3
        >>> query = dodo.export("ordered <= shipped", table="orders", dialect="sqlite")
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("create table orders as select 5 as ordered, 3 as shipped")
        >>> database.execute(query).fetchall()
        [(5, 3)]
    """
    require_choices("to", [to], ("sql", "dbt"))
    wanted, known, inputs = gather_rules(given, rules), dialect_named(dialect), rule_files(rules)
    error = checked_error(wanted.error if error is None else error)
    tolerance = Tolerance((100 * Decimal(repr(error))).normalize(), True) if error else None
    listed = [
        replace(rule, skip_nulls=rule.skip_nulls or skip_nulls, tolerance=rule.tolerance or tolerance)
        for rule in wanted.rules
    ]
    flags = ReadOptions(table=table, null_order=null_order)
    target = table_as_stored(SqlTable(known.table(table), known), wanted.settings, flags)
    # DuckDB reads an ordered category of a Parquet file as text.
    target = replace(target, label_orders={**wanted.settings.categories, **target.label_orders})
    known_names = [*target.types, *target.label_orders]
    listed = [rule.spelled(known_names) for rule in listed]
    chosen, are_new = (
        None if text is None else row_condition(target, given_condition(keyword, text).spelled(known_names))
        for keyword, text in (
            ("where", (wanted.settings.where or None) if where is None else where),
            ("new", new),
        )
    )
    target = replace(target, where=chosen, new=are_new)
    text = sql_script(target, listed) if to == "sql" else dbt_test(target, table, listed)
    if to == "dbt" and isinstance(output, str | os.PathLike) and Path(output).suffix != ".sql":
        _write_tests(Path(output), target, table, listed, inputs)
    elif output is not None:
        with open_output(output, inputs) as sink:
            sink.write(("\n".join(map(printable, text.split("\n"))) if sink.isatty() else text).encode())
    if any(is_approximate(target, rule) for rule in listed):
        log.info(" ".join(STRICTER))
    return text


def _write_tests(folder: Path, table: SqlTable, model: str, rules: Sequence[Rule], inputs: list[Path]) -> None:
    """Write a file for each rule. Tests of earlier exports are named, since they may have been edited."""
    try:
        if (project := folder / "dbt_project.yml").is_file():
            if re.search(rb"(?m)^test-paths:(?![^:]*(?<![\w/-])tests(?![\w/-]))", project.read_bytes()):
                raise InputError(f"{project} has its own test-paths; name that folder with {option('output')}")
            folder = folder / "tests" / "dodo"
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot write {folder}: {error.strerror}; choose another with {option('output')}"
        ) from None
    files: dict[Path, list[Rule]] = {}
    for rule in dict.fromkeys(rules):  # those that differ only in their tolerance share a test
        files.setdefault(folder / f"{dbt_test_name(model, rule)}.sql", []).append(rule)
    for file, own in files.items():
        with open_output(file, inputs) as sink:
            sink.write(dbt_test(table, model, own).encode())
    log.info(f"wrote {counted(len(files), 'test')} to {folder}")
    if older := sorted({*folder.glob(f"{dbt_test_name(model)}*.sql")} - {*files}):
        names = ", ".join(file.name for file in older)
        log.warning(
            f"{folder} also has tests of other rules for this table; delete those that are outdated: {names}"
        )
