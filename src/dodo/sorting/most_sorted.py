"""Finds the sort keys of one or two columns that leave the most columns sorted."""

from collections import defaultdict

import numpy as np

from dodo.claims.claims import OPPOSITE, SAME, Claims, fixed_target, pack_sets, target_of
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag
from dodo.notation.items import Item
from dodo.resources.machine import default_memory
from dodo.tables.ranked import RankedTable
from dodo.validation.validator import Validator


def best_sort_keys(table: RankedTable, most: int) -> list[list[Item]]:
    """Return up to `most` keys, best first.

    `a, b -> c` holds exactly if the claims `a ~ c`, `{a}: b ~ c` and `{a, b}: [] -> c` do.
    """
    classes = ColumnClasses(table.ranks)
    validator = Validator(table.ranks, classes, default_memory() // 4)
    varying = np.flatnonzero(classes.varying)
    singletons = pack_sets(np.eye(classes.count, dtype=bool))
    sizes = np.array([len(members) for members in classes.equal_ranks])

    def hold(targets: Array, contexts: Array) -> Array:
        contexts = np.broadcast_to(contexts, (len(targets), singletons.shape[1])).copy()
        return validator.holds(Claims(targets.astype(np.int32), contexts), StopFlag())

    def grid(*axes: Array) -> list[Array]:
        return [axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")]

    relations = np.array([SAME, OPPOSITE])
    scores: dict[tuple[tuple[int, bool], ...], int] = {}
    for first in varying.tolist():
        goals, turns = grid(varying, relations)
        compatible = hold(target_of(first, goals, turns), np.zeros_like(singletons[0]))
        goals, turns = goals[compatible], turns[compatible]
        ordered = hold(fixed_target(goals), singletons[first])
        scores[((first, False),)] = alone = int(sizes[goals[ordered]].sum())

        which, seconds, directions = grid(np.flatnonzero(~ordered), varying, relations)
        goals, agree = goals[which], np.where(turns[which] == directions, SAME, OPPOSITE)
        # What holds without a context holds in any, and those verdicts serve every first column.
        targets = target_of(np.minimum(seconds, goals), np.maximum(seconds, goals), agree)
        works = hold(targets, np.zeros_like(singletons[0]))
        works[~works] = hold(targets[~works], singletons[first])
        works[works] = hold(fixed_target(goals[works]), singletons[first] | singletons[seconds[works]])
        gains: dict[tuple[int, bool], int] = defaultdict(int)
        for second, direction, goal in zip(
            seconds[works].tolist(), directions[works], goals[works], strict=True
        ):
            gains[second, bool(direction == OPPOSITE)] += int(sizes[goal])
        if gains:
            best = max(gains, key=gains.__getitem__)
            scores[(first, False), best] = alone + gains[best]

    chosen: list[list[Item]] = []
    best_alone = {key[0][0]: score for key, score in scores.items() if len(key) == 1}
    for key in sorted(scores, key=lambda key: (-scores[key], len(key), classes.positions[key[0][0]])):
        if (
            len(chosen) < most
            and scores[key] > len(key)
            and (len(key) == 1 or scores[key] > best_alone[key[1][0]])
        ):
            chosen.append(
                [Item(table.names[classes.positions[column]], descending) for column, descending in key]
            )
    return chosen
