"""`dodo.discover`, which finds every minimal order dependency."""

import logging
import os
from pathlib import Path
from typing import Any, Literal, Unpack

from dodo.errors import InputError, NoRoomError, ReadingStopped
from dodo.library.formats import output_format
from dodo.library.result import Result, report
from dodo.library.search_run import RunOptions, SearchRun
from dodo.option_names import option
from dodo.reading.options import ReadOptions
from dodo.results.destination import Output
from dodo.results.from_ledger import RunningResults
from dodo.results.result_set import Coverage, Heading, ResultSet
from dodo.results.writing import WRITERS
from dodo.rules.rules_file import RULES_FORMAT
from dodo.searches.options import SearchOptions
from dodo.searches.tasks import RecordSearch

log = logging.getLogger("dodo")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped `discover` or `suggest`. What it had found is written, and is in `result`."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


def discover(
    source: Any,
    /,
    *,
    algorithm: Literal["complete", "ocd"] = "complete",
    max_context: int | None = None,
    max_length: int | None = None,
    error: float | None = None,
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
) -> Result:
    """Find every minimal order dependency of a table.

    Args:
        source: A path, a database URL, a frame or a `Table`; `read_table` lists the kinds.
        algorithm: "complete" finds rules from which all others follow. "ocd" is the search of the DODO paper.
        max_context: The most columns in a rule's context, for the complete search.
        max_length: The most columns in a rule, for the ocd search.
        error: The share of the rows that may violate a rule, such as 0.01.
        time_limit: The seconds after which the search stops. The result then says how far it is complete.
        threads: How many threads to use. The default is one for each core.
        memory: The budget of the whole process, in bytes or such as "4GB". The default is half of all.
        checkpoint: A file that keeps the progress. The same call goes on from it.
        ray: The HOST:PORT of the head of a Ray cluster to run on.
        nodes: The most nodes of the cluster to use. An autoscaler is asked for so many.
        peer_timeout: The seconds of silence after which a peer of the cluster is replaced.
        replication_interval: The seconds between copies of a peer's queue.
        output: A path or a binary file to which the results are written while the search runs.
        format: "text", "html", "rules", "jsonl", "csv" or "parquet". The default goes by the path's ending.
        progress: Whether to show a progress bar on standard error.
        **reading: The options of `read_table`.

    Returns:
        A `Result`, which is a sequence of `Dependency` with the short rules first.

    Raises:
        InputError: The table or an option is bad, or the run cannot go on.
        Interrupted: Ctrl-C stopped the search. The exception has the result so far.

    Example:
        >>> import dodo, polars
        >>> result = dodo.discover(polars.DataFrame({"day": [1, 2, 8], "week": [1, 1, 2]}))
        >>> [str(rule) for rule in result]
        ['day ~ week', '{day}: [] -> week']
        >>> result.implies("day -> week")
        True
    """
    options = SearchOptions(algorithm, max_context, max_length, error)
    how = RunOptions.of(
        time_limit=time_limit, threads=threads, memory=memory, checkpoint=checkpoint, ray=ray, nodes=nodes,
        progress=progress, peer_timeout=peer_timeout, replication_interval=replication_interval,
    )  # fmt: skip
    format = output_format(output, format)

    try:
        table = (run := SearchRun(how)).read(source, reading)
    except NoRoomError as refusal:
        raise NoRoomError(
            f"{refusal}. A search for every rule needs the table in memory, but suggest finds the real ones in "
            "Parquet files or a database of any size"
        ) from None
    except ReadingStopped as stop:
        log.warning(str(stop))
        heading = Heading(
            "a table that was not read", [], {"format": RULES_FORMAT}, has_errors=error is not None
        )
        result = Result(ResultSet(heading, Coverage(False, -1, 0), [], is_exact=False))
        # A file is left as it is, since it is not yet known whether it is one of the inputs.
        if (
            output is not None
            and format in WRITERS
            and not (isinstance(output, str | os.PathLike) and Path(output).exists())
        ):
            result.write(output, format=format)
        return result
    if format in ("jsonl", "csv") and table.has_given_settings:
        log.warning(f"{format} does not record how the table was read; for dodo check, write rules or parquet")
    with run.started(table, options, output) as sink:
        assert isinstance(run.search, RecordSearch)
        running = RunningResults(table, options, run.search.decoder, run.ledger)
        if sink is not None and format in WRITERS:
            WRITERS[format](running, sink)
        run.background.wait()
        results = running.result_set()
        if sink is not None and format not in WRITERS:
            sink.write(report(results, format).encode())

    if not results.coverage.complete:
        from dodo.reports.text.summary import coverage

        log.warning(coverage(results))
    if run.background.interrupted:
        raise Interrupted(Result(results))
    if run.ledger.is_full and not results.coverage.complete:
        bound = option("max_length" if algorithm == "ocd" else "max_context")
        raise InputError(
            f"the tasks that wait no longer fit into memory; set {bound}, or raise {option('memory')}"
        )
    return Result(results)
