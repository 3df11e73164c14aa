"""Puts the queries of rules together, as a script of SQL or as tests for dbt."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

from dodo.checks.exported import failing_query
from dodo.errors import InputError
from dodo.notation.names import json_text
from dodo.option_names import option
from dodo.rules.rule import Rule
from dodo.sql.columns import SqlTable
from dodo.sql.dialects import UNTESTED, table_parts

STRICTER = (
    "SQL cannot find the fewest rows to remove, so except counts rows whose removal is enough.",
    "This is stricter than dodo check, which may pass a table that fails here.",
)
# `dbt build --empty` reads no row on purpose.
_UNLESS_EMPTY_RUN = '\n  -- {{ "--empty\\nAND 1 = 0" if invocation_args_dict.get("empty") }}\n'
# These stand for Jinja until the rest is escaped. No name or text has a null character.
_MODEL, _EMPTY_RUN = "\0model", "\0empty"
_LONGEST_WORDS = 31  # in a test's name, of which PostgreSQL keeps 63 bytes


def is_approximate(table: SqlTable, rule: Rule) -> bool:
    """Say whether a rule may fail in SQL with no more violations than it tolerates."""
    return bool(rule.tolerance and rule.tolerance.amount) and not rule.query(table).is_exact


def sql_script(table: SqlTable, rules: Sequence[Rule]) -> str:
    """Write a statement for each rule. A single one has no semicolon, so that it can be a subquery."""
    return "\n".join(_commented(table, rule) + (";\n" if len(rules) > 1 else "\n") for rule in rules)


def dbt_test(table: SqlTable, model: str, rules: Sequence[Rule]) -> str:
    """Write one singular test. For several rules, it returns a row for each that fails."""
    table = replace(table, source=_MODEL)
    sql = _commented(table, rules[0], _EMPTY_RUN)
    if len(rules) > 1:
        sql = "\nUNION ALL\n".join(
            f"SELECT * FROM (SELECT {table.dialect.string(str(rule))} AS dodo_rule, COUNT(*) AS dodo_rows, "
            f"{1 if rule.warn else len(rules)} AS dodo_weight "
            f"FROM (\n{_commented(table, rule, _EMPTY_RUN)}\n) AS t) AS t WHERE dodo_rows > 0"
            for rule in rules
        )
    # Jinja would act on these braces, even within a name or a comment.
    sql = re.sub(r"\{(?=[{%#])|\r", lambda match: _jinja(repr(match[0])), sql)
    if all(rule.warn for rule in rules):
        sql = _jinja("config(severity='warn')") + f"\n{sql}"
    elif any(rule.warn for rule in rules):  # all the warnings together weigh less than one error
        sql = (
            _jinja(f"config(fail_calc='coalesce(sum(dodo_weight), 0)', error_if='>={len(rules)}')") + f"\n{sql}"
        )
    return sql.replace(_MODEL, _ref(model)).replace(_EMPTY_RUN, _UNLESS_EMPTY_RUN).rstrip() + "\n"


def dbt_test_name(model: str, rule: Rule | None = None) -> str:
    """Return the name of a rule's test, whatever it tolerates. Without a rule, return how they all start."""
    rule = rule and replace(rule, tolerance=None, warn=False)
    start = f"dodo_{_words(model)[:16]}_{_digest(model)[:2]}_"
    return start if rule is None else f"{start}{_words(str(rule))}_{_digest(f'{model} {rule}')}"


def _commented(table: SqlTable, rule: Rule, untested_only_if: str = "") -> str:
    query = failing_query(table, rule, untested_only_if)
    lines = [str(rule), "Returns the rows in conflict, and none if the rule holds."]
    lines.append("A row of nulls means that nothing was compared, or that a column does not fit its type.")
    if rule.warn:
        lines.append("Its rows are a warning, and need not stop a job.")
    if is_approximate(table, rule):
        lines += STRICTER
    lines += rule.query(table).caveats
    if table.dialect.name in UNTESTED:
        lines.append(f"DODO's SQL is untested on {table.dialect.name}.")
    return "".join(f"-- {line}\n" for line in lines) + query


def _ref(model: str) -> str:
    parts = [json_text(part) for part, _ in table_parts(model)]
    if len(parts) > 2:
        raise InputError(f"for dbt, {option('table')} takes a MODEL or a SOURCE.TABLE, not {model!r}")
    return _jinja(f"{'ref' if len(parts) == 1 else 'source'}({', '.join(parts)})")


def _jinja(expression: str) -> str:
    return "{{ " + expression + " }}"


def _words(text: str) -> str:
    return "_".join(re.findall("[a-z0-9]+", text.lower()))[:_LONGEST_WORDS].rstrip("_")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
