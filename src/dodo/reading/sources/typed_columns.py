"""This module turns one Polars, pandas or Arrow column into cells, in the order that its type gives it."""

from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from numbers import Real
from typing import Any

import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.option_names import flag, option
from dodo.reading.cells import CellKind, Cells
from dodo.reading.messages import for_caller
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import log
from dodo.reading.sources.header import dictionary_encode
from dodo.resources.spill import SpillStore
from dodo.rules.names import quote


def leave_out(name: str, kind: object) -> None:
    """Warn that a column is left out because its type has no order."""
    log.warning(f"left out the column {quote(name)}: its values ({kind}) have no order that DODO knows")


def from_polars(name: str, values: pl.Series, cell_kind: CellKind = CellKind.TYPED) -> Cells | None:
    """Return the cells of a Polars series, or warn and return None if its type has no order."""
    values = values.alias("")  # Polars takes names such as * and ^a$ for patterns
    if values.dtype in (pl.Categorical, pl.Null):
        values = values.cast(pl.String)
    if (
        values.dtype.is_numeric()
        or values.dtype.is_temporal()
        or values.dtype in (pl.Boolean, pl.String, pl.Enum)
    ):
        return Cells.of(cell_kind, values)
    leave_out(name, values.dtype)
    return None


def from_pandas(name: str, column: Any, settings: ReadSettings) -> Cells | None:
    """Return the cells of a pandas column, or warn and return None if its values have no order."""
    if getattr(column.dtype, "ordered", False):
        codes = pl.Series(column.array.codes)
        return _from_categories(name, [*column.dtype.categories], codes.set(codes < 0, None))
    if hasattr(column.array, "to_timestamp"):  # periods
        return from_arrow(name, pa.chunked_array([pa.array(column.array.to_timestamp())]), CellKind.TYPED)
    # Arrow would force mixed objects into the type of the first, and so cut a timestamp down to its date.
    objects = column.dropna() if column.dtype == object else ()
    if len({(type(value), getattr(value, "tzinfo", None) is None) for value in objects}) < 2:
        # Arrow refuses sparse columns, integers beyond 64 bits, infinite decimals and lone surrogates.
        with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
            values = pa.array(column, from_pandas=True)
            chunked = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
            return from_arrow(name, chunked, CellKind.TYPED)
    cells = [None if missing else value for value, missing in zip(column, column.isna(), strict=True)]
    for value in cells:
        if not isinstance(value, str | Real | Decimal | date | time | None):
            leave_out(name, type(value).__name__)
            return None
    cell_kind = (
        CellKind.TYPED if all(isinstance(value, str | None) for value in cells) else CellKind.STRINGIFIED
    )
    # The decimal comma applies to the strings, so true numbers are written with one to match them.
    if cell_kind is CellKind.STRINGIFIED and settings.decimals.get(name) == "comma":
        cell_kind = CellKind.UNTYPED
        cells = [
            str(value).replace(".", ",") if isinstance(value, Real | Decimal) else value for value in cells
        ]
    column_cells = Cells(cell_kind, SpillStore())
    column_cells.append(dictionary_encode([None if value is None else str(value) for value in cells]))
    return column_cells


def from_arrow(name: str, values: Any, cell_kind: CellKind) -> Cells | None:
    """Return the cells of an Arrow array, or warn and return None if its type has no order."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        if kind.ordered:
            return _from_dictionaries(name, values)
        return from_arrow(name, values.cast(kind.value_type), cell_kind)
    if getattr(kind, "extension_name", None) == "pandas.period":  # they count from 1970
        return from_arrow(name, values.cast(kind.storage_type), cell_kind)
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_interval(kind) or pa.types.is_nested(kind):
        leave_out(name, getattr(kind, "type_name", None) or getattr(kind, "extension_name", kind))
        return None
    try:
        if pa.types.is_decimal256(kind) or (pa.types.is_decimal(kind) and kind.scale < 0):
            values, cell_kind = values.cast(pa.string()), CellKind.STRINGIFIED
        elif pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
            values = values.cast(_type_for_polars(kind))
        return from_polars(name, pl.Series(values), cell_kind)
    except (pa.ArrowInvalid, pl.exceptions.ComputeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        exclude = for_caller(library=f"give {option('exclude', [name])}", command=f"{flag('exclude')} it")
        raise InputError(
            f"cannot read the column {quote(name)} as {kind}: {cause}; mend its type, or {exclude}"
        ) from None


def _type_for_polars(kind: Any) -> Any:
    """Return the timestamp or duration type to which Arrow must cast a column for Polars.

    Polars needs a time zone's name, and would turn seconds into milliseconds without minding an overflow.
    """
    unit = "ms" if kind.unit == "s" else kind.unit
    if pa.types.is_duration(kind):
        return pa.duration(unit)
    return pa.timestamp(unit, "UTC" if (kind.tz or "").startswith(("+", "-")) else kind.tz)


def _from_dictionaries(name: str, values: Any) -> Cells:
    """Return the cells of an ordered dictionary array, whose chunks must agree on the order."""
    code_of: dict[object, int] = {}
    codes = [pl.Series(dtype=pl.UInt32)]
    for chunk in values.chunks:
        labels = chunk.dictionary.to_pylist()
        own = [None if label is None else code_of.setdefault(label, len(code_of)) for label in labels]
        if (known := [code for code in own if code is not None]) != sorted(known):
            raise InputError(
                f"the parts of {quote(name)} order its categories differently; give them one order"
            )
        codes.append(pl.Series(own, dtype=pl.UInt32).gather(pl.Series(chunk.indices)))
    return _from_categories(name, [*code_of], pl.concat(codes))


def _from_categories(name: str, labels: list[object], codes: pl.Series) -> Cells:
    """Return cells that sort in the order of `labels`. `codes` has each row's index into them."""
    texts = [*map(str, labels)]
    if len(set(texts)) < len(texts):
        raise InputError(f"two categories of {quote(name)} are written alike; rename one")
    return Cells.of(CellKind.TYPED, pl.Series(texts, dtype=pl.Enum(texts)).gather(codes))
