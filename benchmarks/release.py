"""This checkout beside another installed release: the same output, and the ratio of their times."""

import os
import tempfile

import polars as pl

from benchmarks.measure import DODO, OUTPUT, discover_command, median, once, print_table
from benchmarks.tables import TABLES

SLOWEST = "letter --error 0.01"
RUNS = [
    "letter", "horse", "plista_1k", "flight_1k", "nycflights13", "sorted",
    "adult --error 0.01", SLOWEST, "sparse --error 0.01", "flight_r1k_c36 --algorithm ocd",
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
    """Run two commands in turn. Return the median measure of each."""
    pairs = [(measure(ours), measure(theirs)) for _ in range(runs)]
    return tuple(map(median, zip(*pairs, strict=True)))


def ratios(new, old):
    return new.seconds, old.seconds, new.seconds / old.seconds, new.cpu / old.cpu


def release(arguments):
    if not arguments.released:
        return

    def search(run, measure, runs):
        theirs = [arguments.released, *discover_command(*run, output=RELEASED_OUTPUT)[1:]]
        return times(discover_command(*run), theirs, measure, runs)

    def rows():
        for program in (DODO, arguments.released):
            once([program, "compile"])
        our_start, their_start = search(["iris"], once, 3 * arguments.runs)
        yield "iris", *ratios(our_start, their_start), "", same_output()
        for run in arguments.tables or RUNS:
            new, old = search(run.split(), once, 1 if run == SLOWEST else arguments.runs)
            net = (new.seconds - our_start.seconds) / max(0.01, old.seconds - their_start.seconds)
            yield run, *ratios(new, old), net, same_output()
        for name in () if arguments.tables else ("iris", "abalone"):
            measured = search([name], first_run, arguments.runs)
            yield f"{name}, the first run on a machine", *ratios(*measured), "", same_output()
        schema = ["schema", TABLES["iris"].path, *TABLES["iris"].flags]
        measured = times([DODO, *schema], [arguments.released, *schema], once, 3 * arguments.runs)
        yield "`schema` of iris, which needs no kernel", *ratios(*measured), "", ""

    header = ["Table", "This, s", "Released, s", "Ratio", "Of CPU time", "Less start-up", "Same"]
    print_table("Beside another release", header, rows())
