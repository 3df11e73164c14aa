"""Detects how a file separates and quotes its cells."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dodo.errors import InputError
from dodo.option_names import option
from dodo.reading.options import WHITESPACE
from dodo.reading.sources.formats import file_ending

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a file of one column
_COMMENTS = re.compile(r"(?P<last>#[^\r\n]*+[\r\n]++)+(?P<next>[^#][^\r\n]*)")
_SAMPLE_BYTES, _SAMPLE_LINES, _LONGEST_SAMPLE = 4096, 12, 1 << 17


@dataclass(frozen=True)
class Dialect:
    """A dialect is a file's separator and its way of quoting."""

    separator: str
    backslash: bool = False  # escapes a quote
    spaced_quotes: bool = False  # `1, "a"`
    literal_quotes: bool = False  # many writers of tabs quote nothing
    aligned: bool = False  # any run of spaces or tabs is one separator

    def is_plain(self, block: bytes) -> bool:
        """Say whether a block is quoted as standard CSV is, so that Arrow can split it."""
        return not (self.spaced_quotes or self.literal_quotes or (self.backslash and b"\\" in block))

    def reader(self, lines: Iterable[str]) -> Any:
        """Return Python's strict CSV reader for these lines."""
        escape = "\\" if self.backslash else None
        if self.aligned:
            lines = map(_with_only_spaces, lines)
        if self.backslash:
            lines = map(self._with_plain_backslashes_doubled, lines)
        options = {"delimiter": self.separator, "escapechar": escape, "skipinitialspace": self.spaced_quotes}
        quoting = csv.QUOTE_NONE if self.literal_quotes else csv.QUOTE_MINIMAL
        return csv.reader(lines, strict=True, quoting=quoting, **options)  # type: ignore[arg-type]

    def _with_plain_backslashes_doubled(self, line: str) -> str:
        """Protect each backslash that is before no quote, separator or backslash from being dropped."""
        escaped = re.escape(f'"{self.separator}\\')
        if not re.search(rf"\\[^{escaped}]", line):
            return line
        return re.sub(rf"(\\[{escaped}])|(\\)", r"\1\2\2", line)


def _with_only_spaces(line: str) -> str:
    """Drop the blanks that end a line, and make spaces of its tabs outside quotes. A comment keeps its mark."""
    if "\t" in line:
        line = re.sub(r'("[^"]*")|\t', lambda found: found[1] or " ", line)
    if line.startswith("# "):
        return re.sub(r"^# +(\S+)", r'"# \1"', line.replace('"', "").rstrip())
    text = line.rstrip("\r\n")
    return text.rstrip(" ") + line[len(text) :]


def find_dialect(head: bytes, separator: str | None, source: str, escape: str | None = None) -> Dialect:
    """Detect the separator and the quoting from the start of a file, as far as they are not given."""
    text = head.decode()
    if separator == WHITESPACE:
        return Dialect(" ", backslash=escape == "backslash", spaced_quotes=True, aligned=True)
    separator = separator or _find_separator(text, source)
    if escape == "backslash":
        return Dialect(separator, backslash=True)
    # A Windows path can end in a backslash, and text can hold `, "`: they count only where plain quoting fails.
    if '"' not in text or (separator != "\t" and '\\"' not in text and f'{separator} "' not in text):
        return Dialect(separator)
    try:
        cells = [cell for row in Dialect(separator).reader(io.StringIO(text, newline="")) for cell in row]
    except csv.Error as error:
        if ends_inside_quotes(error):
            return Dialect(separator)
        if escape is None and '\\"' in text:
            return Dialect(separator, backslash=True)
        # A quote in the first line shows a writer that does quote, and so a broken file.
        lines = _lines(text)
        literal = separator == "\t" and '"' not in lines[0] and _splits_evenly(lines, separator)
        return Dialect(separator, literal_quotes=literal)
    return Dialect(separator, spaced_quotes=f'{separator} "' in text and any(c.startswith(' "') for c in cells))


def _find_separator(text: str, source: str) -> str:
    """Detect the separator from the start of a file, and refuse to guess between two that fit."""
    lines = io.StringIO(text[_length_of_comments(text) :][:_LONGEST_SAMPLE], newline="")
    sample = "".join(islice(lines, _SAMPLE_LINES))
    sample += "".join(lines.readlines(max(1, _SAMPLE_BYTES - len(sample))))
    # The detector's time grows with the square of a cell's length.
    sample = re.sub(rf'([^{_SEPARATORS}"\r\n]{{80}})[^{_SEPARATORS}"\r\n]+', r"\1", sample)
    unquoted = _lines(re.sub(r'"[^"]*("|\Z)', "x", sample)) or [""]
    in_first_line = [candidate for candidate in _SEPARATORS if candidate in unquoted[0]]
    if file_ending(source) == ".tsv" and ("\t" in sample or not in_first_line):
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


def _length_of_comments(text: str) -> int:
    """Return the length of the comments above a table, but for a last one that may hold its names."""
    if not (found := _COMMENTS.match(text)):
        return 0
    is_header = any(found["last"].count(one) == found["next"].count(one) > 0 for one in _SEPARATORS)
    return found.start("last" if is_header else "next")


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]+", text)


def _splits_evenly(lines: list[str], separator: str) -> bool:
    """Say whether every line has the same number of this separator."""
    return len({line.count(separator) for line in lines}) == 1


def ends_inside_quotes(error: csv.Error) -> bool:
    """Say whether the CSV reader failed only because its input ended within a quoted cell."""
    return "unexpected end of data" in str(error)
