"""Converts and compares Arrow arrays of any type, exactly."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)


def as_arrow(values: pl.Series) -> Any:
    """Convert a series to the Arrow type that every reader knows."""
    return values.to_arrow(compat_level=pl.CompatLevel.oldest())


def selectable(field: Any) -> Any:
    """Return the field with a type that Arrow can `take` from and concatenate. Parquet stores both the same."""
    kind = field.type
    if kind in (pa.string_view(), pa.binary_view()):
        kind = pa.large_string() if kind == pa.string_view() else pa.large_binary()
    elif pa.types.is_dictionary(kind):
        kind = pa.dictionary(pa.int32(), selectable(field.with_type(kind.value_type)).type, kind.ordered)
    elif pa.types.is_run_end_encoded(kind):
        return selectable(field.with_type(kind.value_type))
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(selectable, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(selectable(kind.key_field), selectable(kind.item_field), kind.keys_sorted)
    elif isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType)):
        kind = pa.large_list(selectable(kind.value_field))
    return field.with_type(kind)


def converted(values: Any, kind: Any) -> Any:
    """Cast an array, and raise ArrowInvalid if that changes a value."""
    if values.type == kind:
        return values
    result = (decoded(values) if pa.types.is_run_end_encoded(values.type) else values).cast(kind)
    if values.null_count < len(values) and not are_same(values, result):
        raise pa.ArrowInvalid(f"{kind} does not hold all its values")
    return result


def decoded(values: Any) -> Any:
    """Return the plain values of an array that has an extension type, a dictionary, runs or views."""
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if isinstance(values, pa.ExtensionArray):
        return decoded(values.storage)
    if isinstance(values, pa.DictionaryArray):
        return decoded(values.dictionary).take(values.indices)
    if isinstance(values, pa.RunEndEncodedArray):
        return decoded(pc.run_end_decode(values))
    if values.type in (pa.string_view(), pa.binary_view()):
        return values.cast(selectable(pa.field("", values.type)).type)
    return values


def are_same(one: Any, other: Any) -> bool:
    """Say whether two arrays have the same values. NaN equals NaN, and -0.0 differs from 0.0."""
    one, other = decoded(one), decoded(other)
    if not one.is_null().equals(other.is_null()):
        return False
    if one.null_count == len(one):
        return True
    if pa.types.is_map(one.type):
        one, other = (maps.view(pa.list_(maps.type.field(0))) for maps in (one, other))
    if isinstance(one.type, _LISTS):
        lengths = (pc.list_value_length(lists).cast(pa.int64()) for lists in (one, other))
        return are_same(*lengths) and are_same(one.flatten(), other.flatten())
    if pa.types.is_struct(one.type):  # fields are matched by name, and one that was added must be null
        ours, theirs = one.flatten(), other.flatten()
        if one.type.names == other.type.names:
            return all(map(are_same, ours, theirs))
        by_name, others = (
            dict(zip(struct.type.names, struct.flatten(), strict=True)) for struct in (one, other)
        )
        nulls = pa.nulls(len(one))
        return all(are_same(by_name.get(name, nulls), others.get(name, nulls)) for name in by_name | others)
    try:
        other = other.cast(one.type)
    except pa.ArrowInvalid:
        return False
    if pa.types.is_floating(one.type):
        numbers, again = (floats.drop_null().to_numpy() for floats in (one, other))
        is_same = (numbers == again) & (np.signbit(numbers) == np.signbit(again))
        return bool((is_same | (np.isnan(numbers) & np.isnan(again))).all())
    return bool(one.equals(other))


def steps(values: Any, descending: bool, nulls_first: bool) -> NDArray[Any]:
    """Say whether each step to the next value goes with an order (1), stays (0) or goes against it (-1)."""
    values = decoded(values)
    if pa.types.is_null(values.type):
        return np.zeros(len(values) - 1, np.int8)
    values = values.cast(pa.float32()) if pa.types.is_float16(values.type) else values
    rises, falls = (
        compare(values[:-1], values[1:]).fill_null(False).cast(pa.int8()).to_numpy()
        for compare in (pc.less, pc.greater)
    )
    to_null = np.diff(values.is_null().cast(pa.int8()).to_numpy())
    found: NDArray[Any] = (falls - rises if descending else rises - falls) + (
        -to_null if nulls_first else to_null
    )
    return found
