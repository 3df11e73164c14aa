from itertools import combinations, product

import numpy as np
import polars as pl
import pytest

import dodo
from dodo.rules.parser import parse_rule


def rules_of(frame, **options):
    """Return the suggestions without those about nulls and signs, once `check` has given the same verdicts."""
    found = dodo.suggest(frame, **options)
    if found:
        checks = dodo.check(frame, found)
        assert [(True, one.compared, one.rows) for one in found] == [
            (c.holds, c.compared, c.rows) for c in checks
        ]
    return [one for one in found if one.expected]


def spoiled(values, share, chance):
    values, rows = values.copy(), chance.choice(len(values), int(share * len(values)), replace=False)
    values[rows] += chance.integers(5, 500, len(rows))
    return values, sorted((rows + 1).tolist())


def every_sum(columns):
    """The slow twin: each choice of signs whose sum is 0 in nine rows of ten."""
    return [
        signs
        for signs in product((-1, 0, 1), repeat=len(columns))
        if any(signs) and (np.dot(signs, columns) == 0).mean() >= 0.9
    ]


def every_product(columns):
    return {
        frozenset((result, *factors))
        for result in range(len(columns))
        for factors in combinations({*range(len(columns))} - {result}, 2)
        if (columns[result] == columns[factors[0]] * columns[factors[1]]).mean() >= 0.9
    }


@pytest.mark.parametrize("seed", range(12))
def test_the_formulas_are_those_that_brute_force_finds(seed):
    chance = np.random.default_rng(seed)
    columns = [*chance.integers(2, 900, (4, 600))]
    columns.append(columns[0] * columns[1])
    for _ in range(2):
        terms = chance.choice(len(columns), chance.integers(2, 5), replace=False)
        columns.append(sum(chance.choice([1, 1, -1]) * columns[one] for one in terms))
    columns[-1] = spoiled(columns[-1], (0, 0.01, 0.04)[seed % 3], chance)[0]
    columns = chance.permutation(columns)
    bodies = [
        parse_rule(one.rule).body for one in rules_of(pl.DataFrame({f"c{n}": c for n, c in enumerate(columns)}))
    ]
    texts = [str(body) for body in bodies if " = " in str(body)]

    def signs_in(text):
        left, right = text.split(" = ")
        units = {f"c{n}": unit for n, unit in enumerate(np.eye(len(columns), dtype=int))}
        return tuple(eval(left, units) - eval(right, units))

    sums, wanted = [signs_in(text) for text in texts if "*" not in text and "/" not in text], every_sum(columns)
    assert {*sums} <= {*wanted}
    assert len(sums) == np.linalg.matrix_rank(sums) == np.linalg.matrix_rank(wanted)
    products = {frozenset(int(word[1:]) for word in text.split()[::2]) for text in texts if "*" in text}
    assert products == every_product(columns)


@pytest.mark.parametrize("share", [0, 0.03, 0.08])
def test_a_rounded_product_replaces_its_fragments_and_blames_its_bad_rows(share, tmp_path):
    chance = np.random.default_rng(0)
    price, kilograms = chance.integers(100, 140, 3000) / 100, chance.integers(1000, 9000, 3000) / 1000
    total, rows = spoiled((price * kilograms).round(2), share, chance)
    frame = pl.DataFrame({"price": price, "kilograms": kilograms, "total": total.round(2)})
    frame.write_csv(tmp_path / "sales.csv")
    for source in (frame, tmp_path / "sales.csv"):
        (found,) = rules_of(source)
        assert (found.rule.partition(" except")[0], found.rows) == (
            "total = price * kilograms within 0.005",
            rows,
        )


def test_a_seldom_term_a_constant_and_a_quotient():
    chance = np.random.default_rng(0)
    fare, tip, sold, stock = chance.integers(100, 5000, (4, 2000))
    toll, yes = 576 * (chance.random(2000) < 0.01), chance.integers(0, 50, (2, 2000))
    frame = pl.DataFrame(
        {"fare": fare, "tip": tip, "toll": toll, "total": fare + tip + toll, "sold": sold, "stock": stock}
        | {"rate": (100 * sold / stock).round(1), "aye": yes[0], "nay": yes[1], "blank": 100 - yes.sum(axis=0)}
    )
    assert {one.rule for one in rules_of(frame) if " = " in one.rule} == {
        "total = fare + tip + toll",
        "rate = 100 * sold / stock within 0.05",
        "aye + nay + blank = 100",
    }
    assert "fare >= 0 and tip >= 0 and toll >= 0" in dodo.suggest(frame)


def test_rounded_terms_may_miss_by_a_last_digit():
    parts = np.random.default_rng(0).random((2, 500)) * 90
    frame = pl.DataFrame({"a": parts[0].round(1), "b": parts[1].round(1), "both": parts.sum(axis=0).round(1)})
    assert [one.rule for one in rules_of(frame)] == ["both = a + b within 0.1"]


@pytest.mark.parametrize("rate", [1.19, 0.085, 1000, 0.45359])
def test_a_constant_factor(rate):
    chance = np.random.default_rng(0)
    net = chance.integers(100, 90_000, 1000) / 100
    gross, rows = spoiled((net * rate).round(2), 0.02, chance)
    (found,) = rules_of(pl.DataFrame({"net": net, "gross": gross.round(2)}))
    assert (found.rule.startswith(f"gross = net * {rate} within "), found.rows) == (True, rows)


def test_a_total_with_more_digits_than_its_rounded_terms():
    chance = np.random.default_rng(0)
    parts = chance.integers(0, 90_000, (2, 2000)) / 100
    total = (parts.sum(axis=0) + (chance.random(2000) < 0.2) * chance.integers(-4000, 4000, 2000) / 1e6).round(
        6
    )
    frame = pl.DataFrame({"principal": parts[0], "interest": parts[1], "paid": total})
    assert [one.rule for one in rules_of(frame)] == ["paid = principal + interest within 0.005"]


def test_a_coarse_column_is_no_multiple_of_a_fine_one():
    hour, minute = np.random.default_rng(0).integers([[5], [0]], [[24], [60]], (2, 3000))
    assert [one.rule for one in rules_of(pl.DataFrame({"clock": 100 * hour + minute, "hour": hour}))] == [
        "clock -> hour"
    ]


def test_a_copy_is_said_once():
    volume = np.random.default_rng(0).integers(0, 10**6, 400) * 1.0
    assert [one.rule for one in rules_of(pl.DataFrame({"volume": volume, "again": volume}))] == [
        "again = volume"
    ]


def test_a_formula_with_too_many_bad_rows_is_named_and_not_listed():
    chance = np.random.default_rng(0)
    net, tax = chance.integers(0, 9000, (2, 2000))
    found = dodo.suggest(pl.DataFrame({"net": net, "tax": tax, "total": spoiled(net + tax, 0.15, chance)[0]}))
    assert not any(" = " in one.rule for one in found)
    assert "too many rows break them\n  total = net + tax   (about 15% of rows break it)" in str(found)


@pytest.mark.parametrize("extreme", [float("inf"), float("nan"), 1e308, 5e-324, None])
def test_extreme_values_end_in_rules_that_pass(extreme):
    net, tax = np.random.default_rng(0).integers(0, 9000, (2, 300)) / 4
    frame = pl.DataFrame({"net": [extreme, *net[1:]], "tax": tax, "total": net + tax})
    assert any(one.rule.startswith("total = net + tax") for one in rules_of(frame))


def test_a_formula_that_cannot_be_evaluated_ends_no_run(tmp_path):
    net, tax = np.random.default_rng(0).integers(1, 900, (2, 300))
    frame = pl.DataFrame({"net": [2**63 - 1, *net[1:].tolist()], "tax": tax, "total": net + tax})
    frame.with_columns(huge=pl.format("{}" + "0" * 400, "tax")).write_csv(tmp_path / "sales.csv")
    assert "tax <-> huge" in [one.rule for one in rules_of(tmp_path / "sales.csv")]
