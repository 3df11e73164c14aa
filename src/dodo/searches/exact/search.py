"""The exact search finds every minimal `{X}: [] -> a`, `{X}: a ~ b` and `{X}: a ~ b desc`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dodo.claims.claims import FIXED, Claims, column_set, is_fixed, target_fields, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.expansion import Expansion
from dodo.kernels.arrays import Array, Int32Array, Ranks
from dodo.kernels.stop import StopFlag
from dodo.searches.decoding import ClaimDecoder
from dodo.searches.exact.all_pairs import AllPairs
from dodo.searches.exact.hitting_sets import minimal_contexts
from dodo.searches.parts import (
    SINGLE_SIZES,
    Part,
    Region,
    bands,
    by_next_column,
    cut,
    largest_context,
    list_targets,
)
from dodo.searches.tasks import Outcome, Task
from dodo.validation.pool import Pool, bytes_per_pair

if TYPE_CHECKING:
    from dodo.searches.exact.sampled_pairs import SampledPairs

SHORT_TABLE = 2500  # rows
TASK_WORDS = 1 << 20  # a task whose contexts take more words than this is cut into smaller ones
_TARGETS_PER_TASK = (16384, 4096, 256, 64, 16)  # by smallest size
_TARGETS_PER_LONG_TASK = 512
_LEADING_COLUMNS, _SECOND_COLUMNS = 32, 3
_LARGE_GROUP = 32  # rows
_TASKS_PER_SIZE = 4096
_FEW_TARGETS = 400  # as 20 columns have, whose contexts are few enough for one band

_ROWS, _TARGETS = 256, 4
_QUICK_SEARCH = 20_000  # contexts for each target, below which nobody waits long
_FAR_MORE = 8  # times as many
_MOST_CONTEXTS = 1 << 22


class ExactSearch:
    """The exact search, as a `Search` whose tasks are `Part`s. Its caches may take `memory` bytes."""

    def __init__(self, ranks: Ranks, classes: ColumnClasses, max_context: int | None, memory: int) -> None:
        self.ranks, self._memory = ranks, memory
        self.classes = classes
        self.targets = list_targets(self.classes)
        self.expansion = Expansion(self.classes)
        self.decoder = ClaimDecoder(self.classes)
        self.largest = largest_context(self.classes, max_context)
        self._earlier: Iterable[Outcome] = ()
        self._earlier_pairs = np.empty((0, 2), np.int32)
        self._validator: SampledPairs | None = None
        self._hinted = 0  # arrays of learned pairs

    def roots(self) -> list[Task]:
        parts = []
        for smallest, band in bands(self.largest):
            whole = Part(smallest, range(len(self.targets)), band)
            parts += [whole] if self._is_undecided(whole) else self._band(smallest, band)
        return [part.encode() for part in parts]

    def _band(self, smallest: int, band: Region) -> list[Part]:
        """Cut a band of context sizes into parts."""
        regions, step = [band], _TARGETS_PER_TASK[min(smallest, SINGLE_SIZES)]
        if len(self.ranks) > SHORT_TABLE and smallest > 0:
            # Grouping the rows is the cost here, and the contexts with one first column share it.
            regions = by_next_column(band, self.classes, _LEADING_COLUMNS)
            if smallest >= SINGLE_SIZES:
                regions = [piece for region in regions for piece in self._pieces(region)]
            step = max(step, _TARGETS_PER_LONG_TASK)
        step = max(step, len(self.targets) * len(regions) // _TASKS_PER_SIZE)
        return [
            Part(smallest, targets, region)
            for targets in cut(range(len(self.targets)), step)
            for region in regions
        ]

    def _is_undecided(self, part: Part) -> bool:
        """Say whether a part is the uncut rest of a wide search, for which `_next_band` must choose tasks."""
        is_whole = len(part.targets) == len(self.targets) > _FEW_TARGETS and not part.region.first_free
        return is_whole and part.smallest >= SINGLE_SIZES

    def _next_band(self, rest: Part, stop: StopFlag) -> list[Part]:
        """Give the next size a band of its own if far more lies beyond it, so a stopped run has it whole."""
        size = rest.smallest
        if size < rest.region.largest and _mostly_larger(
            self.ranks, self.classes, self.targets, size, rest.region.largest, stop
        ):
            return [*self._band(size, Region(size)), replace(rest, smallest=size + 1)]
        return self._band(size, rest.region)

    def _pieces(self, region: Region) -> list[Region]:
        """Cut a region by the second column too, where its groups are so large that each is split anyway."""
        rows, later = len(self.ranks), self.classes.in_contexts[region.first_free :].sum()
        if region.required and 2 * self.classes.ties[region.required[0]] >= _LARGE_GROUP * rows:
            return (
                by_next_column(region, self.classes, _SECOND_COLUMNS)
                if later > 2 * _SECOND_COLUMNS
                else [region]
            )
        return [region]

    def prepare(self) -> None:
        """Choose what decides claims: all pairs of rows if they fit, or else a sample and the rows."""
        rows = len(self.ranks)
        spare = self._memory - rows * (rows - 1) // 2 * bytes_per_pair(self.classes.count)
        self._decider: AllPairs | SampledPairs
        if rows <= SHORT_TABLE and spare > 0:
            self._decider = AllPairs(self.ranks, self.classes, spare)
        else:
            # Declaring kernels takes time, and a short table needs none of these.
            from dodo.searches.exact import sampled_pairs

            validator = sampled_pairs.SampledPairs(self.ranks, self.classes, self._memory)
            if len(self._earlier_pairs):
                validator.learned.append(self._earlier_pairs)
            for outcome in self._earlier:
                validator.verdicts.remember(self.decoder.claims(outcome), True)
            self._hinted = len(validator.learned)
            self._decider = self._validator = validator
        self._earlier = ()

    def new_hints(self) -> bytes:
        """Return the pairs of rows that have refuted a candidate, as row numbers."""
        pairs = self._validator.learned[self._hinted :] if self._validator else []
        self._hinted += len(pairs)
        return b"".join(one.astype("<i4").tobytes() for one in pairs)

    def resume(self, outcomes: Iterable[Outcome], hints: bytes) -> None:
        pairs = np.frombuffer(hints, "<i4", len(hints) // 8 * 2).reshape(-1, 2)
        is_sound = ((pairs >= 0) & (pairs < len(self.ranks))).all(axis=1) & (pairs[:, 0] != pairs[:, 1])
        self._earlier, self._earlier_pairs = outcomes, pairs[is_sound].astype(np.int32)

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        """Find a part's claims, or cut it into smaller parts if they are too many."""
        part = Part.decode(task)
        if self._is_undecided(part):
            return Outcome(task, children=tuple(child.encode() for child in self._next_band(part, stop)))
        targets, limit = self._targets_in(part), TASK_WORDS // words_for(self.classes.count)
        found = self._decider.minimal_contexts(targets, part.region, limit, stop)
        if len(found) > limit:  # the count is a fact about the table, whatever the caches held
            return Outcome(task, children=tuple(child.encode() for child in part.smaller(self.classes)))

        return self._outcome(task, targets, self._reportable(found, part, stop))

    def news(self) -> object | None:
        return None if isinstance(self._decider, AllPairs) else self._decider.news()

    def learn(self, news: Any) -> None:
        if not isinstance(self._decider, AllPairs):  # a node with more memory may have all pairs
            self._decider.learn(news)

    def _reportable(self, found: Claims, part: Part, stop: StopFlag) -> Claims:
        """Keep the claims that are of the part's sizes, are not trivial, and need their required columns."""
        decider = self._decider
        in_band, fixed = found.sizes() >= part.smallest, is_fixed(found.targets)
        paired = found[in_band & ~fixed]
        for side in range(2):  # `~` is not reported where the context determines one of its columns
            paired = paired[~decider.holds(paired.about_side(side, self.classes.stand_ins), stop)]
        found = Claims.join([found[in_band & fixed], paired])
        for column in part.region.required:
            without = Claims(found.targets, found.contexts ^ column_set([column], self.classes.count))
            found = found[~decider.holds(without, stop)]
        return found

    def _outcome(self, task: Task, targets: Int32Array, found: Claims) -> Outcome:
        """Pack the claims that stand for some record, sorted by size, by place in `targets`, and by context."""
        counts = self.expansion.counts(found)
        found = found[counts > 0]
        runs, by_code = found.runs(), np.argsort(targets)
        places = by_code[np.searchsorted(targets, found.targets[runs[:-1]], sorter=by_code)]
        return Outcome(task, found[found.order(np.repeat(places, np.diff(runs)))].to_bytes(), int(counts.sum()))

    def _targets_in(self, part: Part) -> Int32Array:
        """Return a part's targets, less those `~` that a required column determines for certain."""
        targets = self.targets[part.targets.start : part.targets.stop]
        left, right, relation = target_fields(targets)
        stand_ins = self.classes.stand_ins
        determined = np.zeros(len(targets), bool)
        for column in part.region.required:
            determined |= (stand_ins[left] == column) | (stand_ins[right] == column) | self.classes.keys[column]
        kept: Array = targets[~determined | (relation == FIXED)]
        return kept


def _mostly_larger(
    ranks: Ranks, classes: ColumnClasses, targets: Int32Array, size: int, largest: int, stop: StopFlag
) -> bool:
    """Say whether the minimal contexts are very many, and few of them have at most `size` columns.

    It tries a few fixed targets on a few fixed rows, so that tasks are cut the same way in every run.
    """
    rows = np.unique(np.linspace(0, len(ranks) - 1, _ROWS).astype(np.int32))
    pool = Pool.of(ranks, classes.positions, rows)
    some = np.unique(targets[np.linspace(0, len(targets) - 1, _TARGETS + 2).astype(int)[1:-1]])

    def count(largest: int, limit: int) -> int:
        return len(minimal_contexts(pool, classes, some, Region(largest), limit, stop))

    needed = max(_QUICK_SEARCH * len(some), _FAR_MORE * count(size, _MOST_CONTEXTS // _FAR_MORE))
    return needed <= _MOST_CONTEXTS and count(largest, needed) > needed
