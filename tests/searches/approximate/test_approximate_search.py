import io
import json
import random
import re
import shlex

import definitions
import numpy as np
import polars as pl
import pytest
from samples import frame_of, numbered, random_rows
from strategies import cut_approximate_search

import dodo
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.stop import StopFlag
from dodo.searches.approximate import search as approximate
from dodo.searches.parts import Part


def as_rule(kind, context, left, right, opposite):
    return context, [(c, False) for c in left], "~" if left else "->", [(right[0], opposite)]


@pytest.mark.slow
@pytest.mark.exactness
def test_approximate_search_equals_the_definition(monkeypatch):
    monkeypatch.setattr(approximate, "FIRST_ROOM", 8)
    for seed in range(150):
        rows, percent, bound = (
            random_rows(seed, most_rows=16),
            (0, 10, 15, 25)[seed % 4],
            (None, None, 1)[seed % 3],
        )
        cut_approximate_search(monkeypatch, (10, 1, 2, 3, 1)[seed % 5])
        result = dodo.discover(frame_of(rows), error=percent / 100, max_context=bound)
        expected = definitions.complete_search(rows, bound, definitions.tolerating(percent * len(rows) // 100))
        assert sorted(numbered(result)) == sorted(expected), seed
        for record, one in zip(numbered(result), result, strict=True):
            assert one.error == definitions.fewest_removals(rows, *as_rule(*record)) / len(rows), seed


@pytest.mark.slow
@pytest.mark.exactness
def test_deep_contexts(monkeypatch):
    chance = random.Random(2)
    rows = [[chance.randrange(2) for _ in range(8)] for _ in range(40)]
    result = dodo.discover(frame_of(rows), error=0.05, threads=3)
    assert max(len(one.context) for one in result) >= 5
    assert set(numbered(result)) == definitions.complete_search(rows, None, definitions.tolerating(2))
    assert list(result) == list(dodo.discover(frame_of(rows), error=0.05, threads=1))
    for free_columns, growth in ((1, 4), (5, 4), (5, 0)):
        cut_approximate_search(monkeypatch, free_columns)
        monkeypatch.setattr(approximate, "_GROWTH", growth)
        assert sorted(map(repr, dodo.discover(frame_of(rows), error=0.05))) == sorted(map(repr, result))


@pytest.mark.slow
@pytest.mark.exactness
def test_outcomes_are_the_same_with_candidates_kept_shared_or_lost(monkeypatch):
    cut_approximate_search(monkeypatch, 2)
    counted, count_claims = [], approximate.count_claims
    monkeypatch.setattr(approximate, "count_claims", lambda *given: counted.append(count_claims(*given)))
    deep = np.random.default_rng(0).integers(0, 2, (60, 8)).tolist()
    for rows in [*(random_rows(seed, most_rows=30, most_columns=9) for seed in range(25)), deep]:
        ranks = dodo.read_table(frame_of(rows))._ranked.ranks
        keeping, told, forgetting = searches = [
            approximate.ApproximateSearch(ranks, ColumnClasses(ranks), None, 2, memory)
            for memory in (1 << 20, 1 << 20, -1)
        ]
        for search in searches:
            search.prepare()
        tasks, outcomes = sorted(keeping.roots()), []
        for task in tasks:
            outcomes.append(keeping.run(task, StopFlag()))
            told.learn(keeping.news() or [])
        assert [forgetting.run(task, StopFlag()) for task in tasks] == outcomes
    assert counted
    assert max(len(Part.decode(task).region.required) for task in tasks) == 6
    told.run(tasks[-1], StopFlag())  # it counts which targets hold in the empty context
    counted.clear()
    assert [told.run(task, StopFlag()) for task in tasks[::-1]] == outcomes[::-1]
    assert not counted


@pytest.mark.slow
@pytest.mark.parametrize("width", [4, 66])
@pytest.mark.exactness
def test_large_groups_with_a_few_typos(width):
    chance = random.Random(width)
    rows = [
        [n, 999 - n // 3, n % 2, n + 500 * (n % 2), *(chance.randrange(9) for _ in range(width - 4))]
        for n in range(400)
    ]
    for column in (1, 1, 3):
        chance.choice(rows)[column] = 0
    chance.shuffle(rows)
    result = dodo.discover(frame_of(rows), error=0.0075, max_context=1)
    among = {record for record in numbered(result) if max(record[1] + record[2] + record[3]) < 4}
    assert among == definitions.complete_search([row[:4] for row in rows], 1, definitions.tolerating(3))
    assert ("compatible", (2,), (1,), (3,), True) in among


def test_approximate_rules_do_not_compose(file, command):
    table = file("a,b\n1,1\n1,2\n2,4\n3,3\n")
    result = dodo.discover(table, error=0.25)
    assert {"{a}: [] -> b", "a ~ b"} <= set(map(str, result))
    assert not re.search("a <?-> b", result.summary())
    with pytest.raises(dodo.UndecidedError):
        result.implies("a -> b")


def test_the_summary_leads_with_a_command_that_shows_the_rows(file, command):
    table = file(
        "".join(f"{n};{'n.a.' if n == 0 else 0 if n == 77 else n // 3}\n" for n in range(200)), "my table.csv"
    )
    lines = command("discover", table, "--no-header", "--null", "n.a.", "--error", "0.01").out.splitlines()
    assert lines[2:4] == [
        "Rules that nearly hold, with the rows that break each",
        "       1 row  column_1 -> column_2",
    ]
    ran = command(*shlex.split(next(line for line in lines if line.startswith("To see")).split(": dodo ")[1]))
    assert (ran.code, "row 78" in ran.out) == (1, True)


@pytest.mark.parametrize("error", [0, 0.2])
def test_records_gain_an_error(error, tmp_path):
    frame = frame_of(random_rows(11))
    result = dodo.discover(frame, error=error, checkpoint=tmp_path / "run.dodo")
    errors = [one.error for one in result]
    assert any(errors) == bool(error)
    sinks = {format: io.BytesIO() for format in ("jsonl", "csv", "parquet")}
    for format, sink in sinks.items():
        dodo.discover(frame, error=error, checkpoint=tmp_path / "run.dodo", output=sink, format=format)
    assert [json.loads(line)["error"] for line in sinks["jsonl"].getvalue().splitlines()] == errors
    assert pl.read_csv(sinks["csv"].getvalue())["error"].to_list() == errors
    assert pl.read_parquet(sinks["parquet"].getvalue())["error"].to_list() == errors
    with pytest.raises(dodo.InputError, match="other options"):
        dodo.discover(frame, error=0.3, checkpoint=tmp_path / "run.dodo")


def test_error_is_refused_with_ocd(refusal, file):
    assert "complete search" in refusal("discover", file("a\n1\n"), "--algorithm", "ocd", "--error", "0.1")


@pytest.mark.slow
@pytest.mark.exactness
def test_small_tasks_and_little_memory_change_nothing(monkeypatch):
    frames = [frame_of(random_rows(seed, most_rows=16, most_columns=8)) for seed in range(30)]
    expected = [sorted(map(repr, dodo.discover(frame, error=0.15))) for frame in frames]
    monkeypatch.setattr(approximate, "FIRST_ROOM", 1)
    monkeypatch.setattr(approximate, "TASK_WORDS", 1)
    cut_approximate_search(monkeypatch, 4)
    assert [sorted(map(repr, dodo.discover(frame, error=0.15, memory="10kB"))) for frame in frames] == expected
    assert sum(map(len, expected)) > 200
