"""The sizes and times that tune the protocols. docs/benchmarks.md has the measurements behind them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """All times are in seconds."""

    nodes: int | None = None  # the most that get a peer
    peer_timeout: float = 30.0  # of silence, after which a peer is replaced
    replication_interval: float = 1.0
    answer_timeout: float = 0.5  # before a peer asks again, or goes on without the answer
    poll_interval: float = 0.1
    busy_poll_interval: float = 1.0  # for a peer that says it can wait
    shortest_backoff: float = 0.02
    longest_backoff: float = 1.28
    warm_up_timeout: float = 600.0
    placement_timeout: float = 60.0  # for Ray to start a peer, where another job may have been quicker
    wait_timeout: float = 600.0  # for a free node, while there is no peer
    start_grace: float = 10.0  # that the first peer waits for the others
    orphan_timeout: float = 3600.0  # without a client, after which a peer exits
    batch: int = 1  # tasks that a worker takes at once
    peers_asked: int = 7  # for their load
    held_bytes: int = 256 << 20  # of outcomes, above which a peer starts no task

    @property
    def longest_poll_interval(self) -> float:
        """A peer gets several chances to answer before it counts as silent."""
        return self.peer_timeout / 8
