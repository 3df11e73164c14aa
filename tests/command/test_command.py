import json
import os
import pty
import resource
import signal
import subprocess
import sys

import pytest
from samples import endless_frame

import dodo
from dodo.searches.exact.search import ExactSearch

DODO = [sys.executable, "-m", "dodo"]
SMALL = "a,b,c\n1,10,x\n2,20,x\n3,20,x\n"


def test_rules_on_standard_output(command, file):
    ran = command("discover", file(SMALL), "--format", "rules")
    assert (ran.code, ran.out.splitlines()[1:-1]) == (0, ["[] -> c", "a ~ b", "{a}: [] -> b"])


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (None, [], "there is no file"),
        ("", [], "is empty"),
        (bytes(range(256)) * 4, [], "--encoding"),
        ("a,b\n1,2\n3,4,5\n", [], "line 3"),
        ("a,b\n1,2\n3\n", [], "line 3"),
        ("a,b\n", [], "no rows"),
        (SMALL, ["--columns", "a,bb"], "no column bb; did you mean b?"),
        (SMALL, ["--exclude", "zzz"], "the columns are a, b, c"),
        (SMALL, ["--max-context", "-1"], "at least 0"),
        (SMALL, ["--max-length", "3"], "--algorithm ocd"),
        (SMALL, ["--algorithm", "ocd", "--max-context", "3"], "--max-length"),
        (SMALL, ["--threads", "0"], "--threads"),
        (SMALL, ["--time-limit", "nan"], "--time-limit"),
        (SMALL, ["--thread"], "--help"),
        (SMALL, ["-o", "found.xyz"], "--format"),
        (SMALL, ["-o", "/no/such/folder/found.csv"], "cannot write"),
    ],
)
def test_bad_input_gets_one_line(content, arguments, message, refusal, file, tmp_path):
    assert message in refusal(
        "discover", tmp_path / "absent.csv" if content is None else file(content), *arguments
    )


def test_the_input_is_never_overwritten(refusal, file, tmp_path):
    path = file(SMALL)
    (tmp_path / "link.csv").symlink_to(path)
    for output in (path, tmp_path / "link.csv"):
        assert "is an input" in refusal("discover", path, "-o", output)
    assert path.read_text() == SMALL


def test_a_failed_run_leaves_the_old_output(file, tmp_path, monkeypatch):
    table, output = file(SMALL), file("good", "found.jsonl")
    monkeypatch.setattr(ExactSearch, "run", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        dodo.discover(table, output=output)
    assert (output.read_text(), sorted(tmp_path.iterdir())) == ("good", [output, table])


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    """With many short rules, and a search that never ends."""
    path = tmp_path_factory.mktemp("endless") / "endless.csv"
    frame = endless_frame()
    frame.with_columns((frame["c0"] + copy).alias(f"copy{copy}") for copy in range(150)).write_csv(path)
    dodo.discover(path, max_context=1).summary()
    return path


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
@pytest.mark.slow
def test_a_full_disk(ending, endless, file):
    output = file("good", f"found.{ending}")
    done = subprocess.run(
        [*DODO, "discover", endless, "--max-context", "1", "-o", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900)),
        capture_output=True,
        text=True,
    )
    messages = [
        line for line in done.stderr.splitlines() if "compiling" not in line
    ]  # the cache needs room too
    assert (done.returncode, output.read_text(), len(messages)) == (2, "good", 1)
    assert "free some space" in done.stderr


@pytest.mark.slow
def test_time_limit(command, endless, time_is_up_after_short_rules):
    ran = command("discover", endless, "--time-limit", 3600)
    assert ran.code == 3
    assert "stopped early: it is complete for contexts of up to" in ran.out
    assert "stopped early" in ran.err


def start(*arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen(
        [*DODO, *arguments],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        text=True,
        **streams,
    )


@pytest.mark.slow
def test_interrupt_writes_what_was_found(endless):
    with start("discover", endless, "--format", "rules", env=os.environ | {"PYTHONUNBUFFERED": "1"}) as process:
        lines = [process.stdout.readline(), process.stdout.readline()]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
        assert process.wait() == 130
        assert "stopped" in process.stderr.read()
    ending = json.loads(lines[-1].removeprefix("-- dodo: "))
    assert (ending["complete"], ending["rules"]) == (False, len(lines) - 2)


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly(endless):
    with start("discover", endless, "--format", "jsonl") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, "")


@pytest.mark.slow
def test_progress_shows_on_a_terminal(endless):
    ours, theirs = pty.openpty()
    with start(
        "discover", endless, "--time-limit", "60", stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        shown = b""
        while b"tasks" not in shown:
            shown += os.read(ours, 4096)
        process.kill()
    os.close(ours)
    assert b"Context size" in shown


def test_help_imports_neither_numba_nor_polars():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "dodo", "discover", "--help"], capture_output=True, text=True
    )
    assert "--max-context" in done.stdout
    assert not {"numba", "polars", "numpy"} & {line.split()[-1] for line in done.stderr.splitlines()}


@pytest.mark.slow
def test_only_the_first_run_compiles(file, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    first, second = (
        subprocess.run([*DODO, "discover", file(SMALL)], env=environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert (first.stderr.count("compiling"), second.stderr, second.stdout) == (1, "", first.stdout)


def test_a_local_run_never_imports_ray(file):
    program = "import sys, dodo; dodo.discover(sys.argv[1]); sys.exit('ray' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, file(SMALL)]).returncode == 0
