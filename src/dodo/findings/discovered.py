"""The summary of `discover` shows the laws among its shortest results.

They are measured as `suggest` measures, without the null rows. But they are written as `discover` means them,
with null as a value, and each is true in that sense.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from dodo.claims.claims import FIXED, is_fixed, members_of, pack_sets, target_fields, target_of
from dodo.claims.column_classes import ColumnClasses, StandIns
from dodo.claims.reduction import claims_of
from dodo.evidence.measure import Context, Evidence
from dodo.findings.all_rows import RowsInMemory
from dodo.findings.facts import Fact, KeyFact
from dodo.findings.interchangeable import measured_claims
from dodo.findings.short_list import Law, Laws, checked, short_list
from dodo.results.dependency import as_rule
from dodo.results.from_ledger import OutcomeChunk
from dodo.results.result_set import ResultSet
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable

_LARGEST_CONTEXT = 3
_MOST_CLAIMS, _MOST_CLAIMS_AFTER_A_STOP = 20_000, 2_000
_MOST_WORK = 150_000_000  # rows of the table, times claims with a context
_FEWEST_CLAIMS = 40  # however long the table is
_OCD_RULES = 5000
_CACHES = 32 << 20

_Claim = tuple[Context, int, int]  # a context, a target and its violations, with columns by position


def discovered_laws(results: ResultSet, table: RankedTable) -> Laws:
    """Return the laws among as many of the shortest results as a bounded amount of work can measure."""
    classes, error = results.classes or ColumnClasses(table.ranks), results.heading.settings["error"]
    evidence = Evidence(table.ranks, table.null_ranks, _CACHES)
    claims = _found_claims(results, classes) if results.classes else iter(_ocd_claims(results, table, classes))
    most = _MOST_CLAIMS if results.coverage.complete else _MOST_CLAIMS_AFTER_A_STOP
    chosen = list(islice(claims, min(most, max(_FEWEST_CLAIMS, _MOST_WORK // table.rows))))
    targets: dict[Context, dict[int, int]] = defaultdict(dict)
    for context, target, violations in chosen:
        targets[context][target] = violations

    facts = [
        replace(fact, violations=targets[fact.context][fact.target])
        for fact in measured_claims(evidence, {context: [*found] for context, found in targets.items()})
    ]
    keys = []
    for context, found in targets.items():
        # A key shows in the results as a context that determines other columns.
        if (
            len(context) > 1
            and any(map(is_fixed, found))
            and not (partition := evidence.partition(context)).groups
        ):
            repeats, expected = evidence.measure_key(context, partition)
            if expected:
                keys.append(KeyFact(context, violations=repeats, expected=expected))
    facts = [fact for fact in facts if evidence.supports(len(fact.context), fact.violations, fact.expected)]

    def as_law(fact: Fact) -> Law | None:
        law = checked(table, Rule(fact.body(table.names)), fact)
        return law if law.violations <= law.rule.allowed(law.compared, error) else None

    laws = short_list(
        RowsInMemory(table),
        evidence,
        StandIns.of(classes, table.ranks, table.null_ranks),
        facts,
        keys,
        [],
        as_law,
    )
    are_short = not results.classes or all(
        chunk.smallest_context <= _LARGEST_CONTEXT for chunk in results.chunks if chunk.count
    )
    return replace(laws, weighed_all=are_short and next(claims, None) is None)


def _found_claims(results: ResultSet, classes: ColumnClasses) -> Iterator[_Claim]:
    positions, keys = classes.positions.tolist(), pack_sets(classes.keys[None])
    for chunk in results.chunks:
        assert isinstance(chunk, OutcomeChunk)
        if chunk.smallest_context > _LARGEST_CONTEXT:
            return
        claims = chunk.claims(classes)
        tested = np.all(claims.contexts & keys == 0, axis=1)  # a key leaves no two rows to compare
        for target, context, violations in zip(
            claims.targets[tested], claims.contexts[tested], chunk.violations()[tested], strict=True
        ):
            left, right, relation = target_fields(int(target))
            members = tuple(positions[column] for column in members_of(context))
            # Claims within one class of columns are added by `with_interchangeable_columns`.
            if (left != right or relation == FIXED) and positions[right] not in members:
                yield members, target_of(positions[left], positions[right], relation), int(violations)


def _ocd_claims(results: ResultSet, table: RankedTable, classes: ColumnClasses) -> list[_Claim]:
    """Take the first rules of the ocd search apart into claims, those with the smallest contexts first."""
    positions, column_of = (
        classes.positions.tolist(),
        dict(zip(table.names, classes.of_position.tolist(), strict=True)),
    )
    claims = set()
    for dependency in results.dependencies(0, _OCD_RULES):
        for target, context in claims_of(as_rule(dependency).body.set_based() or (), column_of, classes):
            left, right, relation = target_fields(target)
            members = tuple(positions[column] for column in sorted(context))
            claims.add((members, target_of(positions[left], positions[right], relation), 0))
    return sorted(
        (one for one in claims if len(one[0]) <= _LARGEST_CONTEXT), key=lambda one: (len(one[0]), one)
    )
