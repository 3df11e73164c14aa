"""Infers the type of a column of text from all its values, and refuses to guess."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from dodo.errors import InputError
from dodo.notation.names import json_text, quote
from dodo.option_names import option
from dodo.reading.appearance import looks_like_marker, looks_like_total
from dodo.reading.cells import CellKind
from dodo.reading.options import ReadSettings, column_option
from dodo.reading.types.dates import (
    DECLARED_DURATIONS,
    DURATIONS,
    ISO_DATE_PARSERS,
    LOOKS_DATED,
    MAY_BE_USUAL,
    USUAL_DATE_PARSERS,
    DateParser,
)
from dodo.reading.types.numbers import LOOKS_NUMERIC, number_parsers
from dodo.reading.types.parser import BOOLEANS, DECLARED_BOOLEANS, ParsedColumn, Parser
from dodo.reading.types.siblings import settled_format
from dodo.tables.column_types import fits_type
from dodo.tables.doubts import About, Doubt

_NULL_MARKERS = r"^(?i:|na|n/a|null|\?|-|#n/a|[-+]?nan)$"
_PLAIN_DECIMAL = re.compile(r"-?[0-9]{1,9}(?:\.[0-9]{1,6})?")
_SAMPLE = 48  # values
_LONGEST_VALUE, _LONGEST_NUMBER = 100, 4000  # bytes
_LONGEST_WORD = 40  # that may stand for a missing value
_MOST_STRAY_CELLS = 1000
# The key of the year 2040. Two digits that are read as a later year may as well mean the last century.
_FAR_FUTURE = pl.Series([2_208_988_800 * 10**18], dtype=pl.Int128)


def has_words(texts: pl.Series) -> bool:
    """Say whether any text has letters, apart from those that might stand for null."""
    return (texts.str.contains(r"\pL") & ~texts.str.contains(_NULL_MARKERS)).any()


def _shortened(texts: pl.Series) -> pl.Series:
    """Cut each long text to a stub that fits no type. Only plain digits can be that long and still a value."""
    is_long = texts.str.len_bytes() > _LONGEST_VALUE
    if not is_long.any():
        return texts
    is_number = texts.str.contains(r"^[-+]?[0-9]*[.,]?[0-9]*(?:[eE][-+]?[0-9]{1,4})?$")
    is_cut = (is_long & ~is_number) | (texts.str.len_bytes() > _LONGEST_NUMBER)
    return (texts.str.head(_LONGEST_VALUE // 2) + "…").zip_with(is_cut.fill_null(False), texts)


class TypeInference:
    """Infers the type of one column, and gathers `warnings` about it.

    `texts` must be stripped, and null where the cell was empty or one of the user's null markers.
    """

    def __init__(self, name: str, texts: pl.Series, cell_kind: CellKind, settings: ReadSettings) -> None:
        self._name, self._cell_kind, self._settings = name, cell_kind, settings
        self._declared = settings.types.get(name)
        self.is_declared = name in settings.types or name in settings.date_formats or name in settings.decimals
        # Whole numbers become floats as soon as a frame needs a null among them.
        self._texts = texts.str.replace("([0-9])[.,]00?$", "$1") if self._declared == "integer" else texts
        self.warnings: list[Doubt] = []

    def _warn(self, about: About, message: str, stray_cells: Sequence[str] = ()) -> None:
        self.warnings.append(Doubt(about, message, self._name, tuple(stray_cells)))

    def infer(self) -> ParsedColumn | None:
        """Return the parsed column, or None if it is text. Refuse it if it is ambiguous or defies its type."""
        if self._declared == "text":
            return None
        if plain := self._plain_numbers(self._texts):
            return plain
        self._texts = _shortened(self._texts)
        if not self.is_declared and not self._may_be_typed():
            return None
        texts = self._texts.set(self._texts.str.contains(_NULL_MARKERS).fill_null(False), None)
        if not (sample := _sample(texts)):
            only_nan = self._texts.str.contains("(?i)nan").all()
            return ParsedColumn("empty", "", texts) if self.is_declared or only_nan else None
        if texts.null_count() > self._texts.null_count() and (plain := self._plain_numbers(texts)):
            return plain

        tried: list[tuple[ParsedColumn, pl.Series]] = []
        for parsers in self._parser_groups(sample):
            matches = {parser: parser.matches(sample) for parser in parsers}
            candidates = [parser.parse(texts) for parser in parsers if matches[parser] == len(sample)]
            misfits = [self._misfits(parsed, texts) for parsed in candidates]
            if fitting := [parsed for parsed, rest in zip(candidates, misfits, strict=True) if rest.is_empty()]:
                return self._require_same_order(fitting)
            best = max(parsers, key=matches.__getitem__)
            if not candidates and (self.is_declared or 2 * matches[best] >= len(sample)):
                candidates = [best.parse(texts)]
            tried += [(parsed, self._misfits(parsed, texts)) for parsed in candidates]
        self._explain_text(tried, texts, sample)
        return None

    def _plain_numbers(self, texts: pl.Series) -> ParsedColumn | None:
        """Parse plain integers or short decimals, the commonest cases, in one pass; or return None.

        These decimals are short enough for floats to tell apart. Some must have other than three digits after
        the point, which rules out that the point separates thousands.
        """
        if self.is_declared or self._settings.common_date_formats or self._cell_kind is CellKind.JSON_STRINGS:
            return None
        integers = texts.cast(pl.Int64, strict=False)
        if integers.null_count() == texts.null_count():
            return ParsedColumn("integer", "digits", integers)
        if (
            self._settings.common_decimal != "comma"
            and all(map(_PLAIN_DECIMAL.fullmatch, sample := _sample(texts)))
            and any(len(text.partition(".")[2]) not in (0, 3) for text in sample)
            and texts.str.contains(f"^{_PLAIN_DECIMAL.pattern}$").all()
        ):
            places = max(len(text.partition(".")[2]) for text in sample)
            floats, scale = texts.cast(pl.Float64), 10**places
            units = (floats * scale).round()  # such as cents, which rank faster
            keys = (
                units.cast(pl.Int64)
                if np.array_equal(units.to_numpy() / scale, floats.to_numpy(), True)
                else floats
            )
            exponent = -places if keys.dtype == pl.Int64 else 0
            return ParsedColumn("number", "decimal point", keys, ("decimal", "point"), exponent=exponent)
        return None

    def _may_be_typed(self) -> bool:
        """Return False for a long column of plain words, to spare it every other test."""
        words = [text for text in _sample(self._texts) if len(text) > 9 and not any(map(str.isdigit, text))]
        return 2 * len(words) <= _SAMPLE

    def _parser_groups(self, sample: list[str]) -> list[Sequence[Parser]]:
        """Return groups of competing parsers. The first group in which one fits every value decides."""
        name, settings, declared = self._name, self._settings, self._declared
        decimal = settings.decimals.get(name, settings.common_decimal)
        if self._cell_kind is CellKind.STRINGIFIED:
            decimal = "point"
        numbers = number_parsers(sample, [decimal] if decimal else ["point", "comma"])
        dates = (
            DateParser if settings.years_from is None else partial(DateParser, years_from=settings.years_from)
        )
        preferred = [dates(format) for format in settings.common_date_formats]
        usual = USUAL_DATE_PARSERS
        if not self.is_declared and not any(
            len(text) <= _LONGEST_VALUE and MAY_BE_USUAL.match(text) for text in sample
        ):
            usual = []
        elif settings.years_from is not None:
            usual = [dates(parser.format) for parser in usual]
        durations = DURATIONS if any(":" in text for text in sample) else []
        groups: list[Sequence[Parser]] = [preferred, numbers, [BOOLEANS], usual, durations]
        if declared == "boolean":
            groups = [[DECLARED_BOOLEANS]]
        elif declared == "duration":
            groups = [[DECLARED_DURATIONS]]
        elif declared in ("integer", "number") or (not declared and name in settings.decimals):
            groups = [numbers]
        elif name in settings.date_formats:
            groups = [
                [dates(settings.date_formats[name])],
                ISO_DATE_PARSERS if self._cell_kind is CellKind.STRINGIFIED else [],
            ]
        elif declared:
            groups = [preferred, usual]
        elif self._cell_kind is CellKind.JSON_STRINGS:
            groups = [preferred, usual, durations]
        return [group for group in groups if group]

    def _misfits(self, parsed: ParsedColumn, texts: pl.Series) -> pl.Series:
        """Return the texts that did not parse, or that do not fit the declared type."""
        if self._declared and not fits_type(parsed.type, self._declared):
            # Show the values that widen the type, such as a fraction among integers or a time among dates.
            wider = texts.filter(texts.str.contains("[.,eE:]"))
            return wider if len(wider) else texts.drop_nulls()
        return texts.filter(parsed.keys.is_null() & texts.is_not_null())

    def _require_same_order(self, candidates: list[ParsedColumn]) -> ParsedColumn:
        """Return the first candidate, or refuse the column if the candidates order its rows differently."""
        first, *others = candidates
        for other in others:
            if not first.keys.rank("dense").equals(other.keys.rank("dense"), check_names=False):
                if settled := self._settled_by_siblings(candidates):
                    return self._require_same_order([settled])
                raise InputError(self._two_readings(first, other, ", which order its rows differently"))
            if not first.ambiguity and not _have_same_values(first, other):
                first = replace(first, ambiguity=self._two_readings(first, other))
        chosen = first.option and first.option[1] in (
            *self._settings.common_date_formats,
            self._settings.date_formats.get(self._name),
        )
        if first.caveat and first.option and not chosen and self._settings.years_from is None:
            confirm = column_option(first.option[0], self._name, first.option[1])
            self._warn(
                About.TYPE if (first.keys >= _FAR_FUTURE).any() else About.NOTHING,
                f"in {quote(self._name)}, read as {first.description}, {first.caveat}; "
                f"{option('years_from')} changes that, and {confirm} confirms it",
            )
        if not chosen and any(other.description != first.description for other in others):
            description = f"{first.description} (or {others[0].description}, in the same order)"
            return replace(first, description=description, option=None, caveat=None)
        return first

    def _settled_by_siblings(self, candidates: list[ParsedColumn]) -> ParsedColumn | None:
        """Return the candidate in the format that the file's other columns need, if they agree on one."""
        by_format = {parsed.option: parsed for parsed in candidates if parsed.option}
        if not (settled := settled_format(list(by_format), self._settings.first_rows)):
            return None
        (keyword, value), cell = settled
        self._warn(
            About.NOTHING,
            f"the column {quote(self._name)} is read as {_describe_format(by_format[keyword, value])}, like "
            f"{json_text(cell)} in another column; {column_option(keyword, self._name, value)} confirms that",
        )
        return by_format[keyword, value]

    def _two_readings(self, first: ParsedColumn, other: ParsedColumn, difference: str = "") -> str:
        """Say that two formats fit the column, and how to choose one."""
        assert first.option and other.option
        one, two = (column_option(r.option[0], self._name, r.option[1]) for r in (first, other) if r.option)
        return (
            f"the column {quote(self._name)} can be read as {_describe_format(first)} or as "
            f"{_describe_format(other)}{difference}; say which with {one} or {two}"
        )

    def _explain_text(
        self, tried: list[tuple[ParsedColumn, pl.Series]], texts: pl.Series, sample: list[str]
    ) -> None:
        """Warn if a column that no parser fits looks typed, or refuse it if its type was declared.

        `tried` has the result of each parser that came close, with the texts that did not fit it.
        """
        name = quote(self._name)
        if tried:
            parsed, misfits = min(tried, key=lambda pair: len(pair[1]))
            distinct = misfits.unique(maintain_order=True)
            shown = ", ".join(json_text(text[:40]) for text in distinct[:3])
            if len(distinct) > 3:
                shown += ", ..."
            remedy = self._remedy(parsed, texts, distinct[:3].to_list())
            if self.is_declared:
                wanted = self._settings.date_formats.get(self._name) or self._declared
                if not wanted or (wanted in ("integer", "number") and self._name in self._settings.decimals):
                    wanted = f"{wanted or 'number'} with a decimal {self._settings.decimals[self._name]}"
                raise InputError(
                    f"the column {name} does not fit {wanted}: it has {shown}; mend it, or {remedy}"
                )
            if 2 * len(misfits) <= texts.count():
                if not any(map(looks_like_marker, distinct[:3])):
                    remedy = f"write it like the others, or {remedy}"
                    if len(distinct) == 1 and _may_mean_missing(word := distinct[0]):
                        remedy = (
                            f"if that stands for a missing value, add {option('null', word)}; or else {remedy}"
                        )
                self._warn(
                    About.TYPE,
                    f"the column {name} is sorted as text; it would be of type {parsed.type} but for {shown}; "
                    + remedy,
                    distinct.head(_MOST_STRAY_CELLS).to_list(),
                )
                return
        if 2 * sum(LOOKS_DATED.match(text) is not None for text in sample) > len(sample):
            self._warn(
                About.TYPE,
                f"the column {name} is sorted as text, since no one format of dates or times fits values "
                f"such as {json_text(sample[0][:40])}; name one with {option('date_format')}, "
                "or confirm with " + column_option("type", self._name, "text"),
            )
        elif (
            2 * sum(LOOKS_NUMERIC.fullmatch(text) is not None for text in sample) > len(sample)
            and self._cell_kind is not CellKind.JSON_STRINGS
        ):
            self._warn(
                About.TYPE,
                f"the column {name} is sorted as text, since no one spelling of numbers fits values such as "
                f"{json_text(sample[0][:40])}; give them one decimal mark and sign, "
                f"check {option('decimal')}, or confirm with {column_option('type', self._name, 'text')}",
            )

    def _remedy(self, parsed: ParsedColumn, texts: pl.Series, misfits: list[str]) -> str:
        """Advise null for a misfit that looks like a missing value, and otherwise a type that fits."""
        if marker := next(filter(looks_like_marker, misfits), None):
            which = "that" if len(misfits) == 1 else json_text(marker)
            return f"if {which} stands for a missing value, add {option('null', marker)}"
        if parsed.keys.null_count() == texts.null_count():
            kind = parsed.type
        elif ":" in misfits[0] and texts.str.contains(f"^{DECLARED_DURATIONS.pattern}$").all():
            return f"if all start with hours, give {column_option('type', self._name, 'duration')}"
        else:
            kind = "text"
        return f"{'give' if self.is_declared else 'confirm with'} {column_option('type', self._name, kind)}"


def _may_mean_missing(text: str) -> bool:
    """Say whether a text is one short word. A total's label is not: as a null, its row would pass for data."""
    return text.isalpha() and len(text) <= _LONGEST_WORD and not looks_like_total(text)


def _have_same_values(first: ParsedColumn, other: ParsedColumn) -> bool:
    """Say whether two formats give the same values. They do if either found no decimal mark or date."""
    if not first.option or not other.option:
        return True
    one, two = (parsed.keys if parsed.decimals is None else parsed.decimals for parsed in (first, other))
    return one.dtype == two.dtype and one.equals(two, check_names=False)


def _describe_format(parsed: ParsedColumn) -> str:
    """Describe a format of numbers or dates by what sets it apart from a competing one."""
    assert parsed.option
    keyword, value = parsed.option
    if keyword == "decimal":
        return f"numbers with a decimal {value}"
    return f"dates with the {({'d': 'day', 'm': 'month'}).get(value[1], 'year')} first ({value})"


def _sample(texts: pl.Series) -> list[str]:
    """Return a few evenly spaced values that are not null."""
    values = texts.drop_nulls()
    return values.gather_every(max(1, len(values) // _SAMPLE)).head(_SAMPLE).to_list()
