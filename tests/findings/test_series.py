from datetime import date, datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import dodo

DAYS, METERS = 90, 6


def feed(seed=0):
    """Readings of some meters, by day: a counter, its daily part, a gauge, and a cycle."""
    chance = np.random.default_rng(seed)
    used = chance.integers(0, 40, (DAYS, METERS))
    day, meter = np.indices((DAYS, METERS)).reshape(2, -1)
    return pl.DataFrame(
        {
            "day": [date(2025, 1, 1) + timedelta(int(one)) for one in day],
            "meter": [f"m{one}" for one in meter],
            "used": used.ravel(),
            "reading": (chance.integers(0, 9000, METERS) + used.cumsum(axis=0)).ravel(),
            "volts": chance.integers(220, 240, len(day)),
            "since_service": (day + 3 * meter) % 30 * 10 + chance.integers(0, 9, len(day)),
        }
    )


def conditions(frame):
    found = dodo.suggest(frame)
    assert not found or dodo.check(frame, found)
    return {one.rule: one for one in found if "previous" in one.rule or "count(" in one.rule}


def test_the_laws_of_a_feed_in_any_order_of_its_rows():
    for frame in (feed(), feed().sample(fraction=1, shuffle=True, seed=0)):
        assert {*conditions(frame)} == {
            "{day}: count(*) = 6",
            "{meter}: day = previous(day) + interval 1 day order by day",
            "{meter}: reading >= previous(reading) order by day",
            "{meter}: reading = previous(reading) + used order by day",
        }


NUMBER = pl.int_range(pl.len()) // METERS
TIMES = {
    "week = previous(week) + 1 order by week": {"week": NUMBER},
    "12 * year + month = previous(12 * year + month) + 1 order by year, month": {
        "year": 2001 + NUMBER // 12,
        "month": 1 + NUMBER % 12,
    },
    "at = previous(at) + interval 15 minute order by at": {
        "at": datetime(2025, 1, 1) + pl.duration(minutes=15 * NUMBER)
    },
    "date(at) = previous(date(at)) + interval 1 day order by at": {
        "at": datetime(2025, 1, 1) + pl.duration(days=NUMBER, hours=NUMBER * NUMBER % 5)
    },
    "date_trunc('month', at) = previous(date_trunc('month', at)) + interval 1 month order by at": {
        "at": pl.date(2001 + NUMBER // 12, 1 + NUMBER % 12, 1).dt.month_end()
    },
    "reading >= previous(reading) order by #row": {},
}


@pytest.mark.parametrize("law", TIMES)
def test_each_sort_of_time(law):
    found = [rule.replace('"', "") for rule in conditions(feed().drop("day").with_columns(**TIMES[law]))]
    order = law.partition(" order by ")[2]
    assert {f"{{meter}}: {law}", f"{{meter}}: reading = previous(reading) + used order by {order}"} <= {*found}


def every_counter(frame):
    """The slow twin: the columns that seldom go one way from day to day, with the rows that do."""
    for name in frame.columns[2:]:
        rows = sorted(frame.with_row_index(offset=1).select("meter", "day", name, "index").rows())
        steps = [(b[2] - a[2], b[3]) for a, b in pairwise(rows) if a[0] == b[0]]
        rises, falls = (sorted(row for change, row in steps if sign * change > 0) for sign in (1, -1))
        if 25 * min(len(rises), len(falls)) < len(rises + falls):
            yield (
                f"{name} {'>=' if len(rises) > len(falls) else '<='} previous({name})",
                min(rises, falls, key=len),
            )


@pytest.mark.parametrize("seed", range(8))
def test_the_counters_are_those_that_brute_force_finds(seed):
    chance, columns = np.random.default_rng(seed), {}
    for number in range(5):
        changes = chance.integers(1, 30, (DAYS, METERS))
        is_fall = chance.random((DAYS, METERS)) < (0.01 if number == 0 else chance.choice([0, 0.01, 0.3, 0.5]))
        is_fall[:30] = False if is_fall.mean() < 0.1 else is_fall[:30]
        walk = np.where(is_fall, -3 * changes, changes).cumsum(axis=0) + chance.integers(0, 999, METERS)
        columns[f"c{number}"] = chance.choice([1, -1]) * walk.ravel()
    frame = feed().select("day", "meter", **columns).sample(fraction=1, shuffle=True, seed=seed)
    found = {
        rule.removeprefix("{meter}: ").partition(" order by")[0]: one.rows
        for rule, one in conditions(frame).items()
        if "= previous(c" in rule
    }
    assert found == dict(every_counter(frame)) != {}


def test_a_revision_is_a_step_back_and_a_typo_is_one_bad_row():
    frame, reading = feed().select("day", "meter", "reading"), pl.col("reading")
    is_later = (pl.col("meter") == "m2") & (pl.col("day") >= date(2025, 3, 1))
    revised = dodo.suggest(frame.with_columns(reading - 300 * is_later))
    assert [(one.rule.partition(" except")[0], one.rows) for one in revised if one.violations] == [
        ("{meter}: reading >= previous(reading) order by day", [59 * METERS + 3])
    ]
    mistyped = dodo.suggest(frame.with_columns(frame["reading"].clone().scatter(200, 99_999)))
    assert [(one.rule.partition(" except")[0], one.rows) for one in mistyped if one.violations] == [
        ("{meter}: day -> reading", [201])
    ]


def test_cycles_and_row_indices_are_no_laws(tmp_path):
    hours = pl.datetime_range(datetime(2025, 1, 1), datetime(2025, 3, 1), "1h", eager=True)
    sun = np.random.default_rng(0).random(len(hours)) + hours.dt.hour().to_numpy()
    frame = pl.DataFrame({"": range(len(hours)), "seen": hours, "sun": sun, "hour": hours.dt.hour()})
    (tmp_path / "sun.csv").write_text(frame.write_csv().removeprefix('""'))
    assert [*conditions(tmp_path / "sun.csv")] == ["seen = previous(seen) + interval 1 hour order by seen"]
    assert not any("column_1" in one.rule for one in dodo.suggest(tmp_path / "sun.csv"))


def test_a_balance_in_a_file_of_transactions():
    chance = np.random.default_rng(0)
    amount, is_credit = chance.integers(1, 900, 2000), chance.random(2000) < 0.5
    frame = pl.DataFrame(
        {
            "account": chance.choice([*"abcdefg"], 2000),
            "credit": amount * is_credit,
            "debit": amount * ~is_credit,
        }
    ).with_columns(balance=(pl.col("credit") - pl.col("debit")).cum_sum().over("account"))
    assert [*conditions(frame)] == ["{account}: balance = previous(balance) + credit - debit order by #row"]


def test_a_rule_that_would_fail_many_days_only_warns():
    frame = feed()
    for rows, warns in (([100], False), (range(7, len(frame), 17), True)):
        found = conditions(frame.with_columns(frame["used"].clone().scatter(rows, 77)))
        assert [rule.endswith(" warn") for rule in found if "+ used" in rule] == [warns]


def test_a_gate_for_a_real_feed_notices_each_damage(public_tables, tmp_path):
    from benchmarks import dirty_data
    from dodo.rules.parser import parse_rule

    (whole, history), path, day = dirty_data.italy(), tmp_path / "feed.rules", date(2020, 11, 2)
    rules = dirty_data.parsed(dodo.suggest(history, output=path))
    assert {dirty_data.verdict(parse_rule(law), rules) for law in dirty_data.ITALY_LAWS} == {"listed"}
    assert dirty_data.check_day(whole, path, day)
    assert not any(dirty_data.check_day(table, path, day) for _, table in dirty_data.damaged_days(whole, day))


def test_a_batch_without_its_history_is_refused_with_the_remedy():
    with pytest.raises(dodo.InputError, match="together with its history, and name it with new="):
        dodo.check(feed().tail(METERS), dodo.suggest(feed()))
