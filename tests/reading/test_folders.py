"""A folder is one table, and none of its files is passed over."""

import re
import shlex
from datetime import date

import polars as pl
import pytest
from orders import ranks

import dodo
from dodo.reading.sources.files.folder import would_be_read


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


def test_a_pattern_is_in_natural_order_and_points_to_the_folder(folder, caplog):
    path = folder(DAYS)
    assert ranks(path / "*/*.csv") == ranks(path / "**") == [[0, 1, 2], [0] * 3]
    assert all(part in caplog.text for part in ("named day", f"folder {path} "))


@pytest.mark.parametrize("null", ["__HIVE_DEFAULT_PARTITION__", "NULL"])
def test_escaped_and_null_folder_names(null, folder):
    path = folder({f"city={city}/a.csv": "n\n1\n" for city in ("New%20York", null)})
    column = dodo.read_table(path).columns[1]
    assert (column.least, column.nulls) == ("New York", 1)


def test_a_column_that_later_files_add_is_null_before(folder):
    later = pl.DataFrame({"paid": [True], "n": [2], "on": [date(2031, 1, 1)]})
    path = folder({"9.parquet": pl.DataFrame({"n": [1, 1]}), "10.parquet": later, "11.parquet": later.clear()})
    assert ranks(path) == [[0, 0, 1]] * 3
    assert [column.type for column in dodo.read_table(path).columns] == ["integer", "boolean", "date"]
    assert ranks(path, columns="paid") == [[0, 0, 1]]


def test_harmless_files_do_not_stop_a_check(folder, command):
    others = ["README.md", "LICENSE", "_SUCCESS", "a.csv.crc", "team.rules", "_temporary/0/b.csv", "Thumbs.db"]
    path = folder({"a.csv": "n,m\n1,1\n2,2\n", "part-1.csv": ""} | dict.fromkeys(others, "Hello"))
    for source in (path, path / "*", path / "**"):
        ran = command("check", source, "n -> m")
        assert (ran.code, "warning" in ran.err) == (0, False), ran


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((name, "n,m\n3,0\n") for name in ("b", "b.txt", "b.csv.bak", "b.csv.lz4", "_b.csv", "_late/b.csv")),
        *((name, "") for name in ("b.parquet", "b.csv", "b.jsonl", "b.csv.gz", "k=1/000000_0", "part-1.csv")),
        ("b[1].csv", "\n"),
    ],
)
def test_a_file_that_is_not_read_is_a_doubt(name, content, folder, command):
    path = folder({"a.csv": "n,m\n1,1\n2,2\n", name: content})
    ran = command("check", path, "n -> m")
    assert (ran.code, name in ran.err) == (2, True), ran
    advice = shlex.split(re.search(r"--skip-files \S+(?=, which)", ran.err)[0])
    assert command("check", path, "n -> m", *advice).code == 0


@pytest.mark.parametrize("name", ["000000_0", "data.0.parq", "20250101_00001.snappy", "b.PARQUET"])
def test_parquet_is_known_without_its_ending(name, folder):
    path = folder({"day=1/a.parquet": pl.DataFrame({"n": [2]}), f"day=2/{name}": pl.DataFrame({"n": [1]})})
    assert ranks(path) == [[1, 0], [0, 1]]
    assert ranks(path / "day=2") == ranks(path / "day=2" / name) == [[0]]


def test_which_new_files_would_be_read(folder):
    path = folder(DAYS)
    for name, by_folder, by_pattern in [
        ("out.csv", True, False),
        ("day=3/out.csv", True, True),
        ("day=3/out.txt", True, False),
        ("day=3/.out.csv", False, False),
        ("team.rules", False, False),
        ("../out.csv", False, False),
    ]:
        assert would_be_read(path, path / name) == by_folder, name
        assert would_be_read(path / "*/*.csv", path / name) == by_pattern, name
        assert not would_be_read(path / "day=1/part.csv", path / name)
    assert would_be_read(path / "**/*.csv", path / "out.csv")
    assert path in dodo.read_table(path)._ranked.files


def test_text_beside_typed_files(folder):
    typed = pl.DataFrame({"day": [date(2025, 1, 2)], "n": [9.5]})
    assert ranks(folder({"a.csv": "day,n\n2025-01-01,10\n", "b.parquet": typed})) == [[0, 1], [1, 0]]
    path = folder({"a.csv": "day;n\n2025-01-01;9,75\n"})
    with pytest.raises(dodo.InputError, match="'n': 'number'"):
        ranks(path)
    assert ranks(path, type="n=number", decimal="n=comma") == [[0, 1], [1, 0]]
    path = folder({"a.csv": "day,n\n2025-01-01,10\n", "c.parquet": typed.with_columns(n=pl.lit("9"))})
    assert ranks(path, type="n=number")[1] == [2, 1, 0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "id,x\n1,2\n", "b.csv": "id,y\n1,2\n"}, "differ in the columns x, y"),
        ({"t/a.csv": "n\n1\n", "t/_delta_log/0.json": "{}"}, "is a Delta table"),
        ({"a.csv": "n\n1\n", "_spark_metadata/0": "v1"}, "Spark stream"),
        ({"delete_delta_0000002_0000002/a.csv": "n\n1\n"}, "Hive table"),
        ({"notes.md": "Hello"}, "no data files"),
        ({"a.csv": "", "b.csv": ""}, "is empty"),
        ({"k=1/a.csv": "a,b\n1,2\n1\n"}, "k=1/a.csv, line 3"),
    ],
)
def test_a_folder_that_is_no_table_is_refused(files, message, folder):
    with pytest.raises(dodo.InputError, match=message):
        ranks(folder(files))


def test_empty_files_are_named(folder, command):
    path = folder({"a.csv": "", "b.csv": "n\n2\n1\n", "c.csv": "\n", "d.parquet": "", "e.jsonl": "\n"})
    for source in (path, path / "*"):
        assert ranks(source) == [[1, 0]]
        assert all(name in command("schema", source).err for name in ("a.csv", "c.csv"))
