"""An exported query fails where `check` would refuse the table. This module writes that condition."""

from dodo.rules.rule import Rule
from dodo.sql.columns import PLAIN_TYPES, SqlTable, fitting_types, read_value, stored_value, type_name
from dodo.sql.steps import RuleQuery
from dodo.tables.column_types import (
    NUMBERS,
    TIMES,
    TypedColumn,
    family_of,
    require_comparable,
    require_measurable,
)

_REMEDY = "mend its type in the rules file"


def with_needed_types(table: SqlTable, rule: Rule) -> SqlTable:
    """Refuse a rule that does not go with the types of its rules file, and add those that `within` implies."""
    kinds = {**table.types, **dict.fromkeys(table.label_orders, "category")}
    names = [str(item.column) for item in rule.left + rule.right]
    if rule.relation.is_comparison and all(name in kinds for name in names):
        one, other = (TypedColumn(name, kinds[name], family_of(kinds[name])) for name in names)
        require_comparable(rule, one, other, _REMEDY)
    if rule.within and names[-1] in kinds:
        require_measurable(rule, kinds[names[-1]], _REMEDY)
    elif rule.within and rule.within.unit and table.dialect.name == "sqlite":
        return table.with_types({names[-1]: "timestamp"})
    elif rule.within and rule.within.amount and not rule.within.unit:
        return table.with_types({names[-1]: "number"})
    return table


def table_summary(query: RuleQuery, typed: list[str]) -> str:
    """Select one row, with the number of rows compared and whether the rule can be tested.

    The columns that are `typed` by the rules file must not be empty.
    """
    table, rule = query.table, query.rule
    types = {name: f"dodo_type_{number}" for number, name in enumerate(rule.columns, 1)}
    rows = query.extended(query.all_rows(), *(f"{type_name(table, name)} AS {types[name]}" for name in types))
    compared = f"COUNT(CASE WHEN {query.is_compared()} THEN 1 END)" if query.is_compared() else "COUNT(*)"
    faults = [f"{compared} = 0", *(f"COUNT({read_value(table, name)}) = 0" for name in typed)]
    for name, kind in types.items():
        fits = f"{read_value(table, name)} IS NULL OR {_fits(query, name, kind)}"
        faults.append(f"MIN(CASE WHEN {fits} THEN 1 ELSE 0 END) = 0")
        if table.dialect.name == "sqlite":  # where each value has its own type
            faults.append(f"MIN({kind} <> 'text') = 0 AND MAX({kind} IN ('integer', 'real')) = 1")
    if rule.relation.is_comparison and rule.columns[0] not in table.label_orders:
        faults.append(f"MAX(CASE WHEN {query.is_compared()} AND {_differ(table, types)} THEN 1 ELSE 0 END) = 1")
    untested = "\n      OR ".join(faults)
    return query.step(
        [f"{compared} AS dodo_compared", f"CASE WHEN {untested}\n      THEN 1 END AS dodo_untested"], rows
    )


def _fits(query: RuleQuery, name: str, type_column: str) -> str:
    fitting, within = fitting_types(query.table, name), query.rule.within
    if within and name == query.rule.right[0].column and name not in query.table.types:
        measurable = TIMES if within.unit else (*TIMES, *NUMBERS)
        fitting = {kind: None for kind in fitting if PLAIN_TYPES.get(kind, kind) in measurable}
    cases = []
    for condition in dict.fromkeys(fitting.values()):
        has_type = query.dialect.has_type(type_column, *(one for one in fitting if fitting[one] == condition))
        cases.append(f"{has_type} AND {condition}" if condition else has_type)
    return " OR ".join(cases) or "1 = 0"


def _differ(table: SqlTable, types: dict[str, str]) -> str:
    """Write the condition that the two sides of a comparison are of different families."""
    dialect, families = table.dialect, dict[str, list[str]]()
    for kind in dialect.types:
        families.setdefault(family_of(PLAIN_TYPES.get(kind, kind), kind == "instant"), []).append(kind)
    columns = [*types.values()]
    alike = [f"{columns[0]} = {columns[-1]}"]
    if dialect.name == "duckdb":  # which compares two different enums as text
        enums = [f"TYPEOF({stored_value(table, name)})" for name in types]
        alike[0] += f" AND ({columns[0]} <> 'ENUM' OR {enums[0]} = {enums[-1]})"
    alike += [" AND ".join(dialect.has_type(one, *kinds) for one in columns) for kinds in families.values()]
    return "NOT (" + "\n        OR ".join(alike) + ")"
