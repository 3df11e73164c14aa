import random
import shutil
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from conftest import require
from playwright.sync_api import sync_playwright
from samples import endless_frame

import dodo
from dodo.findings.facts import KeyFact
from dodo.findings.short_list import Laws, checked
from dodo.reports.html import rule_list
from dodo.reports.html.page import suggestions_page
from dodo.rules.parser import parse_rule

pytestmark = pytest.mark.slow
SCRIPT = "<script>alert(1)</script>"
FRAME = pl.DataFrame(
    {
        SCRIPT: range(300),
        "$x^$ & 日本\x00": [n // 4 for n in range(300)],
        "week": [0 if n == 200 else n // 28 for n in range(300)],
        "</svg><img src=x>": [f"</text><b>{299 - n:03}" for n in range(300)],
        "van": [n % 3 for n in range(300)],
        "week day": [n // 4 % 7 for n in range(300)],
    }
)


@pytest.fixture(scope="module")
def browser():
    require(program := shutil.which("chromium"), "Chromium is not installed")
    with sync_playwright() as playwright:
        quiet = [
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-quic",
        ]
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report on some results or laws, which must log nothing and load nothing but local pages."""
    events, pages = [], []

    def opened(found, **device):
        path = tmp_path / "report.html"
        if isinstance(found, Laws):
            path.write_text(suggestions_page(found), "utf-8")
        else:
            found.write(path)
        assert path.stat().st_size < 5_000_000
        pages.append(page := browser.new_page(**device))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.on("request", lambda request: request.url.endswith(".html") or events.append(request.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert events == []


def laws_of(frame, *rules):
    table = dodo.suggest(frame, max_context=0)._laws.table
    fact = KeyFact((0,), violations=1, expected=100)
    return Laws(table, [checked(table, parse_rule(rule), fact) for rule in rules], [], 2)


def search(page, query):
    page.fill("#search", query)
    return page.locator("#rules code").all_text_contents()


@pytest.mark.parametrize("options", [None, {}, {"error": 0.01}, {"algorithm": "ocd"}], ids=str)
def test_the_page_in_a_browser(options, opened):
    page = opened(dodo.suggest(FRAME) if options is None else dodo.discover(FRAME, **options))
    assert (page.locator("script").count(), page.locator("img, b").count()) == (1, 0)
    assert SCRIPT in page.locator("h3 var").all_text_contents()
    headlines = page.locator("article code").all_text_contents()
    assert page.locator("article svg").count() == sum("is not null" not in rule for rule in headlines) > 1
    assert ("201" in page.locator("tr.bad th").all_text_contents()) == (options is None or "error" in options)
    for rule in headlines:
        assert any(rule.startswith(found) for found in search(page, rule)), rule
    assert {"a ~ b", "[] -> b"} <= set(page.locator("dt").all_text_contents())
    assert ("dodo suggest" if options is None else "dodo discover") in page.inner_text("#settings")


def test_the_search_matches_whole_names_and_is_right_after_back(opened, tmp_path):
    page = opened(result := dodo.discover(FRAME))
    everything = search(page, "")
    assert set(map(str, result)) <= set(everything)
    assert search(page, "wee") == []
    for query, name in (("WEEK", "week"), ("week day", "week day"), ('"week day"', "week day")):
        matching = [rule for rule in everything if name in parse_rule(rule).columns]
        assert search(page, query) == matching != []
    assert page.inner_text("#matches") == f"{len(matching)} of the {len(everything)} rules listed here match."

    (other := tmp_path / "other.html").write_text("<link rel=icon href=data:,>")
    page.goto(other.as_uri())
    page.go_back()
    page.wait_for_selector("#matches:not(:empty)")
    assert page.input_value("#search") == '"week day"'
    assert page.locator("#rules code").all_text_contents() == matching


def test_the_search_says_what_it_cannot_count(opened, monkeypatch):
    monkeypatch.setattr(rule_list, "_RULES", 5)
    page = opened(result := dodo.discover(FRAME))
    search(page, "van")
    assert f"The {len(result) - 5} left out cannot be searched" in page.inner_text("#matches")


@pytest.mark.parametrize("rule", ["{group}: [] -> b", "{group}: a ~ c skip nulls", "unique(d)", "a <= d"])
@pytest.mark.parametrize("step", [97, 11])
def test_bad_rows_are_plotted_with_their_partners_and_cuts_are_stated(rule, step, opened):
    rows = range(3000)
    frame = pl.DataFrame(
        {
            "group": [n // 50 for n in rows],
            "a": rows,
            "b": [-n if n % step == 5 else n // 50 for n in rows],
            "c": [-n if n % step == 5 else None if n % step == 7 else n for n in rows],
            "d": [n - 1 if n % step == 5 else n for n in rows],
        }
    )
    page = opened(laws_of(frame, rule))
    (check,) = dodo.check(frame, rule)
    assert page.locator("path.bad").all_text_contents() == [f"row {row}" for row in check.rows[:200]]
    assert page.locator("tr.bad th").all_text_contents() == [*map(str, check.rows[:50])]
    partners = {f"row {text.split()[-1]}" for text in page.locator("tr.partner th").all_text_contents()}
    assert bool(partners) == ("<=" not in rule)
    assert partners <= set(page.locator("path.partner").all_text_contents())
    card = page.inner_text("article")
    assert (f"first 200 of the {check.violations} bad rows" in card) == (step == 11)
    assert (f"Left out: {check.violations - 50} further" in card) == (step == 11)


def test_long_names_and_timestamps_are_whole_and_readable_on_a_dark_phone(opened):
    names = [f"{'a_long_name_' * 4}{n}{'_that_goes_on' * 4}" for n in range(3)]
    times = [datetime(2026, 1, 1) + timedelta(seconds=n) for n in range(300)]
    frame = pl.DataFrame(dict(zip(names, [times, FRAME["week"], [n // 100 for n in range(300)]], strict=True)))
    page = opened(dodo.suggest(frame), viewport={"width": 360, "height": 740}, color_scheme="dark")
    axes = " ".join(page.locator(".axis").all_text_contents())
    assert all(words in axes for words in [*names, "2026-01-01 00:00:00", "2026-01-01 00:04:59"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    sizes = "all => all.map(one => parseFloat(getComputedStyle(one).fontSize))"
    assert min(page.eval_on_selector_all("body *", sizes)) >= 12
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 30)"


def test_values_that_were_not_kept_are_shown_by_rank(opened):
    laws = laws_of(FRAME, f'"{SCRIPT}" -> week')
    page = opened(replace(laws, table=replace(laws.table, values=(None,) * FRAME.width)))
    assert page.locator("tr.bad td").all_text_contents() == ["rank 200", "rank 0"]


def test_a_stopped_search_claims_nothing(opened):
    stopped = replace(laws_of(FRAME), stopped=True, searched_up_to=-1)
    for found in (dodo.discover(endless_frame(), time_limit=0.2), stopped):
        lead = opened(found).inner_text("#lead")
        assert ("may still have some" in lead, "none found" in lead) == (True, False)


def test_the_page_of_a_huge_result_is_small_and_says_what_it_left_out(tmp_path):
    chance = random.Random(0)
    columns = {
        f"{c}{'<é>' * 4000}": sorted(chance.choices(range(30), k=100))
        if c % 2
        else [n // (1 + c // 8) for n in range(100)]
        for c in range(60)
    }
    dodo.discover(pl.DataFrame(columns), max_context=1, output=(path := tmp_path / "report.html"))
    assert path.stat().st_size < 5_000_000
    assert path.read_text().count("Left out") >= 3


@pytest.mark.parametrize("algorithm", ["complete", "ocd"])
def test_the_page_of_a_table_with_no_rules(algorithm, opened):
    page = opened(dodo.discover(pl.DataFrame({"a": [1, 2]}), algorithm=algorithm))
    assert "found 0 rules in all" in page.inner_text("#lead")


def test_a_notebook_shows_the_summary():
    shown = dodo.discover(FRAME)._repr_html_()
    assert ("Which column orders which" in shown, SCRIPT in shown) == (True, False)


def test_the_page_of_a_feed_has_its_wrong_cells_and_conditions(tmp_path):
    net, tax = np.random.default_rng(0).integers(0, 900, (2, 400))
    frame = pl.DataFrame(
        {"day": range(400), "<net>": net, "tax": tax, "total": net + tax, "so_far": net.cumsum()}
    )
    dodo.suggest(frame.with_columns(frame["total"].clone().scatter(7, -4)), output=tmp_path / "feed.html")
    page = (tmp_path / "feed.html").read_text()
    assert f"<tr><th>8</th><td><var>total</var></td><td>-4</td><td>{net[7] + tax[7]}</td>" in page
    assert ("previous(so_far) + &quot;&lt;net&gt;&quot;" in page, "<net>" in page) == (True, False)
