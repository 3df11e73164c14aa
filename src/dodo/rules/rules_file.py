"""A rules file has one rule on each line, and comments in which DODO records how the table was read."""

import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dodo.errors import InputError
from dodo.rules.parser import parse_rule
from dodo.rules.rule import Rule

METADATA_PREFIX = "-- dodo: "
RULES_FORMAT = 1  # the version of that metadata
_FIELDS: dict[str, Any] = {
    "format": int,
    "null_order": str,
    "nulls": list,
    "trim": bool,
    "types": dict,
    "date_formats": dict,
    "decimals": dict,
    "orders": dict,
    "years_from": int,
    "where": str,
    "doubted": list,
    "error": float | int | None,
}


@dataclass
class RulesFile:
    """The rules of a file, and the settings with which a table must be read to check them."""

    rules: list[Rule] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)


def read_lines(path: Path) -> list[str]:
    """Return the lines of a rules file without the spaces around them."""
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").split("\n")]
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(
            f"cannot read the rules in {path}: {cause}; check the path, or let discover write a .rules file"
        ) from None


def read_rules_file(path: Path) -> RulesFile:
    """Read and parse a rules file."""
    file, is_unclosed = RulesFile(), False
    for number, line in enumerate(read_lines(path), 1):
        where = f"{path}, line {number}: "
        if line.startswith(METADATA_PREFIX):
            metadata = parse_metadata(line.removeprefix(METADATA_PREFIX), where)
            merge_settings(file.settings, metadata, where)
            is_unclosed = "complete" not in metadata and (is_unclosed or "algorithm" in metadata)
        elif line and not line.startswith("--"):
            file.rules.append(parse_rule(line, where))
    if is_unclosed:
        logging.getLogger("dodo").warning(
            f"{path} lacks the closing line that DODO writes, so it may have been cut off; "
            f'write it again, or if it is whole end it with the line {METADATA_PREFIX}{{"complete": false}}'
        )
    return file


def merge_settings(settings: dict[str, Any], more: dict[str, Any], where: str = "") -> None:
    """Add `more` to `settings`, and refuse if the two would read a table differently."""
    for name in _FIELDS.keys() & more.keys():
        if settings.setdefault(name, more[name]) != more[name]:
            raise InputError(
                f"{where}these rules were found with another {name} than those before; check them apart"
            )


def parse_metadata(text: str, where: str) -> dict[str, Any]:
    """Parse the JSON object in which a rules file or a Parquet file describes its run."""
    try:
        settings = json.loads(text)
        version = settings.get("format", RULES_FORMAT)
        is_sound = version > RULES_FORMAT or all(
            isinstance(settings[name], kind) for name, kind in _FIELDS.items() if name in settings
        )
    except (ValueError, AttributeError, TypeError, RecursionError):
        is_sound = False
    if not is_sound:
        raise InputError(f"{where}DODO's settings on this line are damaged; restore the line, or delete it")
    if version > RULES_FORMAT:
        raise InputError(f"{where}these rules come from a newer DODO; upgrade it")
    return dict(settings)
