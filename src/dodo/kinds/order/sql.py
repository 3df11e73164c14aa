"""The SQL of an order rule.

Each row is compared with the one before it, in the order that `kinds/order/violations.py` explains. Each such
*step back* needs a removal of its own, so there are never more of them than violations, but often far fewer.
The violations are counted on *runs*: rows that follow each other both in that order and by their key. Some
largest set of rows that can stay has each run whole or not at all.
"""

from abc import ABC
from collections.abc import Callable, Sequence
from dataclasses import replace

from dodo.errors import InputError
from dodo.kinds.order.sides import Relation, Sides
from dodo.option_names import option
from dodo.sql.columns import SqlTable
from dodo.sql.steps import EARLIER_ROWS, INEXACT_NUMBERS, ROWS_SO_FAR, Key, RuleQuery
from dodo.sql.windows import Call, Windows

_ROUNDS = 4  # of dropping runs, each of which makes the bound tighter and the query longer


class SidesQuery(RuleQuery, ABC):
    """A query about an order rule. `context` has the sort keys of its groups."""

    def __init__(self, table: SqlTable, rule: Sides, skip_nulls: bool) -> None:
        if table.new:
            raise InputError(
                f"SQL cannot set the history's violations of {rule} aside, so {option('new')} does not go "
                "with it there; state it with previous, or check it in memory"
            )
        self.within = within = rule.within
        if within:
            self.caveats, name = [INEXACT_NUMBERS], str(rule.right[0].column)
            if name not in table.types and within.unit and table.dialect.name == "sqlite":
                table = table.with_types({name: "timestamp"})
            elif name not in table.types and within.amount and not within.unit:
                table = table.with_types({name: "number"})
            # `within 0` needs no unit, so SQL could not tell how to measure it.
            if not within.amount or table.types.get(name) == "empty":
                rule = replace(rule, within=None)
        super().__init__(table, rule.columns, rule.columns if skip_nulls else [], rule.uses_row)
        self.rule, self.context, self.is_exact = rule, self.values(rule.context), not rule.compares_neighbours


def row_order(query: SidesQuery) -> list[Key]:
    """Return the order in which the rows of a group are compared."""
    left, right = query.keys(query.rule.left), query.keys(query.rule.right)
    return left + (right if query.rule.relation == Relation.COMPATIBLE else [*map(Key.reversed, right)])


def less_common_values(query: SidesQuery, columns: str) -> str:
    """Select the rows that lack the commonest value of their group, if the rule calls a side constant."""
    rows = query.keyed_rows(columns)
    if not (keys := query.keys(query.rule.constant_side)):
        return query.extended(rows, where="1 = 0")
    values, windows = [*dict.fromkeys(key.value for key in keys)], Windows(query, query.context)
    if windows.is_spread:
        sizes = query.grouped(rows, [*dict.fromkeys(query.context + values)], "COUNT(*) AS dodo_alike")
        # Spark takes the first row in each task, before it brings a group together.
        place = f"ROW_NUMBER() {query.over(query.context, [Key('dodo_alike', True), *keys])} AS dodo_place"
        commonest = query.extended(query.extended(sizes, place), where="dodo_place = 1")
        agrees = " AND ".join(f"t.{value} IS NOT DISTINCT FROM e.{value}" for value in values)
        rows = windows.joined(rows, commonest, [f"({agrees}) AS dodo_agrees"], query.context)
        return query.extended(rows, where="NOT dodo_agrees")
    same = query.over(query.context + values)
    sized = query.extended(rows, f"COUNT(*) {same} AS dodo_alike")
    place = f"DENSE_RANK() {query.over(query.context, [Key('dodo_alike', True), *keys])} AS dodo_place"
    return query.extended(query.extended(sized, place), where="dodo_place > 1")


def steps_back(query: SidesQuery, columns: str, ties: Sequence[Key]) -> str:
    """Select the rows whose keys come before those of the row before them."""
    rows, keys, order = query.keyed_rows(columns), _rising(query), [*row_order(query), *ties]
    if not query.dialect.compares_as_it_sorts:
        rows = query.extended(rows, f"DENSE_RANK() {query.over([], keys)} AS dodo_rank")
        keys = [Key("dodo_rank", False, True)]
    calls, guards = {}, []
    if query.table.keeps_order:
        calls = {f"dodo_group_{at}": Call("LAG", value) for at, value in enumerate(query.context)}
        guards = [_same(call.value, name) for name, call in calls.items()]
    steps, tied = [], ""
    for number, (value, descending, nulls_first) in enumerate(keys, 1):
        before = f"dodo_before_{number}"
        calls[before] = Call("LAG", value)
        null, filled = (value, before) if nulls_first else (before, value)
        step = f"{value} {'>' if descending else '<'} {before} OR {null} IS NULL AND {filled} IS NOT NULL"
        steps.append(f"{tied}({step})")
        tied += f"{_same(value, before)} AND "
    if not all(key.nulls_first for key in keys):  # a group's first row would seem to follow a null
        calls["dodo_follows"] = Call("LAG", "1")
        guards.append("dodo_follows = 1")
    if query.table.keeps_order:
        rows = query.step(["t.*"], rows, ending=query.order_by([*map(Key, query.context), *order]))
        rows = Windows(query, []).in_order(rows, calls)
    else:
        rows = Windows(query, query.context, order).in_order(rows, calls)
    where = "\n    OR ".join(steps)
    return query.extended(rows, where=" AND ".join([*guards, f"({where})"]) if guards else where)


def runs(query: SidesQuery) -> str:
    """Select the runs of the groups that step back.

    `dodo_place` counts the rows of the group up to a run's end in their order, and `dodo_rank` by their key.
    """
    context, order = query.context, row_order(query)
    forward, summed = Windows(query, context, order), Call("SUM", "dodo_rows")
    placed = forward.in_order(query.distinct_keys(), {"dodo_end": summed})
    placed = Windows(query, context, _rising(query) + order).in_order(placed, {"dodo_key_end": summed})
    shifted = query.extended(placed, "dodo_key_end - dodo_end AS dodo_shift")
    alike = [*context, *forward.range, "dodo_shift"]  # a run may be cut anywhere
    so_far = query.over(alike, [Key("dodo_end")], ROWS_SO_FAR)
    merged = query.grouped(
        query.extended(shifted, f"dodo_end - SUM(dodo_rows) {so_far} AS dodo_run"),
        [*alike, "dodo_run"],
        "SUM(dodo_rows) AS dodo_rows, MAX(dodo_end) AS dodo_place, MAX(dodo_key_end) AS dodo_rank",
    )
    if forward.is_spread and not context:
        return merged
    counted = query.extended(merged, f"COUNT(*) {query.over(context)} AS dodo_runs")
    return query.extended(counted, where="dodo_runs > 1")


def order_bound(query: SidesQuery, exceeds_tolerance: Callable[[str], str]) -> str:
    """Write a number of rows whose removal makes the rule hold, which is close to the fewest if that is few.

    A run that is further from its place than the tolerance cannot stay. Then, at each step back,
    the run goes that is shorter for its distance. What still lies below an earlier run goes last, or else
    what lies above a later one.
    """
    every, forward = runs(query), [Key("dodo_place")]
    own = [*query.context, "dodo_rows, dodo_place, dodo_rank"]
    distance, window = "ABS(dodo_rank - dodo_place)", query.over(query.context, forward)
    rows = query.step(
        [*own, f"dodo_rows * 1e0 / (1 + {distance}) AS dodo_worth"], every, f"NOT {exceeds_tolerance(distance)}"
    )
    yields = (
        f"CASE WHEN LAG(dodo_rank) {window} > dodo_rank AND LAG(dodo_worth) {window} >= dodo_worth\n"
        f"      OR LEAD(dodo_rank) {window} < dodo_rank AND LEAD(dodo_worth) {window} > dodo_worth\n"
        "      THEN 0 ELSE 1 END AS dodo_stays"
    )
    for number in range(_ROUNDS):
        rows = query.step([*own, "dodo_worth", yields], rows, "dodo_stays = 1" if number else "")
    limits = query.extended(
        rows,
        f"MAX(dodo_rank) {query.over(query.context, forward, EARLIER_ROWS)} AS dodo_highest",
        f"MIN(dodo_rank) {query.over(query.context, [Key('dodo_place', True)], EARLIER_ROWS)} AS dodo_lowest",
        where="dodo_stays = 1",
    )
    low, high = (
        f"SUM(CASE WHEN {falls} THEN 0 ELSE dodo_rows END)"
        for falls in ("dodo_rank < dodo_highest", "dodo_rank > dodo_lowest")
    )
    most = f"CASE WHEN {low} > {high} THEN {low} ELSE {high} END AS dodo_rows"
    kept = query.grouped(limits, query.context, most)
    return f"{row_count(every)} - {row_count(kept)}"


def row_count(step: str, where: str = "") -> str:
    """Write the number of the table's rows for which a step's rows stand."""
    return f"(SELECT COALESCE(SUM(dodo_rows), 0) FROM {step}{where and f' WHERE {where}'})"


def _rising(query: SidesQuery) -> list[Key]:
    left = query.keys(query.rule.left) if query.rule.relation == Relation.EQUIVALENT else []
    return [*query.keys(query.rule.right), *map(Key.reversed, left)]


def _same(value: str, other: str) -> str:
    return f"({value} = {other} OR {value} IS NULL AND {other} IS NULL)"
