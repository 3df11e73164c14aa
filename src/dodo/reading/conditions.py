"""Applies the conditions `where` and `new` to files and frames. DuckDB evaluates them on typed values."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from dodo.errors import InputError
from dodo.notation.names import name_list, quote
from dodo.option_names import option
from dodo.reading.cells import CellKind, Cells
from dodo.reading.options import ReadSettings, column_option
from dodo.reading.ranks.column import least_need, rank_column
from dodo.reading.raw_table import MOST_ROWS, RawTable, chosen_columns, require_room
from dodo.reading.sources.databases.duckdb_connection import connect_duckdb
from dodo.reading.sources.files.columnar import row_count
from dodo.reading.sources.files.folder import Files, partition_values
from dodo.sql.conditions import bracketed, conjuncts, words_of
from dodo.sql.dialects import DIALECTS
from dodo.tables.doubts import About
from dodo.tables.scale import Scale, decimal_values, short_decimals, typed_values, with_nulls_of

_DUCKDB = DIALECTS["duckdb"]


def with_condition_columns(settings: ReadSettings) -> ReadSettings:
    """Return settings that also read the columns that the conditions may name."""
    words: set[str] = set()
    for keyword, condition in settings.conditions.items():
        if condition is not None:
            words |= words_of(bracketed(keyword, condition, _DUCKDB), _DUCKDB)
    return replace(settings, condition_words=frozenset(words))


def apply_conditions(raw: RawTable, settings: ReadSettings) -> RawTable:
    """Leave out the rows that fail `where`, mark the `new` ones, and drop the columns read only for that."""
    if not raw.rows:
        return raw
    named = {name: cells for name, cells in raw.columns.items() if name.casefold() in settings.condition_words}
    for name, cells in named.items():
        need = least_need(name, cells, raw.rows, settings)
        settings.budget.require_memory(need, f"a condition on {raw.rows:,} rows of {quote(name)}")
    typed = {name: _typed_column(name, cells, settings)[0] for name, cells in named.items()}
    is_kept, is_new = (
        None if condition is None else _evaluate(keyword, condition, typed, raw.rows, raw.names, settings)
        for keyword, condition in settings.conditions.items()
    )
    chosen = chosen_columns(raw.names, replace(settings, condition_words=frozenset(), is_part=True))
    raw = replace(
        raw, columns={name: raw.columns[name] for name in chosen if name in raw.columns}, is_new=is_new
    )
    if is_kept is None:
        return raw
    rows = np.flatnonzero(is_kept)
    require_room(len(rows), len(raw.columns), replace(settings, where=None))
    return replace(
        raw,
        columns={name: cells.filter(is_kept) for name, cells in raw.columns.items()},
        rows=len(rows),
        origin=replace(raw.origin, kept=raw.origin.numbers(rows)),
        is_new=None if is_new is None else is_new[rows],
    )


def skip_partitions(files: Files, settings: ReadSettings) -> tuple[Files, ReadSettings]:
    """Mark the Parquet files whose `name=value` folders show that none of their rows meets `where`.

    In the settings that come with them, those columns keep the types that they have in the whole folder.
    """
    if settings.where is None or not files.folder or not files.are_parquet:
        return files, settings
    import pyarrow.parquet

    try:
        footers = {file: pyarrow.parquet.read_metadata(file) for file in files.files}
    except (OSError, pa.ArrowException):  # reading it says what is wrong
        return files, settings
    in_files = {name.casefold() for footer in footers.values() for name in footer.schema.names}
    columns = partition_columns(files, settings, settings.condition_words - in_files)
    typed, is_needed = {name: values for name, (values, _) in columns.items()}, np.ones(len(footers), bool)
    for part in conjuncts(settings.where, _DUCKDB):
        words = words_of(part, _DUCKDB)
        if words.isdisjoint(in_files) and not words.isdisjoint(map(str.casefold, typed)):
            with suppress(InputError):  # the whole condition gets the error
                is_needed &= _evaluate("where", part, typed, len(footers), [], settings)
    is_needed[0] |= not is_needed.any()  # for the names of the columns
    skipped = {
        file: row_count(footers[file]) for file, needed in zip(footers, is_needed, strict=True) if not needed
    }
    texts = {
        name: kind for name, (_, kind) in columns.items() if kind == "text" and name not in settings.orders
    }
    return replace(files, skipped=skipped), replace(settings, types=texts | {**settings.types})


def partition_columns(
    files: Files, settings: ReadSettings, words: Collection[str] | None
) -> dict[str, tuple[pl.Series, str]]:
    """Return each file's value of the `name=value` columns among `words`, or of all, and their types."""
    values = [partition_values(file, files.folder) if files.folder else {} for file in files.files]
    names = dict.fromkeys(name for one in values for name in one if words is None or name.casefold() in words)
    texts = {name: pl.Series([one.get(name) for one in values], dtype=pl.String) for name in names}
    return {name: _typed_column(name, Cells.of(CellKind.UNTYPED, texts[name]), settings) for name in names}


def _typed_column(name: str, cells: Cells, settings: ReadSettings) -> tuple[pl.Series, str]:
    """Return the value that each cell is read as, and the name of their type."""
    ranked, ranks = rank_column(name, cells, settings, settings.budget.for_ranking, MOST_ROWS, with_scales=True)
    if ranked.scale and ranked.scale.ambiguity:
        raise InputError(f"a condition compares values, and {ranked.scale.ambiguity}")
    for doubt in ranked.warnings:
        if doubt.about is About.TYPE:
            raise InputError(f"a condition could choose the wrong rows: {doubt.message}")
    assert ranked.values is not None
    kind = ranked.column.type
    return sql_values(name, ranked.values, ranked.scale, kind, settings.trim, name in settings.types).gather(
        ranks
    ), kind


def sql_values(
    name: str, values: pl.Series, scale: Scale | None, kind: str, trim: bool, is_declared: bool
) -> pl.Series:
    """Give the distinct values of a column the type in which SQL sees them. Decimals in text stay exact."""
    is_text = values.dtype == pl.String
    if is_text and trim:
        values = values.str.strip_chars()
    # Arrow has no integers of 128 bits, so those need another type too.
    is_wide = values.dtype in (pl.Int128, pl.UInt128)
    is_retyped = is_declared and not (kind == "number" and values.dtype.is_numeric())
    if scale and kind != "category" and (is_text or is_wide or is_retyped):
        typed = short_decimals(scale) if is_text and kind == "number" else None
        typed = typed_values(scale, kind) if typed is None else typed
        if typed is None and scale.family == "number":
            typed = decimal_values(scale)
        if typed is None:
            raise InputError(
                f"a condition cannot compare {quote(name)} exactly, since its values have too many digits for "
                f"SQL; choose the rows by another column, or give it the {option('type')} text"
            )
        values = with_nulls_of(values, typed)
    if _loses_nanoseconds(values) and not is_declared:
        raise InputError(
            f"a condition would see {quote(name)} without its nanoseconds, which DuckDB cannot hold there; "
            f"{column_option('type', name, kind)} accepts that"
        )
    if values.dtype == pl.Enum:
        return values.cast(pl.String)
    return values.cast(pl.Null) if kind == "empty" else values


def _loses_nanoseconds(values: pl.Series) -> bool:
    """Say whether DuckDB would cut times to microseconds. Only its timestamps without a zone are finer."""
    dtype = values.dtype
    is_naive = isinstance(dtype, pl.Datetime) and dtype.time_zone is None
    is_fine = dtype == pl.Time or getattr(dtype, "time_unit", None) == "ns"
    return is_fine and not is_naive and bool((values.to_physical() % 1000 != 0).any())


def _evaluate(
    keyword: str,
    condition: str,
    typed: Mapping[str, pl.Series],
    rows: int,
    names: list[str],
    settings: ReadSettings,
) -> NDArray[np.bool_]:
    """Say of each row whether it meets the condition. Null meets `new`, since the row may be new."""
    import duckdb

    if clashing := [name for name in typed if [*map(str.casefold, typed)].count(name.casefold()) > 1]:
        raise InputError(
            f"{option(keyword, condition)} cannot tell {name_list(clashing)} apart, since SQL ignores letter "
            "case; rename one of them"
        )
    arrays = {name: values.to_arrow(compat_level=pl.CompatLevel.oldest()) for name, values in typed.items()}
    table = pa.table(arrays or {"dodo_nothing": pa.nulls(rows)})
    try:
        with connect_duckdb(settings=settings, enable_external_access=False) as connection:
            connection.register("t", table)
            test = "IS NOT FALSE" if keyword == "new" else "IS TRUE"
            query = f"SELECT {bracketed(keyword, condition, _DUCKDB)} {test} FROM t"
            found: NDArray[np.bool_] = pa.table(connection.sql(query)).column(0).to_numpy()
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".!")
        remedy = "write it in DuckDB's SQL, with 'single quotes' round texts and dates"
        if "not found" in cause:
            remedy += f"; the columns are {name_list(names[:12])}" + (", ..." if len(names) > 12 else "")
        raise InputError(f"cannot evaluate {option(keyword, condition)}: {cause}; {remedy}") from None
    if len(found) != rows:
        raise InputError(f"{option(keyword, condition)} must be true or false for each row by itself")
    return found
