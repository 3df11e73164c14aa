"""Cutting a search over targets and contexts into tasks."""

from dataclasses import dataclass, replace

import numpy as np

from dodo.claims.claims import OPPOSITE, SAME, fixed_target, target_of
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import Array
from dodo.searches.tasks import Task, decode_task, encode_task

SINGLE_SIZES = 4  # each of the smallest context sizes has tasks of its own, so a stopped run has them whole


@dataclass(frozen=True)
class Region:
    """The contexts that have the `required` columns, any from `first_free` on, and at most `largest` in all."""

    largest: int
    first_free: int = 0
    required: tuple[int, ...] = ()


@dataclass(frozen=True)
class Part:
    """What a task covers: a range of the targets, and the contexts of a region from size `smallest` up."""

    smallest: int
    targets: range
    region: Region

    def encode(self) -> Task:
        region = self.region
        bounds = [self.targets.start, self.targets.stop, region.first_free, region.largest]
        return encode_task([self.smallest, *bounds, *region.required])

    @classmethod
    def decode(cls, task: Task) -> "Part":
        smallest, start, end, first_free, largest, *required = decode_task(task).tolist()
        return cls(smallest, range(start, end), Region(largest, first_free, tuple(required)))

    def smaller(self, columns: ColumnClasses) -> list["Part"]:
        if len(self.targets) > 1:
            return [
                replace(self, targets=targets) for targets in cut(self.targets, -(-len(self.targets) // 16))
            ]
        return [replace(self, region=region) for region in by_next_column(self.region, columns, columns.count)]


def bands(largest: int) -> list[tuple[int, Region]]:
    """Each with its smallest context size."""
    sizes = range(min(largest, SINGLE_SIZES) + 1)
    return [(size, Region(size if size < SINGLE_SIZES else largest)) for size in sizes]


def by_next_column(region: Region, columns: ColumnClasses, most: int) -> list[Region]:
    """A region for each of the next `most` free columns as the first one taken, and one for the rest."""
    free = np.flatnonzero(columns.in_contexts)
    taken = free[free >= region.first_free][:most].tolist()
    rest = replace(region, first_free=taken[-1] + 1)
    return [*(Region(region.largest, column + 1, (*region.required, column)) for column in taken), rest]


def cut(whole: range, step: int) -> list[range]:
    return [whole[start : start + step] for start in range(0, len(whole), step)]


def list_targets(columns: ColumnClasses) -> Array:
    """Constants first, then pairs, in table order. Stored tasks count in this list."""
    in_order = np.argsort(columns.positions).astype(np.int32)
    targets = [fixed_target(in_order[columns.stand_ins[in_order] == in_order])]
    varying = in_order[columns.varying[in_order]]
    relations = np.array([SAME, OPPOSITE], np.int32)
    for index, left in enumerate(varying):
        if len(columns.equal_ranks[left]) > 1:
            targets.append(target_of(left, left, relations[:1]))
        targets.append(target_of(left, varying[index + 1 :, None], relations).ravel())
    return np.concatenate(targets)
