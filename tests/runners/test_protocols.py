"""The ledger would hide a broken protocol, so each is also shown to do its own work."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import pytest
from simulator import TUNING, Scenario, simulate

from dodo import InputError
from dodo.ledger import packing
from dodo.ledger.ledger import Ledger
from dodo.runners.cluster import messages
from dodo.runners.cluster.coordinator import Coordinator, SendPoll
from dodo.runners.cluster.downing import Downing
from dodo.runners.cluster.membership import Membership, Spawn
from dodo.runners.cluster.messages import AskIdle, CopyVersion, Idleness, Job, Poll, Replica, Ring, release
from dodo.runners.cluster.nodes import Node, Resources, autoscaler_request, claim_on
from dodo.runners.cluster.peer import Peer
from dodo.runners.cluster.replication import Replication
from dodo.runners.cluster.stealing import Loans, Stealing, shares
from dodo.runners.cluster.workload import Workload
from dodo.searches.tasks import Outcome

UNRULY = Scenario(nodes=5, drop=0.1, repeat=0.2, delay=0.05, tuning=replace(TUNING, peer_timeout=10))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(packing, "PIECE", 400)


@pytest.mark.slow
def test_every_run_ends_exactly():
    runs = [simulate(seed) for seed in range(500)]
    assert any(run.scenario.nodes == 64 for run in runs)
    assert any(run.scenario.doomed_thieves > run.doomed_thieves for run in runs)
    assert any(run.reissued for run in runs)


def test_without_a_death_no_task_runs_twice_or_is_reissued():
    for seed in range(30):
        run = simulate(seed, UNRULY, tasks=60)
        assert (run.kills, run.reissued, set(run.runs.values())) == (0, 0, {1}), seed


def test_stealing_spreads_the_work():
    run = simulate(1, Scenario(nodes=2, faults=[(0.3, "add_node")] * 4), tasks=300)
    assert len(run.busy) == 6
    assert max(run.busy.values()) < 0.25 * run.busy.total()


def test_after_one_failure_a_neighbour_brings_the_queue_back():
    runs = [simulate(seed, replace(UNRULY, faults=[(1.5, "lose_node")]), tasks=150) for seed in range(30)]
    assert {(run.kills, run.reissued) for run in runs} == {(1, 0)}
    assert sum(run.recoveries > 0 for run in runs) > 25  # a peer may die before it has any work


def test_a_thief_that_dies_before_it_replicates_loses_nothing():
    for seed in range(30):
        run = simulate(seed, Scenario(nodes=2, faults=[(0.3, "add_node")], doomed_thieves=1), tasks=100)
        assert (run.doomed_thieves, run.reissued) == (0, 0), seed


def peer_in_ring(name):
    peer = Peer(name, TUNING)
    peer.answer(Poll("client", Ring(1, ("a", "b", "c"))), 0)
    return peer


@pytest.mark.parametrize(
    ("ours", "theirs", "recovers"), [(5, 4, True), (4, 5, False), (4, 4, False), (4, None, True)]
)
def test_the_newer_copy_is_recovered(ours, theirs, recovers):
    peer = peer_in_ring("c")
    peer.receive("b", Replica(ours, frozenset("ac"), (Job(b"task"),)), 0)
    peer.answer(Poll("client", Ring(2, ("a", "c"), frozenset("b"))), 0)
    if theirs:
        peer.receive("a", CopyVersion("b", theirs, wants_answer=False), 0)
    for second in range(9):
        peer.tick(second)
    assert peer.workload.queue == [Job(b"task")] * recovers


def test_all_are_idle_only_after_two_rounds_that_agree():
    peer = peer_in_ring("a")
    peer.tick(0)
    verdicts, sent = [], peer.tick(1)
    for received in (0, 1, 1):  # a loan reached c after it had answered the first round
        rounds = {message.round for _, message in sent if isinstance(message, AskIdle)}
        assert rounds
        (round,) = rounds
        peer.receive("b", Idleness(round, 1, True, 0), 1)
        peer.tick(1)
        assert peer.answer(Poll("client", Ring(1)), 1).all_idle_in is None  # c is silent so far
        peer.receive("c", Idleness(round, 1, True, received), 1)
        sent = peer.tick(1)
        verdicts.append(peer.answer(Poll("client", Ring(1)), 1).all_idle_in)
    assert verdicts == [None, None, 1]


def test_a_thief_asks_for_the_average_and_a_victim_gives_at_most_half():
    assert shares({"a": 10, "b": 9, "c": 2}) == {"a": 5, "b": 1}
    peer = peer_in_ring("a")
    peer.workload.receive(Job(bytes([number])) for number in range(7))
    peer.receive("b", messages.AskLoan(1, 6), 0)
    assert len(peer.workload.queue) == 4


def test_a_peer_that_holds_too_much_starts_no_task():
    workload = Workload(replace(TUNING, held_bytes=1000))
    workload.receive([Job(b"a"), Job(b"b")])
    workload.finish(*workload.take(), Outcome(b"a", bytes(1000)))
    assert (workload.take(), [len(piece.data) for piece in workload.pieces(None)]) == ([], [400])
    workload.forget([b"a"])
    assert workload.take() == [Job(b"b")]


@pytest.mark.parametrize(
    ("queued", "held", "nodes", "is_polled"),
    [(50, 0, "a", False), (5, 0, "a", True), (50, 100, "a", True), (50, 0, "ab", True)],
)
def test_a_busy_peer_is_left_alone_unless_outcomes_or_news_wait(queued, held, nodes, is_polled):
    coordinator, peer = Coordinator("client", Ledger([]), TUNING), Peer("a", TUNING)
    peer.workload.receive(Job(bytes([number])) for number in range(queued))
    if held:
        (job,) = peer.workload.take()
        peer.workload.finish(job, Outcome(job.task, bytes(held)))
    coordinator.adopt("a", "a", 0)
    (order,) = coordinator.tick("a", 0)
    coordinator.receive("a", peer.answer(order.poll, 0), 0)
    for node in nodes[1:]:
        coordinator.adopt(node, node, 0)
    orders = coordinator.tick(nodes, 2 * TUNING.poll_interval)
    assert any(isinstance(order, SendPoll) and order.peer == "a" for order in orders) == is_polled


def test_three_deaths_on_a_node_or_a_long_wait_end_the_run():
    membership = Membership("client", TUNING)
    with pytest.raises(InputError, match=r"three peers died.*out of memory"):
        for _ in range(4):
            for order in membership.tick(["node"], 0):
                if isinstance(order, Spawn):
                    membership.died(order.peer, "it ran out of memory")
    membership = Membership("client", TUNING)
    assert membership.tick([], 0) == membership.tick(["node"], 599, full=["node"]) == []
    with pytest.raises(InputError, match=r"no node .* within 600 seconds"):
        membership.tick([], 601)


def test_a_run_keeps_to_its_nodes_and_leaves_one_that_another_job_took_first():
    membership = Membership("client", replace(TUNING, nodes=2))
    first, second = membership.tick("abcd", 0, full="a")
    assert (first.node, second.node) == ("b", "c")
    membership.placed(first.peer, 1)
    killed, spawned = membership.tick("abcd", 61, full="abc")
    assert (killed.peer, spawned.node, membership.served) == (second.peer, "d", {"b", "d"})


def test_what_a_peer_claims():
    def node(cpus, memory):
        return Node("node", Resources(8, 16 << 30), Resources(cpus, memory << 30))

    assert claim_on(node(8, 16), None, None) == (7, 14 << 30)
    assert claim_on(node(1, 2), None, None) == (1, 2 << 30)  # what the first run has left
    assert claim_on(node(8, 16), 99, 1 << 30) == (8, 1 << 30)
    assert (
        claim_on(node(3, 16), 4, None)
        is claim_on(node(8, 1), 1, 2 << 30)
        is claim_on(node(0, 16), None, None)
        is None
    )
    nodes = {"ours": node(1, 2), "theirs": node(0, 0)}
    assert autoscaler_request(2, nodes, ["theirs"]) == [{"CPU": 8}] * 3


@pytest.mark.slow
@pytest.mark.parametrize(("wanted", "head_cpus", "workers"), [(5, 0, 4), (3, 16, 2), (3, 0, 3), (9, 16, 4)])
def test_rays_own_scheduler_starts_as_many_workers_as_are_wanted_and_allowed(wanted, head_cpus, workers):
    # In another process, since the cluster's tests must set Ray's settings before it is imported.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(workers_started, wanted, head_cpus).result() == workers


def workers_started(wanted, head_cpus):
    from ray.autoscaler.v2.instance_manager.config import NodeTypeConfig
    from ray.autoscaler.v2.scheduler import ResourceDemandScheduler, SchedulingRequest
    from ray.autoscaler.v2.schema import AutoscalerInstance
    from ray.autoscaler.v2.utils import ResourceRequestUtil
    from ray.core.generated.autoscaler_pb2 import ClusterResourceConstraint
    from ray.core.generated.instance_manager_pb2 import Instance, NodeKind

    cpus, running = {"head": head_cpus, "worker": 4}, ["head"]
    types = {
        kind: NodeTypeConfig(kind, 0, 1 if kind == "head" else 4, resources={"CPU": cpus[kind]})
        for kind in cpus
    }
    for _ in range(8):
        sizes = {str(place): (Resources(cpus[kind], 1), kind == "head") for place, kind in enumerate(running)}
        nodes = {name: Node(name, size, size, is_head) for name, (size, is_head) in sizes.items() if size.cpus}
        bundles = map(ResourceRequestUtil.make, autoscaler_request(wanted, nodes, []))
        instances = [
            Instance(
                instance_id=str(place),
                instance_type=kind,
                status=Instance.ALLOCATED,
                node_kind=NodeKind.Value(kind.upper()),
            )
            for place, kind in enumerate(running)
        ]
        request = SchedulingRequest(
            True,
            types,
            cluster_resource_constraints=[
                ClusterResourceConstraint(resource_requests=ResourceRequestUtil.group_by_count([*bundles]))
            ],
            current_instances=[AutoscalerInstance(im_instance=one) for one in instances],
        )
        running += [
            one.instance_type
            for one in ResourceDemandScheduler().schedule(request).to_launch
            for _ in range(one.count)
        ]
    return running.count("worker")


def test_the_release_changes_with_the_code_that_decides_outcomes(tmp_path):
    def release_with(name, folder):
        (path := tmp_path / folder / name).parent.mkdir(parents=True)
        path.write_text(f"x = {folder}\n")
        return release(tmp_path / folder)

    assert release_with("validation/pool.py", "1") != release_with("validation/pool.py", "2")
    assert release_with("reports/wording.py", "3") == release_with("reports/wording.py", "4")


def test_two_peers_that_cannot_reach_each_other_finish():
    for seed in range(20):
        run = simulate(seed, Scenario(nodes=2, faults=[(0.15 + seed / 20, "cut_link")]), tasks=40)
        assert (run.kills, len(run.cut_links)) == (0, 1)


def test_tasks_are_issued_again_when_no_peer_can_confirm_a_grant():
    coordinator, granted = Coordinator("client", Ledger([bytes(4), bytes(5), bytes(6)]), TUNING), set()
    for spawn in coordinator.tick("abc", 0):
        coordinator.membership.ready(spawn.peer, 0)
    for second in range(1, 12):
        for order in coordinator.tick("abc" if second == 1 else "ab", second):
            if isinstance(order, SendPoll):
                if order.poll.grant and order.peer != "client-3":
                    granted |= {job.task for job in order.poll.grant.jobs}
                coordinator.receive(
                    order.peer, messages.Status((), None, None, messages.Counts(), False, False), second
                )
    assert bytes(6) in granted  # which was first dealt to the peer that is gone


def test_an_idle_peer_takes_the_one_task_that_waits_behind_a_long_one():
    peer = peer_in_ring("a")
    peer.workload.receive([Job(b"long"), Job(b"waiting")])
    peer.workload.take()
    peer.receive("b", messages.AskLoan(1, 1), 0)
    assert peer.workload.queue == []


def test_a_copy_is_sent_only_when_the_work_has_changed():
    def copies(now):
        sent = [(other, message) for other, message in peer.tick(now) if isinstance(message, Replica)]
        for other, replica in sent:
            peer.receive(other, messages.ReplicaHeld(replica.version), now)
        return [replica.jobs for _, replica in sent[-1:]]

    peer = peer_in_ring("a")
    peer.workload.receive([Job(b"long"), Job(b"next")])
    (job,) = peer.workload.take()
    assert [len(copies(second)) for second in range(1, 5)] == [1, 0, 0, 0]
    peer.workload.finish(job, Outcome(job.task))
    peer.workload.forget([job.task])
    assert copies(4.01) == [(Job(b"next"),)]


def forgetting_loans(self, lender, loan, now, take=Loans.take):
    self._taken.pop((lender, loan.number), None)
    return take(self, lender, loan, now)


@pytest.mark.parametrize(
    ("owner", "name", "broken", "test"),
    [
        (
            Stealing,
            "_ask",
            lambda self, phase, *_: setattr(self, "_phase", phase),
            test_stealing_spreads_the_work,
        ),
        (Loans, "take", forgetting_loans, test_without_a_death_no_task_runs_twice_or_is_reissued),
        (Replication, "is_held", lambda *_: True, test_a_thief_that_dies_before_it_replicates_loses_nothing),
        (Workload, "jobs", lambda self: (), test_after_one_failure_a_neighbour_brings_the_queue_back),
        (Downing, "_confirms", lambda *_: True, test_all_are_idle_only_after_two_rounds_that_agree),
        (Downing, "_is_idle", property(lambda self: self._stealing.failures > 0), test_every_run_ends_exactly),
    ],
    ids=[
        "no stealing",
        "repeats queued",
        "early acknowledgement",
        "empty replicas",
        "one round",
        "idle while busy",
    ],
)
def test_a_broken_protocol_fails_a_test(owner, name, broken, test, monkeypatch):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError):
        test()
