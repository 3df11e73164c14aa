"""This module detects how a file separates and quotes its cells."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dodo.errors import InputError
from dodo.option_names import option

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a file of one column
_SAMPLE_BYTES, _SAMPLE_LINES, _LONGEST_SAMPLE = 4096, 12, 1 << 17


@dataclass(frozen=True)
class Dialect:
    """A dialect is a file's separator and its way of quoting."""

    separator: str
    backslash: bool = False  # escapes a quote
    spaced_quotes: bool = False  # `1, "a"`
    literal_quotes: bool = False  # many writers of tabs quote nothing

    @property
    def is_plain(self) -> bool:
        """Whether the quoting is that of standard CSV, so that Arrow can split the file."""
        return not (self.backslash or self.spaced_quotes or self.literal_quotes)

    def reader(self, lines: Iterable[str]) -> Any:
        """Return Python's strict CSV reader for these lines."""
        escape = "\\" if self.backslash else None
        options = {"delimiter": self.separator, "escapechar": escape, "skipinitialspace": self.spaced_quotes}
        quoting = csv.QUOTE_NONE if self.literal_quotes else csv.QUOTE_MINIMAL
        return csv.reader(lines, strict=True, quoting=quoting, **options)  # type: ignore[arg-type]


def find_dialect(head: bytes, separator: str | None, source: str) -> Dialect:
    """Detect the quoting from the start of a file, and the separator too unless it is given."""
    text = head.decode()
    separator = separator or _find_separator(text, source)
    # A Windows path can end in a backslash, and text can hold `, "`: they count only where plain quoting fails.
    if '"' not in text or (separator != "\t" and '\\"' not in text and f'{separator} "' not in text):
        return Dialect(separator)
    try:
        cells = [cell for row in Dialect(separator).reader(io.StringIO(text, newline="")) for cell in row]
    except csv.Error as error:
        if ends_inside_quotes(error):
            return Dialect(separator)
        if '\\"' in text:
            return Dialect(separator, backslash=True)
        # A quote in the first line shows a writer that does quote, and so a broken file.
        lines = _lines(text)
        literal = separator == "\t" and '"' not in lines[0] and _splits_evenly(lines, separator)
        return Dialect(separator, literal_quotes=literal)
    return Dialect(separator, spaced_quotes=f'{separator} "' in text and any(c.startswith(' "') for c in cells))


def _find_separator(text: str, source: str) -> str:
    """Detect the separator from the start of a file, and refuse to guess between two that fit."""
    lines = io.StringIO(text[:_LONGEST_SAMPLE], newline="")
    sample = "".join(islice(lines, _SAMPLE_LINES))
    sample += "".join(lines.readlines(max(1, _SAMPLE_BYTES - len(sample))))
    # The detector's time grows with the square of a cell's length.
    sample = re.sub(rf'([^{_SEPARATORS}"\r\n]{{80}})[^{_SEPARATORS}"\r\n]+', r"\1", sample)
    unquoted = _lines(re.sub(r'"[^"]*("|\Z)', "x", sample)) or [""]
    in_first_line = [candidate for candidate in _SEPARATORS if candidate in unquoted[0]]
    if source.lower().removesuffix(".gz").endswith(".tsv") and ("\t" in sample or not in_first_line):
        return "\t"
    # The detector may pick a separator that is not in the header, which would then pass for a title.
    even = [candidate for candidate in in_first_line if _splits_evenly(unquoted, candidate)]
    if len(even) == 1:
        return even[0]
    import clevercsv  # it takes longer to import than a small table takes to search

    offered = even or [candidate for candidate in _SEPARATORS if candidate in sample]
    found = clevercsv.Detector().detect(sample, delimiters=offered) if offered else None
    # Commas occur in numbers and prose, so a comma in step with a rarer separator proves nothing.
    if len(offered) > 1 and (found is None or (even and found.delimiter in ("", ","))):
        choices = " or ".join(repr(candidate) for candidate in offered)
        raise InputError(
            f"the cells of {source} may be separated by {choices}; say which with {option('separator')}"
        )
    # One column is believed only if its first line is one cell, or a broken file would pass for one.
    return (found.delimiter if found else "".join(offered)) or [*even, *in_first_line, _NO_SEPARATOR][0]


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]+", text)


def _splits_evenly(lines: list[str], separator: str) -> bool:
    """Say whether every line has the same number of this separator."""
    return len({line.count(separator) for line in lines}) == 1


def ends_inside_quotes(error: csv.Error) -> bool:
    """Say whether the CSV reader failed only because its input ended within a quoted cell."""
    return "unexpected end of data" in str(error)
