"""Reading gives the same ranks when memory is so short that it spills."""

import random
from unittest.mock import Mock

import polars as pl
import pytest

import dodo
from dodo.reading import cells
from dodo.reading.ranks import column as ranking
from dodo.reading.ranks import matrix
from dodo.reading.sources import columnar
from dodo.reading.sources.delimited import reader as delimited
from dodo.resources import budget


@pytest.fixture
def tiny_chunks(monkeypatch):
    for setting in (
        (budget, "NOT_WORTH_A_FILE", 0),
        (delimited, "BLOCK", 300),
        (columnar, "CHUNK_ROWS", 30),
        (cells, "CHUNK_ROWS", 30),
        (ranking, "RANGE_SIZE", 500),
        (matrix, "SLICE_ROWS", 64),
    ):
        monkeypatch.setattr(*setting)


@pytest.mark.parametrize("ending", ["csv", "parquet", "ndjson"])
@pytest.mark.parametrize("null_order", ["smallest", "largest"])
def test_reading_under_a_tiny_budget(ending, null_order, tiny_chunks, tmp_path, monkeypatch):
    chance = random.Random(ending)

    def column(make):
        return [make() if chance.random() < 0.9 else None for _ in range(400)]

    columns = {
        "words": column(lambda: "".join(chance.choices("aBé𝄞", k=chance.randint(1, 16)))),
        "few": column(lambda: chance.choice(["north", "south", "east"])),
        "numbers": column(lambda: chance.randrange(-50, 5000)),
    }
    getattr(pl.DataFrame(columns), f"write_{ending}")(path := tmp_path / f"t.{ending}")
    monkeypatch.setattr(ranking, "_rank_by_ranges", by_ranges := Mock(wraps=ranking._rank_by_ranges))
    table = dodo.discover(path, memory="10kB", null_order=null_order).table

    assert by_ranges.call_args.args[-1].spill._file is not None
    for position, values in enumerate(columns.values()):
        present = sorted(set(values) - {None})
        order = [None, *present] if null_order == "smallest" else [*present, None]
        assert table._ranked.ranks[:, position].tolist() == [*map(order.index, values)]
        assert [table._ranked.value(position, rank) for rank in range(len(order))] == [
            None if value is None else str(value) for value in order
        ]
        read = table.columns[position]
        assert (read.nulls, read.least, read.greatest) == (
            values.count(None),
            str(present[0]),
            str(present[-1]),
        )


def test_a_sample_of_long_text_decides_only_what_it_proves(tiny_chunks, monkeypatch, file, caplog):
    monkeypatch.setattr(ranking, "_SAMPLE", 4)

    def type_of(common, rare):
        lines = [
            "a",
            *(common.format(row) for row in range(333)),
            rare,
            *(common.format(row) for row in range(9)),
        ]
        return dodo.read_table(file("\n".join(lines))).columns[0].type

    assert [type_of("({})", "5"), type_of("n/a", "5"), type_of("{}", "five")] == ["integer", "integer", "text"]
    caplog.clear()
    assert type_of("row {}", "padded ") == "text"
    assert '"padded ", have spaces' in caplog.text
