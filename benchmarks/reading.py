"""Reading and ranking: beside Polars when it is told the types, and beside a release."""

import sys

from benchmarks import measure
from benchmarks.measure import OUTPUT, once, print_table, repeated
from benchmarks.release import RELEASED_OUTPUT, ratios, same_output, times
from benchmarks.tables import TABLES, lineitem_parquet

DODO = "import sys, dodo; dodo.read_table(sys.argv[1])"
LINEITEM_TYPES = """
import sys, polars as pl
types = [*[pl.Int64] * 5, *[pl.Float64] * 3, *[pl.String] * 2, *[pl.Date] * 3, *[pl.String] * 3]
schema = dict(zip(open(sys.argv[1]).readline().strip().split(","), types, strict=True))
"""
POLARS = LINEITEM_TYPES + "pl.read_csv(sys.argv[1], schema=schema).select(pl.all().rank('dense'))"


def reading(arguments):
    rows, previous = [], None
    for name in ("lineitem_0.1", "lineitem_1"):
        ours, theirs = (
            repeated([sys.executable, "-c", script, TABLES[name].path]) for script in (DODO, POLARS)
        )
        growth = ours.seconds / previous if previous else ""
        rows.append(
            [
                name,
                ours.seconds,
                ours.megabytes,
                theirs.seconds,
                theirs.megabytes,
                ours.seconds / theirs.seconds,
                growth,
            ]
        )
        previous = ours.seconds
    print_table("Reading and ranking", ["Table", "DODO, s", "MB", "Polars, s", "MB", "Ratio", "Growth"], rows)


def reading_parquet(arguments):
    if not arguments.released:
        return
    path, programs = lineitem_parquet("1"), (measure.DODO, arguments.released)

    def rows():
        # `schema` reads and ranks the whole table, and does nothing more.
        schemas = ([program, "schema", path] for program in programs)
        yield "`schema`", *ratios(*times(*schemas, once, arguments.runs)), ""
        ours, theirs = (
            [program, "discover", path, "--threads", 2, "-o", output]
            for program, output in zip(programs, (OUTPUT, RELEASED_OUTPUT), strict=True)
        )
        for program in programs:
            once([program, "compile"])
        yield "`discover`", *ratios(*times(ours, theirs, once, arguments.runs)), same_output()

    print_table(
        "lineitem at scale 1, from Parquet",
        ["Command", "This, s", "Released, s", "Ratio", "Of CPU time", "Same"],
        rows(),
    )
