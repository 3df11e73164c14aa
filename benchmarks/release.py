"""This checkout beside another installed release: the same output, and the ratio of their times."""

import os
import tempfile

import polars as pl

from benchmarks.measure import DODO, OUTPUT, discover_command, median, once, print_table
from benchmarks.tables import TABLES

RUNS = [
    "iris", "letter", "horse", "plista_1k", "flight_1k", "nycflights13", "sorted",
    "adult --error 0.01", "sparse --error 0.01", "flight_r1k_c36 --algorithm ocd",
]  # fmt: skip
RELEASED_OUTPUT = OUTPUT.with_name("released.parquet")


def first_run(command):
    with tempfile.TemporaryDirectory() as empty:
        return once(command, env=os.environ | {"NUMBA_CACHE_DIR": empty})


def same_output():
    if OUTPUT.read_bytes() == RELEASED_OUTPUT.read_bytes():
        return "bytes"
    one, other = (pl.read_parquet(path).hash_rows().sort() for path in (OUTPUT, RELEASED_OUTPUT))
    return "rules" if one.equals(other) else "NO"


def times(ours, theirs, measure, runs):
    """Run two commands in turn. Return their median times, and the ratio of those."""
    pairs = [(measure(ours), measure(theirs)) for _ in range(runs)]
    new, old = map(median, zip(*pairs, strict=True))
    return new.seconds, old.seconds, new.seconds / old.seconds


def release(arguments):
    if not arguments.released:
        return

    def search(label, run, measure, runs):
        theirs = [arguments.released, *discover_command(*run, output=RELEASED_OUTPUT)[1:]]
        return label, *times(discover_command(*run), theirs, measure, runs), same_output()

    def rows():
        for program in (DODO, arguments.released):
            once([program, "compile"])
        for run in arguments.tables or RUNS:
            yield search(run, run.split(), once, arguments.runs * (3 if run == "iris" else 1))
        for name in ("iris", "abalone"):
            yield search(f"{name}, the first run on a machine", [name], first_run, arguments.runs)
        schema = ["schema", TABLES["iris"].path, *TABLES["iris"].flags]
        measured = times([DODO, *schema], [arguments.released, *schema], once, 3 * arguments.runs)
        yield "`schema` of iris, which needs no kernel", *measured, ""

    header = ["Table", "This, s", "Released, s", "Ratio", "Same"]
    print_table("Beside another release", header, rows())
