"""Reads workbooks. A column can mix types, so cells become exact text and are read as text is."""

import re
from contextlib import suppress
from datetime import date, time, timedelta
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from dodo.errors import InputError, require_extra
from dodo.notation.names import name_list, quote
from dodo.option_names import option
from dodo.reading.cells import CellKind
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable, log
from dodo.reading.sources.text.layout import find_layout
from dodo.reading.sources.text.rows import RawTableBuilder

_ERROR_CELL = re.compile(rb"""\st=["']e["'][^<>]*>""")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_BLOCK = 1 << 20  # bytes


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


def count_error_cells(path: Path, sheet: str) -> int:
    """Count cells such as #DIV/0!, which calamine delivers as empty. The binary .xls and .xlsb give 0."""
    with suppress(BadZipFile, KeyError, ElementTree.ParseError), ZipFile(path) as archive:
        return (_count_in_ods if "content.xml" in archive.namelist() else _count_in_xlsx)(archive, sheet)
    return 0


def _count_in_xlsx(archive: ZipFile, sheet: str) -> int:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    target = {
        one.get("name"): targets[value] for one in sheets for key, value in one.items() if key.endswith("}id")
    }[sheet]
    count, rest = 0, b""
    with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as stream:
        while block := stream.read(_BLOCK):
            whole, _, rest = (rest + block).rpartition(b"<")  # so that no tag is cut in two
            if b'"e"' in whole or b"'e'" in whole:
                count += len(_ERROR_CELL.findall(whole))
    return count


def _count_in_ods(archive: ZipFile, sheet: str) -> int:
    content = archive.read("content.xml")
    if b'value-type="error"' not in content:
        return 0
    return sum(
        int(row.get(f"{_TABLE}number-rows-repeated", 1)) * int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        for table in ElementTree.fromstring(content).iter(f"{_TABLE}table")
        if table.get(f"{_TABLE}name") == sheet
        for row in table.iter(f"{_TABLE}table-row")
        for cell in row
        if cell.get(_ODS_TYPE) == "error"
    )
