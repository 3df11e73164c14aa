"""Turns supported facts into a table's *laws*: the short list of rules that reports show."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from dodo.checks.in_memory import chosen_rows, count_violations
from dodo.checks.verdicts import EXPLAINED_ROWS, Details
from dodo.claims.column_classes import StandIns
from dodo.evidence.measure import Evidence
from dodo.findings.all_rows import AllRows
from dodo.findings.facts import STRONG, Fact, KeyFact, OrderFact
from dodo.findings.folding import Folding
from dodo.findings.interchangeable import with_interchangeable_columns
from dodo.findings.roles import label_rank
from dodo.findings.single_keys import single_keys
from dodo.findings.thinning import thinned
from dodo.kinds.kind import Violations
from dodo.rules.rule import Rule
from dodo.tables.doubts import doubted_columns
from dodo.tables.joint_order import value_range
from dodo.tables.ranked import RankedTable

_DAY = 86_400
# A month, a week or a day follows a date only within one period: its length, and the most parts that it has.
_PERIODS = (("month", 31 * _DAY, 31), ("year", 366 * _DAY, 366))
_MONTHS = 12
_MOST_NAMED = 5


@dataclass(frozen=True)
class Law:
    """One rule that chance does not explain, with its evidence."""

    rule: Rule  # with the options that let it pass on this table
    fact: Fact
    compared: int
    found: Violations
    queried: Details | None = None  # takes the place of `found` where queries counted the violations
    period: str | None = None  # "year" or "month", if it may hold only because the table covers just one
    failing_batches: tuple[int, int] | None = None  # if it has `warn`: those that it would fail, and all

    @property
    def violations(self) -> int:
        return self.queried.at_least if self.queried else len(self.found.rows)


@dataclass(frozen=True)
class Laws:
    """The short list for one table, best first."""

    table: RankedTable  # a sample of it, if `queried_rows` is given
    laws: list[Law]
    constants: list[str]  # the columns that have one value, perhaps besides null
    # Contexts of up to so many columns were searched in full, or -1. It is None for the summary of `discover`.
    searched_up_to: int | None = None
    stopped: bool = False  # whether a time limit or Ctrl-C ended the search early
    left_out: int = 0  # further laws that `top` cut off
    weighed_all: bool = True  # False if the candidates were so many that only the best of them were compared
    guards: int = 0  # how many of the laws, and of those left out, are about nulls or signs
    dependencies: Sequence[OrderFact] = ()  # all `{a}: [] -> b` that were found, even those too dirty to list
    too_dirty: Sequence[Fact] = ()  # the strongest facts that have too many violations for a rule
    sampled_rows: int | None = None  # if the rules were proposed on a sample, the length of its first part
    queried_rows: int | None = None  # the length of a table that is not in memory
    uncounted: Sequence[tuple[Rule, str]] = ()  # the candidates that queries could not count, and why

    @property
    def rows(self) -> int:
        return self.queried_rows or self.table.rows


def short_list(
    all_rows: AllRows, evidence: Evidence, stand_ins: StandIns, orders: list[OrderFact], keys: list[KeyFact],
    others: Sequence[Fact], as_law: Callable[[Fact], Law | None], ignored: Collection[int] = (),
    growth: int = 1,
) -> Laws:  # fmt: skip
    """Return the laws among some facts. `as_law` writes a fact as a rule and checks it, or rejects it.

    The evidence, the `orders` and the `keys` are about one row in `growth`, and the `others` about all rows.
    """
    table = all_rows.table
    orders, keys = with_interchangeable_columns(table, evidence, stand_ins, orders, keys)
    keys = [*(key.grown(growth) for key in keys), *single_keys(all_rows, evidence, growth)]
    keys = [key for key in keys if key.columns.isdisjoint(ignored)]
    orders = [fact.grown(growth) for fact in orders if fact.columns.isdisjoint(ignored)]
    others = [fact for fact in others if fact.columns.isdisjoint(ignored)]
    dependencies = [fact for fact in orders if fact.left is None and len(fact.context) == 1]
    doubted = {table.positions[name] for name in doubted_columns(table.doubts)}
    orders = [fact for fact in orders if fact.left is None or doubted.isdisjoint((fact.left, fact.right))]

    def is_supported(fact: Fact) -> bool:
        return bool(evidence.supports(len(fact.grouping), fact.violations, fact.expected))

    too_dirty = [fact for fact in (*orders, *others) if not is_supported(fact)]
    orders, others = [*filter(is_supported, orders)], [*filter(is_supported, others)]
    folding = Folding(orders, keys, stand_ins.in_groups.tolist())
    unfolded: dict[Fact, Fact] = {folding.folded(fact): fact for fact in orders}
    unfolded |= {fact: fact for fact in (*keys, *(one for one in others if doubted.isdisjoint(one.columns)))}
    laws: dict[Fact, Law] = {}

    def measured(folded: Fact) -> Fact | None:
        # Near misses do not compose, so a folded rule may have too many violations where its parts do not.
        for fact in dict.fromkeys([folded, unfolded[folded]]):
            if (law := as_law(fact)) and evidence.supports(len(fact.grouping), law.violations, fact.expected):
                laws[fact := replace(fact, violations=law.violations)] = law
                return fact
        return None

    kept = [
        replace(laws[fact], period=_period(table, fact))
        for fact in thinned(all_rows, evidence, growth, unfolded, measured)
    ]
    return Laws(
        table, kept, all_rows.constants, dependencies=dependencies,
        too_dirty=_strongest(all_rows, too_dirty, kept),
    )  # fmt: skip


def _strongest(all_rows: AllRows, facts: list[Fact], laws: list[Law]) -> list[Fact]:
    """Return the best few of some facts that are about most rows, and about columns that no better one is."""
    best: list[Fact] = []
    table, known = all_rows.table, [law.fact for law in laws if not law.fact.key]
    for fact in sorted(facts, key=lambda fact: (not fact.is_condition, fact.violations / fact.expected)):
        dependents = {dependent for _, dependent in fact.dependencies()}
        if (
            len(best) < _MOST_NAMED
            and fact.expected >= STRONG * all_rows.rows
            and not any(label_rank(table.columns[one]) == 2 for one in fact.grouping)
            and not (fact.compatible and not any(label_rank(table.columns[one]) for one in fact.columns))
            and not any(fact.columns <= other.columns or other.replaces(fact) for other in known)
            and not any(dependent in dependents for other in known for _, dependent in other.dependencies())
        ):
            best.append(fact)
            known.append(fact)
    return best


def checked(table: RankedTable, rule: Rule, fact: Fact) -> Law:
    """Find the violations of a fact's rule, unless it is known to have none."""
    if fact.violations or fact.is_condition:
        return Law(rule, fact, *count_violations(table, rule, EXPLAINED_ROWS))
    rows = chosen_rows(table, rule)
    return Law(rule, fact, table.rows if rows is None else len(rows), Violations())


def _period(table: RankedTable, fact: Fact) -> str | None:
    """Name the period that the table covers, if a date and what may be a part of it rise together in a fact."""
    if not fact.compatible or fact.compatible[2]:
        return None
    for date, part in (fact.compatible[:2], fact.compatible[1::-1]):
        column = table.columns[part]
        if table.columns[date].type in ("date", "timestamp") and (dates := value_range(table, date)):
            numbers = value_range(table, part) if column.type == "integer" else None
            for period, seconds, parts in _PERIODS:
                is_label = (
                    period == "year" and column.type in ("text", "category") and column.distinct <= _MONTHS
                )
                is_counter = numbers is not None and numbers[0] >= 0 and numbers[1] <= parts
                if dates[1] - dates[0] <= seconds and (is_label or is_counter):
                    return period
    return None
