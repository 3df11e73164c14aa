"""In natural order, runs of digits compare as numbers, so that `day=2` comes before `day=10`."""

import re
from typing import Any

_DIGITS = re.compile("([0-9]+)")


def natural_key(text: str) -> tuple[list[Any], str]:
    """Return a key that sorts texts naturally. Those that differ only in leading zeros stay distinct."""
    parts: list[Any] = _DIGITS.split(text)
    parts[1::2] = [(len(digits := run.lstrip("0")), digits) for run in parts[1::2]]
    return parts, text
