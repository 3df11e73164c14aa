"""The tests of sources write this one small table in many ways, and expect the same ranks."""

from datetime import date, timedelta

import polars as pl
from spellings import dense_ranks

import dodo

NAMES = ["id", "price", "day", "note"]
ROWS = [
    (
        n,
        None if n == 4 else round(n * 7 % 13 + 0.25, 2),
        date(2025, 1, 20) + timedelta(n * 5 % 17),
        f"x{n % 11}",
    )
    for n in range(40)
]
RANKS = [dense_ranks(column) for column in zip(*ROWS, strict=True)]
FRAME = pl.DataFrame(ROWS, NAMES, orient="row")
CLEAN = FRAME.write_csv()
LINES = CLEAN.splitlines(keepends=True)


def ranks(source, **options):
    return dodo.read_table(source, **options)._ranked.ranks.T.tolist()
