"""An axis places values from 0 to 1. Its ticks are some of those values, each at its own place."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from dodo.findings.conditions.numbers import ColumnValues, Floats
from dodo.notation.items import Item
from dodo.reports.html import markup
from dodo.tables.joint_order import dense_ranks, joint_ranks
from dodo.tables.row_keys import Numbers, RowKeys
from dodo.tables.values import value_text

_LEAST_SPREAD = 0.1  # of an axis, which nine in ten of its different values must span
_BETWEEN_TICKS = 0.3
_LONGEST_LABEL, _LONGEST_TITLE = 36, 300


class Axis(NamedTuple):
    title: str  # this and the labels are HTML
    shares: Floats  # for each row that is plotted
    ticks: list[tuple[float, str]]
    is_to_scale: bool


def column_axis(values: ColumnValues, items: tuple[Item, ...], rows: Numbers) -> Axis:
    """Place rows by some columns."""
    title = ", ".join("row number" if item.column is None else markup.name(item.column) for item in items)

    def label(index: int) -> str:
        row = int(rows[index])
        return ", ".join(markup.value(values.table, item.column, row, length=_LONGEST_LABEL) for item in items)

    numbers = _numbers(values, items[0], rows) if len(items) == 1 else None
    return _axis(title, RowKeys(values.table, rows).of(items)[0], numbers, label)


def compared_axes(values: ColumnValues, one: Item, other: Item, rows: Numbers) -> list[Axis]:
    """Place rows by two columns, on one scale."""
    table, names = values.table, [str(one.column), str(other.column)]
    positions = [table.positions[name] for name in names]
    scales = joint_ranks(table, positions)
    keys = np.concatenate([scale[table.ranks[rows, at]] for scale, at in zip(scales, positions, strict=True)])
    first, second = _numbers(values, one, rows), _numbers(values, other, rows)

    def label(index: int) -> str:
        side, place = divmod(index, len(rows))
        return markup.value(table, names[side], int(rows[place]), length=_LONGEST_LABEL)

    numbers = None if first is None or second is None else np.concatenate([first, second])
    return _halves(_axis("", keys, numbers, label), [*map(markup.name, names)])


def computed_axes(titles: list[str], sides: list[pl.Series]) -> list[Axis]:
    """Place the values of two expressions of one type, which are numbers or times, on one scale."""
    both = pl.concat(sides)
    numbers = (both if both.dtype.is_numeric() else both.to_physical()).cast(pl.Float64).to_numpy()
    axis = _axis("", dense_ranks(both), numbers, lambda index: markup.text(computed_text(both, index)))
    return _halves(
        axis,
        [f"<code>{markup.text(markup.shortened(title, length=_LONGEST_TITLE))}</code>" for title in titles],
    )


def computed_text(values: pl.Series, index: int) -> str:
    """Write a computed value, without the digits that only come from floats."""
    if values.dtype.is_float() and values[index] is not None:
        return f"{values[index]:.10g}"
    return value_text(values, index) or "missing"


def _numbers(values: ColumnValues, item: Item, rows: Numbers) -> Floats | None:
    if item.column is None:
        return np.asarray(values.table.origin.numbers(rows), np.float64)
    position = values.table.positions[item.column]
    return values.at(position, rows) if position in values.usable else None


def _axis(title: str, keys: Numbers, numbers: Floats | None, label: Callable[[int], str]) -> Axis:
    """Place values to scale if they are numbers or times that no outlier squeezes, or else evenly."""
    _, firsts, ranks = np.unique(keys, return_index=True, return_inverse=True)
    places, is_to_scale = np.arange(len(firsts), dtype=np.float64), False
    if numbers is not None and np.isfinite(own := numbers[firsts]).all() and (np.diff(own) > 0).all():
        low, high = np.quantile(own, [0.05, 0.95], method="nearest")
        if is_to_scale := bool(high - low >= _LEAST_SPREAD * np.ptp(own)):
            places = own - own[0]
    shares = places / places[-1] if len(places) > 1 else np.array([0.5])
    middle = int(np.abs(shares - 0.5).argmin())
    ticks = {0, len(shares) - 1, *([middle] if _BETWEEN_TICKS <= shares[middle] <= 1 - _BETWEEN_TICKS else [])}
    labelled = [(float(shares[one]), label(int(firsts[one]))) for one in sorted(ticks)]
    return Axis(title, shares[ranks], labelled, is_to_scale or len(firsts) < 3)


def _halves(axis: Axis, titles: list[str]) -> list[Axis]:
    halves = zip(titles, np.split(axis.shares, 2), strict=True)
    return [axis._replace(title=title, shares=shares) for title, shares in halves]
