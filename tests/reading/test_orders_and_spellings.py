"""Durations, labels, short years and null markers sort as they mean, and advice suits the value."""

import polars as pl
import pytest
from orders import ranks

import dodo
from dodo.reading.options import ReadOptions, command_arguments
from dodo.reading.stored import read_as_stored
from dodo.rules.rules_file import read_rules_file
from dodo.tables.settings import TableSettings


@pytest.fixture
def column(file):
    return lambda *cells: file("row;v\n" + "".join(f'{row};"{cell}"\n' for row, cell in enumerate(cells)))


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["9:58:00", "10:04:00", "24:05:00"], {}),
        (["NA", "-1:30", "-0:45", "9:58", "100:00"], {}),
        (["-0:00:00.5", "0:00:00.25", "0:00:00,5", "99999:00:00"], {}),
        (["9:58", "9:58:01", "10:04"], {"type": "v=duration"}),
    ],
)
def test_durations(cells, options, column, caplog):
    table = dodo.read_table(column(*cells), **options)
    assert (table.columns[1].type, table._ranked.ranks[:, 1].tolist()) == ("duration", [*range(len(cells))])
    assert not caplog.messages


def test_minutes_beside_hours_are_not_guessed(column, caplog):
    assert dodo.read_table(column("59:30", "1:02:03", "1:05:00")).columns[1].type == "text"
    assert "type={'v': 'duration'}" in caplog.text


@pytest.mark.parametrize(
    ("cells", "advice"),
    [
        (["January", "February", "March"], "v=January,February,March"),
        (["Mon", "Tue", "Fri"], "v=Mon,Tue,Fri"),
        (["low", "mid", "high"], "v=low,mid,high"),
        (["98th", "99th", "100th", "101st"], "v=natural"),
        (["v1.2", "v1.10", "v2.0"], "v=natural"),
    ],
)
def test_labels_are_text_until_they_get_the_order_that_is_offered(cells, advice, column, command):
    path = column(*cells)
    assert dodo.read_table(path).columns[1].type == "text"
    assert f"--order {advice} " in command("schema", path).err
    assert ranks(path, order=advice)[1] == [*range(len(cells))]
    assert not command("schema", path, "--order", advice).err
    assert not command("schema", path, "--type", "v=text").err


def test_orders(column):
    assert ranks(column(">5", "", " <=5", "a,b"), order='v=<=5,>5,"a,b",unused')[1] == [2, 0, 1, 3]
    assert ranks(column("a1", "a01", "a" + "9" * 5000, "a2"), order="v=natural")[1] == [1, 0, 3, 2]
    assert ranks(pl.DataFrame({"v": [1, 2, None, 3]}), order={"v": [3, 1, 2]}) == [[2, 3, 0, 1]]
    arguments = command_arguments("t.csv", {"label_order": {"v": ["a,b", "c"]}, "years_from": 1930})
    assert arguments == ("t.csv", '--order=v="a,b",c', "--years-from=1930")


def test_order_by_takes_an_order_of_labels(column, command):
    assert "row" in command("order-by", column("low", "high"), "v", "--order", "v=low,high").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "v=low,high"}, '"mid"'),
        ({"order": "v=low,low"}, "each label once"),
        ({"order": "natural"}, "names no column"),
        ({"order": "w=natural"}, "no column w"),
        ({"order": "v=natural", "type": "v=date"}, "no type"),
        ({"years_from": 30}, "such as 1930"),
    ],
)
def test_bad_orders_and_years_are_refused(options, message, column):
    with pytest.raises(dodo.InputError, match=message):
        ranks(column("low", "mid"), **options)


def test_years_from(column, caplog):
    path = column("7/21/62", "4/13/69", "5/20/01")
    assert ranks(path, years_from=1930)[1] == ranks(path, years_from=1962, date_format="v=%m/%d/%y")[1]
    assert (ranks(path, years_from=1930)[1], caplog.messages) == ([0, 1, 2], [])
    assert ranks(path)[1] == [2, 0, 1]
    assert "years_from=" in caplog.text


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["7/21/62", "4/13/69"], {"years_from": 1930}),
        (["low", "high"], {"order": "v=low,high"}),
        (["9th", "10th"], {"order": "v=natural"}),
    ],
)
def test_a_rules_file_carries_orders_and_years(cells, options, column, tmp_path):
    path, rules = column(*cells), tmp_path / "found.rules"
    assert not {"orders", "years_from"} & dodo.read_table(path)._ranked.settings.to_json().keys()
    dodo.discover(path, output=rules, **options)
    stored = read_rules_file(rules).settings
    assert read_as_stored(path, ["v"], stored, {})[0].ranks.T.tolist() == [[0, 1]]
    assert dodo.check(dodo.read_table(path, **options), rules=rules).holds
    with pytest.raises(dodo.InputError, match="read the table so too"):
        read_as_stored(dodo.read_table(path), ["v"], stored, {})


def test_another_column_settles_an_ambiguous_one(file, caplog):
    path = file('people,jobless,rate\n"1,204,300","61,200",5.1\n"9,400",718,7.6\n')
    assert ranks(path, columns="jobless") == [[1, 0]]
    assert "decimal={'jobless': 'point'} confirms" in caplog.text
    assert ranks(file("a;b\n61,200;5,1\n718;7\n"))[0] == [0, 1]
    assert ranks(file("a,b\n02/03/2025,28/01/2025\n03/02/2025,01/01/2025\n"))[0] == [1, 0]
    with pytest.raises(dodo.InputError, match="say which"):
        ranks(file("a;b;c\n61,200;5,1;2.5\n718;7;3\n"))


def test_null_is_advised_only_for_markers(column, caplog):
    ranks(column("12209", "05021", "05454-876"))
    assert "type={'v': 'text'}" in caplog.text
    assert "null=" not in caplog.text
    with pytest.raises(dodo.InputError, match=r"mend it, or give type=\{'v': 'number'\}$"):
        ranks(column("1", "529.5"), type="v=integer")
    ranks(column("2031-01-01", "2031-01-02", "0000-00-00"))
    assert "null='0000-00-00'" in caplog.text


@pytest.mark.parametrize(
    ("cells", "nulls"),
    [
        (["-999.0", "-999.00", "-999.5", "2"], 2),
        (["-999,0", "2,5"], 1),
        (["-9.99e2", "2"], 1),
        (["-999.0", "-999.00000000000000000001"], 1),
        (["-0999", "-999", "2"], 2),
        (["-999.0", "-999", "a", "b", "c"], 1),
    ],
)
def test_a_null_marker_matches_as_a_number_among_numbers(cells, nulls, column):
    assert dodo.read_table(column(*cells), null="-999").columns[1].nulls == nulls


def test_long_cells_are_text_unless_they_are_plain_numbers(column):
    assert dodo.read_table(column("1 Jan 2031" + " " * 200 + "10:00", "2 Jan 2031")).columns[1].type == "text"
    assert ranks(column("1" + "0" * 200, "9" * 200))[1] == [1, 0]


def test_none_means_not_given(column):
    path, nothing = column("2", "1"), dict.fromkeys(ReadOptions.__annotations__)
    for source in (path, dodo.read_table(path)):
        assert ranks(source, **nothing) == [[0, 1], [1, 0]]
        assert read_as_stored(source, ["v"], TableSettings(), nothing)[0].settings.trim is False
