"""A rule's *vote* is the rows that it doubts, the columns that may be at fault, and the rows it confirms."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import IntEnum

import numpy as np

from dodo.checks.in_memory import chosen_rows
from dodo.evidence.measure import PER_VIOLATION
from dodo.findings.conditions.counters import CounterFact
from dodo.findings.conditions.formulas import FormulaFact
from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.facts import Fact, OrderFact
from dodo.findings.majorities import Majorities, majorities
from dodo.findings.roles import label_rank
from dodo.findings.short_list import Law, Laws
from dodo.kernels.arrays import BoolArray
from dodo.kinds.order.sides import Relation
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers

_MOST_WORK, _FEWEST_VOTERS, _MOST_VOTERS = 1 << 22, 8, 400  # the work is rows times dependencies
_ALIKE, _LONGEST_TEXT, _MOST_SPELLINGS = 0.75, 400, 2000
_RARER = 4  # times, than the value that it misspells
_REPEATS = 5  # of a misspelling in a column that is nearly constant
_NEARLY_CONSTANT = 0.8  # of the rows


class Reason(IntEnum):
    """Why a rule points at a column. A greater one decides between columns that the rules doubt equally."""

    NAMED = 0
    DEPENDENT = 1
    OUT_OF_RANGE = 2
    CERTAIN = 3  # a misspelling, an empty cell or a break in a series, which no other column explains


@dataclass(frozen=True)
class Vote:
    rule: str
    fact: Fact
    rows: Numbers  # that it doubts, ascending
    reasons: dict[int, Numbers]  # for each column that may be at fault, a `Reason` for each of those rows
    confirmed: BoolArray | None  # for each row of the table
    counts: Majorities | None = field(default=None, repr=False)


def votes(laws: Laws) -> Iterator[Vote]:
    """Yield the votes of the laws, and of the best dependencies that are not listed."""
    table = laws.table
    listed = {(tuple(sorted(by)), one): law for law in laws.laws for by, one in law.fact.dependencies()}
    facts = {(fact.context, fact.right): fact for fact in laws.dependencies if fact.expected}
    facts |= {
        key: OrderFact(key[0], None, Relation.ORDERS, key[1], expected=law.fact.expected)
        for key, law in listed.items()
        if not law.fact.compatible
    }
    best = sorted(
        facts, key=lambda key: (key not in listed, PER_VIOLATION * facts[key].violations - facts[key].expected)
    )
    for key in best[: min(_MOST_VOTERS, max(_FEWEST_VOTERS, _MOST_WORK // table.rows))]:
        law = listed.get(key)
        yield _of_dependency(table, facts[key], law if law and not law.rule.warn else None)
    for position, column in enumerate(table.columns):
        is_text = column.type == "text" and 1 < column.distinct < table.rows / 4
        if is_text and np.bincount(table.ranks[:, position]).max() >= _NEARLY_CONSTANT * table.rows:
            yield _of_dependency(table, OrderFact((), None, Relation.ORDERS, position), None)
    values = ColumnValues(table)
    for law in laws.laws:
        if not law.rule.warn and (vote := _of_law(values, law)):
            yield vote


def _of_dependency(table: RankedTable, fact: OrderFact, law: Law | None) -> Vote:
    """One that is not listed doubts only what looks like a slip, and a dirty one only a misspelling."""
    counts = majorities(table, fact.context, fact.right)
    is_supported = fact.expected > PER_VIOLATION * fact.violations
    is_label = all(label_rank(table.columns[one]) < 2 for one in fact.context)
    is_clear = ~counts.is_tie & (counts.most > 1)
    is_certain = _misspelled(table, fact.right, counts, is_clear & ~counts.is_null)
    if not fact.context:
        is_certain &= counts.own <= _REPEATS
    elif is_label and 2 * table.columns[fact.right].nulls <= table.rows:
        is_certain |= (
            counts.is_null & is_clear & (2 * counts.most > counts.filled) & (counts.own <= counts.filled)
        )
    if law:
        is_doubted = is_certain | ~counts.is_null
    elif is_supported and is_label and not fact.is_loose and counts.is_scattered:
        is_doubted = is_certain | (~counts.is_null & counts.is_rare)
    else:
        is_doubted = is_certain
    reasons = {one: np.full(is_doubted.sum(), Reason.NAMED) for one in fact.context}
    reasons[fact.right] = np.where(is_certain[is_doubted], Reason.CERTAIN, Reason.DEPENDENT)
    rule = str(law.rule if law else fact.body(table.names))
    return Vote(rule, fact, counts.rows[is_doubted], reasons, counts.agrees if is_supported else None, counts)


def _misspelled(table: RankedTable, position: int, counts: Majorities, is_tried: BoolArray) -> BoolArray:
    """Say for each row whether its text is rare, and nearly that of its group's majority."""
    texts = table.values[position]
    if table.columns[position].type != "text" or texts is None or not is_tried.any():
        return np.zeros(len(is_tried), bool)
    ranks = table.ranks[:, position]
    own, usual, frequencies = ranks[counts.rows], ranks[counts.example], np.bincount(ranks)
    is_tried = is_tried & (_RARER * frequencies[own] <= frequencies[usual])
    pairs, pair_of = np.unique(np.stack([own, usual])[:, is_tried], axis=1, return_inverse=True)
    are_alike = np.zeros(pairs.shape[1], bool)
    are_alike[:_MOST_SPELLINGS] = [*map(_are_alike, *(texts.gather(side[:_MOST_SPELLINGS]) for side in pairs))]
    is_tried[is_tried] = are_alike[pair_of.ravel()]
    return is_tried


def _are_alike(one: object, other: object) -> bool:
    """Say whether two texts differ as by a typo. Other digits make another number, and no typo."""
    one, other = (str(text)[:_LONGEST_TEXT].casefold() for text in (one, other))
    changes = [pair for pair in zip(one, other, strict=False) if pair[0] != pair[1]]
    if [c for c in one if not c.isdigit()] == [c for c in other if not c.isdigit()] and one != other:
        return False
    if len(one) == len(other) > 1 and len(changes) <= max(1, (1 - _ALIKE) * len(one)):
        return True
    return SequenceMatcher(None, one, other, autojunk=False).ratio() > _ALIKE


def _of_law(values: ColumnValues, law: Law) -> Vote | None:
    """A rule about values doubts all its columns alike, but for one whose value no good row comes near."""
    table, fact, rows = values.table, law.fact, law.found.rows
    if isinstance(fact, CounterFact):
        rows = np.array(fact.typos, np.int64)
        return Vote(str(law.rule), fact, rows, {fact.terms[0]: np.full(len(rows), Reason.CERTAIN)}, None)
    if not (isinstance(fact, FormulaFact) or ((fact.compatible or fact.below) and not fact.is_loose)):
        return None
    confirmed = np.zeros(table.rows, bool)
    confirmed[slice(None) if (filled := chosen_rows(table, law.rule)) is None else filled] = True
    confirmed[rows] = False
    reasons = {}
    for position in sorted(fact.guarded - {*fact.grouping}) if len(rows) else ():
        ranks = table.ranks[:, position]
        is_outside = (ranks[rows] < ranks[confirmed].min()) | (ranks[rows] > ranks[confirmed].max())
        reasons[position] = np.where(is_outside, Reason.OUT_OF_RANGE, Reason.NAMED)
    # A comparison holds for half of all wrong values, so it confirms nothing.
    return Vote(str(law.rule), fact, rows, reasons, None if fact.below else confirmed)
