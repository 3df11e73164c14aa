"""Gathers the rules that a caller gives: as text, as objects, as frames of records or in a file."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from dodo.errors import InputError
from dodo.option_names import option
from dodo.results.dependency import Dependency, as_rule
from dodo.rules.rules_file import (
    RulesFile,
    parse_metadata,
    read_lines,
    read_rules_file,
)
from dodo.tables.settings import TableSettings

# No rule begins in any of these ways.
_RESULT_FILES = {b"PAR1\x15": "parquet", b'{"kind": ': "jsonl", b"kind,context,left,right,opposite": "csv"}
_SUGGESTIONS = b'{"rule": '


def gather_rules(given: Iterable[object], rules: object) -> RulesFile:
    """Return the rules that `check` was given, with the settings that they need the table to be read with."""
    if isinstance(rules, str | os.PathLike):
        wanted = _read_file(Path(rules).expanduser())
    else:
        wanted, given = RulesFile(), (*given, *([] if rules is None else [rules]))
    listed: list[object] = []
    for one in given:
        if isinstance(one, str | os.PathLike) and re.fullmatch(r"\S+\.rules", os.fspath(one)):
            raise InputError(f"this is a file of rules, and no rule; write {option('rules', os.fspath(one))}")
        if hasattr(one, "__arrow_c_stream__"):
            listed += _records(one)
        else:
            wanted.take_in(getattr(one, "metadata", {}))
            listed += [one] if isinstance(one, str) or not isinstance(one, Iterable) else one
    _prepend(wanted, listed)
    wanted.settings = wanted.settings.without_doubted()
    if not wanted.rules:
        problem = f"{rules} has no rules" if isinstance(rules, str | os.PathLike) else "no rule was given"
        raise InputError(f"{problem}, so nothing would be checked; give one such as 'id -> day'")
    return wanted


def rule_files(rules: object) -> list[Path]:
    """Return the file that the option `rules` names, if it names one. No output may replace it."""
    return [Path(rules).expanduser()] if isinstance(rules, str | os.PathLike) else []


def _prepend(wanted: RulesFile, listed: list[object]) -> None:
    """Add rules, with the settings of those that were taken out of a result and know how its table was read."""
    parsed = [as_rule(one) for one in listed]
    columns: dict[int, tuple[dict[str, Any], set[str]]] = {}
    for one, rule in zip(listed, parsed, strict=True):
        if own := getattr(one, "_settings", None):
            columns.setdefault(id(own), (own, set()))[1].update(rule.columns)
    for own, names in columns.values():
        wanted.settings = wanted.settings.merged(TableSettings.from_json(own).for_columns(names))
    wanted.rules[:0] = parsed


@dataclass(frozen=True)
class _SuggestedRule:
    text: str
    _settings: dict[str, Any] | None

    def __str__(self) -> str:
        return self.text


def _read_file(path: Path) -> RulesFile:
    start = b""
    if path.is_file():  # a pipe can be read only once
        with suppress(OSError), path.open("rb") as file:
            start = file.read(64)
    if format := next((format for mark, format in _RESULT_FILES.items() if start.startswith(mark)), None):
        from dodo.results.loading import load_results

        results, wanted = load_results(path, format), RulesFile()
        wanted.take_in(results.heading.settings)
        wanted.rules += map(as_rule, results.dependencies())
        return wanted
    if start.startswith(_SUGGESTIONS):
        try:
            _prepend(wanted := RulesFile(), [_rule_in(json.loads(line)) for line in read_lines(path) if line])
            return wanted
        except (json.JSONDecodeError, KeyError, TypeError, RecursionError):
            raise InputError(f"{path} has a line that is no record of a rule; write the file again") from None
    return read_rules_file(path)


def _records(frame: Any) -> Iterable[object]:
    """Return the rules of a frame of records, from `discover` or `suggest`, or of a column of texts."""
    try:
        return [_rule_in(record) for record in pa.chunked_array(frame).to_pylist()]
    except (KeyError, TypeError, pa.ArrowException):
        raise InputError("a frame of rules needs the column rule, or those of a result's records") from None


def _rule_in(record: Any) -> object:
    if isinstance(record, str):
        return record
    if "rule" in record:
        settings = record.get("settings")
        return _SuggestedRule(str(record["rule"]), settings and parse_metadata(settings, ""))
    context, left, right = (tuple(record[side]) for side in ("context", "left", "right"))
    return as_rule(Dependency(record["kind"], context, left, right, record["opposite"]))
