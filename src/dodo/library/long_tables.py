"""Gives `suggest` its table: in memory if it fits there, and else as a sample and queries on all rows."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, cast

import polars as pl
import pyarrow as pa

from dodo.checks.database_source import FOR_QUERIES, OpenSource, open_in_place
from dodo.checks.engines import can_be_queried, check_in_database
from dodo.checks.verdicts import Verdicts
from dodo.errors import InputError, NoRoomError
from dodo.findings.all_rows import AllRows, QueriedRows, RowsInMemory
from dodo.findings.sampling.by_queries import sample_by_queries
from dodo.findings.sampling.sample import Sample, growth_of
from dodo.library.search_run import SearchRun
from dodo.notation.names import name_list
from dodo.option_names import option
from dodo.reading.options import ReadOptions, ReadSettings, column_flags, command_arguments
from dodo.reading.raw_table import chosen_columns
from dodo.reading.sources.databases.database import database_of
from dodo.reading.sources.dispatch import locate
from dodo.reading.sources.files.columnar import require_room_by_footers
from dodo.resources.budget import ReadingBudget, release_freed_memory
from dodo.rules.rule import Rule
from dodo.rules.rules_file import RulesFile
from dodo.sql.columns import require_unreserved, stored_value
from dodo.sql.spark_frames import is_spark_frame
from dodo.tables.ranked import RankedTable
from dodo.tables.settings import TableSettings

log = logging.getLogger("dodo")
_BYTES_FOR_A_ROW = 64  # that counting a rule and finding suspects take beside the table
_FOR_THE_SOURCE = ("table", "query", "where", "columns", "exclude", "skip_files")


@contextmanager
def opened_rows(
    run: SearchRun, source: Any, reading: ReadOptions, stored: TableSettings | None, *,
    in_database: bool, sample: int | None,
) -> Iterator[tuple[AllRows, Sample | None]]:  # fmt: skip
    """Yield the rows of a source, with a sample if they are not in memory."""
    cause = None
    if not (in_database or is_spark_frame(source)):
        try:
            table = _read_if_it_fits(run, source, reading, stored)
        except NoRoomError as refusal:
            cause = str(refusal)  # the exception would keep what was read alive
        else:
            yield RowsInMemory(table), None
            return
        if not can_be_queried(source, reading):
            raise NoRoomError(f"{cause}; as Parquet files or in a database, suggest takes a table of any size")
        release_freed_memory()
    with ExitStack() as stack:
        try:
            found = _queried(stack, run, source, reading, stored, sample)
        except InputError as refusal:
            raise (
                refusal if cause is None else NoRoomError(f"{cause}. Nor can it be queried: {refusal}")
            ) from None
        if cause:
            log.info("the table does not fit into memory, so its rules are counted by queries")
        yield found


def _read_if_it_fits(
    run: SearchRun, source: Any, reading: ReadOptions, stored: TableSettings | None
) -> RankedTable:
    settings = ReadSettings.from_keywords(reading, ReadingBudget.share(run.how.memory))
    require_room_by_footers(locate(source, settings), settings, _BYTES_FOR_A_ROW)
    table = run.read(source, reading, shows_rows=True, stored=stored)
    if run.how.memory is not None and can_be_queried(source, reading):
        release_freed_memory()
        budget = replace(ReadingBudget.share(run.how.memory), for_cells=0)
        budget.require_memory(_BYTES_FOR_A_ROW * table.rows, f"counting on {table.rows:,} rows")
    return table


def _queried(
    stack: ExitStack, run: SearchRun, source: Any, reading: ReadOptions, stored: TableSettings | None,
    size: int | None,
) -> tuple[AllRows, Sample]:  # fmt: skip
    how, flags = run.how, cast(ReadOptions, {key: one for key, one in reading.items() if key in FOR_QUERIES})
    with open_in_place(source, [], stored or TableSettings(), flags, how.memory, None) as opened:
        schema = _chosen_schema(opened, given := ReadSettings.from_keywords(reading))
    name = "table" if is_spark_frame(source) else locate(source, given).name
    with open_in_place(source, [], stored or TableSettings(), flags, how.memory, None, schema.names) as opened:
        if durations := [name for name in schema.names if name in opened.durations]:
            log.warning(f"queries do not know the unit of {name_list(durations)}, so no rule will name that")
            schema = pa.schema([field for field in schema if field.name not in durations])
        rows = opened.fetch(f"SELECT COUNT(*) FROM {opened.table.source} AS t").column(0)[0].as_py()
        if not rows:
            raise InputError(f"{opened.name} has no rows, so there is nothing to compare")

        def read(query: str) -> RankedTable:
            options: Any = {key: one for key, one in reading.items() if key not in _FOR_THE_SOURCE}
            if database_of(source):
                table = run.read(source, options | {"query": query}, shows_rows=True, stored=stored)
            else:
                table = run.read(_fetched(opened, query, schema.names), options, shows_rows=True, stored=stored)
            return replace(
                table, name=name, files=opened.files, arguments=command_arguments(source, reading),
                column_flags=column_flags(given),
                settings=replace(table.settings, where=reading.get("where") or ""),
                has_given_settings=table.has_given_settings or reading.get("where") is not None,
            )  # fmt: skip

        try:
            sample = sample_by_queries(opened, schema, rows, growth_of(rows, len(schema), size), read)
        except NoRoomError:
            raise InputError(
                f"even its sample does not fit; ask for fewer rows with {option('sample')}"
            ) from None
    release_freed_memory()
    settings = sample.table.settings

    def check(rule: Rule) -> Verdicts:
        release_freed_memory()
        return check_in_database(
            source, RulesFile([rule], settings), flags,
            error=None, skip_nulls=False, new=None, shown=[], memory=how.memory, keeps_rows=False,
        )  # fmt: skip

    opened = stack.enter_context(open_in_place(source, [], settings, flags, how.memory, None))
    return QueriedRows(opened, sample.table, check, how.deadline), sample


def _chosen_schema(opened: OpenSource, settings: ReadSettings) -> Any:
    """Return the Arrow schema of the columns that the settings choose, less those that queries cannot order."""
    table, types = opened.table, opened.spark.types if opened.spark else {}
    every = [*types] or opened.fetch(f"SELECT * FROM {table.source} AS t LIMIT 0").column_names
    require_unreserved(chosen := [*chosen_columns(every, settings)])
    # Arrow lacks some of Spark's types.
    names = [name for name in chosen if types.get(name, "other") not in (None, "duration")]
    values = ", ".join(stored_value(table, name) for name in names)
    found = opened.fetch(f"SELECT {values} FROM {table.source} AS t LIMIT 1").schema if names else ()
    fields = [
        one.with_name(name) for name, one in zip(names, found, strict=True) if not pa.types.is_nested(one.type)
    ]
    if not fields:
        raise InputError(f"{opened.name} has no column that can be ordered")
    if others := [name for name in chosen if name not in pa.schema(fields).names]:
        log.warning(f"queries cannot order {name_list(others)}, so no rule will name that")
    return pa.schema(fields)


def _fetched(opened: OpenSource, query: str, names: list[str]) -> Any:
    """Run a query, and restore its first columns' names, and the categories that DuckDB takes for text."""
    found = opened.fetch(query)
    found = found.rename_columns([*names, *found.column_names[len(names) :]])
    for name, labels in opened.table.label_orders.items():
        if name in found.column_names and name not in opened.settings.orders:
            values = pl.Series(found[name]).cast(pl.Enum([*labels])).to_arrow()
            found = found.set_column(found.column_names.index(name), name, values)
    return found
