# ruff: noqa: F811 (fixtures are imported)
import random
import re
import shlex
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import product

import numpy as np
import polars as pl
import pytest
from browser import browser, laws_of, opened  # noqa: F401
from postgresql_server import PASSWORD, postgresql  # noqa: F401
from samples import endless_frame

import dodo
from dodo.reports.html import rule_list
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


def search(page, query):
    page.fill("#search", query)
    return page.locator("#rules code").all_text_contents()


@pytest.mark.parametrize("options", [None, {}, {"error": 0.01}, {"algorithm": "ocd"}], ids=str)
def test_the_page_in_a_browser(options, opened):
    page = opened(dodo.suggest(FRAME) if options is None else dodo.discover(FRAME, **options))
    assert (page.locator("script").count(), page.locator("img, b").count()) == (1, 0)
    assert SCRIPT in page.locator("h3 var").all_text_contents()
    headlines = page.locator("article code").all_text_contents()
    drawn = [rule for rule in headlines if "is not null" not in rule and "unique" not in rule]
    assert page.locator("article figure").count() == len(drawn) > 0
    assert ("row 201" in page.locator("tr.bad th span").all_text_contents()) == (
        options is None or "error" in options
    )
    for rule in headlines:
        assert any(found.startswith(rule) for found in search(page, rule)), rule
    assert {"a ~ b", "[] -> b"} <= set(page.locator("dt").all_text_contents())
    assert ("dodo suggest" if options is None else "dodo discover") in page.inner_text("#settings")


def test_the_search_matches_as_one_types_and_is_right_after_back(opened, tmp_path):
    page = opened(result := dodo.discover(FRAME))
    assert page.locator("#search").bounding_box()["y"] < 300
    everything = search(page, "")
    assert set(map(str, result)) <= set(everything)
    assert page.inner_text("#found summary").startswith(f"{len(everything)} rules:")
    assert search(page, "eek") == []
    for query, start in (("WEE", "week"), ("week da", "week day"), ('"week day"', "week day")):
        matching = [
            rule for rule in everything if any(one.startswith(start) for one in parse_rule(rule).columns)
        ]
        assert search(page, query) == matching != []
    assert page.inner_text("#matches") == f"{len(matching)} of the {len(everything)} rules listed here match."

    (other := tmp_path / "other.html").write_text("<link rel=icon href=data:,>")
    page.goto(other.as_uri())
    page.go_back()
    page.wait_for_selector("#matches:not(:empty)")
    assert page.input_value("#search") == '"week day"'
    assert page.locator("#rules code").all_text_contents() == matching


def test_the_search_minds_the_direction(opened):
    rules = ["a -> b", "b -> c", "a <-> d", "{b}: a ~ e desc", "a <= d"]
    frame = pl.DataFrame({"a": range(9), "b": [0, 0, 1] + [2] * 6, "c": 0, "d": range(9), "e": range(9, 0, -1)})
    page = opened(laws_of(frame, *rules))
    for query, places in {
        "a -> b": [0], "b -> a": [], "-> b": [0], "b ->": [1], "d -> a": [2], "a -": [0, 2, 3, 4],
        "e ~ a desc": [3], "a ~ b desc": [], "{b}:": [3], "d >= a": [4], "d <= a": [],
    }.items():  # fmt: skip
        assert search(page, query) == [rules[place] for place in places], query


@pytest.mark.parametrize("error", [None, 0.01])
def test_a_copied_rule_passes_a_check(error, opened):
    found = dodo.suggest(FRAME) if error is None else dodo.discover(FRAME, error=error)
    page = opened(found, permissions=["clipboard-read", "clipboard-write"])
    assert dodo.check(FRAME, search(page, ""))
    rule = next(one for one in search(page, "week") if " except " in one)
    page.locator("#rules li", has_text=" except ").first.get_by_role("button").click()
    page.wait_for_selector("text=Copied")
    assert page.evaluate("navigator.clipboard.readText()") == rule


def test_the_search_says_what_it_cannot_count(opened, monkeypatch):
    monkeypatch.setattr(rule_list, "_RULES", 5)
    page = opened(dodo.discover(FRAME))
    count = len(search(page, ""))
    search(page, "van")
    assert f"of the {count} rules listed here" in page.inner_text("#matches")
    assert "others may match" in page.inner_text("#matches")
    assert page.inner_text("#found summary").startswith(f"{count} rules:")


def test_bad_rows_have_their_key_their_counts_and_their_numbering(opened, tmp_path):
    seats = [100] * 5 + [90] * 2 + [50, 51]
    pl.DataFrame({"tail": [f"N{n}" for n in range(9)], "model": [*"AAAAAAABB"], "seats": seats}).write_csv(
        tmp_path / "planes.csv"
    )
    page = opened(laws_of(tmp_path / "planes.csv", "{model}: [] -> seats"))
    lines = [" ".join(text.split()) for text in page.locator("tr.bad, tr.partner").all_inner_texts()]
    assert lines[:2] == [f"row {n} conflicts with 5 rows N{n - 1} A 90" for n in (6, 7)]
    assert re.fullmatch(r"such as row \d which conflicts with 2 N\d A 100", lines[2])
    assert "conflicts with 1 row; a tie" in lines[3] and len(lines) == 5
    assert "row 6 is line 7" in page.inner_text("article")
    groups = [" ".join(text.split()) for text in page.locator("table.groups tbody tr").all_inner_texts()]
    assert groups == ["A 100 5", "90 2", "B 50 1 a tie", "51 1 a tie"]


@pytest.mark.parametrize("name", ["suggest", "discover", "check"])
def test_a_page_names_files_and_rows_in_them_but_no_folder_and_its_hints_run(
    name, opened, command, tmp_path, monkeypatch
):
    (folder := tmp_path / "home" / "feed").mkdir(parents=True)
    rows = pl.int_range(6000, eager=True)
    frame = pl.DataFrame({"id": rows, "it's": (rows // 10).set(rows % 110 == 105, 9999), "note": rows % 7})
    frame[:100].write_csv(folder / "1.csv")
    frame[100:].write_csv(folder / "2.csv")
    more = {"suggest": [], "discover": ["--error", 0.01], "check": ['id -> "it\'s"']}[name]
    command(name, folder, *more, "--exclude", "note", "--null", "n/a", "-o", tmp_path / "page.html")
    assert str(tmp_path) not in (tmp_path / "page.html").read_text()
    page = opened(tmp_path / "page.html")
    assert page.locator("tr.bad th span").first.inner_text() == "feed/2.csv, row 6"
    assert page.locator("path.bad title").first.text_content() == "feed/2.csv, row 6"
    assert name == "check" or "--exclude=note" in page.inner_text("#settings")
    monkeypatch.chdir(folder.parent)
    for hint in (hints := page.locator("kbd").all_text_contents()):
        program, *arguments = shlex.split(hint)
        assert program == "dodo" and "--null=n/a" in arguments and command(*arguments).code in (0, 1)
    assert hints and pl.read_csv("bad.csv").height == 54


def test_no_page_has_a_password(postgresql, opened, command, tmp_path):
    FRAME.select("week", "van", day=pl.int_range(300)).write_database("days", postgresql, engine="adbc")
    as_parameter = postgresql.replace(f":{PASSWORD}", "") + f"?password={PASSWORD}"
    for url, (name, *more) in product(
        (postgresql, as_parameter),
        (["suggest"], ["suggest", "--in-database"], ["discover"], ["check", "day -> van"],
         ["check", "day -> van", "--in-database"]),
    ):  # fmt: skip
        assert command(name, url, *more, "--table", "days", "-o", tmp_path / "page.html").code in (0, 1)
        assert "127.0.0.1" in opened(tmp_path / "page.html").inner_text("#settings")
        assert PASSWORD not in (tmp_path / "page.html").read_text()


def test_the_page_of_a_check_says_what_fails_warns_holds_and_was_not_tested(opened, command, tmp_path):
    FRAME.select("week", "van", day=pl.int_range(300), empty=pl.lit(None, pl.Int64)).write_parquet(
        path := tmp_path / "t.parquet"
    )
    rules = ["unique(day)", "van < 2 warn", "day -> week", "empty > 0"]
    for chosen, outcome, code in ((2, "Passed", 0), (3, "Failed", 1), (4, "Failed", 2)):
        ran = command("check", path, *rules[:chosen], "-o", tmp_path / "page.html")
        page = opened(tmp_path / "page.html")
        assert ran.code == code and "WARN  van < 2" in ran.out
        assert page.inner_text("#verdict") == f"{outcome}. {ran.out.splitlines()[-1]}"
    assert page.locator("article > div > p > code").all_text_contents() == [rules[2], rules[1]]
    assert page.locator(".verdicts code").all_text_contents() == [rules[3], rules[0]]
    assert command("check", path, rules[0], "-o", path, "--format", "html").code == 2
    assert pl.read_parquet(path).height == 300


def test_long_names_and_timestamps_are_whole_and_readable_on_a_dark_phone(opened):
    names = [f"{'a_long_name_' * 4}{n}{'_that_goes_on' * 4}" for n in range(3)]
    times = [datetime(2026, 1, 1) + timedelta(seconds=n) for n in range(300)]
    frame = pl.DataFrame(dict(zip(names, [times, FRAME["week"], [n // 100 for n in range(300)]], strict=True)))
    page = opened(dodo.suggest(frame), viewport={"width": 360, "height": 740}, color_scheme="dark")
    axes = " ".join(page.locator(".axis, .ticks").all_text_contents())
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
        page = opened(found)
        lead, banner = page.inner_text("#lead"), page.locator("#stopped")
        assert "stopped" in banner.inner_text() and page.title().startswith("Incomplete")
        assert banner.bounding_box()["y"] < page.locator("#lead").bounding_box()["y"] < 200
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
    assert f"<tr><th>row 8</th><td>7</td><td><var>total</var></td><td>-4</td><td>{net[7] + tax[7]}</td>" in page
    assert ("previous(so_far) + &quot;&lt;net&gt;&quot;" in page, "<net>" in page) == (True, False)
