"""Several subcommands share these options."""

from collections.abc import Callable
from functools import reduce

import click

Command = Callable[..., int]
Decorator = Callable[[Command], Command]


def with_options(*options: Decorator) -> Decorator:
    """Return a decorator that gives a command these options, in this order."""
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


null_order_option = click.option(
    "--null-order",
    type=click.Choice(["smallest", "largest"]),
    help="Where null sorts.  [default: smallest]",
)
reads_a_table = with_options(
    click.option(
        "--sheet", metavar="NAME", help="Of an Excel workbook, by name or number.  [default: the first]"
    ),
    click.option(
        "--table", metavar="NAME", help="Of FILE.duckdb, sqlite:///FILE or postgresql://USER@HOST/NAME."
    ),
    click.option("--query", metavar="SQL", help="Of such a database, in place of --table."),
    click.option(
        "--where", metavar="CONDITION", help="Only the rows that meet this SQL. They keep their numbers."
    ),
    click.option("--columns", metavar="A,B", help="Use only these columns."),
    click.option("--exclude", metavar="A,B", help="Leave out these columns."),
    click.option(
        "--no-header", is_flag=True, help="The first row is data; columns are column_1, column_2, ..."
    ),
    click.option(
        "--separator", metavar="CHARACTER", help="Between cells; or tab, or whitespace.  [default: detected]"
    ),
    click.option("--encoding", metavar="NAME", help="Of the text.  [default: utf-8]"),
    click.option("--skip-rows", type=int, metavar="N", help="Lines above the table.  [default: its title]"),
    click.option("--skip-after-header", type=int, metavar="N", help="Lines, such as units, below the names."),
    click.option("--skip-footer", type=int, metavar="N", help="Lines below the table."),
    click.option("--skip-files", multiple=True, metavar="PATTERN", help="Files of a folder that are no data."),
    click.option("--pad-rows", is_flag=True, help="Short rows end in nulls."),
    click.option(
        "--escape",
        type=click.Choice(["backslash", "double"]),
        help="How a quote is written inside quotes.  [default: detected]",
    ),
    click.option("--trim", is_flag=True, help="Ignore spaces around text."),
    click.option("--null", multiple=True, metavar="TEXT", help="Read this text as null, in every column."),
    click.option(
        "--type",
        multiple=True,
        metavar="NAME=TYPE",
        help="integer, number, boolean, date, time, timestamp, duration or text.",
    ),
    click.option("--date-format", multiple=True, metavar="[NAME=]FORMAT", help="Such as %d/%m/%Y."),
    click.option("--decimal", multiple=True, metavar="[NAME=]MARK", help="point or comma."),
    click.option(
        "--order",
        "label_order",
        multiple=True,
        metavar="NAME=LABELS",
        help="Such as low,mid,high; or natural, for 9 before 10.",
    ),
    click.option(
        "--years-from", type=int, metavar="YEAR", help="The first that two digits can mean.  [default: 1969]"
    ),
    null_order_option,
)
has_limits = with_options(
    click.option(
        "--time-limit", type=float, metavar="SECONDS", help="Stop then, write what was found, and exit 3."
    ),
    click.option("--threads", type=int, metavar="N", help="[default: all cores]"),
    click.option(
        "--memory", metavar="SIZE", help="For the whole process, such as 4GB.  [default: half of all]"
    ),
)
runs_a_search = with_options(
    has_limits,
    click.option("--checkpoint", metavar="FILE", help="Keep progress here; the same command goes on from it."),
    click.option("--ray", metavar="ADDRESS", help="Run on the Ray cluster whose head is at HOST:PORT."),
    click.option("--nodes", type=int, metavar="N", help="Use at most N nodes, and ask an autoscaler for them."),
    click.option(
        "--peer-timeout",
        type=float,
        metavar="SECONDS",
        help="Replace a peer silent for so long.  [default: 30]",
    ),
    click.option(
        "--replication-interval",
        type=float,
        metavar="SECONDS",
        help="Between copies of a peer's queue.  [default: 1]",
    ),
)
