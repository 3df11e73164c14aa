"""Many rules at once. They come down to claims, which share the grouping of the rows."""

from collections.abc import Sequence

import numpy as np

from dodo.claims.claims import Claims, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.reduction import claims_of
from dodo.findings.constrained_rows import Support
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag
from dodo.resources.machine import default_memory
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable
from dodo.validation.validator import Validator
from dodo.validation.violations import Rows


class Batch:
    def __init__(self, table: RankedTable) -> None:
        self._table = table
        self.columns = ColumnClasses(table.ranks)
        self._validator = Validator(table.ranks, self.columns, default_memory() // 4)
        self._support = Support(table.ranks)

    def claims_hold(self, claims: Claims) -> Array:
        return self._validator.holds(claims, StopFlag())

    def hold(self, rules: Sequence[Rule]) -> Array:
        """Whether each is known to hold without exception. Those about `#row` are not tried."""
        holds = np.array([not rule.uses_row for rule in rules], bool)
        column_of = dict(zip(self._table.names, self.columns.of_position.tolist(), strict=True))
        owners, targets, contexts, size = [], [], bytearray(), 8 * words_for(self.columns.count)
        for owner in np.flatnonzero(holds).tolist():
            for target, context in claims_of(rules[owner], column_of, self.columns):
                owners.append(owner)
                targets.append(target)
                contexts += sum(1 << column for column in context).to_bytes(size, "little")
        claims = Claims(np.array(targets, np.int32), np.frombuffer(contexts, "<u8").reshape(-1, size // 8))
        holds[np.array(owners, np.int64)[~self.claims_hold(claims)]] = False
        return holds

    def context_of(self, rule: Rule) -> tuple[int, ...]:
        """Rules sorted by this share the most work."""
        positions = (self._table.positions[name] for name in rule.context)
        return tuple(sorted(positions, key=self.columns.of_position.__getitem__))

    def rows_with_company(self, rule: Rule) -> Rows:
        """No other row can violate it."""
        return self._support.partition(self.context_of(rule)).rows
