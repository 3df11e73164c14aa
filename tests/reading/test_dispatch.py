"""Every kind of source gives the same ranks, and is held to the same limits."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile
from datetime import date

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from orders import CLEAN, FRAME, RANKS, ranks

import dodo
from dodo.reading import raw_table


def test_formats(file, tmp_path):
    FRAME.write_parquet(tmp_path / "t.parquet")
    FRAME.write_ipc(tmp_path / "t.arrow")
    FRAME.write_ipc_stream(tmp_path / "t.arrows")
    FRAME.to_pandas().set_axis([n * n for n in range(40)]).to_parquet(tmp_path / "indexed.parquet")
    FRAME.write_excel(tmp_path / "t.xlsx")
    file(FRAME.write_ndjson(), "t.jsonl")
    file(gzip.compress(FRAME.write_ndjson().encode()), "t.jsonl.gz")
    file(gzip.compress(CLEAN.replace(",", "\t").encode()), "t[1].tsv.gz")
    for source in [*tmp_path.iterdir(), FRAME, FRAME.lazy(), FRAME.to_pandas(), FRAME.to_arrow()]:
        assert ranks(source) == RANKS, source
        assert [column.type for column in dodo.schema(source)][:2] == ["integer", "number"]


def zipped(data, names=("in/t.csv", "__MACOSX/in/._t.csv")):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return buffer.getvalue()


COMPRESSORS = {
    "bz2": bz2.compress,
    "XZ": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": zipped,
}


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_compression(ending, file, refusal):
    packed = COMPRESSORS[ending](CLEAN.encode())
    assert ranks(file(packed, f"t.csv.{ending}")) == RANKS
    assert ranks(file(COMPRESSORS[ending](CLEAN.encode("utf-16")), f"t.{ending}"), encoding="utf-16") == RANKS
    for damaged in (packed[:-20], CLEAN):
        assert "check that it is whole" in refusal("schema", file(damaged, f"t.csv.{ending}"))


def test_archives_and_other_formats(file, refusal):
    assert ranks(file(zipped(FRAME.write_ndjson(), ["t.jsonl"]), "t.zip")) == RANKS
    assert "holds 2 files" in refusal("schema", file(zipped(CLEAN, ["a.csv", "b.csv"]), "t.zip"))
    assert "reads no .tar" in refusal("schema", file(b"\0", "t.tar.gz"))
    assert "sqlite:///" in refusal("schema", file(b"\0", "t.db"))


def test_a_named_range_index_is_a_column(tmp_path):
    frame = pd.DataFrame({"n": [1, 2, 3]}, pd.RangeIndex(30, 0, -10, name="id"))
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_feather(tmp_path / "t.feather")
    for source in (tmp_path / "t.parquet", tmp_path / "t.feather", pa.table(frame)):
        assert [(one.name, one.greatest) for one in dodo.schema(source)] == [("n", "3"), ("id", "30")]
        assert ranks(source, columns="id") == [[2, 1, 0]]
    assert dodo.read_table(pa.table(frame).slice(1)).names == ["n"]


def test_a_parquet_footer_may_miscount_its_rows(tmp_path):
    FRAME.write_parquet(path := tmp_path / "t.parquet")
    # In Thrift's compact form, the count of 40 rows comes just before the list of row groups.
    path.write_bytes(path.read_bytes().replace(b"\x16\x50\x19\x1c", b"\x16\x00\x19\x1c"))
    assert pq.read_metadata(path).num_rows == 0
    assert ranks(path) == RANKS


def test_standard_input():
    done = subprocess.run(
        [sys.executable, "-m", "dodo", "schema", "-"], input=CLEAN, capture_output=True, text=True
    )
    assert done.stdout.startswith("standard input: 40 rows, 4 columns")


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.xlsx", "t.jsonl", "t.csv.gz"])
def test_a_damaged_file_is_refused(name, refusal, file):
    assert name in refusal("schema", file(CLEAN, name))


def test_a_missing_extra_names_its_install_command(file, monkeypatch, refusal):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    monkeypatch.setitem(sys.modules, "adbc_driver_manager", None)
    assert "pip install 'dodo-od[excel]'" in refusal("schema", file("", "t.xlsx"))
    assert "pip install 'dodo-od[database]'" in refusal("schema", "postgresql:///t", "--query", "select 1")


@pytest.mark.slow
def test_limits(file, monkeypatch):
    wide = file("\n".join(",".join(f"{kind}{n}" for n in range(4097)) for kind in "ab"))
    with pytest.raises(dodo.InputError, match="limit of 4,096"):
        ranks(wide)
    assert ranks(wide, columns="a7") == [[0]]
    for endless in (b"a,b\n1," + b"x" * (30 << 20), b'a,b\n1,"' + b"x\n" * (9 << 20)):
        with pytest.raises(dodo.InputError, match="limit of 8 MB"):
            ranks(file(gzip.compress(endless, 1), "t.csv.gz"))
    assert ranks(file(f"a,b\n1,{'x' * 10**6}\n2,y\n")) == [[0, 1]] * 2
    monkeypatch.setattr(raw_table, "MOST_ROWS", 39)
    with pytest.raises(dodo.InputError, match="limit of 39 rows"):
        ranks(file(CLEAN))


def test_unusual_names(file):
    frame = pl.DataFrame({"*": ["10", "9"], "^a.*$": ["b", "a"], "^b$": [date(2025, 1, 2), date(2025, 1, 1)]})
    assert ranks(frame, type={"*": "integer"}, null="x") == [[1, 0]] * 3
    assert dodo.read_table(pd.DataFrame({("a", "x"): [1], ("b", ""): [2]})).names == ["a_x", "b"]
    assert dodo.read_table(file(r'{"\ud800": 1}', "t.jsonl")).names == [r"\ud800"]


def test_what_is_no_table_or_no_text_is_refused(file):
    for source, message in [
        (pd.Series([1]), "not a table"),
        (pd.DataFrame({"v": ["\ud800"]}, dtype=object), "surrogate"),
        (file(r'{"v": "a\ud83d"}', "t.jsonl"), "surrogate"),
        ("~no-such-user/t.csv", "no file"),
    ]:
        with pytest.raises(dodo.InputError, match=message):
            ranks(source)
