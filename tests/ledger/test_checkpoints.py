import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gated import wait_for
from samples import endless_frame, frame_of, numbered
from stored_runs import LONGER_ROWS, ROWS, STORED, STORED_RUNS
from strategies import force

import dodo
from dodo.claims.column_classes import ColumnClasses
from dodo.ledger import packing
from dodo.ledger.ledger import Ledger
from dodo.searches.exact.search import ExactSearch
from dodo.searches.parts import list_targets
from dodo.searches.tasks import Outcome


@pytest.fixture
def table(tmp_path):
    frame_of(ROWS).write_csv(tmp_path / "table.csv")
    return tmp_path / "table.csv"


@pytest.fixture
def finished(table, tmp_path):
    dodo.discover(table, checkpoint=tmp_path / "run.dodo")
    return tmp_path / "run.dodo"


def test_the_ledger_takes_outcomes_twice_and_in_any_order():
    ledger, child = Ledger([b"a"]), Outcome(b"b", count=2, children=(b"c",))
    assert (ledger.record([child, child]), ledger.found, ledger.has_orphans) == ([], 0, True)
    assert ledger.record([Outcome(b"a", count=1, children=(b"b",))]) == [b"c"] == ledger.missing()
    ledger.record([Outcome(b"b", count=9), Outcome(b"c")])
    assert (ledger.remaining, ledger.found, ledger.has_orphans) == (0, 3, False)


@pytest.mark.parametrize("algorithm", ["complete", "ocd"])
@pytest.mark.slow
def test_a_killed_run_repeats_only_unfinished_tasks(algorithm, table, tmp_path, refusal):
    gate = tmp_path / "gate"
    gate.mkdir()
    arguments = ["discover", table, "--algorithm", algorithm, "--checkpoint", tmp_path / "run.dodo"]
    command = [
        sys.executable,
        "-c",
        "import gated; gated.run()",
        *arguments,
        "--threads",
        "1",
        "--format",
        "jsonl",
    ]
    environment = os.environ | {"GATE": str(gate), "PYTHONPATH": str(Path(__file__).parents[1] / "support")}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: any(gate.glob("waiting-*")))
            wait_for(lambda: len([*gate.glob("recorded-*")]) == len([*gate.glob("ran-*")]))
            assert "in use by another run" in refusal(*arguments)
        finally:
            process.kill()
    before = len(list(gate.glob("ran-*")))
    (gate / "open").touch()
    resumed = subprocess.run(command, env=environment, capture_output=True, check=True)

    dodo.discover(table, algorithm=algorithm, output=tmp_path / "whole.jsonl")
    assert resumed.stdout == (tmp_path / "whole.jsonl").read_bytes()
    tasks = [path.name.split("-")[2] for path in gate.glob("ran-*")]
    assert 0 < before < len(tasks) == len(set(tasks))


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("[!s]*.dodo")))
@pytest.mark.slow
def test_stored_checkpoints_resume(name, table, tmp_path, caplog):
    """These files stand for what users have kept. Add to them, and never write them again."""
    options, expected = STORED_RUNS[name.partition("-")[0]]
    caplog.set_level("INFO")
    result = dodo.discover(table, checkpoint=shutil.copy(STORED / name, tmp_path), **options)
    assert "tasks are done" in caplog.text
    assert "and 0 wait" not in caplog.text
    assert sorted(numbered(result)) == sorted(expected())


@pytest.mark.slow
def test_stored_hints_reach_the_pool(table, tmp_path, monkeypatch):
    force(monkeypatch, "long table")
    pooled, prepare = [], ExactSearch.prepare

    def watched(search):
        prepare(search)
        pooled.append(len(search._validator.pool.pairs))

    monkeypatch.setattr(ExactSearch, "prepare", watched)
    options, expected = STORED_RUNS["complete"]
    result = dodo.discover(table, checkpoint=shutil.copy(STORED / "complete-hints-3.dodo", tmp_path), **options)
    assert sorted(numbered(result)) == sorted(expected())
    assert pooled[0] > 0  # the sample has one row, and so no pair


@pytest.mark.parametrize(
    ("name", "note"), [("suggest-2.dodo", "tasks are redone"), ("suggest-3.dodo", "tasks are done")]
)
def test_a_stored_checkpoint_of_suggest_resumes(name, note, tmp_path, caplog):
    caplog.set_level("INFO")
    path, wanted = shutil.copy(STORED / name, tmp_path), list(dodo.suggest(frame_of(LONGER_ROWS)))
    assert list(dodo.suggest(frame_of(LONGER_ROWS), checkpoint=path)) == wanted != []
    assert (note in caplog.text, "and 0 wait" in caplog.text) == (True, False)
    caplog.clear()
    assert list(dodo.suggest(frame_of(LONGER_ROWS), checkpoint=path)) == wanted
    assert ("redone" in caplog.text, "and 0 wait" in caplog.text) == (False, True)


def test_large_outcomes_are_stored_in_pieces(table, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "PIECE", 100)
    first, second = (list(dodo.discover(table, checkpoint=tmp_path / "run.dodo")) for _ in range(2))
    with closing(sqlite3.connect(tmp_path / "run.dodo")) as database:
        assert database.execute("select max(length(data)), max(piece) > 1 from outcomes").fetchone() == (100, 1)
    assert first == second


def refused_untouched(refusal, table, path, *arguments):
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    message = refusal("discover", table, "--checkpoint", path, *arguments)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
    return message


def test_only_the_ranks_and_the_search_must_match(table, finished, refusal, command):
    for options in (["--max-context", 2], ["--algorithm", "ocd"], ["--exclude", "c3"]):
        assert "another table or other options" in refused_untouched(refusal, table, finished, *options)
    frame_of([[10 * value for value in row] for row in ROWS]).rename(str.upper).write_csv(table)
    assert "and 0 wait" in command("discover", table, "--checkpoint", finished, "--threads", 3).err


def test_other_files_are_left_alone(table, finished, tmp_path, refusal):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("create table run (x)")
    for path in (table, tmp_path / "other.db"):
        assert "not a DODO checkpoint" in refused_untouched(refusal, table, path)
    assert "is an input" in refused_untouched(refusal, table, finished, "-o", finished, "--format", "csv")
    assert "cannot be opened" in refusal("discover", table, "--checkpoint", tmp_path / "no" / "run.dodo")
    with closing(sqlite3.connect(finished)) as database:
        database.execute("pragma user_version = 99")
    assert "newer DODO" in refused_untouched(refusal, table, finished)


@pytest.mark.slow
def test_damage_is_refused_or_harmless(table, finished):
    whole, expected, refusals = finished.read_bytes(), list(dodo.discover(table)), 0
    used = [place for place in range(len(whole)) if whole[place]]
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in used[:: len(used) // 150]]
    for damaged in [*flipped, whole[: len(whole) // 2], whole[:50]]:
        finished.write_bytes(damaged)
        try:
            assert list(dodo.discover(table, checkpoint=finished)) == expected
        except dodo.InputError:
            refusals += 1
            assert finished.read_bytes() == damaged
    assert refusals > 120


@pytest.mark.slow
def test_a_full_disk_keeps_what_was_saved(tmp_path):
    # The outcomes take 1.7 MB, so they overflow the room however few transactions carry them.
    endless_frame(columns=16, rows=100).write_csv(table := tmp_path / "table.csv")
    command = [sys.executable, "-m", "dodo", "discover", table, "--checkpoint", tmp_path / "run.dodo"]
    whole = subprocess.run(command[:-2], capture_output=True, text=True)
    for room in (9_000, 800_000):

        def limit(room=room):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        full = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
        assert (full.returncode, full.stdout, "free some disk space" in full.stderr) == (2, "", True), full
    resumed = subprocess.run(command, capture_output=True, text=True)
    assert (resumed.returncode, resumed.stdout) == (0, whole.stdout)


def test_the_numbering_that_stored_checkpoints_use_has_not_changed():
    """Tasks and outcomes name columns and targets by these numbers, and the fingerprint does not cover them."""
    classes = ColumnClasses(dodo.read_table(frame_of(ROWS))._ranked.ranks)
    numbering = (
        classes.positions.tolist(),
        classes.stand_ins.tolist(),
        zlib.crc32(list_targets(classes).astype("<i4")),
    )
    assert numbering == (
        [7, 8, 5, 2, 4, 1, 11, 9, 0, 3, 6, 12],
        [0, 1, 2, 3, 4, 5, 5, 7, 8, 9, 10, 11],
        1071234606,
    )


@pytest.mark.parametrize("harm", [None, "delete from hints", "update hints set data = zeroblob(length(data))"])
def test_a_resumed_run_starts_from_the_pairs_that_were_learned(harm, tmp_path):
    rows = np.random.default_rng(0).integers(0, 9, (3000, 9))
    table, path = dodo.read_table(frame_of(rows.tolist())), tmp_path / "run.dodo"

    def stored_pairs(*changes):
        with closing(sqlite3.connect(path)) as database, database:
            for change in filter(None, changes):
                database.execute(change)
            return database.execute("select total(length(data)) / 8 from hints").fetchone()[0]

    whole = list(dodo.discover(table, checkpoint=path, threads=1))
    before = stored_pairs("delete from outcomes where rowid > 20", harm)
    assert list(dodo.discover(table, checkpoint=path, threads=1)) == whole != []
    assert (stored_pairs() > before) == bool(harm)
