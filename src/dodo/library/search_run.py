"""The library's searches share these options and steps, from reading the table to the end of the run."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Self

from dodo.claims.column_classes import ColumnClasses
from dodo.errors import InputError, require_extra, require_seconds, require_whole_number
from dodo.kernels.compiling import importing_numba
from dodo.kernels.stop import StopFlag
from dodo.ledger.ledger import Ledger, StoredOutcome
from dodo.option_names import is_command, option
from dodo.reading.options import ReadOptions, command_arguments
from dodo.reading.read import as_table
from dodo.reading.stored import read_whole_as_stored
from dodo.resources.budget import LEEWAY, Budget, parse_size
from dodo.resources.machine import cores, peak_memory, size_text
from dodo.results.destination import Output, open_output
from dodo.runners.background import BackgroundRun
from dodo.runners.cluster.nodes import NodeActivity
from dodo.runners.cluster.tuning import Tuning
from dodo.runners.threads import run_on_threads
from dodo.searches.options import SearchOptions
from dodo.searches.tasks import ResumesWithHints
from dodo.tables.ranked import RankedTable
from dodo.tables.settings import TableSettings

log = logging.getLogger("dodo")
_VALUES_KEPT, _VALUES_KEPT_FOR_ROWS = 100_000, 2_000_000  # of a column, for reports
_LEAST_READING_SECONDS = 1.0  # whatever the time limit, so that a small table is always described


@dataclass(frozen=True)
class RunOptions:
    """How a search is run, validated once. None of this changes the results of a run that finishes."""

    deadline: float | None  # on the monotonic clock
    threads: int | None
    memory: int | None  # in bytes
    checkpoint: Path | None
    ray: str | None
    tuning: Tuning
    progress: bool

    @classmethod
    def of(
        cls, *, time_limit: float | None, threads: int | None, memory: int | str | None,
        checkpoint: str | os.PathLike[str] | None, ray: str | None, nodes: int | None, progress: bool,
        **cluster_seconds: float | None,
    ) -> Self:  # fmt: skip
        """Validate the keywords of a public function. The time limit counts from now."""
        require_whole_number("threads", threads, least=1)
        require_seconds("time_limit", time_limit)
        deadline = None if time_limit is None else time.monotonic() + time_limit
        tuned: dict[str, Any] = {name: value for name, value in cluster_seconds.items() if value is not None}
        for name, value in tuned.items():
            require_seconds(name, value)
        require_whole_number("nodes", nodes, least=1)
        tuned |= {} if nodes is None else {"nodes": int(nodes)}
        if tuned and ray is None:
            raise InputError(f"{option(min(tuned))} is for a cluster; name one with {option('ray')}")
        if ray is not None:
            require_extra("ray", "ray", option("ray"))
        size, path = (
            None if memory is None else parse_size(memory),
            None if checkpoint is None else Path(checkpoint).expanduser(),
        )
        return cls(deadline, threads, size, path, ray, Tuning(**tuned), progress)


class SearchRun:
    """One run of a search. `read` reads the table, and `started` runs the search in the background."""

    def __init__(self, how: RunOptions) -> None:
        self.how, self._peak_before = how, peak_memory()
        self._nodes: dict[str, NodeActivity] = {}

    def read(
        self,
        source: Any,
        reading: ReadOptions,
        *,
        shows_rows: bool = False,
        stored: TableSettings | None = None,
    ) -> RankedTable:
        """With `shows_rows`, the table keeps what it takes to compare columns and to show many rows' values.

        `stored` has the settings of a rules file, with which to read the table.
        """
        how = self.how
        deadline = (
            None if how.deadline is None else max(how.deadline, time.monotonic() + _LEAST_READING_SECONDS)
        )
        values = _VALUES_KEPT_FOR_ROWS if shows_rows else _VALUES_KEPT
        # A budget that is given has no room for Numba until reading has freed its memory.
        with importing_numba() if how.memory is None else nullcontext():
            if stored is None:
                return as_table(source, reading, values, how.threads, how.memory, shows_rows, deadline)
            table = read_whole_as_stored(source, stored, reading, how.memory)
        return replace(table, arguments=table.arguments or command_arguments(source, reading))

    def resumes(self, table: RankedTable, options: SearchOptions) -> bool:
        """Say whether the checkpoint has been begun by this search of this table."""
        if not ((path := self.how.checkpoint) and path.is_file() and path.stat().st_size):
            return False
        from dodo.ledger.checkpoint import Checkpoint, fingerprint

        try:
            Checkpoint(path, fingerprint(table.ranks, options), list).close()
        except InputError:
            return False
        return True

    @contextmanager
    def started(
        self, table: RankedTable, options: SearchOptions, output: Output | None
    ) -> Iterator[BinaryIO | None]:
        """Run the search while the block writes to the opened output, and then wait for its end."""
        how, self._table, self._options = self.how, table, options
        self._budget = Budget.share(
            how.memory, self._table.ranks, how.threads or cores(), options.bytes_per_row
        )
        if how.memory is not None and how.memory < self._budget.needed:
            log.warning(
                f"this run may need {size_text(self._budget.needed)}, more than {option('memory')} "
                f"({size_text(how.memory)}); it keeps as little as it can"
            )
        inputs = [*self._table.files, *filter(None, [how.checkpoint])]
        with ExitStack() as stack:
            # The library starts no processes, and a budget that is given has no room for them.
            if is_command() and how.memory is None and self._budget.threads > 1:
                from dodo.library.compilation import compiling_ahead

                stack.enter_context(compiling_ahead(self._table.rows))
            self._classes = ColumnClasses(self._table.ranks)
            self.search = options.search(self._table.ranks, self._budget.caches, self._classes)
            sink = None if output is None else stack.enter_context(open_output(output, inputs))
            self.ledger, run_id = stack.enter_context(self._open_ledger())
            seconds = None if how.deadline is None else how.deadline - time.monotonic()
            self.background = stack.enter_context(BackgroundRun(self._runner(run_id), self.ledger, seconds))
            if how.progress:
                from dodo.reports.text.progress import showing_progress

                sink = stack.enter_context(showing_progress(self.ledger, self._options, self._nodes, sink))
            self.background.wait_until(
                lambda: self.ledger.finished > 0
            )  # a run that cannot start writes nothing
            yield sink
            self.background.wait()
        for node in self._nodes.values():
            log.info(str(node))
        was_enough = how.memory is not None and how.memory >= self._budget.needed
        if was_enough and peak_memory() > max(self._peak_before, LEEWAY * (how.memory or 0)):
            log.warning(
                f"this run took {size_text(peak_memory())}, more than {option('memory')}; "
                "that much cannot wait on disk"
            )

    def _runner(self, run_id: str | None) -> Callable[[StopFlag], None]:
        how = self.how
        if how.ray is None:
            return partial(run_on_threads, self.search, self.ledger, self._budget.threads)
        from dodo.runners.cluster.client import ClusterRun

        runner = ClusterRun(
            how.ray, (self._table.ranks, self._classes), self._options, self.ledger,
            tuning=how.tuning, threads=how.threads, memory=how.memory, run_id=run_id,
        )  # fmt: skip
        self._nodes = runner.activities
        return runner

    @contextmanager
    def _open_ledger(self) -> Iterator[tuple[Ledger, str | None]]:
        """Yield the ledger, filled from the checkpoint if there is one, and the id that this gives the run."""
        path, budget = self.how.checkpoint, self._budget
        if path is None:
            yield Ledger(self.search.roots(), budget.results, budget.tasks), None
            return
        from dodo.ledger.checkpoint import Checkpoint, fingerprint

        with closing(
            Checkpoint(path, fingerprint(self._table.ranks, self._options), self.search.roots)
        ) as checkpoint:
            if self._options.algorithm == "supported" and (redone := checkpoint.forget_if_before(3)):
                log.info(
                    f"{path} is from a release that allowed fewer bad rows, so {redone:,} tasks are redone"
                )
            ledger = Ledger(checkpoint.roots, budget.results, budget.tasks)
            for outcome in checkpoint.outcomes():
                ledger.record([outcome])
            if ledger.finished:
                log.info(
                    f"resuming from {path}: {ledger.finished:,} tasks are done, and {ledger.remaining:,} wait"
                )
            ledger.save = checkpoint.save
            if isinstance(search := self.search, ResumesWithHints):
                search.resume(map(StoredOutcome.fetch, ledger.finished_outcomes()), checkpoint.hints())
                ledger.save = lambda outcomes: checkpoint.save(outcomes, search.new_hints())
            yield ledger, checkpoint.run_id
