"""This checkout beside another installed release: the same rules, and the ratio of their times."""

import os
import tempfile

import polars as pl

from benchmarks.measure import OUTPUT, discover_command, median, once, print_table

RUNS = [
    "iris", "letter", "horse", "plista_1k", "flight_1k", "nycflights13", "sorted",
    "adult --error 0.01", "sparse --error 0.01", "flight_r1k_c36 --algorithm ocd",
]  # fmt: skip


def first_run(command):
    with tempfile.TemporaryDirectory() as empty:
        return once(command, env=os.environ | {"NUMBA_CACHE_DIR": empty})


def release(arguments):
    if not arguments.released:
        return

    def compared(label, run, measure, runs):
        theirs_output = OUTPUT.with_name("released.parquet")
        ours = discover_command(*run)
        theirs = [arguments.released, *discover_command(*run, output=theirs_output)[1:]]
        pairs = [(measure(ours), measure(theirs)) for _ in range(runs)]
        new, old = (median(side).seconds for side in zip(*pairs, strict=True))
        one, other = (pl.read_parquet(path).hash_rows().sort() for path in (OUTPUT, theirs_output))
        return label, new, old, new / old, "yes" if one.equals(other) else "NO"

    def rows():
        for run in ("iris", "abalone", "abalone --error 0.01", "iris --algorithm ocd"):
            compared(run, run.split(), once, 1)  # these compile
        for run in arguments.tables or RUNS:
            yield compared(run, run.split(), once, arguments.runs * (3 if run == "iris" else 1))
        for name in ("iris", "abalone"):
            yield compared(f"{name}, the first run on a machine", [name], first_run, arguments.runs)

    print_table("Beside another release", ["Table", "This, s", "Released, s", "Ratio", "Same rules"], rows())
