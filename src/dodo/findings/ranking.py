"""Rules are ranked by the rows that they constrain."""

from collections.abc import Iterable
from dataclasses import dataclass

from dodo.claims.column_classes import ColumnClasses
from dodo.findings.constrained_rows import Support
from dodo.findings.facts import Fact
from dodo.rules.names import quote
from dodo.rules.rule import Item, Rule
from dodo.tables.ranked import RankedTable

_WORK = 100_000_000  # rows visited in weighing rules
_MOST_WEIGHED = 6000
_FEW = 0.05  # of the rows
_CLEAR = 20  # rows that could break a near miss, for each that does


@dataclass(frozen=True)
class Highlight:
    fact: Fact
    rule: Rule
    rows: int  # that it constrains
    weight: tuple[int, ...]  # the greater, the more worth reading
    caveat: str | None  # why it is probably chance


class Ranker:
    def __init__(self, table: RankedTable, classes: ColumnClasses) -> None:
        self._table, self._classes = table, classes
        self._positions: list[int] = classes.positions.tolist()
        self._names = [table.columns[position].name for position in self._positions]
        self._support = Support(table.ranks)
        self.weighed_all = True

    def ranked(self, facts: Iterable[Fact]) -> list[Highlight]:
        """Rank as many of the shortest facts as a bounded amount of work allows, best first."""
        weighed: list[Highlight] = []
        for fact in sorted(facts, key=lambda fact: (len(fact.context), fact.context)):
            spent = self._support.work > max(_WORK, 60 * self._table.rows) or len(weighed) >= _MOST_WEIGHED
            if fact.context and spent:
                self.weighed_all = False
                break
            weighed.append(self.weigh(fact))
        return sorted(weighed, key=lambda highlight: highlight.weight, reverse=True)

    def rule(self, fact: Fact) -> Rule:
        context = tuple(self._names[column] for column in sorted(fact.context, key=self._positions.__getitem__))
        left = () if fact.left is None else (Item(self._names[fact.left]),)
        return Rule(context, left, fact.relation, (Item(self._names[fact.right], fact.opposite),))

    def weigh(self, fact: Fact) -> Highlight:
        positions, support, total = self._positions, self._support, self._table.rows
        context = tuple(positions[column] for column in fact.context)
        sides = [fact.right] if fact.left is None else [fact.left, fact.right]
        rows = company = support.rows_with_company(context)
        if context and fact.left is not None:
            rows = support.rows_where_both_vary(context, positions[fact.left], positions[fact.right])
        groups, values = support.partition(context).groups, int(self._classes.distinct[sides].min())
        varied, flattest = min((support.counts(positions[column])[1], column) for column in sides)
        caveat = None
        if company < _FEW * total:
            caveat = "nearly every row is alone in its group"
        elif varied < min(_FEW * total, 20) or varied < _CLEAR * fact.violations:
            caveat = f"{quote(self._names[flattest])} hardly varies"
        elif rows < _FEW * total:
            caveat = "few groups vary on both sides"
        elif fact.violations and rows - groups < _CLEAR * fact.violations:
            caveat = "it fails in many of the groups that test it"
        # Rows count for less where a column is nearly constant. Among equals, fewer groups and more values win.
        return Highlight(
            fact, self.rule(fact), rows, (min(rows, 10 * varied), -len(context), -groups, values), caveat
        )
