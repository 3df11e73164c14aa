"""Of columns that are interchangeable, rules name just one, and their equivalence is stated once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dodo.claims.claims import SAME, fixed_target, target_of
from dodo.claims.column_classes import StandIns
from dodo.evidence.measure import Context, Evidence
from dodo.findings.facts import KeyFact, OrderFact
from dodo.findings.roles import label_rank
from dodo.kernels.stop import StopFlag
from dodo.tables.ranked import RankedTable


def with_interchangeable_columns(
    table: RankedTable, evidence: Evidence, stand_ins: StandIns, orders: list[OrderFact], keys: list[KeyFact]
) -> tuple[list[OrderFact], list[KeyFact]]:
    """Name the best label in each fact's context, and add the facts that tie the other columns to it."""
    members: dict[int, list[int]] = defaultdict(list)
    for position, stand_in in enumerate(stand_ins.in_groups.tolist()):
        members[stand_in].append(position)
    labels = {
        first: min(group, key=lambda one: label_rank(table.columns[one])) for first, group in members.items()
    }
    label_of = [labels[first] for first in stand_ins.in_groups.tolist()]

    def labelled(context: Context) -> Context:
        return tuple(sorted(label_of[column] for column in context))

    renamed = [
        replace(
            one, context=labelled(one.context), right=label_of[one.right] if one.left is None else one.right
        )
        for one in orders
    ]
    claims: dict[Context, list[int]] = defaultdict(list)
    for position in np.flatnonzero(evidence.varying).tolist():
        label, first = label_of[position], int(stand_ins.in_order[position])
        if first != position:
            claims[()].append(target_of(first, position, SAME))
        if label != position:
            claims[label,].append(fixed_target(position))
            claims[position,].append(fixed_target(label))
    keys = [replace(key, context=labelled(key.context)) for key in keys]
    return renamed + measured_claims(evidence, claims), keys


def measured_claims(evidence: Evidence, claims: Mapping[Context, Sequence[int]]) -> list[OrderFact]:
    """Return a fact for each target that is supported in its context."""
    facts = []
    for context, targets in claims.items():
        violations, expected = evidence.for_context(context).measure(
            context, np.array(targets, np.int32), StopFlag()
        )
        measures = zip(targets, violations.tolist(), expected.tolist(), strict=True)
        facts += [OrderFact.of_claim(context, *measure) for measure in measures if measure[2]]
    return facts
