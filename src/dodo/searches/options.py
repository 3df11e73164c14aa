"""Validates the options of a search, and chooses the search that they ask for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dodo.claims.column_classes import ColumnClasses
from dodo.errors import InputError, require_whole_number
from dodo.kernels.arrays import Array
from dodo.notation.tolerance import allowed_violations, checked_error
from dodo.option_names import option
from dodo.searches.tasks import Search

if TYPE_CHECKING:  # it declares kernels, which takes time
    from dodo.evidence.measure import SamplePart


@dataclass(frozen=True)
class SearchOptions:
    """The options of a search. Its results depend only on these and on the table's ranks.

    The fields that are not None go into a checkpoint's fingerprint, so a new one must default to None.
    """

    algorithm: str = "complete"
    max_context: int | None = None
    max_length: int | None = None
    error: float | None = None
    null_ranks: tuple[int, ...] | None = None  # of each column; only the supported search needs and has them
    parts: "tuple[SamplePart, ...] | None" = None  # if the supported search runs on a sample

    def __post_init__(self) -> None:
        object.__setattr__(self, "error", checked_error(self.error))
        context, length, ocd = option("max_context"), option("max_length"), option("algorithm", "ocd")
        if self.algorithm not in (("complete", "ocd") if self.null_ranks is None else ("supported",)):
            raise InputError(f"there is no algorithm {self.algorithm!r}; choose complete or ocd")
        if self.algorithm == "ocd" and self.max_context is not None:
            raise InputError(f"{context} bounds the complete search; use {length} with ocd")
        if self.algorithm == "complete" and self.max_length is not None:
            raise InputError(f"{length} bounds the ocd search; use {context}, or add {ocd}")
        if self.algorithm == "ocd" and self.error is not None:
            raise InputError(f"{option('error')} is for the complete search; leave out {ocd}")
        for name, least in (("max_context", 0), ("max_length", 2)):
            require_whole_number(name, value := getattr(self, name), least)
            object.__setattr__(self, name, None if value is None else int(value))  # JSON takes no NumPy number

    @property
    def bound(self) -> int | None:
        """The size of the longest rules that are wanted, or None for all."""
        return self.max_length if self.algorithm == "ocd" else self.max_context

    @property
    def bytes_per_row(self) -> int:
        """What one task needs for each row of the table, to group and to sort them."""
        if self.error:  # it keeps the groups of every level of its walk, though the deep ones are small
            return 32 + 8 * min(6, 6 if self.max_context is None else self.max_context + 1)
        return 24 if self.null_ranks is None else 44

    def search(self, ranks: Array, memory: int, classes: ColumnClasses | None = None) -> Search:
        """Make the search that these options ask for. Its caches may take `memory` bytes."""
        classes = classes or ColumnClasses(ranks)
        # Declaring a search's kernels takes time, so only the one that runs is imported.
        if self.null_ranks is not None:
            from dodo.searches.supported.search import SupportedSearch

            return SupportedSearch(
                ranks, classes, self.null_ranks, self.max_context or 0, memory, self.parts or ()
            )
        if self.algorithm == "ocd":
            from dodo.searches.ocd.search import OcdSearch

            return OcdSearch(ranks, classes, self.max_length, memory)
        if allowed := allowed_violations(self.error, len(ranks)):
            from dodo.searches.approximate.search import ApproximateSearch

            return ApproximateSearch(ranks, classes, self.max_context, allowed, memory)
        from dodo.searches.exact.search import ExactSearch

        return ExactSearch(ranks, classes, self.max_context, memory)
