"""The SQL in a rule: an expression over the table's own columns, in DuckDB's dialect. sqlglot parses it.

Rules files come from other people. So an expression may call only the functions that are listed below, and an
engine gets SQL that is written anew from the parsed tree, never the text itself.
"""

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

from dodo.errors import InputError
from dodo.notation.tokens import Tokens, without_strings
from dodo.option_names import option

AGGREGATES = {"count", "sum", "min", "max", "avg", "count_if", "bool_and", "bool_or"}
FUNCTIONS = {
    *("abs", "ceil", "ceiling", "floor", "round", "sign", "sqrt", "exp", "ln", "log10", "pow", "power", "mod"),
    *("coalesce", "ifnull", "nullif", "if", "greatest", "least", "cast", "try_cast", "isnan", "isinf"),
    *("length", "lower", "upper", "trim", "ltrim", "rtrim", "left", "right", "substr", "substring", "concat"),
    *("replace", "contains", "starts_with", "ends_with", "split_part", "regexp_matches", "regexp_full_match"),
    *("date", "year", "quarter", "month", "week", "day", "dayofweek", "isodow", "dayofyear", "hour", "minute"),
    *(
        "second",
        "extract",
        "date_part",
        "date_trunc",
        "date_diff",
        "datediff",
        "last_day",
        "make_date",
        "epoch",
    ),
    *("strftime", "strptime", "today", "now"),
}
# These stand before a bracket too, and call nothing.
_WORDS = {
    *("and", "or", "not", "in", "between", "case", "when", "then", "else", "like", "ilike", "from", "distinct"),
    *("filter", "where", "interval", "decimal", "numeric"),
}
_CLAUSES = ("order", "where", "within", "skip", "except", "warn", "unique", "end", "from", "to", "group")
_NEEDLESS = {"lag": "previous(x)", "prev": "previous(x)", "lead": "previous(x) with order by ... desc"}
_OTHER_TABLES = "a condition sees only this table's own columns, so it can have no subquery"
_LONGEST, _DEEPEST = 20_000, 200  # characters, and levels of the tree


class ExpressionError(InputError):
    """An expression is malformed or not allowed. `offset` points into its text."""

    def __init__(self, problem: str, offset: int = 0) -> None:
        super().__init__(problem)
        self.offset = offset


@dataclass(frozen=True)
class Expression:
    """SQL that is true, false or null for each row."""

    text: str
    # The table's names for those that are written in another letter case.
    spellings: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    @classmethod
    def take(cls, tokens: Tokens, *, looks_at_other_rows: bool) -> Self:
        """Take SQL from a rule's text, up to its next clause or option."""
        text, start = tokens.sql()
        try:
            return cls.of(text, looks_at_other_rows=looks_at_other_rows)
        except ExpressionError as error:
            tokens.fail_at(str(error), start + error.offset)

    @classmethod
    def of(cls, text: str, *, looks_at_other_rows: bool = False) -> Self:
        """Check a text. `looks_at_other_rows` allows `previous` and aggregates."""
        _require_allowed(text, looks_at_other_rows)
        tidy = re.sub(r"""('[^']*'|"[^"]*")|(?:\s|--[^\n]*)+""", lambda match: match[1] or " ", text).strip()
        if not tidy.isprintable():
            raise ExpressionError("a condition cannot have a line break or a control character between quotes")
        _require_allowed(tidy, looks_at_other_rows)
        return cls(tidy)

    def __str__(self) -> str:
        return self.text

    def tree(self) -> Any:
        """Return sqlglot's tree, with the table's names in it. The caller may change it."""
        tree, spelled = _parsed(self.text).copy(), dict(self.spellings)
        for column in tree.find_all(syntax().Column):
            column.this.set("this", spelled.get(column.name, column.name))
        return tree

    @property
    def columns(self) -> list[str]:
        """The columns that it names, each once, from left to right."""
        return self._columns(lambda user: True)

    @property
    def valued_columns(self) -> list[str]:
        """The columns of which it asks more than whether they are null."""
        exp = syntax()
        return self._columns(
            lambda user: (
                not isinstance(user, exp.Count)
                and not (isinstance(user, exp.Is) and isinstance(user.expression, exp.Null))
            )
        )

    @property
    def ordered_columns(self) -> list[str]:
        """The columns that it orders or calculates with, and does not only match."""
        exp = syntax()
        matching = (exp.Is, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Count, exp.Distinct)
        of_text = (
            exp.Like,
            exp.ILike,
            exp.RegexpLike,
            exp.Length,
            exp.Lower,
            exp.Upper,
            exp.Trim,
            exp.Substring,
        )
        of_parts = (exp.Left, exp.Right, exp.StartsWith, exp.EndsWith, exp.Contains, exp.Cast, exp.DPipe)
        return self._columns(lambda user: not isinstance(user, (*matching, *of_text, *of_parts)))

    def spelled(self, known: Collection[str]) -> Self:
        """Match its names to the table's, in any letter case, as SQL does."""
        folded: dict[str, list[str]] = {}
        for name in known:
            folded.setdefault(name.casefold(), []).append(name)
        written = {column.name for column in _parsed(self.text).find_all(syntax().Column)} - {*known}
        found = [(name, folded.get(name.casefold(), [])) for name in sorted(written)]
        return replace(self, spellings=tuple((name, own[0]) for name, own in found if len(own) == 1))

    def _columns(self, is_wanted_by: Any) -> list[str]:
        exp, spelled, names = syntax(), dict(self.spellings), []
        for column in sorted(_parsed(self.text).find_all(exp.Column), key=lambda one: one.this.meta["start"]):
            user = column.parent
            while isinstance(user, exp.Paren | exp.Coalesce) or is_previous(user):
                user = user.parent
            if is_wanted_by(user):
                names.append(spelled.get(column.name, column.name))
        return [*dict.fromkeys(names)]


def syntax() -> Any:
    """Return sqlglot's classes of nodes. It is slow to import, and most rules have no SQL."""
    from sqlglot import expressions

    return expressions


def is_previous(node: Any) -> bool:
    return isinstance(node, syntax().Anonymous) and node.name.lower() == "previous"


def is_aggregate(node: Any) -> bool:
    return isinstance(node, syntax().AggFunc)


def sql_name(name: str) -> str:
    """Write a column's name for an expression: bare if SQL and the notation both take it for a column."""
    try:
        is_bare = name.isidentifier() and all(
            Expression.of(text).columns == [name] for text in (f"{name} - 1 = {name}", f"{name} is null")
        )
    except ExpressionError:
        is_bare = False
    return name if is_bare and name.lower() not in _CLAUSES else '"' + name.replace('"', '""') + '"'


def _is_plain_type(to: Any) -> bool:
    kinds = syntax().DataType
    return to.this in (
        *kinds.NUMERIC_TYPES,
        *kinds.TEXT_TYPES,
        *kinds.TEMPORAL_TYPES,
        kinds.Type.BOOLEAN,
        kinds.Type.INTERVAL,
    )


@cache
def _parsed(text: str) -> Any:
    import sqlglot

    try:
        return syntax().paren(sqlglot.parse_one(text, "duckdb", into=syntax().Condition), copy=False)
    except sqlglot.ParseError as error:
        where = (error.errors or [{}])[0]
        offset = max(0, (where.get("col") or 0) - len(where.get("highlight") or ""))
        raise ExpressionError("this is no rule that DODO knows, and no condition in SQL", offset) from None
    except sqlglot.TokenError:
        raise ExpressionError("a quote is not closed", max(text.rfind("'"), text.rfind('"'))) from None
    except (RecursionError, ValueError, IndexError, AttributeError, TypeError):
        raise ExpressionError("this SQL is malformed, or nested too deeply") from None


def _require_allowed(text: str, looks_at_other_rows: bool) -> None:
    code = without_strings(text)
    if not code.strip() or len(text) > _LONGEST:
        raise ExpressionError(
            f"expected a condition in SQL of at most {_LONGEST:,} characters, such as fare >= 0"
        )
    for pattern, problem in (
        (r"(?i)\b(?:select|exists|any|all|values|pivot)\b(?=\s*\(|\s+[\w*\"'])|\(\s*from\b", _OTHER_TABLES),
        (r"(?i)\bover\s*\(", "write no window: the context gives the groups, and previous(x) the row before"),
        (r"#\w+", "#row can stand only in order by, and #file only in the context"),
        (r"[;$?@{}\[\]\\`]|/\*", "a condition cannot have this character outside quotes"),
    ):
        if match := re.search(pattern, code):
            raise ExpressionError(problem, match.start())
    for call in re.finditer(r'(\w+|"[^"]*")\s*\(', code):
        name = call[1].lower()
        if name in (*AGGREGATES, "previous") and not looks_at_other_rows:
            raise ExpressionError(f"this chooses each row by itself, so it cannot have {name}", call.start())
        if name not in (*FUNCTIONS, *AGGREGATES, *_WORDS, "previous"):
            near = difflib.get_close_matches(name, [*FUNCTIONS, *AGGREGATES, "previous", "unique"], 1, 0.75)
            meant = _NEEDLESS.get(name) or next(iter(near), None)
            remedy = f"did you mean {meant}?" if meant else "docs/definitions.md lists those that it can"
            raise ExpressionError(f"a condition cannot call this function; {remedy}", call.start())
    exp = syntax()
    refused = (
        exp.Query,
        exp.Table,
        exp.Dot,
        exp.Window,
        exp.Lambda,
        exp.Placeholder,
        exp.Parameter,
        exp.Collate,
    )
    for node in _parsed(text).walk():
        if node.depth > _DEEPEST:
            raise ExpressionError("this SQL is nested too deeply")
        if (
            isinstance(node, (*refused, exp.Alias, exp.Order, exp.Tuple, exp.Command, exp.ObjectIdentifier))
            or (isinstance(node, exp.Column) and (node.table or "start" not in node.this.meta))
            or (isinstance(node, exp.In) and not node.expressions)
            or (isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count))
            or (isinstance(node, exp.Cast) and not _is_plain_type(node.to))
            or (is_previous(node) and len(node.expressions) != 1)
        ):
            raise ExpressionError(
                f"a condition is about this table's own columns, and cannot have {node.sql('duckdb')}"
            )


def given_condition(keyword: str, text: str) -> Expression:
    """Check the SQL of an option, or of a rules file's setting, about one row."""
    try:
        return Expression.of(text)
    except ExpressionError as error:
        raise InputError(f"cannot take {option(keyword, text)}: {error}") from None
