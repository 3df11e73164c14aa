"""The nodes of a cluster: what a peer takes on each, and what its peers have done so far.

A peer claims from Ray the CPUs and the memory that it uses, so that other jobs and an autoscaler see it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dodo.runners.cluster.messages import Counts

_LEAST_MEMORY = 512 << 20


class Resources(NamedTuple):
    cpus: int
    memory: int  # in bytes


@dataclass(frozen=True)
class Node:
    name: str
    total: Resources
    free: Resources
    is_head: bool = False


def claim_on(node: Node, threads: int | None, memory: int | None) -> Resources | None:
    """Return what a peer would take on a node, or None if that is not free now.

    By default it takes the free CPUs, but never all of several, and the same share of the node's memory.
    """
    total, free = node.total, node.free
    cpus = min(threads, total.cpus) if threads else max(1, min(free.cpus, total.cpus - 1))
    share = max(_LEAST_MEMORY, min(free.memory, total.memory * cpus // total.cpus))
    size = min(memory or share, total.memory)
    return Resources(cpus, size) if cpus <= free.cpus and size <= free.memory else None


def autoscaler_request(wanted: int, nodes: Mapping[str, Node], taken: Collection[str]) -> list[dict[str, int]]:
    """Return the bundles that ask for `wanted` nodes beside those that other jobs have `taken`.

    An autoscaler packs bundles onto nodes and ignores what is in use, so each bundle fills a node. It drops
    the whole request if one bundle has no place, so nodes are asked for one at a time, in the workers' size.
    """
    usable = sorted((node.total.cpus for name, node in nodes.items() if name not in taken), reverse=True)
    sizes = usable[:wanted] + [nodes[name].total.cpus for name in sorted(taken)]
    if len(usable) < wanted:
        sizes.append(min((node.total.cpus for node in nodes.values() if not node.is_head), default=1))
    return [{"CPU": cpus} for cpus in sizes]


@dataclass
class NodeActivity:
    """What the peers of one node have done so far."""

    name: str
    state: str = "starting"
    counts: Counts = field(default_factory=Counts)  # of its present peer
    earlier: Counts = field(default_factory=Counts)  # of the peers that it has lost
    cpu_seconds: float = 0.0
    memory: int = 0  # the most that a poll has seen

    def total(self) -> Counts:
        return Counts(*map(sum, zip(self.counts, self.earlier, strict=True)))

    def lose_peer(self) -> None:
        self.state, self.counts, self.earlier = "lost", Counts(), self.total()._replace(queued=0)

    def __str__(self) -> str:
        tasks, steals, recoveries, _ = self.total()
        line = f"node {self.name}: tasks {tasks:,}, steals {steals:,}, recoveries {recoveries:,}"
        return f"{line}, lost" if self.state == "lost" else line
