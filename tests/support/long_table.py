"""A table whose laws a plain sample would lose, and whose exceptions it would miss."""

import datetime

import numpy as np
import polars as pl

ROWS, SAMPLE = 24_000, 1_200


def sales():
    random = np.random.default_rng(0)
    product = np.where(random.random(ROWS) < 0.2, 0, random.integers(1, 4000, ROWS))  # one is a best seller
    net, tax = random.integers(0, 900, ROWS), random.integers(0, 90, ROWS)
    tax[77] = -5
    frame = pl.DataFrame(
        {
            "sale_id": random.permutation(ROWS) + 1000,
            "product": [f"P{one}" for one in product],
            "shelf": random.integers(0, 30, 4000)[product],
            "net": net,
            "tax": tax,
            "gross": net + tax,
            "currency": "EUR",
            "channel": "shop",
        }
    )
    return frame.with_columns(
        frame["shelf"].scatter([11, 5000], 99),
        frame["sale_id"].scatter(20_000, frame["sale_id"][3]),
        frame["gross"].scatter(9, None),
        frame["channel"].scatter(12_345, "web"),
    )


def meters():
    """Forty meters, each read daily, in no order. One reading is missing."""
    days, random = ROWS // 40, np.random.default_rng(1)
    frame = pl.DataFrame(
        {
            "meter": np.repeat([f"M{one}" for one in range(40)], days),
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(one) for one in range(days)] * 40,
            "noise": random.integers(0, 1000, ROWS),
        }
    )
    return frame.filter(pl.int_range(ROWS) != 100).sample(fraction=1, shuffle=True, seed=0)


def counts(found):
    return {one.rule: (one.compared, one.violations) for one in found}
