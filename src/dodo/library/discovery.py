"""`dodo.discover`."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

from dodo.errors import InputError, require_extra, require_seconds, require_whole_number
from dodo.kernels.stop import StopFlag
from dodo.ledger.ledger import Ledger
from dodo.library.result import Result, choose_format, write_findings
from dodo.option_names import option
from dodo.reading.options import ReadOptions
from dodo.reading.read import as_table
from dodo.reports.text.summary import coverage
from dodo.resources.budget import Budget, parse_size
from dodo.resources.machine import cores, peak_memory, size_text
from dodo.results.destination import Output, open_output
from dodo.results.result_set import Findings
from dodo.rules.tolerance import checked_error
from dodo.runners.background import BackgroundRun
from dodo.runners.cluster.activity import NodeActivity
from dodo.runners.cluster.tuning import Tuning
from dodo.runners.threads import run_on_threads
from dodo.searches.options import SearchOptions
from dodo.searches.tasks import Search
from dodo.tables.ranked import RankedTable

log = logging.getLogger("dodo")
_VALUES_KEPT = 100_000  # of a column, for reports
_LEEWAY = 1.1  # of --memory


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped `discover`. What it had found is written, and is in `result`."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


def discover(
    table: Any,
    *,
    algorithm: Literal["complete", "ocd"] = "complete",
    max_context: int | None = None,
    max_length: int | None = None,
    error: float | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    ray: str | None = None,
    peer_timeout: float | None = None,
    replication_interval: float | None = None,
    output: Output | None = None,
    format: str | None = None,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> Result:
    """Find the order dependencies of a path, a frame or a table from `read_table`.

    With `output`, they are also written while the search runs. The options are those of `dodo discover`.
    """
    started = time.monotonic()
    plan = SearchOptions(algorithm, max_context, max_length, checked_error(error))
    require_whole_number("threads", threads, least=1)
    require_seconds("time_limit", time_limit)
    tuning = _tuning(ray, peer_timeout=peer_timeout, replication_interval=replication_interval)
    if output is None and format is not None:
        raise InputError("format says how to write the output; give an output too")
    format = "" if output is None else choose_format(output, format)

    memory, peak_before = None if memory is None else parse_size(memory), peak_memory()
    table = as_table(table, reading, _VALUES_KEPT, threads=threads, memory=memory)
    budget = Budget.share(memory, table.ranks, threads or cores())
    if memory is not None and memory < budget.needed:
        log.warning(
            f"this run may need {size_text(budget.needed)}, more than --memory ({size_text(memory)}); "
            "it keeps as little as it can"
        )
    search = plan.search(table.ranks, budget.caches)
    inputs = [*table.files, *([] if checkpoint is None else [Path(checkpoint)])]

    with ExitStack() as stack:
        sink = None if output is None else stack.enter_context(open_output(output, inputs))
        ledger, run_id = stack.enter_context(_ledger(table, plan, search, checkpoint, budget))
        findings = Findings(table, plan, search, ledger)
        runner: Callable[[StopFlag], None] = partial(run_on_threads, search, ledger, budget.threads)
        nodes: dict[str, NodeActivity] = {}
        if ray is not None:
            from dodo.runners.cluster.client import ClusterRun

            runner = ClusterRun(
                ray, table.ranks, plan, ledger, tuning=tuning, threads=threads, memory=memory, run_id=run_id
            )
            nodes = runner.activities
        seconds = None if time_limit is None else started + time_limit - time.monotonic()
        run = stack.enter_context(BackgroundRun(runner, ledger, seconds))
        if progress:
            from dodo.reports.text.progress import showing_progress

            sink = stack.enter_context(showing_progress(findings, nodes, sink))
        if sink is not None:
            run.wait_until(lambda: ledger.finished > 0)  # a run that cannot start writes nothing
            write_findings(findings, sink, format, run.wait)
        run.wait()

    for node in nodes.values():
        log.info(str(node))
    if memory is not None and memory >= budget.needed and peak_memory() > max(peak_before, _LEEWAY * memory):
        log.warning(
            f"this run took {size_text(peak_memory())}, more than --memory; that much cannot wait on disk"
        )
    if not findings.complete:
        log.warning(coverage(findings))
    if run.interrupted:
        raise Interrupted(Result(findings))
    if ledger.is_full and not findings.complete:
        bound = "--max-length" if algorithm == "ocd" else "--max-context"
        raise InputError(f"the tasks that wait no longer fit into memory; set {bound}, or raise --memory")
    return Result(findings)


def _tuning(address: str | None, **seconds: float | None) -> Tuning:
    given: dict[str, Any] = {name: value for name, value in seconds.items() if value is not None}
    for name, value in given.items():
        require_seconds(name, value)
        if address is None:
            raise InputError(f"{option(name)} is for a cluster; name one with --ray")
    if address is not None:
        require_extra("ray", "ray", "--ray")
    return Tuning(**given)


@contextmanager
def _ledger(
    table: RankedTable, plan: SearchOptions, search: Search, path: str | os.PathLike[str] | None, budget: Budget
) -> Iterator[tuple[Ledger, str | None]]:
    """With the id of the run, if a checkpoint gives it one."""
    if path is None:
        yield Ledger(search.roots(), budget.results, budget.tasks), None
        return
    from dodo.ledger.checkpoint import Checkpoint, fingerprint

    with closing(Checkpoint(Path(path), fingerprint(table.ranks, plan), search.roots)) as checkpoint:
        ledger = Ledger(checkpoint.roots, budget.results, budget.tasks)
        for outcome in checkpoint.outcomes():
            ledger.record([outcome])
        if ledger.finished:
            log.info(f"resuming from {path}: {ledger.finished:,} tasks are done, and {ledger.remaining:,} wait")
        ledger.save = checkpoint.save
        yield ledger, checkpoint.run_id
