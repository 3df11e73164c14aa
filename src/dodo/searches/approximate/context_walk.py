"""The walk of the approximate search: depth first through the contexts, each after all its subsets."""

from dodo.claims.claims import FIXED, join_target, split_target
from dodo.kernels.arrays import Array
from dodo.kernels.bits import ZERO, bit, signed
from dodo.kernels.compiling import kernel
from dodo.validation.counting import count_violations
from dodo.validation.partitions import split_group

NOT_REPORTED = -1


# A level's fields: its groups' range, how many targets are open, the column that it added (as a place
# among the free columns), and the place after the next to add. Later columns go first, and so do subsets.
_FIRST, _LAST, _OPEN, _ADDED, _NEXT = range(5)


@kernel
def walk_contexts(
    ranks: Array, positions: Array, by_column: Array, distinct: Array, stand_ins: Array, free: Array,
    targets: Array, allowed: int, rows: Array, bounds: Array, levels: Array, still_open: Array, context: Array,
    latest: Array, contexts: Array, found: Array, keys: Array, spare: Array, tally: Array, values: Array,
    stop: Array,
) -> int:  # fmt: skip
    """Returns how many minimal contexts it found, or -1 if there is no room for them.

    A row of `found` has the target's place, the violations, and the previous context of that target with the
    same last column. `latest` has the heads of those lists.
    """
    count, depth = 0, 0
    levels[0, _LAST], levels[0, _ADDED] = 1, -1
    while not stop[0]:
        first, last = levels[depth, _FIRST], levels[depth, _LAST]
        column = free[levels[depth, _ADDED]] if depth else 0
        levels[depth, _OPEN], levels[depth, _NEXT] = 0, len(free)
        for index in range(levels[depth - 1, _OPEN] if depth else len(targets)):
            place = still_open[depth - 1, index] if depth else index
            # A subset that holds has the new column, or the target would not be open.
            earlier, outside = latest[place, column] if depth else -1, ~ZERO
            while earlier >= 0 and outside:
                outside = ZERO
                for word in range(len(context)):
                    outside |= contexts[earlier, word] & ~context[word]
                earlier = found[earlier, 2]
            target = signed(targets[place])
            left, right, relation = split_target(target)
            if (
                stop[0]
                or not outside
                or (depth and relation != FIXED and (column == stand_ins[left] or column == stand_ins[right]))
            ):
                continue
            violations = count_violations(
                by_column, distinct, target, rows, bounds, first, last, allowed, keys, spare, tally
            )
            if violations > allowed:
                still_open[depth, levels[depth, _OPEN]] = place
                levels[depth, _OPEN] += 1
                continue
            for side in (left, right):  # `~` is not reported where one of its columns is nearly constant
                if relation != FIXED and violations != NOT_REPORTED:
                    fixed = join_target(side, side, signed(FIXED))
                    exceptions = count_violations(
                        by_column, distinct, fixed, rows, bounds, first, last, allowed, keys, spare, tally
                    )
                    violations = NOT_REPORTED if exceptions <= allowed else violations
            if count == len(found):
                return -1
            for word in range(len(context)):
                contexts[count, word] = context[word]
            found[count, 0], found[count, 1], found[count, 2] = place, violations, latest[place, column]
            latest[place, column] = count
            count += 1

        # On to the next context that splits some group of its parent.
        while True:
            levels[depth, _NEXT] -= 1
            added = levels[depth, _NEXT]
            if depth + 1 == len(levels) or added <= levels[depth, _ADDED] or not levels[depth, _OPEN]:
                if depth == 0:
                    return count
                column = free[levels[depth, _ADDED]]
                context[column >> 6] ^= bit(column)
                depth -= 1
                continue
            first, last = levels[depth, _FIRST], levels[depth, _LAST]
            end, column = last, free[added]
            for group in range(first, last):
                low, high = bounds[group], bounds[group + 1]
                end = split_group(ranks, positions[column], rows, low, high, rows, bounds, end, tally, values)
            if end - last != last - first or bounds[end] - bounds[last] != bounds[last] - bounds[first]:
                depth += 1
                levels[depth, _FIRST], levels[depth, _LAST], levels[depth, _ADDED] = last, end, added
                context[column >> 6] |= bit(column)
                break
    return count
