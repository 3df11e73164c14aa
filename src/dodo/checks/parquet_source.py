"""Gives Parquet files to DuckDB as one table, and refuses them where it would read them otherwise than DODO."""

import glob
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet

from dodo.errors import InputError
from dodo.notation.names import FILE, name_list, quote
from dodo.option_names import option
from dodo.reading.conditions import partition_columns, skip_partitions, with_condition_columns
from dodo.reading.options import ReadSettings
from dodo.reading.sources.dispatch import Files
from dodo.reading.sources.files.columnar import declared_ordered, read_parquet, row_count
from dodo.sql.columns import ROW_NUMBER
from dodo.sql.dialects import DIALECTS
from dodo.tables.origin import RowOrigin
from dodo.tables.values import as_text

_DUCKDB = DIALECTS["duckdb"]
_MOST_DIGITS = 38  # of DuckDB's decimals; it reads longer ones as floats
_PARTITION_TYPES: dict[type, str] = {
    pl.Int64: "BIGINT",
    pl.Float64: "DOUBLE",
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Time: "TIME",
}


@dataclass
class ParquetScan:
    """The files as they stand after FROM, and what DuckDB does not tell about their columns."""

    source: str
    origin: RowOrigin  # of all rows, also those of the files that a condition rules out
    label_orders: dict[str, tuple[str, ...]] = field(default_factory=dict)  # it reads an enum as text
    durations: set[str] = field(default_factory=set)  # and a duration as an integer
    doubts: dict[str, str] = field(default_factory=dict)


def scan_parquet(
    files: Files, settings: ReadSettings, needed: Collection[str], numbers_rows: bool
) -> ParquetScan:
    """Return the files as one table, and look at the `needed` columns and those of the condition.

    Its `name=value` columns are typed as they are when DODO reads them.
    """
    if files.doubts:
        raise InputError(f"the answer could be wrong: {files.doubts[0]}")
    files, settings = skip_partitions(files, with_condition_columns(settings))
    is_read = [file not in files.skipped and file.stat().st_size > 0 for file in files.files]
    schemas = {file: _schema(file) for file, one in zip(files.files, is_read, strict=True) if one}
    if not schemas:
        raise InputError(f"{files.path} is empty; a table needs a row")
    stored = _column_names(schemas, may_grow=bool(files.folder))
    added = []
    for name, (values, _) in partition_columns(files, settings, None).items():
        texts = ", ".join(
            "NULL" if text is None else _DUCKDB.string(text) for text in as_text(values.filter(is_read))
        )
        if name not in stored:
            listed = f"CAST([{texts}] AS {_sql_type(values.dtype)}[])"
            added.append(f", {listed}[file_index::BIGINT + 1] AS {_DUCKDB.identifier(name)}")
        elif name in needed and any(name not in schema.names for schema in schemas.values()):
            _refuse(f"{quote(name)} is a column of some files, and only a folder's name for others")
    counts = [files.skipped.get(file) or (_rows(file) if file in schemas else 0) for file in files.files]
    before = tuple(accumulate(counts, initial=0))[:-1]
    if FILE in needed:
        added.append(", file_index::BIGINT AS dodo_file")
    if numbers_rows:  # from 0
        starts = [start for start, one in zip(before, is_read, strict=True) if one]
        offset = starts[0] if len(starts) == 1 else f"{starts}[file_index::BIGINT + 1]"
        added.append(f", {offset} + file_row_number AS {ROW_NUMBER}")
    for name in {"file_index", "file_row_number"}.intersection(map(str.casefold, stored)):
        if name in "".join(added):
            _refuse(f"the files have a column called {name}, a name that DuckDB needs to tell their rows apart")
    paths = ", ".join(_DUCKDB.string(glob.escape(str(file.absolute()))) for file in schemas)
    rows = f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false, can_have_nan = true)"
    scan = ParquetScan(f"(SELECT *{''.join(added)} FROM {rows})", RowOrigin())
    if files.folder or len(files.files) > 1:
        scan.origin = RowOrigin(None, tuple(map(str, files.files)), before)
    for name in stored:
        if name in needed or name.casefold() in settings.condition_words:
            if sum(other.casefold() == name.casefold() for other in stored) > 1:
                _refuse(f"DuckDB cannot tell {quote(name)} from a column that differs only in letter case")
            own = {file: schema for file, schema in schemas.items() if name in schema.names}
            _look_at(scan, name, own, settings)
    return scan


def _rows(file: Path) -> int:
    return row_count(pyarrow.parquet.read_metadata(file))


def _schema(file: Path) -> Any:
    """Return a file's Arrow schema with all the metadata of its footer."""
    with pyarrow.parquet.ParquetFile(file) as opened:
        return opened.schema_arrow.with_metadata(opened.metadata.metadata or {})


def _column_names(schemas: dict[Path, Any], may_grow: bool) -> list[str]:
    """Return the columns of all files. Those of a folder may lack columns or add some, but not both."""
    names: dict[str, None] = {}
    for file, schema in schemas.items():
        added, lacking = {*schema.names} - {*names}, {*names} - {*schema.names}
        if names and ((added and lacking) if may_grow else (added or lacking)):
            raise InputError(
                f"{file} and the other files differ in the columns {name_list(sorted(added | lacking)[:5])}; "
                "choose the files of one table with a narrower pattern"
            )
        names |= dict.fromkeys(schema.names)
    return [*names]


def _look_at(scan: ParquetScan, name: str, schemas: dict[Path, Any], settings: ReadSettings) -> None:
    """Refuse a column of which DuckDB would change a value, and record what else it does not keep."""
    kinds = {file: schema.types[schema.names.index(name)] for file, schema in schemas.items()}
    kinds = {file: kind for file, kind in kinds.items() if not pa.types.is_null(kind)}
    merged = {*map(_merged_type, kinds.values())}
    if len(merged) > 1:
        mixed = "is text in only some" if "text" in merged else f"is {' or '.join(sorted(merged))} in each"
        raise InputError(f"{quote(name)} {mixed} of the files; give it one type")
    orders = set()
    for file, kind in kinds.items():
        if pa.types.is_decimal(kind) and kind.precision > _MOST_DIGITS:
            _refuse(f"DuckDB would round the {kind.precision} digits of {quote(name)}")
        if pa.types.is_duration(kind):
            scan.durations.add(name)
        if (
            getattr(kind, "unit", None) == "ns"
            and not pa.types.is_duration(kind)
            and _loses_nanoseconds(file, name)
        ):
            _refuse(f"DuckDB would drop the nanoseconds of {quote(name)}")
        is_ordered = getattr(kind, "ordered", False) or name in declared_ordered(schemas[file].metadata or {})
        if is_ordered and not settings.declares(name):
            raw = read_parquet(file, replace(settings, columns=(name,), where=None))
            scan.doubts |= raw.column_doubts
            dtypes = {values.dtype for _, values in raw.columns[name].value_chunks()}
            orders |= {tuple(one.categories) for one in dtypes if isinstance(one, pl.Enum)}
    if len(orders) > 1:
        raise InputError(f"the files order the categories of {quote(name)} differently; give them one order")
    if orders:
        scan.label_orders[name] = orders.pop()


def _merged_type(kind: Any) -> str:
    """Return a name that two types share if DuckDB makes one of them without changing a value."""
    if pa.types.is_dictionary(kind):
        return "category" if kind.ordered else _merged_type(kind.value_type)
    if pa.types.is_timestamp(kind):
        return "timestamp with a zone" if kind.tz else "timestamp"
    return "integer" if pa.types.is_integer(kind) else "text" if "string" in str(kind) else str(kind)


def _loses_nanoseconds(file: Path, name: str) -> bool:
    """Say whether a column has parts of a microsecond. DuckDB keeps those only in a plain timestamp."""
    with (
        pyarrow.parquet.ParquetFile(file) as fine,
        pyarrow.parquet.ParquetFile(file, coerce_int96_timestamp_unit="us") as coarse,
    ):
        kind = coarse.schema_arrow.field(name).type
        if kind == pa.timestamp("ns"):
            return False
        for batches in zip(*(one.iter_batches(columns=[name]) for one in (fine, coarse)), strict=True):
            nanos, other = (batch.column(0).cast(pa.int64()).fill_null(0).to_numpy() for batch in batches)
            # INT96 may overflow as nanoseconds, but then so does this product.
            if np.any(nanos % 1000 if kind.unit == "ns" else nanos - other * 1000):
                return True
    return False


def _refuse(cause: str) -> NoReturn:
    raise InputError(f"{cause}; check without {option('in_database', True)}")


def _sql_type(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.Decimal):
        return f"DECIMAL({dtype.precision}, {dtype.scale})"
    if isinstance(dtype, pl.Datetime):
        return "TIMESTAMPTZ" if dtype.time_zone else f"TIMESTAMP_{dtype.time_unit.upper()}"
    return _PARTITION_TYPES.get(type(dtype), "TEXT")
