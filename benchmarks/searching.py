"""Start-up and the searches, beside a baseline."""

import json
import os
import shlex
import signal
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measure import (
    DODO,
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
    command = shlex.split(arguments.baseline.format(shlex.quote(str(ranks_file(name)))))
    return once(command, cap=arguments.cap, codes=(0, -signal.SIGKILL))


def beside_baseline(name, net, arguments):
    theirs = baseline_run(name, arguments)
    if theirs.code:
        return [f"over {theirs.seconds:.0f}", theirs.megabytes, f"under {net / theirs.seconds:.2g}"]
    return [theirs.seconds, theirs.megabytes, net / theirs.seconds if theirs.seconds > 1 else ""]


def start(arguments):
    with tempfile.TemporaryDirectory() as empty:
        compiling = once([DODO, "compile"], env=os.environ | {"NUMBA_CACHE_DIR": empty})
    warm = start_up()
    print_table(
        "Start-up",
        ["`dodo compile`, s", "Warm run on iris, s", "MB"],
        [[compiling.seconds, warm.seconds, warm.megabytes]],
    )


def short_first(arguments):
    """A stopped run says up to which size it is complete. The run that is bounded there shows what it lost."""

    def rows():
        for flags, limit in (([], 12), ([], 30), (["--error", 0.01], 30)):
            once(discover_command("quads", *flags, "--time-limit", limit), codes=[3])
            size = json.loads(pl.read_parquet_metadata(OUTPUT)["dodo"])["complete_up_to"]
            bounded = (
                once(discover_command("quads", *flags, "--max-context", bound), cap=limit, codes=())
                for bound in (size, size + 1)
            )
            times = [f"over {limit}" if one.code else one.seconds for one in bounded]
            yield " ".join(map(str, [*flags, "--time-limit", limit])), size, *times

    start_up()
    print_table("Short rules first", ["Flags", "Complete up to", "Bounded there, s", "One more, s"], rows())


def complete(arguments):
    def rows():
        for name in arguments.tables or COUNTED:
            ours, net, rules = checked_run(name)
            row = [name, rules, ours.seconds, net, ours.megabytes]
            if arguments.baseline:
                row += beside_baseline(name, net, arguments)
            yield row

    header = ["Table", "Rules", "DODO, s", "Less start-up", "MB"]
    print_table("Complete search", header + ["Baseline, s", "MB", "Ratio"] * bool(arguments.baseline), rows())


def ocd(arguments):
    def rows():
        for name in (name for name, table in TABLES.items() if table.ocd):
            ours, net, rules = checked_run(name, "--algorithm", "ocd")
            yield name, rules, ours.seconds, net, ours.megabytes

    print_table("The ocd search", ["Table", "Rules", "DODO, s", "Less start-up", "MB"], rows())
