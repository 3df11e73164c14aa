"""Rules as text: `{x}: a, b desc -> c`."""

import difflib
import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from dodo.errors import InputError

ORDERS, EQUIVALENT, COMPATIBLE = "->", "<->", "~"
METADATA_PREFIX = "-- dodo: "
RULES_FORMAT = 1  # the version of that metadata
_KEYWORDS = ("asc", "desc")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf'\s*(--.*|<->|->|\[\s*\]|{_QUOTED}|[{{}}:,~]|#?[^\s"{{}}:,~<>\[\]#-]+|\S)')


class Item(NamedTuple):
    column: str | None  # None is the row's position
    descending: bool = False

    def __str__(self) -> str:
        return ("#row" if self.column is None else quote(self.column)) + " desc" * self.descending


@dataclass(frozen=True)
class Rule:
    context: tuple[str, ...]
    left: tuple[Item, ...]
    relation: str
    right: tuple[Item, ...]

    def __str__(self) -> str:
        context = f"{{{name_list(self.context)}}}: " if self.context else ""
        return f"{context}{side_text(self.left)} {self.relation} {side_text(self.right)}"

    @property
    def uses_row(self) -> bool:
        return any(item.column is None for item in self.left + self.right)

    @property
    def columns(self) -> list[str]:
        listed = [item.column for item in self.left + self.right if item.column is not None]
        return list(dict.fromkeys([*self.context, *listed]))


def side_text(items: Iterable[Item]) -> str:
    return ", ".join(map(str, items)) or "[]"


def name_list(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def printable(text: str) -> str:
    """With JSON's escapes for whatever a terminal would act on or hide."""
    return text if text.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def json_text(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False))


def quote(name: str) -> str:
    bare = name.isidentifier() and name.isprintable() and name.lower() not in _KEYWORDS
    return name if bare else json_text(name)


def require_columns(names: Iterable[str], known: Collection[str], where: str = "") -> None:
    for name in names:
        if name not in known:
            folded = {other.casefold(): other for other in known}
            if nearest := difflib.get_close_matches(name.casefold(), folded, 1, 0.5):
                remedy = f"did you mean {quote(folded[nearest[0]])}?"
            else:
                remedy = f"the columns are {name_list(list(known)[:12])}" + ", ..." * (len(known) > 12)
            raise InputError(f"{where}there is no column {quote(name)}; {remedy}")


def split_names(text: str) -> list[str]:
    """The value of an option such as `--columns a,"unit, net"`. Quotes are needed only around commas."""
    return [unquote(part.strip()) for part in re.findall(rf"\s*{_QUOTED}\s*(?=,|$)|[^,]+", text)]


def unquote(name: str) -> str:
    try:
        return str(json.loads(name)) if re.fullmatch(_QUOTED, name) else name
    except ValueError:
        raise InputError(f"{name} is not a valid JSON string; write a backslash as \\\\") from None


def parse_rule(text: str, where: str = "") -> Rule:
    parser = _Parser(text, where)
    context: list[str] = []
    if parser.take("{"):
        while not parser.take("}"):
            if context:
                parser.expect(",", wanted="a comma or }")
            context.append(parser.name())
        parser.expect(":", wanted="a colon after the context")
    left = parser.side()
    relation = parser.expect(ORDERS, EQUIVALENT, COMPATIBLE, wanted="a comma, ->, <-> or ~")
    right = parser.side()
    parser.expect("", wanted="a comma or the end of the rule")
    return Rule(tuple(context), left, relation, right)


def parse_side(text: str) -> tuple[Item, ...]:
    parser = _Parser(text, "")
    side = parser.side()
    advice = "; --null-order says where nulls go" * bool(re.search(r"(?i)\bnulls\s+(first|last)\b", text))
    parser.expect("", wanted=f"a comma or the end of the list{advice}")
    return side


class _Parser:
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
        elif not token.isidentifier() or token.lower() in _KEYWORDS:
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
            items.append(Item(column, self.take(*_KEYWORDS) == "desc"))
        return tuple(items)

    def _fail(self, problem: str) -> NoReturn:
        indent = " " * len(printable(self._text[: self._tokens[-1][1]]))
        raise InputError(f"{self._where}{problem}\n  {printable(self._text)}\n  {indent}^")
