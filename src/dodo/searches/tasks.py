"""What a runner needs to know about a search. `Search` says how to add one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from dodo.claims.records import Records
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag

# A task is the list of numbers that says what it covers, and is its own id. The first number is the size
# of its shortest rules. The numbers are big-endian, so sorting tasks as bytes puts short rules first.
Task = bytes


def encode_task(numbers: Sequence[int] | Array) -> Task:
    """Make a task from numbers below 2**32."""
    return np.asarray(numbers, ">u4").tobytes()


def decode_task(task: Task) -> Array:
    """Return the numbers that a task was made from."""
    return np.frombuffer(task, ">u4").astype(np.int64)


def shortest_rule(task: Task) -> int:
    """Return a size that no rule of the task is below: of its context, or of its lists in the ocd search."""
    return int.from_bytes(task[:4])


@dataclass(frozen=True)
class Outcome:
    """An outcome is what running a task gives. It is the same on any thread, node or retry."""

    task: Task
    found: bytes = b""  # packed in the search's own way
    count: int = 0  # how many records that unpacks to
    children: tuple[Task, ...] = ()  # further tasks, which cover what this one left undone


class Decoder(Protocol):
    """A decoder turns a search's packed outcomes into records. It can be pickled, and holds no caches."""

    def records(self, outcome: Outcome, start: int, end: int) -> Iterator[Records]:
        """Yield a range of the records of an outcome, in batches of bounded size."""


class Search(Protocol):
    """A search finds the rules of one kind in a matrix of ranks, as tasks that can run anywhere in any order.

    A runner calls `roots`, calls `prepare` in each process that will work, and then calls `run` for every
    root and for every child of an outcome. Results are written in the order of their tasks' ids. Threads,
    checkpoints and the cluster all come from that, provided that a search keeps to these rules:

    - Tasks and outcomes depend on the ranks and the options alone. Caches may make a task faster and nothing
      else, so bound a task by what it covers, never by time, steps or the memory allowed.
    - No task waits for another, and no two have the same id. Aim for 10 ms to a few seconds each.
    - A child's `shortest_rule` is no less than its parent's, so a stopped run can say how far it is complete.
    - Checkpoints store tasks and outcomes, so their bytes are a file format.

    To add a search, give it a package beside `exact/` that imports no other search, and construct it in
    `options.py`. One that finds claims can use `parts.py` for its tasks and `ClaimDecoder` for its outcomes,
    as `approximate/search.py` does. Test it against a slow twin in `tests/support/definitions.py`.
    """

    def roots(self) -> list[Task]:
        """List the first tasks. With their descendants they cover the search, and each result once."""

    def prepare(self) -> None:
        """Build the caches that every task needs. It is called once, before `run`."""

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        """Return a task's outcome, with its results sorted. Several calls may be under way at once.

        Long work polls `stop`, and raises `StoppedError` rather than return a partial outcome.
        """


@runtime_checkable
class RecordSearch(Search, Protocol):
    """A search whose outcomes unpack into the records that `discover` writes."""

    @property
    def decoder(self) -> Decoder:
        """Return what unpacks this search's outcomes. It must work without `prepare`."""


@runtime_checkable
class ResumesWithHints(Protocol):
    """A search that a checkpoint can spare from learning again. Hints only save time, and change no outcome."""

    def new_hints(self) -> bytes:
        """Return what this process's tasks have learned since the last call. Checkpoints store these bytes."""

    def resume(self, outcomes: Iterable[Outcome], hints: bytes) -> None:
        """Before `prepare`, take the outcomes of an earlier run, and all its hints joined together."""


@runtime_checkable
class SharesCaches(Protocol):
    """A search that can pass what it has learned to the same search in another process.

    News are facts about the table that only save time, so losing or repeating any changes no outcome.
    """

    def news(self) -> object | None:
        """Return what this process's tasks have learned since the last call, or None. It can be pickled."""

    def learn(self, news: Any) -> None:
        """Take in the news of another process, without passing them on."""
