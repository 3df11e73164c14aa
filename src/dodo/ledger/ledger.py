"""A run is complete when every task that can be reached from the roots has an outcome."""

import heapq
import threading
from collections.abc import Iterable, Iterator

from dodo.searches.tasks import Outcome, Task, shortest_rule


class Ledger:
    """Recording an outcome twice, or before its parent's, changes nothing. Any thread may call it."""

    def __init__(self, roots: Iterable[Task]) -> None:
        self._roots = sorted(roots)
        self._outcomes: dict[Task, Outcome] = {}
        self._missing = set(self._roots)
        self._changed = threading.Condition()
        self._closed = False
        self.finished = 0  # reachable tasks with an outcome
        self.found = 0  # their records

    def record(self, outcome: Outcome) -> None:
        with self._changed:
            if self._closed or outcome.task in self._outcomes:
                return
            self._outcomes[outcome.task] = outcome
            reached = [outcome.task] if outcome.task in self._missing else []
            while reached:
                if (known := self._outcomes.get(task := reached.pop())) is None:
                    self._missing.add(task)
                    continue
                self._missing.discard(task)
                self.finished += 1
                self.found += known.count
                reached += known.children
            self._changed.notify_all()

    def close(self) -> None:
        """No outcome counts after this."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed)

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
