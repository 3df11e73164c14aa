"""One column of Polars, pandas or Arrow as cells, in the order that its type gives it. None if it has none."""

from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from numbers import Real
from typing import Any

import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.reading.cells import Cells, Origin
from dodo.reading.options import Settings
from dodo.reading.raw_table import log
from dodo.reading.sources.header import encoded
from dodo.resources.spill import SpillStore
from dodo.rules.names import quote


def leave_out(name: str, kind: object) -> None:
    log.warning(f"left out the column {quote(name)}: its values ({kind}) have no order that DODO knows")


def from_polars(name: str, values: pl.Series, origin: Origin = Origin.TYPED) -> Cells | None:
    values = values.alias("")  # Polars takes names such as * and ^a$ for patterns
    if values.dtype in (pl.Categorical, pl.Null):
        values = values.cast(pl.String)
    if (
        values.dtype.is_numeric()
        or values.dtype.is_temporal()
        or values.dtype in (pl.Boolean, pl.String, pl.Enum)
    ):
        return Cells.of(origin, values)
    leave_out(name, values.dtype)
    return None


def from_pandas(name: str, column: Any, settings: Settings) -> Cells | None:
    if getattr(column.dtype, "ordered", False):
        codes = pl.Series(column.array.codes)
        return _from_categories(name, [*column.dtype.categories], codes.set(codes < 0, None))
    if hasattr(column.array, "to_timestamp"):  # periods
        return from_arrow(name, pa.chunked_array([pa.array(column.array.to_timestamp())]), Origin.TYPED)
    # Arrow would force mixed objects into the type of the first, and so cut a timestamp down to its date.
    objects = column.dropna() if column.dtype == object else ()
    if len({(type(value), getattr(value, "tzinfo", None) is None) for value in objects}) < 2:
        # Its refusals: sparse columns, integers beyond 64 bits, infinite decimals and lone surrogates.
        with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
            values = pa.array(column, from_pandas=True)
            chunked = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
            return from_arrow(name, chunked, Origin.TYPED)
    cells = [None if missing else value for value, missing in zip(column, column.isna(), strict=True)]
    for value in cells:
        if not isinstance(value, str | Real | Decimal | date | time | None):
            leave_out(name, type(value).__name__)
            return None
    origin = Origin.TYPED if all(isinstance(value, str | None) for value in cells) else Origin.PRINTED
    # The option describes strings, so true numbers are printed to match them.
    if origin is Origin.PRINTED and settings.decimals.get(name) == "comma":
        origin = Origin.TEXT
        cells = [
            str(value).replace(".", ",") if isinstance(value, Real | Decimal) else value for value in cells
        ]
    printed = Cells(origin, SpillStore())
    printed.append(encoded([None if value is None else str(value) for value in cells]))
    return printed


def from_arrow(name: str, values: Any, origin: Origin) -> Cells | None:
    kind = values.type
    if pa.types.is_dictionary(kind):
        if kind.ordered:
            return _from_dictionaries(name, values)
        return from_arrow(name, values.cast(kind.value_type), origin)
    if getattr(kind, "extension_name", None) == "pandas.period":  # they count from 1970
        return from_arrow(name, values.cast(kind.storage_type), origin)
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_interval(kind) or pa.types.is_nested(kind):
        leave_out(name, getattr(kind, "type_name", None) or getattr(kind, "extension_name", kind))
        return None
    try:
        if pa.types.is_decimal256(kind) or (pa.types.is_decimal(kind) and kind.scale < 0):
            values, origin = values.cast(pa.string()), Origin.PRINTED
        elif pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
            values = values.cast(_as_polars_has_it(kind))
        return from_polars(name, pl.Series(values), origin)
    except (pa.ArrowInvalid, pl.exceptions.ComputeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"cannot read the column {quote(name)} as {kind}: {cause}; mend its type, or --exclude it"
        ) from None


def _as_polars_has_it(kind: Any) -> Any:
    """It needs a zone's name, and would turn seconds into milliseconds without minding an overflow."""
    unit = "ms" if kind.unit == "s" else kind.unit
    if pa.types.is_duration(kind):
        return pa.duration(unit)
    return pa.timestamp(unit, "UTC" if (kind.tz or "").startswith(("+", "-")) else kind.tz)


def _from_dictionaries(name: str, values: Any) -> Cells:
    places: dict[object, int] = {}
    codes = [pl.Series(dtype=pl.UInt32)]
    for chunk in values.chunks:
        labels = chunk.dictionary.to_pylist()
        own = [None if label is None else places.setdefault(label, len(places)) for label in labels]
        if (known := [place for place in own if place is not None]) != sorted(known):
            raise InputError(
                f"the parts of {quote(name)} order its categories differently; give them one order"
            )
        codes.append(pl.Series(own, dtype=pl.UInt32).gather(pl.Series(chunk.indices)))
    return _from_categories(name, [*places], pl.concat(codes))


def _from_categories(name: str, labels: list[object], codes: pl.Series) -> Cells:
    texts = [*map(str, labels)]
    if len(set(texts)) < len(texts):
        raise InputError(f"two categories of {quote(name)} are written alike; rename one")
    return Cells.of(Origin.TYPED, pl.Series(texts, dtype=pl.Enum(texts)).gather(codes))
