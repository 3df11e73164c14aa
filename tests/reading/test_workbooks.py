"""A workbook says what it holds besides values."""

from zipfile import ZipFile

import pytest
import xlsxwriter
from orders import ranks

import dodo
from dodo.reading.sources.files.spreadsheet import count_error_cells


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        book.add_worksheet("Cover")
        for name, errors in (("Sound", []), ("Data", ["#DIV/0!", "#N/A"])):
            sheet = book.add_worksheet(name)
            sheet.write_column(0, 0, ["id", 1, 2, 3])
            sheet.write_column(0, 1, ["share", 0.5])
            for row, error in enumerate(errors, 2):
                sheet.write_formula(row, 1, "=1/0", None, error)
    return path


def test_an_empty_sheet_is_named(workbook):
    with pytest.raises(dodo.InputError, match=r"sheet Cover of t.xlsx is empty; sheet.* Sound, Data"):
        ranks(workbook)


def test_error_cells_are_counted(workbook, caplog, monkeypatch):
    monkeypatch.setattr("dodo.reading.sources.files.spreadsheet._BLOCK", 7)
    caplog.set_level("INFO", "dodo")
    assert ranks(workbook, sheet="Sound") == ranks(workbook, sheet="Data") == [[0, 1, 2], [1, 0, 0]]
    assert caplog.messages == ["t.xlsx: read 2 cells with an error, such as #DIV/0!, in Data as null"]


def test_error_cells_of_an_open_document(tmp_path):
    with ZipFile(path := tmp_path / "t.ods", "w") as archive:
        archive.writestr(
            "content.xml",
            """<d xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
            xmlns:c="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0">
            <t:table t:name="A"><t:table-row><t:table-cell c:value-type="error" t:number-columns-repeated="2"/>
            </t:table-row></t:table><t:table t:name="B"/></d>""",
        )
    assert [count_error_cells(path, sheet) for sheet in "AB"] == [2, 0]
