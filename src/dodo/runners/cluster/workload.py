"""A peer is responsible for a task from the time it queues it until the ledger has its outcome."""

import heapq
from collections.abc import Iterable

from dodo.ledger import packing
from dodo.runners.cluster.messages import Job, Loan, PeerId, Piece
from dodo.runners.cluster.tuning import Tuning
from dodo.searches.tasks import Outcome, Task

_LONG_QUEUE = 16
_HEADROOM = 16  # times the outcomes that are held


class Workload:
    def __init__(self, tuning: Tuning, threads: int = 1) -> None:
        self._tuning, self._threads = tuning, threads
        self.queue: list[Job] = []  # a heap, so short rules come first
        self.pending: list[Job] = []
        self.lent: dict[int, tuple[PeerId, Loan]] = {}
        self._finished: dict[Task, list[bytes]] = {}
        self._held_bytes = 0
        self.received = 0  # times that work came from elsewhere
        self.tasks_run = 0

    @property
    def is_empty(self) -> bool:
        return not (self.is_working or self.lent)

    @property
    def is_working(self) -> bool:
        return bool(self.queue or self.pending or self._finished)

    @property
    def has_idle_thread(self) -> bool:
        return not self.queue and len(self.pending) < self._threads

    @property
    def holds_outcomes(self) -> bool:
        return bool(self._finished)

    @property
    def revision(self) -> tuple[int, ...]:
        """Numbers that change whenever the tasks in `jobs` do."""
        return (
            self.received,
            self.tasks_run,
            len(self.queue) + len(self.pending),
            len(self.lent),
            len(self._finished),
        )

    @property
    def can_wait(self) -> bool:
        """Whether polls may be rare. They cost CPU time, and matter only near the end or for many outcomes."""
        room = min(packing.PIECE, self._tuning.held_bytes)
        return len(self.queue) >= _LONG_QUEUE and self._held_bytes * _HEADROOM < room

    def receive(self, jobs: Iterable[Job]) -> None:
        self.received += 1
        self.queue += jobs
        heapq.heapify(self.queue)

    def take(self) -> list[Job]:
        count = 0 if self._held_bytes > self._tuning.held_bytes else min(self._tuning.batch, len(self.queue))
        jobs = [heapq.heappop(self.queue) for _ in range(count)]
        self.pending += jobs
        return jobs

    def finish(self, job: Job, outcome: Outcome) -> None:
        self.pending.remove(job)
        self.tasks_run += 1
        if job.task not in self._finished:
            self._finished[job.task] = packing.pack_outcome(outcome)
            self._held_bytes += sum(map(len, self._finished[job.task]))
        for child in () if job.reissued else outcome.children:
            heapq.heappush(self.queue, Job(child))

    def give_up(self, count: int) -> tuple[Job, ...]:
        """Remove jobs from all over the queue, so that both peers get some short rules and some long ones."""
        self.queue.sort()
        step = len(self.queue) // count
        given = slice(step - 1, count * step, step)
        jobs = tuple(self.queue[given])
        del self.queue[given]
        return jobs

    def pieces(self, partial: tuple[Task, int] | None) -> tuple[Piece, ...]:
        """Return the oldest outcomes that fit into one message, less the pieces that the client has."""
        chosen: list[Piece] = []
        room = packing.PIECE
        for task, pieces in self._finished.items():
            for number in range(partial[1] if partial and partial[0] == task else 0, len(pieces)):
                if (room := room - len(pieces[number])) < 0:
                    return tuple(chosen)
                chosen.append(Piece(task, number, len(pieces), pieces[number]))
        return tuple(chosen)

    def forget(self, committed: Iterable[Task]) -> None:
        for task in committed:
            self._held_bytes -= sum(map(len, self._finished.pop(task, ())))

    def jobs(self) -> tuple[Job, ...]:
        """Return what another peer would have to run if this one died now."""
        lent = (job for _, loan in self.lent.values() for job in loan.jobs)
        return (*self.queue, *self.pending, *lent, *(Job(task, reissued=True) for task in self._finished))
