import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pytest
from long_table import ROWS, SAMPLE, counts, meters, sales
from postgresql_server import postgresql  # noqa: F401
from samples import frame_of
from stored_runs import STORED

import dodo
from dodo.findings.sampling import sample as sampling
from dodo.tables.subset import with_rows
from dodo.tables.table import ranked_table

FRAME = sales()


@pytest.fixture(scope="module")
def whole():
    return dodo.suggest(FRAME)


def parquet(folder, frame=FRAME):
    frame.write_parquet(folder / "sales.parquet", row_group_size=5000)
    return folder / "sales.parquet"


def stored(engine, folder, request):
    """Return the source and the options with which an engine has the sales."""
    if engine == "parquet":
        return parquet(folder), {}
    if engine == "duckdb":
        with duckdb.connect(folder / "sales.duckdb") as connection:
            connection.execute(f"create table sales as from '{parquet(folder)}'")
    elif engine == "sqlite":
        with closing(sqlite3.connect(folder / "sales.sqlite")) as connection, connection:
            connection.execute(f"create table sales ({', '.join(FRAME.columns)})")
            connection.executemany(f"insert into sales values ({', '.join('?' * FRAME.width)})", FRAME.rows())
    else:
        FRAME.write_database("sales", url := request.getfixturevalue("postgresql"), engine="adbc")
        return url, {"table": "sales"}
    return folder / f"sales.{engine}", {"table": "sales"}


def test_a_sample_gives_the_list_of_all_rows_with_its_rare_exceptions(whole):
    found = dodo.suggest(FRAME, sample=SAMPLE)
    assert {one.rule: one.rows for one in found} == {one.rule: one.rows for one in whole}
    assert {one.rule: one.rows for one in found if one.violations} == {
        "{product}: [] -> shelf except 0.035%": [12, 5001],
        "unique(sale_id) except 1 row": [20_001],
        "gross is not null except 50%": [10],
    }
    assert found.constants == ["currency"] and "tax >= 0" not in str(found)
    assert found.suspects().equals(whole.suspects()) and len(whole.suspects()) >= 2
    assert "samples of about 1,200 rows" in str(found) and "sample" not in str(whole)
    assert str(found) == str(dodo.suggest(FRAME, sample=SAMPLE, threads=1))


@pytest.mark.parametrize(
    "engine", ["parquet", "duckdb", "sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]
)
def test_queries_give_that_list_too(engine, whole, tmp_path, request):
    source, options = stored(engine, tmp_path, request)
    found = dodo.suggest(source, **options, sample=SAMPLE, in_database=True, output=tmp_path / "found.rules")
    assert counts(found) == counts(whole)
    assert found.constants == ["currency"] and {one.rows for one in found} == {None}
    assert "24,000 rows, 8 columns" in str(found) and "s3cret" not in str(found)
    assert dodo.check(source, **options, rules=tmp_path / "found.rules", in_database=True)
    assert dodo.check(FRAME, rules=tmp_path / "found.rules")
    for wanted in (found.suspects, lambda: found.table):
        with pytest.raises(dodo.InputError, match="needs the table in memory"):
            wanted()


def test_a_table_beyond_the_budget_is_queried_unasked(whole, tmp_path):
    assert counts(dodo.suggest(parquet(tmp_path), memory=700_000, sample=SAMPLE)) == counts(whole)
    with pytest.raises(dodo.InputError, match="even its sample does not fit"):
        dodo.suggest(parquet(tmp_path), memory=500_000)
    with pytest.raises(dodo.InputError, match="suggest finds the real ones"):
        dodo.discover(parquet(tmp_path), memory=500_000)
    FRAME.write_csv(tmp_path / "sales.csv")
    with pytest.raises(dodo.InputError, match="as Parquet files or in a database"):
        dodo.suggest(tmp_path / "sales.csv", memory=500_000)
    with pytest.raises(dodo.InputError, match="needs the table in memory"):
        dodo.suggest(parquet(tmp_path), memory=700_000, sample=SAMPLE, suspects=tmp_path / "cells.csv")
    assert not (tmp_path / "cells.csv").exists()


def test_queries_find_a_series_whatever_the_order_of_the_rows(tmp_path):
    frame = meters()
    found = [
        dodo.suggest(parquet(tmp_path, one), sample=SAMPLE, in_database=True)
        for one in (frame, frame.reverse())
    ]
    assert [*found[0]] == [*found[1]]
    assert counts(found[0]) == counts(dodo.suggest(frame))
    assert [one.violations for one in found[0] if "previous(day)" in one.rule] == [1]


def test_queries_sample_a_table_of_few_different_rows(tmp_path):
    city = np.random.default_rng(0).integers(0, 12, ROWS)
    path = parquet(tmp_path, pl.DataFrame({"city": city * 7 % 12, "land": city % 5}))
    assert "{city}: [] -> land" in dodo.suggest(path, sample=SAMPLE, in_database=True)


def test_queries_take_the_options_that_choose_rows_and_columns(tmp_path):
    options = {"where": "net > 100", "exclude": "sale_id", "null": "7"}
    path = parquet(tmp_path, FRAME.with_columns(parts=pl.concat_list("net", "tax")))
    found = dodo.suggest(path, **options, sample=SAMPLE, in_database=True, output=tmp_path / "found.rules")
    assert counts(found) == counts(dodo.suggest(path, **options))
    assert counts(dodo.check(path, rules=tmp_path / "found.rules")) == counts(found)


def test_queries_keep_the_order_of_categories(tmp_path):
    size = (pl.col("net") // 300).replace_strict({0: "small", 1: "medium", 2: "large"})
    frame = FRAME.select("net", size=size.cast(pl.Enum(["small", "medium", "large"])))
    assert "net -> size" in dodo.suggest(parquet(tmp_path, frame), sample=SAMPLE, in_database=True)


def test_an_update_by_queries_counts_the_kept_rules_on_all_rows(file, tmp_path):
    rules = file("tax >= 0\nunique(sale_id)\n", "kept.rules")
    report = str(dodo.suggest(parquet(tmp_path), sample=SAMPLE, in_database=True, update=rules))
    assert report.count("(1 violation in 24,000 rows)") == 2
    assert "{product}: [] -> shelf" in rules.read_text()


def test_a_rule_that_queries_cannot_count_is_named_and_not_listed(tmp_path):
    days = pl.Series(np.arange(ROWS) // 40).cast(pl.Date)
    path = parquet(
        tmp_path, pl.DataFrame({"day": days.dt.to_string("%d/%m/%Y"), "week": days.dt.truncate("1w")})
    )
    found = dodo.suggest(path, date_format={"day": "%d/%m/%Y"}, sample=SAMPLE, in_database=True)
    assert not any("day" in one.rule for one in found) and "could not count" in str(found)


def test_a_checkpoint_goes_on_as_it_began(whole, tmp_path, monkeypatch):
    sampled = str(dodo.suggest(FRAME, sample=SAMPLE, checkpoint=tmp_path / "sampled.dodo"))
    assert str(dodo.suggest(FRAME, sample=SAMPLE, checkpoint=tmp_path / "sampled.dodo")) == sampled
    with pytest.raises(dodo.InputError, match="other options"):
        dodo.suggest(FRAME, sample=2 * SAMPLE, checkpoint=tmp_path / "sampled.dodo")
    dodo.suggest(FRAME, checkpoint=tmp_path / "whole.dodo")
    assert str(dodo.suggest(FRAME, sample=SAMPLE, checkpoint=tmp_path / "whole.dodo")) == str(whole)


def test_the_stored_checkpoint_of_a_sample_resumes(tmp_path, caplog):
    rows = pl.int_range(6000, eager=True)  # by arithmetic, since the checkpoint needs this table for ever
    part = rows * rows % 1999
    frame = pl.DataFrame({"part": part, "bin": part * part % 37, "day": rows // 9, "week": rows // 63})
    shutil.copy(STORED / "suggest-sampled-3.dodo", tmp_path / "run.dodo")
    with caplog.at_level("INFO", "dodo"):
        found = dodo.suggest(frame, sample=600, checkpoint=tmp_path / "run.dodo")
    assert "resuming from" in caplog.text and "{part}: [] -> bin" in found
    assert str(found) == str(dodo.suggest(frame, sample=600))


def test_a_part_has_small_groups_whole_and_a_share_of_the_large():
    sample = sampling.sample_of(ranked_table(dodo.read_table(FRAME)), growth=20)
    table, sizes = sample.table, Counter(FRAME["product"])
    position = table.positions["product"]
    drawn = Counter(
        table.value(position, int(rank)) for rank in table.ranks[sample.rows_for((position,)), position]
    )
    assert 0.04 < drawn.pop("P0") / sizes["P0"] < 0.06
    assert len(drawn) > 150 and sum(count != sizes[product] for product, count in drawn.items()) <= 1


@pytest.mark.parametrize("null_order", ["smallest", "largest"])
def test_some_rows_of_a_table_are_ranked_as_if_they_had_been_read_alone(null_order):
    random = np.random.default_rng(0)
    frame = frame_of(random.integers(0, [3, 9, 60], (80, 3)).tolist())
    frame = frame.select(pl.all().replace(2, None), text=pl.nth(2).cast(pl.String) + "x")
    table = ranked_table(dodo.read_table(frame, null_order=null_order))
    for size in (4, 12, 200):
        rows = random.integers(0, 80, size)
        part, alone = with_rows(table, rows), ranked_table(dodo.read_table(frame[rows], null_order=null_order))
        assert (part.ranks == alone.ranks).all() and part.null_ranks == alone.null_ranks
        assert [one.to_list() for one in part.values] == [one.to_list() for one in alone.values]
        assert part.scales[1].keys.to_list() == alone.scales[1].keys.to_list()
