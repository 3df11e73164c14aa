import argparse
import multiprocessing
import sys

from benchmarks import checking, cluster, reading, release, rival, scaling, searching
from benchmarks.tables import TABLES, WORK

SECTIONS = {
    "start": searching.start,
    "reading": reading.reading,
    "complete": searching.complete,
    "ocd": searching.ocd,
    "large": scaling.large,
    "threads": scaling.threads,
    "growth": scaling.growth,
    "check": checking.check,
    "approximate": checking.approximate,
    "checkpoints": cluster.checkpoints,
    "two-peers": cluster.two_peers,
    "eight-peers": cluster.eight_peers,
    "simulated": cluster.simulated,
    "release": release.release,
    "desbordante": rival.desbordante,
}

parser = argparse.ArgumentParser("python -m benchmarks", description="Print the figures as Markdown tables.")
parser.add_argument(
    "sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all"
)
parser.add_argument("--baseline", metavar="COMMAND", help="also time this; {} stands for a CSV file of ranks")
parser.add_argument("--released", metavar="PROGRAM", help="the dodo command of a release to compare with")
parser.add_argument("--tables", nargs="+", choices=TABLES, metavar="NAME")
parser.add_argument("--cap", type=int, default=600, metavar="SECONDS", help="for Desbordante and the baseline")
parser.add_argument("--gigabytes", type=int, default=16, help="for Desbordante")
parser.add_argument(
    "--digit-columns", type=int, default=500, help="enough to keep one peer busy for over a minute"
)
parser.add_argument("--plot", metavar="FILE", help="draw the comparison with Desbordante, as SVG")
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"there is no section {unknown.pop()}")

WORK.mkdir(parents=True, exist_ok=True)
for section in arguments.sections or SECTIONS:
    # Each in a process of its own, since Ray takes its settings only once.
    process = multiprocessing.get_context("spawn").Process(target=SECTIONS[section], args=[arguments])
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(process.exitcode)
