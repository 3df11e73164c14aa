"""`dodo.sort_key`, which chooses the order of a Parquet file."""

import logging
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

from dodo.errors import InputError, require_seconds, require_whole_number
from dodo.notation.items import Item
from dodo.notation.names import name_list, require_columns, split_names
from dodo.notation.tokens import parse_side
from dodo.option_names import option
from dodo.parquet.reading import read_for_parquet
from dodo.parquet.table import ROWS_AT_ONCE, ParquetTable
from dodo.reading.options import ReadOptions, ReadSettings
from dodo.reports.text.sort_key import sort_key_text
from dodo.resources.budget import Budget, ReadingBudget, parse_size, release_freed_memory
from dodo.resources.machine import cores
from dodo.results.destination import open_output
from dodo.sorting.key_search import LONGEST_KEY, Key, KeySearch, MeasuredKey, cost, measure, row_groups
from dodo.sorting.sorted_rows import SortedRows
from dodo.tables.ranked import require_no_doubts
from dodo.tables.table import Table

log = logging.getLogger("dodo")
ROW_GROUP_SIZE = 122_880  # as DuckDB's
_KEYS = 3
_BYTES_FOR_A_ROW = 48  # that a thread needs to sort the table
_COPIES = 3  # of a row group that a thread holds as it takes and writes it
_MOST_GROUPS = 20_000


@dataclass(frozen=True)
class SortKey:
    """A sort key, and the Parquet file that it gives. Its lists hold items and rules in the notation."""

    key: list[str]
    bytes: int
    reads: dict[str, float]  # for each column, the share of row groups read by a filter on one of its values
    rules: list[str]  # by which the key leaves other columns sorted too


class SortKeyResult(Sequence[SortKey]):
    """The best sort keys, best first. `current` has the same figures for the present order, with no key.

    `current.bytes` is the size of the input, if that is Parquet.
    `complete` is false if the time limit ended the search.
    """

    def __init__(self, keys: list[SortKey], current: SortKey, complete: bool, text: str) -> None:
        self._keys, self.current, self.complete, self._text = keys, current, complete, text

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: Any) -> Any:
        return self._keys[index]

    def __repr__(self) -> str:
        return self._text


def sort_key(
    source: Any,
    /,
    *,
    key: str | Sequence[str] | None = None,
    filter: str | Sequence[str] | None = None,
    row_group_size: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    output: str | os.PathLike[str] | None = None,
    **reading: Unpack[ReadOptions],
) -> SortKeyResult:
    """Find the keys of up to four columns that make a table's Parquet file smallest, or quickest to filter.

    Args:
        source: A path, a database URL or a frame; `read_table` lists the kinds.
        key: A key to measure and write, such as "a, b desc", as one text or as its items. None is searched for.
        filter: The columns that queries filter on, as a list or as "a,b". The best key is then the one that
            lets them skip the most row groups, and size decides between equals.
        row_group_size: The rows in each row group. The default is 122,880.
        time_limit: The seconds after which the search stops. The best keys so far are still measured.
        threads: How many threads to use. The default is one for each core.
        memory: The budget of the whole process, in bytes or such as "4GB". The default is half of all.
        output: The path of a .parquet file, which gets the table sorted by the best key.
        **reading: The options of `read_table`. `columns` and `exclude` choose the columns that a key may have.

    Returns:
        A `SortKeyResult`, which is a sequence of `SortKey` and prints as a report.

    Raises:
        InputError: The table or an option is bad, or the output cannot be written.

    Example:
        >>> import dodo, polars
        >>> days = [row * 37 % 1000 for row in range(1000)]
        >>> frame = polars.DataFrame({"day": days, "week": [day // 7 for day in days]})
        >>> result = dodo.sort_key(frame, filter="day", row_group_size=100)
        >>> result[0].key, result[0].reads["day"], result[0].rules
        (['day'], 0.1, ['day -> week'])
    """
    require_whole_number("row_group_size", row_group_size, least=1)
    require_whole_number("threads", threads, least=1)
    require_seconds("time_limit", time_limit)
    deadline = None if time_limit is None else time.monotonic() + time_limit
    if output is not None and not os.fspath(output).lower().endswith((".parquet", ".pq")):
        raise InputError(f"{option('output')} takes the sorted table, so give it a file that ends in .parquet")
    if isinstance(source, Table):
        raise InputError("a Table keeps too little to be written as Parquet; give sort_key its source")
    size, allowed = int(row_group_size or ROW_GROUP_SIZE), None if memory is None else parse_size(memory)

    items = None if key is None else parse_side(key if isinstance(key, str) else ", ".join(key))
    settings = ReadSettings.from_keywords(reading, ReadingBudget.share(allowed, threads))
    read = read_for_parquet(source, settings)
    table, candidates = read.table, read.chosen
    ranked, names = table.ranked, split_names(filter) if isinstance(filter, str) else [*(filter or ())]
    require_columns(names, ranked.positions)
    given = None if items is None else _given_key(table, items)
    if output is not None:
        require_no_doubts(ranked, table.names)
        if read.problems:
            raise InputError(read.problems[0])
    for problem in read.problems:
        log.warning(f"{option('output')} would be refused: {problem}")
    if blind := [name for name in names if name in table.without_statistics]:
        log.warning(f"Parquet records no range for the type of {name_list(blind)}, so a filter skips nothing")
    if ranked.rows > _MOST_GROUPS * size:
        raise InputError(f"that would be over {_MOST_GROUPS:,} row groups; raise {option('row_group_size')}")
    row_bytes = (
        _BYTES_FOR_A_ROW
        + _COPIES * table.source_rows.size * min(max(size, ROWS_AT_ONCE), ranked.rows) // ranked.rows**2
    )
    settings.budget.require_memory(
        ranked.ranks.nbytes + row_bytes * ranked.rows,
        f"sorting the table, with this {option('row_group_size')},",
    )

    filtered: list[int] = [ranked.positions[name] for name in dict.fromkeys(names)]
    search = KeySearch(table, candidates, filtered, size)
    budget = Budget.share(allowed, ranked.ranks, threads or cores(), row_bytes)
    measured = partial(measure, table, group_size=size, shorten=given is None)

    def rank(one: MeasuredKey) -> tuple[tuple[float, float], int]:
        return cost(one.size, one.reads[filtered]), len(one.key)

    with ThreadPoolExecutor(budget.threads) as pool:
        keys = [given] if given else search.best_keys(pool, deadline)[:_KEYS]
        current, *best = pool.map(measured, [(), *keys])
    # Sorting by the key that the rows follow already keeps their order.
    is_best_now = not given and all(rank(current) <= rank(one) for one in best)
    if is_best_now and (present := _present_key(table, candidates)):
        best.append(measured(present))
    best = sorted({one.key: one for one in best}.values(), key=rank)[:_KEYS]
    if not search.is_complete:
        log.warning("The search was stopped early, so a better key may exist.")
    if output is not None:
        first = best[0] if best else current
        release_freed_memory()
        with open_output(output, ranked.files) as sink:
            groups = row_groups(SortedRows(ranked, first.key).rows, size)
            written = table.write(groups, first.key, first.encodings, sink)
        best[:1] = [replace(one, size=written) for one in best[:1]]
    text = sort_key_text(ranked, current, best, filtered, size, read.size)
    public = partial(_public, ranked.names)
    now = replace(current, size=read.size or current.size)
    return SortKeyResult([*map(public, best)], public(now), search.is_complete, text)


def _given_key(table: ParquetTable, items: Sequence[Item]) -> Key:
    """Return a user's key under DODO's names, or refuse it if Parquet cannot declare it."""
    ranked = table.ranked
    renamed = {given: name for name, given in ranked.source_names.items() if given not in ranked.positions}
    key = tuple(item._replace(column=renamed.get(item.column or "", item.column)) for item in items)
    names = [item.column for item in key if item.column is not None]
    if not key or len({*names}) < len(key):
        raise InputError(f"{option('key')} takes columns, each once and without #row, as in 'a, b desc'")
    if unordered := [
        name for name in names if name in table.unsortable or name in {*table.names} - {*ranked.names}
    ]:
        raise InputError(
            f"Parquet has no order for {name_list(unordered)}, because of its type or a NaN; "
            f"leave it out of {option('key')}"
        )
    require_columns(names, ranked.positions)
    return key


def _present_key(table: ParquetTable, candidates: list[str]) -> Key:
    """Return as much of the list by which the rows are sorted now as a key may have."""
    key: list[Item] = []
    for item in SortedRows(table.ranked, [Item(None)]).present_list()[:LONGEST_KEY]:
        if item.descending or item.column not in candidates or item.column in table.unsortable:
            break
        key.append(item)
    return tuple(key)


def _public(names: list[str], one: MeasuredKey) -> SortKey:
    reads = dict(zip(names, one.reads.round(4).tolist(), strict=True))
    return SortKey([*map(str, one.key)], one.size, reads, [*map(str, one.free)])
