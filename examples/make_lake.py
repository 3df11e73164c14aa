"""Write the shop's orders as a folder of Parquet files, one for each month: `make_lake.py FOLDER [--december]`.

Without the flag it writes January to November. December's file has its weights in grams, by mistake.
"""

import sys
from pathlib import Path

import polars as pl
from make_orders import orders

if __name__ == "__main__":
    frame = pl.DataFrame(orders()).with_columns(pl.col("total", "kilograms").cast(float))
    for (month,), rows in frame.partition_by("month", as_dict=True, include_key=False).items():
        if (month == 12) == ("--december" in sys.argv):
            folder = Path(sys.argv[1], f"month={month}")
            folder.mkdir(parents=True, exist_ok=True)
            factor = 1000 if month == 12 else 1
            rows.with_columns(pl.col("kilograms") * factor).write_parquet(folder / "part.parquet")
