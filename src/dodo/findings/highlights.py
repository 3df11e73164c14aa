"""The few rules that are worth reading are chosen here, out of what may be millions."""

from dataclasses import dataclass, field, replace

from dodo.claims.column_classes import ColumnClasses
from dodo.findings.facts import Folding, shortest_facts
from dodo.findings.known_rules import KnownRules
from dodo.findings.near_misses import near_misses
from dodo.findings.ranking import Highlight, Ranker
from dodo.results.result_set import ResultSet
from dodo.rules.rule import Item, Relation, Rule
from dodo.rules.tolerance import allowed_violations
from dodo.tables.ranked import RankedTable

_RULES_WITH_CAVEAT = 3


@dataclass
class Highlights:
    """All but the near misses hold without exception, and none of those follows from the ones before it."""

    near_misses: list[Highlight] = field(default_factory=list)
    keys: list[tuple[str, ...]] = field(default_factory=list)
    alike: list[list[Item]] = field(default_factory=list)
    orders: list[Highlight] = field(default_factory=list)
    compatible: list[Highlight] = field(default_factory=list)
    in_context: list[Highlight] = field(default_factory=list)
    pairs: list[Rule] = field(default_factory=list)  # every rule between two columns, implied or not
    weighed_all: bool = True


def choose_highlights(results: ResultSet, table: RankedTable, classes: ColumnClasses, most: int) -> Highlights:
    """Choose up to `most` near misses and `most` rules with a context, and all those without one."""
    facts, are_all = shortest_facts(results, classes)
    exact = [fact for fact in facts if not fact.violations]
    folding, ranker, known, chosen = (
        Folding(exact, classes),
        Ranker(table, classes),
        KnownRules(),
        Highlights(),
    )

    def new(ranked: list[Highlight], most: int = len(facts)) -> list[Highlight]:
        shown: list[Highlight] = []
        for highlight in ranked:
            if len(shown) < most and not known.imply(highlight.fact):
                known.add(highlight.fact)
                shown.append(highlight)
        return shown

    folded = [
        folding.folds(fact)[0]
        for fact in exact
        if fact.left != fact.right and (fact.context or fact.left is not None)
    ]
    chosen.pairs = [ranker.rule(fact) for fact in folded if not fact.context]
    mirrors = {
        fact.left: fact.right for fact in folded if not fact.context and fact.relation == Relation.EQUIVALENT
    }
    chosen.alike = _alike(table, classes, mirrors)
    repeats = set(mirrors.values())
    folded = [fact for fact in folded if not {fact.left, fact.right} & repeats]
    chosen.near_misses = near_misses(
        table,
        classes,
        [f for f in facts if not {f.left, f.right} & repeats],
        folding,
        allowed_violations(results.heading.settings["error"], table.rows),
        most,
    )

    orders = [fact for fact in folded if not fact.context and fact.relation == Relation.ORDERS]
    # Short steps first, so that a chain is shown and its shortcuts are left out.
    orders.sort(key=lambda fact: classes.distinct[fact.left] - classes.distinct[fact.right])
    chosen.orders = sorted(
        new([*map(ranker.weigh, orders)]), key=lambda highlight: highlight.weight, reverse=True
    )
    chosen.compatible = new(
        ranker.ranked(f for f in folded if not f.context and f.relation == Relation.COMPATIBLE)
    )

    ranked = ranker.ranked(fact for fact in folded if fact.context and not classes.keys[fact.context[0]])
    chosen.in_context = _merged(new([one for one in ranked if not one.caveat], 2 * most))[:most]
    with_caveat = [one for one in ranked if one.caveat and one.rows]
    chosen.in_context += new(with_caveat, min(_RULES_WITH_CAVEAT, most - len(chosen.in_context)))
    chosen.weighed_all = are_all and ranker.weighed_all

    chosen.keys = [
        (name,) for name, column in zip(table.names, classes.of_position, strict=True) if classes.keys[column]
    ]
    chosen.keys += sorted(
        {one.rule.context: None for one in ranked if not one.rule.left and not one.rows}, key=len
    )
    return chosen


def _alike(table: RankedTable, classes: ColumnClasses, mirrors: dict[int | None, int]) -> list[list[Item]]:
    names, groups = table.names, []
    for column in sorted(set(range(classes.count)) - {*mirrors.values()}, key=classes.positions.__getitem__):
        items = [Item(names[position]) for position in classes.equal_ranks[column]]
        if column in mirrors:
            items += [Item(names[position], True) for position in classes.equal_ranks[mirrors[column]]]
        if len(items) > 1 and classes.varying[column]:
            groups.append(items)
    return groups


def _merged(highlights: list[Highlight]) -> list[Highlight]:
    """Merge the rules that make columns constant in one context into one rule."""
    merged: dict[object, Highlight] = {}
    for highlight in highlights:
        rule = highlight.rule
        key = rule if rule.left else rule.context
        if (first := merged.get(key)) is not None:
            highlight = replace(first, rule=replace(rule, right=first.rule.right + rule.right))
        merged[key] = highlight
    return list(merged.values())
