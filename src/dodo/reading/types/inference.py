"""Working out the type of a column of text from all its values, and refusing to guess."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.reading.cells import Origin
from dodo.reading.options import Settings
from dodo.reading.types.dates import ISO_DATE_FORMATS, LOOKS_DATED, MAY_BE_USUAL, USUAL_DATE_FORMATS, DateFormat
from dodo.reading.types.numbers import LOOKS_NUMERIC, number_spellings
from dodo.reading.types.spelling import BOOLEANS, DECLARED_BOOLEANS, Reading, Spelling
from dodo.rules.names import json_text, quote

_NULL_MARKERS = r"^(?i:|na|n/a|null|\?|-|#n/a|[-+]?nan)$"
_PLAIN_DECIMAL = re.compile(r"-?[0-9]{1,9}(?:\.[0-9]{1,6})?")
_SAMPLE = 48
_ALSO_FITS = {"number": "integer", "timestamp": "date"}


def fits_type(found: str, declared: str) -> bool:
    return found in (declared, _ALSO_FITS.get(declared), "empty")


def has_words(texts: pl.Series) -> bool:
    """Other than those that might stand for null."""
    return (texts.str.contains(r"\pL") & ~texts.str.contains(_NULL_MARKERS)).any()


def option_text(flag: str, name: str, value: str) -> str:
    return f"{flag} {shlex.quote(f'{quote(name)}={value}')}"


class Inference:
    """For one column. `texts` are stripped, and null where the user's markers or empty cells were."""

    def __init__(self, name: str, texts: pl.Series, origin: Origin, settings: Settings) -> None:
        self._name, self._origin, self._settings = name, origin, settings
        self._declared = settings.types.get(name)
        self.is_declared = name in settings.types or name in settings.date_formats or name in settings.decimals
        # Whole numbers become floats as soon as a frame needs a null among them.
        self._texts = texts.str.replace("([0-9])[.,]00?$", "$1") if self._declared == "integer" else texts
        self.warnings: list[str] = []

    def reading(self) -> Reading | None:
        """None if the column is text."""
        if self._declared == "text":
            return None
        if plain := self._plain_numbers(self._texts):
            return plain
        if not self.is_declared and not self._may_be_typed():
            return None
        texts = self._texts.set(self._texts.str.contains(_NULL_MARKERS).fill_null(False), None)
        if not (sample := _sample(texts)):
            only_nan = self._texts.str.contains("(?i)nan").all()
            return Reading("empty", "", texts) if self.is_declared or only_nan else None
        if texts.null_count() > self._texts.null_count() and (plain := self._plain_numbers(texts)):
            return plain

        tried: list[tuple[Reading, pl.Series]] = []
        for spellings in self._spellings(sample):
            matches = {spelling: spelling.matches(sample) for spelling in spellings}
            readings = [spelling.read(texts) for spelling in spellings if matches[spelling] == len(sample)]
            misfits = [self._misfits(reading, texts) for reading in readings]
            if fitting := [reading for reading, rest in zip(readings, misfits, strict=True) if rest.is_empty()]:
                return self._agreed(fitting)
            best = max(spellings, key=matches.__getitem__)
            if not readings and (self.is_declared or 2 * matches[best] >= len(sample)):
                readings = [best.read(texts)]
            tried += [(reading, self._misfits(reading, texts)) for reading in readings]
        self._explain_text(tried, texts, sample)
        return None

    def _plain_numbers(self, texts: pl.Series) -> Reading | None:
        """The commonest cases, in one pass. Floats tell these decimals apart, and some rule out a comma."""
        if self.is_declared or self._settings.common_date_formats or self._origin is Origin.JSON_STRINGS:
            return None
        integers = texts.cast(pl.Int64, strict=False)
        if integers.null_count() == texts.null_count():
            return Reading("integer", "digits", integers)
        if (
            self._settings.common_decimal != "comma"
            and all(map(_PLAIN_DECIMAL.fullmatch, sample := _sample(texts)))
            and any(len(text.partition(".")[2]) not in (0, 3) for text in sample)
            and texts.str.contains(f"^{_PLAIN_DECIMAL.pattern}$").all()
        ):
            floats, scale = texts.cast(pl.Float64), 10 ** max(len(text.partition(".")[2]) for text in sample)
            units = (floats * scale).round()  # such as cents, which rank faster
            keys = (
                units.cast(pl.Int64)
                if np.array_equal(units.to_numpy() / scale, floats.to_numpy(), True)
                else floats
            )
            return Reading("number", "decimal point", keys, ("--decimal", "point"))
        return None

    def _may_be_typed(self) -> bool:
        """Spares a long column of plain words every test."""
        words = [text for text in _sample(self._texts) if len(text) > 9 and not any(map(str.isdigit, text))]
        return 2 * len(words) <= _SAMPLE

    def _spellings(self, sample: list[str]) -> list[Sequence[Spelling]]:
        """Groups of rivals. The first group that has a spelling for every value decides."""
        name, settings, declared = self._name, self._settings, self._declared
        decimal = settings.decimals.get(name, settings.common_decimal)
        if self._origin is Origin.PRINTED:
            decimal = "point"
        numbers = number_spellings(sample, [decimal] if decimal else ["point", "comma"])
        preferred = [DateFormat(format) for format in settings.common_date_formats]
        groups: list[Sequence[Spelling]] = [preferred, numbers, [BOOLEANS], USUAL_DATE_FORMATS]
        if declared == "boolean":
            groups = [[DECLARED_BOOLEANS]]
        elif declared in ("integer", "number") or (not declared and name in settings.decimals):
            groups = [numbers]
        elif name in settings.date_formats:
            groups = [
                [DateFormat(settings.date_formats[name])],
                ISO_DATE_FORMATS * (self._origin is Origin.PRINTED),
            ]
        elif declared or self._origin is Origin.JSON_STRINGS:
            groups = [preferred, USUAL_DATE_FORMATS]
        if not self.is_declared and not any(map(MAY_BE_USUAL.match, sample)):
            groups = [group for group in groups if group is not USUAL_DATE_FORMATS]
        return [group for group in groups if group]

    def _misfits(self, reading: Reading, texts: pl.Series) -> pl.Series:
        if self._declared and not fits_type(reading.type, self._declared):
            # Such as a fraction among integers, or a time among dates.
            telling = texts.filter(texts.str.contains("[.,eE:]"))
            return telling if len(telling) else texts.drop_nulls()
        return texts.filter(reading.keys.is_null() & texts.is_not_null())

    def _agreed(self, readings: list[Reading]) -> Reading:
        first, *others = readings
        for other in others:
            if not first.keys.rank("dense").equals(other.keys.rank("dense"), check_names=False):
                assert first.option and other.option
                one, two = (
                    option_text(r.option[0], self._name, r.option[1]) for r in (first, other) if r.option
                )
                raise InputError(
                    f"the column {quote(self._name)} can be read as {_told(first)} or as {_told(other)}, which "
                    f"order its rows differently; say which with {one} or {two}"
                )
        chosen = first.option and first.option[1] in (
            *self._settings.common_date_formats,
            self._settings.date_formats.get(self._name),
        )
        if first.caution and first.option and not chosen:
            confirm = option_text(first.option[0], self._name, first.option[1])
            self.warnings.append(
                f"in {quote(self._name)}, read as {first.description}, {first.caution}; {confirm} confirms that"
            )
        if not chosen and any(other.description != first.description for other in others):
            description = f"{first.description} (or {others[0].description}, in the same order)"
            return Reading(first.type, description, first.keys)
        return first

    def _explain_text(
        self, tried: list[tuple[Reading, pl.Series]], texts: pl.Series, sample: list[str]
    ) -> None:
        name = quote(self._name)
        if tried:
            reading, misfits = min(tried, key=lambda pair: len(pair[1]))
            distinct = misfits.unique(maintain_order=True)
            shown = ", ".join(json_text(text[:40]) for text in distinct[:3]) + ", ..." * (len(distinct) > 3)
            remedy = f"if that stands for a missing value, add --null {shlex.quote(distinct[0][:40])}"
            if self.is_declared:
                wanted = self._settings.date_formats.get(self._name) or self._declared
                if not wanted or (wanted in ("integer", "number") and self._name in self._settings.decimals):
                    wanted = f"{wanted or 'number'} with a decimal {self._settings.decimals[self._name]}"
                raise InputError(
                    f"the column {name} does not fit {wanted}: it has {shown}; mend it, or {remedy}"
                )
            if 2 * len(misfits) <= texts.count():
                remedy = "write it like the others, or " * any(map(str.isdigit, distinct[0])) + remedy
                self.warnings.append(
                    f"the column {name} is sorted as text; it would be of type {reading.type} but for {shown}; "
                    + remedy
                )
                return
        if 2 * sum(LOOKS_DATED.match(text) is not None for text in sample) > len(sample):
            self.warnings.append(
                f"the column {name} is sorted as text, since no one format of dates or times fits values "
                f"such as {json_text(sample[0][:40])}; name one with --date-format, or confirm with "
                + option_text("--type", self._name, "text")
            )
        elif (
            2 * sum(LOOKS_NUMERIC.fullmatch(text) is not None for text in sample) > len(sample)
            and self._origin is not Origin.JSON_STRINGS
        ):
            self.warnings.append(
                f"the column {name} is sorted as text, since no one spelling of numbers fits values such as "
                f"{json_text(sample[0][:40])}; give them one decimal mark and sign, check --decimal, or "
                f"confirm with {option_text('--type', self._name, 'text')}"
            )


def _told(reading: Reading) -> str:
    assert reading.option
    flag, value = reading.option
    if flag == "--decimal":
        return f"numbers with a decimal {value}"
    return f"dates with the {({'d': 'day', 'm': 'month'}).get(value[1], 'year')} first ({value})"


def _sample(texts: pl.Series) -> list[str]:
    values = texts.drop_nulls()
    return values.gather_every(max(1, len(values) // _SAMPLE)).head(_SAMPLE).to_list()
