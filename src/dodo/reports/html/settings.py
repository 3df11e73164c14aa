"""The page ends with how its table was read and searched."""

from collections.abc import Mapping

from dodo.findings.short_list import Laws
from dodo.notation.names import json_text, name_list
from dodo.reports.html import markup
from dodo.reports.html.source import Source, shell_words
from dodo.reports.wording import counted
from dodo.tables.ranked import Column, RankedTable
from dodo.version import __version__

_BYTES = 200_000
_LONGEST_SETTING = 2000


def settings(laws: Laws, search: dict[str, str]) -> str:
    """List the settings of the `search` and of reading, and how each column was read."""
    table, source = laws.table, Source.of(laws.table)
    read, left_out = table.settings, [name for name in table.all_names if name not in table.positions]
    entries = {
        **search,
        "Table": shell_words([source.short(one) for one in table.arguments[:1]] + [*table.arguments[1:]])
        or source.name,
        "Rows": f"only those where {read.where}" if read.where else "all",
        "Columns chosen": shell_words(table.column_flags) or "all",
        **({"Columns left out": name_list(left_out)} if left_out else {}),
        "Also read as missing": ", ".join(map(json_text, read.nulls)) or "nothing",
        "Missing values sort as": f"the {read.null_order}",
        "Spaces around values": "removed" if read.trim else "kept",
        "DODO version": __version__,
    }
    return definitions(entries) + _columns(table, has_counts=not laws.queried_rows)


def definitions(entries: Mapping[str, str]) -> str:
    terms = "".join(
        f"<dt>{term}</dt><dd>{markup.text(markup.shortened(words, length=_LONGEST_SETTING))}</dd>"
        for term, words in entries.items()
    )
    return f'<dl id="settings">{terms}</dl>'


def _columns(table: RankedTable, has_counts: bool) -> str:
    def line(one: Column) -> str:
        counts = f"<td>{one.distinct:,}</td><td>{one.nulls:,}</td>" if has_counts else ""
        name, spelling = markup.text(one.name), markup.text(one.spelling)
        return f"<tr><th>{name}</th><td>{one.type}</td><td>{spelling}</td>{counts}</tr>"

    lines = markup.fitting(map(line, table.columns), _BYTES)
    titles = ["Column", "Type", "Written as", *(["Values", "Missing"] if has_counts else [])]
    head, more = "".join(f"<th>{title}</th>" for title in titles), ""
    if left_out := len(table.columns) - len(lines):
        hint = Source.of(table).hint("schema", call="dodo.schema(table)")
        more = markup.hint(f"Left out: {counted(left_out, 'more column')}. For all:", hint)
    return (
        '<details><summary>How each column was read</summary><div class="scrolls">'
        f"<table><thead><tr>{head}</tr></thead>{''.join(lines)}</table></div>{more}</details>"
    )
