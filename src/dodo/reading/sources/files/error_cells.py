"""This module counts a sheet's error cells, such as #DIV/0!, which calamine delivers as empty ones."""

import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

_ERROR_CELL = re.compile(rb"""\st=["']e["'][^<>]*>""")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_BLOCK = 1 << 20  # bytes


def count_error_cells(path: Path, sheet: str) -> int:
    """Count the error cells of a sheet. The binary formats, .xls and .xlsb, are not looked into and give 0."""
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
