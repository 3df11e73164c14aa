"""Many rules are decided at once by reducing them to claims, which share the grouping of the rows."""

from collections.abc import Mapping

import numpy as np

from dodo.claims.claims import Claims, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.reduction import SetBased, claims_of, moves_nulls
from dodo.kernels.stop import StopFlag
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers
from dodo.validation.partitions import PartitionCache
from dodo.validation.validator import Validator


class Batch:
    """Sorts numbered rules by whether they hold on all rows without exception. It counts no violations."""

    def __init__(self, table: RankedTable, rules: Mapping[int, Rule], memory: int) -> None:
        self._table, self._rules, self._classes = table, rules, ColumnClasses(table.ranks)
        self._partitions = PartitionCache(table.ranks, min(memory // 2, 48 * table.rows))
        column_of = dict(zip(table.names, self._classes.of_position.tolist(), strict=True))
        owners, targets, contexts, size = [], [], bytearray(), 8 * words_for(self._classes.count)
        self.undecided, decided = list[int](), list[int]()
        for number, rule in rules.items():
            dependencies = self._dependencies(rule)
            (self.undecided if dependencies is None else decided).append(number)
            for target, context in claims_of(dependencies or (), column_of, self._classes):
                owners.append(number)
                targets.append(target)
                contexts += sum(1 << column for column in context).to_bytes(size, "little")
        failing: set[int] = set()
        if targets:
            claims = Claims(np.array(targets, np.int32), np.frombuffer(contexts, "<u8").reshape(-1, size // 8))
            holds = Validator(table.ranks, self._classes, memory // 2).holds(claims, StopFlag())
            failing = {*np.array(owners)[~holds].tolist()}
        self.holding = [number for number in decided if number not in failing]
        self.failing = sorted(sorted(failing), key=self._shared_context)  # so that neighbours share partitions

    def rows_in_groups(self, number: int) -> Numbers:
        """Return the rows that agree with another on a failing rule's context. No other row can violate it."""
        return self._partitions.partition(self._shared_context(number)).rows

    def _dependencies(self, rule: Rule) -> list[SetBased] | None:
        found = None if rule.body.uses_row or rule.measured_columns else rule.body.set_based()
        return None if found and moves_nulls(found, self._table.settings.null_order) else found

    def _shared_context(self, number: int) -> tuple[int, ...]:
        contexts = (
            {str(item.column) for item in one.context} for one in self._rules[number].body.set_based() or ()
        )
        positions = map(self._table.positions.__getitem__, set.intersection(*contexts))
        return tuple(sorted(positions, key=lambda position: (self._classes.of_position[position], position)))
