"""Many rules are checked at once by reducing them to claims, which share the grouping of the rows."""

from collections.abc import Sequence

import numpy as np

from dodo.claims.claims import Claims, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.reduction import claims_of
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag
from dodo.kinds.order.violations import Rows
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable
from dodo.validation.partitions import PartitionCache
from dodo.validation.validator import Validator


class Batch:
    """This decides many rules about one table at once, without counting their violations."""

    def __init__(self, table: RankedTable, memory: int) -> None:
        self._table = table
        self._classes = ColumnClasses(table.ranks)
        self._validator = Validator(table.ranks, self._classes, memory // 2)
        self._partitions = PartitionCache(table.ranks, memory // 2)

    def decides(self, rule: Rule) -> bool:
        """Say whether a rule comes down to claims."""
        return rule.relation.is_order and not (
            rule.uses_row or rule.within or rule.moves_nulls(self._table.settings["null_order"])
        )

    def hold(self, rules: Sequence[Rule]) -> Array:
        """Return whether each rule is known to hold without exception. Only those with claims are tried."""
        holds = np.array([self.decides(rule) for rule in rules], bool)
        column_of = dict(zip(self._table.names, self._classes.of_position.tolist(), strict=True))
        owners, targets, contexts, size = [], [], bytearray(), 8 * words_for(self._classes.count)
        for owner in np.flatnonzero(holds).tolist():
            for target, context in claims_of(rules[owner], column_of, self._classes):
                owners.append(owner)
                targets.append(target)
                contexts += sum(1 << column for column in context).to_bytes(size, "little")
        claims = Claims(np.array(targets, np.int32), np.frombuffer(contexts, "<u8").reshape(-1, size // 8))
        holds[np.array(owners, np.int64)[~self._validator.holds(claims, StopFlag())]] = False
        return holds

    def context_of(self, rule: Rule) -> tuple[int, ...]:
        """Return the positions of a rule's context. Rules that are sorted by this share the most work."""
        positions = (self._table.positions[name] for name in rule.context)
        return tuple(sorted(positions, key=self._classes.of_position.__getitem__))

    def rows_in_groups(self, rule: Rule) -> Rows:
        """Return the rows that agree with another on an order rule's context. No other row can violate it."""
        return self._partitions.partition(self.context_of(rule)).rows
