"""Faults on a real Ray cluster. The tests share it and replace the nodes they kill; the last kills its head."""

import io
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil
import pytest
from gated import wait_for
from samples import frame_of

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
    """Both searches have many tasks for long rules here, since each family of columns rises together."""
    chance, path = random.Random(0), tmp_path_factory.mktemp("table") / "table.csv"
    families = zip(*(chance.sample(range(300), 300) for _ in range(6)), strict=True)
    rows = [[(value + 3 * c) // (50 + 23 * c) for value in values for c in range(4)] for values in families]
    frame_of(rows).write_csv(path)
    return path


@cache
def local_output(path, algorithm):
    dodo.discover(path, algorithm=algorithm, output=(sink := io.BytesIO()), format="rules")
    return sink.getvalue()


def raylet(node):
    return node.all_processes["raylet"][0].process.pid


def peer_processes():
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if "PeerActor" in " ".join(process.cmdline()) else []
    return found


class Run:
    """A client whose tasks for rules of four columns and more wait at the gate."""

    def __init__(self, cluster, table, folder):
        self.cluster, self.table, self.folder = cluster, table, folder
        self.gate, self.client = Path(os.environ["GATE"]), None
        shutil.rmtree(self.gate, ignore_errors=True)
        self.gate.mkdir()

    def start(self, algorithm, *flags):
        self.expected = local_output(self.table, algorithm)
        command = [
            sys.executable,
            "-c",
            "import gated; gated.run()",
            "discover",
            self.table,
            "--format",
            "rules",
        ]
        command += ["--algorithm", algorithm, "--ray", self.cluster.address, *flags]
        with open(self.folder / "out", "wb") as out, open(self.folder / "err", "wb") as err:
            self.client = subprocess.Popen(command, stdout=out, stderr=err)

    @property
    def said(self):
        return (self.folder / "err").read_text()

    def wait_to_hear(self, phrase, times=1):
        wait_for(lambda: self.said.count(phrase) >= times or self.client.poll() is not None)
        assert self.said.count(phrase) >= times, self.said

    def reach_the_middle(self, waiting=2):
        """The ledger has some outcomes, and so many peers hold a task that they cannot finish."""
        self.wait_to_hear("joined", NODES)
        wait_for(lambda: len(self.waiting()) >= waiting and any(self.gate.glob("recorded-*")))

    def waiting(self):
        peers = (int(path.name.removeprefix("waiting-")) for path in self.gate.glob("waiting-*"))
        return list(filter(psutil.pid_exists, peers))

    def wait_for_a_copy_of(self, node):
        """A peer that dies before it has one is not recovered: the client deals its tasks again."""
        (peer,) = (peer for peer in peer_processes() if peer.ppid() == raylet(node))
        (copied := self.gate / f"copied-{peer.pid}").unlink(missing_ok=True)
        wait_for(copied.exists)

    def workers_in_ring_order(self):
        """Starting after the head, so any three in a row are neighbours."""
        joined = re.findall(r"node (\w+) at \S+ joined", self.said)
        head = joined.index(self.cluster.head.node_id[:8])
        by_name = {node.node_id[:8]: node for node in self.cluster.workers}
        return [by_name[name] for name in joined[head + 1 :] + joined[:head]]

    def finish(self):
        (self.gate / "open").touch()
        assert self.client.wait(180) == 0, self.said
        assert (self.folder / "out").read_bytes() == self.expected

    def total(self, count):
        return sum(map(int, re.findall(rf"{count} (\d+)", self.said)))


@pytest.fixture
def run(shared, table, tmp_path):
    while len(shared.workers) < NODES - 1:
        shared.add_node()
    run = Run(shared, table, tmp_path)
    yield run
    if run.client:
        run.client.kill()
        run.client.wait()
    wait_for(lambda: not peer_processes(), 90)  # no actor outlives a run


@pytest.mark.parametrize("killed", [0, 1, 2, 3])
def test_the_ocd_search_with_nodes_killed(killed, run):
    run.start("ocd")
    run.reach_the_middle()
    busy = {psutil.Process(peer).ppid() for peer in run.waiting()}
    busy_first = sorted(run.cluster.workers, key=lambda node: raylet(node) not in busy)
    for count, node in enumerate(busy_first[:killed], 1):
        run.wait_for_a_copy_of(node)
        run.cluster.kill(node)
        run.wait_to_hear("is lost", count)
    run.finish()
    assert run.said.count(", lost") == killed
    assert (run.total("recoveries") > 0) == (killed > 0)
    if not killed:
        assert run.total("tasks") == len({path.name.split("-")[2] for path in run.gate.glob("ran-*")})


def test_three_neighbours_killed_at_once(run):
    run.start("complete")
    run.reach_the_middle(NODES)
    doomed = run.workers_in_ring_order()[:3]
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
    assert (run.client.wait(120), "this machine 0.0; install the same" in run.said) == (2, True), run.said


def test_suggest_gives_the_local_bytes(run, command):
    arguments = ["suggest", str(run.table), "--format", "rules"]
    on_cluster = subprocess.check_output(
        [sys.executable, "-m", "dodo", *arguments, "--ray", run.cluster.address], text=True
    )
    assert on_cluster == command(*arguments).out
    assert on_cluster.count("~") > 10


def test_an_address_where_nothing_answers(shared, refusal, file):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "nothing answers" in refusal("discover", file("a\n1\n"), "--ray", address, "--format", "rules")
    assert "HOST:PORT" in refusal("discover", file("a\n1\n"), "--ray", "local")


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
