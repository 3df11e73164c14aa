"""`within` and `new` are held to brute force here."""

import random
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import combinations

import definitions
import polars as pl
import pytest
from samples import frame_of, partners, random_rows, random_rule, rule_text

import dodo

# Each turns a small integer into a value, and into the amount that so many steps are.
SCALES = {
    "integer": (lambda n: n, str),
    "huge integer": (lambda n: 2**62 + n, str),
    "tenths": (lambda n: n / 10, lambda n: str(Decimal(n) / 10)),
    "tiny float": (lambda n: float(f"{n}e-14"), lambda n: f"{Decimal(n).scaleb(-14):f}"),
    "decimal": (lambda n: Decimal(n).scaleb(-3), lambda n: str(Decimal(n).scaleb(-3))),
    "timestamp": (lambda n: datetime(2025, 1, 1) + timedelta(minutes=n), lambda n: f"{n} minutes"),
    "date as text": (lambda n: f"2025-03-{n + 10}", lambda n: f"{24 * n} hours"),
}


def too_far(earlier, later, amount, descending, nulls_first):
    if earlier is None or later is None:
        return (earlier is None) != (later is None) and (later is None) == nulls_first
    return (later - earlier if descending else earlier - later) > amount


def fewest(conflicts):
    return next(count for count in range(99) if definitions.can_resolve(conflicts, count))


def assert_resolves(result, conflicts, count):
    (check,) = result
    gone = {row - 1 for row in check.rows}
    assert check.violations == len(gone) == count
    assert all(gone & {*pair} for pair in conflicts)
    assert all(
        {row, partner} in map(set, conflicts) and partner not in gone
        for row, partner in zip(sorted(gone), partners(result), strict=False)
    )


@pytest.mark.exactness
@pytest.mark.parametrize("scale", SCALES)
def test_within_finds_the_fewest_rows(scale):
    value, written = SCALES[scale]
    for seed in range(60):
        chance = random.Random(f"{scale} {seed}")
        rows = [
            (chance.randrange(2), chance.randrange(6), chance.choice([*range(9), *[None] * (seed % 3)]))
            for _ in range(chance.randint(2, 11))
        ]
        amount, relation, has_groups = chance.randrange(5), chance.choice(["->", "~"]), chance.random() < 0.5
        descending, nulls_first = chance.random() < 0.5, chance.random() < 0.5
        conflicts = [
            (i, j)
            for i, (g, x, y) in enumerate(rows)
            for j, (h, later_x, later_y) in enumerate(rows)
            if (g == h or not has_groups) and (x < later_x or (x == later_x and relation == "->"))
            if too_far(y, later_y, amount, descending, nulls_first)
        ]
        texts = [[g, x, None if y is None else value(y)] for g, x, y in rows]
        frame = pl.DataFrame(texts, ["g", "x", "y"], orient="row")
        rule = f"{'{g}: ' * has_groups}x {relation} y{' desc' * descending} nulls "
        rule += f"{'first' if nulls_first else 'last'} within {written(amount)}"
        result = dodo.check(frame, rule, type={"y": "date"} if scale == "date as text" else None)
        assert_resolves(result, conflicts, fewest(conflicts))


@pytest.mark.exactness
def test_only_new_rows_are_blamed_and_they_are_the_fewest():
    for seed in range(60):
        chance, rows = random.Random(seed), random_rows(seed, most_rows=11)
        rule, is_new = random_rule(chance, len(rows[0])), [chance.random() < 0.5 for _ in rows]
        if all(is_new) or not any(is_new):
            continue
        frame, text = frame_of(rows).with_columns(new=pl.Series(is_new)), rule_text(*rule)
        history = [row for row, new in enumerate(is_new) if not new]
        aside = {history[row - 1] for row in dodo.check(frame.filter(~pl.col("new")), text)[0].rows}
        conflicts = [
            (i, j)
            for i, j in combinations(sorted({*range(len(rows))} - aside), 2)
            if definitions.conflict(*rule, rows[i], rows[j])
        ]
        forced = {
            row for pair in conflicts if not all(is_new[at] for at in pair) for row in pair if is_new[row]
        }
        result = dodo.check(frame, text, new="new")
        assert all(is_new[row - 1] for row in result[0].rows) and result[0].compared == sum(is_new)
        assert_resolves(
            result, conflicts, len(forced) + fewest([one for one in conflicts if not forced & {*one}])
        )


def test_a_batch_in_the_wrong_unit_is_blamed_however_large_it_is():
    frame = pl.DataFrame({"day": range(1, 11), "meter": [5000, 9999999, 5200, 5300, 6, 7, 8, 9, 10, 11]})
    assert dodo.check(frame, "day -> meter", where="day > 4")
    assert dodo.check(frame, "day -> meter")[0].rows == [1, 2, 3, 4]
    for rule in ("day -> meter", "day -> meter within 100", "day -> meter except 90%"):
        result = dodo.check(frame, rule, new="day > 4")
        assert (result.holds, result[0].rows) == (False, [5, 6, 7, 8, 9, 10])
        assert "in 6 new rows" in str(result) and "1 violation of the history set aside" in str(result)


def test_new_rows_of_keys_comparisons_and_many_rules():
    frame = pl.DataFrame({"id": [1, 2, 2, 1, 3], "low": [0, 9, 0, 0, 9], "new": [1, 0, 0, 0, 1]})
    result = dodo.check(frame, "unique(id)", "low <= id", *["id -> low"] * 20, new="new = 1")
    assert [check.rows for check in result] == [[1], [5], *[[]] * 20]
    assert partners(result) == [3]


def test_the_report_has_the_largest_step_back(command, file):
    times = ["10:00", "10:09", "10:02", "10:10", "10:08"]
    log = file("time,n\n" + "".join(f"2025-01-01 {time},{n / 4}\n" for n, time in enumerate(times)))
    ran = command(
        "check", log, "#row -> time within 7 minutes", "#row -> n within 1", "#row -> n desc within 1"
    )
    assert (ran.code, ran.out.splitlines()[:3]) == (0, [
        "ok    #row -> time within 7 minutes  (5 rows; the largest step back is 7 minutes, at row 3)",
        "ok    #row -> n within 1  (5 rows; no value steps back)",
        "ok    #row -> n desc within 1  (5 rows; the largest step back is 1, at row 5)",
    ])  # fmt: skip
    assert command("check", log, "#row -> time within 419 seconds").code == 1


def test_infinity_is_further_than_any_amount():
    frame = pl.DataFrame({"y": [float("-inf"), 1.0, float("inf"), 0.5, 0.7, float("inf")]})
    assert dodo.check(frame, "#row -> y within 1")[0].rows == [3]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("n -> day within 5", "needs a unit"),
        ("day -> n within 5 days", "takes no unit"),
        ("n -> word within 5", "needs numbers or times"),
        ("n <-> day within 5 days", "with -> and ~ only"),
        ("word -> n, day within 5", "one column"),
        ("n -> day within 5 weeks", "expected seconds"),
        ("n -> n within 5 within 6", "only once"),
    ],
)
def test_a_rule_that_cannot_be_measured_is_refused(rule, message):
    with pytest.raises(dodo.InputError, match=message):
        dodo.check(pl.DataFrame({"n": [1], "day": [datetime(2025, 1, 1)], "word": ["a"]}), rule)


def test_within_is_a_name_where_a_name_can_stand():
    frame = pl.DataFrame({"within": [1, 2], "days": [2, 1]})
    rule = "days -> within except 0 rows WITHIN 1 skip nulls"
    assert dodo.check(frame, rule)[0].rule == "days -> within within 1 skip nulls except 0 rows"
