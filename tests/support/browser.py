"""Opens reports in Chromium."""

import shutil
from pathlib import Path

import pytest
from conftest import require
from playwright.sync_api import sync_playwright

import dodo
from dodo.findings.facts import KeyFact
from dodo.findings.short_list import Laws, checked
from dodo.reports.html.page import suggestions_page
from dodo.rules.parser import parse_rule
from dodo.tables.table import ranked_table

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    require(program := shutil.which("chromium"), "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a file, or the report on some results or laws. It must log nothing and load only local pages."""
    events, pages = [], []

    def opened(found, **device):
        path = found if isinstance(found, Path) else tmp_path / "report.html"
        if isinstance(found, Laws):
            path.write_text(suggestions_page(found), "utf-8")
        elif path is not found:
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


def laws_of(source, *rules):
    table, fact = ranked_table(dodo.read_table(source)), KeyFact((0,), violations=1, expected=100)
    return Laws(table, [checked(table, parse_rule(rule), fact) for rule in rules], [], 2)
