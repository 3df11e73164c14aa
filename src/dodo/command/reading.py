"""Every subcommand reads its table with these options."""

from collections.abc import Callable

import click

_OPTIONS = [
    click.option(
        "--sheet", metavar="NAME", help="Of an Excel workbook, by name or number.  [default: the first]"
    ),
    click.option(
        "--query", metavar="SQL", help="Where TABLE is sqlite:///FILE or postgresql://USER@HOST/NAME."
    ),
    click.option("--columns", metavar="A,B", help="Use only these columns."),
    click.option("--exclude", metavar="A,B", help="Leave out these columns."),
    click.option(
        "--no-header", is_flag=True, help="The first row is data; columns are column_1, column_2, ..."
    ),
    click.option("--separator", metavar="CHARACTER", help="Between the cells of a row.  [default: detected]"),
    click.option("--encoding", metavar="NAME", help="Of the text.  [default: utf-8]"),
    click.option("--skip-rows", type=int, metavar="N", help="Lines above the table.  [default: its title]"),
    click.option("--skip-footer", type=int, metavar="N", help="Lines below the table."),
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
    click.option(
        "--null-order",
        type=click.Choice(["smallest", "largest"]),
        help="Where null sorts.  [default: smallest]",
    ),
]


def reads_a_table(command: Callable[..., int]) -> Callable[..., int]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
