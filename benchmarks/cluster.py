"""Checkpoints, and peers of one thread on a loopback cluster that shares this machine's cores."""

import logging
import random
import statistics
import subprocess
import time
from dataclasses import dataclass, replace
from functools import partial

import psutil

import dodo
from benchmarks.measure import DODO, discover_command, median, once, print_table, start_up
from benchmarks.tables import TABLES, WORK
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.stop import StopFlag
from dodo.ledger.ledger import Ledger
from dodo.runners.cluster.tuning import Tuning
from dodo.searches.options import SearchOptions
from dodo.searches.tasks import Outcome
from examples.loopback import loopback_cluster
from tests.support.simulator import Scenario, Simulation, Work

DEFAULT = Tuning()


def checkpoints(arguments):
    def with_checkpoint(name):
        (path := WORK / "bench.dodo").unlink(missing_ok=True)
        return once(discover_command(name, "--checkpoint", path))

    def rows():
        for name in ("nycflights13", "flight_1k"):
            pairs = [(once(discover_command(name)), with_checkpoint(name)) for _ in range(3)]
            plain, kept = (median(side).seconds for side in zip(*pairs, strict=True))
            yield name, plain, kept, f"{kept / plain - 1:+.0%}", (WORK / "bench.dodo").stat().st_size / 2**20

    start_up()
    print_table("Checkpoints", ["Table", "Without, s", "With, s", "Change", "File, MB"], rows())


def resuming(arguments):
    command = discover_command("nycflights13", "--checkpoint", path := WORK / "bench.dodo")

    def afresh():
        path.unlink(missing_ok=True)
        return command

    def trial():
        whole = once(afresh())
        # By CPU time, which other work on the machine does not stretch.
        with psutil.Popen([*map(str, afresh())], stdout=subprocess.DEVNULL) as run:
            while run.status() != psutil.STATUS_ZOMBIE and sum(run.cpu_times()[:2]) < 0.7 * whole.cpu:
                time.sleep(0.01)
            run.kill()
        return whole, once(command), once(command)

    start_up()
    whole, rest, finished = map(median, zip(*(trial() for _ in range(arguments.runs)), strict=True))
    rows = [
        [label, *(getattr(one, field) for one in (whole, rest, finished))]
        for label, field in (("Seconds", "seconds"), ("CPU seconds", "cpu"))
    ]
    print_table(
        "Resuming nycflights13 after a kill at 70% of its CPU time",
        ["Measure", "Whole", "Resumed", "With no task left", "Resumed, as a share of whole"],
        [[*row, row[2] / row[1]] for row in rows],
    )


@dataclass
class Job:
    name: str
    table: dodo.Table
    plan: SearchOptions

    def search(self):
        return self.plan.search(self.table._ranked.ranks, 1 << 30)


def flights():
    return Job("nycflights13", dodo.read_table(TABLES["nycflights13"].path, null="NA"), SearchOptions())


def lineitem(scale):
    return Job(f"lineitem at scale {scale}", dodo.read_table(TABLES[f"lineitem_{scale}"].path), SearchOptions())


def digits(columns):
    table = dodo.read_table(TABLES["digits"].path, columns=[f"column_{number}" for number in range(columns)])
    return Job(f"{columns} columns of digits, contexts of 2", table, SearchOptions(max_context=2))


def letter():
    table = dodo.read_table(TABLES["letter"].path, no_header=True)
    return Job("letter, `--error 0.01`", table, SearchOptions(error=0.01))


class Timer(logging.Handler):
    """From the last peer's joining to the last outcome."""

    def emit(self, record):
        self.started = time.perf_counter()


def on_cluster(cluster, job, tuning=DEFAULT):
    from dodo.runners.cluster.client import ClusterRun

    ledger, timer, ends = Ledger(job.search().roots()), Timer(), []
    ledger.save = lambda outcomes: ends.append(time.perf_counter())
    tuning = replace(tuning, start_grace=120, placement_timeout=120)
    run = ClusterRun(
        cluster.address,
        (ranks := job.table._ranked.ranks, ColumnClasses(ranks)),
        job.plan,
        ledger,
        tuning=tuning,
        threads=1,
        memory=2 << 30,
        run_id=None,
    )
    logger = logging.getLogger("dodo")
    logger.setLevel(logging.INFO)
    logger.addHandler(timer)
    run(StopFlag())
    logger.removeHandler(timer)
    assert not ledger.remaining
    return ends[-1] - timer.started, list(run.activities.values())


def two_peers(arguments):
    def on_threads():
        started = time.perf_counter()
        dodo.discover(job.table, threads=2)
        return time.perf_counter() - started

    job = flights()
    dodo.discover(job.table, max_context=1)
    with loopback_cluster(2) as nodes:
        pairs = [(on_threads(), on_cluster(nodes, job)[0]) for _ in range(3)]
    threads, peers = map(statistics.median, zip(*pairs, strict=True))
    print_table(
        "Two peers",
        ["Table", "Two threads, s", "Two peers, s", "Ratio"],
        [[job.name, threads, peers, peers / threads]],
    )


def eight_peers(arguments):
    """The busiest peer's CPU time against one peer's, which is all that two cores can show of eight nodes."""
    tiny = Job("iris", dodo.read_table(TABLES["iris"].path, no_header=True), SearchOptions())
    makers = {
        "nycflights13": flights,
        "lineitem_0.5": partial(lineitem, "0.5"),
        "lineitem_1": partial(lineitem, "1"),
        "digits": partial(digits, arguments.digit_columns),
        "letter": letter,
    }
    jobs = [make() for name, make in makers.items() if name in (arguments.tables or makers)]
    once([DODO, "compile"])

    def busiest(job, count):
        peers = on_cluster(nodes, job, replace(DEFAULT, nodes=count))[1]
        assert len(peers) == count
        time.sleep(2)  # until Ray sees that the CPUs are free
        return max(peer.cpu_seconds for peer in peers), max(peer.memory for peer in peers) / 2**20

    def shares():
        fixed_one, fixed_eight = (busiest(tiny, count)[0] for count in (1, 8))
        for job in jobs:
            # One peer and eight take turns, since a shared machine's speed drifts.
            trials = [(*busiest(job, 1), *busiest(job, 8)) for _ in range(arguments.runs)]
            trials.sort(key=lambda trial: trial[0] / trial[2])
            one, one_memory, eight, memory = trials[len(trials) // 2]
            without = f"1/{(one - fixed_one) / (eight - fixed_eight):.1f}"
            yield job.name, one, eight, f"1/{one / eight:.1f}", without, one_memory, memory
        yield tiny.name, fixed_one, fixed_eight, "", "", "", ""

    header = ["Table", "One peer, CPU s", "Busiest of eight", "Share", "Less a tiny table's", "One peer, MB"]
    with loopback_cluster(8, object_store_memory=1 << 30) as nodes:
        print_table("Eight peers", [*header, "Largest of eight"], shares())


def describe(change):
    return ", ".join(f"`{name}` {value:g}" for name, value in change.items()) or "Defaults"


def timed_tasks(job):
    search, work = job.search(), Work([], {}, {})
    search.prepare()
    work.roots = search.roots()
    for task in (waiting := sorted(work.roots)):
        started = time.perf_counter()
        children = search.run(task, StopFlag()).children
        work.seconds[task], work.outcomes[task] = (
            time.perf_counter() - started,
            Outcome(task, children=children),
        )
        waiting += children
    return work


class WithoutCopies(Simulation):
    def deliver(self, sender, receiver, message):
        super().deliver(sender, receiver, replace(message, jobs=()) if hasattr(message, "holders") else message)


def simulated(arguments):
    def run(work, nodes, change=None, kind=Simulation, fault=None, **scenario):
        """Mean seconds and tasks run again, over some seeds."""
        scenario = Scenario(nodes, delay=0.001, tuning=replace(DEFAULT, **change or {}), tick=0.02, **scenario)
        runs = []
        for seed in range(4 if nodes > 8 else 8):
            chance = random.Random(seed)
            if fault:  # A fixed moment would always fall just before a copy, or just after one.
                moment = chance.uniform(0.1, 0.9) * sum(work.seconds.values()) / nodes
                scenario = replace(scenario, faults=[(moment, fault)])
            runs.append(kind(chance, scenario, work).run())
        seconds = statistics.mean(one.now - one.first_task_at for one in runs)
        return seconds, statistics.mean(float(one.runs.total() - len(one.runs)) for one in runs)

    works = {job.name: timed_tasks(job) for job in (flights(), lineitem("1"), digits(arguments.digit_columns))}

    def scaling():
        for name, work in works.items():
            total = sum(work.seconds.values())
            yield (
                name,
                len(work.seconds),
                total,
                max(work.seconds.values()),
                *(total / run(work, nodes)[0] for nodes in (8, 64)),
            )

    def failures():
        work = list(works.values())[-1]
        yield "None", "Defaults", *run(work, 8)
        yield "A node joins one", "Defaults", *run(work, 1, faults=[(1, "add_node")])
        yield "A node joins one", "No stealing", *run(work, 1, {"peers_asked": 0}, faults=[(1, "add_node")])
        for interval in (0.2, 1, 5):
            change = {"replication_interval": interval}
            yield "A node dies", describe(change), *run(work, 8, change, fault="lose_node")
        yield "A node dies", "No copies", *run(work, 8, kind=WithoutCopies, fault="lose_node")
        some = work.roots[:24]
        seconds = {task: random.Random(task).uniform(2, 40) for task in some}
        long = Work(some, {task: Outcome(task) for task in some}, seconds)
        yield "None, with 24 long tasks", "Defaults", *run(long, 8)
        yield "A node dies among them", "Defaults", *run(long, 8, fault="lose_node")
        yield "A node dies among them", "No copies", *run(long, 8, kind=WithoutCopies, fault="lose_node")
        for change in ({"peer_timeout": 5}, {"peer_timeout": 30}):
            yield "A peer freezes", describe(change), *run(work, 8, change, fault="freeze_peer")
        for change in ({"answer_timeout": timeout} for timeout in (0.1, 0.5, 3)):
            yield "1% of messages lost", describe(change), *run(work, 8, change, drop=0.01)

    header = ["Table", "Tasks", "Their seconds", "The longest", "Speed-up on 8 nodes", "On 64"]
    print_table("Simulated nodes, with measured task times", header, scaling())
    print_table(
        "Simulated faults, on eight nodes", ["Fault", "Setting", "Seconds", "Tasks run again"], failures()
    )
