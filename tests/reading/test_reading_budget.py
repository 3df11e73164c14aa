"""Reading gives the same ranks when memory is so short that it spills."""

import random
import time
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from unittest.mock import Mock

import polars as pl
import pytest

import dodo
from dodo.errors import ReadingStopped
from dodo.reading import cells
from dodo.reading.options import ReadSettings
from dodo.reading.ranks import column as ranking
from dodo.reading.ranks import dense, matrix
from dodo.reading.read import as_table, read_rows
from dodo.reading.sources.files import columnar
from dodo.reading.sources.text import delimited
from dodo.reading.types.numbers import decimal_keys
from dodo.resources import budget


@pytest.fixture
def tiny_chunks(monkeypatch):
    for setting in (
        (budget, "NOT_WORTH_A_FILE", 0),
        (delimited, "BLOCK", 300),
        (columnar, "CHUNK_ROWS", 30),
        (cells, "CHUNK_ROWS", 30),
        (dense, "RANGE_SIZE", 500),
        (dense, "CHUNK_ROWS", 30),
        (cells, "_SAMPLE", 8),
        (ranking, "LEAST_ROOM", 0),
        (ranking, "NOT_WORTH_A_FILE", 0),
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
    monkeypatch.setattr(dense, "rank_by_ranges", by_ranges := Mock(wraps=dense.rank_by_ranges))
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
    monkeypatch.setattr(cells, "_SAMPLE", 4)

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


def instant(row):
    return datetime(2020, 1, 1) + timedelta(seconds=row * 7919 % 200 * 90_001)


# Each has the cell of most rows, and some rare cells that a sample misses.
SPELLINGS = {
    "integers": (lambda row: str(row * 7919 % 200), ["NA", ""]),
    "one huge integer": (str, [str(10**30)]),
    "one fraction": (str, ["2.5"]),
    "one word": (str, ["five"]),
    "one misfit without letters": (str, ["1_2"]),
    "cents": (lambda row: f"{row * 7919 % 200 / 4:.2f}", ["0.125", "-0.00", "0.00"]),
    "long floats": (
        lambda row: repr((row % 150 - 70) / 7),
        ["1e-400", "-inf", "0.10000000000000000001", "0.1"],
    ),
    "one long float": (lambda row: f"{row}.5", ["3.50000000000000000001"]),
    "too many digits": (lambda row: repr(row / 7), ["1." + "0" * 40 + "1"]),
    "commas": (lambda row: f"{row * 7919 % 200},5", ["1.234,5"]),
    "a mark settled late": (lambda row: f"{row + 1},000", ["2,5"]),
    "a mark in doubt": (lambda row: f"{row + 1},000", []),
    "labels": (lambda row: f"({row})", []),
    "debts": (lambda row: f"({row})", ["5"]),
    "booleans": (lambda row: ["true", "FALSE"][row % 2], ["NA"]),
    "timestamps": (lambda row: instant(row).isoformat(), ["2020-01-01T00:00:00.5"]),
    "zones": (lambda row: f"{instant(row).isoformat()}+0{row % 9}:00", [""]),
    "one without a zone": (lambda row: f"{instant(row).isoformat()}Z", ["2020-01-01T00:00:00"]),
    "one time among dates": (lambda row: str(instant(row).date()), ["2020-01-01 10:00"]),
    "a day settled late": (lambda row: f"{row % 12 + 1}/{row % 7 + 1}/2020", ["13/1/2020"]),
    "ambiguous days": (lambda row: f"{row % 12 + 1}/{row % 7 + 1}/2020", []),
    "nearly constant text": (lambda row: "the same words, again and again", ["others", ""]),
    "very long text": (lambda row: f"{row % 3} " + "word " * 300 + str(row % 50), ["short", ""]),
    "nearly empty": (lambda row: "NA", ["7"]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_slices_are_read_as_the_whole_column_is(spelling, tiny_chunks, file, caplog):
    common, rare = SPELLINGS[spelling]
    texts = [*map(common, range(233)), *rare, *map(common, range(9))]
    path = file("id;a\n" + "".join(f"{row};{text}\n" for row, text in enumerate(texts)))

    def outcome(memory):
        caplog.clear()
        try:
            table = as_table(path, {"separator": ";"}, memory=memory, with_scales=True)
        except dodo.InputError as error:
            return str(error)
        scale = table.scales[1]
        keys = scale and [Decimal(f"{key}").scaleb(scale.exponent) for key in scale.keys]
        about = scale and (scale.family, scale.bounds, scale.steps, scale.ambiguity)
        values = table.values[1].to_list()
        return table.ranks.tolist(), table.columns, table.settings, values, keys, about, caplog.messages

    assert outcome(10_000) == outcome(None)


def test_typed_columns_in_slices(tiny_chunks):
    rows = [None if row % 17 == 3 else row * 7919 % 200 - 100 for row in range(240)]
    types = [pl.Int8, pl.Int128, pl.Float32, pl.Boolean, pl.Date, pl.Datetime("us", "UTC"), pl.Decimal(9, 2)]
    frame = pl.DataFrame({f"c{at}": pl.Series(rows).cast(kind) for at, kind in enumerate(types)})
    for options in ({}, {"null": "5"}, {"type": {"c0": "text", "c2": "integer"}}):
        sliced, whole = (as_table(frame, options, memory=memory) for memory in (10_000, None))
        assert (sliced.ranks.tolist(), sliced.columns) == (whole.ranks.tolist(), whole.columns)


def test_decimal_keys_sort_as_decimals_do():
    chance = random.Random(0)
    texts = ["0", "-0.0", "+.5", "0.50", "5.", "inf", "-Infinity", "1E9999", "-1e-9999", "00012", "9" * 33]
    texts += [f"{chance.randint(-99, 99)}.{chance.randrange(30)}e{chance.randint(-2, 2):+}" for _ in range(500)]
    order = sorted(set(map(Decimal, texts)))
    ranks = decimal_keys(pl.Series([*texts, None])).rank("dense").to_list()
    assert ranks == [*(order.index(Decimal(text)) + 1 for text in texts), None]
    assert decimal_keys(pl.Series(["9" * 34])) is None


def test_a_time_limit_stops_ranking(file):
    settings = ReadSettings.from_keywords({})
    raw = read_rows(file("a\n1\n2\n"), settings).raw
    late = replace(settings, budget=replace(settings.budget, deadline=time.monotonic() - 1))
    with pytest.raises(ReadingStopped):
        matrix.rank_table(raw, late, 0)


def test_ranking_that_would_break_the_budget_is_refused_with_a_size_that_will_do(monkeypatch):
    monkeypatch.setattr(budget, "used_memory", lambda *_: 400 << 20)
    frame = pl.DataFrame({"a": pl.int_range(1_000_000, eager=True)})
    with pytest.raises(dodo.InputError, match="ranking 1,000,000 rows needs") as refused:
        as_table(frame, {}, memory=401 << 20)
    assert as_table(frame, {}, memory=int(str(refused.value).split()[4]) << 20).ranks[-1, 0] == 999_999
