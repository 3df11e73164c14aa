"""A claim about the search's columns expands to a record for each choice of the columns they stand for."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dodo.claims.claims import FIXED, OPPOSITE, Claims, pack_sets, split_target, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.records import BATCH_RECORDS, KIND_COMPATIBLE, KIND_CONSTANT, Lists, Records
from dodo.errors import InputError
from dodo.kernels.arrays import (
    Array,
    BoolArray,
    Int8Array,
    Int32Array,
    Int64Array,
    Int64Matrix,
    WordRows,
    Words,
)
from dodo.kernels.bits import ONE, ZERO, bit, int64, lowest_bit, uint32
from dodo.kernels.compiling import inner_kernel, kernel
from dodo.option_names import option

# A digit chooses one member of a class. Its fields are indices into `_ClassLists.members`.
_START, _END, _CHOSEN = range(3)


class _ClassLists(NamedTuple):
    """Class c has the columns that group the rows as c does, and class `count + c` those with c's ranks."""

    starts: Int64Array  # class i is `members[starts[i]:starts[i + 1]]`
    members: Int64Array  # positions in the table
    with_choice: Words  # the search's columns that stand for more than one in a context


class _RecordArrays(NamedTuple):
    """The fields of `Records`, for a kernel to fill."""

    kinds: Int8Array
    context: Lists
    left: Lists
    rights: Int32Array  # every right side has one column
    opposite: BoolArray


class _Counter(NamedTuple):
    """Steps through the contexts that one claim stands for."""

    digits: Int64Matrix  # (digit, field): one for each column of the context that leaves a choice
    chosen: Words  # the positions in the current context


class Expansion:
    """Expands claims to records.

    A claim's records are counted off like a number, whose digits each choose one column of a class.
    """

    def __init__(self, classes: ColumnClasses) -> None:
        lists = [*classes.equal_groups, *classes.equal_ranks]
        starts = np.cumsum([0, *map(len, lists)])
        with_choice = pack_sets(np.diff(starts)[None, : classes.count] > 1)[0]
        self._lists = _ClassLists(starts, np.concatenate(lists), with_choice)
        self._words = words_for(len(classes.of_position))

    def counts(self, claims: Claims) -> Int64Array:
        """Count the records that each claim stands for."""
        counts = np.empty(len(claims), np.int64)
        if _count(claims.targets, claims.contexts, self._lists, counts) > 2**53:
            raise InputError(
                "so many columns group the rows alike that the rules cannot be counted; "
                f"leave some out with {option('exclude')}, or set {option('max_context')}"
            )
        return counts

    def records(self, claims: Claims, start: int, end: int, errors: Array | None = None) -> Iterator[Records]:
        """Yield a range of the claims' records in batches. `errors` has one entry for each claim."""
        ends = np.cumsum(self.counts(claims))
        largest = int(claims.sizes().max(initial=0))
        each_has_one = np.arange(min(BATCH_RECORDS, end - start) + 1, dtype=np.int32)
        counter = _Counter(np.empty((largest, 3), np.int64), np.empty(self._words, np.uint64))
        for first in range(start, end, BATCH_RECORDS):
            count = min(BATCH_RECORDS, end - first)
            context = Lists(np.zeros(count + 1, np.int32), np.empty(count * largest, np.int32))
            left = Lists(np.zeros(count + 1, np.int32), np.empty(count, np.int32))
            right = Lists(each_has_one[: count + 1], np.empty(count, np.int32))
            kinds, opposite = np.empty(count, np.int8), np.empty(count, bool)
            out = _RecordArrays(kinds, context, left, right.columns, opposite)
            claim = int(np.searchsorted(ends, first, "right"))
            _expand(claims.targets, claims.contexts, self._lists, ends, claim, first, counter, out)
            own = None if errors is None else errors[np.searchsorted(ends, first + np.arange(count), "right")]
            yield Records(kinds, context.trimmed(), left.trimmed(), right, opposite, own)


@inner_kernel
def _has_own_class(contexts: WordRows, claim: int, left: int) -> bool:
    """Say whether a claim is `{a}: [] -> a`, which stands for every two different columns of a's class."""
    return contexts[claim, left >> 6] & bit(left) != 0  # type: ignore[no-any-return]


@kernel
def _count(targets: Int32Array, contexts: WordRows, lists: _ClassLists, counts: Int64Array) -> float:
    """Count each claim's records and return the total. It counts in floats, since integers may overflow."""
    starts, _, with_choice = lists
    columns, total = len(starts) // 2, 0.0
    for claim in range(len(targets)):
        left, right, relation = split_target(int64(targets[claim]))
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
    targets: Int32Array,
    contexts: WordRows,
    lists: _ClassLists,
    ends: Int64Array,
    claim: int,
    first: int,
    counter: _Counter,
    out: _RecordArrays,
) -> None:
    """Fill `out` with the records from number `first` on, which belongs to `claim`.

    `ends` has the running total of the claims' records.
    """
    starts, members, with_choice = lists
    digits, chosen = counter
    kinds, (offsets, context), (left_offsets, lefts), rights, opposite = out
    record, used, paired = 0, 0, 0
    while record < len(kinds):
        left, right, relation = split_target(int64(targets[claim]))
        number = first + record - (ends[claim - 1] if claim else 0)
        for word in range(len(chosen)):
            chosen[word] = ZERO
        size, own_class = int64(0), _has_own_class(contexts, claim, left)
        for word in range(0 if own_class else len(with_choice)):
            rest = contexts[claim, word]
            while rest:
                column = uint32(64 * word + lowest_bit(rest))
                rest &= rest - ONE
                member = starts[column]
                if with_choice[word] & bit(column):
                    digits[size, _START], digits[size, _END] = member, starts[column + 1]
                    if number:
                        number, choice = divmod(number, starts[column + 1] - member)
                        member += choice
                    digits[size, _CHOSEN] = member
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
            kinds[here] = KIND_CONSTANT if relation == FIXED else KIND_COMPATIBLE
            opposite[here] = relation == OPPOSITE
            lefts[np.uint64(paired)], rights[here] = left, right
            paired += relation != FIXED
            offsets[here + ONE], left_offsets[here + ONE] = used, paired
            record += 1
            digit = _advance(digits, size, chosen, members)
        if first + record == ends[claim]:
            claim += 1


@inner_kernel
def _flip(chosen: Words, members: Int64Array, member: int) -> None:
    """Add a member of a class to the chosen positions, or take it out again."""
    position = members[uint32(member)]
    chosen[uint32(position >> 6)] ^= bit(position)


@inner_kernel
def _advance(digits: Int64Matrix, size: int, chosen: Words, members: Int64Array) -> int:
    """Count on by one. Return the digit at which the carry ended, which is `size` after the last context."""
    for digit in range(size):
        member = digits[digit, _CHOSEN]
        following = member + 1 if member + 1 < digits[digit, _END] else digits[digit, _START]
        digits[digit, _CHOSEN] = following
        _flip(chosen, members, member)
        _flip(chosen, members, following)
        if following > member:
            return digit
    return size


@inner_kernel
def _target_columns(
    left: int, right: int, relation: int, number: int, starts: Int64Array, members: Int64Array
) -> tuple[int, int]:
    """Return the positions of the target's columns in its choice with this number, in table order."""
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
