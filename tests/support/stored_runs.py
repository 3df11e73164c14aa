"""The table and the options of the checkpoints in `tests/stored`."""

from functools import cache
from pathlib import Path

import definitions
from samples import frame_of, numbered

import dodo

STORED = Path(__file__).parents[1] / "stored"
# By arithmetic, since the stored checkpoints need this table for ever.
ROWS = [
    [(row * (c + 3) + row * row // (c + 2)) % (2 + c % 3) for c in range(7)] + [row // 3, row // 7, row // 12]
    for row in range(26)
]
ROWS = [[*row, row[0], 5 - row[1], 1] for row in ROWS]
LONGER_ROWS = [[row // 5, row // 35, row % 4, row // 4 + 90 * (row % 4), row * row % 31] for row in range(400)]
STORED_RUNS = {
    "complete": ({"max_context": 4}, cache(lambda: definitions.complete_search(ROWS, 4))),
    "ocd": ({"algorithm": "ocd", "max_length": 5}, lambda: definitions.ocd_search(ROWS, 5)),
    "approximate": (
        {"max_context": 4, "error": 0.08},
        # The twin would take minutes here, and other tests hold a fresh run to it.
        lambda: numbered(dodo.discover(frame_of(ROWS), max_context=4, error=0.08)),
    ),
}
