"""Decides which peers are in the ring. Only the client does, so taking a live one for dead is harmless."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass

from dodo.errors import InputError
from dodo.option_names import option
from dodo.runners.cluster.messages import PeerId, Ring
from dodo.runners.cluster.tuning import Tuning

NodeId = str
_DEATHS_ON_A_NODE = 3


@dataclass(frozen=True)
class Spawn:
    peer: PeerId
    node: NodeId
    neighbour: PeerId | None  # from which it gets the table


@dataclass(frozen=True)
class Kill:
    peer: PeerId
    node: NodeId
    reason: str


class Membership:
    def __init__(self, client: str, tuning: Tuning) -> None:
        self._client, self._tuning = client, tuning
        self.ring = Ring()
        self._node_of: dict[PeerId, NodeId] = {}
        self._deadlines: dict[PeerId, float] = {}
        self._causes: dict[PeerId, str] = {}  # of deaths not yet acted on
        self._deaths: Counter[NodeId] = Counter()
        self._unplaced: set[PeerId] = set()
        self._waiting_since: float | None = None
        self._spawned = 0

    @property
    def served(self) -> set[NodeId]:
        """The nodes that have a peer, or are about to."""
        return set(self._node_of.values())

    @property
    def is_warming_up(self) -> bool:
        return len(self._node_of) > len(self.ring.peers)

    def adopt(self, peer: PeerId, node: NodeId, now: float) -> None:
        """Add a peer that an earlier client left running."""
        self._node_of[peer] = node
        self.ready(peer, now)

    def ready(self, peer: PeerId, now: float) -> None:
        if peer in self._node_of and peer not in self.ring.peers:
            self.ring = Ring(self.ring.number + 1, (*self.ring.peers, peer), self.ring.dead)
            self._unplaced.discard(peer)
            self.heard(peer, now)

    def heard(self, peer: PeerId, now: float) -> None:
        self._deadlines[peer] = now + self._tuning.peer_timeout

    def died(self, peer: PeerId, cause: str) -> None:
        self._causes[peer] = cause

    def renumber(self) -> int:
        self.ring = Ring(self.ring.number + 1, self.ring.peers, self.ring.dead)
        return self.ring.number

    def extend_deadlines(self, seconds: float) -> None:
        """Put off all deadlines, because the client was held up for so long and could not hear anyone."""
        self._deadlines = {peer: deadline + seconds for peer, deadline in self._deadlines.items()}

    def placed(self, peer: PeerId, now: float) -> None:
        """Note that Ray has found room for a peer, which now fetches the table."""
        self._unplaced.discard(peer)
        self._deadlines[peer] = now + self._tuning.warm_up_timeout

    def tick(self, nodes: Iterable[NodeId], now: float, full: Container[NodeId] = ()) -> list[Spawn | Kill]:
        """Remove the peers that are lost, and put one on each node that lacks one and is not `full`."""
        orders: list[Spawn | Kill] = []
        alive = list(nodes)
        for peer, node in list(self._node_of.items()):
            if node not in alive:
                orders.append(self._remove(peer, "its node has left the cluster"))
            elif peer in self._unplaced and peer not in self._causes and now > self._deadlines[peer]:
                orders.append(self._remove(peer, "Ray did not start its peer"))
            elif peer in self._causes or now > self._deadlines[peer]:
                orders.append(kill := self._remove(peer, self._causes.get(peer, "its peer does not answer")))
                self._deaths[node] += 1
                if self._deaths[node] == _DEATHS_ON_A_NODE:
                    raise InputError(
                        f"three peers died on the node {node[:8]}, the last because {kill.reason}; check that "
                        f"node's memory and its DODO, or raise {option('peer_timeout')}"
                    )
        if self._waiting_since is None or self._node_of.keys() - self._unplaced:
            self._waiting_since = now
        if now > self._waiting_since + self._tuning.wait_timeout:
            raise InputError(
                f"no node had a free CPU and memory within {self._tuning.wait_timeout:g} seconds; start one, "
                f"lower {option('threads')} or {option('memory')}, or ask an autoscaler with {option('nodes')}"
            )
        served = self.served
        free = [node for node in alive if node not in served and node not in full]
        for node in free[: max(0, (self._tuning.nodes or len(alive)) - len(served))]:
            self._spawned += 1
            peer = f"{self._client}-{self._spawned}"
            self._node_of[peer], self._deadlines[peer] = node, now + self._tuning.placement_timeout
            self._unplaced.add(peer)
            orders.append(Spawn(peer, node, self.ring.peers[-1] if self.ring.peers else None))
        return orders

    def _remove(self, peer: PeerId, reason: str) -> Kill:
        self.ring = Ring(self.ring.number + 1, tuple(self.ring.others(peer)), self.ring.dead | {peer})
        return Kill(peer, self._node_of.pop(peer), reason)
