"""The least that any program on Numba and Polars must wait for."""

import numba
import numpy as np
import polars  # noqa: F401


@numba.njit(cache=True)
def total(values):
    return values.sum()


total(np.arange(3))
