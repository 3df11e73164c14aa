"""Describes a call of `check` for its page, with no folder and no password."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from dodo.option_names import flag, for_caller
from dodo.reading.options import ReadOptions, command_arguments
from dodo.reports.html.source import CheckRun, Source, shell_words
from dodo.tables.table import Table, ranked_table


def check_run(
    source: Any, reading: ReadOptions, given: Sequence[object], rules: object, shown: Sequence[str],
    options: Mapping[str, object],
) -> CheckRun:  # fmt: skip
    """`options` are the keywords of `check` that change its verdicts."""
    if isinstance(source, Table):
        named = Source.of(ranked_table(source))
    else:
        arguments = command_arguments(source, reading)
        named = Source(arguments[0] if arguments else "the table", arguments)
    flags = [flag(name) + ("" if value is True else f"={value}") for name, value in options.items() if value]
    if isinstance(rules, str | os.PathLike):
        path = Path(rules).expanduser()
        flags.insert(0, f"--rules={path.name if path.is_absolute() else path}")
    settings = {
        "Command": "dodo check",
        "Table": shell_words([named.name, *named.arguments[1:]]) if named.arguments else named.name,
        "Options": shell_words(flags) or "none",
        "Checked at": f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
    }
    texts = [one for one in given if isinstance(one, str)]
    call = "result.violating_rows()"
    hint = for_caller(call, named.hint("check", *texts, *flags, "--violations", "bad.csv", call=call))
    return CheckRun(named, settings, shown, str(options["new"]) if options["new"] else None, hint)
