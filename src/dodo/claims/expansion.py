"""From claims about the search's columns to records about every column that those stand for."""

from collections.abc import Iterator

import numpy as np

from dodo.claims.claims import FIXED, OPPOSITE, Claims, pack_sets, split_target, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.records import BATCH_RECORDS, KIND_COMPATIBLE, KIND_CONSTANT, Lists, Records
from dodo.errors import InputError
from dodo.kernels.arrays import Array
from dodo.kernels.bits import ONE, ZERO, bit, lowest_bit, signed, unsigned
from dodo.kernels.compiling import inner_kernel, kernel


class Expansion:
    """A claim's records are counted off like a number, whose digits each choose one column of a class."""

    def __init__(self, columns: ColumnClasses) -> None:
        # Class c has the columns that group the rows as c does, and class count + c those with its ranks.
        classes = [*columns.equal_groups, *columns.equal_ranks]
        self._starts = np.cumsum([0, *map(len, classes)])
        self._members = np.concatenate(classes)
        self._with_choice = pack_sets(np.diff(self._starts)[None, : columns.count] > 1)[0]
        self._words = words_for(len(columns.of_position))

    def counts(self, claims: Claims) -> Array:
        counts = np.empty(len(claims), np.int64)
        if _count(*_read_only(claims), self._starts, self._with_choice, counts) > 2**53:
            raise InputError(
                "so many columns group the rows alike that the rules cannot be counted; "
                "leave some out with --exclude, or set --max-context"
            )
        return counts

    def records(self, claims: Claims, start: int, end: int, errors: Array | None = None) -> Iterator[Records]:
        """`errors` has one for each claim."""
        ends = np.cumsum(self.counts(claims))
        largest = int(claims.sizes().max(initial=0))
        each_has_one = np.arange(min(BATCH_RECORDS, end - start) + 1, dtype=np.int32)
        for first in range(start, end, BATCH_RECORDS):
            count = min(BATCH_RECORDS, end - first)
            context = Lists(np.zeros(count + 1, np.int32), np.empty(count * largest, np.int32))
            left = Lists(np.zeros(count + 1, np.int32), np.empty(count, np.int32))
            right = Lists(each_has_one[: count + 1], np.empty(count, np.int32))
            kinds, opposite = np.empty(count, np.int8), np.empty(count, bool)
            _expand(
                *_read_only(claims), self._starts, self._members, self._with_choice, ends,
                int(np.searchsorted(ends, first, "right")), first, kinds, *context, *left, right.columns,
                opposite, np.empty((largest, 3), np.int64), np.empty(self._words, np.uint64),
            )  # fmt: skip
            own = None if errors is None else errors[np.searchsorted(ends, first + np.arange(count), "right")]
            yield Records(kinds, context.trimmed(), left.trimmed(), right, opposite, own)


def _read_only(claims: Claims) -> tuple[Array, Array]:
    # Stored claims are read-only, and Numba would compile a second kernel for the others.
    targets, contexts = claims.targets.view(), claims.contexts.view()
    targets.flags.writeable = contexts.flags.writeable = False
    return targets, contexts


@inner_kernel
def _has_own_class(contexts: Array, claim: int, left: int) -> bool:
    """`{a}: [] -> a` stands for every two different columns of a's class."""
    return contexts[claim, left >> 6] & bit(left) != 0  # type: ignore[no-any-return]


@kernel
def _count(targets: Array, contexts: Array, starts: Array, with_choice: Array, counts: Array) -> float:
    """How many records `_expand` can number for each claim. Floats count them, since they may overflow."""
    columns, total = len(starts) // 2, 0.0
    for claim in range(len(targets)):
        left, right, relation = split_target(signed(targets[claim]))
        if relation == FIXED:
            count = starts[left + 1] - starts[left] - _has_own_class(contexts, claim, left) + 0.0
        else:
            count = starts[columns + left + 1] - starts[columns + left] + 0.0
            count *= (count - 1) / 2 if left == right else starts[columns + right + 1] - starts[columns + right]
        for word in range(len(with_choice)):
            rest = contexts[claim, word] & with_choice[word]
            while rest:
                column = 64 * word + lowest_bit(rest)
                rest &= rest - ONE
                count *= starts[column + 1] - starts[column]
        counts[claim] = min(count, 2.0**62)
        total += count
    return total


@kernel
def _expand(
    targets: Array, contexts: Array, starts: Array, members: Array, with_choice: Array, ends: Array, claim: int,
    first: int, kinds: Array, offsets: Array, context: Array, left_offsets: Array, lefts: Array, rights: Array,
    opposite: Array, digits: Array, chosen: Array,
) -> None:  # fmt: skip
    """Write records from number `first` on. A digit has its class's start and end, and the member chosen."""
    record, used, paired = 0, 0, 0
    while record < len(kinds):
        left, right, relation = split_target(signed(targets[claim]))
        number = first + record - (ends[claim - 1] if claim else 0)
        for word in range(len(chosen)):
            chosen[word] = ZERO
        size, own_class = signed(0), _has_own_class(contexts, claim, left)
        for word in range(0 if own_class else len(with_choice)):
            rest = contexts[claim, word]
            while rest:
                column = unsigned(64 * word + lowest_bit(rest))
                rest &= rest - ONE
                member = starts[column]
                if with_choice[word] & bit(column):
                    digits[size, 0], digits[size, 1] = member, starts[column + 1]
                    if number:
                        number, choice = divmod(number, starts[column + 1] - member)
                        member += choice
                    digits[size, 2] = member
                    size += 1
                _flip(chosen, members, member)
        if own_class:
            number, choice = divmod(number, starts[left + 1] - starts[left] - 1)
            _flip(chosen, members, starts[left] + choice + (choice >= number))
        left, right = _target_columns(left, right, relation, number, starts, members)

        digit = -1
        while digit < size and record < len(kinds):
            for word in range(len(chosen)):
                rest = chosen[word]
                while rest:
                    context[np.uint64(used)] = 64 * word + lowest_bit(rest)
                    rest &= rest - ONE
                    used += 1
            here = np.uint64(record)
            kinds[here], opposite[here] = (
                KIND_CONSTANT if relation == FIXED else KIND_COMPATIBLE,
                relation == OPPOSITE,
            )
            lefts[np.uint64(paired)], rights[here] = left, right
            paired += relation != FIXED
            offsets[here + ONE], left_offsets[here + ONE] = used, paired
            record += 1
            digit = _advance(digits, size, chosen, members)
        claim += first + record == ends[claim]


@inner_kernel
def _flip(chosen: Array, members: Array, member: int) -> None:
    position = members[unsigned(member)]
    chosen[unsigned(position >> 6)] ^= bit(position)


@inner_kernel
def _advance(digits: Array, size: int, chosen: Array, members: Array) -> int:
    """Count on by one. Returns the digit at which the carry ended, which is `size` after the last context."""
    for digit in range(size):
        member = digits[digit, 2]
        following = digits[digit, 2] = member + 1 if member + 1 < digits[digit, 1] else digits[digit, 0]
        _flip(chosen, members, member)
        _flip(chosen, members, following)
        if following > member:
            return digit
    return size


@inner_kernel
def _target_columns(
    left: int, right: int, relation: int, number: int, starts: Array, members: Array
) -> tuple[int, int]:
    """The target's choice of columns with this number, in table order."""
    if relation == FIXED:
        return members[starts[left] + number], members[starts[left] + number]
    columns = len(starts) // 2
    one, other = starts[columns + left], starts[columns + right]
    if left == right:
        other += 1
        while number >= other - one:
            number -= other - one
            other += 1
        one += number
    elif number:
        choices = starts[columns + right + 1] - other
        one, other = one + number // choices, other + number % choices
    return min(members[one], members[other]), max(members[one], members[other])
