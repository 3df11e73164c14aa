"""Parquet files are read on several threads, and refused from their footers if they cannot fit."""

import random
import threading
from decimal import Decimal
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dodo.errors import InputError, NoRoomError
from dodo.reading import cells
from dodo.reading.options import ReadSettings
from dodo.reading.ranks import dense
from dodo.reading.read import as_table
from dodo.reading.sources.dispatch import locate
from dodo.reading.sources.files import columnar
from dodo.resources import budget

ROWS = 3000


@pytest.fixture
def small_batches(monkeypatch):
    for setting in (
        (columnar, "CHUNK_ROWS", 300),
        (columnar, "_WORTH_THREADS", 100),
        (columnar, "_WORTH_ENCODING", 150),
        (cells, "CHUNK_ROWS", 300),
        (dense, "RANGE_SIZE", 2000),
    ):
        monkeypatch.setattr(*setting)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "writing",
    [{}, {"use_dictionary": False, "column_encoding": {"label": "DELTA_BYTE_ARRAY"}}, {"row_group_size": 70}],
)
def test_threads_give_the_ranks_of_sorting(threads, writing, small_batches, tmp_path):
    chance = random.Random(0)

    def column(make):
        return [make() if chance.random() < 0.9 else None for _ in range(ROWS)]

    columns = {
        "label": column(lambda: chance.choice(["north", "", "Süd", "east by north-east"])),
        "words": column(lambda: "".join(chance.choices("aBé\0\uffee𝄞", k=chance.randint(0, 9)))),
        "cents": column(lambda: Decimal(chance.randrange(-9, 9)) / 100),
        "float": column(chance.random),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "t.parquet", **{"row_group_size": 1000} | writing)
    table = as_table(path, {}, threads=threads)
    for position, values in enumerate(columns.values()):
        order = [None, *sorted(set(values) - {None})]
        assert table.ranks[:, position].tolist() == [*map(order.index, values)]
        assert table.values[position].to_list() == order


def test_a_label_that_only_the_dictionary_has_gets_no_rank(small_batches, tmp_path):
    labels = pa.DictionaryArray.from_arrays([0, 2] * 500, ["a", "b", "c"])
    pq.write_table(pa.table({"label": labels}), path := tmp_path / "t.parquet", store_schema=False)
    assert as_table(path, {}).ranks[:, 0].tolist() == [0, 1] * 500


def test_columns_are_left_out_in_table_order(small_batches, tmp_path, caplog):
    columns = {"short": [b"x"] * ROWS, "id": range(ROWS), "long": [[row] * 9 for row in range(ROWS)]}
    pq.write_table(pa.table(columns), path := tmp_path / "t.parquet")
    as_table(path, {}, threads=3)
    assert [message.split()[4] for message in caplog.messages] == ["short:", "long:"]


def test_ctrl_c_stops_the_threads_within_their_columns(small_batches, tmp_path, monkeypatch):
    pq.write_table(pa.table({"blob": [b"x"] * ROWS, "id": range(ROWS)}), path := tmp_path / "t.parquet")
    started, stopped, batches = threading.Event(), threading.Event(), []
    monkeypatch.setattr(columnar, "threading", Mock(Event=lambda: stopped, get_ident=threading.get_ident))

    def convert(name, values, settings):
        if name == "blob":
            assert started.wait(10)
            raise KeyboardInterrupt
        batches.append(values)
        started.set()
        stopped.wait(10)
        return cells.Cells(cells.CellKind.TYPED, settings.spill)

    monkeypatch.setattr(columnar, "from_arrow", convert)
    with pytest.raises(KeyboardInterrupt):
        as_table(path, {}, threads=2)
    assert len(batches) == 1


@pytest.fixture
def unreadable_rows(tmp_path):
    """A folder of four files with 100,000 rows each, of which only the footers are whole."""
    for number in range(4):
        columns = {"a": pa.repeat(1, 100_000), "b": pa.repeat("x", 100_000), "blob": pa.repeat(b"x", 100_000)}
        pq.write_table(pa.table(columns), path := tmp_path / f"{number}.parquet")
        path.write_bytes(b"PAR1" + bytes(40) + path.read_bytes()[44:])
    return tmp_path


def test_a_folder_that_cannot_fit_is_refused_from_its_footers(unreadable_rows):
    with pytest.raises(NoRoomError, match="ranks alone need 4 MB"):
        as_table(unreadable_rows, {}, memory=3_199_999)
    for options, memory in (
        ({}, 3_200_000),
        ({"columns": "a"}, 1_600_000),
        ({"exclude": "b"}, 1_600_000),
        ({"where": "a = 2"}, 1000),
    ):
        with pytest.raises(InputError, match=r"cannot read 0\.parquet"):
            as_table(unreadable_rows, options, memory=memory)


def test_the_footers_count_what_the_caller_needs_for_each_row(unreadable_rows, monkeypatch):
    monkeypatch.setattr(budget, "used_memory", lambda *_: 400 << 20)
    settings = ReadSettings.from_keywords({}, budget.ReadingBudget.share(400 << 20))
    files = locate(unreadable_rows, settings)
    columnar.require_room_by_footers(files, settings)
    with pytest.raises(NoRoomError, match="holding 400,000 rows"):
        columnar.require_room_by_footers(files, settings, per_row=100)


def test_a_condition_that_would_break_the_budget_is_refused(monkeypatch):
    monkeypatch.setattr(budget, "used_memory", lambda *_: 400 << 20)
    with pytest.raises(NoRoomError, match="a condition on 1,000,000 rows of a"):
        as_table(pa.table({"a": pa.arange(0, 1_000_000)}), {"where": "a < 5"}, memory=400 << 20)
