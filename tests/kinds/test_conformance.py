"""What every kind of rule must do. A new kind needs an entry in `TWINS`, with its rules and their meaning."""

import pickle
import random
import sqlite3
from collections.abc import Callable
from contextlib import closing
from itertools import combinations, permutations
from typing import NamedTuple

import polars as pl
import pytest

import dodo
from dodo.kinds.comparison import Comparison
from dodo.kinds.condition.condition import Condition
from dodo.kinds.order.order import Order
from dodo.kinds.unique import Unique
from dodo.rules.parser import KINDS, parse_rule

NAMES = "abc"  # of the columns, which hold small integers and None


class Case(NamedTuple):
    text: str
    compares: Callable  # says whether a row is compared
    holds: Callable  # says whether some of those rows obey the rule


def sort_key(value):
    return (value is not None, value or 0)


def order_case(chance):
    group, left, right = chance.sample(NAMES, 3)
    relation, has_groups = chance.choice(["->", "~", "<->"]), chance.random() < 0.5

    def agree(one, other):
        x, y = (
            (sort_key(one[c]) > sort_key(other[c])) - (sort_key(one[c]) < sort_key(other[c]))
            for c in (left, right)
        )
        is_apart = has_groups and one[group] != other[group]
        return is_apart or {"->": y in (0, x), "~": x * y >= 0, "<->": x == y}[relation]

    text = f"{{{group}}}: " if has_groups else ""
    return Case(
        f"{text}{left} {relation} {right}",
        lambda row: True,
        lambda rows: all(agree(*two) for two in permutations(rows, 2)),
    )


def unique_case(chance):
    names = chance.sample(NAMES, chance.randint(1, 3))
    return Case(
        f"unique({', '.join(names)})",
        lambda row: True,
        lambda rows: len({tuple(row[name] for name in names) for row in rows}) == len(rows),
    )


def comparison_case(chance):
    (left, right), gap = chance.sample(NAMES, 2), chance.randrange(2)
    return Case(
        f"{left} {'<' if gap else '<='} {right}",
        lambda row: None not in (row[left], row[right]),
        lambda rows: all(row[left] + gap <= row[right] for row in rows),
    )


def condition_case(chance):
    (left, right), step = chance.sample(NAMES, 2), chance.randint(1, 2)
    return Case(
        f"{left} + {step} >= {right}",
        lambda row: None not in (row[left], row[right]),
        lambda rows: all(row[left] + step >= row[right] for row in rows),
    )


# For each kind: what draws a case, and the rules that it must refuse where b is text and a is a number.
TWINS = {
    Order: (order_case, ["a -> b within 1", "b -> a within 1 day"]),
    Unique: (unique_case, []),
    Condition: (condition_case, ["a >= b", "b > 0", "a"]),
    Comparison: (comparison_case, ["a <= b"]),
}
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


def cases(kind, count):
    """Yield a frame, a rule about it, the rows that it compares, and the fewest of them to remove."""
    for seed in range(count):
        chance = random.Random(seed)
        case = TWINS[kind][0](chance)
        rows = [
            {name: chance.choice([0, 1, 1, 2, 3, None]) for name in NAMES} for _ in range(chance.randint(1, 6))
        ]
        rows.append({"a": 1, "b": 2, "c": 2})
        compared = [*filter(case.compares, rows)]
        most = max(
            size for size in range(len(compared) + 1) if any(map(case.holds, combinations(compared, size)))
        )
        yield pl.DataFrame(rows), case.text, len(compared), len(compared) - most


@every_kind
def test_it_is_read_back_as_it_is_written(kind):
    for _, text, _, _ in cases(kind, 30):
        rule = parse_rule(f"{text} skip nulls except 1%")
        assert (type(rule.body), str(rule.body)) == (kind, text)
        assert len({rule, parse_rule(str(rule)), pickle.loads(pickle.dumps(rule))}) == 1
        assert rule.body.normal_form() == parse_rule(text).body.normal_form()


@every_kind
def test_it_names_its_columns_in_words_and_plots_only_those(kind):
    for _, text, _, _ in cases(kind, 30):
        body = parse_rule(text).body
        _, across, up, groups, _ = body.plot() or (None, (), (), (), ())
        assert {*body.columns} == {name for name in NAMES if f"<{name}>" in body.sentence("<{}>".format)}
        for some in (body.ordered_columns, body.measured_columns, body.filled_columns, groups):
            assert {*some} <= {*body.columns}
        assert {item.column for item in across + up} <= {None, *body.columns}


@pytest.mark.exactness
@every_kind
def test_it_counts_as_brute_force_does(kind):
    verdicts = set()
    for frame, text, compared, fewest in cases(kind, 60):
        (check,) = dodo.check(frame, text)
        assert (check.compared, check.violations, check.holds) == (compared, fewest, not fewest), (text, frame)
        verdicts.add(check.holds)
    assert verdicts == {True, False}


@every_kind
def test_sql_gives_the_same_verdicts(kind, tmp_path):
    for frame, text, compared, fewest in cases(kind, 15):
        frame.write_parquet(path := tmp_path / "t.parquet")
        (check,) = dodo.check(path, text, in_database=True)
        assert (check.compared, check.violations) == (compared, fewest), (text, frame)
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("create table t (a, b, c)")
            database.executemany("insert into t values (?, ?, ?)", frame.rows())
            found = database.execute(dodo.export(text, table="t", dialect="sqlite")).fetchall()
        assert bool(found) == bool(fewest), (text, frame)


@every_kind
@pytest.mark.parametrize("in_database", [False, True])
def test_it_refuses_missing_columns_and_types_that_do_not_fit(kind, in_database, tmp_path):
    pl.DataFrame({"a": [1, 2], "b": ["x", "y"]}).write_parquet(path := tmp_path / "t.parquet")
    needs_c = next(text for _, text, _, _ in cases(kind, 30) if "c" in parse_rule(text).columns)
    for text in (needs_c, *TWINS[kind][1]):
        with pytest.raises(dodo.InputError):
            dodo.check(path, text, in_database=in_database)
