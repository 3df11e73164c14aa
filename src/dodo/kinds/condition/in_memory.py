"""Gives DuckDB the columns of a ranked table, so that it can evaluate a rule's SQL on them.

It avoids `pa.array` and `pa.table`, which would import pandas.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from dodo.errors import InputError
from dodo.kinds.condition.query import ConditionQuery, Parts
from dodo.kinds.kind import Violations
from dodo.notation.names import printable, quote
from dodo.option_names import option
from dodo.reading.conditions import sql_values
from dodo.reading.options import ReadSettings
from dodo.reading.sources.databases.duckdb_connection import connect_duckdb, interruptible
from dodo.resources.budget import ReadingBudget
from dodo.sql.columns import ROW_NUMBER, SqlTable
from dodo.sql.dialects import DIALECTS
from dodo.sql.expression import Expression
from dodo.sql.steps import Fetch, RuleQuery
from dodo.sql.translation import row_condition
from dodo.tables.ranked import RankedTable
from dodo.tables.row_keys import Numbers

_BATCH = 1 << 17  # rows
_IS_PLOTTED = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_decimal,
    pa.types.is_date,
    pa.types.is_timestamp,
)
_NOTED = 5  # violations, for which the values of aggregates are fetched


def rows_that_meet(table: RankedTable, where: Expression) -> Numbers:
    """Return the rows for which an expression is true."""
    with _in_duckdb(table, None, where.columns, where) as (sql_table, fetch):
        found = fetch(f"SELECT {ROW_NUMBER} FROM dodo_table AS t WHERE {row_condition(sql_table, where)}")
    return np.sort(found.column(0).to_numpy())


def false_rows(
    table: RankedTable, rows: Numbers | None, explained: int, names: Sequence[str], expression: Expression,
    query: Callable[[SqlTable], RuleQuery],
) -> Violations:  # fmt: skip
    """Return the violations among some rows, by a query that judges each."""
    with _in_duckdb(table, rows, names, expression) as (sql_table, fetch):
        return judged_violations(query(sql_table), fetch, explained)[1]


def both_sides(table: RankedTable, rows: Numbers, wanted: Numbers, rule: Parts) -> pl.DataFrame | None:
    """Evaluate a comparison's sides among some rows. Return those of the `wanted`, if they can be plotted."""
    numbers = ", ".join(map(str, wanted.tolist()))
    try:
        with _in_duckdb(table, rows, rule.columns, rule.expression) as (sql_table, fetch):
            query = ConditionQuery(sql_table, rule, skip_nulls=False)
            found = fetch(  # a list gives both one type
                query.statement(
                    f'SELECT {ROW_NUMBER} AS "row", [dodo_side_0, dodo_side_1][1] AS "left", '
                    f'[dodo_side_0, dodo_side_1][2] AS "right" FROM {query.with_sides()} AS t '
                    f"WHERE {ROW_NUMBER} IN ({numbers}) ORDER BY 1"
                )
            )
    except InputError:  # DuckDB compares some types that it cannot make one
        return None
    return pl.DataFrame(found) if any(test(found.schema.field("left").type) for test in _IS_PLOTTED) else None


def judged_violations(query: RuleQuery, fetch: Fetch, explained: int) -> tuple[int, Violations]:
    """Return the rows compared and the violations, in one pass of DuckDB over a table with row numbers."""
    judged, blamed = query.judged(), f"FILTER (WHERE {query.and_new('NOT dodo_holds')})"
    assert judged
    firsts = ["dodo_partner"] if judged.has_partners else []
    selected = [
        f"COUNT(dodo_holds) FILTER (WHERE {query.and_new('true')})",
        f"COUNT(*) FILTER (WHERE {query.and_new('dodo_holds IS NULL')})",
        "COUNT(*) FILTER (WHERE NOT dodo_holds)",
        *(f"LIST({column}) {blamed}" for column in (ROW_NUMBER, *firsts)),
        *(f"MIN_BY({value}, {ROW_NUMBER}, {_NOTED}) {blamed}" for value in judged.values.values()),
    ]
    found = fetch(query.statement(f"SELECT {', '.join(selected)} FROM {judged.rows} AS t"))
    compared, undecided, failing = (column[0].as_py() for column in found.columns[:3])
    rows, *others = (column.combine_chunks().flatten() for column in found.columns[3:])
    order = np.argsort(rows := pl.Series(rows).to_numpy())
    partners = pl.Series(others.pop(0)).gather(order[:explained]).fill_null(-1).to_list() if firsts else []
    notes = [
        ", ".join(
            f"{printable(name)} is {printable(str(value))}"
            for name, value in zip(judged.values, row, strict=True)
        )
        for row in zip(*(values.to_pylist() for values in others), strict=False)
    ]
    return compared, Violations(
        rows[order],
        partners,
        failing - len(rows),
        uncompared=undecided,
        notes=notes,
        partner_role="comes after",
    )


@contextmanager
def _in_duckdb(
    table: RankedTable, rows: Numbers | None, names: Sequence[str], expression: Expression
) -> Iterator[tuple[SqlTable, Fetch]]:
    """Let DuckDB read some rows once. It sorts by ranks, and gets only the values that the SQL needs."""
    import duckdb

    positions = {name: table.positions[name] for name in names}
    values = {name: _values(table, name) for name in expression.valued_columns}
    count = table.rows if rows is None else len(rows)

    def batch(start: int) -> Any:
        some = np.arange(start, min(start + _BATCH, count)) if rows is None else rows[start : start + _BATCH]
        columns = {ROW_NUMBER: pl.Series(some).to_arrow()}
        if table.is_new is not None:
            columns["is_new"] = pl.Series(table.is_new[some]).to_arrow()
        for name, position in positions.items():
            ranks = pl.Series(table.ranks[some, position])
            columns[f"rank_{position}"] = ranks.set(ranks == table.null_ranks[position], None).to_arrow()
            if name in values:
                columns[f"value_{position}"] = values[name].take(ranks.to_arrow())
        return pa.RecordBatch.from_arrays([*columns.values()], [*columns])

    sql_table = SqlTable(
        "dodo_table",
        DIALECTS["duckdb"],
        new=None if table.is_new is None else "t.is_new",
        null_order=table.settings.null_order,
        types={name: table.columns[at].type if name in values else "integer" for name, at in positions.items()},
        stored_names={name: f"{'value' if name in values else 'rank'}_{at}" for name, at in positions.items()},
        rank_names={name: f"rank_{at}" for name, at in positions.items()},
        without_nan=frozenset(names),
        has_row_numbers=True,
    )
    settings = replace(
        ReadSettings.from_keywords({}, ReadingBudget.share(table.memory)), rule_sql=(expression.text,)
    )
    with connect_duckdb(settings=settings, enable_external_access=False) as connection:
        batches = pa.RecordBatchReader.from_batches(batch(count).schema, map(batch, range(0, count, _BATCH)))
        connection.register("dodo_table", batches)

        def answer(query: str) -> Any:
            return pa.RecordBatchReader.from_stream(connection.sql(query)).read_all()

        try:
            yield sql_table, lambda query: interruptible(connection, lambda: answer(query))
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            cause = printable(str(error).partition("\n")[0].partition(". You might")[0].rstrip(".!"))
            types = ", ".join(f"{quote(name)} is {table.columns[positions[name]].type}" for name in values)
            remedy = f"{types}; if a type is wrong, set it with {option('type')}" if types else "check its SQL"
            raise InputError(f"cannot evaluate {expression}: {cause}; {remedy}") from None


def _values(table: RankedTable, name: str) -> Any:
    """Return the value of each rank of a column, as an Arrow array."""
    position = table.positions[name]
    if (values := table.values[position]) is None:  # its scale has them, and only the place of null is missing
        ranks = pl.int_range(table.ranks[:, position].max() + 1, eager=True)
        values = ranks.cast(pl.String).set(ranks == table.null_ranks[position], None)
    kind, is_declared = table.columns[position].type, name in table.declared
    typed = sql_values(name, values, table.scales[position], kind, table.settings.trim, is_declared)
    return typed.to_arrow(compat_level=pl.CompatLevel.oldest())
