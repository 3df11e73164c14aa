"""Turns the text of a rule, such as `{x}: a, b desc -> c except 1%`, into a `Rule`."""

from dataclasses import replace
from decimal import Decimal

from dodo.kinds.comparison import Comparison
from dodo.kinds.condition.condition import Condition
from dodo.kinds.kind import Kind
from dodo.kinds.order.order import Order
from dodo.kinds.unique import Unique
from dodo.notation.tokens import OPTIONS, Tokens
from dodo.notation.tolerance import SECONDS, Tolerance, Within
from dodo.rules.rule import Rule
from dodo.sql.expression import Expression

# Every kind of rule. The first that takes a text gets it, and the last takes any text that is left.
KINDS: list[type[Kind]] = [Unique, Order, Comparison, Condition]


def parse_rule(text: str, source: str = "") -> Rule:
    """Parse one rule. `source` starts any error's message, to say which file and line it is about."""
    tokens = Tokens(text, source)
    for kind in KINDS:
        tokens.place = 0
        if body := kind.parse(tokens):
            return _with_options(tokens, Rule(body))
    raise AssertionError("the last kind takes or refuses every text")


def _with_options(tokens: Tokens, rule: Rule) -> Rule:
    seen = set()
    while not tokens.comes(""):
        start = tokens.place
        word = tokens.expect(*OPTIONS, wanted="within, skip nulls, except, where, warn or the end of the rule")
        if word in seen:
            tokens.fail(f"a rule takes {'skip nulls' if word == 'skip' else word} only once", start)
        seen.add(word)
        if word == "skip":
            tokens.expect("nulls", wanted="nulls after skip")
            rule = replace(rule, skip_nulls=True)
        elif word == "warn":
            rule = replace(rule, warn=True)
        elif word == "where":
            rule = replace(rule, where=Expression.take(tokens, looks_at_other_rows=False))
        elif word == "except":
            rule = replace(rule, tolerance=_tolerance(tokens))
        elif isinstance(body := rule.body.with_within(_within(tokens)), str):
            tokens.fail(body, start)
        else:
            rule = replace(rule, body=body)
    return rule


def _within(tokens: Tokens) -> Within:
    number = tokens.number(wanted="an amount, as in within 0.5 or within 5 minutes")
    unit = tokens.take(*SECONDS, *(f"{unit}s" for unit in SECONDS))
    if not unit and not any(map(tokens.comes, ("", *OPTIONS))):
        tokens.fail("expected seconds, minutes, hours, days, another option or the end of the rule")
    return Within(Decimal(number), unit and unit.removesuffix("s"))


def _tolerance(tokens: Tokens) -> Tolerance:
    start = tokens.place
    number = tokens.number(wanted="a share or a count, as in except 0.1% or except 3 rows")
    is_percentage = tokens.expect("%", "row", "rows", wanted="% or rows after the number") == "%"
    if is_percentage and Decimal(number) > 100:
        tokens.fail("a share of the rows is at most 100%", start)
    if not is_percentage and "." in number:
        tokens.fail("a count of rows is a whole number; write a share with %", start)
    return Tolerance(Decimal(number), is_percentage)
