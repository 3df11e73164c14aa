"""From the cells of one column to its ranks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dodo.errors import InputError
from dodo.notation import json_text, quote
from dodo.reading.cells import Cells, Origin
from dodo.reading.inference import Inference, fits_type, option_text
from dodo.reading.moments import LOOKS_DATED
from dodo.reading.options import Settings
from dodo.reading.spelling import Reading
from dodo.table import Column, as_text, value_text

_TYPE_NAMES = {
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Time: "time",
    pl.Datetime: "timestamp",
    pl.Duration: "duration",
    pl.Enum: "category",
    pl.String: "text",
}
_GLANCE = 200  # values
_FEW_VALUES = 1000


@dataclass(frozen=True)
class Ranked:
    column: Column
    ranks: NDArray[Any]  # of the narrowest type that holds them
    values: pl.Series | None  # one of each rank
    option: tuple[str, str] | None
    warnings: list[str]


def rank_column(name: str, cells: Cells, settings: Settings, most_values: int) -> Ranked:
    values = pl.concat(cells.values, rechunk=True)
    reading, warnings = _interpret(name, values, cells, settings)
    dense = reading.keys.rank("dense")
    distinct, has_nulls = int(dense.max() or 0), dense.has_nulls()  # type: ignore[arg-type]
    first = int(has_nulls and settings.null_order == "smallest")
    null_rank = 0 if first else distinct
    of_value = (dense - 1 + first).fill_null(null_rank).to_numpy().astype(np.min_scalar_type(distinct))
    ranks = cells.for_rows(of_value)

    examples = np.empty(distinct + has_nulls, np.uint32)
    examples[of_value[::-1]] = np.arange(len(of_value), dtype=np.uint32)[::-1]
    least, greatest = (
        value_text(values, int(examples[first + at])) if distinct else None for at in (0, distinct - 1)
    )
    nulls = int(np.count_nonzero(ranks == null_rank)) if has_nulls else 0
    kind, description = (reading.type, reading.description) if distinct else ("empty", "every cell is null")
    kept = None
    if len(examples) <= most_values:
        kept = values.gather(examples)
        kept = kept.scatter(null_rank, None) if has_nulls else kept
        if kept.dtype == pl.String:  # a copy, or these few would keep all the cells in memory
            kept = pl.Series(kept.to_arrow(compat_level=pl.CompatLevel.oldest()))
    column = Column(name, kind, description, nulls, distinct, least, greatest)
    return Ranked(column, ranks, kept, reading.option, warnings)


def _interpret(name: str, values: pl.Series, cells: Cells, settings: Settings) -> tuple[Reading, list[str]]:
    origin = cells.origin
    if values.dtype != pl.String:
        reading = _typed(values, settings.nulls)
        if fits_type(reading.type, settings.types.get(name, reading.type)) and (
            name not in settings.date_formats or values.dtype.is_temporal()
        ):
            return reading, []
        values, origin = as_text(values).set(reading.keys.is_null(), None), Origin.PRINTED

    stripped = values.str.strip_chars()
    marked = (
        stripped.is_in(settings.nulls).fill_null(False)
        if settings.nulls
        else pl.repeat(False, len(values), eager=True)
    )
    filled = stripped.set(marked | (stripped == "").fill_null(False), None)
    inference = Inference(name, filled, origin, settings)
    if (origin is not Origin.TYPED or inference.is_declared) and (inferred := inference.reading()):
        return inferred, inference.warnings
    warnings = inference.warnings
    if origin in (Origin.TYPED, Origin.JSON_STRINGS) and not inference.is_declared:
        warnings += _hidden_type(name, filled, settings)
    elif not warnings and not inference.is_declared and len(filled) <= _FEW_VALUES:
        # A few odd cells can outnumber the distinct values of a rating, so weigh them by their rows.
        rows = cells.spread(8 * _FEW_VALUES)
        if len(rows) > 2 * len(filled):
            weighed = Inference(name, pl.concat([filled.gather(np.sort(rows)), filled]), origin, settings)
            warnings = [] if weighed.reading() else weighed.warnings

    texts = stripped if settings.trim else values
    if origin in (Origin.TEXT, Origin.PRINTED):  # elsewhere, empty text and null are two things
        marked |= (texts == "").fill_null(False)
    texts = texts.set(marked, None)
    padded = texts.filter(texts.str.len_bytes() != stripped.str.len_bytes())
    if 0 < len(padded) < texts.count():
        warnings.append(
            f"some cells of {quote(name)}, such as {json_text(padded[0][:40])}, have spaces around them, "
            "which count in its order; --trim removes them"
        )
    return Reading("text", "by code point", texts), warnings


def _typed(values: pl.Series, markers: list[str]) -> Reading:
    dtype, keys = values.dtype, values.to_physical()
    if dtype.is_float():
        keys = keys.cast(pl.Float64).fill_nan(None)
    if markers:
        marked = as_text(values).is_in(markers)
        if dtype.is_float() or dtype.is_decimal():
            marked |= values.is_in(pl.Series(markers).cast(dtype, strict=False).implode())
        keys = keys.zip_with(~marked.fill_null(False), keys.clear(len(keys)))
    kind = (
        "integer" if dtype.is_integer() else "number" if dtype.is_numeric() else _TYPE_NAMES[dtype.base_type()]
    )
    return Reading(
        kind, "in the order of its categories" if kind == "category" else "typed by the source", keys
    )


def _hidden_type(name: str, texts: pl.Series, settings: Settings) -> list[str]:
    """A warning if the source calls it text, but it looks like values that would sort differently."""
    glance = texts.drop_nulls().gather_every(texts.count() // _GLANCE + 1)
    try:
        reading = Inference(name, glance, Origin.TEXT, settings).reading()
    except InputError:  # it is one of two spellings
        kind = "number" if not LOOKS_DATED.match(glance[0]) else "timestamp" if ":" in glance[0] else "date"
    else:
        if reading is None or reading.type == "empty":
            return []
        if reading.keys.rank("dense").equals(glance.rank("dense"), check_names=False):
            return []
        kind = reading.type
    remedy = option_text("--type", name, kind)
    return [
        f"the source types {quote(name)} as text, so values such as {json_text(glance[0][:40])} sort as "
        f"text; {remedy} changes that"
    ]
