"""The queries of rules are put together here, as a script of SQL or as tests for dbt."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

from dodo.errors import InputError
from dodo.option_names import option
from dodo.rules.names import json_text
from dodo.rules.rule import Rule
from dodo.sql.dialects import UNTESTED, table_parts
from dodo.sql.queries import SqlTable, counts_steps_back, failing_query

STEPS_BACK = (
    "SQL cannot find the fewest rows to remove, so except counts the steps back.",
    "That never raises a false alarm, but it counts a misplaced block of rows once.",
)
_MODEL = "\0"  # stands for dbt's table until the rest is escaped; no name or text has this character
_LONGEST_WORDS = 32  # in a test's name, of which PostgreSQL keeps 63 bytes


def is_approximate(rule: Rule) -> bool:
    """Say whether a rule may pass in SQL with more violations than it tolerates."""
    return counts_steps_back(rule) and bool(rule.tolerance and rule.tolerance.amount)


def sql_script(table: SqlTable, rules: Sequence[Rule]) -> str:
    """Write a statement for each rule. A single one has no semicolon, so that it can be a subquery."""
    return "\n".join(_commented(table, rule) + ";" * (len(rules) > 1) + "\n" for rule in rules)


def dbt_test(table: SqlTable, model: str, rules: Sequence[Rule]) -> str:
    """Write one singular test. For several rules, it returns a row for each that fails."""
    table = replace(table, source=_MODEL)
    sql = _commented(table, rules[0])
    if len(rules) > 1:
        sql = "\nUNION ALL\n".join(
            f"SELECT * FROM (SELECT {table.dialect.string(str(rule))} AS dodo_rule, COUNT(*) AS dodo_rows "
            f"FROM (\n{_commented(table, rule)}\n) AS t) AS t WHERE dodo_rows > 0"
            for rule in rules
        )
    # Jinja would act on these braces, even within a name or a comment.
    return (
        re.sub(r"\{(?=[{%#])|\r", lambda match: _jinja(repr(match[0])), sql).replace(_MODEL, _ref(model)) + "\n"
    )


def dbt_test_name(model: str, rule: Rule | None = None) -> str:
    """Return a name for a rule's test, which no other rule has. Without a rule, return how they all start."""
    start = f"dodo_{_words(model)[:16]}_{_digest(model)[:2]}_"
    return start if rule is None else f"{start}{_words(str(rule))}_{_digest(f'{model} {rule}')}"


def _commented(table: SqlTable, rule: Rule) -> str:
    lines = [str(rule), "Returns the rows in conflict, and none if the rule holds."]
    lines += STEPS_BACK * is_approximate(rule)
    lines += [f"DODO's SQL is untested on {table.dialect.name}."] * (table.dialect.name in UNTESTED)
    query = failing_query(table, rule)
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
