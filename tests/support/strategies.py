"""These settings force the searches down each of their paths, even on tiny tables."""

from samples import numbered

from dodo.resources import budget
from dodo.searches.approximate import search as approximate
from dodo.searches.exact import all_pairs, sampled_pairs
from dodo.searches.exact import search as exact
from dodo.validation import relevance, validator

LONG = [(exact, "SHORT_TABLE", 0), (validator, "SAMPLED_ROWS", 1), (sampled_pairs, "FIRST_BATCH", 1)]
STRATEGIES = {
    "all pairs": [],
    "all pairs, with subsets": [(all_pairs, "_CLAIMS_WORTH_A_SUBSET", 0)],
    "all pairs, tasks cut small": [(exact, "TASK_WORDS", 2)],
    "no memory": [(budget, "default_memory", lambda: 100_000), (validator, "SAMPLED_ROWS", 1)],
    "long table": LONG,
    "long table, few leading columns": [*LONG, (exact, "_LEADING_COLUMNS", 1)],
    "long table, cut by second columns": [*LONG, (exact, "_LARGE_GROUP", 0), (exact, "_SECOND_COLUMNS", 1)],
    "long table, first rows alone": [*LONG, (validator, "_LARGE_GROUP", 0), (validator, "_FIRST_SHARE", 2)],
    "long table, no table of relevance": [*LONG, (relevance, "_MOST_BYTES", 0)],
    "long table, tasks cut small": [*LONG, (exact, "TASK_WORDS", 3)],
}


def force(monkeypatch, strategy):
    for setting in STRATEGIES[strategy]:
        monkeypatch.setattr(*setting)


def cut_approximate_search(monkeypatch, free_columns):
    monkeypatch.setattr(approximate, "_ROWS_PER_REGION", 1)
    monkeypatch.setattr(approximate, "_FEWEST_FREE_COLUMNS", free_columns)


def assert_same(result, expected, seed=None):
    found = numbered(result)
    assert (set(found), len(found), len(result)) == (expected, len(expected), len(expected)), f"seed {seed}"
