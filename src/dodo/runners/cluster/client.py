"""The client carries out the coordinator's orders through Ray."""

import logging
import math
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from dodo.errors import InputError
from dodo.kernels.stop import StopFlag
from dodo.ledger.ledger import Ledger
from dodo.runners.cluster.actor import Answer, Assignment, PeerActor, SharedTable
from dodo.runners.cluster.connection import Connection, within
from dodo.runners.cluster.coordinator import Coordinator, SendPoll
from dodo.runners.cluster.membership import Kill, Spawn
from dodo.runners.cluster.messages import PeerId, release
from dodo.runners.cluster.nodes import Node, NodeActivity, autoscaler_request, claim_on
from dodo.runners.cluster.tuning import Tuning
from dodo.searches.options import SearchOptions

log = logging.getLogger("dodo")
_NODES_SECONDS = 0.25
_CLEAN_UP_SECONDS = 5
_QUIET_SECONDS = 2  # of waiting for a node, as long as Ray may take to see that a dead peer's CPU is free
_ACTOR: Any = ray.remote(PeerActor)


class _Call(NamedTuple):
    peer: PeerId
    method: str
    arguments: list[Any]
    handle: Callable[[Any], None]


class ClusterRun:
    """A runner that uses a Ray cluster.

    With a `run_id`, the peers outlive a killed client, and the next client with that id finds them.
    """

    def __init__(
        self, address: str, table: SharedTable, options: SearchOptions, ledger: Ledger, *, tuning: Tuning,
        threads: int | None, memory: int | None, run_id: str | None,
    ) -> None:  # fmt: skip
        self._address, self._table, self._options, self._ledger = address, table, options, ledger
        self._tuning, self._threads, self._memory = tuning, threads, memory
        client = secrets.token_hex(4)
        self._namespace, self._lifetime = f"dodo-{run_id or client}", "detached" if run_id else None
        self._coordinator = Coordinator(client, ledger, tuning)
        self._nodes: dict[str, Node] = {}
        self._actors: dict[PeerId, Any] = {}
        self._activity_of: dict[PeerId, NodeActivity] = {}
        self._calls: dict[Any, _Call] = {}
        # News ride on the polls: a call from each peer to every other would cost more than they save.
        self._news_for: dict[PeerId, list[bytes]] = {}
        self._to_repeat: list[_Call] = []
        self._waiting_since: float | None = None  # for a free node, until that has been said
        self.activities: dict[str, NodeActivity] = {}

    def __call__(self, stop: StopFlag) -> None:
        connection = Connection(self._address)
        try:
            self._nodes = connection.nodes()
            if self._lifetime:
                self._attach()
            if self._ledger.remaining:
                self._run(connection, stop)
        finally:
            with suppress(Exception):  # the head may be gone
                within(_CLEAN_UP_SECONDS, partial(self._clean_up, connection))

    def _clean_up(self, connection: Connection) -> None:
        for actor in self._actors.values():
            ray.kill(actor)
        connection.close()

    def _run(self, connection: Connection, stop: StopFlag) -> None:
        self._stored = ray.put(self._table)
        membership, now = self._coordinator.membership, time.monotonic()
        nodes_at = now + _NODES_SECONDS
        while not (self._coordinator.done or stop.is_set()):
            before, now = now, time.monotonic()
            if now - before > 1:
                membership.extend_deadlines(now - before)
            full = {
                name for name, node in self._nodes.items() if not claim_on(node, self._threads, self._memory)
            }
            for order in self._coordinator.tick(self._nodes, now, full):
                self._carry_out(order)
            self._ask_for_nodes(connection, full, now)
            for reference in self._finished_calls():
                call = self._calls.pop(reference)
                try:
                    call.handle(ray.get(reference))
                except ray.exceptions.ActorUnavailableError:
                    # This may pass, so only the peer's silence ends it. A poll is repeated anyway.
                    if call.method != "poll":
                        self._to_repeat.append(call)
                except ray.exceptions.RayError as error:
                    has_joined = call.peer in membership.ring.peers
                    membership.died(
                        call.peer, "its peer died" if has_joined else str(error).strip().splitlines()[-1]
                    )
                    nodes_at = now  # a death with its node does not count against the node
            if now >= nodes_at:
                self._nodes, nodes_at = connection.nodes(), now + _NODES_SECONDS
                while self._to_repeat:
                    self._call(*self._to_repeat.pop())

    def _ask_for_nodes(self, connection: Connection, full: set[str], now: float) -> None:
        """Keep the request to the autoscaler up to date, and say when the run waits for a node."""
        served = self._coordinator.membership.served
        if wanted := self._tuning.nodes:
            taken = full - served if len(served) < wanted else ()
            connection.request(autoscaler_request(wanted, self._nodes, taken))
        if served or self._waiting_since is None:
            self._waiting_since = now
        elif now > self._waiting_since + _QUIET_SECONDS:
            self._waiting_since = math.inf
            log.warning(
                f"waiting up to {self._tuning.wait_timeout:g} seconds for a node with a free CPU and memory"
            )

    def _finished_calls(self) -> list[Any]:
        pause = self._tuning.poll_interval / 4
        if not self._calls:
            time.sleep(pause)
            return []
        ray.wait(list(self._calls), timeout=pause)
        finished: list[Any] = ray.wait(list(self._calls), num_returns=len(self._calls), timeout=0)[0]
        return finished

    def _carry_out(self, order: Spawn | Kill | SendPoll) -> None:
        peer = order.peer
        match order:
            case Spawn(node=node):
                claim = claim_on(self._nodes[node], self._threads, self._memory)
                assert claim is not None
                self._actors[peer] = _ACTOR.options(
                    num_cpus=claim.cpus,
                    memory=claim.memory,
                    max_concurrency=4,
                    enable_task_events=False,  # Ray would record each message for its dashboard
                    name=peer,
                    namespace=self._namespace,
                    lifetime=self._lifetime,
                    scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
                ).remote(peer, self._namespace, self._tuning.orphan_timeout)
                self._track(peer, node)
                assignment = Assignment(self._options, self._tuning, claim.cpus, claim.memory)
                self._call(peer, "describe", [], partial(self._start, peer, assignment, order.neighbour))
            case Kill(reason=reason):
                ray.kill(self._actors.pop(peer))
                self._news_for.pop(peer, None)
                activity = self._activity_of.pop(peer)
                if activity.state != "lost":
                    log.warning(f"node {activity.name} is lost: {reason}")
                activity.lose_peer()
            case SendPoll(poll=poll):
                self._call(peer, "poll", [poll, self._news_for.pop(peer, [])], partial(self._answered, peer))

    def _call(self, peer: PeerId, method: str, arguments: list[Any], handle: Callable[[Any], None]) -> None:
        if peer in self._actors:
            self._calls[getattr(self._actors[peer], method).remote(*arguments)] = _Call(
                peer, method, arguments, handle
            )

    def _track(self, peer: PeerId, node: str) -> NodeActivity:
        self._activity_of[peer] = self.activities.setdefault(node, NodeActivity(self._nodes[node].name))
        return self._activity_of[peer]

    def _start(
        self, peer: PeerId, assignment: Assignment, neighbour: PeerId | None, about: tuple[str, str, bool]
    ) -> None:
        theirs, node, _ = about
        self._coordinator.membership.placed(peer, time.monotonic())
        if theirs != release():
            raise InputError(
                f"node {node[:8]} has DODO {theirs} and this machine {release()}; install the same on all"
            )

        def started(has_table: bool) -> None:
            if not has_table:
                self._start(peer, assignment, None, about)
            elif peer in self._actors:
                self._coordinator.membership.ready(peer, time.monotonic())
                self._activity_of[peer].state = "working"
                how = ", with the table from a neighbour" if neighbour else ""
                log.info(f"node {self._activity_of[peer].name} joined{how}")

        self._call(peer, "start", [assignment, neighbour or self._stored], started)

    def _answered(self, peer: PeerId, answer: Answer) -> None:
        if answer.status is None:
            raise InputError("another client has taken over this run, with a copy of its checkpoint")
        self._coordinator.receive(peer, answer.status, time.monotonic())
        if answer.news:
            for other in self._coordinator.membership.ring.others(peer):
                self._news_for.setdefault(other, []).append(answer.news)
        if (activity := self._activity_of.get(peer)) is not None:
            activity.counts, activity.cpu_seconds = answer.status.counts, answer.cpu_seconds
            activity.memory = max(activity.memory, answer.memory)
            if answer.failure:
                raise InputError(f"node {activity.name}: {answer.failure}")

    def _attach(self) -> None:
        """Take over the peers that an earlier client of this run left working."""
        named = ray.util.list_named_actors(all_namespaces=True)
        for peer in sorted(entry["name"] for entry in named if entry["namespace"] == self._namespace):
            with suppress(ValueError):
                self._actors[peer] = ray.get_actor(peer, self._namespace)
        calls = {peer: actor.describe.remote() for peer, actor in self._actors.items()}
        deadline = time.monotonic() + self._tuning.peer_timeout
        for peer, call in calls.items():
            with suppress(ray.exceptions.RayError):
                theirs, node, has_started = ray.get(call, timeout=max(0.1, deadline - time.monotonic()))
                if has_started and theirs == release() and node in self._nodes and node not in self.activities:
                    self._coordinator.adopt(peer, node, time.monotonic())
                    self._track(peer, node).state = "working"
                    log.info(f"attached to node {self._nodes[node].name}")
                    continue
            ray.kill(self._actors.pop(peer))
