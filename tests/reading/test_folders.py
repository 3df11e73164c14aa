"""A folder is one table, and a pattern says where it differs from its folder."""

from datetime import date

import polars as pl
import pytest
from orders import ranks

import dodo


@pytest.fixture
def folder(tmp_path):
    def folder(files):
        for name, content in files.items():
            (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            content.write_parquet(path) if isinstance(content, pl.DataFrame) else path.write_text(content)
        return tmp_path / "data"

    return folder


DAYS = {f"day={day}/part.csv": f"n,m\n{day},0\n" for day in (1, 2, 10)}


def test_folders_are_columns_and_files_are_in_natural_order(folder, caplog):
    path = folder(DAYS | {"_SUCCESS": "", ".hidden.csv": "x", "day=1/.part.csv.crc": "x", ".tmp/a.csv": "x"})
    assert (dodo.read_table(path).names, ranks(path)) == (["n", "m", "day"], [[0, 1, 2], [0] * 3, [0, 1, 2]])
    assert not caplog.messages
    assert ranks(path, columns="day", type="day=text") == [[0, 2, 1]]
    assert dodo.read_table(path, exclude="day,m").names == ["n"]
    with pytest.raises(dodo.InputError, match="did you mean day"):
        ranks(path, columns="days")


def test_a_pattern_keeps_its_order_and_points_to_the_folder(folder, caplog):
    path = folder(DAYS)
    assert ranks(path / "*/*.csv") == [[0, 2, 1], [0] * 3]
    assert all(part in caplog.text for part in ("named day", "day=10/part.csv before", f"folder {path} "))


def test_escaped_and_null_folder_names(folder):
    path = folder({f"city={city}/a.csv": "n\n1\n" for city in ("New%20York", "__HIVE_DEFAULT_PARTITION__")})
    column = dodo.read_table(path).columns[1]
    assert (column.least, column.nulls) == ("New York", 1)


def test_a_column_that_later_files_add_is_null_before(folder):
    later = pl.DataFrame({"paid": [True], "n": [2], "on": [date(2031, 1, 1)]})
    path = folder({"9.parquet": pl.DataFrame({"n": [1, 1]}), "10.parquet": later, "11.parquet": later.clear()})
    assert ranks(path) == [[0, 0, 1]] * 3
    assert [column.type for column in dodo.read_table(path).columns] == ["integer", "boolean", "date"]
    assert ranks(path, columns="paid") == [[0, 0, 1]]


def test_other_files_are_skipped_with_a_warning(folder, caplog):
    assert ranks(folder({"a.csv": "n\n1\n", "README.md": "Hello"})) == [[0]]
    assert "README.md" in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "id,x\n1,2\n", "b.csv": "id,y\n1,2\n"}, "differ in the columns x, y"),
        ({"a.csv": "n\n1\n", "_delta_log/0.json": "{}"}, "Delta table"),
        ({"notes.md": "Hello"}, "no data files"),
        ({"a.csv": "", "b.csv": ""}, "is empty"),
        ({"k=1/a.csv": "a,b\n1,2\n1\n"}, "k=1/a.csv, line 3"),
    ],
)
def test_a_folder_that_is_no_table_is_refused(files, message, folder):
    with pytest.raises(dodo.InputError, match=message):
        ranks(folder(files))


def test_empty_files_are_skipped_with_a_note(folder, command):
    path = folder({"a.csv": "", "b.csv": "n\n2\n1\n", "c.csv": "\n", "d.parquet": "", "e.jsonl": "\n"})
    for source in (path, path / "*"):
        assert ranks(source) == [[1, 0]]
        assert "a.csv and 3 more" in command("schema", source).err
