"""Stolen tasks are handed over as a *loan*, so that some peer is responsible for them at every moment.

A loan is sent until it is acknowledged, and taken back if the thief dies first. The thief acknowledges only
when a neighbour holds a copy of its new work: the paper lost tasks to a thief that died before it had one.
"""

from dodo.runners.cluster.messages import AskLoan, Loan, LoanTaken, Message, NoLoan, PeerId, Ring, Send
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
