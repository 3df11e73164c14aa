"""Whether a rule holds can be told from the results of the exact search, without the table."""

import numpy as np

from dodo.claims.claims import column_set, fixed_target, target_fields
from dodo.claims.column_classes import ColumnClasses, SearchColumn
from dodo.claims.reduction import claims_of, moves_nulls
from dodo.errors import InputError, UndecidedError
from dodo.notation.names import FILE, require_columns
from dodo.results.result_set import ResultSet
from dodo.rules.rule import Rule


def implies(results: ResultSet, rule: Rule) -> bool:
    """Return whether a rule follows from the results. Raise `UndecidedError` if they leave it open."""
    if (dependencies := rule.body.set_based()) is None:
        raise InputError(f"a search finds only order rules, so it cannot decide {rule}; use dodo.check")
    if not results.is_exact:
        raise UndecidedError("only an exact, complete search decides other rules; use dodo.check for this one")
    if rule.body.uses_row or FILE in rule.columns:
        raise InputError("a search does not cover #row; use dodo.check for this rule")
    names, covered = results.heading.names, results.coverage.complete_up_to
    if "types" not in results.heading.settings:  # the file names only the columns that its rules use
        names = list(dict.fromkeys([*names, *rule.columns]))
    require_columns(rule.body.columns, names)
    null_orders = [results.heading.settings["null_order"]] if "null_order" in results.heading.settings else None
    if any(moves_nulls(dependencies, one) for one in null_orders or ["smallest", "largest"]):
        raise UndecidedError(f"{rule} puts nulls elsewhere than the search did; use dodo.check")
    classes = results.classes or ColumnClasses.all_different(len(names))

    column_of = dict(zip(names, classes.of_position.tolist(), strict=True))

    undecided = False
    for target, context in claims_of(dependencies, column_of, classes):
        # A claim about `~` also holds where either column is constant.
        targets = [target, *(fixed_target(int(classes.stand_ins[side])) for side in target_fields(target)[:2])]
        if not _was_found(results, classes, targets, context):
            if covered is None or len(context) <= covered:
                _require_strict(rule)
                return False
            undecided = True
    if undecided:
        raise UndecidedError(
            f"{rule} needs larger contexts than these results are known to cover; "
            "search further, or use dodo.check"
        )
    return True


def _require_strict(rule: Rule) -> None:
    """Leave a rule undecided if it fails on the whole table but its options may excuse that."""
    if (
        rule.where
        or rule.skip_nulls
        or rule.body.measured_columns
        or (rule.tolerance and rule.tolerance.amount)
    ):
        raise UndecidedError(
            f"{rule} fails without its options, and a search does not say on which rows; use dodo.check"
        )


def _was_found(
    results: ResultSet, classes: ColumnClasses, targets: list[int], context: set[SearchColumn]
) -> bool:
    """Return whether the results have one of the targets with a subset of the context."""
    outside = ~column_set(context, classes.count)
    for chunk in results.chunks:
        if chunk.smallest_context > len(context):
            break
        claims = chunk.claims(classes)
        if not (claims[np.isin(claims.targets, targets, kind="sort")].contexts & outside).any(axis=1).all():
            return True
    return False
