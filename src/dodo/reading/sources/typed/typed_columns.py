"""Turns one Polars or Arrow column into cells, in the order that its type gives it."""

from itertools import pairwise
from typing import Any

import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.notation.names import quote
from dodo.option_names import flag, for_caller, option
from dodo.reading.cells import CellKind, Cells
from dodo.reading.options import ReadSettings, column_option
from dodo.reading.raw_table import log
from dodo.tables.values import END_OF_DAY

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_TYPE_NAMES: dict[type, str] = {
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Time: "time",
    pl.Datetime: "timestamp",
    pl.Duration: "duration",
}
_UUID_GROUPS = ((0, 8), (8, 4), (12, 4), (16, 4), (20, 12))  # the start and the length of each


def leave_out(name: str, kind: object, remedy: str = "") -> None:
    """Warn that a column is left out because its type has no order."""
    log.warning(f"left out the column {quote(name)}: its values ({kind}) have no order that DODO knows{remedy}")


def unreadable(name: str, kind: object, cause: object, remedy: str = "mend its type") -> InputError:
    """Return the refusal of a column whose values cannot be held without losing their order."""
    cause = str(cause).partition("\n")[0].rstrip(".")
    exclude = for_caller(library=f"give {option('exclude', [name])}", command=f"{flag('exclude')} it")
    return InputError(f"cannot read the column {quote(name)} as {kind}: {cause}; {remedy}, or {exclude}")


def type_name(dtype: pl.DataType) -> str:
    """Return what the option `type` calls a type of Polars."""
    return "number" if dtype.is_numeric() else _TYPE_NAMES.get(type(dtype), "text")


def from_polars(
    name: str, values: pl.Series, settings: ReadSettings, cell_kind: CellKind = CellKind.TYPED
) -> Cells | None:
    """Return the cells of a Polars series, or warn and return None if its type has no order."""
    values = values.alias("")  # Polars takes names such as * and ^a$ for patterns
    if values.dtype in (pl.Categorical, pl.Null):
        values = values.cast(pl.String)
    elif values.dtype == pl.Binary:
        if name not in settings.types:
            leave_out(name, values.dtype, f"; if they are text, give {column_option('type', name, 'text')}")
            return None
        try:
            values = values.cast(pl.String)
        except pl.exceptions.PolarsError:
            raise unreadable(name, "text", "its bytes are not UTF-8", "decode them first") from None
    if (
        values.dtype.is_numeric()
        or values.dtype.is_temporal()
        or values.dtype in (pl.Boolean, pl.String, pl.Enum)
    ):
        return Cells.of(cell_kind, values)
    leave_out(name, values.dtype)
    return None


def from_arrow(
    name: str, values: Any, settings: ReadSettings, cell_kind: CellKind = CellKind.TYPED
) -> Cells | None:
    """Return the cells of an Arrow array, or warn and return None if its type has no order."""
    values = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    kind = values.type
    if pa.types.is_dictionary(kind) and kind.ordered:
        return _from_dictionaries(name, values)
    if (decoded := _decoded(values)) is not None:
        return from_arrow(name, decoded, settings, cell_kind)
    extension = getattr(kind, "extension_name", None)
    if extension == "arrow.uuid":
        return Cells.of(cell_kind, _uuid_texts(pl.Series(storage_of(values))))
    if extension or pa.types.is_interval(kind) or pa.types.is_nested(kind):
        leave_out(name, getattr(kind, "type_name", None) or extension or kind)
        return None
    try:
        if pa.types.is_decimal256(kind) or (
            pa.types.is_decimal(kind) and not 0 <= kind.scale <= kind.precision
        ):
            values, cell_kind = values.cast(pa.string()), CellKind.STRINGIFIED
        elif pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
            values = values.cast(_type_for_polars(kind))
        series = _times(values) if pa.types.is_time(kind) else pl.Series(values)
        return from_polars(name, series, settings, cell_kind)
    except (pa.ArrowInvalid, pl.exceptions.ComputeError) as error:
        raise unreadable(name, kind, error) from None


def from_categories(name: str, labels: list[object], codes: pl.Series) -> Cells:
    """Return cells that sort in the order of `labels`. `codes` has each row's index into them."""
    texts = [*map(str, labels)]
    if len(set(texts)) < len(texts):
        raise InputError(f"two categories of {quote(name)} are written alike; rename one")
    return Cells.of(CellKind.TYPED, pl.Series(texts, dtype=pl.Enum(texts)).gather(codes))


def as_categories(texts: Any, labels: list[str]) -> Any:
    """Return Arrow text as an ordered dictionary array that has these labels."""
    import pyarrow.compute

    dictionary = pa.array(labels, pa.string())
    codes = pyarrow.compute.index_in(texts.cast(pa.string()), dictionary).combine_chunks()
    return pa.DictionaryArray.from_arrays(codes, dictionary, ordered=True)


def storage_of(values: Any) -> Any:
    """Return the plain values beneath a chunked array of an extension type."""
    return pa.chunked_array([chunk.storage for chunk in values.chunks], values.type.storage_type)


def _decoded(values: Any) -> Any:
    """Return the plain form of an array whose type only encodes other values, or else None."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        # Arrow cannot select from the views in which Polars writes its categories.
        views = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
        target = views.get(str(kind.value_type), kind.value_type)
        chunks = [chunk.dictionary.cast(target).take(chunk.indices) for chunk in values.chunks]
        return pa.chunked_array(chunks, target)
    if pa.types.is_run_end_encoded(kind):
        import pyarrow.compute

        return pyarrow.compute.run_end_decode(values)
    match getattr(kind, "extension_name", None):
        case "pandas.period":  # they count from 1970
            return storage_of(values)
        case "arrow.bool8":
            return storage_of(values).cast(pa.bool_())
    return None


def _uuid_texts(values: pl.Series) -> pl.Series:
    """Return UUIDs in their usual spelling, which sorts as their bytes do."""
    digits = values.bin.encode("hex")
    groups = [pl.lit(digits).str.slice(start, length) for start, length in _UUID_GROUPS]
    return pl.select(pl.concat_str(groups, separator="-")).to_series().alias("")


def _times(values: Any) -> pl.Series:
    """Return Arrow's times for Polars, which would make null of any outside a day, and of 24:00:00 too.

    24:00:00 becomes the day's last nanosecond where the unit leaves that free. Otherwise all are durations.
    """
    unit = values.type.unit
    counts = values.cast(f"int{values.type.bit_width}").cast(pa.int64())
    numbers = pl.Series(counts).fill_null(0).to_numpy()
    if not len(numbers) or 0 <= numbers.min() <= numbers.max() < 86_400 * _PER_SECOND[unit]:
        return pl.Series(values)
    nanoseconds = pl.Series(counts.cast(pa.duration(unit)).cast(pa.duration("ns"))).to_physical()
    latest = END_OF_DAY if unit == "ns" else END_OF_DAY + 1
    if nanoseconds.is_between(0, latest).all():
        return nanoseconds.clip(upper_bound=END_OF_DAY).cast(pl.Time)
    return nanoseconds.cast(pl.Duration("ns"))


def _type_for_polars(kind: Any) -> Any:
    """Return the timestamp or duration type to which Arrow must cast a column for Polars.

    Polars needs a time zone's name, and would turn seconds into milliseconds without minding an overflow.
    """
    unit = "ms" if kind.unit == "s" else kind.unit
    if pa.types.is_duration(kind):
        return pa.duration(unit)
    return pa.timestamp(unit, "UTC" if (kind.tz or "").startswith(("+", "-")) else kind.tz)


def _from_dictionaries(name: str, values: Any) -> Cells:
    """Return the cells of an ordered dictionary array, whose chunks must agree on the order and settle it."""
    code_of: dict[object, int] = {}
    codes = [pl.Series(dtype=pl.UInt32)]
    neighbours: set[tuple[int, int]] = set()
    for chunk in values.chunks:
        labels = chunk.dictionary.to_pylist()
        own = [None if label is None else code_of.setdefault(label, len(code_of)) for label in labels]
        neighbours.update(pairwise(code for code in own if code is not None))
        codes.append(pl.Series(own, dtype=pl.UInt32).gather(pl.Series(chunk.indices)))
    if any(one > other for one, other in neighbours) or not neighbours.issuperset(pairwise(code_of.values())):
        raise InputError(f"the parts of {quote(name)} order its categories differently; give them one order")
    return from_categories(name, [*code_of], pl.concat(codes))
