"""A decoder unpacks the outcomes of a search. It is plain data, so results can outlive their search."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dodo.claims.claims import Claims, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.expansion import Expansion
from dodo.claims.records import Records
from dodo.kernels.arrays import Array
from dodo.searches.tasks import Outcome


@dataclass(frozen=True)
class ClaimDecoder:
    """Unpacks outcomes that hold claims, as those of the exact and the approximate search do."""

    classes: ColumnClasses
    # The table's rows, if the claims are preceded by the number of rows that violate each; otherwise None.
    rows: int | None = None

    def claims(self, outcome: Outcome) -> Claims:
        """Return the claims that a task found."""
        skipped = 0 if self.rows is None else self.violations(outcome).nbytes
        return Claims.from_bytes(outcome.found[skipped:], words_for(self.classes.count))

    def violations(self, outcome: Outcome) -> Array:
        """Return, for each claim that a task found, the fewest rows whose removal makes it hold."""
        if self.rows is None:
            return np.broadcast_to(0, len(self.claims(outcome)))
        return np.frombuffer(
            outcome.found, "<i8", len(outcome.found) // (8 * words_for(self.classes.count) + 12)
        )

    def records(self, outcome: Outcome, start: int, end: int) -> Iterator[Records]:
        """Yield a range of the records of an outcome, in batches of bounded size."""
        errors = None if self.rows is None else self.violations(outcome) / self.rows
        return self._expansion.records(self.claims(outcome), start, end, errors)

    @cached_property
    def _expansion(self) -> Expansion:
        return Expansion(self.classes)
