"""In state replication, both neighbours hold a copy of a peer's work, and the newer is run if it dies.

Between equal copies the lower id recovers. Silence counts as no copy, so a doubt ends in work done twice.
"""

from dataclasses import dataclass

from dodo.runners.cluster.messages import CopyVersion, Message, PeerId, Replica, ReplicaHeld, Ring, Send
from dodo.runners.cluster.tuning import Tuning
from dodo.runners.cluster.workload import Workload

_ASKINGS = 4  # of the other neighbour, before it counts as silent
_STALE_INTERVALS = 5


@dataclass
class _Recovery:
    replica: Replica
    other_holders: set[PeerId]  # the holders that may have a better copy
    ask_at: float
    askings_left: int = _ASKINGS


class Replication:
    def __init__(self, me: PeerId, workload: Workload, send: Send, tuning: Tuning) -> None:
        self._me, self._workload, self._send, self._tuning = me, workload, send, tuning
        self._ring = Ring()
        self._version = 0
        self._due = 0.0
        self._revision: tuple[int, ...] = ()  # of the work in the newest version
        self._held_by: set[PeerId] = set()  # the neighbours that have confirmed that version
        self._held = 0  # the newest version that a neighbour has confirmed
        self._copies: dict[PeerId, tuple[Replica, float]] = {}
        self._final_versions: dict[PeerId, int] = {}  # of our copies of the dead
        self.recovering: dict[PeerId, _Recovery] = {}
        self.recoveries = 0

    def replicate(self, now: float) -> int:
        """Send both neighbours a copy of this peer's work, and return its version."""
        self._version += 1
        self._due = now + self._tuning.replication_interval
        self._revision, self._held_by = self._workload.revision, set()
        holders = self._ring.neighbours(self._me)
        replica = Replica(self._version, holders, self._workload.jobs())
        for holder in sorted(holders):
            self._send(holder, replica)
        return self._version

    def is_held(self, version: int) -> bool:
        return self._held >= version or not self._ring.neighbours(self._me)

    def change_ring(self, ring: Ring, now: float) -> None:
        before, self._ring = self._ring, ring
        for peer in sorted(ring.dead & self._copies.keys()):
            self._begin_recovery(peer, now)
        if ring.neighbours(self._me) != before.neighbours(self._me):
            self.replicate(now)

    def receive(self, sender: PeerId, message: Message, now: float) -> None:
        match message:
            case Replica(version) if sender not in self._final_versions:
                if sender not in self._copies or version > self._copies[sender][0].version:
                    self._copies[sender] = message, now
                self._send(sender, ReplicaHeld(version))
            case ReplicaHeld(version):
                self._held = max(self._held, version)
                self._held_by |= {sender} if version == self._version else set()
            case CopyVersion(dead, version, wants_answer):
                self._begin_recovery(dead, now)
                ours = self._final_versions[dead]
                if wants_answer:
                    self._send(sender, CopyVersion(dead, ours, wants_answer=False))
                if version > ours or (version == ours and sender < self._me):
                    self.recovering.pop(dead, None)
                elif dead in self.recovering:
                    self.recovering[dead].other_holders.discard(sender)

    def tick(self, now: float) -> None:
        for dead, recovery in list(self.recovering.items()):
            recovery.other_holders -= self._ring.dead
            if not recovery.other_holders or (now >= recovery.ask_at and not recovery.askings_left):
                del self.recovering[dead]
                self._workload.receive(recovery.replica.jobs)
                self.recoveries += 1
                self.replicate(now)
            elif now >= recovery.ask_at:
                recovery.ask_at, recovery.askings_left = (
                    now + self._tuning.answer_timeout,
                    recovery.askings_left - 1,
                )
                for holder in sorted(recovery.other_holders):
                    self._send(holder, CopyVersion(dead, recovery.replica.version, wants_answer=True))
        if self._needs_copy(now):
            self.replicate(now)
            # A former neighbour's copy would only bring back work that is long done.
            oldest, neighbours = (
                now - _STALE_INTERVALS * self._tuning.replication_interval,
                self._ring.neighbours(self._me),
            )
            self._copies = {
                peer: copy for peer, copy in self._copies.items() if peer in neighbours or copy[1] > oldest
            }

    def _needs_copy(self, now: float) -> bool:
        """Say whether to send a copy. None is sent while the work is the same, so a change goes out at once."""
        # A copy lists the tasks whose outcomes wait for the next poll, and a recovery would run them again.
        if now < self._due + self._tuning.replication_interval * self._workload.holds_outcomes:
            return False
        return self._revision != self._workload.revision or not self._ring.neighbours(self._me) <= self._held_by

    def _begin_recovery(self, dead: PeerId, now: float) -> None:
        if dead in self._final_versions:
            return
        replica, _ = self._copies.pop(dead, (None, 0.0))
        self._final_versions[dead] = replica.version if replica else 0
        if replica:
            self.recovering[dead] = _Recovery(replica, set(replica.holders) - {self._me}, ask_at=now)
