"""This module is `dodo.sort_key`."""

import logging
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

from dodo.errors import InputError, require_seconds, require_whole_number
from dodo.option_names import option
from dodo.reading.for_parquet import read_for_parquet
from dodo.reading.options import ReadOptions, ReadSettings, given_source
from dodo.reports.text.sort_key import sort_key_text
from dodo.resources.budget import Budget, ReadingBudget, parse_size
from dodo.resources.machine import cores
from dodo.results.destination import open_output
from dodo.rules.names import name_list, require_columns, split_names
from dodo.rules.rule import Item
from dodo.sorting.key_search import LONGEST_KEY, Key, KeySearch, cost
from dodo.sorting.measured_key import MeasuredKey, measure, row_groups
from dodo.sorting.sorted_rows import SortedRows
from dodo.tables.parquet_table import ParquetTable
from dodo.tables.table import Table

log = logging.getLogger("dodo")
ROW_GROUP_SIZE = 122_880  # as DuckDB's
_KEYS = 3
_BYTES_FOR_A_ROW = 48  # that a thread needs to sort the table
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
    source: Any = None,
    /,
    *,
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
    if isinstance(source := given_source(source, reading), Table):
        raise InputError("a Table keeps too little to be written as Parquet; give sort_key its source")
    size, allowed = int(row_group_size or ROW_GROUP_SIZE), None if memory is None else parse_size(memory)

    settings = ReadSettings.from_keywords(reading, ReadingBudget.share(allowed, threads))
    table, candidates, lost = read_for_parquet(source, settings)
    ranked, names = table.ranked, split_names(filter) if isinstance(filter, str) else [*(filter or ())]
    require_columns(names, ranked.positions)
    if lost and output is not None:
        raise InputError(
            f"cannot carry {name_list(lost)} from this source to Parquet; export the table to Parquet first"
        )
    if lost:
        log.warning(f"the sizes leave out {name_list(lost)}")
    if ranked.rows > _MOST_GROUPS * size:
        raise InputError(f"that would be over {_MOST_GROUPS:,} row groups; raise {option('row_group_size')}")
    settings.budget.require_memory(ranked.ranks.nbytes + _BYTES_FOR_A_ROW * ranked.rows, "sorting the table")

    filtered: list[int] = [ranked.positions[name] for name in dict.fromkeys(names)]
    search = KeySearch(table, candidates, filtered, size)
    budget = Budget.share(allowed, ranked.ranks, threads or cores(), _BYTES_FOR_A_ROW)
    measured = partial(measure, table, group_size=size, sizes=search.file_sizes)

    def rank(one: MeasuredKey) -> tuple[tuple[float, float], int]:
        return cost(one.size, one.reads[filtered]), len(one.key)

    with ThreadPoolExecutor(budget.threads) as pool:
        current, *best = pool.map(measured, [(), *search.best_keys(pool, deadline)[:_KEYS]])
    # Sorting by the key that the rows follow already keeps their order.
    if all(rank(current) <= rank(one) for one in best) and (key := _present_key(table, candidates)):
        best.append(measured(key))
    best = sorted({one.key: one for one in best}.values(), key=rank)[:_KEYS]
    if not search.is_complete:
        log.warning("The search was stopped early, so a better key may exist.")
    if output is not None:
        key = best[0].key if best else ()
        with open_output(output, ranked.files) as sink:
            table.write(row_groups(SortedRows(ranked, key).rows, size), key, sink)
    text = sort_key_text(ranked, current, best, filtered, size)
    public = partial(_public, ranked.names)
    return SortKeyResult([*map(public, best)], public(current), search.is_complete, text)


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
