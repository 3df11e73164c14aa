"""Large tables, threads, and how time grows with the table."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl

import dodo
from benchmarks.measure import DODO, OUTPUT, discover_command, once, print_table, repeated, start_up
from benchmarks.searching import beside_baseline, checked_run
from benchmarks.tables import TABLES, WORK, lineitem_parquet


def large(arguments):
    runs = {}

    def rows():
        for name, *flags in (
            ["lineitem_0.1"],
            ["lineitem_1"],
            ["lineitem_1", "--memory", "1GB"],
            ["digits", "--max-context", "1"],
        ):
            ours, net, rules = checked_run(name, *flags, runs=1 if "--memory" in flags else 3)
            runs.setdefault(name, (net, ours.megabytes))
            row = [" ".join([name, *flags]), rules, ours.seconds, net, ours.megabytes]
            yield row + (
                beside_baseline(name, net, arguments) if arguments.baseline and not flags else [""] * 3
            )

    print_table(
        "Large tables",
        ["Table", "Rules", "DODO, s", "Less start-up", "MB", "Baseline, s", "MB", "Ratio"],
        rows(),
    )
    parquet = once([DODO, "discover", lineitem_parquet("1"), "--threads", 2, "-o", OUTPUT])
    row = ["lineitem_1", parquet.seconds, parquet.megabytes, runs["lineitem_1"][1]]
    print_table("From Parquet", ["Table", "Seconds", "MB", "MB from CSV"], [row])
    factors = (more / fewer for more, fewer in zip(runs["lineitem_1"], runs["lineitem_0.1"], strict=True))
    print_table("Ten times the rows", ["Table", "Times the time", "Times the memory"], [["lineitem", *factors]])


def threads(arguments):
    """Two separate runs side by side show what the second core is worth on this machine."""

    def trial(name, number):
        start = repeated(discover_command("iris")).seconds

        def seconds(threads, output=0):
            command = discover_command(name, threads=threads, output=WORK / f"found{output}.parquet")
            return once(command).seconds - start

        def side_by_side():
            with ThreadPoolExecutor(2) as pool:
                return statistics.harmonic_mean(list(pool.map(seconds, [1, 1], [0, 1])))

        # Each takes its turn at going first, since a shared machine's speed drifts.
        runs = [partial(seconds, 1), partial(seconds, 2), side_by_side]
        times = {place % 3: runs[place % 3]() for place in range(number, number + 3)}
        return times[0], times[1], times[2]

    def rows():
        for name, trials in (
            ("nycflights13", 2 * arguments.runs - 1),
            ("lineitem_1", max(1, arguments.runs - 2)),
        ):
            times = [trial(name, number) for number in range(trials)]
            one, two, beside = map(statistics.median, zip(*times, strict=True))
            yield name, one, two, one / two, 2 * one / beside, f"{beside / 2 / two:.0%}"

    start_up()
    print_table(
        "Threads", ["Table", "One, s", "Two, s", "Gain", "Gain of two runs side by side", "Share"], rows()
    )


def growth(arguments):
    def timed(frame):
        table, started = dodo.read_table(frame), time.perf_counter()
        rules = len(dodo.discover(table, threads=2))
        return *frame.shape, rules, time.perf_counter() - started

    flights = pl.read_csv(TABLES["nycflights13"].path, null_values="NA").sample(
        fraction=1, shuffle=True, seed=0
    )
    timed(flights[:1000]), timed(flights[:5000])
    parts = [flights[: flights.height // share] for share in (64, 16, 4)]
    parts += [flights[:, :columns] for columns in (7, 11, 15, 19)]
    print_table(
        "Growth: the search alone, on parts of nycflights13",
        ["Rows", "Columns", "Rules", "Seconds"],
        map(timed, parts),
    )
