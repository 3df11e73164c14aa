"""A peer joins its workload to the protocols that share it out and protect it."""

from dataclasses import replace

from dodo.runners.cluster.downing import Downing
from dodo.runners.cluster.messages import Counts, Message, PeerId, Poll, Ring, Status
from dodo.runners.cluster.replication import Replication
from dodo.runners.cluster.stealing import Loans, Stealing
from dodo.runners.cluster.tuning import Tuning
from dodo.runners.cluster.workload import Workload


class Peer:
    """The state machine of one peer. After any event, call `tick` and send what it returns."""

    def __init__(self, me: PeerId, tuning: Tuning, threads: int = 1) -> None:
        self._me = me
        self._outbox: list[tuple[PeerId, Message]] = []
        self._ring = Ring()
        self._clients: list[str] = []  # the last one is in charge
        self.workload = Workload(tuning, threads)
        self._replication = Replication(me, self.workload, self._send, tuning)
        self._loans = Loans(self.workload, self._replication, self._send, tuning)
        self._stealing = Stealing(me, self.workload, self._send, tuning)
        self._downing = Downing(me, self.workload, self._stealing, self._replication, self._send, tuning)

    def _send(self, peer: PeerId, message: Message) -> None:
        if peer not in self._ring.dead:
            self._outbox.append((peer, message))

    def receive(self, sender: PeerId, message: Message, now: float) -> None:
        if sender in self._ring.peers:  # the dead are ignored, and a newcomer asks again
            self._replication.receive(sender, message, now)
            self._loans.receive(sender, message, now)
            self._stealing.receive(sender, message)
            self._downing.receive(sender, message)

    def answer(self, poll: Poll, now: float) -> Status | None:
        """Answer a poll, or return None to a client that another has replaced."""
        if poll.client in self._clients[:-1]:
            return None
        is_new_client = poll.client not in self._clients
        if is_new_client:
            self._clients.append(poll.client)
        if is_new_client or poll.ring.number > self._ring.number:
            # A new client does not know who died before its time.
            gone = self._ring.dead | (set(self._ring.peers) - set(poll.ring.peers))
            self._ring = replace(poll.ring, dead=poll.ring.dead | gone)
            self._replication.change_ring(self._ring, now)
            self._loans.change_ring(self._ring)
            self._downing.change_ring(self._ring)
        can_wait = self.workload.can_wait  # before forgetting, so that the last poll's outcomes count too
        self.workload.forget(poll.committed)
        taken = poll.grant.number if poll.grant and self._loans.take(poll.client, poll.grant, now) else None
        counts = Counts(
            self.workload.tasks_run, self._loans.steals, self._replication.recoveries, len(self.workload.queue)
        )
        return Status(
            self.workload.pieces(poll.partial),
            taken,
            self._downing.all_idle_in,
            counts,
            can_wait,
            self.workload.is_working,
        )

    def tick(self, now: float) -> list[tuple[PeerId, Message]]:
        if self._clients:
            self._replication.tick(now)
            self._loans.tick(now)
            self._stealing.tick(self._ring, now)
            self._downing.tick(now)
        outbox, self._outbox = self._outbox, []
        return outbox
