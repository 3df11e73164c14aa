from bisect import bisect_right
from collections import Counter

import numpy as np
import pytest

from dodo.claims.claims import FIXED, OPPOSITE, target_of
from dodo.kernels.stop import StopFlag
from dodo.validation.counting import CountTable
from dodo.validation.partitions import Partition
from dodo.validation.violation_counts import TargetScratch, count_violations


def removals(group, left, right, relation):
    if relation == FIXED:
        return len(group) - max(Counter(row[left] for row in group).values())
    tails = []
    for _, value in sorted((row[left], -row[right] if relation == OPPOSITE else row[right]) for row in group):
        place = bisect_right(tails, value)
        tails[place : place + 1] = [value]
    return len(group) - len(tails)


@pytest.mark.slow
@pytest.mark.exactness
@pytest.mark.parametrize("width", [3, 17, 70])
def test_counts_are_exact_up_to_the_limit(width):
    for seed in range(12):
        chance = np.random.default_rng(seed)
        sizes = chance.choice([2, 2, 3, 4, 5, 6, 7, 9, 30, 130], 20)
        rows, distinct = int(sizes.sum()), chance.choice([1, 2, 3, 16, 64, 100, 400], width)
        rising = np.arange(rows)[:, None] * distinct // rows
        clean = np.where(chance.random(width) < 0.5, rising, distinct - 1 - rising)
        is_noise = chance.random((rows, width)) < chance.choice([0, 0.02, 0.2, 1], width)
        ranks = np.where(is_noise, chance.integers(0, distinct, (rows, width)), clean).astype(np.int32)
        ranks.flags.writeable = False
        order = chance.permutation(rows) if seed % 3 == 0 else np.arange(rows)
        partition = Partition(order.astype(np.int32), np.append(0, sizes.cumsum()))
        groups = [group.tolist() for group in np.split(ranks[order], partition.bounds[1:-1])][2:]
        drawn = chance.integers(0, [width, width, 3], ((1, 5, 64, 150)[seed % 4], 3)).tolist()
        fields = [(left, left if relation == FIXED else right, relation) for left, right, relation in drawn]
        targets = np.array([target_of(*one) for one in fields], np.int32)
        expected = np.array([sum(removals(group, *one) for group in groups) for one in fields])

        table = CountTable(ranks, np.arange(width), np.arange(width), distinct)
        scratch, counts = TargetScratch.with_room(table, StopFlag().cell), np.empty_like(expected)
        for limit in (0, int(np.median(expected)), rows):
            count_violations(table, targets, partition, (2, len(sizes)), limit, counts, scratch)
            assert np.minimum(counts, limit + 1).tolist() == np.minimum(expected, limit + 1).tolist(), seed
