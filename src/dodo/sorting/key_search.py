"""A beam search finds the sort keys that make a Parquet file small, or let filters skip its row groups.

Each round adds a column to the best keys so far. An estimate from the ranks picks the few longer keys that are
written, and their real sizes choose the next beam. `measure` then measures a finalist on all the rows.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from dodo.kernels.arrays import Array
from dodo.kinds.order.sides import Relation, Sides
from dodo.notation.items import Item
from dodo.parquet.table import Encodings, ParquetTable
from dodo.sorting.row_groups import SortedSample, share_read, spread_groups
from dodo.sorting.size_estimate import estimated_bytes
from dodo.sorting.sorted_rows import SortedRows
from dodo.tables.row_keys import RowKeys

Key = tuple[Item, ...]
LONGEST_KEY = 4
_WHOLE_ROWS, _SAMPLED_ROWS = 400_000, 250_000  # of a longer table, the search sees row groups with the latter
_BEAM, _WRITTEN = 3, 4  # keys in each round, and one fewer of each on a longer table
_ROWS_FOR_READS, _LEAST_PER_GROUP = 100_000, 200
_ROWS_FOR_TRIAL_ENCODINGS = 20_000
_WORTH_A_COLUMN = 0.998  # of the size without it

WRITTEN_ROWS = 750_000  # of a longer table, the size comes from row groups with about so many
_ROWS_FOR_ENCODINGS = 250_000


def cost(size: float, reads: Array) -> tuple[float, float]:
    """Return what orders the keys: the share of row groups that the filters read, to a percent, then size."""
    return round(float(reads.mean()), 2) if len(reads) else 0, size


@dataclass(frozen=True)
class _Trial:
    key: Key
    reads: Array  # of the filtered columns
    estimate: Array  # the bytes of each ranked column in the sample, by the ranks
    correction: Array  # by which the estimate must be multiplied, as far as is known
    size: float  # of the sample
    sample: SortedSample | None = None  # once it has been written

    @property
    def cost(self) -> tuple[float, float]:
        return cost(self.size, self.reads)


class KeySearch:
    """Searches for keys of the columns `candidates`. `filtered` has the positions that filters ask for."""

    def __init__(
        self, table: ParquetTable, candidates: Sequence[str], filtered: Sequence[int], group_size: int
    ) -> None:
        self._table, self._ranked, self._filtered = table, table.ranked, [*filtered]
        self._items = [Item(name) for name in candidates if name not in table.unsortable]
        self._group_size, rows = group_size, table.ranked.rows
        # Row groups differ too much in their ranges for a few to stand for all, so some rows of each are used.
        self._step = max(1, min(rows // _ROWS_FOR_READS, group_size // _LEAST_PER_GROUP))
        self._thinned = np.sort(np.random.default_rng(0).choice(rows, rows // self._step, replace=False))
        self.is_complete = True

    def best_keys(self, pool: Executor, deadline: float | None) -> list[Key]:
        """Return the keys that were written, best first. At the deadline, that is those so far."""

        def in_time(step: Callable[..., _Trial | None], *arguments: object) -> _Trial | None:
            self.is_complete &= deadline is None or time.monotonic() < deadline
            return step(*arguments) if self.is_complete else None

        rows = self._ranked.rows
        is_long = rows > _WHOLE_ROWS
        bounds = spread_groups(rows, self._group_size, _SAMPLED_ROWS if is_long else rows)
        start = SortedSample.unsorted(self._ranked, bounds)
        beam, found = [self._written(start)], []
        for _ in range(LONGEST_KEY):
            parents = {trial.key: trial for trial in beam}
            pairs = [(trial, item) for trial in beam for item in self._items if item not in trial.key]
            guesses = filter(None, pool.map(lambda pair: in_time(self._estimated, *pair), pairs))
            ranked = sorted(guesses, key=lambda trial: trial.cost)
            # A filtered column may do little alone, and much before another.
            leads = [trial for trial in ranked if len(trial.key) == 1 and self._is_filtered(trial.key[0])]
            keys = dict.fromkeys(trial.key for trial in [*ranked[: _WRITTEN - is_long], *leads])
            samples = (partial(self._written_after, parents[key[:-1]], key[-1]) for key in keys)
            written = sorted(filter(None, pool.map(in_time, samples)), key=lambda trial: trial.cost)
            better = [(one.cost, one.key) for one in written if self._improves(one, parents[one.key[:-1]])]
            if not better:
                break
            found += better
            beam = [
                one
                for place, one in enumerate(written)
                if place < _BEAM - is_long or (len(one.key) == 1 and self._is_filtered(one.key[0]))
            ]
        return [key for _, key in sorted(found, key=lambda pair: pair[0])]

    def _is_filtered(self, item: Item) -> bool:
        return self._ranked.positions[str(item.column)] in self._filtered

    def _improves(self, longer: _Trial, shorter: _Trial) -> bool:
        return not shorter.key or longer.cost < cost(_WORTH_A_COLUMN * shorter.size, shorter.reads)

    def _estimated(self, parent: _Trial, item: Item) -> _Trial | None:
        """Estimate a longer key. It keeps no sample, since those of a whole round would fill the memory."""
        assert parent.sample is not None
        if (sample := parent.sample.extended(self._ranked, item)) is None:
            return None
        estimate = estimated_bytes(self._ranked, sample.groups)
        size = parent.size + float((estimate - parent.estimate) @ parent.correction)
        return _Trial(sample.key, self._reads(sample.key), estimate, parent.correction, size)

    def _written_after(self, parent: _Trial, item: Item) -> _Trial | None:
        assert parent.sample is not None
        sample = parent.sample.extended(self._ranked, item)
        return None if sample is None else self._written(sample)

    def _written(self, sample: SortedSample) -> _Trial:
        middle = sample.groups[len(sample.groups) // 2]
        encodings = self._table.smallest_encodings([middle[:_ROWS_FOR_TRIAL_ENCODINGS]])
        size, real = self._table.sizes(sample.groups, sample.key, encodings)
        estimate = estimated_bytes(self._ranked, sample.groups)
        # Where next to nothing is left of a column, the fixed cost of its pages would make the ratio absurd.
        correction = np.clip(real / np.maximum(estimate, 1), 0.1, 2)
        return _Trial(sample.key, self._reads(sample.key), estimate, correction, size, sample)

    def _reads(self, key: Key) -> Array:
        if not self._filtered:
            return np.empty(0)
        keys = RowKeys(self._ranked, self._thinned)
        rows = self._thinned[keys.order(map(keys.of_item, key))]
        groups = np.split(rows, np.arange(self._group_size, self._ranked.rows, self._group_size) // self._step)
        reads: Array = share_read(
            self._ranked, [group for group in groups if len(group)], self._table.without_statistics
        )
        return reads[self._filtered]


@dataclass(frozen=True)
class MeasuredKey:
    """The file that a key gives. The key is empty for the order that the table has now."""

    key: tuple[Item, ...]
    size: int  # of the file, in bytes
    reads: Array  # by position
    free: list[Sides]  # each says that a beginning of the key sorts another column
    groups_written: int
    groups: int
    encodings: Encodings


def measure(table: ParquetTable, key: tuple[Item, ...], group_size: int, shorten: bool = True) -> MeasuredKey:
    """Measure the file that a key gives. With `shorten`, drop the columns that the key does not need."""
    ranked = table.ranked
    rows, free = np.arange(ranked.rows), []
    if key:
        in_order = SortedRows(ranked, key)
        rows, shortest = in_order.rows, tuple(in_order.shortest()) if shorten else key
        in_order = in_order if shortest == key else SortedRows(ranked, key := shortest)
        sorted_too = (item for item in in_order.also_sorted() if item.column not in table.unsortable)
        free = [Sides((), in_order.beginning_that_sorts(item), Relation.ORDERS, (item,)) for item in sorted_too]
    every = row_groups(rows, group_size)
    few, some = (
        [rows[start:end] for start, end in spread_groups(ranked.rows, group_size, most)]
        for most in (_ROWS_FOR_ENCODINGS, WRITTEN_ROWS)
    )
    encodings = table.smallest_encodings(few)
    size = round(table.sizes(some, key, encodings)[0] * ranked.rows / sum(map(len, some)))
    reads = share_read(ranked, every, table.without_statistics)
    return MeasuredKey(key, size, reads, free, len(some), len(every), encodings)


def row_groups(rows: Array, size: int) -> list[Array]:
    """Cut a list of rows into row groups."""
    return np.split(rows, range(size, len(rows), size))
