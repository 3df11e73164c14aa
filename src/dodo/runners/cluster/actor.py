"""A Ray actor gives a peer its threads, its clock and its transport."""

import os
import pickle
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import psutil
import ray

from dodo.claims.column_classes import ColumnClasses
from dodo.errors import InputError
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag
from dodo.resources.budget import Budget
from dodo.runners.cluster.messages import Message, PeerId, Poll, Status, release
from dodo.runners.cluster.peer import Peer
from dodo.runners.cluster.tuning import Tuning
from dodo.searches.options import SearchOptions
from dodo.searches.tasks import SharesCaches

_TICK_SECONDS = 0.05
_BUSY_TICK_SECONDS = 0.4  # a busy peer has no short timer running

SharedTable = tuple[
    Array, ColumnClasses
]  # the classes take a pass over the ranks, so the client makes them once


@dataclass(frozen=True)
class Assignment:
    """What the client tells a new peer about the run."""

    options: SearchOptions
    tuning: Tuning
    threads: int
    memory: int


@dataclass(frozen=True)
class Answer:
    """What an actor replies to the client's poll."""

    status: Status | None
    failure: str | None  # of a task
    cpu_seconds: float  # since it had the table
    memory: int
    news: bytes | None  # of its search, pickled, for the other peers


class PeerActor:
    """The Ray actor of one peer. Its public methods are called by the client and by other peers."""

    def __init__(self, me: PeerId, namespace: str, orphan_timeout: float) -> None:
        self._me = me
        self._find = cache(lambda peer: ray.get_actor(peer, namespace))
        self._changed = threading.Condition()
        self._starting = threading.Lock()
        self._peer: Peer | None = None
        self._failure: str | None = None
        self._polled = time.monotonic()
        threading.Thread(target=self._keep_time, args=[orphan_timeout], daemon=True).start()

    def describe(self) -> tuple[str, str, bool]:
        """Return the release, the node and whether the peer has started, in values that any release reads."""
        return release(), ray.get_runtime_context().get_node_id(), self._peer is not None

    def start(self, assignment: Assignment, table: SharedTable | PeerId) -> bool:
        """Start work, given the table or a neighbour that has it. Return False if it did not send it."""
        with self._starting:  # the client repeats a call whose answer it has lost
            if self._peer is None:
                shared: Any = table
                try:
                    if isinstance(table, str):
                        shared = ray.get(
                            self._find(table).table.remote(), timeout=assignment.tuning.peer_timeout
                        )
                except (ValueError, ray.exceptions.RayError):
                    return False
                self._start(assignment, shared)
        return True

    def _start(self, assignment: Assignment, table: SharedTable) -> None:
        self._table = ranks, classes = table
        ranks.flags.writeable = False
        self._cpu_at_start = time.process_time()
        options, tuning = assignment.options, assignment.tuning
        budget = Budget.share(assignment.memory, ranks, assignment.threads, options.bytes_per_row)
        self._search = search = options.search(ranks, budget.caches, classes)
        search.prepare()
        self._peer = Peer(
            self._me, replace(tuning, held_bytes=min(tuning.held_bytes, budget.results)), budget.threads
        )
        for _ in range(budget.threads):
            threading.Thread(target=self._work, args=[self._peer], daemon=True).start()

    def table(self) -> SharedTable:
        return self._table

    def poll(self, poll: Poll, news: list[bytes]) -> Answer:
        self._polled = time.monotonic()
        with self._event() as peer:
            status, learned = peer.answer(poll, time.monotonic()), self._exchange_news(news)
        seconds, memory = time.process_time() - self._cpu_at_start, psutil.Process().memory_info().rss
        return Answer(status, self._failure, seconds, memory, learned)

    def _exchange_news(self, theirs: list[bytes]) -> bytes | None:
        """Give the search what other peers have learned, and return what it has learned itself."""
        if not isinstance(self._search, SharesCaches):
            return None
        for news in theirs:
            self._search.learn(pickle.loads(news))
        ours = self._search.news()
        return None if ours is None else pickle.dumps(ours)

    def deliver(self, sender: PeerId, messages: list[Message]) -> None:
        with self._event() as peer:
            for message in messages:
                peer.receive(sender, message, time.monotonic())

    @contextmanager
    def _event(self) -> Iterator[Peer]:
        """Lock the peer for one event, and then send the messages that the event caused."""
        assert self._peer is not None
        outgoing: dict[PeerId, list[Any]] = defaultdict(list)
        with self._changed:
            yield self._peer
            for receiver, message in self._peer.tick(time.monotonic()):
                outgoing[receiver].append(message)
            if self._peer.workload.queue:
                self._changed.notify_all()
        for receiver, messages in outgoing.items():
            with suppress(ValueError, ray.exceptions.RayError):  # it is gone, and the client will say so
                self._find(receiver).deliver.remote(self._me, messages)

    def _keep_time(self, orphan_timeout: float) -> None:
        while time.monotonic() < self._polled + orphan_timeout:
            is_busy = self._peer and not self._peer.workload.has_idle_thread
            time.sleep(_BUSY_TICK_SECONDS if is_busy else _TICK_SECONDS)
            if self._peer is not None:
                with self._event():
                    pass
        os._exit(0)

    def _work(self, peer: Peer) -> None:
        never = StopFlag()  # a peer is stopped by being killed
        try:
            while True:
                with self._changed:
                    jobs = self._changed.wait_for(peer.workload.take)
                for job in jobs:
                    outcome = self._search.run(job.task, never)
                    with self._event():
                        peer.workload.finish(job, outcome)
        except InputError as error:
            self._failure = str(error)
        except BaseException:
            self._failure = f"a task failed; please report this\n{traceback.format_exc()}"
