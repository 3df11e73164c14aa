"""Which search to run. With the ranks, this is all that its results depend on."""

from dataclasses import dataclass

from dodo.errors import InputError, require_whole_number
from dodo.kernels.arrays import Array
from dodo.rules.tolerance import allowed_violations
from dodo.searches.approximate.search import ApproximateSearch
from dodo.searches.exact.search import CompleteSearch
from dodo.searches.ocd.search import OcdSearch
from dodo.searches.tasks import Search


@dataclass(frozen=True)
class SearchOptions:
    algorithm: str = "complete"
    max_context: int | None = None
    max_length: int | None = None
    error: float | None = None

    def __post_init__(self) -> None:
        if self.algorithm not in ("complete", "ocd"):
            raise InputError(f"there is no algorithm {self.algorithm!r}; choose complete or ocd")
        if self.algorithm == "ocd" and self.max_context is not None:
            raise InputError("--max-context bounds the complete search; use --max-length with ocd")
        if self.algorithm == "complete" and self.max_length is not None:
            raise InputError("--max-length bounds the ocd search; use --max-context, or add --algorithm ocd")
        if self.algorithm == "ocd" and self.error is not None:
            raise InputError("--error is for the complete search; leave out --algorithm ocd")
        require_whole_number("max_context", self.max_context, least=0)
        require_whole_number("max_length", self.max_length, least=2)

    @property
    def bound(self) -> int | None:
        return self.max_length if self.algorithm == "ocd" else self.max_context

    def search(self, ranks: Array, memory: int) -> Search:
        """`memory` is the bytes that its caches may take."""
        if self.algorithm == "ocd":
            return OcdSearch(ranks, self.max_length, memory)
        if allowed := allowed_violations(self.error, len(ranks)):
            return ApproximateSearch(ranks, self.max_context, allowed, memory)
        return CompleteSearch(ranks, self.max_context, memory)
