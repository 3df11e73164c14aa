import random
import shutil

import polars as pl
import pytest
from conftest import require
from playwright.sync_api import sync_playwright

import dodo

pytestmark = pytest.mark.slow
SCRIPT = "<script>alert(1)</script>"
FRAME = pl.DataFrame(
    {
        SCRIPT: range(300),
        "$x^$ & 日本\x00": [n // 4 for n in range(300)],
        "week": [0 if n == 200 else n // 28 for n in range(300)],
        "</svg><img src=x>": [f"</text><b>{299 - n:03}" for n in range(300)],
        "van": [n % 3 for n in range(300)],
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


@pytest.mark.parametrize("options", [{}, {"error": 0.01}, {"algorithm": "ocd"}], ids=str)
def test_the_page_in_a_browser(options, browser, tmp_path):
    result = dodo.discover(FRAME, output=(path := tmp_path / "report.html"), **options)
    page, events = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, events.append)
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())

    assert (page.locator("script").count(), page.locator("img, b").count()) == (1, 0)
    assert page.locator("body > svg").count() == 2
    assert SCRIPT in page.locator("svg text").all_text_contents()
    assert (page.locator("#violations use").count() > 0) == ("error" in options)
    assert page.locator("#rules li").count() == len(result)
    page.fill("#search", "WEEK <script>")
    matching = [str(one) for one in result if "week" in str(one) and SCRIPT in str(one)]
    assert [text.split("  --")[0] for text in page.locator("#rules li").all_text_contents()] == matching
    page.fill("#search", "")
    assert page.locator("#rules li").count() == len(result) > len(matching)
    assert events == [path.as_uri()]


def test_the_page_of_a_huge_result_is_small_and_says_what_it_left_out(tmp_path):
    chance = random.Random(0)
    columns = {
        f"{c}{'<é>' * 400}": sorted(chance.choices(range(30), k=25))
        if c % 2
        else [n // (1 + c // 8) for n in range(25)]
        for c in range(160)
    }
    dodo.discover(pl.DataFrame(columns), max_context=1, output=(path := tmp_path / "report.html"))
    assert path.stat().st_size < 5_000_000
    assert path.read_text().count("Left out") >= 2


@pytest.mark.parametrize("algorithm", ["complete", "ocd"])
def test_the_page_of_a_table_with_no_rules(algorithm, tmp_path):
    dodo.discover(pl.DataFrame({"a": [1, 2]}), algorithm=algorithm, output=tmp_path / "report.html")
    assert "All 0 rules" in (tmp_path / "report.html").read_text()


def test_a_notebook_shows_the_summary():
    shown = dodo.discover(FRAME)._repr_html_()
    assert ("Which column orders which" in shown, SCRIPT in shown) == (True, False)
