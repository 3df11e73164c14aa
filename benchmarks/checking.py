"""Checking rules, and finding those that nearly hold."""

import sys

import polars as pl

from benchmarks.measure import DODO, OUTPUT, discover_command, median, once, print_table, start_up
from benchmarks.reading import LINEITEM_TYPES
from benchmarks.rival import desbordante_run, ending
from benchmarks.tables import TABLES, WORK, lineitem_parquet
from dodo.rules.parser import parse_rule

POLARS = LINEITEM_TYPES + "pl.read_csv(sys.argv[1], schema=schema, columns=sys.argv[2:]).sort(sys.argv[2:])"
DUCKDB_SORT = """
import duckdb, sys, tempfile
with tempfile.TemporaryDirectory() as folder:
    connection = duckdb.connect(config={"memory_limit": "1300MiB", "temp_directory": folder})
    columns = ", ".join(sys.argv[2:])
    connection.execute(f"explain analyze select {columns} from '{sys.argv[1]}' order by {columns}")
"""
RULES = [
    "l_shipdate -> l_linestatus",
    "l_shipdate ~ l_receiptdate",
    "{l_partkey}: l_quantity <-> l_extendedprice",
]


def check(arguments):
    def rows():
        path = TABLES["lineitem_1"].path
        for rule in RULES:
            ours, theirs = (
                [DODO, "check", path, rule],
                [sys.executable, "-c", POLARS, path, *parse_rule(rule).columns],
            )
            pairs = [(once(ours, codes=(0, 1)), once(theirs)) for _ in range(7)]
            ours, theirs = (median(side) for side in zip(*pairs, strict=True))
            yield (
                f"`{rule}`",
                "fails" if ours.code else "holds",
                ours.seconds,
                theirs.seconds,
                ours.seconds / theirs.seconds,
            )

    print_table("Checking one rule on lineitem_1", ["Rule", "It", "DODO, s", "Polars, s", "Ratio"], rows())
    once(discover_command("nycflights13", output=(rules := WORK / "found.rules")))
    every = once([DODO, "check", TABLES["nycflights13"].path, "--rules", rules])
    print_table(
        "Checking a rules file",
        ["Table", "Rules", "Seconds"],
        [["nycflights13", rules.read_text().count("\n") - 2, every.seconds]],
    )


def in_database(arguments):
    """DuckDB's sort has the limits that DODO gives its own DuckDB, so that both stay within the budget."""
    path = lineitem_parquet("10")

    def rows():
        for rule in RULES:
            ours = [DODO, "check", path, rule, "--in-database", "--memory", "2GB"]
            theirs = [sys.executable, "-c", DUCKDB_SORT, path, *parse_rule(rule).columns]
            pairs = [(once(ours, codes=(0, 1)), once(theirs)) for _ in range(arguments.runs)]
            ours, theirs = (median(side) for side in zip(*pairs, strict=True))
            ratio = ours.seconds / theirs.seconds
            yield (
                f"`{rule}`",
                "fails" if ours.code else "holds",
                ours.seconds,
                ours.megabytes,
                theirs.seconds,
                ratio,
            )

    header = ["Rule", "It", "DODO, s", "MB", "DuckDB's sort, s", "Ratio"]
    print_table("lineitem at scale 10, with --in-database --memory 2GB", header, rows())


def approximate(arguments):
    def rows():
        for name, flags in (("abalone", []), ("adult", []), ("nycflights13", ["--max-context", "2"])):
            ours = once(discover_command(name, "--error", "0.01", *flags))
            rules = pl.scan_parquet(OUTPUT).select(pl.len()).collect().item()
            row = [" ".join([name, *flags]), rules, ours.seconds, ours.megabytes]
            if flags:
                yield *row, "", "", "has no such bound"
            else:
                theirs = desbordante_run(name, arguments, "0.01")
                yield *row, theirs.seconds, theirs.megabytes, ending(theirs)

    start_up()
    once(discover_command("iris", "--error", "0.01"))
    print_table(
        "With --error 0.01", ["Table", "Rules", "DODO, s", "MB", "Desbordante, s", "MB", "Its end"], rows()
    )
