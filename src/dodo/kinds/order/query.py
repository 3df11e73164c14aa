"""The query of an order rule, put together from `sql.py` and `within_sql.py`."""

from collections.abc import Callable, Sequence

from dodo.kinds.order.database_counts import count_violations
from dodo.kinds.order.sql import SidesQuery, less_common_values, order_bound, steps_back
from dodo.kinds.order.within_sql import late_rows, within_bounds
from dodo.notation.names import quote
from dodo.sql.columns import PLAIN_TYPES
from dodo.sql.steps import Fetch, Key
from dodo.tables.column_types import NUMBERS, TIMES


class OrderQuery(SidesQuery):
    def conflicts(self, columns: str, ties: Sequence[Key]) -> str:
        if not self.rule.compares_neighbours:
            return less_common_values(self, columns)
        return late_rows(self, columns, ties) if self.rule.within else steps_back(self, columns, ties)

    def other_values(self) -> dict[str, str]:
        return {
            f"{quote(item.column)} before it": "dodo_limit" if self.rule.within else f"dodo_before_{number}"
            for number, item in enumerate(self.rule.right if self.rule.compares_neighbours else (), 1)
            if item.column is not None and item.column not in self.table.label_orders
        }

    def upper_bounds(self, conflicts: str, exceeds: Callable[[str], str]) -> list[str]:
        if self.is_exact:
            return super().upper_bounds(conflicts, exceeds)
        return within_bounds(self) if self.rule.within else [order_bound(self, exceeds)]

    def count_violations(self, conflicts: int, fetch: Fetch, memory: int) -> tuple[int, bool]:
        if self.is_exact or not conflicts:
            return conflicts, True
        count, is_whole = count_violations(self, fetch, memory)
        if not self.rule.within:
            return max(count, conflicts), is_whole
        # A late time proves a violation. A late number may be one that the database could not measure.
        return max(count, 1 if self.rule.within.unit else 0), is_whole

    def fitting_types(self, name: str) -> dict[str, str | None]:
        fitting = super().fitting_types(name)
        if self.within and name == self.rule.right[0].column and name not in self.table.types:
            measurable = TIMES if self.within.unit else (*TIMES, *NUMBERS)
            return {kind: None for kind in fitting if PLAIN_TYPES.get(kind, kind) in measurable}
        return fitting
