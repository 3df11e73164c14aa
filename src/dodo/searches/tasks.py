"""What a runner needs to know about any search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dodo.claims.records import Records
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag

# A task is the list of numbers that says what it covers, and is its own id. The first number is the size
# of its shortest rules. The numbers are big-endian, so sorting tasks as bytes puts short rules first.
Task = bytes


def encode_task(numbers: Sequence[int] | Array) -> Task:
    return np.asarray(numbers, ">u4").tobytes()


def decode_task(task: Task) -> Array:
    return np.frombuffer(task, ">u4").astype(np.int64)


def shortest_rule(task: Task) -> int:
    return int.from_bytes(task[:4])


@dataclass(frozen=True)
class Outcome:
    """The same for a task on any thread, node or retry."""

    task: Task
    found: bytes = b""  # packed in the search's own way
    count: int = 0  # how many records that unpacks to
    children: tuple[Task, ...] = ()


class Decoder(Protocol):
    """A decoder turns a search's packed outcomes into records. It can be pickled, and holds no caches."""

    def records(self, outcome: Outcome, start: int, end: int) -> Iterator[Records]:
        """Yield a range of the records of an outcome, in batches of bounded size."""


class Search(Protocol):
    @property
    def decoder(self) -> Decoder: ...

    def roots(self) -> list[Task]: ...

    def prepare(self) -> None:
        """Build the caches that every task needs. Call it once, before `run`."""

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        """A pure function of the ranks and the options. Several calls may be under way at once."""
