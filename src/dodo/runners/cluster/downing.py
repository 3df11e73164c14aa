"""Downing is the paper's word for termination detection: finding out that every peer is idle.

One round of questions can miss a loan that passes from a peer not yet asked to one that has answered. So it
takes two rounds, between which no peer has received work. A peer that does not answer is not idle.
"""

from dodo.runners.cluster.messages import AskIdle, Idleness, Message, PeerId, Ring, Send
from dodo.runners.cluster.replication import Replication
from dodo.runners.cluster.stealing import Stealing
from dodo.runners.cluster.tuning import Tuning
from dodo.runners.cluster.workload import Workload


class Downing:
    def __init__(
        self,
        me: PeerId,
        workload: Workload,
        stealing: Stealing,
        replication: Replication,
        send: Send,
        tuning: Tuning,
    ) -> None:
        self._me, self._workload, self._stealing, self._replication = me, workload, stealing, replication
        self._send, self._tuning = send, tuning
        self._ring = Ring()
        self._round = 0
        self._received: dict[PeerId, int] | None = None  # by each peer that has answered the round under way
        self._previous: dict[PeerId, int] | None = None
        self._ask_at = 0.0
        self._failures = 0  # of stealing, when the last round began
        self.all_idle_in: int | None = None

    @property
    def _is_idle(self) -> bool:
        return self._workload.is_empty and not self._replication.recovering and self._stealing.failures > 0

    def change_ring(self, ring: Ring) -> None:
        self._ring, self.all_idle_in = ring, None
        self._give_up()

    def receive(self, sender: PeerId, message: Message) -> None:
        match message:
            case AskIdle(round):
                self._send(sender, Idleness(round, self._ring.number, self._is_idle, self._workload.received))
            case Idleness(self._round, ring_number, idle, received) if self._received is not None:
                if idle and ring_number == self._ring.number:
                    self._received[sender] = received
                else:
                    self._give_up()

    def tick(self, now: float) -> None:
        if not self._is_idle or self.all_idle_in is not None:
            self._give_up()
        elif self._received is None and self._failures != self._stealing.failures:
            self._failures = self._stealing.failures
            if not self._stealing.saw_work:  # a round would only disturb the peers that work
                self._begin_round(now)
        while self._received is not None and len(self._received) == len(self._ring.peers):
            if self._confirms(self._received):
                self.all_idle_in = self._ring.number
                self._give_up()
            else:
                self._previous = self._received
                self._begin_round(now)
        if self._received is not None and now >= self._ask_at:
            self._ask_at = now + self._tuning.answer_timeout
            for peer in self._ring.peers:
                if peer not in self._received:
                    self._send(peer, AskIdle(self._round))

    def _confirms(self, received: dict[PeerId, int]) -> bool:
        return received == self._previous

    def _begin_round(self, now: float) -> None:
        self._round, self._ask_at, self._failures = self._round + 1, now, self._stealing.failures
        self._received = {self._me: self._workload.received}

    def _give_up(self) -> None:
        self._received = self._previous = None
