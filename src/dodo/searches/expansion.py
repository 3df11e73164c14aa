"""From claims about the search's columns to records about every column that those stand for."""

from collections.abc import Iterator

import numpy as np

from dodo.errors import InputError
from dodo.kernels.bits import ONE, ZERO, bit, lowest_bit
from dodo.kernels.compiling import Array, kernel
from dodo.searches.claims import FIXED, OPPOSITE, Claims, split_target, words_for
from dodo.searches.columns import Columns
from dodo.searches.records import BATCH_RECORDS, COMPATIBLE, CONSTANT, Lists, Records


class Expansion:
    """A claim's records are counted off like a number, whose digits each choose one column of a class."""

    def __init__(self, columns: Columns) -> None:
        # Class c has the columns that group the rows as c does, and class count + c those with its ranks.
        classes = [*columns.equal_groups, *columns.equal_ranks]
        self._starts = np.cumsum([0, *map(len, classes)])
        self._members = np.concatenate(classes)
        self._width = len(columns.of_position)

    def counts(self, claims: Claims) -> Array:
        counts = np.empty(len(claims), np.float64)
        _count(_read_only(claims.targets), _read_only(claims.contexts), self._starts, counts)
        if counts.sum() > 2**53:
            raise InputError(
                "so many columns group the rows alike that the rules cannot be counted; "
                "leave some out with --exclude, or set --max-context"
            )
        return counts.astype(np.int64)

    def records(self, claims: Claims, start: int, end: int) -> Iterator[Records]:
        ends = np.cumsum(self.counts(claims))
        largest = int(claims.sizes().max(initial=0))
        for first in range(start, end, BATCH_RECORDS):
            count = min(BATCH_RECORDS, end - first)
            offsets, context = np.zeros(count + 1, np.int32), np.empty(count * largest, np.int32)
            left, right, sources = (np.empty(count, np.int32) for _ in range(3))
            _expand(
                _read_only(claims.targets), _read_only(claims.contexts), self._starts, self._members, ends,
                int(np.searchsorted(ends, first, "right")), first, offsets, context, left, right, sources,
                np.empty((largest, 3), np.int64), np.zeros(words_for(self._width), np.uint64),
            )  # fmt: skip
            relations = claims.targets[sources] & 3
            has_left = relations != FIXED
            left_offsets = np.zeros(count + 1, np.int32)
            np.cumsum(has_left, out=left_offsets[1:])
            yield Records(
                kinds=np.where(has_left, np.int8(COMPATIBLE), np.int8(CONSTANT)),
                context=Lists(offsets, context[: offsets[-1]]),
                left=Lists(left_offsets, left[has_left]),
                right=Lists(np.arange(count + 1, dtype=np.int32), right),
                opposite=relations == OPPOSITE,
            )


def _read_only(array: Array) -> Array:
    # Stored claims are read-only, and Numba would compile a second kernel for the others.
    view = array.view()
    view.flags.writeable = False
    return view


@kernel
def _count(targets: Array, contexts: Array, starts: Array, counts: Array) -> None:
    columns = len(starts) // 2
    for claim in range(len(targets)):
        left, right, relation = split_target(np.int64(targets[claim]))
        if relation == FIXED:
            count = starts[left + 1] - starts[left] + 0.0
        else:
            count = starts[columns + left + 1] - starts[columns + left] + 0.0
            count *= (count - 1) / 2 if left == right else starts[columns + right + 1] - starts[columns + right]
        for word in range(contexts.shape[1]):
            rest = contexts[claim, word]
            while rest:
                column = 64 * word + lowest_bit(rest)
                rest &= rest - ONE
                count *= starts[column + 1] - starts[column] - (column == left)
        counts[claim] = count


@kernel
def _expand(
    targets: Array, contexts: Array, starts: Array, members: Array, ends: Array, claim: int, first: int,
    offsets: Array, context: Array, lefts: Array, rights: Array, sources: Array, digits: Array, chosen: Array,
) -> None:  # fmt: skip
    """Write records from number `first` on. A digit has its class's start and end, and the member chosen."""
    columns, record, used = len(starts) // 2, 0, 0
    while record < len(sources):
        left, right, relation = split_target(np.int64(targets[claim]))
        number = first + record - (ends[claim - 1] if claim else 0)
        size, own_class = 0, False
        for word in range(contexts.shape[1]):
            rest = contexts[claim, word]
            while rest:
                column = 64 * word + lowest_bit(rest)
                rest &= rest - ONE
                own_class = column == left  # `{a}: [] -> a`, for two different columns of a's class
                start, end = starts[column], starts[column + 1] - own_class
                digits[size, 0], digits[size, 1], digits[size, 2] = start, end, start
                if number and end - start > 1:
                    digits[size, 2] += number % (end - start)
                    number //= end - start
                size += 1

        # What is left of `number` chooses the target's columns.
        one, other = starts[left], starts[left] + number
        if relation != FIXED:
            one, other = starts[columns + left], starts[columns + right]
            choices = starts[columns + right + 1] - other
            if left == right:
                other += 1
                while number >= other - one:
                    number -= other - one
                    other += 1
                one += number
            elif number:
                one, other = one + number // choices, other + number % choices
        left, right = members[one], members[other]
        if relation != FIXED and left > right:
            left, right = right, left

        digit = -1
        while digit < size and record < len(sources) and first + record < ends[claim]:
            for index in range(size):
                position = members[digits[index, 2] + (own_class and digits[index, 2] >= other)]
                chosen[position >> 6] |= bit(position)
            for word in range(len(chosen)):
                rest, chosen[word] = chosen[word], ZERO
                while rest:
                    context[used] = 64 * word + lowest_bit(rest)
                    rest &= rest - ONE
                    used += 1
            lefts[record], rights[record], sources[record], offsets[record + 1] = left, right, claim, used
            record += 1
            digit = 0
            while digit < size and digits[digit, 2] + 1 == digits[digit, 1]:
                digits[digit, 2] = digits[digit, 0]
                digit += 1
            if digit < size:
                digits[digit, 2] += 1
        claim += first + record == ends[claim]
