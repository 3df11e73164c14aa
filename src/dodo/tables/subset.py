"""Makes a ranked table of some rows of another."""

from dataclasses import replace

import numpy as np

from dodo.tables.origin import RowOrigin
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers


def with_rows(table: RankedTable, rows: Numbers) -> RankedTable:
    """Return these rows, in this order, ranked among themselves. The columns keep the bounds of the whole."""
    ranks = np.ascontiguousarray(table.ranks[rows])
    columns, values, scales = [*table.columns], [*table.values], [*table.scales]
    for position, (column, kept, scale) in enumerate(zip(columns, values, scales, strict=True)):
        own, null = ranks[:, position].copy(), table.null_ranks[position]
        is_used = np.zeros(column.distinct + bool(column.nulls), bool)
        is_used[own] = True
        ranks[:, position] = (np.cumsum(is_used, dtype=np.int32) - 1)[own]
        filled = np.flatnonzero(np.delete(is_used, null) if column.nulls else is_used)
        columns[position] = replace(column, nulls=int(np.count_nonzero(own == null)), distinct=len(filled))
        values[position] = None if kept is None else kept.gather(np.flatnonzero(is_used))
        if scale and scale.keys is not None:
            scales[position] = replace(scale, keys=scale.keys.gather(filled))
    ranks.flags.writeable = False
    return replace(
        table, ranks=ranks, columns=(*columns,), values=(*values,), scales=(*scales,), origin=RowOrigin()
    )


def without_last_column(table: RankedTable) -> RankedTable:
    return replace(
        table, ranks=table.ranks[:, :-1], columns=table.columns[:-1], values=table.values[:-1],
        scales=table.scales[:-1], settings=table.settings.for_columns(table.names[:-1]),
        all_names=table.all_names[:-1],
    )  # fmt: skip
