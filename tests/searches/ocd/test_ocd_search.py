from collections import Counter

import definitions
import pytest
from samples import frame_of, random_rows
from strategies import assert_same, force

import dodo
from dodo.searches.ocd import search as ocd


@pytest.mark.slow
@pytest.mark.exactness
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
