"""The command ends promptly and cleanly, whatever its surroundings do to it."""

import os
import resource
import shlex
import signal
import subprocess
import sys
import time

import pytest
from gated import wait_for
from samples import endless_frame

import dodo
from dodo.library import search_run

pytestmark = pytest.mark.slow
DODO = [sys.executable, "-m", "dodo"]
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def start(*arguments, **options):
    def hear_signals():
        for number in SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    return subprocess.Popen(
        [*DODO, *map(str, arguments)], preexec_fn=hear_signals, stderr=subprocess.PIPE, **options
    )


@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
@pytest.mark.parametrize("command", [["discover"], ["check", "a -> b"]], ids=["discover", "check"])
def test_a_signal_ends_a_read_that_never_would(number, command, tmp_path):
    os.mkfifo(pipe := tmp_path / "table.csv")
    with (
        start(command[0], pipe, *command[1:]) as process,
        pipe.open("w") as writer,
    ):  # this waits for the reader
        writer.write("a,b\n1,2\n")
        writer.flush()
        time.sleep(0.2)
        process.send_signal(number)
        assert (process.wait(20), process.stderr.read()) == (130, b"")


@pytest.mark.parametrize("number", SIGNALS[1:], ids=lambda number: number.name)
def test_a_signal_during_the_search_writes_what_was_found(number, tmp_path):
    endless_frame().write_csv(table := tmp_path / "table.csv")
    with start("discover", table, "-o", tmp_path / "found.rules") as process:
        wait_for(lambda: any(tmp_path.glob(".dodo-*")))
        time.sleep(1)
        process.send_signal(number)
        assert process.wait(120) == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["found.rules", "table.csv"]
    assert '"complete": false' in (tmp_path / "found.rules").read_text()


@pytest.mark.parametrize(("closed", "code"), [(">&-", 2), ("2>&-", 0), ("<&-", 0), (">&- 2>&-", 2)])
def test_a_closed_stream_never_looks_like_a_failed_rule(closed, code, file):
    line = shlex.join([*DODO, "check", str(file("title\n\na,b\n1,2\n")), "a -> b"])
    assert subprocess.run(f"{line} {closed}", shell=True, capture_output=True).returncode == code


def test_a_damaged_or_full_cache_costs_only_a_compilation(file, tmp_path):
    def check(**options):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | options.pop("more", {})
        done = subprocess.run(
            [*DODO, "discover", table, "--threads", "1"],
            env=environment,
            capture_output=True,
            text=True,
            **options,
        )
        assert done.returncode == 0, done.stderr
        return "compiling" in done.stderr

    table = file("a,b\n1,2\n2,1\n")
    assert check(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert check()
    for path in (tmp_path / "cache").rglob("dodo.*"):
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert check()
    assert not check()
    assert check(more={"NUMBA_CACHE_DIR": str(table / "no folder")})


def test_a_time_limit_stops_reading(command, file, monkeypatch, tmp_path):
    monkeypatch.setattr(search_run, "_LEAST_READING_SECONDS", 0)
    for name in ("discover", "suggest"):
        ran = command(name, file("a,b\n1,2\n"), "--time-limit", 1e-9, "--format", "jsonl")
        assert (ran.code, ran.out, "not yet read" in ran.err) == (3, "", True)
    result = dodo.discover(file("a,b\n1,2\n"), time_limit=1e-9, output=tmp_path / "found.rules")
    assert (result.complete, result.complete_up_to, dodo.load(tmp_path / "found.rules").complete) == (
        False,
        -1,
        False,
    )
