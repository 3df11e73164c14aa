"""`dodo.order_by`, which shortens an ORDER BY list."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack, cast, overload

from dodo.kinds.order.sides import Relation, Sides
from dodo.notation.items import Item
from dodo.notation.names import require_columns
from dodo.notation.tokens import parse_side
from dodo.reading.options import ReadOptions
from dodo.reading.read import as_table
from dodo.reading.sources.databases.database import database_of
from dodo.reports.text.order_by import order_by_sql, order_by_text, order_lines, shortening_heading
from dodo.reports.wording import section
from dodo.sorting.sorted_rows import EXACT_COLUMNS, SortedRows
from dodo.sql.dialects import Dialect, dialect_named
from dodo.tables.doubts import About, doubted_columns
from dodo.tables.ranked import RankedTable, require_no_doubts
from dodo.tables.table import Table

_SUGGESTIONS = 5
_MOST_LABELS = 1000  # of a column, which are kept to see whether they have an order of their own
_DOUBTS = (About.ROWS, About.HEADER, About.TYPE, About.ORDER)
_ROW = (Item(None),)


@dataclass(frozen=True)
class OrderBy:
    """A sort order. Its lists hold items in the notation of rules, such as `b desc`."""

    given: list[str]
    shortest: list[str]
    rules: list[str]  # on which `shortest` and `also_sorted` rest
    also_sorted: list[str]
    exact: bool  # or else `shortest` is only irreducible
    sql: str | None  # None if it needs `#row`
    _table: RankedTable = field(repr=False, compare=False)
    _names: frozenset[str] = field(repr=False, compare=False)  # of the columns in these lists

    def __str__(self) -> str:
        heading = shortening_heading(len(self.given), len(self.shortest), self.exact)
        return _text(self._table, [(heading, [self])])


@dataclass(frozen=True)
class SortKeys:
    """The order that a table has now, and the sort keys that are suggested for it."""

    current: OrderBy | None
    suggested: list[OrderBy]  # best first
    _table: RankedTable = field(repr=False, compare=False)

    def __str__(self) -> str:
        now = "The rows are now sorted by" if self.current else "The rows are not sorted by any column now."
        best = "Sort keys of one or two columns that sort the most"
        best = best if self.suggested else "No sort key of one or two columns sorts any other column."
        text = _text(self._table, [(now, [self.current] if self.current else []), (best, self.suggested)])
        return f"{text}\nFor the key that makes a Parquet file small or quick to filter, use dodo sort-key."


def _text(table: RankedTable, parts: list[tuple[str, list[OrderBy]]]) -> str:
    sections = []
    for heading, orders in parts:
        lines = [line for one in orders for line in order_lines(one.sql, one.shortest, one.also_sorted)]
        sections += section(heading, lines) or ["", heading]
    every = [one for _, orders in parts for one in orders]
    names = {name for one in every for name in one._names}
    rules = [rule for one in every for rule in one.rules]
    return order_by_text(table, sections, list(dict.fromkeys(rules)), names)


@overload
def order_by(  # type: ignore[misc]
    source: Any, /, order: None = None, *, dialect: str | None = None, **reading: Unpack[ReadOptions]
) -> SortKeys: ...
@overload
def order_by(  # type: ignore[misc]
    source: Any, /, order: str | Sequence[str], *, dialect: str | None = None, **reading: Unpack[ReadOptions]
) -> OrderBy: ...
def order_by(  # type: ignore[misc]
    source: Any,
    /,
    order: str | Sequence[str] | None = None,
    *,
    dialect: str | None = None,
    **reading: Unpack[ReadOptions],
) -> OrderBy | SortKeys:
    """Shorten an ORDER BY list, or without one say how a table is sorted and suggest sort keys.

    Args:
        source: A path, a database URL, a frame or a `Table`; `read_table` lists the kinds.
        order: A list such as "quarter, day desc", as one text or as a sequence of its items.
        dialect: The database whose SQL to write, and whose null order is the default, as for `export`.
        **reading: The options of `read_table`.

    Returns:
        With an order, an `OrderBy`: the shortest sub-list that sorts the rows alike, and what else it sorts.
        Without one, `SortKeys`: the present order, and the keys that would leave the most columns sorted.

    Raises:
        InputError: The table, the order or an option is bad.

    Example:
        >>> import dodo, polars
        >>> dodo.order_by(polars.DataFrame({"day": [1, 2, 8], "week": [1, 1, 2]}), "week, day").sql
        'ORDER BY "day"'
    """
    items = None if order is None else parse_side(order if isinstance(order, str) else ", ".join(order))
    options = cast(ReadOptions, reading)
    database = database_of(source)
    known = database.dialect if database and dialect is None else dialect_named(dialect)
    if not isinstance(source, Table):  # the advice is for that database
        options["null_order"] = options.get("null_order") or cast(Any, known.null_order)
    table = as_table(source, options, most_values=_MOST_LABELS)
    if items is not None:
        # The SQL that is printed has the source's names, and must be accepted again.
        renamed = {given: name for name, given in table.source_names.items() if given not in table.positions}
        items = tuple(item._replace(column=renamed.get(item.column or "", item.column)) for item in items)
        require_columns((item.column for item in items if item.column is not None), table.names)
        return _describe(table, known, items)
    require_no_doubts(table, table.names, _DOUBTS)

    from dodo.sorting.most_sorted import best_sort_keys

    present = tuple(SortedRows(table, _ROW).present_list())
    current = _describe(table, known, present, [Sides((), _ROW, Relation.ORDERS, present)]) if present else None
    return SortKeys(
        current, [_describe(table, known, key) for key in best_sort_keys(table, _SUGGESTIONS)], table
    )


def _describe(
    table: RankedTable, dialect: Dialect, given: Sequence[Item], known: Sequence[Sides] = ()
) -> OrderBy:
    rows = SortedRows(table, given)
    require_no_doubts(table, [item.column for item in given if item.column], _DOUBTS)
    doubted = doubted_columns(table.doubts)
    shortest = tuple(rows.shortest())
    also_sorted = [item for item in rows.also_sorted() if item.column not in doubted]
    rules = [*known]
    if len(shortest) < len(given):
        rules.append(Sides((), shortest, Relation.EQUIVALENT, tuple(given)))
    rules += [Sides((), shortest, Relation.ORDERS, (item,)) for item in also_sorted]
    given_text, shortest_text, rules_text, also_text = (
        [*map(str, part)] for part in (given, shortest, rules, also_sorted)
    )
    names = frozenset(item.column for item in (*given, *also_sorted) if item.column is not None)
    sql = order_by_sql(table, shortest, dialect)
    return OrderBy(
        given_text, shortest_text, rules_text, also_text, len(given) <= EXACT_COLUMNS, sql, table, names
    )
