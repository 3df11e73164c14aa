import argparse
import multiprocessing
import sys

from benchmarks import (
    checking,
    cluster,
    dirty_data,
    memory,
    reading,
    release,
    rival,
    scaling,
    searching,
    sorting,
    spark,
    suggesting,
)
from benchmarks.real_tables import REAL
from benchmarks.tables import TABLES, WORK

SECTIONS = {
    "start": searching.start,
    "reading": reading.reading,
    "reading-parquet": reading.reading_parquet,
    "memory": memory.memory,
    "complete": searching.complete,
    "short-first": searching.short_first,
    "ocd": searching.ocd,
    "large": scaling.large,
    "threads": scaling.threads,
    "growth": scaling.growth,
    "check": checking.check,
    "conditions": checking.conditions,
    "in-database": checking.in_database,
    "spark": spark.spark,
    "approximate": checking.approximate,
    "suggest": suggesting.suggest,
    "known-laws": suggesting.known_laws,
    "formulas": dirty_data.formulas,
    "daily-gate": dirty_data.daily_gate,
    "wrong-cells": dirty_data.wrong_cells,
    "suggest-speed": suggesting.suggest_speed,
    "sampled-lists": suggesting.sampled_lists,
    "suggest-at-scale": suggesting.suggest_at_scale,
    "sort-keys": sorting.sort_keys,
    "sorted-sizes": sorting.sorted_sizes,
    "sort-keys-at-scale": sorting.sort_keys_at_scale,
    "checkpoints": cluster.checkpoints,
    "resuming": cluster.resuming,
    "two-peers": cluster.two_peers,
    "eight-peers": cluster.eight_peers,
    "simulated": cluster.simulated,
    "release": release.release,
    "desbordante": rival.desbordante,
}
OWN_TABLES = {
    "suggest": REAL,
    "sampled-lists": REAL,
    "known-laws": [*(name for name, table in REAL.items() if table.laws), *suggesting.OTHER_KNOWN],
    "suggest-speed": suggesting.TIMED,
}

parser = argparse.ArgumentParser("python -m benchmarks", description="Print the figures as Markdown tables.")
parser.add_argument(
    "sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all"
)
parser.add_argument("--baseline", metavar="COMMAND", help="also time this; {} stands for a CSV file of ranks")
parser.add_argument("--released", metavar="PROGRAM", help="the dodo command of a release to compare with")
parser.add_argument("--tables", nargs="+", choices=[*TABLES, *REAL], metavar="NAME")
parser.add_argument("--kept-aside", action="store_true", help="for suggest and formulas: the tables kept aside")
parser.add_argument(
    "--verbose", action="store_true", help="for suggest and known-laws: the rules behind figures"
)
parser.add_argument("--runs", type=int, default=3, help="of each, for release, threads and eight-peers")
parser.add_argument("--cap", type=int, default=600, metavar="SECONDS", help="for Desbordante and the baseline")
parser.add_argument("--gigabytes", type=int, default=16, help="for Desbordante")
parser.add_argument(
    "--digit-columns", type=int, default=500, help="enough to keep one peer busy for over a minute"
)
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"there is no section {unknown.pop()}")
for section in arguments.sections or ["complete"]:
    if unknown := set(arguments.tables or ()) - set(OWN_TABLES.get(section, TABLES)):
        parser.error(f"the section {section} has no table {unknown.pop()}")

WORK.mkdir(parents=True, exist_ok=True)
for section in arguments.sections or SECTIONS:
    # Each in a process of its own, since Ray takes its settings only once.
    process = multiprocessing.get_context("spawn").Process(target=SECTIONS[section], args=[arguments])
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(process.exitcode)
