"""A run is complete when every task that can be reached from the roots has an outcome."""

import heapq
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from dodo.resources.spill import SpillStore
from dodo.searches.tasks import Outcome, Task, shortest_rule


class Ledger:
    """Recording an outcome twice, or before its parent's, changes nothing. One thread records; any may read."""

    def __init__(self, roots: Iterable[Task], memory: float = math.inf, for_tasks: float = math.inf) -> None:
        """Results beyond `memory` wait on disk. Tasks cannot, since they are their own ids."""
        self._roots, self._room_for_tasks = sorted(roots), for_tasks
        self._outcomes: dict[Task, Outcome] = {}  # less their results, which are on the shelf
        self._spill = SpillStore(memory, "ask for fewer rules with --max-context")
        self._results: dict[Task, Callable[[], bytes]] = {}
        self._missing = set(self._roots)
        self._changed = threading.Condition()
        self._closed = False
        self.finished = 0  # reachable tasks with an outcome
        self.found = 0  # their records
        self.save: Callable[[Sequence[Outcome]], None] | None = None  # called before an outcome counts
        self.when_full: Callable[[], None] = lambda: None

    def record(self, outcomes: Iterable[Outcome]) -> list[Task]:
        """Returns the tasks that are missing because of these."""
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
        """No outcome counts after this."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def missing(self) -> list[Task]:
        with self._changed:
            return sorted(self._missing)

    @property
    def remaining(self) -> int:
        return len(self._missing)

    def shortest_missing_rule(self) -> int | None:
        """Every rule below this size has been found."""
        with self._changed:
            return shortest_rule(min(self._missing)) if self._missing else None

    def outcomes(self) -> Iterator[Outcome]:
        return map(self.with_results, self.bare_outcomes())

    def with_results(self, outcome: Outcome) -> Outcome:
        return replace(outcome, found=self._results[outcome.task]())

    def bare_outcomes(self) -> Iterator[Outcome]:
        """In the order of output. While the run goes on, it waits for each in turn."""
        waiting = list(self._roots)
        while waiting:
            task = heapq.heappop(waiting)
            with self._changed:
                while task not in self._outcomes and not self._closed:
                    self._changed.wait()
            if (outcome := self._outcomes.get(task)) is not None:
                for child in outcome.children:
                    heapq.heappush(waiting, child)
                yield outcome
