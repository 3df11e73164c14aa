"""Choosing the few rules worth reading, out of what may be millions."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations, islice

import numpy as np

from dodo import notation
from dodo.notation import Item, Rule, quote
from dodo.reports.inference import Fact, Premises
from dodo.results.findings import Findings
from dodo.searches.claims import FIXED, OPPOSITE, members_of, pack_sets, parts_of
from dodo.searches.complete import CompleteSearch
from dodo.searches.support import Support
from dodo.searches.tasks import shortest_rule

_WEIGHED_RULES = 6000
_WORK = 100_000_000  # rows visited in weighing them
_DOUBTED_RULES = 3
_FEW = 0.05  # of the rows


@dataclass(frozen=True)
class Highlight:
    rule: Rule
    rows: int  # that it constrains
    weight: tuple[int, ...]  # the greater, the more worth reading
    doubt: str | None  # why it is probably chance


@dataclass
class Highlights:
    keys: list[tuple[str, ...]] = field(default_factory=list)
    alike: list[list[Item]] = field(default_factory=list)
    orders: list[Highlight] = field(default_factory=list)
    compatible: list[Highlight] = field(default_factory=list)
    in_context: list[Highlight] = field(default_factory=list)
    weighed_all: bool = True


def choose_highlights(findings: Findings, search: CompleteSearch, most: int) -> Highlights:
    """Up to `most` rules with a context, and all without. None follows from those before it."""
    return _Chooser(findings, search).choose(most)


def _merged(highlights: list[Highlight]) -> list[Highlight]:
    """With one rule for the columns that one context makes constant."""
    merged: dict[object, Highlight] = {}
    for highlight in highlights:
        rule = highlight.rule
        key = rule if rule.left else rule.context
        if (first := merged.get(key)) is not None:
            highlight = replace(first, rule=replace(rule, right=first.rule.right + rule.right))
        merged[key] = highlight
    return list(merged.values())


class _Chooser:
    """It works on the search's columns, so a rule is weighed once for all the columns that one stands for."""

    def __init__(self, findings: Findings, search: CompleteSearch) -> None:
        self._findings, self._search, self._columns = findings, search, search.columns
        self._names = [findings.table.names[position] for position in self._columns.positions]
        self._support = Support(search.ranks)
        self._premises = Premises()
        self._chosen = Highlights()

    def choose(self, most: int) -> Highlights:
        table, columns, chosen = self._findings.table, self._columns, self._chosen
        chosen.keys = [
            (name,) for name, c in zip(table.names, columns.of_position, strict=True) if columns.keys[c]
        ]
        facts = self._facts()
        # The rules of sizes 0 and 1 make up the orders, so the usual limit does not apply to them.
        shortest = list(islice(facts, _WEIGHED_RULES))
        while shortest and len(shortest[-1].context) <= 1 and (more := list(islice(facts, _WEIGHED_RULES))):
            shortest += more
        self._determined = {(fact.context, fact.right) for fact in shortest if fact.left is None}

        folded = [self._fold(fact) for fact in shortest if not fact.context and fact.left is not None]
        repeats = self._list_alike([fact for fact in folded if fact.relation == notation.EQUIVALENT])
        folded = [fact for fact in folded if fact.left != fact.right and not {fact.left, fact.right} & repeats]
        orders = [fact for fact in folded if fact.relation == notation.ORDERS]
        # Short steps first, so that a chain is shown and its shortcuts are left out.
        orders.sort(key=lambda fact: columns.distinct[fact.left] - columns.distinct[fact.right])
        chosen.orders = self._new([(fact, self._weigh(fact)) for fact in orders], len(orders))
        chosen.orders.sort(key=lambda highlight: highlight.weight, reverse=True)
        compatible = [fact for fact in folded if fact.relation == notation.COMPATIBLE]
        chosen.compatible = self._new(self._ranked(compatible, len(compatible)), len(compatible))

        in_context = [
            self._fold(fact)
            for fact in shortest
            if fact.context and not {fact.left, fact.right} & repeats and not columns.keys[fact.context[0]]
        ]
        ranked = self._ranked(in_context, _WEIGHED_RULES)
        chosen.weighed_all &= next(facts, None) is None
        chosen.in_context = _merged(self._new([pair for pair in ranked if not pair[1].doubt], 2 * most))[:most]
        doubted = [pair for pair in ranked if pair[1].doubt and pair[1].rows]
        chosen.in_context += self._new(doubted, min(_DOUBTED_RULES, most - len(chosen.in_context)))
        keys = {
            highlight.rule.context: None
            for fact, highlight in ranked
            if fact.left is None and not highlight.rows
        }
        chosen.keys += sorted(keys, key=len)
        return chosen

    def _facts(self) -> Iterator[Fact]:
        keys = pack_sets(self._columns.keys[None])
        for outcome in self._findings.ledger.outcomes():
            claims = self._search.claims(outcome)
            if shortest_rule(outcome.task) == 1:  # a key determines everything, in however many words
                claims = claims[np.all(claims.contexts & keys == 0, axis=1)]
            for target, context in zip(claims.targets, claims.contexts, strict=True):
                left, right, relation = parts_of(int(target))
                members = tuple(members_of(context))
                if relation != FIXED:
                    yield Fact(members, left, notation.COMPATIBLE, right, relation == OPPOSITE)
                elif members == (right,):
                    others = {int(self._columns.of_position[p]) for p in self._columns.equal_groups[right]}
                    for other in sorted(others - {right}):
                        yield Fact(members, None, notation.ORDERS, other)
                        yield Fact((other,), None, notation.ORDERS, right)
                else:
                    yield Fact(members, None, notation.ORDERS, right)

    def _fold(self, fact: Fact) -> Fact:
        """`a ~ b` becomes `a -> b` where a and the context are known to determine b."""
        if fact.left is None:
            return fact
        forward, backward = (
            self._determines(fact, fact.left, fact.right),
            self._determines(fact, fact.right, fact.left),
        )
        if forward and backward:
            return replace(fact, relation=notation.EQUIVALENT)
        if backward:
            return replace(fact, left=fact.right, relation=notation.ORDERS, right=fact.left)
        return replace(fact, relation=notation.ORDERS) if forward else fact

    def _determines(self, fact: Fact, one: int, other: int) -> bool:
        one, other = int(self._columns.stand_ins[one]), int(self._columns.stand_ins[other])
        parts = (
            part for size in range(min(len(fact.context), 4) + 1) for part in combinations(fact.context, size)
        )
        return (
            one == other
            or bool(self._columns.keys[one])
            or any((tuple(sorted((*part, one))), other) in self._determined for part in parts)
        )

    def _list_alike(self, equivalences: list[Fact]) -> set[int]:
        """Returns the columns that only mirror an earlier one."""
        mirrors = {fact.left: fact.right for fact in equivalences if fact.left != fact.right}
        names, columns = self._findings.table.names, self._columns
        for column in sorted(
            set(range(columns.count)) - {*mirrors.values()}, key=lambda c: columns.positions[c]
        ):
            items = [Item(names[position]) for position in columns.equal_ranks[column]]
            if column in mirrors:
                items += [Item(names[position], True) for position in columns.equal_ranks[mirrors[column]]]
            if len(items) > 1 and columns.varying[column]:
                self._chosen.alike.append(items)
        return set(mirrors.values())

    def _ranked(self, facts: list[Fact], most: int) -> list[tuple[Fact, Highlight]]:
        weighed: list[tuple[Fact, Highlight]] = []
        for fact in sorted(facts, key=lambda fact: (len(fact.context), fact.context)):
            spent = self._support.work > max(_WORK, 60 * self._findings.table.rows)
            if fact.context and (spent or len(weighed) == most):
                self._chosen.weighed_all = False
                break
            weighed.append((fact, self._weigh(fact)))
        return sorted(weighed, key=lambda pair: pair[1].weight, reverse=True)

    def _weigh(self, fact: Fact) -> Highlight:
        positions, names, support = self._columns.positions.tolist(), self._names, self._support
        total = self._findings.table.rows
        context = tuple(positions[column] for column in fact.context)
        sides = [fact.right] if fact.left is None else [fact.left, fact.right]
        rows = company = support.rows_with_company(context)
        if context and fact.left is not None:
            rows = support.rows_where_both_vary(context, positions[fact.left], positions[fact.right])
        varied, flattest = min((support.counts(positions[column])[1], column) for column in sides)
        doubt = None
        if company < _FEW * total:
            doubt = "nearly every row is alone in its group"
        elif varied < min(_FEW * total, 20):
            doubt = f"{quote(names[flattest])} hardly varies"
        elif rows < _FEW * total:
            doubt = "few groups vary on both sides"
        rule = Rule(
            tuple(self._findings.table.names[position] for position in sorted(context)),
            () if fact.left is None else (Item(names[fact.left]),),
            fact.relation,
            (Item(names[fact.right], fact.opposite),),
        )
        # Rows count for less where a column is nearly constant. Among equals, fewer groups and more values win.
        groups, values = support.partition(context).groups, int(self._columns.distinct[sides].min())
        return Highlight(rule, rows, (min(rows, 10 * varied), -len(context), -groups, values), doubt)

    def _new(self, ranked: list[tuple[Fact, Highlight]], most: int) -> list[Highlight]:
        shown: list[Highlight] = []
        for fact, highlight in ranked:
            if len(shown) < most and not self._premises.imply(fact):
                self._premises.add(fact)
                shown.append(highlight)
        return shown
