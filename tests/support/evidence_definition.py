"""The slow twin of the supported search, written from docs/evidence.md. Nothing here imports dodo."""

import math
from collections import Counter, defaultdict
from itertools import combinations

from samples import NULL


def groups_of(numbered, context):
    groups = defaultdict(list)
    for number, row in numbered:
        groups[tuple(row[column] for column in context)].append((number, row))
    return groups.values()


def commonest(values):
    return max(Counter(values).values(), default=0)


def shuffled(numbers, values):
    values, golden = list(values), 0x9E3779B97F4A7C15
    for index, number in enumerate(numbers):
        mixed = (number + 1) * golden % 2**64
        other = ((mixed ^ mixed >> 32) * golden % 2**64 >> 32) % (index + 1)
        values[index], values[other] = values[other], values[index]
    return values


def counts(numbered, context, a, b, opposite, shuffle=False):
    """Return the bad rows, tested rows, bad pairs and tested pairs. For `[] -> b`, a is None."""
    total = [0, 0, 0, 0]
    for group in groups_of(numbered, context):
        rights = [-row[b] if opposite else row[b] for _, row in group]
        if a is None:
            pairs = list(combinations(rights, 2))
            own = len(group) - commonest(rights), len(group) - 1, sum(p != q for p, q in pairs), len(pairs)
        else:
            lefts = [row[a] for _, row in group]
            points = sorted(
                zip(lefts, shuffled([n for n, _ in group], rights) if shuffle else rights, strict=True)
            )
            slopes = [(p[0] - q[0]) * (p[1] - q[1]) for p, q in combinations(points, 2)]
            chains = []
            for _, right in points:
                chains.append((1 + max((n for n, end in chains if end <= right), default=0), right))
            tested = len(group) - max(commonest(lefts), commonest(rights))
            own = len(group) - max(chains)[0], tested, sum(s < 0 for s in slopes), sum(s != 0 for s in slopes)
        total = [x + y for x, y in zip(total, own, strict=True)]
    return total


def supported_search(rows, max_context):
    """Return (context, a, b, opposite, violations, expected) for each claim. A key has neither a nor b."""
    values = [[row[c] for row in rows if row[c] != NULL] for c in range(len(rows[0]))]
    varying = [c for c, own in enumerate(values) if len(set(own)) > 1]

    def first_of_its_kind(c, compare):
        return not any(
            all((p[c] == NULL) == (p[d] == NULL) for p in rows)
            and all(compare(p[c], q[c]) == compare(p[d], q[d]) for p, q in combinations(rows, 2))
            for d in range(c)
        )

    def needed(size, violations, columns):
        luck = 2 * math.log(len(varying) ** 2 * math.comb(len(varying), size))
        return luck + {2: 4, 3: 10}.get(columns, 50) * violations

    grouping = [c for c in varying if first_of_its_kind(c, lambda x, y: x == y)]
    ordering = [c for c in varying if first_of_its_kind(c, lambda x, y: (x > y) - (x < y))]
    targets = [(None, b, False) for b in grouping]
    targets += [(a, b, opposite) for a, b in combinations(ordering, 2) for opposite in (False, True)]
    found = set()
    for context in (one for size in range(max_context + 1) for one in combinations(grouping, size)):
        for target in targets:
            sides = [c for c in target[:2] if c is not None]
            if set(sides) & set(context) or not (context or target[0] is not None):
                continue
            filled = [(n, row) for n, row in enumerate(rows) if all(row[c] != NULL for c in (*context, *sides))]
            bad, tested, _, pairs = counts(filled, context, *target)
            if tested < needed(len(context), bad, len(context) + len(sides)):
                continue
            guesses = [] if target[0] is None else [counts(filled, context, *target, shuffle=True)[0]]
            for shorter in combinations(context, len(context) - 1) if context else ():
                without = counts(filled, shorter, *target)
                guesses += [without[0] * tested // without[1], without[2] * pairs // without[3]]
            bulk = 0 if target[0] is None else min(len(values[c]) - commonest(values[c]) for c in sides) // 50
            if min(guesses) >= max(bulk, needed(len(context), bad, len(context) + len(sides))):
                found.add((context, *target, bad, min(guesses)))
        if len(context) > 1 and all(len(values[c]) == len(rows) for c in context):
            repeats, expected = key_evidence(rows, context)
            if expected >= needed(len(context), repeats, 3):
                found.add((context, None, None, False, repeats, expected))
    return found


def key_evidence(rows, key):
    def repeats(columns):
        return len(rows) - len({tuple(row[c] for c in columns) for row in rows})

    def agreeing(columns):
        return sum(all(p[c] == q[c] for c in columns) for p, q in combinations(rows, 2))

    guesses = []
    for column in key:
        others = [c for c in key if c != column]
        guesses += [repeats(others), agreeing(others) * agreeing([column]) // math.comb(len(rows), 2)]
    return repeats(key), min(guesses)
