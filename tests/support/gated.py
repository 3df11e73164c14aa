"""The `dodo` command with a search in which some tasks wait for a file, so that a fault can come in mid-run.

In the folder GATE, a task leaves `ran-PID-...` when it ends and `waiting-PID` while it waits for `open`.
A peer has `copied-PID` while a neighbour holds its latest work, and `learned-PID` once it has had news.
The ledger leaves `recorded-...` for each outcome. The client reads changes of its `Tuning` from `tuning`.
"""

import json
import os
import secrets
import time
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dodo import version
from dodo.command import main
from dodo.ledger.ledger import Ledger
from dodo.library import discovery, search_run, suggesting
from dodo.runners.cluster.messages import ReplicaHeld
from dodo.runners.cluster.replication import Replication
from dodo.searches.exact.search import ExactSearch
from dodo.searches.options import SearchOptions
from dodo.searches.parts import Part
from dodo.searches.tasks import shortest_rule


def report_copies(gate):
    receive, replicate = Replication.receive, Replication.replicate

    def receiving(self, sender, message, now):
        receive(self, sender, message, now)
        if isinstance(message, ReplicaHeld) and self._held_by and self._workload.jobs():
            (gate / f"copied-{os.getpid()}").touch()

    def replicating(self, now):
        (gate / f"copied-{os.getpid()}").unlink(missing_ok=True)
        return replicate(self, now)

    Replication.receive, Replication.replicate = receiving, replicating


def report_outcomes(gate):
    record = Ledger.record

    def reporting(self, outcomes):
        missing = record(self, outcomes := list(outcomes))
        for outcome in outcomes:
            (gate / f"recorded-{zlib.crc32(outcome.task)}").touch()
        return missing

    Ledger.record = reporting


@dataclass(frozen=True)
class GatedOptions(SearchOptions):
    def search(self, ranks, memory, classes=None):
        search, gate = super().search(ranks, memory, classes), Path(os.environ["GATE"])
        run, longest = search.run, min(4, self.max_context or 4)
        report_copies(gate)
        if learn := getattr(search, "learn", None):
            search.learn = lambda news: (learn(news), (gate / f"learned-{os.getpid()}").touch())

        def gated(task, stop):
            # Peers may steal long tasks before they are dealt short ones, so none waits until one has ended.
            # A task that only cuts a band into others would leave a single peer waiting.
            cuts = isinstance(search, ExactSearch) and search._is_undecided(Part.decode(task))
            while (
                not cuts
                and shortest_rule(task) >= longest
                and any(gate.glob("ran-*"))
                and not (gate / "open").exists()
            ):
                if (gate / "raise").exists():
                    raise ZeroDivisionError
                (gate / f"waiting-{os.getpid()}").touch()
                time.sleep(0.05)
            outcome = run(task, stop)
            (gate / f"ran-{os.getpid()}-{zlib.crc32(task)}-{secrets.token_hex(4)}").touch()
            return outcome

        search.run = gated
        return search


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def run():
    discovery.SearchOptions = suggesting.SearchOptions = GatedOptions
    report_outcomes(gate := Path(os.environ["GATE"]))
    if (gate / "other-release").exists():
        version.__version__ = "0.0"  # in the client alone
    if (gate / "tuning").exists():
        search_run.Tuning = partial(search_run.Tuning, **json.loads((gate / "tuning").read_text()))
    main()
