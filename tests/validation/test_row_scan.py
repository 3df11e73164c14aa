import random

import definitions
import numpy as np
import pytest

from dodo.claims.claims import FIXED, Claims, column_set, target_of
from dodo.claims.column_classes import ColumnClasses
from dodo.kernels.stop import StopFlag
from dodo.validation.partitions import Partition
from dodo.validation.row_scan import validate


def rising_and_falling(chance, count, width):
    """Columns that rise, fall or wander, some with one stray value."""
    columns = []
    for _ in range(width):
        values = [chance.randrange(chance.choice([2, 3, 9])) for _ in range(count)]
        if chance.random() < 0.7:
            values.sort(reverse=chance.random() < 0.5)
        if chance.random() < 0.3:
            values[chance.randrange(count)] = 1
        columns.append(np.unique(values, return_inverse=True)[1])
    return np.stack(columns, axis=1).astype(np.int32)


@pytest.mark.exactness
@pytest.mark.parametrize("width", [5, 16, 17, 25, 40, 64, 70])
def test_a_scan_equals_the_definition(width):
    chance = random.Random(width)
    ranks = rising_and_falling(chance, 30, width)
    classes, rows = ColumnClasses(ranks), ranks.tolist()
    targets, contexts, expected = [], [], []
    for _ in range(700):  # more than one vector holds
        left, right, *context = chance.sample(range(classes.count), chance.randint(2, min(6, classes.count)))
        relation = chance.randrange(3)
        targets.append(target_of(left, left if relation == FIXED else right, relation))
        contexts.append(column_set(context, classes.count))
        a, b, *grouped = (int(classes.positions[column]) for column in (left, right, *context))
        rule = ([], "->", [(a, False)]) if relation == FIXED else ([(a, False)], "~", [(b, relation == 2)])
        expected.append(definitions.holds(rows, grouped, *rule))
    claims, tally = Claims(np.array(targets, np.int32), np.array(contexts)), np.zeros(30, np.int32)
    holds, _ = validate(ranks, classes, claims, Partition.whole(30), tally, StopFlag())
    assert holds.tolist() == expected
    assert 20 < sum(expected) < 680
    assert not tally.any()
