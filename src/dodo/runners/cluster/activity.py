"""The work of each node is counted here, to show it to the operator."""

from dataclasses import dataclass, field

from dodo.runners.cluster.messages import Counts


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
        return f"node {self.name}: tasks {tasks:,}, steals {steals:,}, recoveries {recoveries:,}" + ", lost" * (
            self.state == "lost"
        )
