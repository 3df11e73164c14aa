"""The cluster's real state machines and ledger, on a seeded clock and a network that misbehaves.

`python tests/simulator.py FIRST LAST` runs those seeds.
"""

import heapq
import itertools
import random
import sys
from collections import Counter
from dataclasses import dataclass, field, replace

from dodo.ledger.ledger import Ledger
from dodo.runners.cluster.coordinator import Coordinator
from dodo.runners.cluster.membership import Kill, Spawn
from dodo.runners.cluster.messages import Loan
from dodo.runners.cluster.peer import Peer
from dodo.runners.cluster.tuning import Tuning
from dodo.searches.tasks import Outcome

TICK = 0.1
TUNING = Tuning(peer_timeout=4, answer_timeout=0.25, replication_interval=0.5, poll_interval=0.1, start_grace=2)
PATIENCE = 120  # seconds in which a healed cluster must record something


@dataclass
class Work:
    roots: list
    outcomes: dict
    seconds: dict


def random_work(chance, tasks):
    names = [bytes(4) + number.to_bytes(4) for number in range(tasks)]
    roots = chance.choice([1, 3, tasks // 2 + 1])
    children = {name: [] for name in names}
    for number in range(roots, tasks):
        children[names[chance.randrange(number)]].append(names[number])
    outcomes = {
        name: Outcome(
            name, chance.randbytes(chance.choices([0, 9, 900], [9, 9, 1])[0]), 1, tuple(children[name])
        )
        for name in names
    }
    return Work(names[:roots], outcomes, {name: chance.expovariate(8) for name in names})


@dataclass
class Scenario:
    nodes: int = 4
    threads: int = 1
    drop: float = 0
    repeat: float = 0
    delay: float = 0.01
    faults: list = field(default_factory=list)  # (second, the name of a method of Simulation)
    doomed_thieves: int = 0  # die on their first loan, before they replicate
    tuning: Tuning = TUNING
    tick: float = TICK


def random_scenario(chance):
    kinds = [
        "lose_node",
        "lose_node",
        "lose_neighbours",
        "crash_peer",
        "freeze_peer",
        "add_node",
        "partition",
        "cut_link",
        "kill_client",
    ]
    return Scenario(
        nodes=64 if chance.random() < 0.006 else chance.randint(1, 8),
        threads=chance.randint(1, 2),
        drop=chance.choice([0, 0, 0.05, 0.2]),
        repeat=chance.choice([0, 0.2]),
        delay=chance.choice([0.002, 0.02, 0.1]),
        faults=[(chance.uniform(0, 2), chance.choice(kinds)) for _ in range(chance.randint(0, 4))],
        doomed_thieves=chance.random() < 0.2,
        tuning=replace(TUNING, batch=chance.choice([1, 1, 3]), held_bytes=chance.choice([800, 10**6])),
    )


@dataclass
class Process:
    peer: Peer
    node: str
    free_threads: int
    frozen: bool = False
    started: bool = False
    doomed: bool = False


class Simulation:
    def __init__(self, chance, scenario, work):
        self.chance, self.scenario, self.work = chance, scenario, work
        self.now, self.events, self.order = 0.0, [], itertools.count()
        self.nodes = [f"node{number}" for number in range(scenario.nodes)]
        self.processes, self.cut_off, self.cut_links = {}, set(), set()
        self.ledger, self.clients = Ledger(work.roots), 0
        self.runs, self.busy, self.troubled = Counter(), Counter(), Counter()
        self.reissued = self.recoveries = self.steals = self.messages = self.kills = 0
        self.doomed_thieves = scenario.doomed_thieves
        self.first_task_at = None
        self.start_client()
        for second, fault in scenario.faults:
            self.after(second, getattr(self, fault))

    def after(self, seconds, action, *arguments):
        heapq.heappush(self.events, (self.now + seconds, next(self.order), action, arguments))

    def run(self):
        recorded, recorded_at = 0, 0.0
        while self.client is None or not self.client.done:
            self.now, _, action, arguments = heapq.heappop(self.events)
            action(*arguments)
            if self.ledger.finished > recorded:
                recorded, recorded_at = self.ledger.finished, self.now
            assert self.now < recorded_at + PATIENCE, "the run does not end"
        self.reissued += self.client.reissued
        self.ledger.close()
        found = [outcome.fetch() for outcome in self.ledger.outcomes()]
        assert (len(found), {o.task: o for o in found}) == (len(self.work.outcomes), self.work.outcomes), (
            "not exact"
        )
        return self

    # The network

    def send(self, sender, receiver, action, *arguments):
        self.messages += 1
        scenario, chance = self.scenario, self.chance
        if frozenset([sender, receiver]) in self.cut_links:
            return
        if (sender in self.cut_off) == (receiver in self.cut_off) and chance.random() >= scenario.drop:
            for _ in range(1 + (chance.random() < scenario.repeat)):
                self.after(chance.expovariate(1 / scenario.delay), action, *arguments)

    def awake(self, name):
        process = self.processes.get(name)
        return process if process and process.started and not process.frozen else None

    # Peers

    def advance(self, name):
        if process := self.awake(name):
            while process.free_threads and (jobs := process.peer.workload.take()):
                process.free_threads -= 1
                self.first_task_at = self.first_task_at or self.now
                self.after(self.work.seconds[jobs[0].task], self.finish, name, jobs)
            for receiver, message in process.peer.tick(self.now):
                self.send(name, receiver, self.deliver, name, receiver, message)

    def tick_peer(self, name):
        if self.awake(name):
            self.advance(name)
            self.after(self.scenario.tick, self.tick_peer, name)

    def finish(self, name, jobs):
        if process := self.awake(name):
            job, *rest = jobs
            self.runs[job.task] += 1
            self.busy[process.node] += self.work.seconds[job.task]
            process.peer.workload.finish(job, self.work.outcomes[job.task])
            if rest:
                self.after(self.work.seconds[rest[0].task], self.finish, name, rest)
            process.free_threads += not rest
            self.advance(name)

    def deliver(self, sender, receiver, message):
        if process := self.awake(receiver):
            process.peer.receive(sender, message, self.now)
            if isinstance(message, Loan) and self.doomed_thieves and self.may_trouble(receiver):
                self.doomed_thieves -= 1
                # Whatever it sends gets out, but for its replicas.
                for other, reply in process.peer.tick(self.now):
                    if not hasattr(reply, "holders"):
                        self.send(receiver, other, self.deliver, receiver, other, reply)
                self.crash(receiver)
            self.advance(receiver)

    def poll(self, client, name, poll):
        if (process := self.awake(name)) and (status := process.peer.answer(poll, self.now)):
            self.send(name, "client", self.answer, client, name, status)
            self.advance(name)

    def started(self, client, name):
        if client is self.client and name in self.processes:
            self.processes[name].started = True
            client.membership.ready(name, self.now)
            self.tick_peer(name)

    # The client

    def start_client(self):
        self.clients += 1
        self.client = Coordinator(f"client{self.clients}", self.ledger, self.scenario.tuning)
        for name, process in list(self.processes.items()):
            if self.awake(name) and not process.doomed:
                self.client.adopt(name, process.node, self.now)
            else:
                del self.processes[name]
        self.after(0, self.tick_client, self.client)

    def tick_client(self, client):
        if client is not self.client:
            return
        for order in client.tick(self.nodes, self.now):
            if isinstance(order, Spawn):
                self.processes[order.peer] = Process(
                    Peer(order.peer, self.scenario.tuning, self.scenario.threads),
                    order.node,
                    self.scenario.threads,
                )
                self.after(self.chance.uniform(0.01, 0.1), self.started, client, order.peer)
            elif isinstance(order, Kill):
                self.kills += 1
                if order.peer in self.processes:  # it can still send for a while
                    self.processes[order.peer].doomed = True
                    self.after(1, self.processes.pop, order.peer, None)
            else:
                self.send("client", order.peer, self.poll, client, order.peer, order.poll)
        self.after(self.scenario.tick / 2, self.tick_client, client)

    def answer(self, client, name, status):
        if client is not self.client:
            return
        living = [self.processes[peer].peer for peer in client.membership.ring.peers if peer in self.processes]
        if status.all_idle_in == client.membership.ring.number:
            is_calm = not (self.kills or self.clients > 1 or self.cut_links)
            assert not is_calm or all(peer.workload.is_empty for peer in living), "idle with work left"
        self.recoveries = max(self.recoveries, sum(peer._replication.recoveries for peer in living))
        self.steals = max(self.steals, sum(peer._loans.steals for peer in living))
        client.receive(name, status, self.now)

    # Faults

    def may_trouble(self, name):
        """Three deaths on one node rightly end a run, and one may come from lost messages."""
        node = self.processes[name].node
        self.troubled[node] += 1
        return self.troubled[node] == 1

    def victims(self, count):
        names = [name for name in self.processes if self.awake(name)]
        start = self.chance.randrange(len(names) or 1)
        return (names * 2)[start : start + min(count, len(names))]

    def crash(self, name):
        del self.processes[name]
        if self.client:
            self.after(0.1, self.client.membership.died, name, "it crashed")

    def crash_peer(self):
        for name in filter(self.may_trouble, self.victims(1)):
            self.crash(name)

    def freeze_peer(self):
        for name in filter(self.may_trouble, self.victims(1)):
            self.processes[name].frozen = True

    def lose_node(self, count=1):
        for name in self.victims(count):
            if (node := self.processes[name].node) in self.nodes and len(self.nodes) > 1:
                self.nodes.remove(node)
                del self.processes[name]

    def lose_neighbours(self):
        self.lose_node(3)

    def add_node(self):
        self.nodes.append(f"node{next(self.order)}+")

    def partition(self):
        self.cut_off = set(filter(self.may_trouble, self.victims(self.chance.randint(1, 3))))
        self.after(self.chance.choice([0.5, 2, 6]), self.cut_off.clear)

    def cut_link(self):
        """Two peers never reach each other again, though both reach the client."""
        self.cut_links.add(frozenset(self.victims(2)))

    def kill_client(self):
        if self.client:
            self.reissued += self.client.reissued
            self.client = None
            self.after(self.chance.uniform(0, 1), self.start_client)


def simulate(seed, scenario=None, tasks=None):
    chance = random.Random(seed)
    scenario = scenario or random_scenario(chance)
    try:
        return Simulation(
            chance, scenario, random_work(chance, tasks or chance.randint(1, 12 * scenario.nodes))
        ).run()
    except Exception as error:
        error.add_note(f"seed {seed}: {scenario}")
        raise


if __name__ == "__main__":
    from dodo.ledger import packing

    packing.PIECE = 400
    sizes = Counter(simulate(seed).scenario.nodes for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1))
    print(f"{sizes.total():,} seeds ended exactly; by number of nodes: {dict(sorted(sizes.items()))}")
