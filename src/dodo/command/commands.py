"""The subcommands. Each passes its flags to the library as keywords of the same names."""

import io
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout, suppress
from dataclasses import asdict
from typing import Any

import click

import dodo
from dodo.command.options import has_limits, null_order_option, reads_a_table, runs_a_search, with_options
from dodo.errors import UntestedRulesError
from dodo.notation.names import json_text
from dodo.results.destination import open_output

RULE_FAILS, STOPPED = 1, 3


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that the user gave, so that the library's defaults apply to the others."""
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value != ()
    }


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(dodo.__version__, prog_name="dodo")
def commands() -> None:
    """Find and check order dependencies: facts such as "sorted by order id is also sorted by date"."""


@commands.command()
@click.argument("source", metavar="TABLE")
@click.option("--algorithm", type=click.Choice(["complete", "ocd"]), help="The search.  [default: complete]")
@click.option("--max-context", type=int, metavar="N", help="Complete search: at most N columns in a context.")
@click.option("--max-length", type=int, metavar="N", help="ocd search: at most N columns in a rule.")
@click.option(
    "--error", type=float, metavar="FRACTION", help="Also find rules that fail for this share of rows."
)
@runs_a_search
@click.option(
    "--format",
    type=click.Choice(["text", "rules", "jsonl", "csv", "parquet", "html"]),
    help="text and html are for people; the others hold every rule.  [default: by the ending of -o, else text]",
)
@click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
@reads_a_table
def discover(source: str, output: str | None, **options: Any) -> int:
    """Find every order dependency of TABLE.

    \b
    dodo discover orders.csv
    dodo discover orders.csv --max-context 2 -o orders.rules
    """
    return _search(lambda **given: dodo.discover(source, **given), output, options)


@commands.command()
@click.argument("source", metavar="TABLE")
@click.option("--top", type=int, metavar="N", help="Only the best N rules.")
@click.option(
    "--max-context",
    type=int,
    metavar="N",
    help="At most N columns in a context.  [default: 2; 1 beyond 200 columns]",
)
@click.option(
    "--sample", type=int, metavar="ROWS", help="Propose rules on so many rows.  [default: for long tables]"
)
@click.option("--in-database", is_flag=True, help="Count by queries, in a database or on Parquet files.")
@runs_a_search
@click.option(
    "--format",
    type=click.Choice(["text", "rules", "jsonl", "html"]),
    help="rules is a file for dodo check.  [default: by the ending of -o, else text]",
)
@click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
@click.option(
    "--suspects", metavar="FILE", help="Write the cells that are probably wrong: .csv, .jsonl, .parquet."
)
@click.option(
    "--update", metavar="FILE.rules", help="Add the new rules to this file, and keep all that it has."
)
@reads_a_table
def suggest(source: str, output: str | None, **options: Any) -> int:
    """Find the few rules of TABLE that are real, and the cells that are probably wrong.

    \b
    dodo suggest orders.csv
    dodo suggest orders.csv -o orders.rules --suspects cells.csv
    dodo suggest orders.csv --update orders.rules
    """
    return _search(lambda **given: dodo.suggest(source, **given), output, options)


def _search(search: Callable[..., Any], output: str | None, options: dict[str, Any]) -> int:
    """Call `discover` or `suggest`, and return the exit code."""
    if options["threads"] and options["threads"] > 0:
        os.environ.setdefault("POLARS_MAX_THREADS", str(options["threads"]))  # it is read on import
    to_standard_output = output in (None, "-")
    if to_standard_output and options["format"] == "parquet" and sys.stdout.isatty():
        raise dodo.InputError("Parquet is not for a terminal; name a file with -o")
    sink = sys.stdout.buffer if to_standard_output else output
    with redirect_stdout(io.StringIO()):  # Ray prints pages of its logs when a node dies
        result = search(output=sink, progress=sys.stderr.isatty(), **_given(options))
    return 0 if result.complete else STOPPED


_format_option = click.option(
    "--format", type=click.Choice(["text", "jsonl"]), default="text", show_default=True
)
_dialect_option = click.option(
    "--dialect", metavar="NAME", help="duckdb, postgres, sqlite, mysql, spark, snowflake or bigquery."
)
_takes_rules = with_options(
    click.option("--rules", metavar="FILE", help="A file with one rule on each line."),
    click.option("--error", type=float, metavar="FRACTION", help="Tolerate violations in this share of rows."),
    click.option("--skip-nulls", is_flag=True, help="Leave out rows with a null in the rule's columns."),
)


def _print(lines: Iterable[str]) -> None:
    with suppress(BrokenPipeError), open_output(sys.stdout.buffer, ()) as sink:
        sink.writelines(f"{line}\n".encode() for line in lines)


@commands.command()
@click.argument("source", metavar="TABLE")
@_format_option
@reads_a_table
def schema(source: str, format: str, **options: Any) -> int:
    """Show how each column of TABLE is read, and why."""
    columns = dodo.schema(source, **_given(options))
    _print([str(columns)] if format == "text" else (json_text(asdict(column)) for column in columns))
    return 0


@commands.command()
@click.argument("source", metavar="TABLE")
@click.argument("rule", nargs=-1)
@_takes_rules
@click.option("--new", metavar="CONDITION", help="Check the rows that meet this SQL against all the others.")
@click.option("--show", metavar="A,B", help="Show these columns of the bad rows too, such as an id.")
@click.option("--violations", metavar="FILE", help="Write every bad row to a .csv, .jsonl or .parquet file.")
@click.option("--in-database", is_flag=True, help="Check by queries, in a database or on Parquet files.")
@click.option("--memory", metavar="SIZE", help="For the whole process, such as 4GB.  [default: half of all]")
@click.option(
    "--format",
    type=click.Choice(["text", "jsonl", "html"]),
    help="html is a page to pass on.  [default: by the ending of -o, else text]",
)
@click.option("-o", "--output", metavar="FILE", help="Write the report here. The text is printed all the same.")
@reads_a_table
def check(source: str, rule: tuple[str, ...], output: str | None, **options: Any) -> int:
    """Check rules on TABLE and show the rows that break them, counted from 1. Exits 1 if one fails.

    \b
    dodo check trips.csv '{van}: day -> km' '#row -> day'
    dodo check trips/ --rules trips.rules --new "day = '2025-03-01'"
    dodo check trips.csv --rules trips.rules -o today.html
    dodo check fleet.duckdb --table trips --rules trips.rules --in-database
    """
    output = None if output == "-" else output
    printed = "text" if output else options.pop("format") or "text"

    def show(result: "dodo.CheckResult") -> None:
        with suppress(BrokenPipeError):  # a closed pipe must not turn a failed check into a passed one
            result.write(sys.stdout.buffer, format=printed)

    try:
        result = dodo.check(source, *rule, output=output, **_given(options))
    except UntestedRulesError as error:
        if not all(one.untested for one in error.result):
            show(error.result)
        raise
    show(result)
    return 0 if result.holds else RULE_FAILS


@commands.command()
@click.argument("rule", nargs=-1)
@_takes_rules
@click.option("--to", type=click.Choice(["sql", "dbt"]), help="Statements, or tests for dbt.  [default: sql]")
@click.option("--table", required=True, metavar="NAME", help="The table; for dbt, a MODEL or SOURCE.TABLE.")
@click.option("--where", metavar="CONDITION", help="Only the rows that meet this, in DuckDB's SQL.")
@click.option("--new", metavar="CONDITION", help="Blame only the rows that meet this, in DuckDB's SQL.")
@_dialect_option
@null_order_option
@click.option("-o", "--output", metavar="PATH", help="Write here. For dbt, a folder or a project's folder.")
def export(rule: tuple[str, ...], output: str | None, **options: Any) -> int:
    """Write each rule as an SQL query that returns the rows in conflict, and none if the rule holds.

    \b
    dodo export 'order_id -> ordered' --to sql --table orders --dialect postgres
    dodo export --rules orders.rules --to dbt --table orders -o my_project
    """
    dodo.export(*rule, output=sys.stdout.buffer if output in (None, "-") else output, **_given(options))
    return 0


@commands.command("order-by")
@click.argument("source", metavar="TABLE")
@click.argument("order", required=False)
@_dialect_option
@_format_option
@reads_a_table
def order_by(source: str, order: str | None, format: str, **options: Any) -> int:
    """Shorten an ORDER BY list. Without one, show how TABLE is sorted, and the keys that sort most.

    \b
    dodo order-by orders.csv 'quarter, month, day desc'
    """
    answer = dodo.order_by(source, order, **_given(options))
    if isinstance(answer, dodo.OrderBy):
        orders = [("given", answer)]
    else:
        orders = [("current", answer.current)] if answer.current else []
        orders += [("suggested", one) for one in answer.suggested]
    fields = "given", "shortest", "rules", "also_sorted", "exact", "sql"
    _print([str(answer)] if format == "text" else (_record(one, fields, kind=kind) for kind, one in orders))
    return 0


@commands.command("sort-key")
@click.argument("source", metavar="TABLE")
@click.option("--filter", metavar="A,B", help="Aim at the fewest row groups read by filters on these columns.")
@click.option("--key", metavar="LIST", help='Measure and write this key, such as "a, b desc", and search none.')
@click.option("--row-group-size", type=int, metavar="N", help="Rows in each row group.  [default: 122880]")
@has_limits
@_format_option
@click.option("-o", "--output", metavar="FILE.parquet", help="Write the table here, sorted by the best key.")
@reads_a_table
def sort_key(source: str, format: str, **options: Any) -> int:
    """Find the sort keys that make TABLE smallest as Parquet, or let filters skip the most of it.

    \b
    dodo sort-key orders.parquet
    dodo sort-key orders.parquet --filter shipped,customer -o sorted.parquet
    """
    result = dodo.sort_key(source, **_given(options))
    now = {"current_bytes": result.current.bytes, "current_reads": result.current.reads}
    _print([str(result)] if format == "text" else (json_text(asdict(one) | now) for one in result))
    return 0 if result.complete else STOPPED


@commands.command("compile")
def compile_all() -> int:
    """Compile all that any command needs, so that none pauses for it. This suits images and CI caches."""
    from dodo.library.compilation import compile_kernels

    _print([compile_kernels()])
    return 0


def _record(item: object, fields: Iterable[str], **more: object) -> str:
    return json_text({field: getattr(item, field) for field in fields} | more)
