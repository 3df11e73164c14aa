"""From the values of one column to keys that sort as they should."""

from collections.abc import Callable

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.notation import json_text, quote
from dodo.reading.cells import Origin
from dodo.reading.inference import Inference, fits_type, has_words, option_text
from dodo.reading.moments import LOOKS_DATED
from dodo.reading.options import Settings
from dodo.reading.spelling import Reading
from dodo.table import as_text

TEXT = "text", "by code point"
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


class Interpretation:
    """Of one column, whose text may come in several parts."""

    def __init__(self, name: str, origin: Origin, settings: Settings) -> None:
        self._name, self._origin, self._settings = name, origin, settings
        self._warnings: list[str] = []
        self._padded: str | None = None  # the first text with spaces round it
        self._has_unpadded = False

    def read(self, values: pl.Series, for_rows: Callable[[np.ndarray], np.ndarray]) -> Reading:
        if values.dtype != pl.String:
            reading = _typed(values, self._settings.nulls)
            if fits_type(reading.type, self._settings.types.get(self._name, reading.type)) and (
                self._name not in self._settings.date_formats or values.dtype.is_temporal()
            ):
                return reading
            values, self._origin = as_text(values).set(reading.keys.is_null(), None), Origin.PRINTED
        return self._spelled(self._filled(values), for_rows) or Reading(*TEXT, self.text_keys(values))

    def shows_text(self, sample: pl.Series) -> bool:
        """Whether some values prove that the column is text: no other value makes their words fit a type."""
        filled = self._filled(sample)
        try:
            return has_words(filled) and self._spelled(filled, lambda places: places) is None
        except InputError:  # all the values may settle what these leave open
            return False

    def text_keys(self, values: pl.Series) -> pl.Series:
        stripped = values.str.strip_chars()
        texts = stripped if self._settings.trim else values
        marked = self._marked(stripped)
        if self._origin in (Origin.TEXT, Origin.PRINTED):  # elsewhere, empty text and null are two things
            marked |= (texts == "").fill_null(False)
        texts = texts.set(marked, None)
        is_padded = texts.str.len_bytes() != stripped.str.len_bytes()
        self._has_unpadded |= not is_padded.all()
        if self._padded is None and is_padded.any():
            self._padded = texts[is_padded.arg_true()[0]]
        return texts

    @property
    def warnings(self) -> list[str]:
        if self._padded is None or not self._has_unpadded:
            return self._warnings
        return [
            *self._warnings,
            f"some cells of {quote(self._name)}, such as {json_text(self._padded[:40])}, have spaces around "
            "them, which count in its order; --trim removes them",
        ]

    def _marked(self, stripped: pl.Series) -> pl.Series:
        if not self._settings.nulls:
            return pl.repeat(False, len(stripped), eager=True)
        return stripped.is_in(self._settings.nulls).fill_null(False)

    def _filled(self, values: pl.Series) -> pl.Series:
        stripped = values.str.strip_chars()
        return stripped.set(self._marked(stripped) | (stripped == "").fill_null(False), None)

    def _spelled(self, filled: pl.Series, for_rows: Callable[[np.ndarray], np.ndarray]) -> Reading | None:
        """None if they are text."""
        name, origin, settings = self._name, self._origin, self._settings
        inference = Inference(name, filled, origin, settings)
        reading = inference.reading() if origin is not Origin.TYPED or inference.is_declared else None
        self._warnings = inference.warnings
        if reading or inference.is_declared:
            return reading
        if origin in (Origin.TYPED, Origin.JSON_STRINGS):
            self._warnings += _hidden_type(name, filled, settings)
        elif not self._warnings and len(filled) <= _FEW_VALUES:
            # A few odd cells can outnumber the distinct values of a rating, so weigh them by their rows.
            rows = for_rows(np.arange(len(filled), dtype=np.uint16))
            rows = np.sort(rows[:: len(rows) // (8 * _FEW_VALUES) + 1])
            if len(rows) > 2 * len(filled):
                weighed = Inference(name, pl.concat([filled.gather(rows), filled]), origin, settings)
                self._warnings = [] if weighed.reading() else weighed.warnings
        return None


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
