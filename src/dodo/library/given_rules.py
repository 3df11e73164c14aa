"""Rules come as text, as objects, as frames of records and in files. They are all parsed here, once."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from dodo.errors import InputError
from dodo.results.dependency import Dependency, as_rule
from dodo.rules.rules_file import RulesFile, merge_settings, read_lines, read_rules_file

# No rule begins in any of these ways.
_RESULT_FILES = {b"PAR1\x15": "parquet", b'{"kind": ': "jsonl", b"kind,context,left,right,opposite": "csv"}
_SUGGESTIONS = b'{"rule": '


def gather_rules(given: Iterable[object], rules: object) -> RulesFile:
    """Return the rules that `check` was given, with the settings that they need the table to be read with."""
    if isinstance(rules, str | os.PathLike):
        wanted = _read_file(Path(rules))
    else:
        wanted, given = RulesFile(), (*given, *[rules] * (rules is not None))
    listed: list[object] = []
    for one in given:
        if hasattr(one, "__arrow_c_stream__"):
            listed += _records(one)
        else:
            merge_settings(wanted.settings, getattr(one, "metadata", {}))
            listed += [one] if isinstance(one, str) or not isinstance(one, Iterable) else one
    # A rule that was taken out of a result still knows how its table was read.
    for settings in {id(own): own for one in listed if (own := getattr(one, "_settings", None))}.values():
        merge_settings(wanted.settings, {name: settings[name] for name in ["null_order"] if name in settings})
        wanted.settings |= {
            name: value for name, value in settings.items() if name not in (*wanted.settings, "error")
        }
    wanted.rules[:0] = map(as_rule, listed)
    if not wanted.rules:
        problem = f"{rules} has no rules" if isinstance(rules, str | os.PathLike) else "no rule was given"
        raise InputError(f"{problem}, so nothing would be checked; give one such as 'id -> day'")
    return wanted


def rule_files(rules: object) -> list[Path]:
    """Return the file that the option `rules` names, if it names one. No output may replace it."""
    return [Path(rules)] if isinstance(rules, str | os.PathLike) else []


def _read_file(path: Path) -> RulesFile:
    start = b""
    if path.is_file():  # a pipe can be read only once
        with suppress(OSError), path.open("rb") as file:
            start = file.read(64)
    if format := next((format for mark, format in _RESULT_FILES.items() if start.startswith(mark)), None):
        from dodo.results.loading import load_results

        results, wanted = load_results(path, format), RulesFile()
        merge_settings(wanted.settings, results.heading.settings)
        wanted.rules += map(as_rule, results.dependencies())
        return wanted
    if start.startswith(_SUGGESTIONS):
        try:
            return RulesFile([as_rule(json.loads(line)["rule"]) for line in read_lines(path) if line])
        except (json.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{path} has a line that is no record of a rule; write the file again") from None
    return read_rules_file(path)


def _records(frame: Any) -> Iterable[object]:
    """Return the rules of a frame of records, from `discover` or `suggest`, or of a column of texts."""
    try:
        return [_rule_in(record) for record in pa.chunked_array(frame).to_pylist()]
    except (KeyError, TypeError, pa.ArrowException):
        raise InputError("a frame of rules needs the column rule, or those of a result's records") from None


def _rule_in(record: Any) -> object:
    if isinstance(record, str) or "rule" in record:
        return record if isinstance(record, str) else record["rule"]
    context, left, right = (tuple(record[side]) for side in ("context", "left", "right"))
    return as_rule(Dependency(record["kind"], context, left, right, record["opposite"]))
