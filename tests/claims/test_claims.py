import numpy as np
import pytest

from dodo.claims.claims import OPPOSITE, Claims, column_set, members_of, target_fields, target_of, words_for
from dodo.claims.column_classes import ColumnClasses


@pytest.mark.parametrize("columns", [1, 63, 64, 65, 129])
def test_claims_come_back_from_their_bytes(columns):
    members = sorted({0, columns // 2, columns - 1})
    target = target_of(0, columns - 1, OPPOSITE)
    claims = Claims(np.array([target], np.int32), column_set(members, columns)[None])
    again = Claims.from_bytes(claims.to_bytes(), words_for(columns))
    assert target_fields(again.targets[0]) == (0, columns - 1, OPPOSITE)
    assert members_of(again.contexts[0]) == members


def test_columns_are_classed_by_their_ranks_and_by_their_groups():
    column, mirrored, constant, key = [0, 0, 1, 2], [2, 2, 1, 0], [0, 0, 0, 0], [0, 1, 2, 3]
    classes = ColumnClasses(np.array([column, mirrored, column, constant, key], np.int32).T.copy())
    assert classes.equal_ranks == [[4], [0, 2], [1], [3]]
    assert classes.stand_ins.tolist() == [0, 1, 1, 3]
    assert classes.in_contexts.tolist() == [True, True, False, False]
