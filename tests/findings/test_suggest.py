import json
import random
import re
from itertools import product

import definitions
import numpy as np
import polars as pl
import pytest
from samples import NULL, frame_of, lawful_rows

import dodo
from dodo.findings.facts import OrderFact
from dodo.findings.known_rules import KnownRules
from dodo.kinds.order.sides import Relation
from dodo.rules.parser import parse_rule
from examples.make_orders import orders


def plain(suggestions):
    return [re.sub(" (skip|except) .*", "", one.rule) for one in suggestions if one.expected]


@pytest.fixture(scope="module")
def shop():
    return pl.DataFrame(orders()).cast({"total": pl.Float64, "kilograms": pl.Float64})


def test_the_laws_of_the_example_and_nothing_else(shop):
    found = dodo.suggest(shop)
    assert sorted(plain(found)) == [
        "kilograms -> postage",
        "month -> quarter",
        "order_id -> ordered",
        "order_id <-> invoice",
        "ordered -> month",
        "unique(order_id)",
        "{city}: [] -> country",
        "{product}: order_id <-> stock_left desc",
        "{product}: quantity <-> kilograms",
        "{product}: quantity <-> total",
        "{product}: stock_left = previous(stock_left) - quantity order by order_id",
    ]
    assert (found.constants, found.complete) == (["currency"], True)
    assert [str(law.rule) for law in found._laws.laws if law.period] == ["ordered -> month"]
    assert list(dodo.suggest(shop, top=3)) == found[:3]


def test_typos_are_blamed_and_their_rules_tolerate_them(shop, tmp_path):
    damaged = shop.with_columns(
        shop["postage"].clone().scatter([5, 900], 199.0), shop["country"].clone().scatter(77, "XX")
    )
    found = dodo.suggest(damaged, output=tmp_path / "found.rules")
    assert {one.rule: one.rows for one in found if one.violations} == {
        "kilograms -> postage except 0.42%": [6, 901],
        "{city}: [] -> country except 0.25%": [78],
    }
    assert dodo.check(damaged, rules=tmp_path / "found.rules")
    worse = damaged.with_columns(damaged["country"].clone().scatter(range(100, 200), "YY"))
    assert not dodo.check(worse, rules=tmp_path / "found.rules")


@pytest.mark.parametrize("repeated", [0, 1])
def test_a_key_fails_on_a_row_loaded_twice(repeated, shop):
    table = pl.concat([shop, shop.head(repeated)])
    keys = [one for one in dodo.suggest(table) if one.rule.startswith("unique")]
    assert keys
    assert dodo.check(table, keys)
    assert not any(dodo.check(pl.concat([table, shop.tail(1)]), keys))


def test_measurements_without_repeats_are_no_key():
    chance = np.random.default_rng(0)
    frame = pl.DataFrame({"weight": chance.random(500), "cents": chance.choice(10**9, 500, replace=False)})
    assert list(dodo.suggest(frame)) == []
    assert "none found" in str(dodo.suggest(frame))


def test_ids_that_were_written_as_floats_are_a_key():
    assert plain(dodo.suggest(pl.DataFrame({"id": np.arange(1001.0, 1200.0)}))) == ["unique(id)"]


def test_a_listed_column_may_not_go_empty():
    kilograms = np.random.default_rng(0).integers(1, 30, 200)
    frame = pl.DataFrame(
        {"kg": kilograms, "postage": [None, *(kilograms[1:] // 4).tolist()], "note": kilograms[::-1]}
    )
    found = dodo.suggest(frame)
    assert [*map(str, found)] == [
        "kg -> postage skip nulls",
        "kg is not null",
        "postage is not null except 50%",
    ]
    emptied = frame.with_columns(frame["postage"].clone().scatter(range(2, 200), None))
    assert [one.holds for one in dodo.check(emptied, found)] == [True, True, False]


def test_typos_in_a_twentieth_of_the_rows_hide_no_dependency():
    chance = np.random.default_rng(0)
    zips = chance.integers(0, 60, 2000)
    cities = np.where(chance.random(2000) < 0.05, chance.integers(0, 20, 2000), zips * 7 % 20)
    assert plain(dodo.suggest(pl.DataFrame({"zip": zips, "city": cities}))) == ["{zip}: [] -> city"]


def test_both_directions_of_a_dependency_share_a_line():
    codes = np.random.default_rng(0).integers(0, 30, 900)
    text = str(dodo.suggest(pl.DataFrame({"a": codes, "b": codes * 7 % 30})))
    assert "\n{a}: [] -> b   and   {b}: [] -> a\n" in text


@pytest.mark.slow
def test_of_the_forms_of_a_dirty_rule_the_truest_is_listed(public_tables):
    from benchmarks.real_tables import REAL

    found = plain(dodo.suggest(REAL["weather"].path, columns=["temp", "dewp", "humid"]))
    assert sorted(found) == ["dewp <= temp", "{dewp}: temp ~ humid desc"]


def test_codes_are_not_compared():
    low = np.random.default_rng(0).integers(0, 300, 2000)
    high = low + np.random.default_rng(1).integers(0, 200, 2000)
    assert plain(dodo.suggest(pl.DataFrame({"low": low, "high": high}))) == ["low <= high"]
    assert plain(dodo.suggest(pl.DataFrame({"VendorID": low, "high": high}))) == []


def test_comparisons_within_a_row():
    chance = np.random.default_rng(0)
    start = chance.integers(0, 300, 4000)
    paid = start + chance.integers(0, 200, 4000)
    frame = pl.DataFrame(
        {
            "start": start,
            "paid": paid,
            "end": paid + chance.integers(1, 200, 4000),
            "far": chance.integers(5000, 6000, 4000),
        }
    )
    assert sorted(plain(dodo.suggest(frame))) == ["paid < end", "start <= paid"]


def test_a_label_is_named_in_contexts_before_a_measurement():
    chance = np.random.default_rng(0)
    state, day = np.divmod(chance.permutation(2000), 100)
    frame = pl.DataFrame(
        {
            "latitude": chance.random(20)[state],
            "state": [f"s{one}" for one in state],
            "day": day,
            "cases": day * 3 + 7000 + chance.integers(0, 900, 20)[state],
        }
    )
    assert sorted(plain(dodo.suggest(frame))) == [
        "unique(state, day)", "{day}: count(*) = 20", "{state}: [] -> latitude",
        "{state}: cases = previous(cases) + 3 order by day", "{state}: day = previous(day) + 1 order by day",
    ]  # fmt: skip


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 80), marks=pytest.mark.slow)], ids=str)
def test_every_list_passes_on_its_table_and_shuffling_empties_it(seeds, tmp_path):
    listed = 0
    for seed in seeds:
        frame = frame_of(lawful_rows(seed, (80, 400, 3000)[seed % 3], 7))
        found = dodo.suggest(
            frame, output=tmp_path / "found.rules", null_order=("smallest", "largest")[seed % 2]
        )
        assert len(plain(found)) <= 2 * frame.width
        if found:
            checks = dodo.check(frame, rules=tmp_path / "found.rules")
            assert [(one.rule, True, one.compared, one.rows) for one in found] == [
                (one.rule, one.holds, one.compared, one.rows) for one in checks
            ], seed
        shuffled = frame.with_columns(column.shuffle(seed=100 * seed + at) for at, column in enumerate(frame))
        assert [
            one.rule for one in dodo.suggest(shuffled) if one.expected and len(parse_rule(one.rule).columns) > 1
        ] == [], seed
        listed += len(found)
    assert listed > 3 * len(seeds)


def test_what_is_taken_to_follow_really_does():
    """A rule follows if no two rows keep all the premises and break it."""
    chance, implied = random.Random(0), 0

    def fact():
        a, b, *context = chance.sample(range(4), chance.choice([2, 2, 3]))
        relation = chance.choice([Relation.ORDERS, Relation.EQUIVALENT, Relation.COMPATIBLE, None])
        if relation is None:
            return OrderFact((a, *context), None, Relation.ORDERS, b)
        return OrderFact(tuple(context), a, relation, b, chance.random() < 0.3)

    def breaks(one, row):
        left = [] if one.left is None else [(one.left, False)]
        return definitions.conflict(one.context, left, one.relation, [(one.right, one.opposite)], (0,) * 4, row)

    for _ in range(600):
        goal, *premises = (fact() for _ in range(5))
        if KnownRules(premises).imply(goal, lambda other: True):
            implied += 1
            rows = [
                row for row in product((-1, 0, 1), repeat=4) if not any(breaks(one, row) for one in premises)
            ]
            assert not any(breaks(goal, row) for row in rows), (premises, goal)
    assert implied > 80


def test_the_output_is_the_same_however_it_is_run(command, tmp_path):
    frame_of(lawful_rows(3, 2000, 8)).write_csv(table := tmp_path / "table.csv")
    first = command("suggest", table, "--format", "jsonl", "--threads", 1)
    assert [*json.loads(first.out.splitlines()[0])] == ["rule", "compared", "violations", "expected", "rows"]
    for flags in (["--threads", 4], ["--memory", "1MB"], *[["--checkpoint", tmp_path / "run.dodo"]] * 2):
        assert (ran := command("suggest", table, "--format", "jsonl", *flags)).out == first.out
    assert "and 0 wait" in ran.err


@pytest.mark.slow
def test_a_time_limit_gives_the_short_rules(command, tmp_path, time_is_up_after_short_rules):
    rows = np.random.default_rng(0).integers(0, 9, (3000, 150))
    rows[:, 1] = rows[:, 0] // 2
    frame_of(rows.tolist()).write_csv(table := tmp_path / "table.csv")
    ran = command("suggest", table, "--max-context", 4, "--time-limit", 3600, "--format", "rules")
    assert (ran.code, "\nc0 -> c1" in ran.out, '"complete": false' in ran.out) == (3, True, True)


@pytest.mark.parametrize(
    "rows", [[[1]], [[1, NULL], [2, NULL]], [[1, 2]] * 40], ids=["cell", "nulls", "constants"]
)
def test_the_smallest_tables_have_no_laws(rows):
    assert list(dodo.suggest(frame_of(rows))) == []
