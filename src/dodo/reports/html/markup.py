"""Users' names and values become HTML here, and nowhere else."""

import html
import re
from collections.abc import Iterable

from dodo.notation.names import printable
from dodo.tables.ranked import RankedTable

_LONGEST_VALUE = 72


def text(plain: str) -> str:
    """Write any text so that it stays text, and none of it is invisible."""
    return html.escape(printable(plain))


def name(column: str) -> str:
    return f"<var>{text(column)}</var>"


def note(plain: str) -> str:
    return f'<p class="note">{text(plain)}</p>' if plain else ""


def hint(plain: str, command: str) -> str:
    """Write a note that ends in a command."""
    return f'<p class="note">{text(plain)} <kbd>{text(command)}</kbd></p>'


def fitting(parts: Iterable[str], room: int) -> list[str]:
    """Return the first parts that together have at most so many bytes."""
    kept = []
    for part in parts:
        if (room := room - len(part.encode())) < 0:
            break
        kept.append(part)
    return kept


def value(
    table: RankedTable, column: str | None, row: int, beside: int | None = None, length: int = _LONGEST_VALUE
) -> str:
    """Write a row's value. A long one is cut so that it still differs from that of the row `beside` it."""
    if column is None:
        return str(table.origin.numbers(row))
    position = table.positions[column]
    rank = int(table.ranks[row, position])
    if rank == table.null_ranks[position]:
        return "<i>missing</i>"
    if table.values[position] is None:
        return f"<i>rank {rank:,}</i>"
    other = None if beside is None else table.value(position, int(table.ranks[beside, position]))
    own = table.value(position, rank) or ""
    if table.columns[position].type == "timestamp":
        own = re.sub(r"(?<=:\d\d)\.0+(?!\d)", "", own)  # a fraction of a second that is none
    return text(shortened(own, other or "", length)) or "<i>empty text</i>"


def shortened(plain: str, other: str = "", length: int = _LONGEST_VALUE) -> str:
    """Cut a text to its two ends and, if those do not tell it from another, the place where they part."""
    if len(plain) <= length:
        return plain
    third = length // 3
    shared = next((at for at, (a, b) in enumerate(zip(plain, other, strict=False)) if a != b), 0)
    if third <= shared < len(plain) - third:
        return f"{plain[: third // 2]}…{plain[shared - third // 4 : shared + third // 2]}…{plain[-third:]}"
    return f"{plain[:third]}…{plain[-third:]}"
