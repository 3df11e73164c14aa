"""Window functions, which for a table that is spread over machines never put a large group into one task.

There a group's order is cut into *ranges*, at keys from a sample. Each range has a window of its own, and is
joined with what the ranges before it end in. A row's range depends on its keys alone and never falls along the
order, whatever the cuts are. So a bad sample costs time, and changes no result.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, takewhile
from typing import NamedTuple

import polars as pl

from dodo.sql.steps import EARLIER_ROWS, ROWS_SO_FAR, Key, RuleQuery

_SAMPLED = 20  # rows for each range
_LONGEST_CUT = 100  # characters
# Each function's frame, and how a range's own result {0} joins that of the ranges before it, {1}.
_FUNCTIONS = {
    "LAG": ("", "CASE WHEN {position} = 1 THEN {1} ELSE {0} END"),
    "SUM": (ROWS_SO_FAR, "{0} + COALESCE({1}, 0)"),
    "COUNT": (EARLIER_ROWS, "{0} + COALESCE({1}, 0)"),
    "MAX": (EARLIER_ROWS, "GREATEST({0}, {1})"),
    "MIN": (EARLIER_ROWS, "LEAST({0}, {1})"),
}


class Call(NamedTuple):
    """LAG, the SUM up to a row of a value without nulls, or the COUNT, MAX or MIN of the rows before it."""

    function: str
    value: str


class Windows:
    """The windows of a query that share their groups and their order. Both are columns of `keyed_rows`."""

    def __init__(self, query: RuleQuery, groups: Sequence[str], keys: Sequence[Key] = ()) -> None:
        self._query, self._groups, self._keys = query, [*dict.fromkeys(groups)], [*keys]
        self.is_spread = bool(query.table.spread) and self._has_large_group()
        self.range: list[str] = []  # its column, once there is one

    def in_order(self, rows: str, calls: Mapping[str, Call]) -> str:
        """Add a column for each call, by its name."""
        query, groups = self._query, self._groups
        if not self.is_spread:
            return query.extended(rows, *self._over(groups, calls, ""))
        if not self.range:
            self.range = [f"{rows}_range"]
            rows = query.extended(rows, f"{self._range_number()} AS {self.range[0]}")
        parts, position = [*groups, *self.range], f"{rows}_position"
        window = query.over(parts, self._keys)
        places = [f"ROW_NUMBER() {window} AS {position}", f"LEAD(1) {window} AS {position}_next"]
        rows = query.extended(rows, *self._over(parts, calls, "_own"), *places)
        self._keys.append(Key(position))  # rows that tie keep their order for later calls

        ends, earlier, joined = [], [], []
        for name, (function, value) in calls.items():
            frame, join = _FUNCTIONS[function]
            last = f"MAX(CASE WHEN {position}_next IS NULL THEN {value} END)"
            ends.append(f"{last if function == 'LAG' else f'{function}({value})'} AS {name}")
            before = query.over(groups, [Key(self.range[0])], frame and EARLIER_ROWS)
            earlier.append(f"{'SUM' if function == 'COUNT' else function}({name}) {before} AS {name}")
            joined.append(f"{join.format(f't.{name}_own', f'e.{name}', position=position)} AS {name}")
        carried = query.step([*parts, *earlier], query.grouped(rows, parts, ", ".join(ends)))
        return self.joined(rows, carried, joined, parts)

    def totals(self, rows: str, aggregates: Mapping[str, str]) -> str:
        """Add a column for each aggregate over the whole group, by its name."""
        query = self._query
        if not self.is_spread:
            window = query.over(self._groups)
            return query.extended(rows, *(f"{call} {window} AS {name}" for name, call in aggregates.items()))
        calls = ", ".join(f"{call} AS {name}" for name, call in aggregates.items())
        totals = query.grouped(rows, self._groups, calls)
        return self.joined(rows, totals, [f"e.{name}" for name in aggregates], self._groups)

    def joined(self, rows: str, other: str, added: Sequence[str], on: Sequence[str]) -> str:
        """Add some columns to each row. In them, `e` is the one row of another step that agrees with it."""
        same = " AND ".join(f"t.{name} IS NOT DISTINCT FROM e.{name}" for name in on) or "1 = 1"
        return self._query.step(["t.*", *added], rows, ending=f"LEFT JOIN {other} AS e ON {same}")

    def _over(self, groups: Sequence[str], calls: Mapping[str, Call], ending: str) -> Iterator[str]:
        for name, (function, value) in calls.items():
            window = self._query.over(groups, self._keys, _FUNCTIONS[function][0])
            yield f"{function}({value}) {window} AS {name}{ending}"

    def _sample(self) -> tuple[pl.DataFrame, int]:
        """Return the sort keys of some rows, each with NAME_hex and NAME_type, and the number of ranges."""
        query, spread = self._query, self._query.table.spread
        assert spread
        texts = ", ".join(
            f"HEX(LEFT(CAST({name} AS STRING), {_LONGEST_CUT})) AS {name}_hex, TYPEOF({name}) AS {name}_type"
            for name in query.key_names
        )
        rows = query.sampled_keys(_SAMPLED * spread.ranges)
        return pl.DataFrame(spread.fetch_once(f"SELECT t.*, {texts} FROM ({rows}) AS t")), spread.ranges

    def _has_large_group(self) -> bool:
        if not self._groups:
            return True
        sample, ranges = self._sample()
        sizes = sample.group_by(self._groups).len()["len"]
        return bool((sizes * ranges > 2 * len(sample)).any())

    def _range_number(self) -> str:
        order: dict[str, Key] = {}
        for key in takewhile(
            lambda key: key.value in self._query.key_names, [*map(Key, self._groups), *self._keys]
        ):
            order.setdefault(key.value, key)
        sample, ranges = self._sample()
        sample = sample.sort(
            [*order],
            descending=[key.descending for key in order.values()],
            nulls_last=[not key.nulls_first for key in order.values()],
        )
        # In hexadecimal digits, no text can be mistaken for SQL.
        literal = "CAST(CAST(UNHEX('{}') AS STRING) AS {})"
        literals = (pl.format(literal, f"{name}_hex", f"{name}_type").alias(name) for name in order)
        cuts = sample.gather_every(-(-len(sample) // ranges) or 1).select(literals).rows()
        return _searched([*order.values()], cuts[1:], count())


def _searched(keys: Sequence[Key], cuts: Sequence[tuple[str | None, ...]], numbers: Iterator[int]) -> str:
    """Write a binary search among sorted cuts, each of which has SQL or None for each key."""
    if not keys or not cuts:
        return str(next(numbers))
    (value, descending, nulls_first), middle = keys[0], cuts[len(cuts) // 2][0]
    equal = [at for at, cut in enumerate(cuts) if cut[0] == middle]
    cases = []
    if middle is not None:
        is_before = f"{value} {'>' if descending else '<'} {middle}"
        cases.append((f"{is_before} OR {value} IS NULL" if nulls_first else is_before, keys, cuts[: equal[0]]))
    elif not nulls_first:
        cases.append((f"{value} IS NOT NULL", keys, cuts[: equal[0]]))
    if len(equal) > 1 or middle is None:
        is_equal = f"{value} IS NULL" if middle is None else f"{value} = {middle}"
        cases.append((is_equal, keys[1:], [cuts[at][1:] for at in equal]))
    whens = " ".join(f"WHEN {test} THEN {_searched(later, some, numbers)}" for test, later, some in cases)
    return f"CASE {whens} ELSE {_searched(keys, cuts[equal[-1] + 1 :], numbers)} END"
