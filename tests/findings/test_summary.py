import re

import definitions
import polars as pl
from samples import frame_of, random_rows, rule_of

import dodo
from dodo.rules.parser import parse_rule


def rules_in(summary):
    for line in summary.splitlines():
        text = re.sub(r"^ +(\S+% +)?| +probably chance.*", "", line)
        if line.startswith("  ") and re.search("->|~", text):
            sides = text.split(" <-> ")
            yield from [text] if len(sides) <= 2 else (f"{sides[0]} <-> {side}" for side in sides[1:])


def test_every_line_is_true():
    checked = 0
    for seed in range(200):
        rows = random_rows(seed)
        summary = dodo.discover(frame_of(rows), max_context=(None, None, 0, 1)[seed % 4]).summary()
        for text in rules_in(summary):
            assert definitions.holds(rows, *rule_of(parse_rule(text))), (seed, text)
            checked += 1
        for key in re.findall(r"\(.*?\)|c\d", "".join(re.findall(r"Keys.*\n(.*)", summary))):
            assert not definitions.rows_with_company(rows, [int(c) for c in re.findall(r"\d", key)]), (
                seed,
                key,
            )
    assert checked > 300


def test_rules_are_folded_and_what_follows_is_left_out():
    ids = range(120)
    frame = pl.DataFrame(
        {
            "id": ids,
            "countdown": [-i for i in ids],
            "day": [i // 4 for i in ids],
            "date": [100 + i // 4 for i in ids],
            "week": [i // 28 for i in ids],
            "van": [i % 3 for i in ids],
            "km": [i + 1000 * (i % 3 == 1) for i in ids],
            "year": [2026] * 120,
        }
    )
    summary = dodo.discover(frame).summary()
    assert summary.startswith("table: 120 rows, 8 columns (8 integer)\n\nConstant columns\n  year\n")
    assert "\n  id, countdown, km\n" in summary
    assert list(rules_in(summary)) == [
        "id <-> countdown desc",
        "day <-> date",
        "id -> day",
        "day -> week",
        "{van}: id <-> km",
    ]


def test_a_rule_about_lone_rows_is_called_chance():
    frame = pl.DataFrame({"a": [0, *range(99)], "b": [3, 3, *[1, 2] * 49], "c": range(100)})
    assert re.search(
        r"2%  \{a\}: \[\] -> b +probably chance: nearly every row is alone", str(dodo.discover(frame))
    )


def test_a_huge_result_fits_two_screens(public_tables):
    result = dodo.discover(public_tables["flight_1k"].path, max_context=2)
    assert len(result.summary().splitlines()) < 70
    assert "141,830 rules in all" in result.summary()
