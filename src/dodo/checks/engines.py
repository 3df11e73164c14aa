"""Reads a source for a check, and chooses the engine that tests each rule."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any

from dodo.checks.in_memory import MemoryVerdicts
from dodo.checks.verdicts import JoinedVerdicts, Verdicts
from dodo.errors import InputError, NoRoomError, UnknownColumnError
from dodo.notation.names import printable, require_columns
from dodo.option_names import option
from dodo.reading.options import ReadOptions, ReadSettings
from dodo.reading.sources.databases.database import Database
from dodo.reading.sources.dispatch import locate
from dodo.reading.sources.files.columnar import require_room_by_footers
from dodo.reading.sources.files.folder import Files
from dodo.reading.stored import read_as_stored
from dodo.resources.budget import ReadingBudget, release_freed_memory, used_memory
from dodo.resources.machine import default_memory
from dodo.rules.rules_file import RulesFile
from dodo.sql.spark_frames import is_spark_frame
from dodo.tables.doubts import About
from dodo.tables.ranked import require_no_doubts

log = logging.getLogger("dodo")
_LARGE_FILES = 4 << 20  # bytes
_BYTES_FOR_A_ROW = 40  # that checking a rule takes beside the ranks


def with_spelling(
    run: Callable[..., Verdicts], source: Any, wanted: RulesFile, *more: Any, **options: Any
) -> Verdicts:
    """Run a check, and again if a name that the table lacks turns out to be SQL's way to write one."""
    try:
        return run(source, wanted, *more, **options)
    except UnknownColumnError as error:
        rules = [rule.spelled(error.known) for rule in wanted.rules]
        if (rule := next((rule for rule in rules if error.name in rule.columns), None)) is None:
            if [rule.columns for rule in rules] == [rule.columns for rule in wanted.rules] or (
                isinstance(source, str) and source == "-"
            ):
                raise
            return with_spelling(run, source, replace(wanted, rules=rules), *more, **options)
        if not (rule.where or rule.body.needs_sentence):
            raise
        text, name = str(rule), re.escape(error.name)
        found = re.search(rf'"{name}"|(?<!\w){name}(?!\w)', text)
        is_value = found and re.search(r"(?:=|<>|like|in \()\s*$", text[: found.start()])
        hint = f". A text takes 'single quotes', as in '{printable(error.name)}'" if is_value else ""
        raise InputError(f"{error}{hint}\n  {text}\n  {' ' * (found.start() if found else 0)}^") from None


def check_anywhere(
    source: Any, wanted: RulesFile, reading: ReadOptions, plots: bool, **options: Any
) -> Verdicts:
    """Check in memory or, if Parquet files or a database's table do not fit there, by queries.

    `plots` need the ranks of every rule's columns.
    """
    if is_spark_frame(source):
        return check_in_database(source, wanted, reading, **options)
    try:
        return (_check_in_memory if plots else _check_if_it_fits)(source, wanted, reading, **options)
    except NoRoomError as refusal:
        cause = str(refusal)  # the exception would keep what was read alive
    if not can_be_queried(source, reading):
        raise NoRoomError(
            f"{cause}; as Parquet files or in a database, {option('in_database', True)} "
            "checks a table of any size"
        )
    release_freed_memory()
    try:
        verdicts = check_in_database(source, wanted, reading, **options)
    except InputError as refusal:
        raise NoRoomError(f"{cause}. Nor can it be checked by queries: {refusal}") from None
    log.info(f"the table does not fit into memory, so it was checked as by {option('in_database', True)}")
    return verdicts


def can_be_queried(source: Any, reading: ReadOptions) -> bool:
    """Say whether a source is a database or Parquet files."""
    located = locate(source, ReadSettings.from_keywords(reading))
    return isinstance(located, Database) or (isinstance(located, Files) and located.are_parquet)


def _check_if_it_fits(source: Any, wanted: RulesFile, reading: ReadOptions, **options: Any) -> Verdicts:
    """On large Parquet files, DuckDB judges rows much sooner than they could be ranked."""
    by_query = [rule.body.judges_rows for rule in wanted.rules]
    files = locate(source, ReadSettings.from_keywords(reading)) if any(by_query) else None
    if isinstance(files, Files) and files.are_parquet and not options["keeps_rows"] and not reading.get("type"):
        ranked, queried = (
            replace(wanted, rules=[*compress(wanted.rules, (one == way for one in by_query))])
            for way in (False, True)
        )
        if sum(file.stat().st_size for file in files.files) >= _LARGE_FILES:
            second = None
            with suppress(InputError):  # reading the files does what DuckDB cannot, or says better why not
                second = check_in_database(source, queried, reading, gives_numbers=True, **options)
            if second and not second.untested:
                first = _check_in_memory(source, ranked, reading, **options) if ranked.rules else second
                return JoinedVerdicts(wanted.rules, by_query, (first, second))
    return _check_in_memory(source, wanted, reading, **options)


def _check_in_memory(
    source: Any, wanted: RulesFile, reading: ReadOptions, *, error: float | None, skip_nulls: bool,
    new: str | None, shown: list[str], memory: int | None, keeps_rows: bool,
) -> Verdicts:  # fmt: skip
    most = memory or 2 * default_memory()  # by default, all there is
    rules, settings = wanted.rules, ReadSettings.from_keywords(reading, ReadingBudget.share(most))
    names = [*dict.fromkeys([*(name for rule in rules for name in rule.columns), *shown])]
    settings, declared = replace(settings, columns=(*names,)), settings.types
    if isinstance(source, str | os.PathLike):
        require_room_by_footers(locate(source, settings), settings, _BYTES_FOR_A_ROW)
    try:
        table, cells = read_as_stored(
            source, names, wanted.settings, reading, memory=memory, new=new, keeps_cells=keeps_rows,
            with_scales=any(rule.measured_columns for rule in rules),
        )  # fmt: skip
        require_columns(names, table.positions)
        require_no_doubts(table, [], [About.ROWS])
        if table.is_new is not None and not table.is_new.any():
            raise InputError(f"no row meets {option('new', new)}, so nothing would be compared")
        release_freed_memory()
        budget = ReadingBudget.share(most)
        budget.require_memory(needed := _BYTES_FOR_A_ROW * table.rows, f"checking {table.rows:,} rows")
        return MemoryVerdicts(
            replace(table, memory=memory), rules, error=error, skip_nulls=skip_nulls, shown=shown, cells=cells,
            stored_types={name: kind for name, kind in wanted.settings.types.items() if name not in declared},
            memory=max(0, budget.memory - used_memory(memory, table.ranks.nbytes) - needed) // 2,
        )  # fmt: skip
    except MemoryError:
        raise NoRoomError("the table does not fit into memory") from None


def check_in_database(
    source: Any, wanted: RulesFile, reading: ReadOptions, *, error: float | None, skip_nulls: bool,
    new: str | None, shown: list[str], memory: int | None, keeps_rows: bool, gives_numbers: bool = False,
) -> Verdicts:  # fmt: skip
    from dodo.checks.database_source import open_in_place
    from dodo.checks.in_database import DatabaseVerdicts

    with open_in_place(source, wanted.rules, wanted.settings, reading, memory, new) as opened:
        return DatabaseVerdicts(
            opened, wanted.rules, error=error, skip_nulls=skip_nulls, shown=shown, keeps_rows=keeps_rows,
            gives_numbers=gives_numbers,
        )  # fmt: skip
