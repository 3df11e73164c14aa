"""Checks rules on a ranked table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.checks.batch import Batch
from dodo.checks.verdicts import EXPLAINED_ROWS, Details, RuleCheck, Verdicts, beside, examples_of
from dodo.errors import InputError
from dodo.kinds.condition.in_memory import rows_that_meet
from dodo.kinds.kind import Violations
from dodo.notation.names import FILE, name_list, quote
from dodo.option_names import option
from dodo.reading.cells import Cells
from dodo.resources.budget import FOR_KERNELS, release_freed_memory
from dodo.rules.rule import Rule
from dodo.tables.column_types import TypedColumn, untested_reason
from dodo.tables.doubts import doubted_columns
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers

MANY_RULES = 16  # from which a batch decides them
_BATCH_BYTES = 32  # for each row, below which a batch would keep nothing
_MOST_ROWS_KEPT = 1 << 22  # that violate any rule; beyond that they are found again when they are asked for
_LONG_TABLE = 1 << 20  # rows


class Counted(NamedTuple):
    compared: int
    found: Violations


def chosen_rows(table: RankedTable, rule: Rule, skip_nulls: bool = False) -> Numbers | None:
    """Return the rows that a rule is about, or None if that is all of them."""
    rows = rows_that_meet(table, rule.where) if rule.where else None
    positions = [table.positions[name] for name in rule.filled_columns(skip_nulls)]
    if not (positions := [position for position in positions if table.columns[position].nulls]):
        return rows
    is_filled = (table.ranks[:, positions] != [*map(table.null_rank, positions)]).all(axis=1)
    return np.flatnonzero(is_filled) if rows is None else rows[is_filled[rows]]


def count_violations(
    table: RankedTable, rule: Rule, explained: int, *, skip_nulls: bool = False, among: Numbers | None = None
) -> Counted:
    """Find a rule's violations, with partners for the first `explained`. All must be `among` those rows."""
    if rule.where:
        _require_types(table, rule)
    rows = chosen_rows(table, rule, skip_nulls)
    compared = table.rows if rows is None else len(rows)
    if table.is_new is not None:
        compared = int(np.count_nonzero(table.is_new if rows is None else table.is_new[rows]))
    if among is not None:
        rows = among if rows is None else np.intersect1d(rows, among, assume_unique=True)
    if not compared or (rows is not None and not len(rows)):
        return Counted(compared, Violations())
    _require_types(table, rule)
    found = rule.body.violations(table, rows, explained)
    return Counted(compared - found.uncompared, found)


def details_of(
    table: RankedTable, rule: Rule, found: Violations, most: int, shown: Sequence[str] = ()
) -> Details:
    """Return the first violations with their partners. `shown` names columns to show beside the rule's."""
    names, count = [name for name in dict.fromkeys([*shown, *rule.columns]) if name != FILE], len(found.rows)
    examples = examples_of(
        found, most, table.origin, lambda row: [table.shown_cell(row, table.positions[name]) for name in names]
    )
    return Details(
        count, [*map(quote, names)], examples, count, False, found.set_aside, found.remark, found.are_blocks
    )


class MemoryVerdicts(Verdicts):
    """Checks each rule. One without a tolerance of its own may fail in the share `error` of its rows.

    `stored_types` are those of the rules file. `cells` has the source's own values, for the violating rows.
    Caches may take `memory` bytes.
    """

    def __init__(
        self, table: RankedTable, rules: Sequence[Rule], *, error: float | None, skip_nulls: bool,
        shown: Sequence[str], stored_types: Mapping[str, str], cells: dict[str, Cells], memory: int,
    ) -> None:  # fmt: skip
        self._table, self.rules, self._skip_nulls, self._shown, self._cells = (
            table,
            rules,
            skip_nulls,
            shown,
            cells,
        )
        self.has_new_rows, self.files = table.is_new is not None, table.files
        self.holds, self._counted = [False] * len(rules), dict[int, Counted]()
        self._latest = -1, Counted(0, Violations())  # of those that were not kept
        doubts, types = doubted_columns(table.doubts), {column.name: column.type for column in table.columns}
        causes = (
            untested_reason(rule.body.typed_columns, stored_types, types) or _doubt(rule, doubts)
            for rule in rules
        )
        self.untested = {place: cause for place, cause in enumerate(causes) if cause}
        room = min(_MOST_ROWS_KEPT, memory // 16)
        for place, among in self._to_count(error, memory):
            if table.rows > _LONG_TABLE:
                release_freed_memory()
            rule = rules[place]
            counted = compared, found = count_violations(
                table, rule, EXPLAINED_ROWS, skip_nulls=skip_nulls, among=among
            )
            if not compared:
                self.untested[place] = rule.why_nothing_compared(
                    "new row" if self.has_new_rows else "row", skip_nulls
                )
            self.holds[place] = compared > 0 and len(found.rows) <= rule.allowed(compared, error)
            if len(found.rows) <= room or len(rules) == 1:
                self._counted[place], room = counted, room - len(found.rows)
        self.untested = dict(sorted(self.untested.items()))

    def _to_count(self, error: float | None, memory: int) -> Iterator[tuple[int, Numbers | None]]:
        """Yield the rules whose verdicts need a count, each with the rows that can violate it, if known."""
        table, rules = self._table, self.rules
        places = [place for place in range(len(rules)) if place not in self.untested]
        if len(places) >= MANY_RULES and memory >= FOR_KERNELS + _BATCH_BYTES * table.rows:
            batch = Batch(table, {place: rules[place] for place in places}, memory)
            yield from ((place, np.empty(0, np.int32)) for place in batch.holding)
            for place in batch.failing:
                is_whole = not self.has_new_rows and chosen_rows(table, rules[place], self._skip_nulls) is None
                if not is_whole or rules[place].allowed(table.rows, error):
                    yield place, batch.rows_in_groups(place)
            places = batch.undecided
        yield from ((place, None) for place in places)

    def _count(self, place: int) -> Counted:
        if place in self.untested:
            return Counted(0, Violations())
        if place not in self._counted and self._latest[0] != place:
            rule = self.rules[place]
            self._latest = (
                place,
                count_violations(self._table, rule, EXPLAINED_ROWS, skip_nulls=self._skip_nulls),
            )
        return self._counted.get(place, self._latest[1])

    def verdict(self, place: int) -> RuleCheck:
        compared, found = self._count(place)
        rule, numbers = str(self.rules[place]), self._table.origin.numbers(found.rows)
        return RuleCheck(
            rule,
            self.holds[place],
            compared,
            len(numbers),
            numbers,
            warn=self.rules[place].warn,
            untested=self.untested.get(place),
        )

    def details(self, place: int) -> Details:
        return details_of(self._table, self.rules[place], self._count(place).found, EXPLAINED_ROWS, self._shown)

    def in_memory(self, place: int) -> tuple[RankedTable, bool, Violations]:
        return self._table, self._skip_nulls, self._count(place).found

    def violating_rows(self) -> pl.DataFrame:
        table, origin = self._table, self._table.origin
        rows, partners, counts = [np.empty(0, np.int64)], [pl.Series(dtype=pl.Int64)], []
        for place, rule in enumerate(self.rules):
            found = Violations()
            if place not in self.untested and (
                place not in self._counted or len(self._counted[place].found.rows)
            ):
                found = count_violations(table, rule, table.rows, skip_nulls=self._skip_nulls).found
            others = np.array(found.partners, np.int64)
            numbers = pl.Series(origin.numbers(others)).set(pl.Series(others < 0), None)
            rows.append(found.rows)
            counts.append(len(found.rows))
            partners.append(numbers.extend_constant(None, len(found.rows) - len(numbers)))
        every = np.concatenate(rows)
        places = {
            "rule": pl.Series([*map(str, self.rules)]).gather(np.repeat(np.arange(len(counts)), counts)),
            "row": pl.Series(origin.numbers(every)),
            "conflicts_with": pl.concat(partners),
        }
        if origin.files:
            files, within = origin.in_files(every)
            places |= {"file": pl.Series(origin.files).gather(files), "row_in_file": pl.Series(within)}
        return beside(places, self._values(every))

    def other_rows(self, numbers: NDArray[Any]) -> pl.DataFrame:
        table = self._table
        values = self._values(np.flatnonzero(~np.isin(table.origin.numbers(np.arange(table.rows)), numbers)))
        if lost := [name for name in table.all_names if name not in values]:
            raise InputError(
                f"the rows would lack {name_list(lost)}; load the table into a frame, and check that"
            )
        return pl.DataFrame(values)

    def _values(self, rows: NDArray[Any]) -> dict[str, pl.Series]:
        """Return some rows as the source has them, or if its cells were not kept, as the table does."""
        table = self._table
        return {name: column.at_rows(rows) for name, column in self._cells.items()} or {
            name: kept.gather(table.ranks[rows, position])
            for position, (name, kept) in enumerate(zip(table.names, table.values, strict=True))
            if kept is not None and name != FILE
        }


def _doubt(rule: Rule, doubts: Mapping[str, str]) -> str | None:
    found = (doubts[name] for name in rule.ordered_columns if name in doubts) if doubts else ()
    return next((f"cannot test {rule}: {doubt}" for doubt in found), None)


def _require_types(table: RankedTable, rule: Rule) -> None:
    """Refuse types that do not fit a rule, and a column of which it needs more than the order that is known."""
    columns = {}
    for name in rule.columns:
        column, scale = table.columns[table.positions[name]], table.scales[table.positions[name]]
        columns[name] = TypedColumn(name, column.type, scale.family if scale else "text")
    rule.require_types(columns, f"set its {option('type')}")
    for name in rule.measured_columns:
        scale, values = table.scales[table.positions[name]], table.values[table.positions[name]]
        if scale and scale.ambiguity:
            raise InputError(f"{rule} compares values, and {scale.ambiguity}")
        if (scale.keys if scale else values) is None:
            raise InputError(
                f"{rule} needs the values of {quote(name)}, which the search did not keep; check the source "
                "itself, or a table from read_table"
            )
