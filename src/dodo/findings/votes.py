"""A rule's *vote* is the rows that it doubts, the columns that may be at fault, and the rows it confirms."""

from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import IntEnum

import numpy as np

from dodo.checks.in_memory import chosen_rows
from dodo.evidence.measure import PER_VIOLATION
from dodo.findings.conditions.counters import CounterFact
from dodo.findings.conditions.formulas import FormulaFact
from dodo.findings.conditions.numbers import ColumnValues, Floats
from dodo.findings.conditions.steps import Series, Steps, in_time_order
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
_MOST_STRAYS = 100
_REPEATS = 5  # of a misspelling in a column that is nearly constant
_NEARLY_CONSTANT = 0.8  # of the rows


class Reason(IntEnum):
    """Why a rule points at a column. A greater one decides between columns that the rules doubt equally."""

    NAMED = 0
    MENDS = 1  # another value there would mend the row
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
    likely: dict[int, Floats] = field(default_factory=dict)  # for each column and row, what a formula gives


def votes(laws: Laws) -> list[Vote]:
    """Return the votes of the laws, and of the best dependencies that are not listed."""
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
    cast, confirming = [], []
    for key in best[: min(_MOST_VOTERS, max(_FEWEST_VOTERS, _MOST_WORK // table.rows))]:
        law, fact = listed.get(key), facts[key]
        may_slip = law.violations if law else fact.violations and not fact.is_loose
        may_be_misspelled = (law or fact).violations and _has_rare_texts(table, fact.right)
        if may_slip or may_be_misspelled or table.columns[fact.right].nulls:
            cast.append(_of_dependency(table, fact, law if law and not law.rule.warn else None))
        elif len(fact.context) == 1:
            confirming.append((fact, (law or fact).violations))
    for position, column in enumerate(table.columns):
        if column.type == "text" and 1 < column.distinct < table.rows / 4:
            counts = np.bincount(table.ranks[:, position])
            if counts.max() >= _NEARLY_CONSTANT * table.rows and counts.min() <= _REPEATS:
                cast.append(_of_dependency(table, OrderFact((), None, Relation.ORDERS, position), None))
    values = ColumnValues(table)
    cast += filter(None, (_of_law(values, law) for law in laws.laws if not law.rule.warn))
    if any(len(vote.rows) for vote in cast):  # or else there is nothing to confirm
        cast += (_of_dependency(table, one, None) if bad else _of_exact(table, one) for one, bad in confirming)
    return cast


def _has_rare_texts(table: RankedTable, position: int) -> bool:
    if table.columns[position].type != "text":
        return False
    counts = np.bincount(table.ranks[:, position])
    return bool(_RARER * counts.min() <= counts.max())


def _of_exact(table: RankedTable, fact: OrderFact) -> Vote:
    """An exact dependency on one column doubts no row, and confirms each that is not alone in its group."""
    ranks = table.ranks[:, fact.context[0]]
    is_confirmed = (np.bincount(ranks) > 1)[ranks] & (ranks != table.null_ranks[fact.context[0]])
    return Vote("", fact, np.empty(0, np.int64), {}, is_confirmed)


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
        # An order rule settles a tie better, by the rows around it.
        is_doubted = is_certain | (~counts.is_null & ~(counts.is_tie & bool(law.fact.compatible)))
    elif is_supported and is_label and not fact.is_loose and counts.is_scattered:
        is_doubted = is_certain | (~counts.is_null & counts.is_rare)
    else:
        is_doubted = is_certain
    reasons = {one: np.full(is_doubted.sum(), Reason.NAMED) for one in fact.context}
    reasons[fact.right] = np.where(is_certain[is_doubted], Reason.CERTAIN, Reason.MENDS)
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
    if not (isinstance(fact, FormulaFact) or fact.compatible or fact.below):
        return None
    confirmed = np.zeros(table.rows, bool)
    confirmed[slice(None) if (filled := chosen_rows(table, law.rule)) is None else filled] = True
    confirmed[rows] = False
    if isinstance(fact, FormulaFact) and len(rows):
        return _of_formula(values, law, fact, confirmed)
    reasons = {one: _by_range(table, one, rows, confirmed) for one in fact.guarded - {*fact.grouping}}
    # A comparison holds for half of all wrong values, so it confirms nothing.
    return Vote(str(law.rule), fact, rows, reasons, None if fact.below else confirmed)


def _by_range(table: RankedTable, position: int, rows: Numbers, confirmed: BoolArray) -> Numbers:
    if not len(rows):
        return rows
    ranks = table.ranks[:, position]
    is_outside = (ranks[rows] < ranks[confirmed].min()) | (ranks[rows] > ranks[confirmed].max())
    return np.where(is_outside, Reason.OUT_OF_RANGE, Reason.NAMED)


def _of_formula(values: ColumnValues, law: Law, fact: FormulaFact, confirmed: BoolArray) -> Vote:
    """A formula prefers the columns that some usual value would mend."""
    table, formula, rows = values.table, fact.formula, law.found.rows
    cells, start = {one: values.at(one, rows) for one in fact.terms}, np.zeros(len(rows))
    slack, is_undone = float(fact.within or 0) + float(values.unit(formula.result)) / 1000, start != 0
    reasons, likely = {}, {}
    with np.errstate(all="ignore"):
        if formula.is_running:
            rows, start, is_undone = _bad_steps(values, fact, rows, slack)
            cells = {one: values.at(one, rows) for one in fact.terms}
            cells[formula.result] -= start
        for one in fact.terms:
            unit, usual = float(values.unit(one)), values.by_rank(one)[table.ranks[confirmed, one]]
            mended = cells | {one: np.round(formula.solved(one, cells) / unit) * unit}
            likely[one] = mended[one] + (start if one == formula.result else 0)
            fits = np.abs(mended[formula.result] - formula.right_side(mended)) <= max(slack, 1e-9)
            fits &= (likely[one] >= np.nanmin(usual)) & (likely[one] <= np.nanmax(usual))
            reasons[one] = np.maximum(_by_range(table, one, rows, confirmed), np.where(fits, Reason.MENDS, 0))
    if formula.is_running:  # the next step either confirms the total, or undoes its error
        reasons[formula.result] = np.where(is_undone, Reason.CERTAIN, Reason.NAMED)
    return Vote(str(law.rule), fact, rows, reasons, confirmed, likely=likely)


def _bad_steps(
    values: ColumnValues, fact: FormulaFact, rows: Numbers, slack: float
) -> tuple[Numbers, Floats, BoolArray]:
    """Return the rows that break a running total, the total before each, and whether the next row undoes it.

    Such a next row is left out, since it is right. So is one that only lacks a row that a misspelt label has
    put into a group of its own.
    """
    time = tuple(one for one in fact.order if one is not None)
    steps = Steps(values, Series(fact.context, time, is_clock=False), in_time_order(values.table, time))
    cells, formula = {one: steps.of(one) for one in fact.terms}, fact.formula
    before = steps.before(cells[formula.result])
    error = np.where(
        np.isin(steps.rows, rows), cells[formula.result] - before - formula.right_side(cells), np.nan
    )
    is_undone = np.abs(error + steps.after(error)) <= 2 * slack
    is_alone = ~steps.is_step & ~np.roll(steps.is_step, -1)
    strays = formula.right_side(cells)[is_alone][:_MOST_STRAYS]
    is_explained = np.array([(np.abs(strays - one) <= slack).any() for one in error[~np.isnan(error)]], bool)
    error[np.flatnonzero(~np.isnan(error))[is_explained]] = np.nan
    kept = np.flatnonzero(~np.isnan(error) & ~np.roll(is_undone, 1))
    kept = kept[np.argsort(steps.rows[kept])]
    return steps.rows[kept], before[kept], is_undone[kept]
