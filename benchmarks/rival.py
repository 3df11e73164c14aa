"""Beside Desbordante."""

import json
import signal
import sys
from dataclasses import astuple
from importlib.metadata import version

from benchmarks.measure import Measure, once, print_table, ranks_file
from benchmarks.searching import COUNTED, HERE, checked_run
from benchmarks.tables import WORK

_CAPS = {-signal.SIGKILL: "time cap", 3: "memory cap"}  # by the exit code of desbordante_fastod.py


def desbordante_run(name, arguments, *error):
    """A run that reached a cap gives only a bound and takes minutes, so it is remembered."""
    key = "-".join(
        map(str, ["desbordante", version("desbordante"), name, arguments.cap, arguments.gigabytes, *error])
    )
    if (unfinished := WORK / f"{key}.json").exists():
        return Measure(*json.loads(unfinished.read_text()))
    command = [sys.executable, HERE / "desbordante_fastod.py", ranks_file(name), arguments.gigabytes, *error]
    measure = once(command, cap=arguments.cap, codes=())
    if measure.code in _CAPS:
        unfinished.write_text(json.dumps(astuple(measure)))
    return measure


def ending(measure):
    return _CAPS.get(measure.code, "failed" if measure.code else "finished")


def desbordante(arguments):
    def rows():
        for name in arguments.tables or [name for name in COUNTED if "shuffled" not in name]:
            theirs = desbordante_run(name, arguments)
            ours, _, _ = checked_run(name)
            end = ending(theirs)
            ratio = (
                "over " * bool(theirs.code) + f"{theirs.seconds / ours.seconds:.3g}" if end != "failed" else ""
            )
            yield name, ours.seconds, ours.megabytes, theirs.seconds, theirs.megabytes, end, ratio

    header = ["Table", "DODO, s", "MB", "Desbordante, s", "MB", "Its end", "Times as fast"]
    print_table("Beside Desbordante", header, rows())
