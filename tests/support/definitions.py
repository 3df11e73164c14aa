"""Slow twins of the fast routines, written from the definitions. Nothing here imports dodo.

A table is a list of rows of comparable values. A side is a list of (column, descending).
"""

from collections import Counter
from functools import cache
from itertools import combinations


def compare(side, p, q):
    for column, descending in side:
        if p[column] != q[column]:
            return -1 if (p[column] < q[column]) != descending else 1
    return 0


def conflict(context, left, relation, right, p, q):
    """Whether two rows violate the rule."""
    if any(p[column] != q[column] for column in context):
        return False
    x, y = compare(left, p, q), compare(right, p, q)
    return {"~": x * y < 0, "->": y not in (0, x), "<->": x != y}[relation]


def holds(rows, context, left, relation, right):
    return not any(conflict(context, left, relation, right, p, q) for p, q in combinations(rows, 2))


def subsets(columns, largest=None):
    sizes = range(len(columns) + 1 if largest is None else largest + 1)
    return [subset for size in sizes for subset in combinations(columns, size)]


def complete_search(rows, max_context=None, test=holds):
    """The set of (kind, context, left, right, opposite)."""
    columns = range(len(rows[0]))

    @cache
    def fixed(context, a):
        return test(rows, context, [], "->", [(a, False)])

    @cache
    def compatible(context, a, b, opposite):
        return test(rows, context, [(a, False)], "~", [(b, opposite)])

    def minimal(works, *target):
        others = [column for column in columns if column not in target[:2]]
        for context in subsets(others, max_context):
            if works(context, *target) and not any(works(part, *target) for part in subsets(context)[:-1]):
                yield context

    found = {("constant", context, (), (a,), False) for a in columns for context in minimal(fixed, a)}
    for a, b in combinations(columns, 2):
        for opposite in (False, True):
            for context in minimal(compatible, a, b, opposite):
                if not fixed(context, a) and not fixed(context, b):
                    found.add(("compatible", context, (a,), (b,), opposite))
    return found


def ocd_search(rows, max_length=None):
    """The paper's steps, with a set of the candidates seen."""

    def test(left, relation, right):
        return holds(rows, [], [(c, False) for c in left], relation, [(c, False) for c in right])

    found, kept = set(), []
    for column in range(len(rows[0])):
        if test([], "->", [column]):
            found.add(("constant", (), (), (column,), False))
        elif alike := [first for first in kept if test([first], "<->", [column])]:
            found.add(("equivalent", (), (alike[0],), (column,), False))
        else:
            kept.append(column)

    waiting, seen = [((a,), (b,)) for a, b in combinations(kept, 2)], set()
    while waiting:
        x, y = candidate = waiting.pop()
        if candidate in seen or (max_length and len(x + y) > max_length) or not test(x + y, "->", y + x):
            continue
        seen.add(candidate)
        unused = [column for column in kept if column not in x + y]
        forward, backward = test(x, "->", y), test(y, "->", x)
        waiting += [] if forward else [((*x, column), y) for column in unused]
        waiting += [] if backward else [(x, (*y, column)) for column in unused]
        found |= {("orders", (), x, y, False)} if forward else set()
        found |= {("orders", (), y, x, False)} if backward else set()
        found |= set() if forward or backward else {("compatible", (), x, y, False)}
    return found


def rows_with_company(rows, context):
    groups = Counter(tuple(row[column] for column in context) for row in rows)
    return sum(size for size in groups.values() if size > 1)


def fewest_removals(rows, context, left, relation, right):
    """Of any conflicting pair, one row or the other must go."""
    conflicts = [
        (i, j)
        for (i, p), (j, q) in combinations(enumerate(rows), 2)
        if conflict(context, left, relation, right, p, q)
    ]
    return next(count for count in range(len(rows)) if can_resolve(conflicts, count))


def can_resolve(conflicts, removals):
    if not conflicts or not removals:
        return not conflicts
    return any(
        can_resolve([pair for pair in conflicts if row not in pair], removals - 1) for row in conflicts[0]
    )


def tolerating(removals):
    def test(rows, *rule):
        return can_resolve(
            [(i, j) for (i, p), (j, q) in combinations(enumerate(rows), 2) if conflict(*rule, p, q)], removals
        )

    return test


def shortest_list(rows, side):
    return next(list(part) for part in subsets(side) if holds(rows, [], part, "<->", side))


def refutations(rows, pairs):
    """The columns on which a pair differs, with each two of them and whether those move together."""
    found = set()
    for first, second in pairs:
        rises = {
            column: a < b for column, (a, b) in enumerate(zip(rows[first], rows[second], strict=True)) if a != b
        }
        found |= {(frozenset(rises), a, b, rises[a] == rises[b]) for a in rises for b in rises}
    return found
