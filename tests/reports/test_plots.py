"""Each plot is read as a person would: by where the browser puts its marks between the labels of its ticks."""

# ruff: noqa: F811 (fixtures are imported)
import random
import re
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from browser import browser, laws_of, opened  # noqa: F401

import dodo
from dodo.rules.parser import parse_rule
from dodo.tables.table import ranked_table

pytestmark = pytest.mark.slow
_READ = r"""svg => {
    const onScreen = ({x, y}) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM());
    const pair = point => [onScreen(point).x, onScreen(point).y];
    const points = path => [...path.getAttribute("d").matchAll(/([ML])([\d.]+) ([\d.]+)/g)]
        .map(([, how, x, y]) => [...pair({x, y}), how]);
    const share = tick => parseFloat(tick.style.getPropertyValue("--at")) / 100;
    const ticks = (side, place) => [...svg.parentElement.querySelectorAll(`.ticks.${side} span`)]
        .map(one => [place(one.getBoundingClientRect(), share(one)), one.textContent]);
    const marks = kind => [...svg.querySelectorAll(`path.${kind}`)];
    const titled = kind =>
        Object.fromEntries(marks(kind).map(one => [one.textContent.slice(4), points(one)[0]]));
    return {
        across: ticks("across", (box, at) => box.left + at * box.width),
        up: ticks("up", box => (box.top + box.bottom) / 2),
        dots: marks("dots").map(points), lines: marks("steps").map(points),
        bad: titled("bad"), partner: titled("partner"),
        equal: marks("equal").map(one => [0, one.getTotalLength()].map(at => pair(one.getPointAtLength(at)))),
    };
}"""
PIXELS = 1.5


class Picture:
    def __init__(self, page):
        vars(self).update(page.locator("svg").evaluate(_READ))
        self.caption, self.titles = page.inner_text("figcaption"), page.locator(".axis").all_inner_texts()

    def pixels(self, xs, ys):
        """Where values belong, going by the first and the last tick. Every other tick must agree with those."""
        places = []
        for ticks, values in ((self.across, xs), (self.up, ys)):
            pixels, labels = [one for one, _ in ticks], [number(label) for _, label in ticks]
            slope = (pixels[-1] - pixels[0]) / (labels[-1] - labels[0])
            assert np.allclose(pixels[0] + slope * (np.array(labels) - labels[0]), pixels, atol=PIXELS)
            places.append(pixels[0] + slope * (np.array(values, float) - labels[0]))
        return np.stack(places, axis=1)

    def require(self, xs, ys, violations):
        """Hold each mark to the values of the rows, which count from 1."""
        places = self.pixels(xs, ys)
        assert "not to scale" not in " ".join(self.titles) and {*map(int, self.bad)} <= {*violations}
        for row, point in (self.bad | self.partner).items():
            assert np.allclose(places[int(row) - 1], point[:2], atol=PIXELS), row
        good = np.delete(places, np.array(violations, int) - 1, axis=0)
        for point in (dots := [point for group in self.dots for point in group]):
            assert np.nanmin(np.abs(good - point[:2]).max(axis=1)) < PIXELS
        assert len(dots) > 5


def number(label):
    return date.fromisoformat(label).toordinal() if re.fullmatch(r"\d{4}-\d\d-\d\d", label) else float(label)


@pytest.fixture(params=["suggest", "check"])
def drawn(request, opened):
    """Returns the picture of one rule on either page, and the rule's violations."""

    def drawn(frame, rule):
        result = dodo.check(dodo.read_table(frame), rule)
        return Picture(opened(result if request.param == "check" else laws_of(frame, rule))), result[0].rows

    return drawn


def test_a_plot_of_groups_has_only_their_bad_rows_and_says_so(drawn):
    rows = np.arange(3000)
    group, a = rows // 50, rows % 50 * 3
    b = np.where(rows % 25 == 7, 0, 900 + 10 * group - 2 * a)
    picture, violations = drawn(pl.DataFrame({"g": group, "a": a, "b": b}), "{g}: a ~ b desc")
    picture.require(a, b, violations)
    assert [*map(int, picture.bad)] == [row for row in violations if row <= 200] and len(picture.dots) == 4
    assert "in 4 of 60 groups, with 8 of the 120 bad rows. 112 are in other groups" in picture.caption


def test_compared_columns_share_their_ticks_and_the_diagonal_is_where_they_are_equal(drawn):
    random = np.random.default_rng(0)
    low = random.integers(-10, 70, 3000)
    high = np.where(np.arange(3000) % 11 == 5, low - 9, low + random.integers(20, 40, 3000))
    picture, violations = drawn(pl.DataFrame({"low": low, "high": high}), "low <= high")
    picture.require(low, high, violations)
    assert [label for _, label in picture.across] == [label for _, label in picture.up]
    ends = [min(low.min(), high[np.array([*map(int, picture.bad)]) - 1].min()), high.max()]
    assert np.allclose(picture.pixels(ends, ends), picture.equal[0], atol=PIXELS)
    assert len(picture.bad) == 200 and f"200 of the {len(violations)} bad rows" in picture.caption
    assert {violations[0], violations[-1]} <= {*map(int, picture.bad)}


def test_the_bad_rows_of_the_history_are_not_drawn_as_good_ones(opened):
    day = np.arange(300)
    net = np.where(day == 5, 10**6, day * 3)
    frame = pl.DataFrame({"day": day, "net": net, "gross": day * 3 + 200 * (day == 299)})
    page = opened(dodo.check(frame, "gross = net", new="day = 299"))
    (picture := Picture(page)).require(net, frame["gross"], [6, 300])
    assert [*picture.bad] == ["300"] and "day = 299" in page.inner_text("body")


def test_rare_values_and_extremes_are_kept(drawn):
    a = np.arange(50_000)
    b = np.select([a == 0, a == 49_999, a == 9], [0, 2, 2], 1)
    picture, violations = drawn(pl.DataFrame({"a": a, "b": b}), "a ~ b")
    picture.require(a, b, violations)
    assert [label for _, label in picture.up] == ["0", "1", "2"]
    assert (picture.across[0][1], picture.across[-1][1]) == ("0", "49999")


@pytest.mark.parametrize("miss", [400, 1])
def test_a_formula_shows_its_two_sides_or_their_difference_if_that_is_small(miss, drawn):
    net, tax = np.random.default_rng(0).integers(0, 900, (2, 1000))
    total = net + tax + miss * (np.arange(1000) % 100 == 3)
    picture, violations = drawn(pl.DataFrame({"net": net, "tax": tax, "total": total}), "total = net + tax")
    picture.require(net + tax, total - (net + tax) * (miss == 1), violations)
    assert picture.titles == ["↑ total - (net + tax)" if miss == 1 else "↑ total", "→ net + tax"]
    assert len(picture.bad) == 10


def test_a_count_is_plotted_beside_its_limit(drawn):
    day = np.delete(np.arange(600) // 6, [7, 300, 301])
    picture, violations = drawn(pl.DataFrame({"day": day}), "{day}: count(*) = 6")
    picture.require(day, np.bincount(day)[day], violations)
    assert np.allclose(picture.pixels([0, 99], [6, 6]), picture.equal[0], atol=PIXELS) and len(picture.bad) == 9


def test_a_counter_is_a_line_of_consecutive_rows_that_stops_at_its_fall(drawn):
    day = np.arange(1000)
    count = 3 * day - 90 * (day >= 500)
    frame = pl.DataFrame({"day": day, "count": count}).reverse()
    picture, violations = drawn(frame, "count >= previous(count) order by day")
    picture.require(frame["day"], frame["count"], violations)
    assert ([*picture.bad], [*picture.partner]) == (["500"], ["501"])
    (line,) = picture.lines
    assert np.allclose([point[:2] for point in line], picture.pixels(day[450:550], count[450:550]), atol=PIXELS)
    assert [place for place, point in enumerate(line) if point[2] == "M"] == [0, 50]


def test_a_gap_in_the_days_is_a_gap_in_the_line_of_its_group(drawn):
    days = [date(2025, 1, 1) + timedelta(one) for one in range(60)]
    rows = [(shop, day) for day in days for shop in "AB" if not (shop == "B" and days[20] <= day <= days[24])]
    frame = pl.DataFrame(rows, ["shop", "day"], orient="row")
    picture, (violation,) = drawn(frame, "{shop}: day = previous(day) + 1 order by day")
    (first, start), *_, (last, end) = picture.across
    day_width = (last - first) / (number(end) - number(start))
    heights = {label: pixel for pixel, label in picture.up}
    assert np.allclose(picture.bad[str(violation)][:2], [first + 25 * day_width, heights["B"]], atol=PIXELS)
    for line, shop in zip(picture.lines, "BA", strict=True):
        assert np.allclose([y for _, y, _ in line], heights[shop], atol=PIXELS)
        steps = [(round((b[0] - a[0]) / day_width), b[2]) for a, b in pairwise(line)]
        assert {*steps} == {(1, "L"), *([(6, "M")] if shop == "B" else [])}


def test_an_outlier_turns_the_scale_into_an_order_and_the_ticks_stay_true(drawn):
    b = np.where(np.arange(99) == 30, 10**9, np.arange(99) ** 2)
    picture, _ = drawn(pl.DataFrame({"a": range(99), "b": b}), "a -> b")
    assert "not to scale" in picture.titles[0] and "not to scale" not in picture.titles[1]
    points = sorted([*picture.dots[0], picture.bad["31"]])
    for pixel, label in picture.up:
        assert abs(points[b.tolist().index(int(label))][1] - pixel) < PIXELS


@pytest.mark.parametrize("rule", ["{a}: b ~ c desc", "a, b -> c", "b <-> c", "{a}: [] -> b", "unique(a, b)"])
def test_a_row_conflicts_with_those_that_break_the_rule_when_alone_with_it(rule):
    chance = random.Random(0)
    frame = pl.DataFrame({name: chance.choices(range(3), k=14) for name in "abc"})
    rows = np.arange(14)
    found = parse_rule(rule).body.conflict_counts(ranked_table(dodo.read_table(frame)), rows, [0, 5])
    pairs = [
        [not dodo.check(frame[[one, other]], rule) for other in range(14) if other != one] for one in (0, 5)
    ]
    assert found == [*map(sum, pairs)]
