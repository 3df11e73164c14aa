"""The coordinator polls the peers, records their outcomes, and reissues what is missing once all are idle."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import groupby

from dodo.ledger.ledger import Ledger
from dodo.ledger.packing import unpack_outcome
from dodo.runners.cluster.membership import Kill, Membership, NodeId, Spawn
from dodo.runners.cluster.messages import Job, Loan, PeerId, Piece, Poll, Status
from dodo.runners.cluster.tuning import Tuning
from dodo.searches.tasks import Outcome, Task, shortest_rule

_POLLS_IN_A_TASK = 8


@dataclass(frozen=True)
class SendPoll:
    peer: PeerId
    poll: Poll


@dataclass
class _Link:
    """The state of the exchange between the client and one peer."""

    poll_at: float = 0.0
    ring_number: int = 0  # that it was last sent
    committed: tuple[Task, ...] = ()
    pieces: list[Piece] = field(default_factory=list)  # of an outcome that is not yet whole
    grant: Loan | None = None
    news_at: float | None = None  # when it last had an outcome or a grant
    workless_at: float = 0.0  # when it last said that it had no work

    def assemble(self, pieces: Iterable[Piece]) -> list[Outcome]:
        """Take pieces from the peer, and return the outcomes that they complete."""
        outcomes = []
        for piece in pieces:
            if piece.number == 0:
                self.pieces = [piece]
            elif self.pieces and (piece.task, piece.number) == (self.pieces[0].task, len(self.pieces)):
                self.pieces.append(piece)
            if self.pieces and len(self.pieces) == self.pieces[0].of:
                outcomes.append(unpack_outcome(piece.task, [part.data for part in self.pieces]))
                self.pieces = []
        return outcomes


class Coordinator:
    """The client's state machine. A *grant* is a set of tasks that it hands to one peer."""

    def __init__(self, client: str, ledger: Ledger, tuning: Tuning) -> None:
        self._client, self._ledger, self._tuning = client, ledger, tuning
        self.membership = Membership(client, tuning)
        self._links: dict[PeerId, _Link] = defaultdict(_Link)
        # Where a child's outcome is known before its parent's, queuing children would repeat it.
        self._ungranted = [Job(task, ledger.has_orphans) for task in ledger.missing()]
        self._grant_by: float | None = None
        self._worked_at: float | None = None  # when work was last handed out, or seen on a peer
        self.reissued = 0
        self.done = False

    def adopt(self, peer: PeerId, node: NodeId, now: float) -> None:
        self.membership.adopt(peer, node, now)
        self._ungranted = []  # the ring has the work, and what it lacks is reissued

    def receive(self, peer: PeerId, status: Status, now: float) -> None:
        link, ring = self._links[peer], self.membership.ring
        outcomes = link.assemble(status.pieces)
        self._ledger.record(outcomes)
        if peer not in ring.peers:  # the outcomes of the dead are as good as any
            return
        self.membership.heard(peer, now)
        link.committed = tuple(outcome.task for outcome in outcomes)
        # Each poll costs the peer CPU time, so one that has had nothing new for long is asked less often.
        link.news_at = now if outcomes or link.grant or link.news_at is None else link.news_at
        longest = min(self._tuning.busy_poll_interval, self._tuning.longest_poll_interval)
        pause = longest if status.can_wait and not link.grant else (now - link.news_at) / _POLLS_IN_A_TASK
        pause = max(self._tuning.poll_interval, min(longest, pause))
        link.poll_at = now + (0 if link.pieces else pause)
        if link.grant and status.grant_taken == link.grant.number:
            link.grant = None
        if status.is_working or self._worked_at is None:
            self._worked_at = now
        else:
            link.workless_at = now
        if outcomes and not self._ledger.remaining:
            for other in self._links.values():
                other.poll_at = other.news_at = now
        # A peer that cannot reach its neighbours never confirms a grant, and would get no further one.
        is_blocked = not self._ungranted or all(self._links[other].grant for other in ring.peers)
        if (status.all_idle_in == ring.number and not self._ungranted) or (
            is_blocked and self._is_stalled(self._worked_at)
        ):
            for other in self._links.values():
                other.grant = None
            self._ungranted = [Job(task, reissued=True) for task in self._ledger.missing()]
            self.reissued += len(self._ungranted)
            self.done = not self._ungranted

    def _is_stalled(self, since: float) -> bool:
        """Say whether no peer has had work for long. Peers that cannot reach each other never agree on that."""
        patience = self._tuning.peer_timeout if self._ledger.remaining else self._tuning.poll_interval
        return all(self._links[peer].workless_at > since + patience for peer in self.membership.ring.peers)

    def tick(
        self, nodes: Iterable[NodeId], now: float, full: Container[NodeId] = ()
    ) -> list[Spawn | Kill | SendPoll]:
        orders: list[Spawn | Kill | SendPoll] = [*self.membership.tick(nodes, now, full)]
        for order in orders:
            if isinstance(order, Kill) and (grant := self._links.pop(order.peer, _Link()).grant):
                self._ungranted += grant.jobs
        self._grant(now)
        ring = self.membership.ring
        for peer in ring.peers:
            if now >= (link := self._links[peer]).poll_at or link.ring_number != ring.number:
                link.ring_number = ring.number
                link.poll_at = now + self._tuning.longest_poll_interval  # if no answer comes
                partial = (link.pieces[0].task, len(link.pieces)) if link.pieces else None
                orders.append(SendPoll(peer, Poll(self._client, ring, link.committed, partial, link.grant)))
        return orders

    def _grant(self, now: float) -> None:
        free = [self._links[peer] for peer in self.membership.ring.peers if self._links[peer].grant is None]
        if not (free and self._ungranted):
            return
        self._grant_by = self._grant_by or now + self._tuning.start_grace
        if self.membership.is_warming_up and now < self._grant_by:
            return
        # A peer learns the new number in the same poll as its grant, so no idleness from before counts.
        number, self._grant_by, self._worked_at = self.membership.renumber(), now, now
        # Handing out starts afresh for each size of rule: tasks at one place in each share their caches.
        sizes = [list(jobs) for _, jobs in groupby(self._ungranted, lambda job: shortest_rule(job.task))]
        for place, link in enumerate(free):
            if share := tuple(job for jobs in sizes for job in jobs[place :: len(free)]):
                link.grant = Loan(number, share)
        self._ungranted = []
