"""Reads Parquet's INT96 timestamps, as Spark, Hive and Impala write them.

Each has a Julian day and the nanoseconds into it, which is more than any one of Arrow's types holds. Arrow's
own conversion wraps round in nanoseconds, and in coarser units it misreads the negative nanoseconds that some
writers use. So the twelve bytes are read as they are.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from dodo.notation.names import quote
from dodo.reading.cells import CellKind, Cells, Chunk
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import log
from dodo.reading.sources.typed.typed_columns import unreadable

_LAYOUT = np.dtype([("nanoseconds", "<i8"), ("day", "<i4")])
_EPOCH = 2_440_588  # the Julian day of 1970-01-01
_DAY = 86_400_000_000  # microseconds
_MOST_DAYS = 2**63 // _DAY + 1
_YEARS_1_TO_9999 = -719_162 * _DAY, 2_932_897 * _DAY - 1

# In Thrift's compact form, a schema's column starts with its type, any length, its repetition and its name.
_INT96_COLUMN = re.compile(rb"\x15\x06(?:\x15[\x80-\xff]*[\x00-\x7f]\x15|\x25)([\x00\x02\x04])\x18")
_TWELVE_BYTES_COLUMN = b"\x15\x0e\x15\x18\x15\\1\x18"


def metadata_with_raw_int96(metadata: Any) -> Any:
    """Return a file's metadata with each INT96 column declared as twelve bytes, which are stored alike."""
    import pyarrow.parquet

    metadata.write_metadata_file(stream := pa.BufferOutputStream())
    count = sum(column.physical_type == "INT96" for column in metadata.schema)
    footer = _INT96_COLUMN.sub(_TWELVE_BYTES_COLUMN, stream.getvalue().to_pybytes()[4:-8], count)
    return pyarrow.parquet.read_metadata(
        pa.py_buffer(b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    )


def from_int96(
    name: str, arrays: Callable[[], Iterator[Any]], zone: str | None, settings: ReadSettings
) -> Cells:
    """Return the cells of a column in the first form that holds all of it. `arrays` yields its raw chunks."""
    for form in (_in_nanoseconds, _in_microseconds, _as_text, _in_seconds):
        cells = Cells(CellKind.STRINGIFIED if form is _as_text else CellKind.TYPED, settings.spill)
        for array in arrays():
            if (values := form(*_parts(name, array))) is None:
                break
            if zone and form is not _in_seconds:
                values = values + "Z" if form is _as_text else values.dt.replace_time_zone("UTC")
            cells.append(Chunk(values))
        else:
            break
    if form is _in_seconds:
        log.info(f"no type of timestamp holds all of {quote(name)}, so it is read as seconds since 1970")
    return cells


def _parts(name: str, array: Any) -> tuple[pl.Series, pl.Series]:
    """Return the whole microseconds since 1970, and the nanoseconds that remain."""
    if array.type != pa.binary(_LAYOUT.itemsize):
        raise unreadable(name, "INT96", "its declaration is unusual", "write it as another timestamp")
    raw = np.frombuffer(array.buffers()[1], _LAYOUT, len(array), array.offset * _LAYOUT.itemsize)
    days, nanoseconds = raw["day"].astype(np.int64) - _EPOCH, raw["nanoseconds"].copy()
    is_null = array.is_null().to_numpy(zero_copy_only=False) if array.null_count else None
    if is_null is not None:
        days[is_null] = nanoseconds[is_null] = 0
    within = nanoseconds // 1000
    # Spark's latest timestamps overflow as it adds the epoch, and wrap back here.
    microseconds = days * _DAY + within
    if days.min() < -_EPOCH - _MOST_DAYS or days.max() > _MOST_DAYS or ((days > 1) & (microseconds < 0)).any():
        raise unreadable(name, "INT96", "it has a time over 290,000 years away", "mend that")
    return pl.Series(pa.array(microseconds, mask=is_null)), pl.Series(nanoseconds - within * 1000)


def _in_nanoseconds(microseconds: pl.Series, rest: pl.Series) -> pl.Series | None:
    numbers = microseconds.fill_null(0).to_numpy()
    if numbers.min() >= -(2**63 // 1000) and numbers.max() < 2**63 // 1000:
        return (microseconds * 1000 + rest).cast(pl.Datetime("ns"))
    return None


def _in_microseconds(microseconds: pl.Series, rest: pl.Series) -> pl.Series | None:
    return None if (rest != 0).any() else microseconds.cast(pl.Datetime("us"))


def _as_text(microseconds: pl.Series, rest: pl.Series) -> pl.Series | None:
    if microseconds.is_between(*_YEARS_1_TO_9999).all():
        return microseconds.cast(pl.Datetime("us")).cast(pl.String) + rest.cast(pl.String).str.zfill(3)
    return None


def _in_seconds(microseconds: pl.Series, rest: pl.Series) -> pl.Series:
    exact = pl.Decimal(38, 9)
    return microseconds.cast(exact) / 10**6 + rest.cast(exact) / 10**9
