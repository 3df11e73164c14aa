"""This module turns the text of a rule, such as `{x}: a, b desc -> c`, into a `Rule`."""

import json
import re
from typing import NoReturn

from dodo.errors import InputError
from dodo.option_names import option
from dodo.rules.names import KEYWORDS, QUOTED_NAME, printable
from dodo.rules.rule import Item, Relation, Rule

_TOKEN = re.compile(rf'\s*(--.*|<->|->|\[\s*\]|{QUOTED_NAME}|[{{}}:,~]|#?[^\s"{{}}:,~<>\[\]#-]+|\S)')


def parse_rule(text: str, where: str = "") -> Rule:
    """Parse one rule. `where` is put before any error's message, to say which file and line it is about."""
    parser = _Parser(text, where)
    context: list[str] = []
    if parser.take("{"):
        while not parser.take("}"):
            if context:
                parser.expect(",", wanted="a comma or }")
            context.append(parser.name())
        parser.expect(":", wanted="a colon after the context")
    left = parser.side()
    relation = Relation(
        parser.expect(*(one for one in Relation if one.is_order), wanted="a comma, ->, <-> or ~")
    )
    right = parser.side()
    parser.expect("", wanted="a comma or the end of the rule")
    return Rule(tuple(context), left, relation, right)


def parse_side(text: str) -> tuple[Item, ...]:
    """Parse a sort order such as `a, b desc`."""
    parser = _Parser(text, "")
    side = parser.side()
    advice = f"; {option('null_order')} says where nulls go" * bool(
        re.search(r"(?i)\bnulls\s+(first|last)\b", text)
    )
    parser.expect("", wanted=f"a comma or the end of the list{advice}")
    return side


class _Parser:
    """The tokens of a text are a stack here, and each method takes some from its top."""

    def __init__(self, text: str, where: str) -> None:
        self._text, self._where = text, where
        tokens = [(match[1], match.start(1)) for match in _TOKEN.finditer(text) if match[1][:2] != "--"]
        end = tokens[-1][1] + len(tokens[-1][0]) if tokens else 0
        self._tokens = [("", end), *reversed(tokens)]

    def take(self, *symbols: str) -> str | None:
        return self._tokens.pop()[0].lower() if self._tokens[-1][0].lower() in symbols else None

    def expect(self, *symbols: str, wanted: str) -> str:
        symbol = self.take(*symbols)
        return self._fail(f"expected {wanted}") if symbol is None else symbol

    def name(self) -> str:
        token = self._tokens[-1][0]
        if len(token) > 1 and token[0] == '"':
            try:
                token = json.loads(token)
            except ValueError:
                self._fail("a quoted name is a JSON string; write a backslash as \\\\")
        elif not token.isidentifier() or token.lower() in KEYWORDS:
            self._fail('expected a column; a name that is not a plain word needs "double quotes"')
        self._tokens.pop()
        return token

    def side(self) -> tuple[Item, ...]:
        if re.fullmatch(r"\[\s*\]", self._tokens[-1][0]):
            self._tokens.pop()
            return ()
        items: list[Item] = []
        while not items or self.take(","):
            column = None if self.take("#row") else self.name()
            items.append(Item(column, self.take(*KEYWORDS) == "desc"))
        return tuple(items)

    def _fail(self, problem: str) -> NoReturn:
        indent = " " * len(printable(self._text[: self._tokens[-1][1]]))
        raise InputError(f"{self._where}{problem}\n  {printable(self._text)}\n  {indent}^")
