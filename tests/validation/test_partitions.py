import random
import tracemalloc
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest

from dodo.validation.partitions import PartitionCache

CONTEXTS = [context for size in range(4) for context in permutations(range(4), size)]


def random_ranks(rows):
    ranks = np.random.default_rng(0).integers(0, [2, 3, 5, 40], (rows, 4), np.int32)
    ranks.flags.writeable = False
    return ranks


def slow_groups(ranks, context, null_ranks):
    groups = defaultdict(list)
    for number, row in enumerate(ranks.tolist()):
        if null_ranks is None or all(row[position] != null_ranks[position] for position in context):
            groups[tuple(row[position] for position in context)].append(number)
    return sorted(group for group in groups.values() if len(group) > 1)


@pytest.mark.parametrize("null_ranks", [None, (-1, 0, 4, -1)])
@pytest.mark.parametrize("memory", [0, 4000, 1 << 30])
def test_threads_that_share_a_cache_get_the_right_groups(memory, null_ranks):
    ranks = random_ranks(100)
    cache, asked = PartitionCache(ranks, memory, null_ranks), random.Random(0).choices(CONTEXTS, k=400)
    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(cache.partition, asked)]
    for context, (rows, bounds) in zip(asked, found, strict=True):
        groups = sorted(sorted(group.tolist()) for group in np.split(rows, bounds[1:-1]) if len(group))
        assert groups == slow_groups(ranks, context, null_ranks)


def test_a_cache_keeps_what_was_used_last_within_its_budget():
    ranks, memory = random_ranks(10_000), 200_000
    PartitionCache(ranks, 0).partition((0,))  # loads the kernel
    cache = PartitionCache(ranks, memory)
    tracemalloc.start()
    try:
        often = cache.partition((3,))
        for context in CONTEXTS:
            cache.partition(context)
            assert cache.partition((3,)) is often
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert memory / 2 < held <= memory
