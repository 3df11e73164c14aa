"""The limits of control groups set the default threads and memory."""

import os

import pytest

from dodo.resources import machine

GB = 1 << 30


@pytest.mark.parametrize(
    ("memberships", "files", "cores", "memory"),
    [
        ("0::/", {"cpu.max": "150000 100000", "memory.max": GB}, 2, GB),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000", "a/memory.max": GB}, 1, GB),
        ("0::/a/b", {"a/memory.max": "max", "a/b/memory.high": GB // 2, "other/memory.max": 5}, 64, GB // 2),
        (
            "5:memory:/slurm/job\n4:cpu,cpuacct:/slurm/job",
            {
                "memory/slurm/job/memory.limit_in_bytes": GB,
                "cpu,cpuacct/slurm/cpu.cfs_quota_us": 300000,
                "cpu,cpuacct/slurm/cpu.cfs_period_us": 100000,
                "cpu,cpuacct/slurm/job/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/slurm/job/cpu.cfs_period_us": 100000,
            },
            3,
            GB,
        ),
        ("5:memory:/docker/unseen", {"memory/memory.limit_in_bytes": GB}, 64, GB),
        ("nonsense", {"cpu.max": "", "memory.max": GB}, 64, GB),
    ],
)
def test_limits(memberships, files, cores, memory, tmp_path, monkeypatch):
    for name, text in {**files, "own": memberships}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "MOUNT", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (machine.cores(), machine.default_memory()) == (cores, memory // 2)
