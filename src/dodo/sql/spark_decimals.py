"""Spark's decimals have 38 digits. Where a result's type would need more, it rounds without a word."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from dodo.errors import InputError
from dodo.notation.names import name_list
from dodo.sql.expression import syntax

Digits = tuple[int, int]  # before and after the point
INTEGER_DIGITS = 20, 0
_MOST, _KEPT_PLACES = 38, 6  # a sum or a product keeps so many places, and gives up digits before the point


def require_no_rounding(tree: Any, columns: Mapping[str, Digits]) -> None:
    """Refuse SQL whose decimals Spark would round. A literal that a comparison would round becomes a float.

    Each node learns whether its first operand `is_float`.
    """
    _digits(tree, columns)


def _digits(node: Any, columns: Mapping[str, Digits]) -> Digits | None:
    """Return the most digits that Spark gives a node's type, or None if that is no decimal or integer."""
    exp = syntax()
    if isinstance(node, exp.Column):
        return columns.get(node.name)
    if node.is_number:
        _, digits, exponent = Decimal(node.to_py()).as_tuple()
        return None if "e" in node.sql().lower() else (max(0, len(digits) + int(exponent)), -int(exponent))
    operands = [*node.iter_expressions()]
    found = [_digits(one, columns) for one in operands]
    node.meta["is_float"] = found[:1] == [None]
    if isinstance(node, exp.Round) and not found[0]:
        return None
    if isinstance(node, exp.Cast) and node.to.is_type("decimal"):
        precision, places, *_ = *([int(one.name) for one in node.to.expressions] or [18, 3]), 0
        return precision - places, places
    known = [one for one in found if one]
    if not known or isinstance(node, exp.Div | exp.Avg | exp.Sqrt | exp.Ln | exp.Log | exp.Exp | exp.Pow):
        return None
    if isinstance(node, exp.Count | exp.IntDiv):
        return INTEGER_DIGITS
    if isinstance(node, exp.Coalesce | exp.Greatest | exp.Least | exp.Mod) and None in found:
        return None
    whole, places = map(max, zip(*known, strict=True))
    if isinstance(node, exp.Add | exp.Sub | exp.Mul):
        if len(known) < 2:
            return None
        wholes = [one + 2 * (one == INTEGER_DIGITS[0]) for one, _ in known]  # `Translation` widens integers
        whole = 1 + (sum(wholes) if isinstance(node, exp.Mul) else max(wholes))
        places = sum(one for _, one in known) if isinstance(node, exp.Mul) else places
        whole = min(whole, _MOST - places) if places <= _KEPT_PLACES else whole
    elif isinstance(node, exp.Sum):
        whole = min(whole + 12, _MOST - places)
    if whole + places > _MOST:
        fractions = [one for one in operands if one.is_number and not one.is_int]
        if not (isinstance(node, exp.Predicate) and fractions):
            names = name_list([*dict.fromkeys(one.name for one in node.find_all(exp.Column))])
            raise InputError(
                f"Spark would round the decimals of {names}, which need more than {_MOST} digits together; "
                "cast them to decimals of fewer digits in the DataFrame"
            )
        for one in fractions:
            one.replace(exp.cast(one.copy(), "double"))
    if isinstance(node, exp.Cast):
        return INTEGER_DIGITS if node.to.is_type(*exp.DataType.INTEGER_TYPES) else None
    return None if isinstance(node, exp.Predicate) else (whole, places)
