"""The text of a rule is split into tokens, from which each kind of rule takes its own parts."""

import json
import re
from typing import NoReturn

from dodo.errors import InputError
from dodo.notation.items import Item
from dodo.notation.names import KEYWORDS, QUOTED_NAME, json_text, printable

_TOKEN = re.compile(rf'\s*(--.*|<->|->|[<>]=|\[\s*\]|{QUOTED_NAME}|#?[^\s"{{}}():,~<>%\[\]#-]+|\S)')
_SQL_NAME = re.compile(r"""(["`])((?:(?!\1).|\1\1)*)\1""", re.DOTALL)
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?|\.[0-9]+")


class Tokens:
    """Reads a text from left to right. `place` counts the tokens that have been taken, and can be set back."""

    def __init__(self, text: str, source: str = "") -> None:
        """`source` starts every error's message, to say which file and line it is about."""
        self._text, self._source, self.place = text, source, 0
        found = [match for match in _TOKEN.finditer(text) if match[1][:2] != "--"]
        self._tokens = [*(match[1] for match in found), ""]
        self._starts = [*(match.start(1) for match in found), found[-1].end() if found else 0]

    def comes(self, *symbols: str) -> bool:
        """Say whether these are the next tokens, and take none. The end of the text is an empty token."""
        return tuple(token.lower() for token in self._tokens[self.place :][: len(symbols)]) == symbols

    def first_of(self, *symbols: str) -> str | None:
        """Return the one of these symbols that comes first in the rest of the text, and take none."""
        return next((token for token in self._tokens[self.place :] if token in symbols), None)

    def take(self, *symbols: str) -> str | None:
        """Take the next token if it is one of these, in any letter case."""
        return self._next().lower() if self._tokens[self.place].lower() in symbols else None

    def expect(self, *symbols: str, wanted: str) -> str:
        symbol = self.take(*symbols)
        return self.fail(f"expected {wanted}") if symbol is None else symbol

    def number(self, wanted: str) -> str:
        return self._next() if _NUMBER.fullmatch(self._tokens[self.place]) else self.fail(f"expected {wanted}")

    def name(self) -> str:
        token = self._tokens[self.place]
        if len(token) > 1 and token[0] == '"':
            try:
                token = json.loads(token)
            except ValueError:
                self.fail("a quoted name is a JSON string; write a backslash as \\\\")
        elif not token.isidentifier() or token.lower() in KEYWORDS:
            self.fail('expected a column; a name that is not a plain word needs "double quotes"')
        self._next()
        return token

    def context(self) -> tuple[str, ...]:
        """Take a context such as `{a, b}:`, if one comes."""
        names: list[str] = []
        if self.take("{"):
            while not self.take("}"):
                if names:
                    self.expect(",", wanted="a comma or }")
                names.append(self.name())
            self.expect(":", wanted="a colon after the context")
        return tuple(names)

    def side(self) -> tuple[Item, ...]:
        """Take a sort order such as `a, b desc`, or `[]`."""
        if re.fullmatch(r"\[\s*\]", self._tokens[self.place]):
            self._next()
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
        raise InputError(f"{self._source}{problem}\n  {printable(self._text)}\n  {indent}^")

    def _next(self) -> str:
        token = self._tokens[self.place]
        self.place += bool(token)
        return token


def parse_side(text: str) -> tuple[Item, ...]:
    """Parse a sort order such as `a, b desc`, or a clause of SQL such as `ORDER BY "a" DESC NULLS LAST`."""
    if clause := re.fullmatch(r"(?is)\s*order\s+by\s+(.*?)[;\s]*", text):
        text = _SQL_NAME.sub(lambda name: json_text(name[2].replace(2 * name[1], name[1])), clause[1])
    tokens = Tokens(text)
    side = tokens.side()
    tokens.expect("", wanted="a comma or the end of the list")
    return side
