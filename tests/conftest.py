import os
import shutil
import sys
import threading
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest

# Tests index out of bounds loudly. Child processes inherit this, and so share the compiled kernels.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / "build" / "kernels"))


def require(available, reason):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def public_tables():
    from benchmarks.tables import TABLES

    require(os.environ.get("DODO_TABLES"), "set DODO_TABLES to the folder of the public tables")
    return TABLES


@pytest.fixture(scope="session")
def dbt_environment():
    """An environment in which `dbt` and `dodo` can be run, and dbt reports to nobody."""
    programs = Path(__file__).parents[1] / "build" / "dbt" / "bin"
    require((programs / "dbt").exists(), "dbt is not installed; make test installs it")
    path = os.pathsep.join([str(Path(sys.executable).parent), str(programs), os.environ["PATH"]])
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}
    return os.environ | quiet | {"PATH": path, "PYTHONDONTWRITEBYTECODE": ""}


@pytest.fixture(scope="session")
def spark():
    """A session on a cluster of two executors. Each process starts its own, so keep the tests in one file."""
    from benchmarks.spark import local_spark

    require(find_spec("pyspark") and shutil.which("java"), "Spark needs the extra spark, and Java")
    with local_spark() as session:
        yield session


@dataclass
class Ran:
    code: int
    out: str
    err: str


@pytest.fixture
def command(capfd):
    """Runs `dodo` in this process."""
    from dodo.command.process import run

    def command(*arguments):
        capfd.readouterr()
        code = run([str(argument) for argument in arguments])
        return Ran(code, *capfd.readouterr())

    return command


@pytest.fixture
def refusal(command):
    """Runs `dodo`, expects a refusal, and returns its text."""

    def refusal(*arguments, lines=1):
        ran = command(*arguments)
        errors = [line for line in ran.err.splitlines() if not line.startswith("dodo: compiling")]
        assert (ran.code, ran.out, len(errors)) == (2, "", lines), ran
        return "\n".join(errors)

    return refusal


@pytest.fixture
def file(tmp_path):
    def file(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return file


@pytest.fixture
def time_is_up_after_short_rules(monkeypatch):
    """A time limit of up to an hour passes just when the contexts of one column are done, on any machine."""
    from dodo.ledger.ledger import Ledger

    alarms, timer, record = [], threading.Timer, Ledger.record

    def noting_timer(seconds, alarm):
        if seconds <= 3600:
            alarms.append(alarm)
        return timer(seconds, alarm)

    def record_and_ring(ledger, outcomes):
        missing = record(ledger, outcomes)
        if (ledger.shortest_missing_rule() or 0) > 1:
            alarms[-1]()
        return missing

    monkeypatch.setattr(threading, "Timer", noting_timer)
    monkeypatch.setattr(Ledger, "record", record_and_ring)
