"""Which pairs of rows a pool needs, and in what order.

Pairs that differ on few columns refute the most claims, so they come first. Among pairs that differ on the
same columns, one is needed only if two of those columns move in it as they did in none before.
"""

import numpy as np

from dodo.kernels.arrays import Array
from dodo.kernels.bits import CELLS_AT_ONCE, MIXER, ZERO, count_bits, equal_cells, signed, unsigned
from dodo.kernels.compiling import inner_kernel, kernel

# A sort key has the count of differing columns, a digest of which they are, and the pair's two rows.
_ROW_BITS, _DIGEST_BITS = 12, 27
_ROW_MASK = (1 << _ROW_BITS) - 1


def telling_pairs(ranks: Array) -> Array:
    """Pairs that refute every claim that any pair of these rows does. `ranks` is contiguous."""
    rows, columns = ranks.shape
    assert rows <= 1 << _ROW_BITS
    keys = np.empty(rows * (rows - 1) // 2, np.uint64)
    _sort_keys(ranks, keys)
    keys.sort()
    pairs = np.empty((len(keys), 2), np.int32)
    return pairs[: _keep_telling(ranks, keys, pairs, *np.empty((4, columns), np.int32))]


@kernel
def _sort_keys(ranks: Array, keys: Array) -> None:
    pair = 0
    for second in range(len(ranks)):
        for first in range(second):
            count, digest = 0, ZERO
            for start in range(0, ranks.shape[1], CELLS_AT_ONCE):
                equal = equal_cells(ranks, first, second, start)
                count += CELLS_AT_ONCE - count_bits(equal)
                digest = (digest + equal) * MIXER
            key = np.uint64(count << _DIGEST_BITS) | digest >> np.uint64(64 - _DIGEST_BITS)
            keys[pair] = key << np.uint64(2 * _ROW_BITS) | np.uint64(first << _ROW_BITS | second)
            pair += 1


@kernel
def _keep_telling(
    ranks: Array, keys: Array, pairs: Array, leaders: Array, model: Array, turned: Array, heirs: Array
) -> int:
    """The first pair of each kind is its `model`. Columns share a leader while every pair of the kind has
    `turned` the model's direction in both or in neither: so long, they have moved in one way only.

    If a pair turns b and c but not their leader a, then b is a's heir: it leads itself and c from then on.
    """
    kept, start, columns = 0, -1, ranks.shape[1]
    has_model = False
    for key in keys:
        first, second = signed(key) >> _ROW_BITS & _ROW_MASK, signed(key) & _ROW_MASK
        if start < 0 or not _differ_alike(ranks, first, second, pairs[start, 0], pairs[start, 1]):
            start, has_model = kept, False
        else:
            if not has_model:
                _take_model(ranks, pairs[start, 0], pairs[start, 1], leaders, model)
                has_model = True
            for column in range(columns):
                turned[column] = (ranks[first, column] < ranks[second, column]) ^ model[column]
            parted = 0
            for column in range(columns):
                parted |= turned[column] ^ turned[unsigned(leaders[column])]
            if not parted:
                continue
            for column in range(columns):
                heirs[column], leader = -1, leaders[column]
                if turned[column] != turned[leader]:
                    if heirs[leader] < 0:
                        heirs[leader] = column
                    leaders[column] = heirs[leader]
        pairs[kept, 0], pairs[kept, 1] = first, second
        kept += 1
    return kept


@inner_kernel
def _differ_alike(ranks: Array, first: int, second: int, third: int, fourth: int) -> bool:
    for start in range(0, ranks.shape[1], CELLS_AT_ONCE):
        if equal_cells(ranks, first, second, start) != equal_cells(ranks, third, fourth, start):
            return False
    return True


@inner_kernel
def _take_model(ranks: Array, first: int, second: int, leaders: Array, model: Array) -> None:
    """The differing columns begin with one leader, and each of the others leads itself."""
    leader = -1
    for column in range(len(leaders)):
        differs = ranks[first, column] != ranks[second, column]
        leader = column if differs and leader < 0 else leader
        leaders[column], model[column] = (
            leader if differs else column,
            ranks[first, column] < ranks[second, column],
        )
