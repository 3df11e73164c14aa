"""All the messages between peers and the client. Any may be lost, repeated or late."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dodo import version
from dodo.searches.tasks import Task

PeerId = str

_DECIDING = ("claims", "evidence", "kernels", "ledger", "notation", "runners", "searches", "validation")


class Job(NamedTuple):
    """A task in a peer's queue."""

    task: Task
    reissued: bool = False  # then its children are not queued: they are elsewhere, or the ledger reissues them


@dataclass(frozen=True)
class Ring:
    """The live peers in their order. Each keeps copies of its work on the two beside it."""

    number: int = 0  # rises with each change of members, and with each grant
    peers: tuple[PeerId, ...] = ()
    dead: frozenset[PeerId] = frozenset()

    def others(self, peer: PeerId) -> list[PeerId]:
        return [other for other in self.peers if other != peer]

    def neighbours(self, peer: PeerId) -> frozenset[PeerId]:
        if peer not in self.peers:
            return frozenset()
        place = self.peers.index(peer)
        return frozenset({self.peers[place - 1], self.peers[(place + 1) % len(self.peers)]} - {peer})


class Message:
    """A message goes from one peer to another."""


Send = Callable[[PeerId, Message], None]


@dataclass(frozen=True)
class AskLoad(Message):
    attempt: int


@dataclass(frozen=True)
class Load(Message):
    attempt: int
    queued: int
    is_working: bool


@dataclass(frozen=True)
class AskLoan(Message):
    attempt: int
    wanted: int


@dataclass(frozen=True)
class NoLoan(Message):
    attempt: int


@dataclass(frozen=True)
class Loan(Message):
    number: int
    jobs: tuple[Job, ...]


@dataclass(frozen=True)
class LoanTaken(Message):
    number: int


@dataclass(frozen=True)
class Replica(Message):
    version: int
    holders: frozenset[PeerId]
    jobs: tuple[Job, ...]


@dataclass(frozen=True)
class ReplicaHeld(Message):
    version: int


@dataclass(frozen=True)
class CopyVersion(Message):
    """The sender has this version of a dead peer's work, or none if the version is 0."""

    dead: PeerId
    version: int
    wants_answer: bool


@dataclass(frozen=True)
class AskIdle(Message):
    round: int


@dataclass(frozen=True)
class Idleness(Message):
    round: int
    ring_number: int
    idle: bool
    received: int


@dataclass(frozen=True)
class Poll:
    """The client sends a peer the ring, acknowledgements and new tasks, and asks for its status."""

    client: str
    ring: Ring
    committed: tuple[Task, ...] = ()
    partial: tuple[Task, int] | None = None  # an outcome, and how many of its pieces have come
    grant: Loan | None = None


class Piece(NamedTuple):
    """A packed outcome travels in pieces of bounded size."""

    task: Task
    number: int
    of: int
    data: bytes


class Counts(NamedTuple):
    tasks: int = 0
    steals: int = 0
    recoveries: int = 0
    queued: int = 0


@dataclass(frozen=True)
class Status:
    """A peer answers a poll with this."""

    pieces: tuple[Piece, ...]
    grant_taken: int | None
    all_idle_in: int | None  # the number of the ring
    counts: Counts
    can_wait: bool  # for longer than usual, until the next poll
    is_working: bool  # it has a task to run, or an outcome to hand in


@cache
def release(package: Path = Path(__file__).parents[2]) -> str:
    """Return the version, with a digest of the source that decides outcomes and messages.

    Peers must give each task the outcome that the client would, so all must run the same code.
    """
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        if name.startswith(_DECIDING):
            digest.update((package / name).read_text("utf-8").encode())  # whatever its line endings
    return f"{version.__version__} (code {digest.hexdigest()[:8]})"
