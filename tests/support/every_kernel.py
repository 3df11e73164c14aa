"""Use every search and check on narrow and wide tables."""

import logging

import numpy as np
import polars as pl

import dodo

logging.basicConfig(level=logging.INFO)
chance = np.random.default_rng(0)
long = pl.DataFrame(chance.integers(0, [4, 30, 60, 90, 120], (20_000, 5)), schema=[*"abcde"])
for frame in (long, long[:50], pl.DataFrame(chance.integers(0, 9, (50, 70)))):
    for options in (
        {"max_context": 2},
        {"algorithm": "ocd", "max_length": 3},
        {"error": 0.1, "max_context": 1},
    ):
        dodo.discover(frame, **options).summary()
dodo.suggest(long.with_columns(f=long["e"] // 3, g=long["a"] + long["b"]))
dodo.sort_key(long, filter="a")
dodo.order_by(long)
dodo.check(long, ["{a}: b ~ c", "b -> c within 3"])
