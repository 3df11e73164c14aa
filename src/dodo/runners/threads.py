"""Runs a search's tasks on the cores of this machine."""

import queue
import threading

from dodo.kernels.stop import StopFlag, StoppedError
from dodo.ledger.ledger import Ledger
from dodo.option_names import is_command
from dodo.searches.tasks import Outcome, Search, Task

_POLL_SECONDS = 0.05


def run_on_threads(search: Search, ledger: Ledger, threads: int, stop: StopFlag) -> None:
    """Run the tasks that the ledger lacks, until it is complete or `stop` is set."""
    tasks: queue.PriorityQueue[Task] = queue.PriorityQueue()
    reports: queue.SimpleQueue[Outcome | BaseException] = queue.SimpleQueue()
    preparing, prepared = threading.Lock(), threading.Event()

    def work() -> None:
        try:
            with preparing:
                if not prepared.is_set():
                    search.prepare()
                    prepared.set()
            while task := tasks.get():
                reports.put(search.run(task, stop))
        except StoppedError:
            pass
        except BaseException as error:
            reports.put(error)

    for task in ledger.missing():
        tasks.put(task)
    count = threads if ledger.remaining else 0
    workers = [threading.Thread(target=work, name="dodo-worker", daemon=True) for _ in range(count)]
    for worker in workers:
        worker.start()
    try:
        while ledger.remaining and not stop.is_set():
            try:
                batch = [reports.get(timeout=_POLL_SECONDS)]
            except queue.Empty:
                continue
            batch += [reports.get() for _ in range(reports.qsize())]
            for task in ledger.record(report for report in batch if isinstance(report, Outcome)):
                tasks.put(task)
            for report in batch:
                if isinstance(report, BaseException):
                    raise report
    finally:
        stop.set()
        for _ in workers:
            tasks.put(b"")  # sorts before every task, and ends a worker
        # A worker that is compiling a kernel may take seconds to notice. The command's exit will end it sooner.
        for worker in () if is_command() else workers:
            worker.join()
