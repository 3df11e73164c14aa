"""The SQL of a comparison such as `a <= b`."""

from dodo.errors import InputError
from dodo.rules.rule import Relation, Rule
from dodo.sql.columns import SqlTable, read_value, sort_keys, type_name
from dodo.sql.steps import RuleQuery
from dodo.tables.column_types import NUMBERS


def failed_comparisons(query: RuleQuery, columns: str) -> str:
    """Select the rows that fail a comparison, and those that the database cannot decide."""
    fails = f"COALESCE({_fails(query.table, query.rule)}, 1 = 1)"
    return query.step([columns], query.all_rows(), f"{query.is_compared()}\n    AND {fails}")


def undecided_query(table: SqlTable, rule: Rule) -> str:
    """Return the query for a row whose numbers agree in more digits than the database can compare."""
    query = RuleQuery(table, rule)
    rows = query.step(
        ["1 AS dodo_row"], query.all_rows(), f"{query.is_compared()} AND ({_fails(table, rule)}) IS NULL"
    )
    return query.statement(f"SELECT * FROM {rows} LIMIT 1")


def _fails(table: SqlTable, rule: Rule) -> str:
    dialect, names = table.dialect, [str(item.column) for item in rule.left + rule.right]
    if len({str(table.label_orders.get(name)) for name in names}) > 1:
        raise InputError(f"{rule} cannot compare these columns; give both the same order of labels")
    kinds = {"category" if name in table.label_orders else table.types.get(name) for name in names}
    if "timestamp" in kinds:
        table = table.with_types(dict.fromkeys(names, "timestamp"))
    sign = " >= " if rule.relation == Relation.LESS else " > "
    values, types = [sort_keys(table, name)[-1] for name in names], [type_name(table, name) for name in names]
    cases = []
    if None in kinds:
        texts = [read_value(table.with_types({name: "text"}), name) for name in names]
        cases.append(f"WHEN {dialect.has_type(types[0], 'text')} THEN {sign.join(texts)}")
    if kinds <= {None, *NUMBERS}:
        # A database would round the other number to the float's type, or widen the float by its bits.
        has_float = " OR ".join(dialect.has_type(one, "float") for one in types)
        doubles = [*map(dialect.double.format, values)]
        cases.append(
            f"WHEN {' <> '.join(types)} AND ({has_float}) THEN\n"
            f"        CASE WHEN {' <> '.join(doubles)} THEN {sign.join(doubles)}\n"
            f"        ELSE {sign.join(map(dialect.exact, values))} END"
        )
    return "\n      ".join(["CASE", *cases, f"ELSE {sign.join(values)} END"]) if cases else sign.join(values)
