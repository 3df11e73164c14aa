"""Reading and ranking, beside Polars when it is told the types."""

import sys

from benchmarks.measure import print_table, repeated
from benchmarks.tables import TABLES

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
