import os
import subprocess
import sys

import numpy as np
import pytest

from dodo.kernels.jit import is_disabled
from dodo.validation.pair_selection import representative_pairs
from dodo.validation.partitions import Partition

# Searches on tiny tables, by every strategy, and a rule that fails.
UNCOMPILED = """
import definitions, dodo, pytest
from samples import frame_of, random_rows
from strategies import STRATEGIES, assert_same, force

for seed, strategy in enumerate([*STRATEGIES] * 3):
    with pytest.MonkeyPatch.context() as monkeypatch:
        force(monkeypatch, strategy)
        frame = frame_of(rows := random_rows(seed))
        assert_same(dodo.discover(frame), definitions.complete_search(rows), seed)
        assert_same(dodo.discover(frame, algorithm="ocd"), definitions.ocd_search(rows), seed)
        tolerant = definitions.tolerating(len(rows) // 5)
        assert_same(dodo.discover(frame, error=0.2), definitions.complete_search(rows, None, tolerant), seed)
        dodo.discover(frame).summary()
dodo.check(frame_of([[1, 2], [2, 1], [3, 3]]), ["c0 -> c1"])
"""


@pytest.mark.slow
@pytest.mark.exactness
def test_kernels_run_uncompiled():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", UNCOMPILED]
    subprocess.run(command, env=environment, check=True)


def test_a_kernel_refuses_what_it_would_misread():
    ranks = np.array([[1, 2, 3], [1, 0, 3]], np.int32)
    assert representative_pairs(ranks).tolist() == [[0, 1]]
    for wrong in (ranks.astype(np.uint32), np.asfortranarray(ranks), ranks[:, ::2]):
        with pytest.raises(TypeError, match="_sort_keys takes"):
            representative_pairs(wrong)


@pytest.mark.skipif(os.environ["NUMBA_BOUNDSCHECK"] != "1" or is_disabled(), reason="it needs bounds checks")
def test_the_tests_have_bounds_checks():
    with pytest.raises(IndexError):
        Partition.whole(3).refined(np.zeros((2, 1), np.int32), 0, 1)
