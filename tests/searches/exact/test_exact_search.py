import random

import definitions
import numpy as np
import pytest
from samples import frame_of, random_rows
from strategies import STRATEGIES, assert_same, force

import dodo
from dodo.searches.exact import hitting_sets


@pytest.mark.slow
@pytest.mark.exactness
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


@pytest.mark.slow
@pytest.mark.exactness
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_deep_contexts(strategy, deep_table, monkeypatch):
    force(monkeypatch, strategy)
    assert_same(dodo.discover(frame_of(deep_table[0])), deep_table[1])


@pytest.mark.exactness
def test_strategies_agree_where_edges_outgrow_their_room(monkeypatch):
    rows = np.random.default_rng(0).integers(0, 2, (700, 16))
    rows[:, 0] = np.arange(700) // 2
    frame = frame_of(rows.tolist())
    by_pairs = dodo.discover(frame).to_arrow()
    monkeypatch.setattr(hitting_sets, "FIRST_ROOM", 512)
    assert dodo.discover(frame).to_arrow() == by_pairs
    force(monkeypatch, "no memory")
    assert dodo.discover(frame).to_arrow() == by_pairs


@pytest.mark.slow
def test_a_thousand_columns():
    rows = np.random.default_rng(0).integers(0, 10, (40, 1000))
    rows[:, 999] = 20 - rows[:, 3] // 2
    found = [str(one) for one in dodo.discover(frame_of(rows.tolist()), max_context=0)]
    assert found == ["c3 ~ c999 desc"]
