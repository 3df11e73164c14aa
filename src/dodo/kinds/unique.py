"""Keys, such as `unique(day, van)`. Of the rows that agree on these columns, all but the first violate it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dodo.kinds.kind import Kind, Namer, Violations
from dodo.notation.items import Item
from dodo.notation.names import FILE, listed, name_list
from dodo.notation.tokens import Tokens
from dodo.notation.tolerance import Within
from dodo.sql.columns import IS_NEW, SqlTable
from dodo.sql.steps import Key, RuleQuery
from dodo.sql.windows import Windows
from dodo.tables.column_types import TypedColumn
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers, RowKeys


@dataclass(frozen=True)
class Unique(Kind):
    """No two rows agree on all these columns."""

    names: tuple[str, ...]

    @classmethod
    def parse(cls, tokens: Tokens) -> Kind | None:
        tokens.context()
        if not tokens.comes("unique", "("):
            return None
        if tokens.place:
            tokens.fail("unique takes no context; put those columns between its brackets too")
        tokens.place += 2
        names: list[str] = []
        while not names or tokens.take(","):
            if tokens.comes("#row"):
                tokens.fail("unique takes columns, and #row is unique anyway")
            names.append(FILE if tokens.take("#file") else tokens.name())
            if tokens.comes("asc") or tokens.comes("desc"):
                tokens.fail("the columns of unique have no direction")
        tokens.expect(")", wanted="a comma or )")
        return cls(tuple(names))

    def __str__(self) -> str:
        return f"unique({name_list(self.names)})"

    def with_within(self, within: Within) -> str:
        return "within does not go with unique"

    def normal_form(self) -> Hashable:
        return frozenset(self.names)

    @property
    def columns(self) -> list[str]:
        return [*dict.fromkeys(self.names)]

    @property
    def uses_row(self) -> bool:
        return False

    @property
    def ordered_columns(self) -> list[str]:
        return []

    measured_columns = filled_columns = ordered_columns

    def require_types(self, columns: Mapping[str, TypedColumn], remedy: str) -> None:
        """Any type can be a key."""

    def violations(self, table: RankedTable, rows: Numbers | None, explained: int) -> Violations:
        rows = None if rows is None else np.sort(rows)
        if table.is_new is not None:  # the history comes first, wherever its rows are
            rows = np.arange(table.rows) if rows is None else rows
            rows = rows[np.argsort(table.is_new[rows], kind="stable")]
        keys = RowKeys(table, rows)
        key = keys.of(map(Item, self.names))
        order = keys.order([key])
        values, numbers = key[0][order], order if rows is None else rows[order]
        repeats = np.flatnonzero(values[1:] == values[:-1]) + 1
        repeats = repeats[np.argsort(numbers[repeats])]
        blamed = repeats if table.is_new is None else repeats[table.is_new[numbers[repeats]]]
        firsts = np.searchsorted(values, values[blamed[:explained]])
        return Violations(numbers[blamed], numbers[firsts].tolist(), len(repeats) - len(blamed))

    def query(self, table: SqlTable, skip_nulls: bool) -> RuleQuery:
        return _UniqueQuery(table, self.columns, self.columns if skip_nulls else [])

    def sentence(self, name: Namer) -> str:
        columns = listed([*map(name, self.columns)])
        return f"no two rows have the same {'combination of ' if len(self.columns) > 1 else ''}{columns}"

    def conflict_counts(self, table: RankedTable, rows: Numbers, wanted: list[int]) -> list[int]:
        key = RowKeys(table, rows).of(map(Item, self.names))[0]
        return [int(np.count_nonzero(key == own)) - 1 for own in key[np.searchsorted(rows, wanted)]]

    @property
    def key_columns(self) -> list[str]:
        return self.columns


class _UniqueQuery(RuleQuery):
    def conflicts(self, columns: str, ties: Sequence[Key]) -> str:
        key = self.values(self.names)
        # The history comes first. Some databases insist on an order anyway.
        order = [Key(IS_NEW if self.table.new else key[0]), *ties]
        rows, is_copy = self.keyed_rows(columns), "dodo_copy > 1"
        if Windows(self, key).is_spread:  # only the first rows of each task meet
            rows = self.extended(rows, "SPARK_PARTITION_ID() AS dodo_task")
            rows = self.extended(rows, f"ROW_NUMBER() {self.over([*key, 'dodo_task'], order)} AS dodo_own_copy")
            key, is_copy = (
                [*key, "CASE WHEN dodo_own_copy > 1 THEN dodo_task END"],
                "(dodo_copy > 1 OR dodo_own_copy > 1)",
            )
        numbered = self.extended(rows, f"ROW_NUMBER() {self.over(key, order)} AS dodo_copy")
        return self.extended(numbered, where=self.and_new(is_copy))
