"""`dodo.discover`."""

import logging
import time
from contextlib import ExitStack
from functools import partial
from typing import Any, Literal, Unpack

from dodo.errors import InputError, require_whole_number
from dodo.ledger.ledger import Ledger
from dodo.library.result import Result, choose_format, write_findings
from dodo.machine import cores
from dodo.reading.options import ReadOptions
from dodo.reading.tables import as_table
from dodo.reports.summary import coverage
from dodo.results.destination import Output, open_output
from dodo.results.findings import Findings
from dodo.runners.background import BackgroundRun
from dodo.runners.threads import run_on_threads
from dodo.searches.plan import Plan

_CACHE_MEMORY = 1 << 30
_VALUES_KEPT = 100_000  # of a column, for reports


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
    time_limit: float | None = None,
    threads: int | None = None,
    output: Output | None = None,
    format: str | None = None,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> Result:
    """Find the order dependencies of a path, a frame or a table from `read_table`.

    With `output`, they are also written while the search runs. The options are those of `dodo discover`.
    """
    started = time.monotonic()
    plan = Plan(algorithm, max_context, max_length)
    require_whole_number("--threads", threads, least=1)
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"--time-limit must be a number of seconds above 0, not {time_limit!r}")
    if output is None and format is not None:
        raise InputError("format says how to write the output; give an output too")
    format = "" if output is None else choose_format(output, format)

    table = as_table(table, reading, _VALUES_KEPT)
    search = plan.search(table._ranks, _CACHE_MEMORY)
    ledger = Ledger(search.roots())
    findings = Findings(table, plan, search, ledger)
    runner = partial(run_on_threads, search, ledger, threads or cores())
    seconds = None if time_limit is None else started + time_limit - time.monotonic()

    with ExitStack() as stack:
        sink = None if output is None else stack.enter_context(open_output(output, table._files))
        run = stack.enter_context(BackgroundRun(runner, ledger, seconds))
        if progress:
            from dodo.reports.progress import showing_progress

            sink = stack.enter_context(showing_progress(findings, sink))
        if sink is not None:
            write_findings(findings, sink, format)
        run.wait()

    if not findings.complete:
        logging.getLogger("dodo").warning(coverage(findings))
    if run.interrupted:
        raise Interrupted(Result(findings))
    return Result(findings)
