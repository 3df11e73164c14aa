"""This module reads workbooks. A column can mix types, so cells become exact text and are read as text is."""

from datetime import date, time, timedelta
from pathlib import Path

from dodo.errors import InputError, require_extra
from dodo.notation.names import name_list, quote
from dodo.option_names import option
from dodo.reading.cells import CellKind
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, log
from dodo.reading.sources.files.error_cells import count_error_cells
from dodo.reading.sources.text.layout import find_layout
from dodo.reading.sources.text.rows import RawTableBuilder


def read_spreadsheet(path: Path, settings: ReadSettings) -> RawTable:
    """Read the sheet of a workbook that the settings choose, or else the first."""
    calamine = require_extra("python_calamine", "excel", "reading Excel")
    try:
        with path.open("rb") as file:
            workbook = calamine.CalamineWorkbook.from_filelike(file)
        sheet = workbook.get_sheet_by_name(_sheet_name(workbook.sheet_names, settings.sheet, path.name))
        values = sheet.to_python()
        if all(value == "" for row in values for value in row):
            others = [name for name in workbook.sheet_names if name != sheet.name]
            remedy = f"{option('sheet')} chooses among {name_list(others)}" if others else "a table needs a row"
            raise InputError(f"the sheet {quote(sheet.name)} of {path.name} is empty; {remedy}")
    except calamine.CalamineError as error:
        raise InputError(f"cannot read {path.name} as a workbook: {error}; save it again, or as CSV") from None
    if any("" in row for row in values) and (errors := count_error_cells(path, sheet.name)):
        cells = "1 cell" if errors == 1 else f"{errors:,} cells"
        log.info(f"{path.name}: read {cells} with an error, such as #DIV/0!, in {quote(sheet.name)} as null")
    unused_rows = sheet.start[0] if sheet.start else 0
    values = values[max(0, (settings.skip_rows or 0) - unused_rows) :]
    rows = [[_cell_text(value) for value in row] for row in values]

    layout = find_layout(rows, settings, path.name)
    builder = RawTableBuilder(layout, settings, path.name)
    values, rows = values[layout.first_data_row :], rows[layout.first_data_row :]
    stringified = []
    for name, position in builder.chosen.items():
        # The decimal comma applies to cells of text, so true numbers are written with one to match them.
        if settings.decimals.get(name) == "comma":
            for row, texts in zip(values, rows, strict=True):
                if isinstance(row[position], float | timedelta):
                    texts[position] = texts[position].replace(".", ",")
        elif any(isinstance(row[position], float | date | time | timedelta) for row in values):
            stringified.append(name)
    builder.add_rows(rows)
    result = builder.finish()
    for name in stringified:
        result.columns[name].cell_kind = CellKind.STRINGIFIED
    return result


def _sheet_name(names: list[str], wanted: str | None, source: str) -> str:
    """Return the name of the sheet that is wanted, by its name or its number from 1."""
    if wanted is None and len(names) > 1:
        log.info(
            f"{source}: reading the sheet {quote(names[0])}; {option('sheet')} chooses among {name_list(names)}"
        )
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    name = wanted if wanted in names else by_number.get(wanted or "1")
    if name is None:
        raise InputError(
            f"{source} has no sheet {quote(wanted or '1')}; {option('sheet')} takes one of {name_list(names)}"
        )
    return name


def _cell_text(value: object) -> str:
    """Return a cell's value as text without losing a digit. A duration becomes its seconds."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
