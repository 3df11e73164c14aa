"""A progress bar is shown on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from dodo.ledger.ledger import Ledger
from dodo.reports.wording import counted
from dodo.runners.cluster.nodes import NodeActivity
from dodo.searches.options import SearchOptions


@contextmanager
def showing_progress(
    ledger: Ledger, options: SearchOptions, nodes: dict[str, NodeActivity], sink: BinaryIO | None
) -> Iterator[BinaryIO | None]:
    """Show the bar, and yield the sink to write to. On a terminal, that removes the bar before it writes."""
    live = Live(
        get_renderable=lambda: _picture(ledger, options, nodes),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    with live:
        yield cast(BinaryIO, _AfterProgress(live, sink)) if sink is not None and sink.isatty() else sink


class _AfterProgress:
    def __init__(self, live: Live, sink: BinaryIO) -> None:
        self._live, self._sink = live, sink

    def write(self, text: bytes) -> int:
        self._live.stop()
        return self._sink.write(text)

    def flush(self) -> None:
        self._sink.flush()


def _picture(ledger: Ledger, options: SearchOptions, nodes: dict[str, NodeActivity]) -> RenderableType:
    size, total = ledger.shortest_missing_rule(), ledger.finished + ledger.remaining
    measure = "Length" if options.algorithm == "ocd" else "Context size"
    grid = Table.grid(padding=(0, 2))
    grid.add_row(
        Text("Writing" if size is None else f"{measure} {size} and up"),
        ProgressBar(total, ledger.finished, width=28),
        Text(f"{ledger.finished:,} of {counted(total, 'task')}, {counted(ledger.found, 'rule')}"),
    )
    lines = (
        f"{node}, {node.counts.queued:,} queued"
        if node.state == "working"
        else f"node {node.name}: {node.state}"
        for node in list(nodes.values())
    )
    return Group(grid, *map(Text, lines))
