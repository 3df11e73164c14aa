"""Reading records where it may have misread a table, so that no verdict rests on that."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum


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
