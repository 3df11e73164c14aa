from dataclasses import replace

import polars as pl
import pytest
from samples import AWKWARD_NAMES, endless_frame

import dodo
from dodo.reports.text.suggestions import suggestions_text

DAYS = [*range(500)] * 2
WEEKS = [9999 - row if row in (7, 90, 200, 300) else 1000 + day // 7 for row, day in enumerate(DAYS)]
FRAME = pl.DataFrame({"day": DAYS, "week": WEEKS, "year": [2026] * 1000, "unit": [None, *["kg"] * 999]})


def test_a_rule_has_its_sentence_its_evidence_and_three_bad_rows():
    _, suspects, *entries = str(dodo.suggest(FRAME)).split("\n\n")
    assert suspects.startswith("4 cells are probably wrong\n  row 8: week is 9992")
    lines = "\n".join(entries).splitlines()
    assert lines[0].startswith("day -> week except ")
    assert lines[1].startswith("    When day goes up, week never goes down")
    assert lines[2].startswith("    Holds in all but 4 of 1,000 rows; by chance about ")
    assert [line.split() for line in lines if line.startswith("      row")] == [
        ["row", "8", "7", "9992"],
        ["row", "91", "90", "9909"],
        ["row", "201", "200", "9799"],
    ]
    assert "  year, unit" in lines


def test_the_report_says_what_may_be_missing():
    laws = dodo.suggest(FRAME)._laws
    doubtful = [replace(laws.laws[0], period="year")]
    text = suggestions_text(replace(laws, laws=doubtful, left_out=2, stopped=True, weighed_all=False), [])
    for words in ("covers one year", "--top left out 2 more rules", "stopped early", "only the best"):
        assert words in text


def test_only_a_finished_search_says_none_found():
    found = dodo.suggest(endless_frame(columns=4))
    assert str(found).splitlines()[1:] == ["", "Rules that stand out from chance: none found."]
    stopped = suggestions_text(replace(found._laws, stopped=True, searched_up_to=-1), [])
    assert ("none found" in stopped, "may still have some" in stopped) == (False, True)


def test_constants_are_comments_that_hold_once_uncommented(tmp_path):
    dodo.suggest(FRAME, output=(path := tmp_path / "found.rules"))
    assert "\n-- Broken by rows 8, 91, 201 and 1 more.\nday -> week except" in path.read_text()
    assert len(dodo.check(FRAME, rules=path)) == 2
    path.write_text(path.read_text().replace("-- []", "[]"))
    checks = dodo.check(FRAME, rules=path)
    assert (len(checks), checks.holds) == (4, True)


@pytest.mark.parametrize("name", [*AWKWARD_NAMES, "dodo: " * 60, "a\u2028b\rc"])
def test_names_and_values_stay_text(name, tmp_path):
    frame = pl.DataFrame({name: DAYS, "week": [f"\x1b[2J\n{week}" for week in WEEKS], f"{name}!": [1] * 1000})
    found = dodo.suggest(frame, output=(path := tmp_path / "found.rules"))
    lines = path.read_text().split("\n")
    assert all(line.isprintable() for line in [*lines, *str(found).split("\n")])
    assert [line for line in lines if line and not line.startswith("--")] == [one.rule for one in found]
    assert [line for line in lines if line.startswith("-- dodo: ")] == [lines[0], lines[-2]]
    assert dodo.check(frame, rules=path)
