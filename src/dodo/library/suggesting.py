"""`dodo.suggest`, which finds the few rules that chance does not explain."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl
from numpy.typing import NDArray

from dodo.errors import InputError, require_whole_number
from dodo.findings.all_rows import AllRows
from dodo.findings.sampling.sample import LONG_TABLE, growth_of, sample_of
from dodo.findings.short_list import Laws
from dodo.findings.suggested import suggested_laws
from dodo.findings.suspects import Suspect, suspects_in
from dodo.findings.update import update_of
from dodo.library.checking import stored_where
from dodo.library.discovery import Interrupted
from dodo.library.formats import output_format, require_different
from dodo.library.long_tables import opened_rows
from dodo.library.search_run import RunOptions, SearchRun
from dodo.notation.names import json_text
from dodo.option_names import option
from dodo.reading.options import ReadOptions
from dodo.reports.html.page import suggestions_in_notebook, suggestions_page
from dodo.reports.row_files import row_format, write_rows
from dodo.reports.suspects import suspects_frame
from dodo.reports.text.suggestions import laws_as_rules_file, suggestions_text
from dodo.reports.text.update import added_lines, update_text
from dodo.resources.budget import release_freed_memory
from dodo.results.dependency import is_among
from dodo.results.destination import Output, open_output
from dodo.rules.editing import EditedRulesFile
from dodo.rules.offered import marks
from dodo.rules.rules_file import RULES_FORMAT
from dodo.searches.options import SearchOptions
from dodo.searches.supported.search import SupportedSearch
from dodo.tables.table import Table, public_table

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("dodo")
_FORMATS = ("text", "rules", "jsonl", "html")
_WIDE_TABLE = 200  # columns, beyond which contexts have one column by default
_LEAST_SAMPLE = 100  # rows
_FIELDS: dict[str, pl.DataType] = {
    "rule": pl.String(),
    **dict.fromkeys(("compared", "violations", "expected"), pl.Int64()),
    "rows": pl.List(pl.Int64),
}


@dataclass(frozen=True)
class Suggestion:
    """One suggested rule with its evidence. `str()` gives the rule."""

    rule: str  # as the rules file has it, with its options
    compared: int  # rows
    violations: int  # the fewest rows whose removal would make it hold without exception
    expected: int  # the violations that it would have if one of its parts did not matter
    _numbers: NDArray[Any] | None = field(repr=False, compare=False)
    _settings: dict[str, Any] = field(repr=False, compare=False)  # with which the table was read

    @property
    def rows(self) -> list[int] | None:
        """The numbers, from 1, of the rows that violate it, or None if queries counted them."""
        return None if self._numbers is None else self._numbers.tolist()

    def __str__(self) -> str:
        return self.rule


class Suggestions(Sequence[Suggestion]):
    """The rules that `suggest` found, best first. `str()` gives the report, and `dodo.check` takes them."""

    def __init__(self, laws: Laws, top: int | None = None) -> None:
        self._update_text: str | None = None
        self._uncut, kept = laws, laws.laws[:top]
        self._laws = laws = replace(laws, laws=kept, left_out=len(laws.laws) - len(kept))
        settings, numbers = laws.table.settings.to_json(), laws.table.origin.numbers
        self._all = [
            Suggestion(
                str(law.rule),
                law.compared,
                law.violations,
                law.fact.expected,
                None if laws.queried_rows else numbers(law.found.rows),
                settings,
            )
            for law in laws.laws
        ]

    @property
    def table(self) -> Table:
        """The table that was searched."""
        if self._laws.queried_rows:
            raise _needs_memory("table")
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

    def suspects(self) -> pl.DataFrame:
        """Return a row for each cell that is probably wrong.

        The columns are `row`, `column`, `value`, `likely` (null if unknown), `rules` and `evidence`.
        """
        if self._laws.queried_rows:
            raise _needs_memory("suspects()")
        return suspects_frame(self._laws.table, self._suspects)

    @cached_property
    def _suspects(self) -> list[Suspect]:
        return [] if self._laws.queried_rows else suspects_in(self._uncut)

    def write(self, output: Output, *, format: str | None = None) -> None:
        """Write to a path, in the format that its ending names, or to a binary file."""
        format = output_format(output, format, _FORMATS)
        with open_output(output, self._laws.table.files) as sink:
            sink.write(self._text(format).encode())

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each rule, with the fields of a `Suggestion`. `dodo.check` takes it as rules."""
        types = {**_FIELDS, **({"settings": pl.String()} if self._laws.table.has_given_settings else {})}
        return pl.DataFrame([*map(self._record, self)], types)

    def to_pandas(self) -> "pd.DataFrame":
        """Return that frame for pandas."""
        return self.to_polars().to_pandas()

    def _repr_html_(self) -> str:
        return suggestions_in_notebook(self._laws, self._suspects)

    def _text(self, format: str) -> str:
        if format == "jsonl":
            return "".join(f"{json_text(self._record(one))}\n" for one in self)
        if format == "rules":
            return laws_as_rules_file(self._laws, self.metadata)
        if format == "html":
            return suggestions_page(self._laws, self._suspects)
        return self._update_text or suggestions_text(self._laws, self._suspects)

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
    sample: int | None = None,
    in_database: bool = False,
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
    suspects: str | os.PathLike[str] | None = None,
    update: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> Suggestions:
    """Find the few rules of a table that chance does not explain, and the rows that break them.

    Args:
        source: A path, a database URL, a frame or a `Table`, as `read_table` lists them; or a Spark frame.
        top: The most rules to return.
        max_context: The most columns in a context or a key. The default is 2, or 1 beyond 200 columns.
        sample: About how many rows to propose rules on. Their violations are counted on all rows anyway. By
            default a table of a million rows or more is sampled. A number as great as the table takes it whole.
        in_database: Whether to sample and count by queries, in PostgreSQL, SQLite or DuckDB, which also reads
            Parquet. That happens anyway for a Spark frame, and where such a table does not fit into memory.
            Rows then have no numbers, and no cell is named as wrong.
        output: A path or a binary file to write the rules to.
        format: "text", "rules", "jsonl" or "html". The default goes by the path's ending.
        suspects: The path of a .csv, .jsonl or .parquet file, which gets the cells that are probably wrong.
        update: The path of a rules file, to which the new rules are added. The table is read as it says, and
            the text report then tells what is new, what no longer holds, and which columns no rule guards.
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
        >>> found = dodo.suggest(polars.DataFrame({"day": days, "week": weeks}))
        >>> [(one.rule, one.rows) for one in found]
        [('day -> week except 0.5%', [8]), ('day is not null and week is not null', [])]
        >>> found.suspects().select("row", "column", "value").rows()
        [(8, 'week', '9999')]
    """
    require_whole_number("sample", sample, least=_LEAST_SAMPLE)
    require_whole_number("top", top, least=1)
    require_whole_number("max_context", max_context, least=0)
    how = RunOptions.of(
        time_limit=time_limit, threads=threads, memory=memory, checkpoint=checkpoint, ray=ray, nodes=nodes,
        progress=progress, peer_timeout=peer_timeout, replication_interval=replication_interval,
    )  # fmt: skip
    format = output_format(output, format, _FORMATS)

    suspects_format = None if suspects is None else row_format(suspects, "suspects")
    kept = None if update is None else EditedRulesFile(Path(update).expanduser())
    require_different(output=output, suspects=suspects, update=update, checkpoint=checkpoint)

    stored = None if kept is None else kept.settings
    if stored and reading.get("where") is not None:
        raise InputError(
            f"the new rules must be about the same rows as those in {update}; leave out {option('where')}"
        )
    if stored and stored.where and not isinstance(source, Table):
        reading["where"] = stored_where(source, stored.where)
    run = SearchRun(how)
    with opened_rows(run, source, reading, stored, in_database=in_database, sample=sample) as (all_rows, drawn):
        table = all_rows.table
        if suspects is not None and not all_rows.is_in_memory:
            raise _needs_memory(option("suspects"))
        if kept is not None:
            kept.require_same_reading(table.settings)
        if max_context is None:
            max_context = 2 if len(table.columns) <= _WIDE_TABLE else 1
        options = SearchOptions("supported", max_context, null_ranks=table.null_ranks)
        is_long = drawn is None and (sample or table.rows >= LONG_TABLE)
        growth = growth_of(table.rows, len(table.columns), sample) if is_long else 1
        if growth > 1 and not run.resumes(table, options):  # a search of all rows goes on as it began
            drawn = sample_of(table, growth)
        if drawn:
            options = replace(options, null_ranks=drawn.table.null_ranks, parts=drawn.parts)
        with run.started(drawn.table if drawn else table, options, output) as sink:
            run.background.wait()
            assert isinstance(run.search, SupportedSearch)
            release_freed_memory()
            missing = run.ledger.shortest_missing_rule()
            laws = suggested_laws(all_rows, drawn, run.search, run.ledger.outcomes(), missing is not None)
            searched_up_to = int(max_context) if missing is None else missing - 1
            suggestions = Suggestions(replace(laws, searched_up_to=searched_up_to), top)
            if suspects is not None and suspects_format:
                with open_output(suspects, table.files, "suspects") as file:
                    write_rows(suggestions.suspects(), suspects_format, file)
            if kept is not None:
                suggestions._update_text = _update(kept, suggestions, all_rows)
            if sink is not None:
                sink.write(suggestions._text(format).encode())

    if not suggestions.complete:
        log.warning("the search was stopped early, so rules may be missing")
    if run.background.interrupted:
        raise Interrupted(suggestions)
    return suggestions


def _needs_memory(what: str) -> InputError:
    return InputError(
        f"{what} needs the table in memory, and this one is only queried; take a part of it that fits, such "
        "as a month, or check the rules and ask for their violations"
    )


def _update(file: EditedRulesFile, suggestions: Suggestions, all_rows: AllRows) -> str:
    """Add the new rules to a file, and return the report on it."""
    laws, known = suggestions._laws, file.known_marks()
    update = update_of(
        laws, all_rows, file.contents.rules, known, file.contents.error, file.has_unknown_deletions
    )
    rules = [*file.contents.rules, *(law.rule for law in (*update.new, *update.uncertain))]
    offered = {mark for rule in rules for mark in marks(rule)}
    offered |= {mark for law in laws.laws for mark in marks(law.rule) if mark in known}
    settings = {"format": RULES_FORMAT, **laws.table.settings.to_json()}
    content = file.extended(added_lines(laws, update), settings, offered)
    with open_output(file.path, laws.table.files, "update") as sink:
        sink.write(content)
    return update_text(laws, update, str(file.path))
