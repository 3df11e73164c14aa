"""The complete search: every minimal `{X}: [] -> a`, `{X}: a ~ b` and `{X}: a ~ b desc`."""

import numpy as np

from dodo.claims.claims import FIXED, Claims, column_set, parts_of, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.expansion import Expansion
from dodo.kernels.arrays import Array
from dodo.kernels.stop import StopFlag
from dodo.searches.decoding import ClaimDecoder
from dodo.searches.exact.all_pairs import AllPairs
from dodo.searches.exact.hitting_sets import minimal_contexts
from dodo.searches.exact.sampled_pairs import validated_contexts
from dodo.searches.parts import Part, bands, by_next_column, cut, list_targets
from dodo.searches.tasks import Outcome, Task
from dodo.validation.pool import bytes_per_pair
from dodo.validation.validator import Validator

SHORT_TABLE = 2500  # rows
TASK_WORDS = 1 << 20  # a task whose contexts take more words than this is cut into smaller ones
_TARGETS_PER_TASK = (16384, 4096, 256, 64, 16)  # by smallest size
_TARGETS_PER_LONG_TASK = 512
_LEADING_COLUMNS = 32
_TASKS_PER_SIZE = 4096


class CompleteSearch:
    def __init__(self, ranks: Array, max_context: int | None, memory: int) -> None:
        self.ranks, self._memory = ranks, memory
        self.columns = ColumnClasses(ranks)
        self.targets = list_targets(self.columns)
        self.expansion = Expansion(self.columns)
        self.decoder = ClaimDecoder(self.columns)
        self.words = words_for(self.columns.count)
        usable = int(self.columns.in_contexts.sum())
        self.largest = usable if max_context is None else min(max_context, usable)

    def roots(self) -> list[Task]:
        parts = []
        for smallest, band in bands(self.largest):
            regions, step = [band], _TARGETS_PER_TASK[smallest]
            if len(self.ranks) > SHORT_TABLE and smallest > 0:
                # Grouping the rows is the cost here, and the contexts with one first column share it.
                regions = by_next_column(band, self.columns, _LEADING_COLUMNS)
                step = max(step, _TARGETS_PER_LONG_TASK)
            step = max(step, len(self.targets) * len(regions) // _TASKS_PER_SIZE)
            for targets in cut(range(len(self.targets)), step):
                parts += [Part(smallest, targets, region) for region in regions]
        return [part.encode() for part in parts]

    def prepare(self) -> None:
        rows = len(self.ranks)
        spare = self._memory - rows * (rows - 1) // 2 * bytes_per_pair(self.columns.count)
        self._evidence: AllPairs | Validator
        if rows <= SHORT_TABLE and spare > 0:
            self._evidence = AllPairs(self.ranks, self.columns, spare)
        else:
            self._evidence = Validator(self.ranks, self.columns, self._memory)

    def run(self, task: Task, stop: StopFlag) -> Outcome:
        part, evidence = Part.decode(task), self._evidence
        targets, limit = self._targets_in(part), TASK_WORDS // self.words
        if isinstance(evidence, AllPairs):
            found = minimal_contexts(
                evidence.pool, self.columns, targets, part.region, limit, stop, evidence.memo
            )
        else:
            found = validated_contexts(evidence, self.columns, targets, part.region, limit, stop)
        if len(found) > limit:  # the count is a fact about the table, whatever the caches held
            return Outcome(task, children=tuple(child.encode() for child in part.smaller(self.columns)))

        in_band, is_fixed = found.sizes() >= part.smallest, found.targets & 3 == FIXED
        paired = found[in_band & ~is_fixed]
        for side in range(2):  # `~` is not reported where the context determines one of its columns
            paired = paired[~evidence.holds(paired.about_side(side, self.columns.stand_ins), stop)]
        found = Claims.join([found[in_band & is_fixed], paired])
        for column in part.region.required:
            without = Claims(found.targets, found.contexts ^ column_set([column], self.columns.count))
            found = found[~evidence.holds(without, stop)]

        counts = self.expansion.counts(found)
        found = found[counts > 0]
        runs, by_code = found.runs(), np.argsort(targets)
        places = by_code[np.searchsorted(targets, found.targets[runs[:-1]], sorter=by_code)]
        return Outcome(task, found[found.order(np.repeat(places, np.diff(runs)))].to_bytes(), int(counts.sum()))

    def _targets_in(self, part: Part) -> Array:
        """Less those `~` that a required column determines for certain."""
        targets = self.targets[part.targets.start : part.targets.stop]
        left, right, relation = parts_of(targets)
        stand_ins = self.columns.stand_ins
        determined = np.zeros(len(targets), bool)
        for column in part.region.required:
            determined |= (stand_ins[left] == column) | (stand_ins[right] == column) | self.columns.keys[column]
        kept: Array = targets[~determined | (relation == FIXED)]
        return kept
