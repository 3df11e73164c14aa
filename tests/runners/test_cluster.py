"""Faults on a real Ray cluster. The tests share it and replace the nodes they kill; the last kills its head."""

import itertools
import json
import os
import re
import shutil
import signal
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from cluster_runs import Run, write_table
from gated import wait_for
from samples import frame_of
from stored_runs import ROWS, STORED, STORED_RUNS

import dodo
from examples.loopback import loopback_cluster

pytestmark = pytest.mark.slow
NODES = 5


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GATE", str(tmp_path_factory.mktemp("cluster") / "gate"))
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "support"), prepend=os.pathsep)
        with loopback_cluster(NODES) as cluster:
            yield cluster


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("table") / "table.csv")


def raylet(node):
    return node.all_processes["raylet"][0].process.pid


def peer_processes():
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if "PeerActor" in " ".join(process.cmdline()) else []
    return found


def lose_a_busy_node(run, count):
    """A peer that dies before a neighbour has its work is not recovered: the client deals its tasks again."""
    busy = {psutil.Process(peer).ppid(): peer for peer in run.waiting()}
    node = next(node for node in run.cluster.workers if raylet(node) in busy)
    wait_for((run.gate / f"copied-{busy[raylet(node)]}").exists)
    run.cluster.kill(node)
    run.wait_to_hear("is lost", count)


def workers_in_ring_order(run):
    """Starting after the head, so any three in a row are neighbours."""
    joined = re.findall(r"node (\w+) at \S+ joined", run.said)
    head = joined.index(run.cluster.head.node_id[:8])
    by_name = {node.node_id[:8]: node for node in run.cluster.workers}
    return [by_name[name] for name in joined[head + 1 :] + joined[:head]]


@pytest.fixture
def run(shared, table, tmp_path):
    while len(shared.workers) < NODES - 1:
        shared.add_node()
    run = Run(shared.address, NODES, table, tmp_path, Path(os.environ["GATE"]))
    run.cluster = shared
    yield run
    run.end()
    wait_for(lambda: not peer_processes(), 90)  # no actor outlives a run


@pytest.mark.parametrize("killed", [0, 1, 3])
def test_the_ocd_search_with_nodes_killed(killed, run):
    run.start("ocd")
    run.reach_the_middle(NODES)
    for count in range(1, killed + 1):
        lose_a_busy_node(run, count)
    run.finish()
    assert run.said.count(", lost") == killed
    assert (run.total("recoveries") > 0) == (killed > 0)
    if not killed:
        assert run.total("tasks") == len({path.name.split("-")[2] for path in run.gate.glob("ran-*")})


def test_three_neighbours_killed_at_once(run):
    run.start("complete")
    run.reach_the_middle(NODES)
    doomed = workers_in_ring_order(run)[:3]
    for node in doomed:
        os.kill(raylet(node), signal.SIGKILL)
    for node in doomed:
        run.cluster.kill(node)
    run.wait_to_hear("is lost", 3)
    run.finish()


def test_a_frozen_peer_is_replaced(run):
    run.start("complete", "--peer-timeout", "6")
    run.reach_the_middle()
    frozen = psutil.Process(run.waiting()[0])
    frozen.suspend()
    try:
        run.wait_to_hear("does not answer")
        run.wait_to_hear("joined", NODES + 1)
        run.finish()
    finally:
        with suppress(psutil.NoSuchProcess):
            frozen.resume()


def test_a_node_that_joins_steals_its_share(run):
    run.start("complete")
    run.reach_the_middle(NODES)
    node = run.cluster.add_node()
    run.wait_to_hear("joined, with the table from a neighbour")
    wait_for(lambda: len(run.waiting()) == NODES + 1)
    run.finish()
    assert re.search(rf"node {node.node_id[:8]} .*: tasks [1-9]\d*, steals [1-9]", run.said)
    run.cluster.kill(node)


def test_a_killed_client_attaches_again(run):
    flags = "ocd", "--checkpoint", run.folder / "run.dodo"
    run.start(*flags)
    run.reach_the_middle()
    run.client.kill()
    run.client.wait()
    run.start(*flags)
    run.wait_to_hear("attached", NODES)
    run.finish()
    tasks = [path.name.split("-")[2] for path in run.gate.glob("ran-*")]
    assert ("joined" in run.said, len(tasks)) == (False, len(set(tasks)))


def test_without_a_checkpoint_peers_die_with_their_client(run):
    run.start("ocd")
    run.reach_the_middle()
    assert len(peer_processes()) == NODES
    run.client.kill()
    wait_for(lambda: not peer_processes(), 90)


def test_a_task_that_raises_ends_the_run(run):
    (run.gate / "raise").touch()
    run.start("ocd", "--checkpoint", run.folder / "run.dodo")
    assert (run.client.wait(120), "a task failed" in run.said) == (2, True)


def test_another_release_on_a_node_is_refused(run):
    (run.gate / "other-release").touch()
    run.start("ocd")
    assert (run.client.wait(120), "this machine 0.0 (code " in run.said) == (2, True), run.said


@pytest.mark.parametrize("search", ["suggest --max-context 2", "discover --error 0.01 --max-context 3"])
def test_suggest_and_error_with_a_node_killed(search, run):
    run.start(search)
    run.reach_the_middle()
    lose_a_busy_node(run, 1)
    run.finish()
    assert run.expected.count(b"~") > 10


def test_peers_pass_on_what_they_learn_about_a_long_table(run):
    run.table = run.folder / "long.csv"
    frame_of(np.random.default_rng(0).integers(0, range(3, 40, 4), (3000, 10)).tolist()).write_csv(run.table)
    run.start("complete")
    run.reach_the_middle()
    wait_for(lambda: len([*run.gate.glob("learned-*")]) == NODES)
    run.finish()


@pytest.mark.parametrize("name", ["complete-cut-by-columns-1.dodo", "approximate-1.dodo"])
def test_stored_checkpoints_resume_on_a_cluster(name, run):
    options, _ = STORED_RUNS[name.partition("-")[0]]
    here, there = (shutil.copy(STORED / name, run.folder / copy) for copy in ("here.dodo", "there.dodo"))
    found = dodo.discover(frame_of(ROWS), checkpoint=there, ray=run.address, nodes=2, **options)
    assert list(found) == list(dodo.discover(frame_of(ROWS), checkpoint=here, **options))
    assert found.complete


@contextmanager
def connected(address):
    import ray

    ray.init(address, logging_level="ERROR", log_to_driver=False)
    try:
        yield ray
    finally:
        ray.shutdown()


def requested_cpus(ray):
    """What an autoscaler of either version would read."""
    from ray.autoscaler.v2.sdk import get_cluster_resource_state
    from ray.experimental.internal_kv import _internal_kv_get, internal_kv_get_gcs_client

    constraints = get_cluster_resource_state(internal_kv_get_gcs_client()).cluster_resource_constraints
    requests = [request for constraint in constraints for request in constraint.resource_requests]
    stored = json.loads(_internal_kv_get(b"autoscaler_resource_request") or "[]")
    return [one["CPU"] for one in stored] + [
        one.request.resources_bundle["CPU"] for one in requests for _ in range(one.count)
    ]


def test_two_runs_share_the_cluster_and_a_third_waits(run, tmp_path_factory):
    second, third = (
        Run(run.address, NODES - 2, run.table, tmp_path_factory.mktemp("run"), run.gate) for _ in range(2)
    )
    with connected(run.address) as ray, ExitStack() as stack:
        stack.callback(second.end), stack.callback(third.end)
        run.nodes, memory = 2, ray.cluster_resources()["memory"]
        run.start("ocd", "--nodes", "2", "--memory", "1GB")
        run.reach_the_middle()
        wait_for(lambda: ray.available_resources().get("CPU") == NODES - 2)
        assert (memory - ray.available_resources()["memory"], requested_cpus(ray)) == (2 << 30, [1, 1])
        second.start("ocd")
        second.reach_the_middle(NODES)
        run.tune(wait_timeout=4)
        third.start("ocd")
        assert third.client.wait(60) == 2
        assert re.search("waiting up to 4 seconds.*no node had a free CPU", third.said, re.DOTALL)
        run.finish(), second.finish()
        assert (run.said.count("joined"), requested_cpus(ray)) == (2, [])


def test_orphaned_peers_exit(run):
    run.tune(orphan_timeout=10)
    run.nodes = 2
    run.start("ocd", "--nodes", "2", "--checkpoint", run.folder / "run.dodo")
    run.reach_the_middle()
    run.end()
    time.sleep(3)  # in which peers without a checkpoint are gone
    assert len(peer_processes()) == 2
    wait_for(lambda: not peer_processes(), 60)


def test_a_peer_that_is_unavailable_for_a_while_is_kept(run, monkeypatch, caplog):
    import ray

    get, calls = ray.get, itertools.count()

    def unreliable(reference, **options):
        if next(calls) % 2 == 0:
            raise ray.exceptions.ActorUnavailableError("the link is down", None)
        return get(reference, **options)

    monkeypatch.setattr(ray, "get", unreliable)
    found = dodo.discover(run.table, max_context=1, ray=run.address, nodes=1, peer_timeout=8)
    assert list(found) == list(dodo.discover(run.table, max_context=1))
    assert (next(calls) > 6, "is lost" in caplog.text) == (True, False)


def test_an_address_where_nothing_answers(shared, refusal, file, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "nothing answers" in refusal("discover", file("a\n1\n"), "--ray", address, "--format", "rules")
    assert "HOST:PORT" in refusal("discover", file("a\n1\n"), "--ray", "local")
    monkeypatch.setenv("RAY_ADDRESS", "local")
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("it would start a cluster"))
    assert "RAY_ADDRESS takes" in refusal("discover", file("a\n1\n"), "--ray", "auto")


def test_a_run_whose_head_dies_resumes_locally(run):
    run.start("ocd", "--checkpoint", run.folder / "run.dodo")
    run.reach_the_middle()
    run.cluster.close()
    run.client.wait(120)
    assert (run.client.returncode, "lost the head" in run.said) == (2, True), run.said
    dodo.discover(
        run.table, algorithm="ocd", checkpoint=run.folder / "run.dodo", output=run.folder / "local.rules"
    )
    assert (run.folder / "local.rules").read_bytes() == run.expected
