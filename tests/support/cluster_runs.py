"""A client in a process of its own, whose tasks for the longest rules wait at the gate of `gated.py`."""

import json
import random
import re
import shutil
import subprocess
import sys
from functools import cache

import psutil
from gated import wait_for
from samples import frame_of


def write_table(path):
    """Both searches have many tasks for long rules here, since each family of columns rises together."""
    chance = random.Random(0)
    families = zip(*(chance.sample(range(300), 300) for _ in range(6)), strict=True)
    rows = [[(value + 3 * c) // (50 + 23 * c) for value in values for c in range(4)] for values in families]
    frame_of(rows).write_csv(path)
    return path


@cache
def local_output(*arguments):
    return subprocess.check_output([sys.executable, "-m", "dodo", *arguments])


class Run:
    def __init__(self, address, nodes, table, folder, gate, launcher=()):
        self.address, self.nodes, self.table, self.folder = address, nodes, table, folder
        self.gate, self.launcher, self.client = gate, launcher, None
        shutil.rmtree(self.gate, ignore_errors=True)
        self.gate.mkdir()

    def start(self, search, *flags):
        """`search` is an algorithm, or a command with the flags that a local run takes too."""
        name, *options = search.split() if " " in search else ("discover", "--algorithm", search)
        arguments = name, self.table, *options, "--format", "rules"
        self.expected = local_output(*arguments)
        command = [*self.launcher, sys.executable, "-c", "import gated; gated.run()", *arguments]
        with open(self.folder / "out", "wb") as out, open(self.folder / "err", "wb") as err:
            self.client = subprocess.Popen([*command, "--ray", self.address, *flags], stdout=out, stderr=err)

    def tune(self, **seconds):
        (self.gate / "tuning").write_text(json.dumps(seconds))

    def end(self):
        if self.client:
            self.client.kill()
            self.client.wait()

    @property
    def said(self):
        return (self.folder / "err").read_text()

    def wait_to_hear(self, phrase, times=1):
        wait_for(lambda: self.said.count(phrase) >= times or self.client.poll() is not None)
        assert self.said.count(phrase) >= times, self.said

    def reach_the_middle(self, waiting=2):
        """The ledger has some outcomes, and so many peers hold a task that they cannot finish."""
        self.wait_to_hear("joined", self.nodes)
        wait_for(lambda: len(self.waiting()) >= waiting and any(self.gate.glob("recorded-*")))

    def waiting(self):
        peers = (int(path.name.removeprefix("waiting-")) for path in self.gate.glob("waiting-*"))
        return list(filter(psutil.pid_exists, peers))

    def finish(self):
        (self.gate / "open").touch()
        assert self.client.wait(180) == 0, self.said
        assert (self.folder / "out").read_bytes() == self.expected

    def total(self, count):
        return sum(map(int, re.findall(rf"{count} (\d+)", self.said)))
