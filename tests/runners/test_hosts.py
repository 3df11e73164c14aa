"""Faults of the network between three hosts. The client and Ray's head are on the first."""

import os
import time
from pathlib import Path

import hosts
import pytest
from cluster_runs import Run, write_table
from conftest import require
from gated import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def set_faults(tmp_path_factory):
    require(hosts.can_make_hosts(), "network namespaces need root and iproute2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GATE", str(tmp_path_factory.mktemp("hosts") / "gate"))
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "support"), prepend=os.pathsep)
        with hosts.ray_on_hosts() as set_faults:
            yield set_faults


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("table") / "table.csv")


@pytest.fixture
def run(set_faults, table, tmp_path):
    run = Run(hosts.HEAD, 3, table, tmp_path, Path(os.environ["GATE"]), hosts.on(1))
    yield run
    set_faults()
    run.end()
    wait_for(lambda: not hosts.peers(), 90)  # no actor outlives a run


@pytest.mark.parametrize("faults", [{"loss": 0.05}, {"delay": 0.05}], ids=["loss", "delay"])
def test_a_poor_network(faults, run, set_faults):
    set_faults(**faults)
    run.start("complete")
    run.reach_the_middle(3)
    run.finish()


def test_two_peers_that_cannot_reach_each_other(run, set_faults):
    run.start("complete")
    run.reach_the_middle(3)
    set_faults(cut=[[2, 3]])
    run.finish()
    assert "lost" not in run.said


def test_a_host_that_is_cut_off_briefly_keeps_its_peer(run, set_faults):
    run.start("complete")
    run.reach_the_middle(3)
    set_faults(cut=[[1, 3], [2, 3]])
    time.sleep(3)
    set_faults()
    run.finish()
    assert "lost" not in run.said


def test_a_host_that_is_cut_off_for_longer_gets_a_new_peer(run, set_faults):
    run.start("complete", "--peer-timeout", "5")
    run.reach_the_middle(3)
    set_faults(cut=[[1, 3], [2, 3]])
    run.wait_to_hear("10.77.0.3 is lost")
    set_faults()
    run.wait_to_hear("10.77.0.3 joined", 2)
    run.finish()
