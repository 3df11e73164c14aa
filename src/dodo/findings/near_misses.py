"""A near miss is a rule that holds for all but a few rows. These are the rules that find typos.

Such rules do not compose: `a ~ b` and `{a}: [] -> b` can each pass where `a -> b` fails. So every folded rule
is measured, and none is left out because others seem to imply it.
"""

from dataclasses import replace

from dodo.claims.column_classes import ColumnClasses
from dodo.findings.facts import Fact, Folding
from dodo.findings.ranking import Highlight, Ranker
from dodo.tables.ranked import RankedTable
from dodo.validation.violations import find_violations


def near_misses(
    table: RankedTable, classes: ColumnClasses, facts: list[Fact], exact: Folding, allowed: int, most: int
) -> list[Highlight]:
    if not any(fact.violations for fact in facts):
        return []
    loose, ranker = Folding(facts, classes), Ranker(table, classes)
    candidates = [f for f in facts if f.left != f.right and (f.violations or loose.folds(f) != exact.folds(f))]

    def measured(fact: Fact) -> Fact:
        for fold in loose.folds(fact)[:-1]:
            if (violations := len(find_violations(table, ranker.rule(fold)).rows)) <= allowed:
                return replace(fold, violations=violations)
        return fact

    def merit(highlight: Highlight) -> tuple[bool, int, bool]:
        return highlight.caveat is not None, len(highlight.fact.context), highlight.fact.left is None

    shown: list[Highlight] = []
    folded_in: set[tuple[frozenset[int | None], int]] = set()
    for highlight in sorted(ranker.ranked(candidates), key=merit)[: 4 * most]:
        if len(shown) < most and (frozenset(highlight.fact.context), highlight.fact.right) not in folded_in:
            fact = measured(highlight.fact)
            shown += [ranker.weigh(fact)] * (fact.violations > 0)
            for source, goal in fact.arrows():
                if source is not None:
                    folded_in.add(
                        (
                            frozenset([*fact.context, int(classes.stand_ins[source])]),
                            int(classes.stand_ins[goal]),
                        )
                    )
    sound = [highlight for highlight in shown if not highlight.caveat]
    return sound + [highlight for highlight in shown if highlight.caveat][: 3 if sound else most]
