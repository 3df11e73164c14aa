"""Timing whole processes, and printing the figures."""

import json
import statistics
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

import dodo
from benchmarks.tables import TABLES, WORK

DODO = str(Path(sys.executable).with_name("dodo"))
OUTPUT = WORK / "found.parquet"

# A child's peak memory starts at its parent's size, so a small process stands in between.
_LAUNCHER = """
import json, resource, subprocess, sys, threading, time
cap, command = float(sys.argv[1]), sys.argv[2:]
start = time.perf_counter()
child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
timer = threading.Timer(cap, child.kill)
timer.start()
code = child.wait()
seconds = time.perf_counter() - start
timer.cancel()
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, code]))
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    cpu: float
    megabytes: float
    code: int


def once(command, cap=3600, codes=(0,), **options):
    launch = [sys.executable, "-S", "-c", _LAUNCHER, str(cap), *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, check=True, **options)
    measure = Measure(*json.loads(done.stdout))
    if codes and measure.code not in codes:
        raise SystemExit(f"{command} ended with {measure.code}:\n{done.stderr}")
    return measure


def median(measures):
    measures = list(measures)
    middle = statistics.median_low(measure.seconds for measure in measures)
    return next(measure for measure in measures if measure.seconds == middle)


def repeated(command, runs=3, **options):
    return median(once(command, **options) for _ in range(runs))


def discover_command(name, *flags, threads=2, output=OUTPUT):
    table = TABLES[name]
    return [DODO, "discover", table.path, *table.flags, "--threads", threads, "-o", output, *flags]


@cache
def start_up():
    """The time on iris. Asking for it also compiles the kernels."""
    for name in ("iris", "abalone"):
        once(discover_command(name))
    once(discover_command("flight_r1k_c36", "--algorithm", "ocd"))
    return repeated(discover_command("iris"), runs=7)


@cache
def ranks_file(name):
    """Other tools get dense ranks, so they do no reading of types and cannot differ about them."""
    path = WORK / f"{name}.ranks.csv"
    table = dodo.read_table(TABLES[name].path, **TABLES[name].options)
    pl.DataFrame(np.asarray(table._ranked.ranks)).write_csv(path)
    return path


def print_table(title, header, rows):
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(_cell(value) for value in row)} |", flush=True)


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
