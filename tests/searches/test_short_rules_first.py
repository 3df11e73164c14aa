import definitions
import numpy as np
import pytest
from samples import frame_of, random_rows
from strategies import assert_same, force

import dodo
from dodo.kernels.stop import StopFlag
from dodo.searches.approximate import search as approximate
from dodo.searches.exact import search as exact
from dodo.searches.options import SearchOptions
from dodo.searches.parts import Part, Region
from dodo.searches.tasks import encode_task


def quads(rows, columns):
    return np.random.default_rng(0).integers(0, 4, (rows, columns)).astype(np.int32)


def first_of_size_four(search):
    search.prepare()
    task = min(task for task in search.roots() if Part.decode(task).smallest == 4)
    return [Part.decode(child) for child in search.run(task, StopFlag()).children]


def test_an_endless_search_takes_one_size_at_a_time():
    children = first_of_size_four(SearchOptions().search(quads(200, 40), 1 << 30))
    assert {(part.smallest, part.region.largest) for part in children} == {(4, 4), (5, 40)}
    children = first_of_size_four(SearchOptions(error=0.01).search(quads(200, 30), 1 << 30))
    assert [(part.smallest, part.region) for part in children] == [(5, Region(22, 8))]


def test_a_quick_search_takes_the_larger_sizes_together():
    children = first_of_size_four(SearchOptions().search(quads(30, 24), 1 << 30))
    assert {(part.smallest, part.region.largest) for part in children} == {(4, 24)}


@pytest.mark.exactness
@pytest.mark.parametrize("strategy", ["all pairs", "long table"])
def test_single_sizes_change_no_rule(strategy, monkeypatch):
    force(monkeypatch, strategy)
    monkeypatch.setattr(exact, "_FEW_TARGETS", 16)
    monkeypatch.setattr(exact, "_mostly_larger", lambda *_: True)
    rows = (quads(40, 8) // 2).tolist()
    result = dodo.discover(frame_of(rows))
    assert_same(result, definitions.complete_search(rows))
    sizes = [len(one.context) for one in result]
    assert sizes == sorted(sizes)
    assert sizes[-1] >= 6


@pytest.mark.exactness
def test_single_sizes_change_no_approximate_rule(monkeypatch):
    monkeypatch.setattr(approximate, "_GROWTH", 0)
    for rows in [(quads(20, 7) // 2).tolist(), *(random_rows(seed, most_columns=7) for seed in range(5))]:
        expected = definitions.complete_search(rows, None, definitions.tolerating(len(rows) // 10))
        assert_same(dodo.discover(frame_of(rows), error=0.1), expected)


def test_subsets_come_first_and_older_ids_still_decode():
    regions = [Region(9, 6, (5,)), Region(9, 6, (1, 5)), Region(9, 3, (2,)), Region(9, 3, (1, 2))]
    parts = [Part(4, range(7), region) for region in regions]
    assert [Part.decode(task) for task in sorted(part.encode() for part in parts[::-1])] == parts
    assert Part.decode(encode_task([4, 0, 7, 6, 9, 1, 5])) == parts[1]
