"""In work stealing, a peer with an idle thread asks busy peers for enough tasks to reach the average.

Stolen tasks are handed over as a *loan*, so that some peer is responsible for them at every moment. A loan is
sent until it is acknowledged, and taken back if the thief dies first. The thief acknowledges only when a
neighbour holds a copy of its new work: the paper lost tasks to a thief that died before it had one.
"""

import math
import random
from collections.abc import Mapping
from enum import Enum, auto

from dodo.runners.cluster.messages import (
    AskLoad,
    AskLoan,
    Load,
    Loan,
    LoanTaken,
    Message,
    NoLoan,
    PeerId,
    Ring,
    Send,
)
from dodo.runners.cluster.replication import Replication
from dodo.runners.cluster.tuning import Tuning
from dodo.runners.cluster.workload import Workload


class Loans:
    def __init__(self, workload: Workload, replication: Replication, send: Send, tuning: Tuning) -> None:
        self._workload, self._replication, self._send, self._tuning = workload, replication, send, tuning
        self._number = 0
        self._resend_at: dict[int, float] = {}
        self._taken: dict[tuple[str, int], int] = {}  # the version of the replica that first had each
        self._unacknowledged: list[tuple[PeerId, int]] = []
        self._replicate_at = 0.0
        self.steals = 0

    def take(self, lender: str, loan: Loan, now: float) -> bool:
        """Queue a loan unless it is a repeat, and return whether it may be acknowledged."""
        key = lender, loan.number
        is_new = key not in self._taken
        if is_new:
            self._workload.receive(loan.jobs)
        if is_new or (not self._replication.is_held(self._taken[key]) and now >= self._replicate_at):
            self._taken.setdefault(key, self._replication.replicate(now))
            self._replicate_at = now + self._tuning.answer_timeout
        return self._replication.is_held(self._taken[key])

    def receive(self, sender: PeerId, message: Message, now: float) -> None:
        match message:
            case AskLoan(attempt, wanted):
                if count := min(wanted, (len(self._workload.queue) + bool(self._workload.pending)) // 2):
                    self._number += 1
                    self._workload.lent[self._number] = (
                        sender,
                        Loan(self._number, self._workload.give_up(count)),
                    )
                else:
                    self._send(sender, NoLoan(attempt))
            case Loan(number):
                self.steals += (sender, number) not in self._taken
                self.take(sender, message, now)
                self._unacknowledged.append((sender, number))
            case LoanTaken(number) if self._workload.lent.pop(number, None):
                self._resend_at.pop(number, None)
                self._replication.replicate(now)

    def change_ring(self, ring: Ring) -> None:
        for number, (thief, loan) in list(self._workload.lent.items()):
            if thief in ring.dead:
                del self._workload.lent[number]
                self._workload.receive(loan.jobs)

    def tick(self, now: float) -> None:
        for number, (thief, loan) in self._workload.lent.items():
            if now >= self._resend_at.get(number, now):
                self._resend_at[number] = now + self._tuning.answer_timeout
                self._send(thief, loan)
        for lender, number in list(self._unacknowledged):
            if self._replication.is_held(self._taken[lender, number]):
                self._unacknowledged.remove((lender, number))
                self._send(lender, LoanTaken(number))


class _Phase(Enum):
    RESTING = auto()
    ASKING_LOADS = auto()
    ASKING_LOANS = auto()


class Stealing:
    def __init__(self, me: PeerId, workload: Workload, send: Send, tuning: Tuning) -> None:
        self._me, self._workload, self._send, self._tuning = me, workload, send, tuning
        self._chance = random.Random(me)
        self._phase, self._until = _Phase.RESTING, 0.0
        self._attempt = 0
        self._awaited: set[PeerId] = set()
        self._loads: dict[PeerId, int] = {}
        self._received = 0
        self.saw_work = False  # on some peer, in the latest attempt
        self.failures = 0  # since it last had work

    def receive(self, sender: PeerId, message: Message) -> None:
        match message:
            case AskLoad(attempt):
                self._send(sender, Load(attempt, len(self._workload.queue), self._workload.is_working))
            case Load(self._attempt, queued, is_working) if self._phase is _Phase.ASKING_LOADS:
                self._loads[sender] = queued
                self.saw_work |= is_working
                self._awaited.discard(sender)
            case NoLoan(self._attempt):
                self._awaited.discard(sender)

    def tick(self, ring: Ring, now: float) -> None:
        if not self._workload.has_idle_thread or self._received != self._workload.received:
            self._phase, self._until, self.failures = _Phase.RESTING, now, 0
            self._received = self._workload.received
            return
        self._awaited -= ring.dead
        if self._phase is _Phase.RESTING and now >= self._until:
            self._attempt, self._loads, self.saw_work = self._attempt + 1, {}, False
            others = ring.others(self._me)
            asked = self._chance.sample(others, min(len(others), self._tuning.peers_asked))
            self._ask(_Phase.ASKING_LOADS, dict.fromkeys(asked, AskLoad(self._attempt)), now)
        if self._phase is _Phase.ASKING_LOADS and (not self._awaited or now >= self._until):
            requests = {victim: AskLoan(self._attempt, count) for victim, count in shares(self._loads).items()}
            self._ask(_Phase.ASKING_LOANS, requests, now)
        if self._phase is _Phase.ASKING_LOANS and (not self._awaited or now >= self._until):
            backoff = min(
                self._tuning.longest_backoff, self._tuning.shortest_backoff * 2 ** min(self.failures, 20)
            )
            self._phase, self._until, self.failures = _Phase.RESTING, now + backoff, self.failures + 1

    def _ask(self, phase: _Phase, questions: Mapping[PeerId, Message], now: float) -> None:
        self._phase, self._until, self._awaited = phase, now + self._tuning.answer_timeout, set(questions)
        for peer, question in questions.items():
            self._send(peer, question)


def shares(loads: dict[PeerId, int]) -> dict[PeerId, int]:
    """Return how many tasks a peer with none should ask of each other peer, given their queues."""
    average = sum(loads.values()) / (len(loads) + 1)
    wanted, asked = math.ceil(average), {}
    for victim, load in sorted(loads.items(), key=lambda item: -item[1]):
        if wanted and load > average:
            asked[victim] = min(wanted, math.ceil(load - average))
            wanted -= asked[victim]
    return asked
