"""`Table` is the public face of a ranked table."""

from dataclasses import dataclass, field

from dodo.tables.ranked import Column, RankedTable


@dataclass(frozen=True, eq=False)
class Table:
    """A table that has been read and ranked. Get one from `dodo.read_table`, and use it any number of times."""

    name: str
    columns: tuple[Column, ...]
    _ranked: RankedTable = field(repr=False)

    @property
    def names(self) -> list[str]:
        """The names of the columns, in table order."""
        return self._ranked.names

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self._ranked.rows


def public_table(ranked: RankedTable) -> Table:
    """Wrap a ranked table to hand it to a user."""
    return Table(ranked.name, ranked.columns, ranked)


def ranked_table(table: Table) -> RankedTable:
    """Unwrap a table that a user has handed back."""
    return table._ranked
