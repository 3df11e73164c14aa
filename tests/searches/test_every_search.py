import random

import definitions
import polars as pl
import pytest
from samples import frame_of, random_rows
from strategies import STRATEGIES, assert_same, force

import dodo
from dodo.claims.column_classes import ColumnClasses


@pytest.mark.parametrize("options", [{}, {"algorithm": "ocd", "max_length": 5}], ids=["complete", "ocd"])
@pytest.mark.parametrize("strategy", ["all pairs", "long table"])
def test_threads_change_nothing(options, strategy, monkeypatch):
    force(monkeypatch, strategy)
    chance = random.Random(3)
    frame = frame_of([[(row + chance.randrange(1 + c % 3)) // (3 + c) for c in range(12)] for row in range(24)])
    one, several = (dodo.discover(frame, threads=threads, **options).to_arrow() for threads in (1, 5))
    assert len(one) > 50
    assert one == several


@pytest.mark.exactness
@pytest.mark.parametrize("strategy", ["all pairs", "long table"])
@pytest.mark.parametrize(
    ("width", "count", "bound"),
    [
        *((width, 9, 1) for width in (63, 64, 65)),
        *(pytest.param(*case, marks=pytest.mark.slow) for case in [(109, 9, 1), (129, 9, 1), (66, 20, 2)]),
    ],
)
def test_widths_round_a_word(width, count, bound, strategy, monkeypatch):
    force(monkeypatch, strategy)
    chance = random.Random(width)
    rows = [[chance.randrange(4) for _ in range(width)] for _ in range(count)]
    frame = frame_of(rows)
    result = dodo.discover(frame, max_context=bound)
    classes = ColumnClasses(dodo.read_table(frame)._ranked.ranks)
    assert classes.count == width
    records = result.to_polars()

    # Minimality looks at no other column, so the rules among a few columns are those of these alone.
    last = classes.positions[-3:].tolist()
    for chosen in (sorted({*last, *chance.sample(range(width), 5)}) for _ in range(4)):
        names = {f"c{column}": place for place, column in enumerate(chosen)}
        among = records.filter(
            pl.concat_list("context", "left", "right").list.set_difference([*names]).list.len() == 0
        )
        found = {(k, *(tuple(names[n] for n in part) for part in parts), o) for k, *parts, o in among.rows()}
        assert found == definitions.complete_search([[row[c] for c in chosen] for row in rows], bound)
    assert_same(dodo.discover(frame, algorithm="ocd", max_length=3), definitions.ocd_search(rows, 3))


@pytest.mark.exactness
@pytest.mark.parametrize("algorithm", ["complete", "ocd"])
@pytest.mark.parametrize(
    "rows",
    [[[1], [2]], [[1, 2, 3]], [[1, 2]] * 3, [[-1000, 1], [-1000, 2]]],
    ids=["column", "row", "twins", "nulls"],
)
def test_smallest_tables(rows, algorithm):
    twin = definitions.ocd_search if algorithm == "ocd" else definitions.complete_search
    assert_same(dodo.discover(frame_of(rows), algorithm=algorithm), twin(rows))


@pytest.mark.exactness
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_few_tables_equal_the_definitions(strategy, monkeypatch):
    """This is the quick form of the longer test that each search has."""
    force(monkeypatch, strategy)
    first = 1000 + 5 * [*STRATEGIES].index(strategy)
    for seed in range(first, first + 5):
        frame = frame_of(rows := random_rows(seed, most_rows=10))
        assert_same(dodo.discover(frame), definitions.complete_search(rows), seed)
        assert_same(dodo.discover(frame, algorithm="ocd"), definitions.ocd_search(rows), seed)
        tolerant = definitions.tolerating(len(rows) // 5)
        assert_same(dodo.discover(frame, error=0.2), definitions.complete_search(rows, None, tolerant), seed)
