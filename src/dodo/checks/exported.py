"""The query that `export` writes for a rule. It has no row only if the rule was tested, and holds."""

from fractions import Fraction

from dodo.rules.rule import Rule
from dodo.sql.columns import SqlTable, read_value, type_name
from dodo.sql.steps import RuleQuery
from dodo.tables.column_types import TypedColumn, family_of


def failing_query(table: SqlTable, rule: Rule, untested_only_if: str = "") -> str:
    """Write the query. A rule that cannot be tested gets a row of nulls, unless `untested_only_if` is false."""
    kinds = {**table.types, **dict.fromkeys(table.label_orders, "category")}
    typed = {
        name: TypedColumn(name, kinds[name], family_of(kinds[name])) for name in kinds.keys() & rule.columns
    }
    rule.require_types(typed, "mend its type in the rules file")
    query = rule.query(table)
    summary = _summary(query, [name for name in rule.body.typed_columns if name in table.types])
    rows, too_many = query.conflicts("t.*", []), ""
    if rule.tolerance and rule.tolerance.amount:
        # Both sides are multiplied by `whole`, since databases differ in how they divide.
        whole, allowed = 1, f"{rule.tolerance.amount:f}"
        if rule.tolerance.is_percentage:
            part, whole = (Fraction(rule.tolerance.amount) / 100).as_integer_ratio()
            allowed = f"{part} * (SELECT dodo_compared FROM {summary})"
        exceeds = f"({{}}) * {whole} > {allowed}".format
        too_many = "\n  WHERE " + "\n    AND ".join(map(exceeds, query.upper_bounds(rows, exceeds)))
    return query.statement(
        f"SELECT t.* FROM {rows} AS t{too_many}\nUNION ALL\n"
        f"SELECT t.* FROM {summary} AS s LEFT JOIN (SELECT * FROM {rows} LIMIT 0) AS t ON 1 = 1\n"
        f"  WHERE s.dodo_untested = 1{untested_only_if}"
    )


def _summary(query: RuleQuery, typed: list[str]) -> str:
    """Select one row, with the number of rows compared and whether `check` would refuse the table.

    The columns that are `typed` by the rules file must not be empty.
    """
    table = query.table
    types = {name: f"dodo_type_{number}" for number, name in enumerate(query.names, 1)}
    rows = query.extended(query.all_rows(), *(f"{type_name(table, name)} AS {types[name]}" for name in types))
    compared = query.compared_count()
    faults = ["COUNT(*) = 0", f"{compared} = 0", *(f"COUNT({read_value(table, name)}) = 0" for name in typed)]
    for name, kind in types.items():
        fits = f"{read_value(table, name)} IS NULL OR {_fits(query, name, kind)}"
        faults.append(f"MIN(CASE WHEN {fits} THEN 1 ELSE 0 END) = 0")
        if table.dialect.name == "sqlite":  # where each value has its own type
            faults.append(f"MIN({kind} <> 'text') = 0 AND MAX({kind} IN ('integer', 'real')) = 1")
    faults += [f"MAX(CASE WHEN {fault} THEN 1 ELSE 0 END) = 1" for fault in query.type_faults(types)]
    untested = "\n      OR ".join(faults)
    return query.step(
        [f"{compared} AS dodo_compared", f"CASE WHEN {untested}\n      THEN 1 END AS dodo_untested"], rows
    )


def _fits(query: RuleQuery, name: str, type_column: str) -> str:
    fitting, cases = query.fitting_types(name), []
    for condition in dict.fromkeys(fitting.values()):
        has_type = query.dialect.has_type(type_column, *(one for one in fitting if fitting[one] == condition))
        cases.append(f"{has_type} AND {condition}" if condition else has_type)
    return " OR ".join(cases) or "1 = 0"
