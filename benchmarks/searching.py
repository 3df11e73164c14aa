"""The searches, beside other tools."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measure import (
    OUTPUT,
    discover_command,
    median,
    once,
    print_table,
    ranks_file,
    repeated,
    start_up,
)
from benchmarks.tables import TABLES, complete_counts, ocd_counts

HERE = Path(__file__).parent
COUNTED = [name for name, table in TABLES.items() if table.complete]


def checked_run(name, *flags, runs=3):
    """A figure counts only if the result is right."""
    measure = repeated(discover_command(name, *flags), runs)
    is_ocd = "ocd" in flags
    counts = (ocd_counts if is_ocd else complete_counts)(pl.scan_parquet(OUTPUT))
    expected = TABLES[name].ocd if is_ocd else TABLES[name].complete
    if expected not in (None, counts):
        raise SystemExit(f"{name} gave {counts}, not {expected}")
    return measure, sum(counts)


def start(arguments):
    start_up()
    bare = [sys.executable, HERE / "bare_script.py"]
    once(bare)
    pairs = [(once(discover_command("iris")), once(bare)) for _ in range(9)]
    warm, least = (median(side).seconds for side in zip(*pairs, strict=True))
    with tempfile.TemporaryDirectory() as empty:
        cold = [
            once(discover_command(name), env=os.environ | {"NUMBA_CACHE_DIR": empty})
            for name in ("abalone", "iris")
        ]
    row = [sum(run.seconds for run in cold), warm, least, warm / least]
    print_table(
        "Start-up", ["First runs, compiling, s", "Warm run on iris, s", "Bare script, s", "Ratio"], [row]
    )


def complete(arguments):
    def rows():
        for name in arguments.tables or COUNTED:
            ours, rules = checked_run(name)
            net = max(0.0, ours.seconds - start_up().seconds)
            row = [name, rules, ours.seconds, net, ours.megabytes]
            if arguments.baseline:
                theirs = once(shlex.split(arguments.baseline.format(shlex.quote(str(ranks_file(name))))))
                row += [theirs.seconds, theirs.megabytes, net / theirs.seconds if theirs.seconds > 1 else ""]
            yield row

    start_up()
    header = ["Table", "Rules", "DODO, s", "Less start-up", "MB"]
    print_table("Complete search", header + ["Baseline, s", "MB", "Ratio"] * bool(arguments.baseline), rows())


def ocd(arguments):
    def rows():
        for name in (name for name, table in TABLES.items() if table.ocd):
            ours, rules = checked_run(name, "--algorithm", "ocd")
            yield name, rules, ours.seconds, max(0.0, ours.seconds - start_up().seconds), ours.megabytes

    start_up()
    print_table("The ocd search", ["Table", "Rules", "DODO, s", "Less start-up", "MB"], rows())


def desbordante_run(name, arguments, *error):
    command = [sys.executable, HERE / "desbordante_fastod.py", ranks_file(name), arguments.gigabytes, *error]
    return once(command, cap=arguments.cap, codes=())


def ending(measure, arguments):
    return "finished" if measure.code == 0 else "time cap" if measure.seconds >= arguments.cap else "failed"


def desbordante(arguments):
    def rows():
        for name in arguments.tables or [name for name in COUNTED if "shuffled" not in name]:
            theirs = desbordante_run(name, arguments)
            ours, _ = checked_run(name)
            net = max(0.01, ours.seconds - start_up().seconds)
            end = ending(theirs, arguments)
            ratio = (
                f"{'' if theirs.code == 0 else 'over '}{theirs.seconds / net:,.0f}"
                if theirs.seconds > 2
                else ""
            )
            yield name, ours.seconds, net, ours.megabytes, theirs.seconds, theirs.megabytes, end, ratio

    start_up()
    header = ["Table", "DODO, s", "Less start-up", "MB", "Desbordante, s", "MB", "Its end", "Times as fast"]
    print_table("Beside Desbordante", header, rows())
