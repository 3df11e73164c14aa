"""Turns the values of one column, typed or text, into keys that sort as they should."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.notation.names import json_text, quote
from dodo.option_names import option
from dodo.reading.cells import CellKind, Cells
from dodo.reading.options import NATURAL, ReadSettings, column_option
from dodo.reading.types.dates import LOOKS_DATED
from dodo.reading.types.inference import TypeInference, has_words
from dodo.reading.types.labels import ordered_labels
from dodo.reading.types.numbers import without_marked_numbers
from dodo.reading.types.parser import ParsedColumn
from dodo.tables.column_types import fits_type
from dodo.tables.doubts import About, Doubt
from dodo.tables.values import as_text

TEXT = "text", "by code point"  # the type and the description of a text column
_TYPE_NAMES = {
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Time: "time",
    pl.Datetime: "timestamp",
    pl.Duration: "duration",
    pl.Enum: "category",
    pl.String: "text",
}
_SAMPLE = 200  # values
_FEW_VALUES = 1000


class ColumnInterpreter:
    """Gives one column its sort keys, and gathers warnings from all the values it is shown."""

    def __init__(self, name: str, cells: Cells, settings: ReadSettings) -> None:
        self._name, self._cells, self._cell_kind, self._settings = name, cells, cells.cell_kind, settings
        self._warnings: list[Doubt] = []
        self._padded: str | None = None  # the first text with spaces round it
        self._has_unpadded = self._is_indented = False

    def interpret(self, values: pl.Series) -> ParsedColumn:
        """Return the column's type and sort keys, given all its values."""
        if order := self._settings.orders.get(self._name):
            if values.dtype != pl.String:
                values = as_text(values).set(_keys_of_typed(values, self._settings.nulls).keys.is_null(), None)
            labels = self.text_keys(values)
            self._has_unpadded &= order == NATURAL  # a list of labels ignores the spaces around them
            return ordered_labels(self._name, labels, order)
        if values.dtype != pl.String:
            parsed = _keys_of_typed(values, self._settings.nulls)
            if fits_type(parsed.type, self._settings.types.get(self._name, parsed.type)) and (
                self._name not in self._settings.date_formats or values.dtype.is_temporal()
            ):
                return parsed
            values, self._cell_kind = as_text(values).set(parsed.keys.is_null(), None), CellKind.STRINGIFIED
        inferred, self._warnings = self._infer(self._stripped_with_nulls(values))
        if inferred is None:
            return ParsedColumn(*TEXT, self.text_keys(values))
        return without_marked_numbers(inferred, self._settings.nulls)

    def proves_text(self, sample: pl.Series) -> bool:
        """Say whether a sample proves the column is text: no other value could make its words fit a type."""
        if self._name in self._settings.orders:
            return False
        with suppress(InputError):  # the whole column may decide what the sample leaves ambiguous
            if has_words(texts := self._stripped_with_nulls(sample)):
                parsed, self._warnings = self._infer(texts)
                return parsed is None
        return False

    def text_keys(self, values: pl.Series) -> pl.Series:
        """Return the sort keys for some values of a text column, and note any with spaces around them."""
        stripped = values.str.strip_chars()
        texts = stripped if self._settings.trim else values
        marked = self._is_null_marker(stripped)
        if self._cell_kind in (
            CellKind.UNTYPED,
            CellKind.STRINGIFIED,
        ):  # elsewhere, empty text and null are two things
            marked |= (texts == "").fill_null(False)
        texts = texts.set(marked, None)
        is_padded = texts.str.len_bytes() != stripped.str.len_bytes()
        self._has_unpadded |= not is_padded.all()
        if is_padded.any():
            self._padded = self._padded or texts[is_padded.arg_true()[0]]
            self._is_indented = self._is_indented or texts.filter(is_padded).str.contains(r"^\s+\S").any()
        return texts

    @property
    def warnings(self) -> list[Doubt]:
        if self._padded is None or not self._has_unpadded:
            return self._warnings
        message = (
            f"some cells of {quote(self._name)}, such as {json_text(self._padded[:40])}, have spaces around "
            f"them, which count in its order; {option('trim', True)} removes them"
        )
        # A typed source means its spaces, and those at the end of a text move it past no other word.
        if self._cell_kind is CellKind.UNTYPED and self._is_indented and self._name not in self._settings.types:
            message += f", and {column_option('type', self._name, 'text')} keeps them"
            return [*self._warnings, Doubt(About.ORDER, message, self._name)]
        return [*self._warnings, Doubt(About.NOTHING, message, self._name)]

    def _is_null_marker(self, stripped: pl.Series) -> pl.Series:
        if not self._settings.nulls:
            return pl.repeat(False, len(stripped), eager=True)
        if self._cell_kind is CellKind.STRINGIFIED:
            return _are_markers(stripped, self._settings.nulls).fill_null(False)
        return stripped.is_in(self._settings.nulls).fill_null(False)

    def _stripped_with_nulls(self, values: pl.Series) -> pl.Series:
        """Return the texts stripped, with null for the empty ones and the user's null markers."""
        stripped = values.str.strip_chars()
        return stripped.set(self._is_null_marker(stripped) | (stripped == "").fill_null(False), None)

    def _infer(self, texts: pl.Series) -> tuple[ParsedColumn | None, list[Doubt]]:
        """Return the parsed column, or None if it is text, together with the warnings."""
        name, cell_kind, settings = self._name, self._cell_kind, self._settings
        inference = TypeInference(name, texts, cell_kind, settings)
        parsed = inference.infer() if cell_kind is not CellKind.TYPED or inference.is_declared else None
        if parsed or inference.is_declared:
            return parsed, inference.warnings
        if cell_kind in (CellKind.TYPED, CellKind.JSON_STRINGS):
            return None, inference.warnings + text_type_doubts(name, texts, settings)
        if not inference.warnings and len(texts) == self._cells.value_count <= _FEW_VALUES:
            # A few odd cells can outnumber the distinct values of a rating, so weigh them by their rows.
            rows = self._cells.expand_to_rows(np.arange(len(texts), dtype=np.min_scalar_type(_FEW_VALUES)))
            rows = np.sort(rows[:: len(rows) // (8 * _FEW_VALUES) + 1])
            if len(rows) > 2 * len(texts):
                weighed = TypeInference(name, pl.concat([texts.gather(rows), texts]), cell_kind, settings)
                return None, [] if weighed.infer() else weighed.warnings
        return None, inference.warnings


def _are_markers(stringified: pl.Series, markers: Sequence[str]) -> pl.Series:
    """Return a mask of the stringified values that are null markers, where -999.0 matches -999."""

    def bare(texts: pl.Series) -> pl.Series:
        return texts.str.replace(r"^(-?[0-9]+)(?:[.]0*|([.][0-9]*[1-9])0+)$", "$1$2")

    return bare(stringified).is_in(bare(pl.Series(markers)).implode())


def _keys_of_typed(values: pl.Series, markers: Sequence[str]) -> ParsedColumn:
    """Return the sort keys of values that the source has typed, with null for NaN and the markers."""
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
    return ParsedColumn(
        kind,
        "in the order of its categories" if kind == "category" else "typed by the source",
        keys,
        exponent=_exponent(dtype),
        is_zoned=isinstance(dtype, pl.Datetime) and dtype.time_zone is not None,
        source_type=dtype,
    )


def _exponent(dtype: pl.DataType) -> int:
    """Return the power of ten, of the number one or of a second, that a type's physical values count."""
    if isinstance(dtype, pl.Datetime | pl.Duration):
        return {"ms": -3, "us": -6, "ns": -9}[dtype.time_unit]
    return -dtype.scale if isinstance(dtype, pl.Decimal) else -9 if dtype == pl.Time else 0


def text_type_doubts(name: str, texts: pl.Series, settings: ReadSettings) -> list[Doubt]:
    """Return a doubt if the source calls a column text, but it looks like values that sort differently."""
    sample = texts.drop_nulls().gather_every(texts.count() // _SAMPLE + 1)
    try:
        parsed = TypeInference(name, sample, CellKind.UNTYPED, settings).infer()
    except InputError:  # two formats fit, so it is certainly not plain text
        kind = "number" if not LOOKS_DATED.match(sample[0]) else "timestamp" if ":" in sample[0] else "date"
    else:
        if parsed is None or parsed.type == "empty":
            return []
        if parsed.keys.rank("dense").equals(sample.rank("dense"), check_names=False):
            return []
        kind = parsed.type
    change, confirm = (column_option("type", name, one) for one in (kind, "text"))
    message = (
        f"the source types {quote(name)} as text, so values such as {json_text(sample[0][:40])} sort as text; "
        f"{change} changes that, and {confirm} confirms it"
    )
    return [Doubt(About.ORDER, message, name)]
