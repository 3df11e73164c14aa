"""The SQL in a rule: an expression over the table's own columns, in DuckDB's dialect. sqlglot parses it.

Rules files come from other people. So an expression may call only the functions that are listed below, and an
engine gets SQL that is written anew from the parsed tree, never the text itself.
"""

import difflib
import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

from dodo.errors import InputError
from dodo.notation.names import QUOTED_NAME, json_text, own_spelling, printable
from dodo.notation.tokens import Tokens, without_strings
from dodo.option_names import option

AGGREGATES = {"count", "sum", "min", "max", "avg", "count_if", "bool_and", "bool_or"}
_OF_TIMES = {
    *("date", "year", "quarter", "month", "week", "day", "dayofweek", "isodow", "dayofyear", "hour", "minute"),
    *("second", "extract", "date_part", "date_trunc", "date_diff", "datediff", "last_day", "make_date"),
    *("epoch", "strftime", "strptime", "today", "now"),
}
FUNCTIONS = {
    *("abs", "ceil", "ceiling", "floor", "round", "sign", "sqrt", "exp", "ln", "log10", "pow", "power", "mod"),
    *("coalesce", "ifnull", "nullif", "if", "greatest", "least", "cast", "try_cast", "isinf"),
    *("length", "lower", "upper", "trim", "ltrim", "rtrim", "left", "right", "substr", "substring", "concat"),
    *("replace", "contains", "starts_with", "ends_with", "split_part", "regexp_matches", "regexp_full_match"),
    *_OF_TIMES,
}
# These stand before a bracket too, and call nothing.
_WORDS = {
    *("and", "or", "not", "in", "between", "case", "when", "then", "else", "like", "ilike", "from", "distinct"),
    *("filter", "where", "interval", "decimal", "numeric", "varchar", "is"),
}
# sqlglot takes these for columns in some places, but it or the notation does not in others.
_RESERVED = {
    *("order", "where", "within", "skip", "except", "warn", "unique", "end", "from", "to", "group"),
    *("asc", "desc", "nulls", "if", "interval", "lambda"),
}
_MEANT = {
    "lag": "previous(x)",
    "prev": "previous(x)",
    "lead": "previous(x) with order by ... desc",
    "len": "length",
    "isnan": "x is null, since NaN is read as null",
}
_QUOTED = re.compile(rf"""'[^']*'|{QUOTED_NAME}|"[^"]*["]""")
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
            expression = cls.of(text, looks_at_other_rows=looks_at_other_rows)
        except ExpressionError as error:
            tokens.fail_at(str(error), start + error.offset)
        if not _may_be_true(_parsed(expression.text)):
            tokens.fail_at(
                "a condition is true or false, as in fare >= 0; an order rule is written with ->, <-> or ~",
                start,
            )
        return expression

    @classmethod
    def of(cls, text: str, *, looks_at_other_rows: bool = False) -> Self:
        """Check a text. `looks_at_other_rows` allows `previous` and aggregates."""
        _require_allowed(text, looks_at_other_rows)
        tidy = re.sub(rf"({_QUOTED.pattern})|(?:\s|--[^\n]*)+", lambda match: match[1] or " ", text).strip()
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
        of_text = (exp.Like, exp.ILike, exp.RegexpLike, exp.RegexpFullMatch, exp.Length, exp.Lower, exp.Upper)
        of_parts = (
            exp.Left,
            exp.Right,
            exp.Substring,
            exp.StartsWith,
            exp.EndsWith,
            exp.Contains,
            exp.SplitPart,
        )
        to_text = (exp.Trim, exp.Replace, exp.Concat, exp.DPipe, exp.Cast)
        return self._columns(lambda user: not isinstance(user, (*matching, *of_text, *of_parts, *to_text)))

    @property
    def assumes_utc(self) -> bool:
        """Whether it looks at the calendar or the hour, but never asks what day or time it is."""
        exp, code = syntax(), without_strings(self.text).lower()
        if re.search(r"\b(?:(?:now|today) ?\(|current_(?:date|time)|localtime)", code):
            return False
        calls = {*re.findall(r"(\w+) ?\(", code)} & _OF_TIMES - {"epoch"}
        return bool(calls) or any(
            isinstance(node, exp.Cast)
            or (isinstance(node, exp.Interval) and re.search("(?i)day|week|month|quarter|year", node.sql()))
            or (node.is_string and re.match(r"\d{4}-", node.name))
            for node in _parsed(self.text).walk()
        )

    def spelled(self, known: Collection[str]) -> Self:
        """Match its names to the table's, in any letter case, as SQL does."""
        written = sorted({column.name for column in _parsed(self.text).find_all(syntax().Column)})
        return replace(self, spellings=tuple((name, own_spelling(name, known)) for name in written))

    def _columns(self, is_wanted_by: Any) -> list[str]:
        exp, spelled, names = syntax(), dict(self.spellings), []
        for column in sorted(_parsed(self.text).find_all(exp.Column), key=lambda one: one.this.meta["start"]):
            user = column.parent
            while isinstance(user, exp.Paren | exp.Coalesce) or is_previous(user):
                user = user.parent
            if is_wanted_by(user):
                names.append(spelled.get(column.name, column.name))
        return [*dict.fromkeys(names)]


def _may_be_true(node: Any) -> bool:
    """Say whether a node may be a boolean. DuckDB would take any number but zero for true."""
    exp = syntax()
    if isinstance(node, exp.Paren | exp.Not | exp.And | exp.Or | exp.Coalesce) or is_previous(node):
        return all(map(_may_be_true, node.iter_expressions()))
    if isinstance(node, exp.Cast):
        return bool(node.to.is_type("boolean"))
    tests = (exp.Predicate, exp.Escape, exp.RegexpLike, exp.RegexpFullMatch, exp.IsInf)
    of_parts = (exp.StartsWith, exp.EndsWith, exp.Contains)
    values = (exp.Column, exp.Boolean, exp.Case, exp.If, exp.LogicalAnd, exp.LogicalOr, exp.Filter)
    return isinstance(node, (*tests, *of_parts, *values))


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
    if "\\" in name or not name.isprintable():
        return json_text(name)
    with suppress(ExpressionError):
        texts = (f"{name} - 1 = {name}", f"{name} is null")
        is_word = name.isidentifier() and name.lower() not in _RESERVED
        if is_word and all(Expression.of(text).columns == [name] for text in texts):
            return name
    return '"' + name.replace('"', '""') + '"'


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
    """Parse SQL. A name with a backslash is a JSON string, as in the rest of a rule."""
    import sqlglot

    exp = syntax()
    plain = _QUOTED.sub(lambda one: re.sub(r"\\.", "__", one[0]) if one[0][0] == '"' else one[0], text)
    try:
        tree = exp.paren(sqlglot.parse_one(plain, "duckdb", into=exp.Condition), copy=False)
    except sqlglot.ParseError as error:
        where = (error.errors or [{}])[0]
        offset = max(0, (where.get("col") or 0) - len(where.get("highlight") or ""))
        raise ExpressionError("this is no rule that DODO knows, and no condition in SQL", offset) from None
    except sqlglot.TokenError:
        raise ExpressionError("a quote is not closed", max(text.rfind("'"), text.rfind('"'))) from None
    except (RecursionError, ValueError, IndexError, AttributeError, TypeError):
        raise ExpressionError("this SQL is malformed, or nested too deeply") from None
    for name in tree.find_all(exp.Identifier):
        start = name.meta.get("start", 0)
        if "\\" in (written := text[start : name.meta.get("end", -1) + 1]):
            try:
                name.set("this", json.loads(written))
            except ValueError:
                raise ExpressionError("write a backslash in a name as \\\\", start) from None
    return tree


def _require_allowed(text: str, looks_at_other_rows: bool) -> None:
    code = without_strings(text)
    if not code.strip() or len(text) > _LONGEST:
        raise ExpressionError(
            f"expected a condition in SQL of at most {_LONGEST:,} characters, such as fare >= 0"
        )
    for pattern, problem in (
        (r"(?i)\b(?:select|exists|any|all|values|pivot)\b(?=\s*\(|\s+[\w*\"'])|\(\s*from\b", _OTHER_TABLES),
        (r"(?i)\bover\s*\(", "write no window: the context gives the groups, and previous(x) the row before"),
        (r"(?i)(?<![^\W\d])e'", "write a text in plain 'single quotes', without an e before them"),
        (r"\b\d{4}-\d\d-\d\d\b", "SQL would subtract these numbers; put a date in 'single quotes'"),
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
            meant = _MEANT.get(name) or next(iter(near), None)
            remedy = f"did you mean {meant}?" if meant else "docs/definitions.md lists those that it can"
            raise ExpressionError(f"a condition cannot call this function; {remedy}", call.start())
    for node in _parsed(text).walk():
        if fault := _fault(node):
            starts = (one.meta["start"] for one in node.walk() if "start" in one.meta)
            raise ExpressionError(fault, min(starts, default=0))


def _fault(node: Any) -> str | None:
    """Say why an expression cannot have this node."""
    exp = syntax()
    comparisons = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE)
    if node.depth > _DEEPEST:
        return "this SQL is nested too deeply"
    if isinstance(node, comparisons) and isinstance(node.parent, comparisons):
        return "comparisons cannot be chained; join them with and, as in a < b and b < c"
    if is_previous(node) and (len(node.expressions) != 1 or isinstance(node.expressions[0], exp.Distinct)):
        return "previous takes one value; two rows back is previous(previous(x))"
    if (is_aggregate(node) or isinstance(node, exp.Distinct)) and len([*node.iter_expressions()]) > 1:
        return "an aggregate takes one value; greatest and least take several"
    if isinstance(node, exp.Filter) and not (is_aggregate(node.this) and node.this.this):
        return "filter goes with an aggregate, as in count(*) filter (where fare > 0)"
    if isinstance(node, exp.CurrentUser | exp.SessionUser | exp.CurrentCatalog | exp.CurrentRole):
        return 'a condition cannot ask about the session; a column of this name needs "double quotes"'
    elsewhere = (exp.Query, exp.Table, exp.Dot, exp.Window, exp.Placeholder, exp.Parameter, exp.Command)
    no_values = (exp.Lambda, exp.Collate, exp.Alias, exp.Order, exp.Tuple, exp.ObjectIdentifier)
    if (
        isinstance(node, (*elsewhere, *no_values, exp.ByteString, exp.UnicodeString, exp.JSONExtract))
        or (isinstance(node, exp.Anonymous) and node.name.lower() not in (*FUNCTIONS, "previous"))
        or (isinstance(node, exp.Column) and (node.table or "start" not in node.this.meta))
        or (isinstance(node, exp.In) and not node.expressions)
        or (isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count))
        or (isinstance(node, exp.Cast) and not _is_plain_type(node.to))
    ):
        return f"a condition is about this table's own columns, and cannot have {printable(node.sql('duckdb'))}"
    return None


def given_condition(keyword: str, text: str) -> Expression:
    """Check the SQL of an option, or of a rules file's setting, about one row."""

    def respelled(match: re.Match[str]) -> str:  # here a backslash in a name is one, as in SQL
        return sql_name(match[1].replace('""', '"')) if "\\" in (match[1] or "") else match[0]

    try:
        return Expression.of(re.sub(r"""'[^']*'|--[^\n]*|"((?:[^"]|"")*)["]""", respelled, text))
    except ExpressionError as error:
        raise InputError(f"cannot take {option(keyword, text)}: {error}") from None
