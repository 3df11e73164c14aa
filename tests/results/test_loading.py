"""A result is data: it pickles, leaves nothing running, and comes back from any release's files."""

import gc
import pickle
import random
import threading
import weakref
from collections import Counter
from pathlib import Path

import definitions
import polars as pl
import pytest
from samples import AWKWARD_NAMES, endless_frame, frame_of, random_rows, random_rule, rule_text

import dodo
from dodo.results import loading
from dodo.searches.exact.search import ExactSearch

STORED = Path(__file__).parents[1] / "stored"
FORMATS = ["rules", "jsonl", "csv", "parquet"]
SEARCHES = [{}, {"error": 0.2}, {"error": 0}, {"algorithm": "ocd", "max_length": 3}]


def answer(result, rule):
    try:
        return result.implies(rule)
    except dodo.UndecidedError:
        return None


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("options", SEARCHES, ids=str)
def test_what_is_written_comes_back(options, format, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "BATCH_RECORDS", 50)
    chance = random.Random(5)
    frame = pl.DataFrame(
        {name: [chance.randrange(3) for _ in range(7)] for name in [*AWKWARD_NAMES, "plain", "asc"]}
    )
    result = dodo.discover(frame, output=(path := tmp_path / f"found.{format}"), **options)
    loaded = pickle.loads(pickle.dumps(dodo.load(path)))
    assert len(result) > 5
    assert (list(loaded), loaded[3:-2], loaded.to_arrow()) == (list(result), result[3:-2], result.to_arrow())
    loaded.write(again := tmp_path / f"again.{format}")
    assert list(dodo.load(again)) == list(result)
    if format in ("rules", "parquet"):
        assert loaded.metadata == result.metadata
    if format != "parquet":
        assert again.read_bytes() == path.read_bytes()
    assert str(result[0]) in loaded.summary()


@pytest.mark.parametrize("format", FORMATS)
def test_a_loaded_result_implies_what_its_file_can_know(format, tmp_path):
    answers = Counter()
    for seed in range(25):
        rows, chance, bound = random_rows(seed, most_rows=8), random.Random(seed), (None, None, 1)[seed % 3]
        dodo.discover(frame_of(rows), max_context=bound, output=(path := tmp_path / f"found.{format}"))
        loaded = dodo.load(path)
        for rule in (random_rule(chance, len(rows[0])) for _ in range(20)):
            truth, given = definitions.holds(rows, *rule), answer(loaded, rule_text(*rule))
            must_know = bound is None and (truth or format in ("rules", "parquet"))
            assert given in ([truth] if must_know else [truth, None]), (seed, rule)
            answers[given] += 1
    assert answers[True] > 50
    assert (answers[False] > 50) if format in ("rules", "parquet") else (answers[False] == 0)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("search", "count"), [("complete", 19), ("approximate", 18), ("ocd", 11)])
def test_stored_files_load(search, count, format):
    """These files stand for what users have kept. Add to them, and never write them again."""
    loaded = dodo.load(STORED / f"{search}-1.{format}")
    lines = (STORED / f"{search}-1.rules").read_text().splitlines()[1:-1]
    assert len(loaded) == count
    assert [f"{one}{'' if one.error is None else f'  -- error {one.error or 0}'}" for one in loaded] == lines
    assert loaded.complete == (format in ("rules", "parquet"))
    if search == "complete":
        assert (loaded.implies("c7 -> c9"), answer(loaded, "c9 -> c7")) == (
            True,
            False if loaded.complete else None,
        )


def test_an_edited_rules_file_no_longer_says_that_a_rule_fails(file):
    lines = (STORED / "complete-1.rules").read_text().splitlines()
    edited = dodo.load(file("\n".join([*lines[:2], "", "c7~c9 ASC -- mine", *lines[8:]]), "edited.rules"))
    assert (edited.complete, str(edited[1]), answer(edited, "c7 -> c9"), answer(edited, "c7 ~ c8")) == (
        False,
        "c7 ~ c9",
        True,
        None,
    )


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("a,b\n1,2\n", "table.csv", "not a whole csv file of DODO's"),
        ('{"a": 1}\n', "table.jsonl", "not a whole jsonl file"),
        ((STORED / "complete-1.jsonl").read_bytes()[:-9], "cut.jsonl", "not a whole jsonl file"),
        ((STORED / "complete-1.csv").read_bytes()[:-3], "cut.csv", "not a whole csv file"),
        ((STORED / "complete-1.parquet").read_bytes()[:-9], "cut.parquet", "not a whole parquet file"),
        ('-- dodo: {"format": 99}\n', "new.rules", "newer DODO"),
        ("a ~ b\n#row -> a\n", "mine.rules", "line 2: discover reports no rule of this form"),
        ("a -> b, c desc\n", "mine.rules", "no rule of this form"),
        ("", "report.html", "format="),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_other_files_are_refused(content, name, message, file):
    with pytest.raises(dodo.InputError, match=message):
        dodo.load(file(content, name))


@pytest.mark.parametrize("memory", [None, "1kB"])
@pytest.mark.parametrize("options", SEARCHES, ids=str)
def test_a_result_pickles(options, memory):
    result = dodo.discover(frame_of(random_rows(11)), memory=memory, **options)
    copy = pickle.loads(pickle.dumps(result))
    assert (list(copy), copy.metadata, str(copy)) == (list(result), result.metadata, str(result))
    assert answer(copy, "c0 ~ c1") == answer(result, "c0 ~ c1")


def test_a_stopped_search_leaves_no_thread_and_no_cache(monkeypatch):
    searches, prepare = [], ExactSearch.prepare
    monkeypatch.setattr(
        ExactSearch, "prepare", lambda self: (searches.append(weakref.ref(self)), prepare(self))
    )
    before = set(threading.enumerate())
    result = dodo.discover(endless_frame(), time_limit=0.5)
    assert set(threading.enumerate()) <= before
    gc.collect()
    assert (result.complete, [search() for search in searches]) == (False, [None])


def test_the_library_names_keywords_where_the_command_names_flags(refusal, file):
    with pytest.raises(
        dodo.InputError, match=r"^max_length= bounds .* use max_context=, or add algorithm='ocd'"
    ):
        dodo.discover(file("a\n1\n"), max_length=3)
    assert "use --max-context, or add --algorithm ocd" in refusal("discover", file("a\n1\n"), "--max-length", 3)


def test_a_result_has_the_metadata_of_the_stored_ones():
    stored = dodo.load(STORED / "complete-1.parquet").metadata
    assert dodo.discover(pl.DataFrame({"a": [1, 2]})).metadata.keys() == stored.keys()
