"""The results of a run can be written while it goes on, and become a result set when it has ended."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from dodo.claims.claims import Claims
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.records import Records
from dodo.kernels.arrays import Array
from dodo.ledger.ledger import Ledger, StoredOutcome
from dodo.notation.tolerance import allowed_violations
from dodo.results.result_set import Coverage, Heading, ResultSet, batches_of
from dodo.rules.rules_file import RULES_FORMAT
from dodo.searches.decoding import ClaimDecoder
from dodo.searches.options import SearchOptions
from dodo.searches.tasks import Decoder, shortest_rule
from dodo.tables.ranked import RankedTable


@dataclass(frozen=True)
class OutcomeChunk:
    """The records that one task found."""

    outcome: StoredOutcome
    decoder: Decoder

    @property
    def count(self) -> int:
        return self.outcome.count

    @property
    def smallest_context(self) -> int:
        return shortest_rule(self.outcome.task)

    def records(self, start: int, end: int) -> Iterator[Records]:
        return self.decoder.records(self.outcome.fetch(), start, end)

    def claims(self, classes: ColumnClasses) -> Claims:
        assert isinstance(self.decoder, ClaimDecoder)
        return self.decoder.claims(self.outcome.fetch())

    def violations(self) -> Array:
        """Return, for each claim, the fewest rows whose removal makes it hold."""
        assert isinstance(self.decoder, ClaimDecoder)
        return self.decoder.violations(self.outcome.fetch())


class RunningResults:
    """A view of the ledger of a run. Reading its records waits for the tasks that are still missing."""

    def __init__(self, table: RankedTable, options: SearchOptions, decoder: Decoder, ledger: Ledger) -> None:
        self._table, self._options, self._decoder, self._ledger = table, options, decoder, ledger
        settings = {"format": RULES_FORMAT, **table.settings.to_json(), **asdict(options)}
        del settings["null_ranks"], settings["parts"]  # only `suggest` has them
        self.heading = Heading(table.name, table.names, settings, has_errors=options.error is not None)

    @property
    def coverage(self) -> Coverage:
        missing = self._ledger.shortest_missing_rule()
        return Coverage(
            missing is None, self._options.bound if missing is None else missing - 1, self._ledger.found
        )

    def batches(self) -> Iterator[Records]:
        return batches_of(self._chunks(), self.heading)

    def result_set(self) -> ResultSet:
        """Return what was found, once the run has ended."""
        classes = self._decoder.classes if isinstance(self._decoder, ClaimDecoder) else None
        is_exact = classes is not None and not allowed_violations(self._options.error, self._table.rows)
        return ResultSet(self.heading, self.coverage, list(self._chunks()), is_exact, self._table, classes)

    def _chunks(self) -> Iterator[OutcomeChunk]:
        outcomes = (outcome for outcome in self._ledger.outcomes() if outcome.count)
        return (OutcomeChunk(replace(outcome, children=()), self._decoder) for outcome in outcomes)
