"""How a file separates and quotes its cells."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dodo.errors import InputError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a file of one column
_SAMPLE_BYTES, _SAMPLE_LINES, _LONGEST_SAMPLE = 4096, 12, 1 << 17


@dataclass(frozen=True)
class Dialect:
    separator: str
    backslash: bool = False  # escapes a quote
    spaced_quotes: bool = False  # `1, "a"`

    @property
    def is_plain(self) -> bool:
        return not (self.backslash or self.spaced_quotes)

    def reader(self, lines: Iterable[str]) -> Any:
        escape = "\\" if self.backslash else None
        options = {"delimiter": self.separator, "escapechar": escape, "skipinitialspace": self.spaced_quotes}
        return csv.reader(lines, strict=True, **options)  # type: ignore[arg-type]


def find_dialect(head: bytes, separator: str | None, source: str) -> Dialect:
    import clevercsv

    text = head.decode()
    lines = io.StringIO(text[:_LONGEST_SAMPLE], newline="")
    sample = "".join(islice(lines, _SAMPLE_LINES))
    sample += "".join(lines.readlines(max(1, _SAMPLE_BYTES - len(sample))))
    # The detector's time grows with the square of a cell's length.
    sample = re.sub(rf'([^{_SEPARATORS}"\r\n]{{80}})[^{_SEPARATORS}"\r\n]+', r"\1", sample)
    offered = [separator] if separator else [candidate for candidate in _SEPARATORS if candidate in sample]
    found = clevercsv.Detector().detect(sample, delimiters=offered) if offered else None
    if found is None and len(offered) > 1:
        choices = " or ".join(repr(candidate) for candidate in offered)
        raise InputError(f"the cells of {source} may be separated by {choices}; say which with --separator")
    # One column is believed only if its first line is one cell, or a broken file would pass for one.
    first_line = re.split(r"[\r\n]", re.sub(r'"[^"]*"', "", sample))[0]
    in_first_line = next((candidate for candidate in offered if candidate in first_line), _NO_SEPARATOR)
    separator = separator or (found.delimiter if found else "".join(offered)) or in_first_line
    # A Windows path can end in a backslash, and text can hold `, "`: they count only where plain quoting fails.
    if '\\"' not in text and f'{separator} "' not in text:
        return Dialect(separator)
    try:
        cells = [cell for row in Dialect(separator).reader(io.StringIO(text, newline="")) for cell in row]
    except csv.Error as error:
        return Dialect(separator, backslash='\\"' in text and not ends_inside_quotes(error))
    return Dialect(separator, spaced_quotes=f'{separator} "' in text and any(c.startswith(' "') for c in cells))


def ends_inside_quotes(error: csv.Error) -> bool:
    return "unexpected end of data" in str(error)
