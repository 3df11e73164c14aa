"""`discover` and `suggest` run their searches with these options."""

from collections.abc import Callable

import click

_OPTIONS = [
    click.option(
        "--time-limit", type=float, metavar="SECONDS", help="Stop then, write what was found, and exit 3."
    ),
    click.option("--threads", type=int, metavar="N", help="[default: all cores]"),
    click.option(
        "--memory", metavar="SIZE", help="For the whole process, such as 4GB.  [default: half of all]"
    ),
    click.option("--checkpoint", metavar="FILE", help="Keep progress here; the same command goes on from it."),
    click.option("--ray", metavar="ADDRESS", help="Run on the Ray cluster whose head is at HOST:PORT."),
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
]


def runs_a_search(command: Callable[..., int]) -> Callable[..., int]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
