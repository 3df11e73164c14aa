from collections import Counter

import definitions
import evidence_definition
import numpy as np
import pytest
from samples import frame_of, lawful_rows

import dodo
from dodo.claims.claims import FIXED, OPPOSITE, target_fields
from dodo.claims.column_classes import ColumnClasses
from dodo.evidence import measure as evidence
from dodo.kernels.stop import StopFlag
from dodo.searches.supported import screen
from dodo.searches.supported import search as supported

pytestmark = pytest.mark.exactness


def searched(rows, max_context, memory=1 << 26, backwards=False, **reading):
    table = dodo.read_table(frame_of(rows), **reading)._ranked
    search = supported.SupportedSearch(
        table.ranks, ColumnClasses(table.ranks), table.null_ranks, max_context, memory
    )
    search.prepare()
    found = []
    for task in sorted(search.roots(), reverse=backwards):
        for target, violations, expected, *context in supported.supported_in(
            search.run(task, StopFlag())
        ).tolist():
            a, b, relation = (None, None, FIXED) if target == supported.KEY else target_fields(target)
            found.append(
                (
                    tuple(context),
                    None if relation == FIXED else a,
                    b,
                    relation == OPPOSITE,
                    violations,
                    expected,
                )
            )
    assert len(found) == len(set(found))
    return set(found)


@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 46), marks=pytest.mark.slow)], ids=str)
def test_the_search_equals_the_definition(seeds, monkeypatch):
    kinds = Counter()
    for seed in seeds:
        monkeypatch.setattr(evidence, "_LARGE_GROUP", (8, 4096)[seed % 2])
        monkeypatch.setattr(supported, "_ROWS_PER_TASK", (500, 1 << 20)[seed % 3 > 0])
        rows, largest = lawful_rows(seed, (60, 130, 190)[seed % 3]), (2, 2, 3, 1)[seed % 4]
        expected = evidence_definition.supported_search(rows, largest)
        assert searched(rows, largest, memory=(1 << 26, 0)[seed % 5 == 0], backwards=seed % 2) == expected, seed
        kinds.update(
            (len(context), a is None, b is None, violations > 0) for context, a, b, _, violations, _ in expected
        )
    assert len(kinds) >= (3 if len(seeds) < 10 else 9), kinds


@pytest.mark.slow
def test_the_screen_and_the_bounds_lose_nothing_on_long_tables(monkeypatch):
    """These tables are too long for the twin, so every claim is measured on its own instead."""
    near = 0
    for seed in range(12):
        monkeypatch.setattr(screen, "_MOST_PAIRED_ROWS", (0, 1 << 16)[seed % 2])
        rows = lawful_rows(seed, 20_000)
        table = dodo.read_table(frame_of(rows))._ranked
        search = supported.SupportedSearch(table.ranks, ColumnClasses(table.ranks), table.null_ranks, 2, 0)
        every, targets = set(), search._targets
        for context in definitions.subsets(sorted(search._columns), 2):
            violations, expected = search.evidence.measure(context, targets, StopFlag())
            for index in np.flatnonzero(expected):
                a, b, relation = target_fields(targets[index])
                if not {a, b} & set(context):
                    every.add(
                        (
                            context,
                            None if relation == FIXED else a,
                            b,
                            relation == OPPOSITE,
                            violations[index],
                            expected[index],
                        )
                    )
        assert {one for one in searched(rows, 2) if one[2] is not None} == every, seed
        near += sum(one[4] > 50 for one in every)
    assert near > 5


def test_the_order_of_nulls_changes_nothing():
    for seed in range(10):
        rows = lawful_rows(seed, 150)
        assert searched(rows, 2, null_order="largest") == searched(rows, 2)
