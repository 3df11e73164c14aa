"""A run is complete when every task that can be reached from the roots has an outcome."""

import heapq
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from dodo.option_names import option
from dodo.resources.spill import SpillStore
from dodo.searches.tasks import Outcome, Task, shortest_rule


@dataclass(frozen=True)
class StoredOutcome:
    """An outcome whose results are in memory or on disk. It keeps neither the ledger nor a search alive."""

    task: Task
    count: int
    found: Callable[[], bytes]
    children: tuple[Task, ...]

    def fetch(self) -> Outcome:
        return Outcome(self.task, self.found(), self.count, self.children)


class Ledger:
    """The outcomes of a run's tasks. One thread records them, and any may read.

    An outcome may be recorded twice, or before its parent's, without changing the result.
    """

    def __init__(self, roots: Iterable[Task], memory: float = math.inf, for_tasks: float = math.inf) -> None:
        """Results beyond `memory` bytes go to disk. Tasks cannot, so beyond `for_tasks` the ledger is full."""
        self._roots, self._room_for_tasks = sorted(roots), for_tasks
        self._outcomes: dict[Task, Outcome] = {}  # less their results, which may be on disk
        self._spill = SpillStore(memory, f"ask for fewer rules with {option('max_context')}")
        self._results: dict[Task, Callable[[], bytes]] = {}
        self._missing = set(self._roots)
        self._changed = threading.Condition()
        self._closed = False
        self.finished = 0  # reachable tasks with an outcome
        self.found = 0  # their records
        self.save: Callable[[Sequence[Outcome]], None] | None = None  # called before an outcome counts
        self.when_full: Callable[[], None] = lambda: None

    def record(self, outcomes: Iterable[Outcome]) -> list[Task]:
        """Record outcomes, and return the tasks that have become reachable and have no outcome yet."""
        new: dict[Task, Outcome] = {}
        for outcome in outcomes:
            if outcome.task not in self._outcomes and not self._closed:
                new.setdefault(outcome.task, outcome)
        if not new:
            return []
        if self.save is not None:
            self.save(list(new.values()))
        self._results |= {task: self._spill.keep(one.found, len(one.found)) for task, one in new.items()}
        with self._changed:
            self._outcomes |= {task: replace(outcome, found=b"") for task, outcome in new.items()}
            reached, missing = [task for task in new if task in self._missing], []
            self._missing.difference_update(reached)
            while reached:
                if (known := self._outcomes.get(task := reached.pop())) is None:
                    missing.append(task)
                else:
                    self.finished += 1
                    self.found += known.count
                    reached += known.children
            self._missing.update(missing)
            self._changed.notify_all()
        self._room_for_tasks -= sum(len(child) for outcome in new.values() for child in outcome.children)
        if self.is_full:
            self.when_full()
        return missing

    @property
    def is_full(self) -> bool:
        return self._room_for_tasks < 0

    @property
    def has_orphans(self) -> bool:
        """Whether some outcome has come before its parent's."""
        return len(self._outcomes) > self.finished

    def close(self) -> None:
        """Ignore all later outcomes, and release the readers that wait for them."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def missing(self) -> list[Task]:
        """Return the reachable tasks that have no outcome, those for short rules first."""
        with self._changed:
            return sorted(self._missing)

    @property
    def remaining(self) -> int:
        return len(self._missing)

    def shortest_missing_rule(self) -> int | None:
        """Return the size below which every rule has been found, or None if no task is missing."""
        with self._changed:
            return shortest_rule(min(self._missing)) if self._missing else None

    def finished_outcomes(self) -> list[StoredOutcome]:
        """Return the outcomes that are there now, in any order."""
        with self._changed:
            return [
                StoredOutcome(task, one.count, self._results[task], one.children)
                for task, one in self._outcomes.items()
            ]

    def outcomes(self) -> Iterator[StoredOutcome]:
        """Yield the outcomes in the order of output. While the run goes on, wait for each in turn."""
        waiting = list(self._roots)
        while waiting:
            task = heapq.heappop(waiting)
            with self._changed:
                while task not in self._outcomes and not self._closed:
                    self._changed.wait(0.1)  # on Windows, a wait without a timeout ignores Ctrl-C
            if (outcome := self._outcomes.get(task)) is not None:
                for child in outcome.children:
                    heapq.heappush(waiting, child)
                yield StoredOutcome(task, outcome.count, self._results[task], outcome.children)
