import resource
import subprocess
import sys

import definitions
import pytest
from samples import frame_of, numbered, random_rows

import dodo
from dodo.library import search_run
from dodo.resources import budget, spill
from dodo.resources.budget import parse_size


@pytest.mark.parametrize(
    ("options", "twin"),
    [({}, definitions.complete_search), ({"algorithm": "ocd"}, definitions.ocd_search)],
    ids=["complete", "ocd"],
)
@pytest.mark.slow
@pytest.mark.slow
def test_a_tiny_budget_changes_nothing(options, twin, caplog):
    spilled = 0
    for seed in range(40):
        rows = random_rows(seed)
        result = dodo.discover(frame_of(rows), memory="1kB", **options)
        assert sorted(numbered(result)) == sorted(twin(rows)), seed
        assert list(result) == list(dodo.discover(frame_of(rows), **options))
        spilled += any(isinstance(chunk.outcome.found, spill._OnDisk) for chunk in result._results.chunks)
    assert spilled > 20
    assert "more than memory=" in caplog.text


@pytest.mark.slow
@pytest.mark.slow
def test_tasks_that_outgrow_the_budget_end_the_run_with_what_it_found(monkeypatch, tmp_path):
    frame = frame_of([[(row + c % 2) // (2 + c) for c in range(8)] for row in range(14)])
    options = {"algorithm": "ocd", "checkpoint": tmp_path / "run.dodo", "output": tmp_path / "found.rules"}
    expected = [*map(str, dodo.discover(frame, algorithm="ocd"))]
    monkeypatch.setattr(budget, "LEAST_FOR_TASKS", 100)
    with pytest.raises(dodo.InputError, match="max_length=, or raise memory="):
        dodo.discover(frame, memory="1kB", **options)
    _, *rules, ending = options["output"].read_text().splitlines()
    assert set(rules) < set(expected)
    assert '"complete": false' in ending
    assert [*map(str, dodo.discover(frame, **options))] == expected


def test_sizes():
    assert [*map(parse_size, ["1.5GB", "500 mb", "2GiB", "3k", 77])] == [3 << 29, 500 << 20, 2 << 30, 3072, 77]
    for size in (
        "lots",
        "-1GB",
        "0",
        "",
        "0.5",
        0.5,
        "1.5",
        "0.0001kB",
        "9" * 400,
        10**5000,
        "9999999TB",
        True,
    ):
        with pytest.raises(dodo.InputError, match="memory="):
            parse_size(size)


def test_ranks_over_the_budget_are_refused_with_their_size(refusal, file):
    table = file("a,b\n" + "1,2\n" * (3 << 17))
    assert "ranks alone need 4 MB" in refusal("discover", table, "--memory", "10kB")
    with pytest.raises(dodo.InputError, match="ranks alone need 3 MB"):
        dodo.discover(dodo.read_table(table), memory="1MB")


@pytest.mark.slow
@pytest.mark.slow
def test_more_results_than_the_disk_holds(tmp_path):
    frame_of([[row * (c + 1) % (c + 3) for c in range(12)] for row in range(60)]).write_csv(tmp_path / "t.csv")
    dodo.discover(tmp_path / "t.csv", memory="1MB").summary()
    done = subprocess.run(
        [sys.executable, "-m", "dodo", "discover", tmp_path / "t.csv", "--memory", "1MB"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, "--max-context" in done.stderr.splitlines()[-1]) == (2, "", True)


def test_a_budget_that_was_exceeded_is_reported(monkeypatch, caplog):
    peaks = iter([1 << 30])
    monkeypatch.setattr(search_run, "peak_memory", lambda: next(peaks, 20 << 30))
    dodo.discover(frame_of(random_rows(0)), memory="16GB")
    assert "took 20.0 GB, more than memory=" in caplog.text
    caplog.clear()
    dodo.discover(frame_of(random_rows(0)), memory="16GB")  # now the peak is an earlier one
    assert not caplog.text
