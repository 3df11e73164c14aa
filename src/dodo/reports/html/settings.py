"""The page ends with how its table was read and searched."""

import shlex

from dodo.notation.names import json_text
from dodo.reports.html import markup
from dodo.reports.wording import counted
from dodo.tables.ranked import RankedTable
from dodo.version import __version__

_BYTES = 200_000
_LONGEST_SETTING = 2000


def settings(table: RankedTable, search: dict[str, str]) -> str:
    """List the settings of the `search` and of reading, and how each column was read."""
    read = table.settings
    entries = {
        **search,
        "Table": shlex.join(table.arguments) or table.name,
        "Also read as missing": ", ".join(map(json_text, read.nulls)) or "nothing",
        "Missing values sort as": f"the {read.null_order}",
        "Spaces around values": "removed" if read.trim else "kept",
        "DODO version": __version__,
    }
    terms = "".join(
        f"<dt>{term}</dt><dd>{markup.text(markup.shortened(words, length=_LONGEST_SETTING))}</dd>"
        for term, words in entries.items()
    )
    return f'<dl id="settings">{terms}</dl>{_columns(table)}'


def _columns(table: RankedTable) -> str:
    lines = markup.fitting(
        (
            f"<tr><th>{markup.text(one.name)}</th><td>{one.type}</td><td>{markup.text(one.spelling)}</td>"
            f"<td>{one.distinct:,}</td><td>{one.nulls:,}</td></tr>"
            for one in table.columns
        ),
        _BYTES,
    )
    head = "".join(f"<th>{title}</th>" for title in ("Column", "Type", "Written as", "Values", "Missing"))
    left_out = len(table.columns) - len(lines)
    words = f"Left out: {counted(left_out, 'more column')}. dodo schema lists all." if left_out else ""
    return (
        '<details><summary>How each column was read</summary><div class="scrolls">'
        f"<table><thead><tr>{head}</tr></thead>{''.join(lines)}</table></div>{markup.note(words)}</details>"
    )
