import random
from collections import Counter
from itertools import combinations

import definitions
import numpy as np
import polars as pl
import pytest
from samples import frame_of, numbered, random_rows

import dodo
from dodo.claims.column_classes import ColumnClasses
from dodo.resources import budget
from dodo.searches.exact import all_pairs, hitting_sets, sampled_pairs
from dodo.searches.exact import search as exact
from dodo.searches.ocd import search as ocd
from dodo.validation import validator
from dodo.validation.pair_selection import telling_pairs

LONG = [(exact, "SHORT_TABLE", 0), (validator, "SAMPLED_ROWS", 1), (sampled_pairs, "FIRST_STRETCH", 1)]
STRATEGIES = {
    "all pairs": [],
    "all pairs, with subsets": [(all_pairs, "_CLAIMS_WORTH_A_SUBSET", 0)],
    "all pairs, tasks cut small": [(exact, "TASK_WORDS", 2)],
    "no memory": [(budget, "default_memory", lambda: 100_000), (validator, "SAMPLED_ROWS", 1)],
    "long table": LONG,
    "long table, few leading columns": [*LONG, (exact, "_LEADING_COLUMNS", 1)],
    "long table, tasks cut small": [*LONG, (exact, "TASK_WORDS", 3)],
}


def force(monkeypatch, strategy):
    for setting in STRATEGIES[strategy]:
        monkeypatch.setattr(*setting)


def assert_same(result, expected, seed=None):
    found = numbered(result)
    assert (set(found), len(found), len(result)) == (expected, len(expected), len(expected)), f"seed {seed}"


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_complete_search_equals_the_definition(strategy, monkeypatch):
    force(monkeypatch, strategy)
    for seed in range(120):
        rows, bound = random_rows(seed, most_rows=(10, 30)[seed % 2]), (None, None, None, 0, 1, 2)[seed % 6]
        assert_same(
            dodo.discover(frame_of(rows), max_context=bound), definitions.complete_search(rows, bound), seed
        )


@pytest.fixture(scope="module")
def deep_table():
    """Contexts of five and more columns, and more pairs than one block holds."""
    chance = random.Random(1)
    rows = [[chance.randrange(2 + column % 3) for column in range(9)] for _ in range(70)]
    expected = definitions.complete_search(rows)
    assert max(len(context) for _, context, *_ in expected) >= 6
    return rows, expected


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_deep_contexts(strategy, deep_table, monkeypatch):
    force(monkeypatch, strategy)
    assert_same(dodo.discover(frame_of(deep_table[0])), deep_table[1])


@pytest.mark.parametrize("width", [1, 3, 7, 17, 33])
def test_telling_pairs_refute_what_all_pairs_do(width):
    generator = np.random.default_rng(width)
    for values in (2, 5, 1000):
        ranks = generator.integers(0, values, (30, width), np.int32)
        ranks[:, width // 2 :] = ranks[:, :1] * generator.choice([-1, 1], width - width // 2)
        kept, every = telling_pairs(ranks).tolist(), [*combinations(range(30), 2)]
        assert definitions.refutations(ranks.tolist(), kept) == definitions.refutations(ranks.tolist(), every)
    assert len(kept) < len(every) / 4


def test_strategies_agree_where_edges_outgrow_their_room(monkeypatch):
    rows = np.random.default_rng(0).integers(0, 2, (700, 16))
    rows[:, 0] = np.arange(700) // 2
    frame = frame_of(rows.tolist())
    by_pairs = dodo.discover(frame).to_arrow()
    monkeypatch.setattr(hitting_sets, "FIRST_ROOM", 512)
    assert dodo.discover(frame).to_arrow() == by_pairs
    force(monkeypatch, "no memory")
    assert dodo.discover(frame).to_arrow() == by_pairs


@pytest.mark.parametrize("small_tasks", [False, True])
def test_ocd_search_equals_the_paper(small_tasks, monkeypatch):
    if small_tasks:
        force(monkeypatch, "no memory")
        monkeypatch.setattr(ocd, "CANDIDATES_PER_TASK", 20)
    kinds = Counter()
    for seed in range(200):
        rows, bound = random_rows(seed, most_rows=(5, 9)[seed % 2]), (None, None, 2, 3, 4)[seed % 5]
        result = dodo.discover(frame_of(rows), algorithm="ocd", max_length=bound)
        assert_same(result, definitions.ocd_search(rows, bound), seed)
        kinds.update((one.kind, len(one.left + one.right) > 3) for one in result)
    assert len(kinds) == 6


@pytest.mark.parametrize("options", [{}, {"algorithm": "ocd", "max_length": 5}], ids=["complete", "ocd"])
@pytest.mark.parametrize("strategy", ["all pairs", "long table"])
def test_threads_change_nothing(options, strategy, monkeypatch):
    force(monkeypatch, strategy)
    chance = random.Random(3)
    frame = frame_of([[(row + chance.randrange(1 + c % 3)) // (3 + c) for c in range(12)] for row in range(24)])
    one, several = (dodo.discover(frame, threads=threads, **options).to_arrow() for threads in (1, 5))
    assert len(one) > 50
    assert one == several


@pytest.mark.parametrize("strategy", ["all pairs", "long table"])
@pytest.mark.parametrize(
    ("width", "count", "bound"), [*((w, 9, 1) for w in (63, 64, 65, 109, 129)), (66, 20, 2)]
)
def test_widths_round_a_word(width, count, bound, strategy, monkeypatch):
    force(monkeypatch, strategy)
    chance = random.Random(width)
    rows = [[chance.randrange(4) for _ in range(width)] for _ in range(count)]
    frame = frame_of(rows)
    result = dodo.discover(frame, max_context=bound)
    classes = ColumnClasses(dodo.read_table(frame)._ranked.ranks)
    assert classes.count == width
    records = result.to_polars()

    # Minimality looks at no other column, so the rules among a few columns are those of these alone.
    last = classes.positions[-3:].tolist()
    for chosen in (sorted({*last, *chance.sample(range(width), 5)}) for _ in range(4)):
        names = {f"c{column}": place for place, column in enumerate(chosen)}
        among = records.filter(
            pl.concat_list("context", "left", "right").list.set_difference([*names]).list.len() == 0
        )
        found = {(k, *(tuple(names[n] for n in part) for part in parts), o) for k, *parts, o in among.rows()}
        assert found == definitions.complete_search([[row[c] for c in chosen] for row in rows], bound)
    assert_same(dodo.discover(frame, algorithm="ocd", max_length=3), definitions.ocd_search(rows, 3))


def test_a_thousand_columns():
    rows = np.random.default_rng(0).integers(0, 10, (40, 1000))
    rows[:, 999] = 20 - rows[:, 3] // 2
    found = [str(one) for one in dodo.discover(frame_of(rows.tolist()), max_context=0)]
    assert found == ["c3 ~ c999 desc"]


@pytest.mark.parametrize("algorithm", ["complete", "ocd"])
@pytest.mark.parametrize(
    "rows",
    [[[1], [2]], [[1, 2, 3]], [[1, 2]] * 3, [[-1000, 1], [-1000, 2]]],
    ids=["column", "row", "twins", "nulls"],
)
def test_smallest_tables(rows, algorithm):
    twin = definitions.ocd_search if algorithm == "ocd" else definitions.complete_search
    assert_same(dodo.discover(frame_of(rows), algorithm=algorithm), twin(rows))
