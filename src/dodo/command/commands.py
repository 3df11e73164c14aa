"""The subcommands and their options."""

import io
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Any

import click

import dodo
from dodo.command.reading import reads_a_table
from dodo.notation import json_text

STOPPED = 3


def _given(options: dict[str, Any]) -> dict[str, Any]:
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
@click.argument("table")
@click.option("--algorithm", type=click.Choice(["complete", "ocd"]), help="The search.  [default: complete]")
@click.option("--max-context", type=int, metavar="N", help="Complete search: at most N columns in a context.")
@click.option("--max-length", type=int, metavar="N", help="ocd search: at most N columns in a rule.")
@click.option(
    "--time-limit", type=float, metavar="SECONDS", help="Stop then, write what was found, and exit 3."
)
@click.option("--threads", type=int, metavar="N", help="[default: all cores]")
@click.option("--checkpoint", metavar="FILE", help="Keep progress here; the same command goes on from it.")
@click.option("--ray", metavar="ADDRESS", help="Run on the Ray cluster whose head is at HOST:PORT.")
@click.option(
    "--peer-timeout", type=float, metavar="SECONDS", help="Replace a peer silent for so long.  [default: 30]"
)
@click.option(
    "--replication-interval",
    type=float,
    metavar="SECONDS",
    help="Between copies of a peer's queue.  [default: 1]",
)
@click.option(
    "--format",
    type=click.Choice(["text", "rules", "jsonl", "csv", "parquet"]),
    help="text is a summary; the others hold every rule.  [default: by the ending of -o, else text]",
)
@click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
@reads_a_table
def discover(table: str, output: str | None, **options: Any) -> int:
    """Find the order dependencies of TABLE.

    \b
    dodo discover orders.csv
    dodo discover orders.csv --max-context 2 -o orders.rules
    """
    to_standard_output = output in (None, "-")
    if to_standard_output and options["format"] == "parquet" and sys.stdout.isatty():
        raise dodo.InputError("Parquet is not for a terminal; name a file with -o")
    sink = sys.stdout.buffer if to_standard_output else output
    with redirect_stdout(io.StringIO()):  # Ray prints pages of its logs when a node dies
        result = dodo.discover(table, output=sink, progress=sys.stderr.isatty(), **_given(options))
    return 0 if result.complete else STOPPED


def _format_option(command: Callable[..., int]) -> Callable[..., int]:
    return click.option("--format", type=click.Choice(["text", "jsonl"]), default="text", show_default=True)(
        command
    )


def _print(lines: Iterable[str]) -> None:
    with open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as out:
        out.writelines(f"{line}\n" for line in lines)


@commands.command()
@click.argument("table")
@_format_option
@reads_a_table
def schema(table: str, format: str, **options: Any) -> int:
    """Show how each column of TABLE is read, and why."""
    columns = dodo.schema(table, **_given(options))
    _print([str(columns)] if format == "text" else (json_text(asdict(column)) for column in columns))
    return 0
