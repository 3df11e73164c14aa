"""`dodo.suggest`, which finds the few rules that chance does not explain."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from dodo.errors import InputError, require_whole_number
from dodo.findings.all_rows import AllRows
from dodo.findings.sampling.sample import LONG_TABLE, growth_of, sample_of
from dodo.findings.suggested import suggested_laws
from dodo.findings.update import update_of
from dodo.library.checking import stored_where
from dodo.library.discovery import Interrupted
from dodo.library.formats import output_format, require_different
from dodo.library.long_tables import opened_rows
from dodo.library.search_run import RunOptions, SearchRun
from dodo.library.suggestions import FORMATS, Suggestions, needs_memory
from dodo.option_names import option
from dodo.reading.options import ReadOptions
from dodo.reports.row_files import row_format, write_rows
from dodo.reports.text.update import added_lines, update_text
from dodo.resources.budget import release_freed_memory
from dodo.results.destination import Output, open_output
from dodo.rules.editing import EditedRulesFile
from dodo.rules.offered import marks
from dodo.rules.rules_file import RULES_FORMAT
from dodo.searches.options import SearchOptions
from dodo.searches.supported.search import SupportedSearch
from dodo.tables.table import Table

log = logging.getLogger("dodo")
_WIDE_TABLE = 200  # columns, beyond which contexts have one column by default
_LEAST_SAMPLE = 100  # rows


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
    format = output_format(output, format, FORMATS)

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
            raise needs_memory(option("suspects"))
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
