"""Adds lines to a rules file. Of what is there, only DODO's own lines of metadata ever change."""

import codecs
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dodo.errors import InputError
from dodo.notation.names import json_text
from dodo.option_names import option
from dodo.rules.offered import marks
from dodo.rules.parser import parse_rule
from dodo.rules.rules_file import METADATA_PREFIX, checksum, is_unedited, parse_metadata, read_rules_file
from dodo.tables.settings import TableSettings


class EditedRulesFile:
    """A rules file that a team keeps, as it was when this was made."""

    def __init__(self, path: Path) -> None:
        self.path, self.contents = path, read_rules_file(path)
        self._bytes = path.read_bytes()
        self._return = "\r" if 2 * self._bytes.count(b"\r\n") > self._bytes.count(b"\n") else ""
        self._lines = self._bytes.decode("utf-8-sig").removesuffix("\n").split("\n")  # each with its own \r
        self._metadata = {
            place: parse_metadata(line.strip().removeprefix(METADATA_PREFIX), f"{path}: ")
            for place, line in enumerate(self._lines)
            if line.strip().startswith(METADATA_PREFIX)
        }
        self._is_unedited = is_unedited(path)
        known = self.contents.settings.types
        self._ruled = {name for rule in self.contents.rules for name in rule.spelled(known).columns}

    @property
    def settings(self) -> TableSettings:
        """The settings with which `check` reads a table for its rules, and the orders given to any labels."""
        stored = self.contents.settings.without_doubted()
        return replace(stored.for_columns(self._ruled), orders=stored.orders)

    @property
    def has_unknown_deletions(self) -> bool:
        """Whether DODO wrote it, a person has edited it, and it does not say which rules it had."""
        stored = self._metadata.values()
        was_generated = any("algorithm" in one for one in stored)
        return was_generated and not self._is_unedited and not any("offered" in one for one in stored)

    def require_same_reading(self, used: TableSettings) -> None:
        """Refuse a table that options made DODO read otherwise than `check` would, given only this file."""
        stored, own = self.contents.settings, used.for_columns(self._ruled)
        differs = {
            "null": {*used.nulls} != {*stored.nulls},
            "trim": used.trim != stored.trim,
            "null_order": used.null_order != (stored.null_order or "smallest"),
            "years_from": used.years_from != stored.years_from,
            "order": own.orders != stored.for_columns(own.types).orders,
        }
        for keyword in (keyword for keyword in differs if differs[keyword] and self.contents.rules):
            raise InputError(
                f"{option(keyword)} would change what the rules in {self.path} mean; leave it out, or write "
                f"the rules to a new file with {option('output')}"
            )

    def known_marks(self) -> set[str]:
        """Return the marks of the rules that it has, has in comments, or has had."""
        rules = [*self.contents.rules]
        for place, line in enumerate(self._lines):
            if line.lstrip().startswith("--") and place not in self._metadata:
                with suppress(InputError):
                    rules.append(parse_rule(line.lstrip("- \t").rstrip()))
        offered = (mark for one in self._metadata.values() for mark in str(one.get("offered", "")).split())
        return {*offered, *(mark for rule in rules for mark in marks(rule))}

    def extended(self, added: Sequence[str], settings: Mapping[str, Any], offered: Collection[str]) -> bytes:
        """Return the file with more lines at its end. It keeps its settings, and gains those that it lacks."""
        if self.path.read_bytes() != self._bytes:
            raise InputError(f"{self.path} was changed while DODO ran, and is left as it is; run this again")
        lines, stored = [*self._lines], self._metadata
        first = next((place for place, one in stored.items() if "complete" not in one), None)
        last = next((place for place in reversed(stored) if "complete" in stored[place]), None)
        heading = {} if first is None else stored[first]
        heading = (
            _joined(heading, settings, self._ruled)
            if heading and self.contents.rules
            else {**heading, **settings}
        )
        ending: dict[str, Any] = {"complete": True} if last is None else {**stored[last]}
        if first is not None and heading != stored[first]:
            lines[first] = METADATA_PREFIX + json_text(heading) + self._return
        if last is not None:
            del lines[last]
        if first is None:
            lines.insert(0, METADATA_PREFIX + json_text(heading) + self._return)
        while lines and not lines[-1].strip():
            lines.pop()
        text = "\n".join([*lines, *(line + self._return for line in (*added, "")), ""])
        ending["rules"] = sum(
            bool(line.strip()) and not line.lstrip().startswith("--") for line in text.split("\n")
        )
        ending["offered"] = " ".join(sorted({*offered, *str(ending.get("offered", "")).split()}))
        ending["checksum"] = checksum(text.replace("\r\n", "\n")) if self._is_unedited else "edited"
        text += f"{METADATA_PREFIX}{json_text(ending)}{self._return}\n"
        mark = codecs.BOM_UTF8 if self._bytes.startswith(codecs.BOM_UTF8) else b""
        return mark + text.encode()


def _joined(stored: Mapping[str, Any], new: Mapping[str, Any], ruled: Collection[str]) -> dict[str, Any]:
    """Keep what is stored about the whole table and the `ruled` columns, and take the rest from `new`."""
    joined, types = {**stored}, stored.get("types", {})
    # The table was read with the stored types, so one can differ only by an option, or if it was "empty".
    retyped = {name for name, kind in new["types"].items() if kind not in (types.get(name, kind), "empty")}
    renewed = [name for name in new["types"] if name not in ruled or name in retyped]
    for field in ("types", "date_formats", "decimals", "orders", "categories"):
        own, fresh = stored.get(field, {}), new.get(field, {})
        kept = {name: value for name, value in own.items() if name not in renewed}
        if (both := kept | {name: fresh[name] for name in renewed if name in fresh}) != own:
            joined[field] = both
    doubted = [name for name in stored.get("doubted", ()) if name not in renewed]
    doubted += [name for name in new.get("doubted", ()) if name in renewed]
    if {*doubted} != {*stored.get("doubted", ())}:
        joined["doubted"] = doubted
    return joined
