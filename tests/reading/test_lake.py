"""Delta and Iceberg tables give their live rows, and their files are never read as a folder."""

import sys

import pyarrow as pa
import pytest

import dodo

ROWS = pa.table({"id": [1, 2, 3, 4], "day": ["a", "a", "b", "b"]})


@pytest.fixture
def delta(tmp_path):
    import deltalake

    for mode in ("error", "overwrite"):
        deltalake.write_deltalake(tmp_path / "t", ROWS, partition_by=["day"], mode=mode)
    deltalake.DeltaTable(tmp_path / "t").delete("id = 1")
    return tmp_path / "t"


@pytest.fixture
def iceberg(tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    with SqlCatalog("test", uri="sqlite://", warehouse=tmp_path.as_uri()) as catalog:
        catalog.create_namespace("shop")
        table = catalog.create_table("shop.t", ROWS.schema)
        table.append(ROWS)
        table.delete("id = 1")
    return max(tmp_path.glob("shop*/t/metadata/*.metadata.json"))


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_only_live_rows_are_read(kind, request, command):
    source = request.getfixturevalue(kind)
    table = dodo.read_table(source)
    assert (table.name, table.rows, table.names, table.columns[0].least) == ("t", 3, ["id", "day"], "2")
    assert dodo.read_table(source, where="day = 'b'", columns="id").rows == 2
    assert command("check", source, "unique(id)", "id -> day").code == 0


def test_parts_of_a_delta_table_are_refused(delta, tmp_path, refusal):
    (tmp_path / "link").symlink_to(delta / "day=a")
    for part in (
        delta / "day=a",
        delta / "*/*.parquet",
        tmp_path / "**/*.parquet",
        tmp_path,
        tmp_path / "link",
    ):
        assert f"{delta} is a Delta table" in refusal("schema", part)


def test_parts_of_an_iceberg_table_are_refused(iceberg, refusal):
    folder = iceberg.parent.parent
    for part in (folder, folder / "data", folder / "data/*.parquet", folder.parent):
        assert str(iceberg) in refusal("schema", part)


def test_an_old_version_of_an_iceberg_table_gets_a_warning(iceberg, caplog):
    assert dodo.read_table(next(iceberg.parent.glob("00001-*.json"))).rows == 4
    assert iceberg.name in caplog.text


def test_a_damaged_table_and_a_missing_extra(delta, iceberg, tmp_path, refusal, monkeypatch):
    for file in tmp_path.glob("**/*.parquet"):
        file.unlink()
    assert "cannot read the Delta table" in refusal("schema", delta)
    assert "cannot read the Iceberg table" in refusal("schema", iceberg)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    assert "dodo-od[lake]" in refusal("schema", delta)
