"""The searches, beside other tools."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

import matplotlib
import polars as pl
from matplotlib.figure import Figure

from benchmarks.measure import (
    OUTPUT,
    discover_command,
    median,
    once,
    print_table,
    ranks_file,
    start_up,
)
from benchmarks.tables import TABLES, complete_counts, ocd_counts

HERE = Path(__file__).parent
COUNTED = [name for name, table in TABLES.items() if table.complete]


def checked_run(name, *flags, runs=3):
    """The measure, its time less start-up, and the rules. A figure counts only if the result is right."""
    start_up()
    # Start-up is measured beside each run, since a shared machine's speed drifts.
    pairs = [(once(discover_command("iris")), once(discover_command(name, *flags))) for _ in range(runs)]
    iris, measure = (median(side) for side in zip(*pairs, strict=True))
    is_ocd = "ocd" in flags
    counts = (ocd_counts if is_ocd else complete_counts)(pl.scan_parquet(OUTPUT))
    expected = TABLES[name].ocd if is_ocd else TABLES[name].complete
    if expected not in (None, counts):
        raise SystemExit(f"{name} gave {counts}, not {expected}")
    return measure, max(0.01, measure.seconds - iris.seconds), sum(counts)


def baseline_run(name, arguments):
    return once(shlex.split(arguments.baseline.format(shlex.quote(str(ranks_file(name))))))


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
            ours, net, rules = checked_run(name)
            row = [name, rules, ours.seconds, net, ours.megabytes]
            if arguments.baseline:
                theirs = baseline_run(name, arguments)
                row += [theirs.seconds, theirs.megabytes, net / theirs.seconds if theirs.seconds > 1 else ""]
            yield row

    header = ["Table", "Rules", "DODO, s", "Less start-up", "MB"]
    print_table("Complete search", header + ["Baseline, s", "MB", "Ratio"] * bool(arguments.baseline), rows())


def ocd(arguments):
    def rows():
        for name in (name for name, table in TABLES.items() if table.ocd):
            ours, net, rules = checked_run(name, "--algorithm", "ocd")
            yield name, rules, ours.seconds, net, ours.megabytes

    print_table("The ocd search", ["Table", "Rules", "DODO, s", "Less start-up", "MB"], rows())


def desbordante_run(name, arguments, *error):
    command = [sys.executable, HERE / "desbordante_fastod.py", ranks_file(name), arguments.gigabytes, *error]
    return once(command, cap=arguments.cap, codes=())


def ending(measure, arguments):
    return "finished" if measure.code == 0 else "time cap" if measure.seconds >= arguments.cap else "failed"


def desbordante(arguments):
    times = []

    def rows():
        for name in arguments.tables or [name for name in COUNTED if "shuffled" not in name]:
            theirs = desbordante_run(name, arguments)
            ours, net, _ = checked_run(name)
            end = ending(theirs, arguments)
            ratio = (
                f"{'' if theirs.code == 0 else 'over '}{theirs.seconds / net:,.0f}"
                if theirs.seconds > 2
                else ""
            )
            times.append((name, ours.seconds, theirs.seconds, theirs.code == 0))
            yield name, ours.seconds, net, ours.megabytes, theirs.seconds, theirs.megabytes, end, ratio

    header = ["Table", "DODO, s", "Less start-up", "MB", "Desbordante, s", "MB", "Its end", "Times as fast"]
    print_table("Beside Desbordante", header, rows())
    if arguments.plot:
        plot(times, arguments.plot)


def plot(times, path):
    names, ours, theirs, finished = zip(*times, strict=True)
    figure = Figure((7, 1 + 0.5 * len(names)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Seconds of the whole process, start-up included")
    for shift, label, seconds in ((-0.2, "DODO", ours), (0.2, "Desbordante", theirs)):
        bars = axes.barh([place + shift for place in range(len(names))], seconds, 0.38, label=label)
        ends = ["" if done or label == "DODO" else ", unfinished" for done in finished]
        axes.bar_label(
            bars, [f" {value:.3g}{end}" for value, end in zip(seconds, ends, strict=True)], fontsize=8
        )
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.margins(x=0.25)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
