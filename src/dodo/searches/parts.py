"""The exact and the approximate search both cut their targets and contexts into parts, one for each task."""

from dataclasses import dataclass, replace

import numpy as np

from dodo.claims.claims import OPPOSITE, SAME, fixed_target, target_of
from dodo.claims.column_classes import ColumnClasses, SearchColumn
from dodo.kernels.arrays import Int32Array
from dodo.searches.tasks import Task, decode_task, encode_task

SINGLE_SIZES = 4  # each of the smallest context sizes has tasks of its own, so a stopped run has them whole
_LAST_NUMBER = (1 << 32) - 1


@dataclass(frozen=True)
class Region:
    """A region is a family of contexts.

    Each has the `required` columns, any others from `first_free` on, and at most `largest` in all.
    """

    largest: int
    first_free: int = 0
    required: tuple[SearchColumn, ...] = ()


@dataclass(frozen=True)
class Part:
    """What one task covers: a range of the targets, and a region's contexts from size `smallest` up."""

    smallest: int
    targets: range
    region: Region

    def encode(self) -> Task:
        """Return the part's task id, which checkpoints store.

        Columns count down in it, so a context's subsets are in tasks that run earlier, and are decided by then.
        """
        region = self.region
        first_free, *required = (_LAST_NUMBER - column for column in (region.first_free, *region.required))
        bounds = [self.targets.start, self.targets.stop, first_free if region.first_free else 0, region.largest]
        return encode_task([self.smallest, *bounds, *required])

    @classmethod
    def decode(cls, task: Task) -> "Part":
        smallest, start, end, first_free, largest, *required = decode_task(task).tolist()
        # Checkpoints of format 1 count columns up.
        first_free, *required = (min(number, _LAST_NUMBER - number) for number in (first_free, *required))
        return cls(smallest, range(start, end), Region(largest, first_free, tuple(required)))

    def smaller(self, classes: ColumnClasses) -> list["Part"]:
        """Cut the part by its targets, or by its contexts if it has only one target."""
        if len(self.targets) > 1:
            return [
                replace(self, targets=targets) for targets in cut(self.targets, -(-len(self.targets) // 16))
            ]
        return [replace(self, region=region) for region in by_next_column(self.region, classes, classes.count)]


def largest_context(classes: ColumnClasses, max_context: int | None) -> int:
    """Return the most columns that a context can have in a search."""
    usable = int(classes.in_contexts.sum())
    return usable if max_context is None else min(max_context, usable)


def bands(largest: int) -> list[tuple[int, Region]]:
    """Cut all contexts into bands by size. Return the smallest size and the region of each."""
    sizes = range(min(largest, SINGLE_SIZES) + 1)
    return [(size, Region(size if size < SINGLE_SIZES else largest)) for size in sizes]


def by_next_column(region: Region, classes: ColumnClasses, most: int) -> list[Region]:
    """Cut a region into one for each of its next `most` free columns as the first taken, and the rest."""
    free = np.flatnonzero(classes.in_contexts)
    taken = free[free >= region.first_free][:most].tolist()
    rest = replace(region, first_free=taken[-1] + 1)
    return [*(Region(region.largest, column + 1, (*region.required, column)) for column in taken), rest]


def cut(whole: range, step: int) -> list[range]:
    """Cut a range into pieces of at most `step`."""
    return [whole[start : start + step] for start in range(0, len(whole), step)]


def list_targets(classes: ColumnClasses) -> Int32Array:
    """List every target: constants first, then pairs, in table order. Stored tasks count in this list."""
    in_order = np.argsort(classes.positions).astype(np.int32)
    targets = [fixed_target(in_order[classes.stand_ins[in_order] == in_order])]
    varying = in_order[classes.varying[in_order]]
    relations = np.array([SAME, OPPOSITE], np.int32)
    for index, left in enumerate(varying):
        if len(classes.equal_ranks[left]) > 1:
            targets.append(target_of(left, left, relations[:1]))
        targets.append(target_of(left, varying[index + 1 :, None], relations).ravel())
    return np.concatenate(targets)
