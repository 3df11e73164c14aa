"""A rules file has one rule on each line, and comments in which DODO records how the table was read."""

import json
import logging
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dodo.errors import InputError
from dodo.notation.names import QUOTED_NAME
from dodo.option_names import option
from dodo.rules.parser import parse_rule
from dodo.rules.rule import Rule
from dodo.tables.settings import TableSettings

METADATA_PREFIX = "-- dodo: "
RULES_FORMAT = 1  # the version of that metadata
_LARGEST_EDITED = 32 << 20  # bytes; a larger file is a result of `discover`
_EDITS = re.compile(r"--(?! error [0-9])| (?:except|within|skip) (?:[0-9.]|nulls)")


@dataclass
class RulesFile:
    """Some rules, and the settings with which a table must be read to check them."""

    rules: list[Rule] = field(default_factory=list)
    settings: TableSettings = field(default_factory=TableSettings)
    error: float | None = None  # the share of the rows that the search let violate a rule

    def take_in(self, metadata: Mapping[str, Any], source: str = "") -> None:
        """Add what a file or a result says about its run, and refuse if that contradicts what is known."""
        self.settings = self.settings.merged(TableSettings.from_json(metadata), source)
        error = metadata.get("error")
        if None not in (error, self.error) and error != self.error:
            raise InputError(
                f"{source}these rules were found with another error than those before; check them apart"
            )
        self.error = self.error or error


def read_lines(path: Path) -> list[str]:
    """Return the lines of a rules file without the spaces around them."""
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").split("\n")]
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(
            f"cannot read the rules in {path}: {cause}; check the path, or write one with suggest -o FILE.rules"
        ) from None


def read_rules_file(path: Path) -> RulesFile:
    """Read and parse a rules file."""
    file, is_unclosed = RulesFile(), False
    for number, line in enumerate(read_lines(path), 1):
        where = f"{path}, line {number}: "
        if line.startswith(METADATA_PREFIX):
            metadata = parse_metadata(line.removeprefix(METADATA_PREFIX), where)
            file.take_in(metadata, where)
            is_unclosed = "complete" not in metadata and (is_unclosed or "algorithm" in metadata)
        elif line and not line.startswith("--"):
            file.rules.append(parse_rule(line, where))
    if is_unclosed:
        logging.getLogger("dodo").warning(
            f"{path} lacks the closing line that DODO writes, so it may have been cut off; "
            f'write it again, or if it is whole end it with the line {METADATA_PREFIX}{{"complete": false}}'
        )
    return file


def checksum(text: str) -> str:
    """Return the mark by which a rules file shows that the text above its closing line is unedited."""
    return f"{zlib.crc32(text.encode()):08x}"


def is_unedited(path: Path) -> bool:
    """Say whether a rules file is as DODO wrote it."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        text, _, last = path.read_text("utf-8-sig").removesuffix("\n").rpartition(f"\n{METADATA_PREFIX}")
        ending = json.loads(last)
        if "checksum" in ending:
            return bool(ending["checksum"] == checksum(f"{text}\n"))
        # `discover` writes no comments and no options, and counts its rules.
        return text.count("\n") == ending["rules"] and not _EDITS.search(re.sub(f"^.*|{QUOTED_NAME}", "", text))
    return False


def require_unedited(path: Path) -> None:
    """Refuse to replace a file that a person has written or edited."""
    if path.is_file() and 0 < path.stat().st_size < _LARGEST_EDITED and not is_unedited(path):
        raise InputError(
            f"{path} was not written by DODO, or has been edited by hand, and replacing it would lose that; "
            f"choose another file with {option('output')}, or let suggest add to it with {option('update')}"
        )


def parse_metadata(text: str, where: str) -> dict[str, Any]:
    """Parse the JSON object in which a rules file or a Parquet file describes its run."""
    try:
        settings = json.loads(text)
        version = settings.get("format", RULES_FORMAT)
        is_sound = version > RULES_FORMAT or (
            TableSettings.from_json(settings) and isinstance(settings.get("error"), float | int | None)
        )
    except (ValueError, AttributeError, TypeError, RecursionError):
        is_sound = False
    if not is_sound:
        raise InputError(f"{where}DODO's settings on this line are damaged; restore the line, or delete it")
    if version > RULES_FORMAT:
        raise InputError(f"{where}these rules come from a newer DODO; upgrade it")
    return dict(settings)
