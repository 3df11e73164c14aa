"""The `dodo` command with a search in which some tasks wait for a file, so that a fault can come in mid-run.

In the folder GATE, a task leaves `ran-PID-...` when it ends and `waiting-PID` while it waits for `open`.
A peer leaves `copied-PID` whenever a neighbour confirms a copy of its work, and the ledger leaves
`recorded-...` for each outcome.
"""

import os
import secrets
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from dodo import version
from dodo.command import main
from dodo.ledger.ledger import Ledger
from dodo.library import discovery
from dodo.runners.cluster.messages import ReplicaHeld
from dodo.runners.cluster.replication import Replication
from dodo.searches.options import SearchOptions
from dodo.searches.tasks import shortest_rule


def report_copies(gate):
    receive = Replication.receive

    def reporting(self, sender, message, now):
        receive(self, sender, message, now)
        if isinstance(message, ReplicaHeld):
            (gate / f"copied-{os.getpid()}").touch()

    Replication.receive = reporting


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
    def search(self, ranks, memory):
        search, gate = super().search(ranks, memory), Path(os.environ["GATE"])
        if ranks.shape[1] <= 6:  # a peer is warming up on a corner of the table
            return search
        run = search.run
        report_copies(gate)

        def gated(task, stop):
            # Peers may steal long tasks before they are dealt short ones, so none waits until one has ended.
            while shortest_rule(task) >= 4 and any(gate.glob("ran-*")) and not (gate / "open").exists():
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
    discovery.SearchOptions = GatedOptions
    report_outcomes(gate := Path(os.environ["GATE"]))
    if (gate / "other-release").exists():
        version.__version__ = "0.0"  # in the client alone
    main()
