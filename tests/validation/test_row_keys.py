import random
from itertools import pairwise

import numpy as np
import pytest
from samples import frame_of

import dodo
from dodo.tables.row_keys import RowKeys


@pytest.mark.parametrize("above", [2, 1 << 20, 1 << 30, 1 << 62])
def test_rows_sort_as_their_keys_do_however_wide_those_are(above):
    chance = random.Random(above)
    rows = [[chance.choice([0, 1, above // 2, above - 1]) for _ in range(3)] for _ in range(200)]
    keys = RowKeys(dodo.read_table(frame_of(rows))._ranked)
    tagged, bits = keys.sorted_with_indices((column, above) for column in np.array(rows).T)
    expected = sorted(range(len(rows)), key=rows.__getitem__)
    assert (tagged % (1 << bits)).tolist() == expected
    rises = [rows[one] != rows[other] for one, other in pairwise(expected)]
    assert (np.diff(tagged >> bits) > 0).tolist() == rises
