"""The reports share these phrases and layouts."""

from collections import Counter
from collections.abc import Sequence

from dodo.notation.names import printable
from dodo.tables.ranked import RankedTable

WIDTH = 100


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def share(part: int, whole: int) -> str:
    """Write a share as a percentage that is never rounded to all or to none."""
    percent = 100 * part / whole
    if part in (0, whole) or 1 <= percent <= 99:
        return f"{percent:.0f}%"
    return ">99%" if percent > 99 else "<0.01%" if percent < 0.01 else f"{percent:.2g}%"


def describe_table(table: RankedTable, rows: int | None = None) -> str:
    """Give a table's name and shape. If it is a sample, `rows` is the length of the whole."""
    types = Counter(column.type for column in table.columns).most_common()
    shape = f"{counted(rows or table.rows, 'row')}, {counted(len(table.columns), 'column')}"
    return f"{printable(table.name)}: {shape} ({', '.join(f'{count} {name}' for name, count in types)})"


def flowed(items: Sequence[str], separator: str = ", ", most_lines: int = 4) -> list[str]:
    """Put items on as few lines as hold them, and count those beyond `most_lines`."""
    lines = [items[0]] if items else []
    for index, item in enumerate(items[1:], 1):
        if len(lines[-1]) + len(separator) + len(item) <= WIDTH - 16:
            lines[-1] += separator + item
        elif len(lines) == most_lines:
            return [*lines[:-1], f"{lines[-1]} and {len(items) - index:,} more"]
        else:
            lines[-1] += separator.rstrip()
            lines.append(f"  {item}")
    return lines


def aligned(rows: Sequence[Sequence[str]], widest: int = 60) -> list[str]:
    """Align cells in columns. A cell that is wider than `widest` shifts only its own row."""
    widths = [max((len(c) for c in cells if len(c) <= widest), default=0) for cells in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows
    ]


def section(heading: str, lines: Sequence[str], most: int | None = None) -> list[str]:
    if most is not None and len(lines) > most + 1:
        lines = [*lines[:most], f"and {len(lines) - most:,} more"]
    return ["", heading, *(f"  {line}" for line in lines)] if lines else []
