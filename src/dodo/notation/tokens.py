"""The text of a rule is split into tokens, from which each kind of rule takes its own parts."""

import json
import re
from typing import NoReturn

from dodo.errors import InputError
from dodo.notation.items import Item
from dodo.notation.names import FILE, KEYWORDS, QUOTED_NAME, json_text, printable

OPTIONS = ("within", "skip", "except", "where", "warn")
_TOKEN = re.compile(rf'\s*(--.*|<->|->|[<>]=|\[\s*\]|{QUOTED_NAME}|#?[^\s"{{}}():,~<>%\[\]#-]+|\S)')
_SQL_NAME = re.compile(r"""(["`])((?:(?!\1).|\1\1)*)\1""", re.DOTALL)
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?|\.[0-9]+")
_QUOTED = rf"""'[^']*(?:'|$)|{QUOTED_NAME}|"[^"]*(?:"|$)"""
_OPTION = r"within\s+[\d.]|skip\s+nulls\b|except\s+[\d.]|where\b"
# `warn` is a column unless a value stands before it, and nothing but options after it.
_END_OF_SQL = re.compile(
    rf"""(?i)(?<![\w.])(?:order\s+by\b|{_OPTION})"""
    rf"""|(?<=[\w)'"])(?<!\band)(?<!\bor)(?<!\bnot)\s+(?=warn\s*(?:$|warn\b|{_OPTION}))"""
)


def without_strings(text: str) -> str:
    """Blank out what stands between quotes, and comments. Every other character keeps its place."""

    def blanked(match: re.Match[str]) -> str:
        found = match[0]
        return (
            " " * len(found)
            if found[0] == "-"
            else (found[0] + "_" * (len(found) - 2) + found[0])[: len(found)]
        )

    return re.sub(rf"{_QUOTED}|--(?!>)[^\n]*", blanked, text)


class Tokens:
    """Reads a text from left to right. `place` counts the tokens that have been taken, and can be set back."""

    def __init__(self, text: str, source: str = "") -> None:
        """`source` starts every error's message, to say which file and line it is about."""
        self._text, self._source, self.place = text, source, 0
        self._split_from(0)

    def _split_from(self, start: int) -> None:
        found = [match for match in _TOKEN.finditer(self._text, start) if match[1][:2] != "--"]
        self._tokens, self.place = [*(match[1] for match in found), ""], 0
        self._starts = [*(match.start(1) for match in found), found[-1].end() if found else start]

    def sql_outline(self) -> tuple[int, str]:
        """Return where the next token starts, and the text from there to the next clause or option.

        What stands in quotes or brackets is blanked out. No token is taken.
        """
        start, depth, outline = self._starts[self.place], 0, ""
        for character in without_strings(self._text[start:]):
            depth -= character == ")"
            outline += " " if depth > 0 else character
            depth += character == "("
        end = _END_OF_SQL.search(outline, 1)
        return start, outline[: end.start() if end else None].rstrip()

    def sql(self) -> tuple[str, int]:
        """Take SQL up to the next clause or option, and return it with its start. `place` then counts anew."""
        start, outline = self.sql_outline()
        end = start + len(outline) if outline.count("(") <= outline.count(")") else len(self._text)
        self._split_from(end)
        return self._text[start:end], start

    def comes(self, *symbols: str) -> bool:
        """Say whether these are the next tokens, and take none. The end of the text is an empty token."""
        return tuple(token.lower() for token in self._tokens[self.place :][: len(symbols)]) == symbols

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
        elif token.startswith("'"):
            self.fail("expected a column; to match a pattern, write like or regexp_matches(name, 'pattern')")
        elif not token.isidentifier() or token.lower() in KEYWORDS:
            self.fail('expected a column; a name that is not a plain word needs "double quotes"')
        self._next()
        if self.comes("("):
            self.fail("expected a column; only a condition's SQL can calculate", self.place - 1)
        return token

    def context(self) -> tuple[str, ...]:
        """Take a context such as `{a, b}:`, if one comes."""
        names: list[str] = []
        if self.take("{"):
            while not self.take("}"):
                if names:
                    self.expect(",", wanted="a comma or }")
                names.append(FILE if self.take("#file") else self.name())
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
        self.fail_at(problem, self._starts[self.place if place is None else place])

    def fail_at(self, problem: str, offset: int) -> NoReturn:
        """Refuse the text, and point at a character."""
        indent = " " * len(printable(self._text[:offset]))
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
