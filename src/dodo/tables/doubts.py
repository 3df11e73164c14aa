"""Reading records where it may have misread a table, so that no verdict rests on that."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

from dodo.errors import InputError

if TYPE_CHECKING:
    from dodo.tables.ranked import RankedTable


class About(Enum):
    """What may be wrong."""

    ROWS = "a file was not read, or a line was taken for a row that is none"
    HEADER = "the first row was taken for the names"
    TYPE = "a column's values, and so their order"
    ORDER = "only the order of a column whose values are right"
    NOTHING = "an assumption that is safe enough for a verdict"


@dataclass(frozen=True)
class Doubt:
    """A warning about how a table was read. Its message names the option that settles it."""

    about: About
    message: str
    column: str | None = None
    stray_cells: tuple[str, ...] = ()  # some of the texts that keep the column from having a type


def doubted_columns(doubts: Collection[Doubt]) -> dict[str, str]:
    """Return a message for each column that may be in the wrong order."""
    return {one.column: one.message for one in doubts if one.column and one.about is not About.NOTHING}


def require_no_doubts(
    table: "RankedTable",
    names: Collection[str],
    about: Collection[About] = (About.ROWS, About.HEADER, About.TYPE),
) -> None:
    """Refuse a table if there is a doubt of these sorts about all of it, or about one of the named columns."""
    for doubt in table.doubts:
        if doubt.about in about and (doubt.column is None or doubt.column in names):
            raise InputError(f"the answer could be wrong: {doubt.message}")
