"""A column without repeats is a key only if its values would repeat by chance.

Measurements seldom repeat, and that proves nothing. So the evidence looks at the values, which the search
does not see: how many repeats would there be if each row drew its value at random from their range?
"""

import math

import polars as pl

from dodo.evidence.measure import Evidence
from dodo.findings.all_rows import AllRows
from dodo.findings.facts import KeyFact
from dodo.tables.joint_order import steps_in_range, value_range
from dodo.tables.ranked import RankedTable
from dodo.tables.scale import nearest_floats

_GENERATED_LENGTH = 6  # characters, from which codes of one length count as generated
_SAMPLE = 1 << 16  # texts


def single_keys(all_rows: AllRows, evidence: Evidence, growth: int) -> list[KeyFact]:
    """Return the supported keys of one column. The evidence is about one row in `growth`."""
    facts, table, rows = [], all_rows.table, all_rows.rows
    for position, column in enumerate(table.columns):
        repeats = rows - column.distinct
        if not all_rows.is_in_memory:
            partition = evidence.for_context((position,)).partition((position,))
            repeats = growth * (len(partition.rows) - partition.groups)
        if not all_rows.nulls[position] and evidence.supports(1, repeats, rows):
            choices = _choices(table, position, rows - repeats)
            expected = int(rows + choices * math.expm1(-rows / choices)) if choices else 0
            if evidence.supports(1, repeats, expected):
                facts.append(KeyFact((position,), violations=repeats, expected=expected))
    return facts


def _choices(table: RankedTable, position: int, distinct: int) -> float | None:
    """Return how many values a row could have drawn, or None for a column that has no such number."""
    column, values = table.columns[position], table.values[position]
    if column.type in ("integer", "date", "timestamp"):
        return steps_in_range(table, position)
    if column.type == "number" and (bounds := value_range(table, position)) and _are_whole(table, position):
        return float(bounds[1] - bounds[0] + 1)
    if column.type != "text" or values is None:
        return None
    texts = values.head(_SAMPLE).cast(pl.String)
    lengths = texts.str.len_chars()
    if texts.str.contains(r"\s").any() or not texts.str.contains("[0-9]").all():
        return None
    if lengths.n_unique() == 1 and lengths[0] >= _GENERATED_LENGTH:
        return distinct
    # Other codes are taken to choose their last character freely.
    return texts.str.head(-1).n_unique() * texts.str.tail(1).n_unique() * distinct / len(texts)


def _are_whole(table: RankedTable, position: int) -> bool:
    """Say whether numbers are integers that were written as floats, such as 1001.0."""
    scale = table.scales[position]
    if scale is None or scale.keys is None:
        return False
    floats = nearest_floats(scale.keys, scale.exponent)
    return bool((floats == floats.floor()).all())
