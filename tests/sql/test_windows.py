"""The queries for a table that is spread over machines are plain SQL, so DuckDB can try them on many cases."""

import json
import random
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import condition_cases
import duckdb
import polars as pl
import pytest
from test_queries import random_rule, random_table

import dodo
from dodo.checks import database_source
from dodo.sql.columns import Spread

pytestmark = pytest.mark.slow


@pytest.fixture(params=["sorted", "shuffled"])
def check_by_ranges(request, monkeypatch, tmp_path):
    """Check a frame with windows that are cut into ranges. A shuffled sample has cuts out of order."""
    open_in_place, queries = database_source.open_in_place, []

    @contextmanager
    def open_spread(*arguments):
        with open_in_place(*arguments) as opened:

            def fetch(query):
                queries.append(query)
                return opened.fetch(query.replace("SPARK_PARTITION_ID()", "FLOOR(RANDOM() * 2)"))

            def sample(query):
                rows = fetch(query)
                if request.param == "sorted":
                    return rows
                rows = pl.DataFrame(rows)
                return rows.with_columns(pl.col("^.*_hex$").shuffle(1)).to_arrow()

            table = replace(opened.table, keeps_order=False, spread=Spread(6, cache(sample)))
            yield replace(opened, table=table, fetch=fetch)

    def check(frame, *rules, **options):
        (path := tmp_path / "t.duckdb").unlink(missing_ok=True)
        with duckdb.connect(path) as connection:
            connection.register("given", frame)
            connection.execute("create table t as from given")
        return dodo.check(path, *rules, table="t", in_database=True, **options)

    monkeypatch.setattr(database_source, "open_in_place", open_spread)
    yield check
    assert sum("_range" in query for query in queries) > 20


def counts(result):
    return [(one.rule, one.holds, one.compared, one.violations) for one in result]


def test_rules_have_the_counts_that_they_have_in_memory(check_by_ranges):
    for seed in range(2):
        chance = random.Random(seed)
        frame = pl.concat([random_table(chance) for _ in range(2 + 2 * seed)])
        rules, null_order = [random_rule(chance) for _ in range(25)], chance.choice(["smallest", "largest"])
        found = check_by_ranges(frame, rules, null_order=null_order)
        assert counts(found) == counts(dodo.check(frame, rules, null_order=null_order)), seed


def test_conditions_have_the_counts_of_their_definition(check_by_ranges, file):
    for seed in range(50):
        case = condition_cases.random_case(random.Random(seed), uses_row=False)
        if case.compared and any(word in case.rule for word in ("previous", "count", "sum")):
            settings = {"null_order": case.null_order, "types": condition_cases.TYPES}
            rules = file(f"-- dodo: {json.dumps(settings)}\n{case.rule}\n", "t.rules")
            (found,) = check_by_ranges(case.frame, rules=rules, new=case.new)
            assert (found.compared, found.violations) == (case.compared, len(case.blamed)), (seed, case.rule)
