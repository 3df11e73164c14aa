import pytest

from dodo.reports.html.markup import shortened
from dodo.rules.parser import parse_rule

SENTENCES = {
    "a -> b": "When a goes up, b never goes down, and rows with the same a have the same b.",
    "a ~ b desc": "When a goes up, b never goes up.",
    "a desc ~ b desc": "When a goes up, b never goes down.",
    "a <-> b desc": "When a goes up, b goes down, and each determines the other.",
    "{c, d, e}: a ~ b": "Among rows with the same c, d and e, when a goes up, b never goes down.",
    "{c}: [] -> b skip nulls": "Rows with the same c have the same b (missing values aside).",
    "[] -> b": "All rows have the same b.",
    "a <-> []": "All rows have the same a.",
    "a -> []": "This holds in any table.",
    "#row -> a": "When the row number goes up, a never goes down.",
    "a, b desc -> c": "Sorting by a and then b (descending) also sorts by c.",
    "a, b ~ c": "One order of the rows is sorted both by a and then b, and by c.",
    "unique(a)": "No two rows have the same a.",
    'unique(a, "b c")': 'No two rows have the same combination of a and "b c".',
    "a < b": "Within a row, a is always less than b.",
    "a <= b except 1%": "Within a row, a is never greater than b.",
}


@pytest.mark.parametrize("rule", SENTENCES)
def test_a_rule_in_words(rule):
    assert parse_rule(rule).sentence() == SENTENCES[rule]


def test_long_values_are_cut_so_that_they_still_differ():
    for place in range(200):
        one, other = "x" * 200, "x" * place + "y" + "x" * (199 - place)
        assert shortened(one, other) != shortened(other, one)
        assert len(shortened(one, other)) <= 72
