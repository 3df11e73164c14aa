"""The best sort keys are written here with their figures, and as clauses for the engines that take one."""

from collections.abc import Sequence
from contextlib import suppress

from dodo.errors import InputError
from dodo.notation.items import Item
from dodo.notation.names import printable, quote
from dodo.option_names import option
from dodo.parquet.table import COMPRESSION
from dodo.reports.text.order_by import order_by_sql
from dodo.reports.wording import aligned, counted, describe_table, section
from dodo.resources.machine import size_text
from dodo.sorting.key_search import MeasuredKey, cost
from dodo.sql.dialects import DIALECTS, Dialect
from dodo.tables.ranked import RankedTable

_AS_GOOD = 1.02  # times the size
_MOST_LINES = 30
_CLICKHOUSE = Dialect("clickhouse", type_name="", types={}, text="", ticks="")  # only to quote names


def sort_key_text(
    table: RankedTable,
    current: MeasuredKey,
    best: list[MeasuredKey],
    filtered: list[int],
    group_size: int,
    input_size: int | None,
) -> str:
    """Write the report. `input_size` is that of the source, if it is Parquet."""
    lines = [describe_table(table)]
    if not best:
        return "\n".join([*lines, "", "No key was found that would move a row."])
    aim = "the fewest row groups read, then the smallest file" if filtered else "the smallest file"
    now = input_size or current.size
    sizes = [
        ["", "Size", "", "Key"],
        ["now", _size(now), "", "the input" if input_size else "the present order, as Parquet"],
    ]
    if input_size:
        sizes.append(["", _size(current.size), f"{current.size / now:.0%}", "the present order, written anew"])
    for number, one in enumerate(best, 1):
        sizes.append([str(number), _size(one.size), f"{one.size / now:.0%}", _listed(one.key)])
    lines += section(f"Sort keys for {aim}", aligned(sizes))
    unsorted = cost(min(now, current.size), current.reads[filtered])
    if unsorted <= cost(_AS_GOOD * best[0].size, best[0].reads[filtered]):
        lines += ["", "The present order is as good, so sorting gains nothing."]

    if current.groups == 1:
        lines += [
            "",
            f"The table fits into one row group, so no filter can skip any; see {option('row_group_size')}.",
        ]
    else:
        positions = sorted(range(len(table.columns)), key=lambda at: (at not in filtered, best[0].reads[at]))
        reads = [["", "now", *map(str, range(1, len(best) + 1))]]
        reads += [
            [quote(table.names[at]), *(f"{one.reads[at]:.0%}" for one in (current, *best))] for at in positions
        ]
        lines += section(
            "Share of the row groups that a filter on one value must read", aligned(reads), _MOST_LINES
        )
    lines += section("Key 1 sorts these columns too, by these rules", [*map(str, best[0].free)], _MOST_LINES)
    lines += section("To sort by key 1", aligned(_clauses(table, best[0])), _MOST_LINES)
    part = "all" if current.groups_written == current.groups else f"{current.groups_written:,} of the"
    written = (
        f"{part} {current.groups:,} row groups of {counted(group_size, 'row')}"
        if current.groups > 1
        else "the table"
    )
    return "\n".join([*lines, "", f"The sizes come from writing {written} as Parquet with {COMPRESSION}."])


def _size(size: int) -> str:
    return f"{size / 2**20:.1f} MB" if 2**20 <= size < 2**30 else size_text(size)


def _listed(key: Sequence[Item]) -> str:
    return ", ".join(map(str, key))


def _clauses(table: RankedTable, best: MeasuredKey) -> list[list[str]]:
    def terms(items: Sequence[Item], dialect: str) -> str:
        return str(order_by_sql(table, items, DIALECTS[dialect])).removeprefix("ORDER BY ")

    clauses = [["DuckDB", f"ORDER BY {terms(best.key, 'duckdb')}"]]
    with suppress(InputError):  # Spark has no way to write some names
        clauses.append(["Iceberg", f"WRITE ORDERED BY {terms(best.key, 'spark')}"])
    listed = ", ".join(
        _CLICKHOUSE.identifier(table.source_names.get(str(item.column), str(item.column)))
        + (" DESC" if item.descending else "")
        for item in best.key
    )
    # ClickHouse reads Parquet's columns as Nullable, whether or not they have a null.
    settings = "allow_nullable_key = 1"
    if any(item.descending for item in best.key):
        settings += ", allow_experimental_reverse_key = 1"
    clauses.append(["ClickHouse", f"ORDER BY ({listed}) SETTINGS {settings}"])
    for place, items in enumerate([best.key, *(rule.right for rule in best.free)]):
        clauses.append(["" if place else "DataFusion", f"WITH ORDER ({terms(items, 'duckdb')})"])
    return [[engine, printable(clause)] for engine, clause in clauses]
