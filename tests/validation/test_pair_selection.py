from itertools import combinations

import definitions
import numpy as np
import pytest

from dodo.validation.pair_selection import representative_pairs


@pytest.mark.exactness
@pytest.mark.parametrize("width", [1, 3, 7, 17, pytest.param(33, marks=pytest.mark.slow)])
def test_representative_pairs_refute_what_all_pairs_do(width):
    generator = np.random.default_rng(width)
    for values in (2, 5, 1000):
        ranks = generator.integers(0, values, (30, width), np.int32)
        ranks[:, width // 2 :] = ranks[:, :1] * generator.choice([-1, 1], width - width // 2)
        kept, every = representative_pairs(ranks).tolist(), [*combinations(range(30), 2)]
        assert definitions.refutations(ranks.tolist(), kept) == definitions.refutations(ranks.tolist(), every)
    assert len(kept) < len(every) / 4
