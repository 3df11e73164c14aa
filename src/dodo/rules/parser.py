"""This module turns the text of a rule, such as `{x}: a, b desc -> c`, into a `Rule`."""

import json
import re
from dataclasses import replace
from decimal import Decimal
from typing import NoReturn

from dodo.errors import InputError
from dodo.notation.items import Item
from dodo.notation.names import KEYWORDS, QUOTED_NAME, json_text, printable
from dodo.rules.rule import SECONDS, Relation, Rule, Tolerance, Within

_TOKEN = re.compile(rf'\s*(--.*|<->|->|[<>]=|\[\s*\]|{QUOTED_NAME}|#?[^\s"{{}}():,~<>%\[\]#-]+|\S)')
_SQL_NAME = re.compile(r"""(["`])((?:(?!\1).|\1\1)*)\1""", re.DOTALL)
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?|\.[0-9]+")


def parse_rule(text: str, where: str = "") -> Rule:
    """Parse one rule. `where` is put before any error's message, to say which file and line it is about."""
    parser = _Parser(text, where)
    rule = _unique(parser) if parser.comes("unique", "(") else _two_sides(parser)
    return _with_options(parser, rule)


def _unique(parser: "_Parser") -> Rule:
    parser.take("unique")
    parser.take("(")
    items: list[Item] = []
    while not items or parser.take(","):
        if parser.comes("#row"):
            parser.fail("unique takes columns, and #row is unique anyway")
        items.append(Item(parser.name()))
        if parser.comes("asc") or parser.comes("desc"):
            parser.fail("the columns of unique have no direction")
    parser.expect(")", wanted="a comma or )")
    return Rule((), tuple(items), Relation.UNIQUE, ())


def _two_sides(parser: "_Parser") -> Rule:
    context: list[str] = []
    if has_context := bool(parser.take("{")):
        while not parser.take("}"):
            if context:
                parser.expect(",", wanted="a comma or }")
            context.append(parser.name())
        parser.expect(":", wanted="a colon after the context")
        if parser.comes("unique", "("):
            parser.fail("unique takes no context; put those columns between its brackets too")
    start = parser.place
    left = parser.side()
    if parser.comes(">") or parser.comes(">="):
        parser.fail("a comparison is written with < or <=; swap its two columns")
    symbols = (one for one in Relation if one != Relation.UNIQUE)
    relation = Relation(parser.expect(*symbols, wanted="a comma, ->, <->, ~, < or <="))
    middle = parser.place
    right = parser.side()
    if relation.is_comparison:
        if has_context:
            parser.fail(f"{relation} compares within each row, so it takes no context", 0)
        for side, first, end in ((left, start, middle - 1), (right, middle, parser.place)):
            if end - first != 1 or not side or side[0].column is None:
                parser.fail(f"{relation} takes one column on each side, without asc, desc or #row", first)
    return Rule(tuple(context), left, relation, right)


def _with_options(parser: "_Parser", rule: Rule) -> Rule:
    """Parse what is left of the text as the rule's options."""
    comma, seen = "a comma, " * rule.relation.is_order, set()
    while not parser.comes(""):
        start = parser.place
        wanted = f"{comma}{'within, ' * rule.relation.is_order}skip nulls, except or the end of the rule"
        word = parser.expect("within", "skip", "except", wanted=wanted)
        if word in seen:
            parser.fail(f"a rule takes {'skip nulls' if word == 'skip' else word} only once", start)
        if word == "skip":
            parser.expect("nulls", wanted="nulls after skip")
            rule = replace(rule, skip_nulls=True)
        elif word == "except":
            rule = replace(rule, tolerance=_tolerance(parser))
        elif rule.relation not in (Relation.ORDERS, Relation.COMPATIBLE):
            parser.fail("within goes with -> and ~ only", start)
        elif len(rule.right) != 1 or rule.right[0].column is None:
            parser.fail("within needs one column of numbers or times on the right side", start)
        else:
            rule = replace(rule, within=_within(parser))
        comma = ""
        seen.add(word)
    return rule


def _within(parser: "_Parser") -> Within:
    number = parser.number(wanted="an amount, as in within 0.5 or within 5 minutes")
    unit = parser.take(*SECONDS, *(f"{unit}s" for unit in SECONDS))
    if not unit and not any(map(parser.comes, ("", "within", "skip", "except"))):
        parser.fail("expected seconds, minutes, hours, days, another option or the end of the rule")
    return Within(Decimal(number), unit and unit.removesuffix("s"))


def _tolerance(parser: "_Parser") -> Tolerance:
    start = parser.place
    number = parser.number(wanted="a share or a count, as in except 0.1% or except 3 rows")
    is_percentage = parser.expect("%", "row", "rows", wanted="% or rows after the number") == "%"
    if is_percentage and Decimal(number) > 100:
        parser.fail("a share of the rows is at most 100%", start)
    if not is_percentage and "." in number:
        parser.fail("a count of rows is a whole number; write a share with %", start)
    return Tolerance(Decimal(number), is_percentage)


def parse_side(text: str) -> tuple[Item, ...]:
    """Parse a sort order such as `a, b desc`, or a clause of SQL such as `ORDER BY "a" DESC NULLS LAST`."""
    if clause := re.fullmatch(r"(?is)\s*order\s+by\s+(.*?)[;\s]*", text):
        text = _SQL_NAME.sub(lambda name: json_text(name[2].replace(2 * name[1], name[1])), clause[1])
    parser = _Parser(text, "")
    side = parser.side()
    parser.expect("", wanted="a comma or the end of the list")
    return side


class _Parser:
    """The tokens of a text are a stack here, and each method takes some from its top."""

    def __init__(self, text: str, where: str) -> None:
        self._text, self._where = text, where
        tokens = [(match[1], match.start(1)) for match in _TOKEN.finditer(text) if match[1][:2] != "--"]
        end = tokens[-1][1] + len(tokens[-1][0]) if tokens else 0
        self._tokens = [("", end), *reversed(tokens)]
        self._starts = [*(start for _, start in tokens), end]

    @property
    def place(self) -> int:
        """The number of tokens that have been taken."""
        return len(self._starts) - len(self._tokens)

    def comes(self, *symbols: str) -> bool:
        """Say whether these are the next tokens, and take none."""
        return tuple(token.lower() for token, _ in self._tokens[: -len(symbols) - 1 : -1]) == symbols

    def number(self, wanted: str) -> str:
        if not _NUMBER.fullmatch(self._tokens[-1][0]):
            self.fail(f"expected {wanted}")
        return self._tokens.pop()[0]

    def take(self, *symbols: str) -> str | None:
        return self._tokens.pop()[0].lower() if self._tokens[-1][0].lower() in symbols else None

    def expect(self, *symbols: str, wanted: str) -> str:
        symbol = self.take(*symbols)
        return self.fail(f"expected {wanted}") if symbol is None else symbol

    def name(self) -> str:
        token = self._tokens[-1][0]
        if len(token) > 1 and token[0] == '"':
            try:
                token = json.loads(token)
            except ValueError:
                self.fail("a quoted name is a JSON string; write a backslash as \\\\")
        elif not token.isidentifier() or token.lower() in KEYWORDS:
            self.fail('expected a column; a name that is not a plain word needs "double quotes"')
        self._tokens.pop()
        return token

    def side(self) -> tuple[Item, ...]:
        if re.fullmatch(r"\[\s*\]", self._tokens[-1][0]):
            self._tokens.pop()
            return ()
        items: list[Item] = []
        while not items or self.take(","):
            column = None if self.take("#row") else self.name()
            descending, nulls_first = self.take(*KEYWORDS) == "desc", None
            if self.take("nulls"):
                nulls_first = self.expect("first", "last", wanted="first or last after nulls") == "first"
            items.append(Item(column, descending, nulls_first))
        return tuple(items)

    def fail(self, problem: str, place: int | None = None) -> NoReturn:
        """Refuse the text, and point at the token with this place, or else at the next."""
        indent = " " * len(printable(self._text[: self._starts[self.place if place is None else place]]))
        raise InputError(f"{self._where}{problem}\n  {printable(self._text)}\n  {indent}^")
