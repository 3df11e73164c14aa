"""Once the rows are sorted, comparing neighbours tells which other columns and lists are sorted too."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dodo.notation.items import Item
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import RowKeys

EXACT_COLUMNS = 16
_FEW_TIES = 10
_SAMPLED_ROWS = 1000

Steps = NDArray[np.int8]  # from each row to the next, whether a column rises (1), stays (0) or falls (-1)


class SortedRows:
    """The rows of a table, sorted by a list of columns."""

    def __init__(self, table: RankedTable, items: Sequence[Item]) -> None:
        everything = RowKeys(table)
        self._table, self._items = table, items
        self.rows = everything.order(map(everything.of_item, items))
        self._keys = RowKeys(table, self.rows)
        self._some_keys = RowKeys(table, self.rows[:: table.rows // _SAMPLED_ROWS + 1])
        self._steps = [self._steps_of(item) for item in items]
        self._tied = np.ones(table.rows - 1, bool)
        for steps in self._steps:
            self._tied &= steps == 0

    def _steps_of(self, item: Item) -> Steps:
        steps: Steps = np.sign(np.diff(self._keys.of_item(item)[0])).astype(np.int8)
        return steps

    def also_sorted(self) -> list[Item]:
        """Return the other columns that are in order too, however ties fall, except for constant ones."""
        found, listed = [], {item.column for item in self._items}
        for name in (name for name in self._table.names if name not in listed):
            if _direction(np.sign(np.diff(self._some_keys.of_item(Item(name))[0]))) is None:
                continue
            steps = self._steps_of(Item(name))
            if steps.any() and not steps[self._tied].any() and (direction := _direction(steps)) is not None:
                found.append(Item(name, direction))
        return found

    def beginning_that_sorts(self, item: Item) -> tuple[Item, ...]:
        """Return the shortest beginning of the list that sorts a column which the whole list sorts."""
        moves = self._steps_of(item) != 0
        for length, steps in enumerate(self._steps, 1):
            if not (moves := moves & (steps == 0)).any():
                return tuple(self._items[:length])
        return tuple(self._items)

    def shortest(self) -> list[Item]:
        """Return a shortest sub-list that orders the rows alike, preferring the earliest columns."""
        places = self._fewest_places() if len(self._items) <= EXACT_COLUMNS else self._irreducible_places()
        return [self._items[place] for place in places]

    def _misordered(self, places: Sequence[int]) -> int | None:
        """Return a step at which this sub-list does not rise although the whole list does, if there is one."""
        undecided, wrong = ~self._tied, np.zeros_like(self._tied)
        for place in places:
            wrong |= undecided & (self._steps[place] < 0)
            undecided &= self._steps[place] == 0
        wrong |= undecided
        return int(wrong.argmax()) if wrong.any() else None

    def _fewest_places(self) -> list[int]:
        # The first column is the highest bit, so among sets of one size the greatest has the earliest columns.
        count = len(self._items)
        sets = np.arange(1 << count)[::-1]
        sets = sets[np.argsort(np.bitwise_count(sets), kind="stable")]
        bits = [1 << (count - 1 - place) for place in range(count)]
        while True:
            places = [place for place in range(count) if sets[0] & bits[place]]
            if (step := self._misordered(places)) is None:
                return places
            rising, falling = (
                sum(bit for bit, steps in zip(bits, self._steps, strict=True) if steps[step] == sign)
                for sign in (1, -1)
            )
            sets = sets[sets & rising > sets & falling]  # its first column that moves must rise

    def _irreducible_places(self) -> list[int]:
        places, before = list(range(len(self._items))), None
        while places != before:
            before = places
            for dropped in reversed(before):
                if self._misordered(fewer := [place for place in places if place != dropped]) is None:
                    places = fewer
        return places

    def present_list(self) -> list[Item]:
        """Return a list by which these rows are sorted. Each column breaks the most ties that any could."""
        steps = {name: self._steps_of(Item(name)) for name in self._table.names}
        items: list[Item] = []
        tied = np.ones(self._table.rows - 1, bool)
        while True:
            choices = [
                (int(np.count_nonzero(moves)), Item(name, direction))
                for name in steps
                if (direction := _direction(moves := steps[name][tied])) is not None
            ]
            broken, item = max(choices, key=lambda choice: choice[0], default=(0, Item(None)))
            # Some column or other happens to suit a few ties.
            if not broken or (items and broken < min(_FEW_TIES, self._table.rows // _FEW_TIES)):
                return items
            items.append(item)
            tied &= steps[str(item.column)] == 0


def _direction(steps: NDArray[Any]) -> bool | None:
    """Return True if the steps only fall, False if they never do, and None if they go both ways."""
    return False if steps.min(initial=0) == 0 else True if steps.max() <= 0 else None
