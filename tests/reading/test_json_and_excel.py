"""JSON Lines and workbooks can mix types within a column."""

import json
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from orders import ranks

import dodo


def test_json_lines_round_no_number(file, caplog):
    records = [
        {"n": 2**53 + 1, "at": "2025-01-01T12:00+05:00"},
        {"n": 2**53, "at": "2025-01-01T08:00Z", "tags": []},
        {"n": 0.5, "late": True},
    ]
    assert ranks(file("\n".join(map(json.dumps, records)), "t.jsonl")) == [[2, 1, 0], [1, 2, 0], [0, 0, 1]]
    assert "left out the column tags" in caplog.text


def test_a_workbook_as_people_make_it(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx", {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        book.add_worksheet("Notes").write(0, 0, "nothing here")
        sheet = book.add_worksheet("Data")
        rows = [
            ["Report"],
            [],
            ["n", "at", 2024],
            [1.125, datetime(2025, 2, 3, 9), 1e-12],
            [],
            [999, date(2025, 2, 3), 2e-12],
            ["NA", date(2025, 3, 2), "0.5"],
        ]
        for number, row in enumerate(rows, 1):
            sheet.write_row(number, 1, row)
    assert ranks(path, sheet="Data") == ranks(path, sheet=2, skip_rows=3) == [[1, 2, 0], [1, 0, 2], [0, 1, 2]]
    assert dodo.read_table(path, sheet="Data").names == ["n", "at", "2024"]
    with pytest.raises(dodo.InputError, match="Notes, Data"):
        ranks(path, sheet="data")


def test_a_decimal_comma_leaves_true_numbers_alone(file, tmp_path):
    values = [1.125, 999, "2,5"]
    with xlsxwriter.Workbook(workbook := tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["v", *values])
    lines = file("\n".join(json.dumps({"v": value}) for value in values), "t.jsonl")
    wide = pa.table({"v": pa.array(map(Decimal, ["1.125", "999", "2.5"]), pa.decimal256(50, 3))})
    pl.DataFrame({"v": [1.125]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"v": [999, 2]}).write_parquet(tmp_path / "2.parquet")
    for source in (workbook, lines, pd.DataFrame({"v": values}), wide, str(tmp_path / "*.parquet")):
        assert ranks(source, decimal="v=comma") == [[0, 2, 1]]
