"""A rules file stores enough to read a table as the one in which its rules were found."""

from datetime import date

import polars as pl
import pytest
from orders import FRAME, NAMES, RANKS, ranks

import dodo
from dodo.reading.stored import read_as_stored
from dodo.rules.rules_file import read_rules_file
from dodo.tables.settings import TableSettings


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (["NA", "-"], {"type": "v=integer"}),
        (["NA", "-"], {"date_format": "v=%d/%m/%Y"}),
        (["NA", "-"], {"decimal": "v=comma"}),
        (["02022025", "01012025"], {"date_format": ["%d%m%Y", "%m%d%Y"]}),
        (["1.250", "999"], {"decimal": "comma", "type": "v=number"}),
        ([" b", "a", "x"], {"trim": True, "null": "x", "null_order": "largest"}),
        ([10.0, 9.0], {"type": "v=integer"}),
        ([10.0, 9.5], {"type": "v=text"}),
        ([date(2025, 2, 1), date(2025, 1, 2)], {"date_format": "%d/%m/%Y"}),
    ],
)
def test_stored_settings_read_the_same_ranks(values, options, tmp_path):
    frame = pl.DataFrame({"v": values})
    frame.write_csv(tmp_path / "t.csv")
    frame.write_ndjson(tmp_path / "t.jsonl")
    frame.write_excel(tmp_path / "t.xlsx")
    sources, rules = [frame, *tmp_path.iterdir()], tmp_path / "found.rules"
    for source in sources:
        dodo.discover(source, output=rules, **options)
        stored = read_as_stored(source, ["v"], read_rules_file(rules).settings, {})[0]
        assert stored.ranks.T.tolist() == ranks(source, **options), source


def test_the_settings_of_text_suit_its_typed_copies(file, tmp_path):
    dodo.discover(file(FRAME.write_csv(date_format="%d/%m/%Y")), output=(rules := tmp_path / "found.rules"))
    FRAME.write_excel(tmp_path / "t.xlsx")
    for source in (FRAME.cast({"id": pl.Float64}), tmp_path / "t.xlsx"):
        assert read_as_stored(source, NAMES, read_rules_file(rules).settings, {})[0].ranks.T.tolist() == RANKS
        assert dodo.check(source, rules=rules).holds


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"null_order": "last"}, "null_order= cannot be 'last'"),
        ({"decimals": {"id": "dot"}}, "decimal= cannot be 'dot'"),
    ],
)
def test_stored_settings_that_were_edited_are_validated(stored, message):
    with pytest.raises(dodo.InputError, match=message):
        read_as_stored(FRAME, ["id"], TableSettings(**stored), {})
