import json
import random
import sqlite3
from contextlib import closing
from itertools import permutations

import definitions
import polars as pl
import pytest
from samples import frame_of, random_rows, random_side, side_text

import dodo
from dodo.sorting import sorted_rows as sorting


def parsed(items):
    return [(int(item.split()[0][1:]), item.endswith("desc")) for item in items]


def sorted_by_sqlite(frame, clause):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"create table t ({', '.join(frame.columns)})")
        database.executemany(f"insert into t values ({', '.join('?' * frame.width)})", frame.rows())
        return database.execute(
            f"select rowid from t {clause + ',' if clause else 'order by'} rowid"
        ).fetchall()


@pytest.mark.slow
def test_the_shortest_list_equals_the_definition_and_sorts_alike_in_sqlite():
    shortened = 0
    for seed in range(250):
        rows, chance = random_rows(seed, most_rows=8), random.Random(seed)
        frame, side = frame_of(rows), random_side(chance, len(rows[0]), 6) or [(0, False)]
        answer = dodo.order_by(frame, side_text(side))
        assert parsed(answer.shortest) == definitions.shortest_list(rows, side), seed
        varying = {column for column in range(frame.width) if len({row[column] for row in rows}) > 1}
        others = sorted(varying - {column for column, _ in side})
        free = [
            [(c, d) for d in (False, True) if definitions.holds(rows, [], side, "->", [(c, d)])][:1]
            for c in others
        ]
        assert parsed(answer.also_sorted) == [item for items in free for item in items]
        assert not answer.rules or dodo.check(frame, answer.rules)
        shortened += len(answer.shortest) < len(side)

        for order in ("smallest", "largest"):
            terms = [
                f"c{c} {'desc' * d} nulls {'first' if (order == 'smallest') != d else 'last'}" for c, d in side
            ]
            sql = dodo.order_by(frame, side_text(side), null_order=order).sql
            assert sorted_by_sqlite(frame, sql) == sorted_by_sqlite(frame, f"order by {', '.join(terms)}"), seed
    assert shortened > 100


def test_a_long_list_is_irreducible_and_says_so():
    for seed in range(30):
        rows, chance = random_rows(seed), random.Random(seed)
        side = [
            (chance.randrange(len(rows[0])), chance.random() < 0.3) for _ in range(sorting.EXACT_COLUMNS + 1)
        ]
        answer = dodo.order_by(frame_of(rows), side_text(side))
        kept = parsed(answer.shortest)
        assert definitions.holds(rows, [], kept, "<->", side)
        assert not any(
            definitions.holds(rows, [], kept[:at] + kept[at + 1 :], "<->", side) for at in range(len(kept))
        )
        assert (answer.exact, "Irreducible" in str(answer)) == (False, True)


@pytest.mark.slow
def test_the_best_sort_key_equals_the_definition():
    suggestions = 0
    for seed in range(80):
        rows = random_rows(seed, most_rows=7)
        varying = [c for c in range(len(rows[0])) if len({row[c] for row in rows}) > 1]

        def score(key, rows=rows, varying=varying):
            return sum(
                any(definitions.holds(rows, [], key, "->", [(c, d)]) for d in (False, True)) for c in varying
            )

        answer = dodo.order_by(frame_of(rows))
        singles = {a: score([(a, False)]) for a in varying}
        scores = [value for value in singles.values() if value > 1]
        for a, b in permutations(varying, 2):
            scores += [
                value
                for d in (False, True)
                if (value := score([(a, False), (b, d)])) > max(2, singles[a], singles[b])
            ]
        assert [score(parsed(one.given)) for one in answer.suggested[:1]] == sorted(scores)[-1:], seed
        assert answer.current is None or dodo.check(frame_of(rows), answer.current.rules)
        suggestions += bool(scores)
    assert suggestions > 20


def test_a_null_is_no_key(file, command):
    ran = command("order-by", file("badge,age\n7,30\n,52\n,41\n"), "badge, age", "--format", "jsonl")
    record = json.loads(ran.out)
    assert (record["given"], record["shortest"]) == (["badge", "age"], ["badge", "age"])
    assert record["sql"] == 'ORDER BY "badge" NULLS FIRST, "age"'


def test_the_text(file, command, refusal):
    table = file(
        'shop,"the ""day""",week,left\n'
        + "".join(f"{s},{d},{d // 7},{9 - d // 3}\n" for s in "ab" for d in range(20))
    )
    text = command("order-by", table, 'week, "the \\"day\\"", shop desc').out
    assert '  ORDER BY "the ""day""", "shop" DESC\n    also sorts left desc\n' in text
    assert all(phrase in text for phrase in ("today's rows", "code point", "<-> week"))
    assert 'now sorted by\n  ORDER BY "shop", "the ""day"""\n' in command("order-by", table).out
    assert "did you mean week" in refusal("order-by", table, "weak")


def test_the_sql_has_the_sources_names_and_is_accepted_again():
    frame = pl.DataFrame({"day ": [1, 2, None], 'a "b"': [1, 1, 2]})
    answer = dodo.order_by(frame, '"a \\"b\\"" desc, day desc')
    assert answer.sql == 'ORDER BY "a ""b""" DESC, "day " DESC NULLS LAST'
    assert dodo.order_by(frame, answer.sql).sql == answer.sql
    assert "null was taken as the smallest value" in str(answer)


def test_nulls_last_changes_the_advice():
    frame = pl.DataFrame({"shipped": [None, 5, 6], "id": [1, 2, 3]})
    assert dodo.order_by(frame, "shipped, id").also_sorted == []
    assert dodo.order_by(frame, "shipped").also_sorted == ["id"]
    assert dodo.order_by(frame, "order by shipped nulls last;").also_sorted == []


def test_every_suggestion_is_justified_and_a_constant_is_not_also_sorted():
    days = [row * 7 % 40 for row in range(40)]
    columns = {
        "day": days,
        "week": [day // 7 for day in days],
        "n": [*range(40)],
        "tens": [n // 10 for n in range(40)],
    }
    answer = dodo.order_by(pl.DataFrame(columns | {"year": [2025] * 40}))
    assert sorted(one.also_sorted for one in answer.suggested) == [["tens"], ["week"]]
    assert all(phrase in str(answer) for phrase in ("  day -> week\n", "  n -> tens\n", "dodo sort-key"))
