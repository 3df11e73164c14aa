"""A rules file has one rule on each line, and comments in which DODO records how the table was read."""

import json
import logging
import re
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dodo.errors import InputError
from dodo.notation.names import QUOTED_NAME, quote
from dodo.option_names import option
from dodo.rules.parser import parse_rule
from dodo.rules.rule import Rule

METADATA_PREFIX = "-- dodo: "
RULES_FORMAT = 1  # the version of that metadata
_LARGEST_EDITED = 32 << 20  # bytes; a larger file is a result of `discover`
_EDITS = re.compile(r"--(?! error [0-9])| (?:except|within|skip) (?:[0-9.]|nulls)")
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
    "categories": dict,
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

    def require_same(name: str, one: object, other: object) -> None:
        if one != other:
            raise InputError(
                f"{where}these rules were found with another {name} than those before; check them apart"
            )

    if "types" in settings and "types" in more:  # both are whole, so what one lacks was not given
        for name in ("where", "years_from"):
            require_same(name, settings.get(name), more.get(name))
    for name in _FIELDS.keys() & more.keys():
        if name == "doubted":
            settings[name] = [*settings.get(name, ()), *more[name]]
        elif _FIELDS[name] is dict:
            known = settings[name] = more[name] | settings.get(name, {})
            for column, setting in more[name].items():
                require_same(f"{name.removesuffix('s')} of {quote(column)}", known[column], setting)
        else:
            require_same(name, settings.setdefault(name, more[name]), more[name])


def for_columns(settings: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Return settings without what they say of other columns than these."""
    return {
        field: {name: one for name, one in value.items() if name in names} if isinstance(value, dict) else value
        for field, value in settings.items()
    }


def checksum(text: str) -> str:
    """Return the mark by which a rules file shows that the text above its closing line is unedited."""
    return f"{zlib.crc32(text.encode()):08x}"


def require_unedited(path: Path) -> None:
    """Refuse to replace a file that a person has written or edited."""
    if not path.is_file() or not 0 < path.stat().st_size < _LARGEST_EDITED:
        return
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        text, _, last = path.read_text("utf-8-sig").removesuffix("\n").rpartition(f"\n{METADATA_PREFIX}")
        ending = json.loads(last)
        if "checksum" in ending:
            if ending["checksum"] == checksum(f"{text}\n"):
                return
        # `discover` writes no comments and no options, and counts its rules.
        elif text.count("\n") == ending["rules"] and not _EDITS.search(re.sub(f"^.*|{QUOTED_NAME}", "", text)):
            return
    raise InputError(
        f"{path} was not written by DODO, or has been edited by hand, and replacing it would lose that; choose "
        f"another file with {option('output')}"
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
