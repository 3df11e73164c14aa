"""The cells that are probably wrong, as a frame and as the head of the report of `suggest`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from dodo.findings.conditions.numbers import ColumnValues
from dodo.findings.suspects import Suspect, cell_text
from dodo.notation.names import listed, quote
from dodo.reports.wording import counted
from dodo.tables.ranked import RankedTable
from dodo.tables.values import shown_value


def suspects_frame(table: RankedTable, suspects: Sequence[Suspect]) -> pl.DataFrame:
    """Return a row for each suspect. Values are text, since they come from columns of any type."""
    values, origin, rows = ColumnValues(table), table.origin, np.array([one.row for one in suspects], np.int64)
    texts: dict[str, list[str | None]] = {
        "column": [table.columns[one.position].name for one in suspects],
        "value": [cell_text(table, one.row, one.position) for one in suspects],
        "likely": [one.likely(values) for one in suspects],
    }
    columns = [
        pl.Series("row", origin.numbers(rows), pl.Int64),
        *(pl.Series(name, cells, pl.String) for name, cells in texts.items()),
        pl.Series("rules", [_rules(one) for one in suspects], pl.List(pl.String)),
        pl.Series("evidence", [suspects_evidence(table, one) for one in suspects], pl.String),
    ]
    if origin.files:
        files, within = origin.in_files(rows)
        columns += [pl.Series("file", origin.files).gather(files), pl.Series("row_in_file", within)]
    return pl.DataFrame(columns)


def _rules(suspect: Suspect) -> list[str]:
    return [*dict.fromkeys(one.vote.rule for one in suspect.blames)]


def suspects_evidence(table: RankedTable, suspect: Suspect) -> str:
    """Say why a cell is suspected, and if another is as likely to be wrong."""
    position, rules = suspect.position, _rules(suspect)
    if not rules:
        return "it keeps its column from having a type"
    text = f"it breaks {rules[0]}" + (f", and {counted(len(rules) - 1, 'more rule')}" if rules[1:] else "")
    if found := suspect.majority():
        counts, entry = found[0].counts, found[1]
        assert counts
        group = listed([quote(table.columns[one].name) for one in found[0].fact.grouping])
        most, own, value = counts.most[entry], counts.own[entry], table.shown_cell(suspect.row, position)
        rows = counted(most, "row") + (f" with the same {group}" if group else "")
        usual = table.shown_cell(counts.example[entry], position)
        text = f"{rows} {_have(most)} {usual}, and {own:,} {_have(own)} {value}"
        if counts.is_tie[entry]:
            text = f"a tie: {rows} {_have(most)} one value, and as many another"
    elif counter := suspect.broken_counter:
        text = f"the rows before and after it keep {counter}, and it does not"
    if rivals := [quote(table.columns[one].name) for one in sorted(suspect.rivals)]:
        text = f"a tie, since {listed(rivals)} could as well be wrong: {text}"
    return text


def _have(count: int) -> str:
    return "has" if count == 1 else "have"


def strongest(suspects: Sequence[Suspect], most: int) -> list[Suspect]:
    """Choose a few to show: the surest of each column in turn."""
    turns, seen = list[tuple[bool, int, int, Suspect]](), Counter[int]()
    for one in sorted(suspects, key=lambda one: (len(one.rivals), -len(one.blames))):
        turns.append((bool(one.rivals), seen[one.position], len(turns), one))
        seen[one.position] += 1
    return sorted((turn[-1] for turn in sorted(turns)[:most]), key=lambda one: (one.row, one.position))


def suspect_text(values: ColumnValues, suspect: Suspect) -> str:
    """Say in a line which cell is suspected, and what it should be."""
    table = values.table
    column, likely = table.columns[suspect.position], suspect.likely(values)
    cell = f"{quote(column.name)} is {table.shown_cell(suspect.row, suspect.position)}"
    guess = "" if likely is None else f", likely {shown_value(likely, column.type == 'text')}"
    return f"row {table.origin.numbers(suspect.row)}: {cell}{guess}"
