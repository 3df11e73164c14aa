"""From the values of one column to keys that sort as they should."""

from contextlib import suppress

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.reading.cells import Cells, Origin
from dodo.reading.options import Settings
from dodo.reading.types.dates import LOOKS_DATED
from dodo.reading.types.inference import Inference, fits_type, has_words, option_text
from dodo.reading.types.spelling import Reading
from dodo.rules.names import json_text, quote
from dodo.tables.values import as_text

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
    """Of one column. It gathers warnings from all the values that it is shown."""

    def __init__(self, name: str, cells: Cells, settings: Settings) -> None:
        self._name, self._cells, self._origin, self._settings = name, cells, cells.origin, settings
        self._warnings: list[str] = []
        self._padded: str | None = None  # the first text with spaces round it
        self._has_unpadded = False

    def read(self, values: pl.Series) -> Reading:
        """Given all the values."""
        if values.dtype != pl.String:
            reading = _typed(values, self._settings.nulls)
            if fits_type(reading.type, self._settings.types.get(self._name, reading.type)) and (
                self._name not in self._settings.date_formats or values.dtype.is_temporal()
            ):
                return reading
            values, self._origin = as_text(values).set(reading.keys.is_null(), None), Origin.PRINTED
        spelled, self._warnings = self._infer(self._filled(values))
        return spelled or Reading(*TEXT, self.text_keys(values))

    def read_as_text(self, sample: pl.Series) -> bool:
        """If some values prove that the column is text: no other value makes their words fit a type."""
        with suppress(InputError):  # all the values may settle what these leave open
            if has_words(filled := self._filled(sample)):
                spelled, self._warnings = self._infer(filled)
                return spelled is None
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
        if self._origin is Origin.PRINTED:
            return _are_markers(stripped, self._settings.nulls).fill_null(False)
        return stripped.is_in(self._settings.nulls).fill_null(False)

    def _filled(self, values: pl.Series) -> pl.Series:
        stripped = values.str.strip_chars()
        return stripped.set(self._marked(stripped) | (stripped == "").fill_null(False), None)

    def _infer(self, filled: pl.Series) -> tuple[Reading | None, list[str]]:
        """None if they are text, and the warnings."""
        name, origin, settings = self._name, self._origin, self._settings
        inference = Inference(name, filled, origin, settings)
        reading = inference.reading() if origin is not Origin.TYPED or inference.is_declared else None
        if reading or inference.is_declared:
            return reading, inference.warnings
        if origin in (Origin.TYPED, Origin.JSON_STRINGS):
            return None, inference.warnings + _hidden_type(name, filled, settings)
        if not inference.warnings and len(filled) == self._cells.places <= _FEW_VALUES:
            # A few odd cells can outnumber the distinct values of a rating, so weigh them by their rows.
            rows = self._cells.for_rows(np.arange(len(filled), dtype=np.min_scalar_type(_FEW_VALUES)))
            rows = np.sort(rows[:: len(rows) // (8 * _FEW_VALUES) + 1])
            if len(rows) > 2 * len(filled):
                weighed = Inference(name, pl.concat([filled.gather(rows), filled]), origin, settings)
                return None, [] if weighed.reading() else weighed.warnings
        return None, inference.warnings


def _are_markers(printed: pl.Series, markers: list[str]) -> pl.Series:
    """For what a program printed, in which -999.0 is -999."""

    def bare(texts: pl.Series) -> pl.Series:
        return texts.str.replace(r"^(-?[0-9]+)(?:[.]0*|([.][0-9]*[1-9])0+)$", "$1$2")

    return bare(printed).is_in(bare(pl.Series(markers)).implode())


def _typed(values: pl.Series, markers: list[str]) -> Reading:
    dtype, keys = values.dtype, values.to_physical()
    if dtype.is_float():
        keys = keys.cast(pl.Float64).fill_nan(None)
    if markers:
        marked = _are_markers(as_text(values), markers)
        if dtype.is_float():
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
