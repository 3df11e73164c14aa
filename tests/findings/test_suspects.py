from collections import Counter

import duckdb
import numpy as np
import polars as pl
import pytest
from samples import NULL, frame_of

import dodo
from dodo.findings.majorities import majorities
from dodo.tables.table import ranked_table

CITIES = {"Lisbon": "Portugal", "Porto": "Portugal", "Lyon": "France", "Nice": "France", "Graz": "Austria"}


def places(changes=()):
    chance = np.random.default_rng(0)
    cities = chance.choice([*CITIES], 600)
    columns = {
        "city": [*cities],
        "country": [CITIES[one] for one in cities],
        "dial": [f"+{len(one)}{one[1]}" for one in cities],
    }
    columns["city"][:4], columns["country"][:4], columns["dial"][:4] = (
        ["Graz"] * 4,
        ["Austria"] * 4,
        ["+4r"] * 4,
    )
    for (row, name), value in dict(changes).items():
        columns[name][row - 1] = value
    return pl.DataFrame(columns)


def cells(frame):
    return dodo.suggest(frame).suspects().select("row", "column", "value", "likely").rows()


@pytest.mark.parametrize("seed", range(20))
def test_majorities_are_those_of_the_definition(seed):
    chance = np.random.default_rng(seed)
    rows = chance.choice([NULL, 1, 2, 3, 3], (40, 3)).tolist()
    context = ((), (0,), (0, 1))[seed % 3]
    found = majorities(ranked_table(dodo.read_table(frame_of(rows))), context, 2)
    agrees, others = [], []
    for number, row in enumerate(rows):
        group = [other[2] for other in rows if all(other[c] == row[c] != NULL for c in context)]
        counts = Counter(value for value in group if value != NULL)
        best = [value for value in counts if counts[value] == max(counts.values())]
        agrees.append(best == [row[2]] and counts[row[2]] > 1)
        if best and best != [row[2]]:
            others.append((number, group.count(row[2]), counts[best[0]], counts.total(), len(best) > 1))
            assert rows[found.example[len(others) - 1]][2] in best
    assert found.agrees.tolist() == agrees
    assert [*zip(found.rows, found.own, found.most, found.filled, found.is_tie, strict=True)] == others


def test_a_clean_table_has_no_suspects():
    suspects = dodo.suggest(places()).suspects()
    assert (suspects.columns[:5], len(suspects)) == (["row", "column", "value", "likely", "rules"], 0)


def test_the_rules_vote_on_the_wrong_cell():
    changes = {(1, "country"): "Austira", (2, "city"): "Lyon", (3, "country"): None, (4, "country"): "France"}
    assert cells(places(changes)) == [
        (*cell, value, "Graz" if cell[1] == "city" else "Austria") for cell, value in changes.items()
    ]
    text = str(dodo.suggest(places({(4, "country"): "France"})))
    count = (places()["city"] == "Graz").sum() - 1
    assert '1 cell is probably wrong\n  row 4: country is "France", likely "Austria"\n' in text
    assert 'have "Austria", and 1 has "France"' in text and f"{count} rows with the same " in text


def test_a_tie_is_said_and_has_no_likely_value():
    frame = pl.concat(
        [places().drop("dial"), pl.DataFrame({"city": ["Basel"] * 2, "country": ["France", "Austria"]})]
    )
    suspects = dodo.suggest(frame).suspects()
    assert suspects.select("row", "likely").rows() == [(601, None), (602, None)]
    assert suspects["evidence"].str.starts_with("a tie").all()


def test_the_cell_that_two_sums_share_is_blamed_and_mended():
    a, b, c = np.random.default_rng(0).integers(100, 9000, (3, 500))
    frame = pl.DataFrame({"a": a, "b": b, "c": c, "ab": a + b, "abc": a + b + c})
    middle = int(np.argsort(a + b + c)[250])
    assert cells(frame.with_columns(frame["a"].clone().scatter(9, -5))) == [(10, "a", "-5", str(a[9]))]
    (suspect,) = dodo.suggest(frame.with_columns(frame["abc"].clone().scatter(middle, 9001))).suspects().rows()
    assert (suspect[:4], suspect[5].startswith("a tie, since c could")) == (
        (middle + 1, "abc", "9001", None),
        True,
    )


def test_a_running_total_tells_a_wrong_total_from_a_wrong_amount():
    amount = np.random.default_rng(0).integers(-500, 500, 900)
    frame = pl.DataFrame({"amount": amount, "balance": amount.cumsum()})
    frame = frame.with_columns(
        frame["amount"].clone().scatter(300, 7), frame["balance"].clone().scatter(700, 1)
    )
    assert cells(frame) == [
        (301, "amount", "7", str(amount[300])),
        (701, "balance", "1", str(amount[:701].sum())),
    ]


def test_a_total_that_no_price_or_quantity_explains_is_blamed():
    chance = np.random.default_rng(0)
    price, count = chance.integers(100, 900, 500) / 100, chance.integers(2, 9, 500)
    price[9], count[9] = 5, 4
    frame = pl.DataFrame({"price": price, "count": count, "total": (price * count).round(2)})
    assert cells(frame.with_columns(frame["total"].clone().scatter(9, 21.01))) == [
        (10, "total", "21.01", "20.00")
    ]


def test_a_dependency_that_is_too_dirty_to_list_finds_only_misspellings():
    frame = places({(1, "country"): "Austira"}).drop("dial")
    frame = frame.with_columns(frame["country"].clone().scatter(range(10, 600, 9), "Spain"))
    found = dodo.suggest(frame)
    assert (list(found), cells(frame)) == ([], [(1, "country", "Austira", "Austria")])
    assert "too many rows break them\n  {city}: [] -> country" in str(found)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_the_file_of_suspects_is_read_by_another_tool(ending, command, refusal, tmp_path):
    places({(1, "country"): "=1+1"}).write_csv(table := tmp_path / "places.csv")
    command("suggest", table, "--suspects", path := tmp_path / f"cells.{ending}", "--top", 1)
    ((row, column, value, likely, rules, _),) = duckdb.sql(f"from '{path}'").fetchall()
    assert (row, column, value, likely) == (1, "country", "'=1+1" if ending == "csv" else "=1+1", "Austria")
    assert "-> country" in str(rules)
    assert "is an input" in refusal("suggest", table, "--suspects", table)
    assert "both name" in refusal("suggest", table, "--suspects", path, "-o", path, "--format", "jsonl")


def test_the_wrong_cells_of_a_public_benchmark(public_tables):
    from benchmarks.dirty_data import cell_scores

    assert min(cell_scores("hospital")) > 0.8


def test_a_misspelt_label_casts_no_doubt_on_the_next_row_of_a_running_total():
    amount = np.random.default_rng(0).integers(1, 900, 600)
    frame = pl.DataFrame({"day": np.arange(600) // 2, "shop": ["north", "south"] * 300, "amount": amount})
    frame = frame.with_columns(so_far=pl.col("amount").cum_sum().over("shop"))
    found = dodo.suggest(frame.with_columns(frame["shop"].scatter(200, "nroth")))
    assert any("previous(so_far)" in one.rule and one.rows == [203] for one in found)
    assert 203 not in found.suspects()["row"]
