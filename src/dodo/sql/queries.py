"""A rule is written here as a query for its rows in conflict. Each kind of rule has functions of its own."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from dodo.kinds.order.sql import counts_steps_back, less_common_values, order_bound, steps_back
from dodo.kinds.order.within_sql import late_rows, within_bounds
from dodo.rules.rule import Relation, Rule
from dodo.sql.columns import SqlTable
from dodo.sql.comparisons import failed_comparisons
from dodo.sql.guards import table_summary, with_needed_types
from dodo.sql.steps import Key, RuleQuery


def failing_query(table: SqlTable, rule: Rule, untested_only_if: str = "") -> str:
    """Return the query to export. It has no row only if the rule was tested, and holds.

    A rule that cannot be tested gets a row of nulls, unless the condition `untested_only_if` is false.
    """
    typed = [name for name in rule.columns if name in table.types]
    table = with_needed_types(table, rule)
    summary = table_summary(query := RuleQuery(table, rule), typed)
    query.rule = rule = without_empty_within(rule)
    rows, too_many = _conflicts(query, "t.*", []), ""
    if rule.tolerance and rule.tolerance.amount:
        # Both sides are multiplied by `whole`, since databases differ in how they divide.
        whole, allowed = 1, f"{rule.tolerance.amount:f}"
        if rule.tolerance.is_percentage:
            part, whole = (Fraction(rule.tolerance.amount) / 100).as_integer_ratio()
            allowed = f"{part} * (SELECT dodo_compared FROM {summary})"
        exceeds = f"({{}}) * {whole} > {allowed}".format
        bounds = [f"(SELECT COUNT(*) FROM {rows})"]
        if counts_steps_back(rule):
            bounds = within_bounds(query) if rule.within else [order_bound(query, exceeds)]
        too_many = "\n  WHERE " + "\n    AND ".join(map(exceeds, bounds))
    return query.statement(
        f"SELECT t.* FROM {rows} AS t{too_many}\nUNION ALL\n"
        f"SELECT t.* FROM {summary} AS s LEFT JOIN (SELECT * FROM {rows} LIMIT 0) AS t ON 1 = 1\n"
        f"  WHERE s.dodo_untested = 1{untested_only_if}"
    )


def counting_query(table: SqlTable, rule: Rule, columns: str, tie_breakers: Sequence[str]) -> str:
    """Return the query for the rows in conflict, tolerated or not, with their number as the last column.

    `columns` selects from the table `t` what to return first. Among rows that the rule cannot tell apart,
    the expressions `tie_breakers` decide which one is returned.
    """
    query = RuleQuery(table, rule)
    rows = _conflicts(query, columns, [Key(value, False, True) for value in tie_breakers])
    return query.statement(f"SELECT t.*, COUNT(*) OVER () AS dodo_conflicting FROM {rows} AS t")


def compared_query(table: SqlTable, rule: Rule) -> str:
    """Return the query for the number of rows that a rule compares."""
    query = RuleQuery(table, rule)
    rows = query.step(["COUNT(*) AS dodo_rows"], query.all_rows(), query.is_compared())
    return query.statement(f"SELECT * FROM {rows}")


def earlier_values(table: SqlTable, rule: Rule) -> dict[str, str]:
    """Return the columns of a rule's query that have the earlier row's values, if all types are known."""
    if not counts_steps_back(rule):
        return {}
    return {
        item.column: "dodo_limit" if rule.within else f"dodo_before_{number}"
        for number, item in enumerate(rule.right, 1)
        if item.column is not None and item.column not in table.label_orders
    }


def without_empty_within(rule: Rule) -> Rule:
    """Drop `within 0`, which needs no unit, so that SQL could not tell how to measure it."""
    return replace(rule, within=None) if rule.within and not rule.within.amount else rule


def _conflicts(query: RuleQuery, columns: str, ties: list[Key]) -> str:
    if query.rule.relation.is_comparison:
        return failed_comparisons(query, columns)
    if query.rule.relation == Relation.UNIQUE:
        return _repeated_rows(query, columns, ties)
    if not counts_steps_back(query.rule):
        return less_common_values(query, columns)
    return (late_rows if query.rule.within else steps_back)(query, columns, ties)


def _repeated_rows(query: RuleQuery, columns: str, ties: list[Key]) -> str:
    key = query.values(query.rule.columns)
    window = query.over(key, [Key(key[0]), *ties])  # some databases insist on an order
    numbered = query.extended(query.keyed_rows(columns), f"ROW_NUMBER() {window} AS dodo_copy")
    return query.extended(numbered, where="dodo_copy > 1")
