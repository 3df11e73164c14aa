"""`dodo.suggest`, which finds the few rules that chance does not explain."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from numpy.typing import NDArray

from dodo.errors import require_whole_number
from dodo.findings.short_list import Laws
from dodo.findings.suggested import suggested_laws
from dodo.library.discovery import Interrupted
from dodo.library.formats import output_format
from dodo.library.search_run import RunOptions, SearchRun
from dodo.notation.names import json_text
from dodo.reading.options import ReadOptions
from dodo.reports.html.page import suggestions_page
from dodo.reports.text.suggestions import laws_as_rules_file, suggestions_text
from dodo.results.dependency import is_among
from dodo.results.destination import Output, open_output
from dodo.rules.rules_file import RULES_FORMAT
from dodo.searches.options import SearchOptions
from dodo.searches.supported.search import SupportedSearch
from dodo.tables.table import Table, public_table

log = logging.getLogger("dodo")
_FORMATS = ("text", "rules", "jsonl", "html")
_WIDE_TABLE = 200  # columns, beyond which contexts have one column by default
_FIELDS = ("rule", "compared", "violations", "expected", "rows")


@dataclass(frozen=True)
class Suggestion:
    """One suggested rule with its evidence. `str()` gives the rule."""

    rule: str  # as the rules file has it, with its options
    compared: int  # rows
    violations: int  # the fewest rows whose removal would make it hold without exception
    expected: int  # the violations that it would have if one of its parts did not matter
    _numbers: NDArray[Any] = field(repr=False, compare=False)
    _settings: dict[str, Any] = field(repr=False, compare=False)  # with which the table was read

    @property
    def rows(self) -> list[int]:
        """The numbers, from 1, of the rows that violate it."""
        rows: list[int] = self._numbers.tolist()
        return rows

    def __str__(self) -> str:
        return self.rule


class Suggestions(Sequence[Suggestion]):
    """The rules that `suggest` found, best first. `str()` gives the report, and `dodo.check` takes them."""

    def __init__(self, laws: Laws) -> None:
        self._laws = laws
        settings, numbers = laws.table.settings.to_json(), laws.table.origin.numbers
        self._all = [
            Suggestion(
                str(law.rule),
                law.compared,
                law.violations,
                law.fact.expected,
                numbers(law.found.rows),
                settings,
            )
            for law in laws.laws
        ]

    @property
    def table(self) -> Table:
        """The table that was searched."""
        return public_table(self._laws.table)

    @property
    def constants(self) -> list[str]:
        """The columns that have at most one value besides null. That may change, so it is no rule."""
        return list(self._laws.constants)

    @property
    def complete(self) -> bool:
        """Whether the search covered all that it was asked to."""
        return not self._laws.stopped

    @property
    def metadata(self) -> dict[str, Any]:
        """What the rules file says about the run."""
        laws = self._laws
        ending = {"complete": self.complete, "complete_up_to": laws.searched_up_to, "rules": len(self)}
        return {"format": RULES_FORMAT, **laws.table.settings.to_json(), "algorithm": "supported", **ending}

    def write(self, output: Output, *, format: str | None = None) -> None:
        """Write to a path, in the format that its ending names, or to a binary file."""
        format = output_format(output, format, _FORMATS)
        with open_output(output, self._laws.table.files) as sink:
            sink.write(self._text(format).encode())

    def _text(self, format: str) -> str:
        if format == "jsonl":
            return "".join(f"{json_text(self._record(one))}\n" for one in self)
        if format == "rules":
            return laws_as_rules_file(self._laws, self.metadata)
        if format == "html":
            return suggestions_page(self._laws)
        return suggestions_text(self._laws)

    def _record(self, one: Suggestion) -> dict[str, Any]:
        record, table = {name: getattr(one, name) for name in _FIELDS}, self._laws.table
        if table.has_given_settings:  # as text, which any frame of these records carries unchanged
            record["settings"] = json_text(table.settings.to_json())
        return record

    def __contains__(self, rule: object) -> bool:
        return is_among(rule, (law.rule for law in self._laws.laws))

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    def __repr__(self) -> str:
        return self._text("text")


def suggest(
    source: Any,
    /,
    *,
    top: int | None = None,
    max_context: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    ray: str | None = None,
    nodes: int | None = None,
    peer_timeout: float | None = None,
    replication_interval: float | None = None,
    output: Output | None = None,
    format: str | None = None,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> Suggestions:
    """Find the few rules of a table that chance does not explain, and the rows that break them.

    Args:
        source: A path, a database URL, a frame or a `Table`; `read_table` lists the kinds.
        top: The most rules to return.
        max_context: The most columns in a context or a key. The default is 2, or 1 beyond 200 columns.
        output: A path or a binary file to write the rules to.
        format: "text", "rules", "jsonl" or "html". The default goes by the path's ending.
        time_limit, threads, memory, checkpoint, ray, nodes, peer_timeout, replication_interval, progress:
            As for `discover`.
        **reading: The options of `read_table`.

    Returns:
        `Suggestions`, a sequence of `Suggestion` with the best first. They all hold on this table.

    Raises:
        InputError: The table or an option is bad, or the run cannot go on.
        Interrupted: Ctrl-C stopped the search. The exception has the suggestions so far.

    Example:
        >>> import dodo, polars
        >>> days = [*range(500)] * 2
        >>> weeks = [9999 if row == 7 else 1000 + day // 7 for row, day in enumerate(days)]
        >>> (rule,) = dodo.suggest(polars.DataFrame({"day": days, "week": weeks}))
        >>> rule.rule, rule.rows
        ('day -> week except 0.5%', [8])
    """
    require_whole_number("top", top, least=1)
    require_whole_number("max_context", max_context, least=0)
    how = RunOptions.of(
        time_limit=time_limit, threads=threads, memory=memory, checkpoint=checkpoint, ray=ray, nodes=nodes,
        progress=progress, peer_timeout=peer_timeout, replication_interval=replication_interval,
    )  # fmt: skip
    format = output_format(output, format, _FORMATS)

    run = SearchRun(source, reading, how, shows_rows=True)
    if max_context is None:
        max_context = 2 if len(run.table.columns) <= _WIDE_TABLE else 1
    with run.started(SearchOptions("supported", max_context, null_ranks=run.table.null_ranks), output) as sink:
        run.background.wait()
        assert isinstance(run.search, SupportedSearch)
        missing = run.ledger.shortest_missing_rule()
        laws = suggested_laws(run.table, run.search, run.ledger.outcomes(), stopped=missing is not None)
        kept = laws.laws[:top]
        suggestions = Suggestions(
            replace(
                laws,
                laws=kept,
                left_out=len(laws.laws) - len(kept),
                searched_up_to=int(max_context) if missing is None else missing - 1,
            )
        )
        if sink is not None:
            sink.write(suggestions._text(format).encode())

    if not suggestions.complete:
        log.warning("the search was stopped early, so rules may be missing")
    if run.background.interrupted:
        raise Interrupted(suggestions)
    return suggestions
