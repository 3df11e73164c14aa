"""A condition is SQL that a user wrote to choose rows. A database evaluates it, and DODO only looks it over."""

from contextlib import suppress
from itertools import accumulate
from typing import Any

from dodo.errors import InputError
from dodo.option_names import option
from dodo.sql.dialects import Dialect


def bracketed(keyword: str, condition: str, dialect: Dialect) -> str:
    """Return the condition of an option in brackets, and refuse text that would not stay within them."""
    kinds = [token.token_type.name for token in _tokens(condition, dialect)]
    depths = [*accumulate((kind == "L_PAREN") - (kind == "R_PAREN") for kind in kinds)]
    if not kinds or "SEMICOLON" in kinds or min(depths) < 0 or depths[-1]:
        raise InputError(
            f"{option(keyword, condition)} is not one condition in SQL, such as day >= '2025-03-01'; "
            "check its quotes and brackets"
        )
    return f"({condition}\n)"  # it may end in a comment


def words_of(condition: str, dialect: Dialect) -> set[str]:
    """Return, casefolded, every word of a condition that could be the name of a column."""
    return {one.text.casefold() for one in _tokens(condition, dialect) if one.token_type.name != "STRING"}


def conjuncts(condition: str, dialect: Dialect) -> list[str]:
    """Return the parts that AND joins, in the user's own words, or else the whole condition."""
    parts, start, depth, awaited = [], 0, 0, 0
    for token in _tokens(condition, dialect):
        kind = token.token_type.name
        depth += (kind in ("L_PAREN", "L_BRACKET", "CASE")) - (kind in ("R_PAREN", "R_BRACKET", "END"))
        if depth < 0 or (not depth and kind == "OR"):
            return [condition]
        if not depth and kind == "BETWEEN":
            awaited += 1
        elif not depth and kind == "AND" and awaited:
            awaited -= 1
        elif not depth and kind == "AND":
            parts.append(condition[start : token.start])
            start = token.end + 1
    return [*parts, condition[start:]]


def _tokens(condition: str, dialect: Dialect) -> list[Any]:
    import sqlglot

    with suppress(sqlglot.TokenError):
        return sqlglot.tokenize(condition, dialect.name)
    return []
