"""This checkout beside another installed release: the same bytes, and the ratio of their times."""

import filecmp

from benchmarks.measure import OUTPUT, discover_command, median, once, print_table
from benchmarks.searching import COUNTED


def release(arguments):
    if not arguments.released:
        return

    def rows():
        runs = [[name] for name in arguments.tables or COUNTED]
        runs += [["flight_r1k_c36", "--algorithm", "ocd"], ["abalone", "--error", "0.01"]]
        for run in runs:
            theirs_output = OUTPUT.with_name("released.parquet")
            ours = discover_command(*run)
            theirs = [arguments.released, *discover_command(*run, output=theirs_output)[1:]]
            pairs = [(once(ours), once(theirs)) for _ in range(arguments.runs + 1)][1:]  # the first may compile
            new, old = (median(side).seconds for side in zip(*pairs, strict=True))
            yield " ".join(run), new, old, new / old, filecmp.cmp(OUTPUT, theirs_output, shallow=False)

    print_table("Beside another release", ["Table", "This, s", "Released, s", "Ratio", "Same bytes"], rows())
