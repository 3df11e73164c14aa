import random
import re

import definitions
import polars as pl
import pytest
from samples import NULL, endless_frame, frame_of, rule_of

import dodo
from dodo.rules.parser import parse_rule


def lawful_columns(seed, rows=160):
    """Each column is random, or follows an earlier one, perhaps within groups or with nulls."""
    chance = random.Random(seed)
    columns = [chance.sample(range(rows), rows), [chance.randrange(3) for _ in range(rows)]]
    for _ in range(4):
        earlier, labels = chance.choice([columns[0], *columns]), chance.choices(range(20), k=101)
        options = [
            [chance.randrange(30) for _ in range(rows)],
            [value // 4 for value in earlier],
            [-abs(value) for value in earlier],
            [labels[value % 101] for value in earlier],
            [3 * value + chance.randrange(3) for value in earlier],
            [value + 500 * group for value, group in zip(earlier, columns[1], strict=True)],
            [NULL if value < 8 else value // 2 for value in earlier],
        ]
        columns.append(chance.choice(options))
    return columns


def rules_in(summary):
    """Each rule with the number of rows that are said to break it."""
    lines = re.findall(r"^  +(?:(\d+) rows? +)?(.*(?:->|~|unique\().*)$", summary, re.M)
    return [(int(count or 0), text) for count, text in lines]


def keys_in(summary):
    keys = re.findall(r"\(.*?\)|c\d", "".join(re.findall(r"Keys.*\n(.*)", summary)))
    return [[int(column) for column in re.findall(r"\d", key)] for key in keys]


@pytest.mark.exactness
def test_every_line_is_true():
    rules = keys = 0
    for seed in range(40):
        rows = list(zip(*lawful_columns(seed), strict=True))
        options = [{}, {"max_context": 0}, {"max_context": 1}, {"algorithm": "ocd", "max_length": 3}][seed % 4]
        summary = dodo.discover(frame_of(rows), **options).summary()
        for count, text in rules_in(summary):
            assert not count, (seed, text)
            assert definitions.holds(rows, *rule_of(parse_rule(text))), (seed, text)
            rules += 1
        for key in keys_in(summary):
            assert not definitions.rows_with_company(rows, key), (seed, key)
            keys += 1
    assert (rules > 60, keys > 20) == (True, True)


@pytest.mark.exactness
def test_every_near_rule_is_measured():
    near = 0
    for seed in range(12):
        chance, columns = random.Random(seed), lawful_columns(seed, rows=300)
        for column in chance.sample(columns[2:], 2):
            column[chance.randrange(300)] = max(column) + 1
        rows = list(zip(*columns, strict=True))
        for count, text in rules_in(dodo.discover(frame_of(rows), error=0.01, max_context=1).summary()):
            rule = parse_rule(text)
            if not text.startswith("unique"):
                assert count == definitions.fewest_removals(rows, *rule_of(rule)) <= 3, (seed, text)
            else:
                assert count == 300 - len({tuple(row[int(name[1:])] for name in rule.columns) for row in rows})
            near += count > 0
    assert near > 8


def test_shuffled_columns_have_no_rule():
    for seed in range(20):
        chance = random.Random(seed)
        rows = list(zip(*(chance.sample(one, len(one)) for one in lawful_columns(seed)), strict=True))
        summary = dodo.discover(frame_of(rows)).summary()
        assert rules_in(summary) == [], seed
        assert all(len(key) == 1 for key in keys_in(summary)), seed


def test_no_rule_is_made_only_of_nulls():
    filled = [None] * 200
    frame = pl.DataFrame({"a": [*filled, *[1] * 200], "b": [*filled, *[7] * 200], "c": [None] * 400})
    result = dodo.discover(frame)
    assert result.implies("a <-> b")
    assert rules_in(result.summary()) == []
    assert "Constant" not in result.summary()
    assert "\nEmpty columns\n  c\n" in result.summary()


def test_rules_are_folded_and_what_follows_is_left_out():
    ids = range(240)
    frame = pl.DataFrame(
        {
            "id": ids,
            "day": [i // 4 for i in ids],
            "countdown": [-(i // 4) for i in ids],
            "week": [i // 28 for i in ids],
            "van": [i % 3 for i in ids],
            "km": [i + 1000 * (i % 3 == 1) for i in ids],
            "year": [2026] * 240,
        }
    )
    summary = dodo.discover(frame).summary()
    assert summary.startswith("table: 240 rows, 7 columns (7 integer)\n\nConstant columns\n  year\n")
    assert "\nKeys: no two rows share a value\n  id" in summary
    shown = {text for _, text in rules_in(summary)}
    assert {"day <-> countdown desc", "id -> day", "day -> week", "{van}: id <-> km"} <= shown
    assert not {"id -> week", "day ~ week"} & shown


def test_a_summary_without_laws_says_so_and_points_to_suggest(file, command):
    table = file("a,b\n1,2\n2,3\n")
    out = command("discover", table).out
    assert "No rule that was found stands out from chance. With so few rows" in out
    assert out.endswith(f"dodo suggest {table}\n")


def test_a_stopped_search_does_not_deny_that_there_are_rules():
    assert "The table may still have some." in dodo.discover(endless_frame(), time_limit=0.2).summary()


def test_a_long_list_says_what_it_cuts():
    chance, columns = random.Random(0), {}
    for pair in range(35):
        columns[f"a{pair}"] = [chance.randrange(40) for _ in range(300)]
        columns[f"b{pair}"] = [value // 2 for value in columns[f"a{pair}"]]
    summary = dodo.discover(pl.DataFrame(columns), max_context=1).summary()
    assert len(rules_in(summary)) == 30
    assert "leaves out the 5 weakest" in summary


def test_a_huge_result_fits_two_screens(public_tables):
    result = dodo.discover(public_tables["flight_1k"].path, max_context=2)
    assert len(result.summary().splitlines()) < 70
    assert "141,830 rules in all" in result.summary()
