"""Use every search and check on narrow tables, then print each kernel's builds as JSON."""

import json
import sys

import numpy as np
import polars as pl
from numba.core.dispatcher import Dispatcher
from samples import frame_of, random_rows

import dodo

long = pl.DataFrame(np.random.default_rng(0).integers(0, [4, 30, 60, 90, 120], (20_000, 5)), schema=[*"abcde"])
for frame in [long, *(frame_of(random_rows(seed)) for seed in range(10))]:
    for options in ({}, {"algorithm": "ocd"}, {"error": 0.1}):
        result = dodo.discover(frame, **options)
        result.summary(), result.to_arrow()
dodo.suggest(long.with_columns(f=long["e"] // 3, g=long["a"] + long["b"]))
dodo.check(long, ["{a}: b ~ c", "b -> c"])

modules = [module for name, module in sys.modules.items() if name.startswith("dodo.")]
kernels = {value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)}
print(json.dumps([[kernel.__name__, [*map(str, kernel.signatures)]] for kernel in kernels]))
