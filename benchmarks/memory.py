"""Whether `--memory` holds, for each type of column from CSV and from Parquet."""

import numpy as np
import polars as pl

from benchmarks.measure import DODO, OUTPUT, once, print_table
from benchmarks.tables import WORK

ROWS = 3_000_000
BUDGET, CHECK_BUDGET = 500, 600  # MB
_NUMBER = pl.col("random")  # below 2**50
_INSTANT = (_NUMBER + 10**15).cast(pl.Datetime("us"))
_WORD = _NUMBER.cast(pl.String).str.replace_many([*"0123456789"], [*"etaoinshrd"])
_LEVELS = ["none", "low", "medium", "high", "highest"]

# Each type has its values, and how CSV writes them if that is not as Polars would.
TYPES = {
    "integer": (_NUMBER, None),
    "long float": (_NUMBER / 7e12, None),
    "decimal with comma": (
        (_NUMBER % 10**9 / 100).cast(pl.Decimal(12, 2)),
        pl.col("value").cast(pl.String).str.replace(".", ",", literal=True),
    ),
    "boolean": (_NUMBER % 2 == 0, None),
    "date": ((_NUMBER % 100_000).cast(pl.Date), None),
    "timestamp": (_INSTANT, None),
    "timestamp with zone": (
        _INSTANT.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"),
        pl.col("value").dt.to_string("%Y-%m-%dT%H:%M:%S%.6f%:z"),
    ),
    "time": (_INSTANT.dt.time(), None),
    "short text": (_WORD.str.tail(8), None),
    "long text": (pl.concat_str([_WORD] * 6, separator=" "), None),
    "category": ((_NUMBER % 5).replace_strict(range(5), _LEVELS, return_dtype=pl.Enum(_LEVELS)), None),
}


def table_file(kind, ending):
    """A table of an id and one column, whose values are nearly all distinct where the type allows."""
    path = WORK / f"memory-{kind.replace(' ', '-')}.{ending}"
    if not path.exists():
        values, written = TYPES[kind]
        frame = pl.DataFrame({"random": np.random.default_rng(0).integers(2**50, size=ROWS)})
        frame = frame.select(id=pl.int_range(ROWS), value=values)
        if ending == "csv" and written is not None:
            frame = frame.with_columns(value=written)
        getattr(frame, f"write_{ending}")(partial := path.with_suffix(".partial"))
        partial.rename(path)
    return path


def huge_cells_file(ending):
    path = WORK / f"memory-huge-cells.{ending}"
    if not path.exists():
        cells = [f"{row * 7919 % 300:03} and so on " * (2**20 // 14) for row in range(300)]
        frame = pl.DataFrame({"id": range(300), "value": cells})
        getattr(frame, f"write_{ending}")(partial := path.with_suffix(".partial"))
        partial.rename(path)
    return path


def wide_file():
    path, random = WORK / "memory-wide.parquet", np.random.default_rng(0)
    if not path.exists():
        frame = pl.DataFrame(
            {f"c{n}": random.integers(10 ** (1, 3, 5, 6)[n % 4], size=ROWS) for n in range(20)}
        )
        frame.write_parquet(partial := path.with_suffix(".partial"))
        partial.rename(path)
    return path


def memory(arguments):
    def run(path):
        return once([DODO, "discover", path, "--memory", f"{BUDGET}MB", "-o", OUTPUT], codes=(0, 2))

    def row(name, paths):
        runs = [*map(run, paths)]
        peaks = ["refused" if one.code else one.megabytes for one in runs]
        held = all(one.megabytes <= 1.1 * BUDGET for one in runs)
        return [name, *peaks, "yes" if held else "NO", *(one.cpu for one in runs)]

    def rows():
        for kind in TYPES:
            yield row(kind, [table_file(kind, ending) for ending in ("csv", "parquet")])
        yield row("300 cells of 1 MB", [huge_cells_file(ending) for ending in ("csv", "parquet")])

    def checked(rules):
        one = once([DODO, "check", wide_file(), *rules, "--memory", f"{CHECK_BUDGET}MB"], codes=(0, 1, 2))
        return [
            "refused" if one.code == 2 else one.megabytes,
            "yes" if one.megabytes <= 1.1 * CHECK_BUDGET else "NO",
        ]

    run(table_file("boolean", "parquet"))  # compiles the kernels
    print_table(
        f"Peak memory under --memory {BUDGET}MB: {ROWS:,} rows of an id and one column",
        ["Column", "CSV, MB", "Parquet, MB", "Within 10%", "CSV, CPU s", "Parquet, CPU s"],
        rows(),
    )
    strict = [f"{{c{n}}}: c{(n + 1) % 20} -> c{(n + 2) % 20}" for n in range(20)]
    print_table(
        f"Peak memory of check under --memory {CHECK_BUDGET}MB: {ROWS:,} rows of 20 random integers",
        ["20 rules that fail", "MB", "Within 10%"],
        [["strict", *checked(strict)], ["except 1%", *checked(f"{rule} except 1%" for rule in strict)]],
    )
