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


def _rows_where(failing):
    return f"select count(*) from t where {failing}", f"select file_row_number from t where {failing}"


def _steps_where(failing, value, window):
    rows = (
        f"from (select file_row_number, {value} as x, lag({value}) over ({window}) as p from t) where {failing}"
    )
    return f"select count(*) {rows}", f"select file_row_number {rows}"


def _groups_where(aggregate, limit, column):
    return (
        f"select sum(n) from (select count(*) as n from t group by {column} having {aggregate} > {limit})",
        f"select file_row_number from t qualify {aggregate} over (partition by {column}) > {limit}",
    )


# Each condition has two queries by hand: one counts its violations, and one lists them as `check` does.
CONDITIONS = {
    "l_quantity > 0": _rows_where("l_quantity <= 0"),
    "l_discount between 0 and 0.1": _rows_where("l_discount not between 0 and 0.1"),
    "l_receiptdate > l_shipdate": _rows_where("l_receiptdate <= l_shipdate"),
    "l_commitdate >= l_shipdate - 90": _rows_where("l_commitdate < l_shipdate - 90"),
    "l_extendedprice * (1 - l_discount) >= l_quantity": _rows_where(
        "l_extendedprice * (1 - l_discount) < l_quantity"
    ),
    "l_linestatus = 'F' where l_returnflag = 'R'": _rows_where("l_linestatus <> 'F' and l_returnflag = 'R'"),
    "{l_orderkey}: l_linenumber = previous(l_linenumber) + 1 order by l_linenumber": _steps_where(
        "x <> p + 1", "l_linenumber", "partition by l_orderkey order by l_linenumber"
    ),
    "{l_partkey}: l_extendedprice >= previous(l_extendedprice) order by l_quantity": _steps_where(
        "x < p", "l_extendedprice", "partition by l_partkey order by l_quantity, l_extendedprice"
    ),
    "{l_orderkey}: count(*) <= 7": _groups_where("count(*)", 7, "l_orderkey"),
    "{l_orderkey}: sum(l_quantity) <= 300": _groups_where("sum(l_quantity)", 300, "l_orderkey"),
}
BY_HAND = """
import duckdb, sys
connection = duckdb.connect()
connection.sql(f"create view t as select *, file_row_number from '{sys.argv[1]}'")
for query in sys.argv[2:]:
    connection.sql(query).fetchall()
"""


def conditions(arguments):
    """Each side's start-up is its time on a table of 150,000 rows, with the same rules."""
    large, small = lineitem_parquet("1"), WORK / "lineitem_start.parquet"
    pl.read_parquet(large, n_rows=150_000).write_parquet(small, compression="uncompressed")

    def timed(command):
        whole, start = (
            median(once(command(path), codes=(0, 1)) for _ in range(arguments.runs)) for path in (large, small)
        )
        return whole.seconds - start.seconds, whole.megabytes

    counting, listing = (
        timed(lambda path, queries=queries: [sys.executable, "-c", BY_HAND, path, *queries])[0]
        for queries in zip(*CONDITIONS.values(), strict=True)
    )

    def rows():
        for flags in ([], ["--memory", "600MB"]):
            seconds, megabytes = timed(lambda path, flags=flags: [DODO, "check", path, *CONDITIONS, *flags])
            yield " ".join(flags), seconds, megabytes, seconds / listing, seconds / counting

    header = ["Flags", "Seconds", "MB", "Beside queries that list the rows", "Beside those that only count"]
    print_table("Ten conditions on lineitem_1, less start-up", header, rows())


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
