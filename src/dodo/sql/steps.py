"""A rule's query is a WITH of small steps, each of which calls the one before it `t`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dodo.notation.items import Item
from dodo.sql.columns import IS_NEW, SqlTable, fitting_types, require_unreserved, sort_keys

Fetch = Callable[[str], Any]  # runs a query, and returns an Arrow table
INEXACT_NUMBERS = "Stricter than dodo check for numbers with more digits than the database can compare."
EARLIER_ROWS = "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
ROWS_SO_FAR = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"


class Key(NamedTuple):
    value: str
    descending: bool = False
    nulls_first: bool | None = None  # None where there is no null, or its place does not matter

    def reversed(self) -> "Key":
        return Key(self.value, not self.descending, None if self.nulls_first is None else not self.nulls_first)


class Judged(NamedTuple):
    """A step with each row's number and `dodo_holds`, which is null for a row that is not compared."""

    rows: str
    has_partners: bool = False  # in `dodo_partner`, the number of the row before
    values: Mapping[str, str] = {}  # the SQL of further values to show, by their captions


class RuleQuery(ABC):
    """One query about one rule, which each kind subclasses. A method that adds a step returns its name."""

    is_exact = True  # whether `conflicts` selects just the violations
    caveats: Sequence[str] = ()  # for the comment above an exported query

    def __init__(self, table: SqlTable, names: list[str], filled: list[str], uses_row: bool = False) -> None:
        """`names` are the rule's columns. A row with a null in one that must be `filled` is not compared."""
        require_unreserved(name for name in names if name not in table.stored_names)
        self.table, self.dialect, self.names, self._filled = table, table.dialect, names, filled
        self._steps: list[str] = []
        self._expressions: dict[str, str] = {}
        self._aliases: dict[str | None, list[str]] = {}
        for number, name in enumerate([*names, None] if uses_row else names, 1):
            keys = sort_keys(table, name)
            self._aliases[name] = [f"dodo_text_{number}", f"dodo_value_{number}"][-len(keys) :]
            self._expressions |= zip(self._aliases[name], keys, strict=True)

    @abstractmethod
    def conflicts(self, columns: str, ties: Sequence[Key]) -> str:
        """Select these columns of the rows in conflict, of which there is none exactly if the rule holds.

        Among rows that the rule cannot tell apart, `ties` decide which one is selected.
        """

    def other_values(self) -> dict[str, str]:
        """Return SQL for values to show beside those of `conflicts`, such as of the row before, by caption."""
        return {}

    def judged(self) -> Judged | None:
        """Judge each row of a table that has row numbers, if the rule gives each a verdict of its own."""
        return None

    def compared_rows(self) -> str:
        """Select the rows that the rule compares, or only the new ones."""
        return self.extended(self.all_rows(), where=self.and_new(self.is_compared()))

    def compared_count(self) -> str:
        """Write their number, as an aggregate over `all_rows`."""
        compared = self.and_new(self.is_compared())
        return f"COUNT(CASE WHEN {compared} THEN 1 END)" if compared else "COUNT(*)"

    def upper_bounds(self, conflicts: str, exceeds: Callable[[str], str]) -> list[str]:
        """Write numbers that are at least the violations. `exceeds` tests a number against the tolerance."""
        assert self.is_exact
        return [f"(SELECT COUNT(*) FROM {conflicts})"]

    def count_violations(self, conflicts: int, fetch: Fetch, memory: int) -> tuple[int, bool]:
        """Return the violations and True, given the rows in conflict; or if memory lacks, fewer and False."""
        assert self.is_exact
        return conflicts, True

    def undecided(self) -> str | None:
        """Write the condition for a row whose floats the database cannot judge exactly, if there can be one."""
        return None

    def fitting_types(self, name: str) -> dict[str, str | None]:
        """Return the types that a column may have in the database, as `columns.fitting_types` does."""
        return fitting_types(self.table, name)

    def type_faults(self, types: Mapping[str, str]) -> list[str]:
        """Write conditions for a row whose types `check` would refuse, given the SQL for each type's name."""
        return []

    def values(self, names: Iterable[str | None]) -> list[str]:
        """Return the columns of `keyed_rows` that have the sort keys of these columns of the table."""
        return [alias for name in names for alias in self._aliases[name]]

    def keys(self, items: Iterable[Item]) -> list[Key]:
        return [
            Key(alias, item.descending, item.has_nulls_first(self.table.null_order))
            for item in items
            for alias in self._aliases[item.column]
        ]

    def step(self, columns: Sequence[str], source: str, where: str = "", ending: str = "") -> str:
        lines = ["SELECT " + ",\n    ".join(columns), f"FROM {source} AS t", where and f"WHERE {where}", ending]
        self._steps.append("\n  ".join(filter(None, lines)))
        return f"dodo_step_{len(self._steps)}"

    def extended(self, source: str, *added: str, where: str = "") -> str:
        """Select every column of a step, and some more."""
        return self.step(["t.*", *added], source, where)

    def all_rows(self) -> str:
        """Select the table's rows. Each use needs its own step, or the database would store a copy of them."""
        # dbt may give its table an alias itself, and PostgreSQL needs one for a subquery.
        self._steps.append(f"SELECT * FROM {self.table.source}{' AS t' if self.table.source[0] == '(' else ''}")
        rows = f"dodo_step_{len(self._steps)}"
        # A row for which `new` is null is not known to be old.
        marks = [f"CASE WHEN NOT {self.table.new} THEN 0 ELSE 1 END AS {IS_NEW}"] if self.table.new else []
        return self.extended(rows, *marks, where=self.table.where or "") if self.table.where or marks else rows

    def and_new(self, condition: str) -> str:
        """Narrow a condition, which may be empty, to the new rows if only those are blamed."""
        return " AND ".join(filter(None, [condition, self.table.new and f"{IS_NEW} = 1"]))

    def is_compared(self) -> str:
        """Write the condition for the rows that the rule compares, which is empty if it compares all."""
        return " AND ".join(f"{sort_keys(self.table, name)[-1]} IS NOT NULL" for name in self._filled)

    def keyed_rows(self, *columns: str) -> str:
        """Select some columns of the rows that the rule compares, and their sort keys."""
        keys = [f"{expression} AS {alias}" for alias, expression in self._expressions.items()]
        keys += [f"t.{IS_NEW}"] if self.table.new and "t.*" not in columns else []
        return self.step([*columns, *keys] or ["1 AS dodo_nothing"], self.all_rows(), self.is_compared())

    @property
    def key_names(self) -> list[str]:
        """The columns of `keyed_rows` that have sort keys."""
        return [*self._expressions]

    def sampled_keys(self, rows: int) -> str:
        """Write a whole query for the sort keys of some of the rows that the rule compares."""
        keys = ", ".join(f"{expression} AS {alias}" for alias, expression in self._expressions.items())
        where = " AND ".join(filter(None, [self.table.where, self.is_compared()])) or "1 = 1"
        return f"SELECT {keys} FROM {self.table.source} AS t WHERE {where} ORDER BY RANDOM() LIMIT {rows}"

    def distinct_keys(self) -> str:
        """Select each combination of sort keys once, with the number of its rows as `dodo_rows`."""
        return self.grouped(self.keyed_rows(), self.key_names, "COUNT(*) AS dodo_rows")

    def grouped(self, source: str, keys: Sequence[str], aggregates: str) -> str:
        """Select the distinct values of some columns of a step, and aggregates over their rows."""
        terms = ", ".join(self.dialect.partition.format(f"t.{key}") for key in keys)
        if self.dialect.partition != "{0}":
            keys = [f"ANY_VALUE(t.{key}) AS {key}" for key in keys]
        return self.step([*keys, aggregates], source, ending=terms and f"GROUP BY {terms}")

    def order_by(self, keys: Iterable[Key]) -> str:
        firsts: dict[str, Key] = {}
        for key in keys:  # a column that comes again decides nothing
            firsts.setdefault(key.value, key)
        terms = ", ".join(self.dialect.order_term(*key) for key in firsts.values())
        return terms and f"ORDER BY {terms}"

    def over(self, groups: Iterable[str], keys: Iterable[Key] = (), frame: str = "") -> str:
        """Write a window in full, since Snowflake has no WINDOW clause."""
        terms = ", ".join(map(self.dialect.partition.format, dict.fromkeys(groups)))
        return (
            f"OVER ({' '.join(filter(None, [terms and f'PARTITION BY {terms}', self.order_by(keys), frame]))})"
        )

    def statement(self, last: str) -> str:
        """Return the whole query, which ends with this SELECT."""
        named = (f"dodo_step_{number} AS (\n  {step}\n)" for number, step in enumerate(self._steps, 1))
        return f"WITH {', '.join(named)}\n{last}"
