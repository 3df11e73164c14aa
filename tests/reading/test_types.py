import csv
import io
import json
import random
import re
from collections import Counter
from decimal import Decimal

import polars as pl
import pytest
from spellings import dense_ranks, random_column

import dodo
from dodo.reading.sources.text import delimited


@pytest.mark.slow
def test_random_tables_in_random_spellings(file, monkeypatch, caplog):
    endings = Counter()
    for seed in range(300):
        chance = random.Random(seed)
        monkeypatch.setattr(delimited, "BLOCK", chance.choice([50, 300, 10**6]))
        rows, null_order = chance.randint(3, 30), chance.choice(["smallest", "largest"])
        columns = [(range(rows), range(rows), None), *(random_column(chance, rows) for _ in range(3))]
        text = io.StringIO()
        quoting, line_end = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), chance.choice(["\n", "\r\n"])
        writer = csv.writer(text, delimiter=chance.choice(",;\t|"), quoting=quoting, lineterminator=line_end)
        writer.writerows([["c0", "c1", "c2", "c3"], *zip(*(cells for _, cells, _ in columns), strict=True)])
        path, options = file(text.getvalue()), {"date_format": {}, "decimal": {}}
        while True:
            try:
                caplog.clear()
                table = dodo.read_table(path, null_order=null_order, **options)
                # Each column here has a convention of its own, so one that a sibling settled may be misread.
                # That must never be silent, and the option in the warning must mend it.
                if not (settled := re.findall(r"in another column; (\w+)=\{'(\w+)': '([^']+)'", caplog.text)):
                    break
                for option, name, assumed in settled:
                    options[option][name] = (columns[int(name[1])][2] or {}).get(option, assumed)
            except dodo.InputError as error:
                # A refusal is justified if each reading that it offers works, and they differ.
                offers = re.findall(r"(\w+)=\{'(\w+)': '([^']+)'\}", str(error).split("say which with ")[1])
                option, name, _ = offers[0]
                one, other = (
                    dodo.read_table(path, columns=[name], **{option: {name: offer}}) for *_, offer in offers
                )
                assert one._ranked.ranks.tolist() != other._ranked.ranks.tolist(), seed
                options[option][name] = columns[int(name[1])][2][option]
                endings[option] += 1
        assert table._ranked.ranks.T.tolist() == [
            dense_ranks(list(values), null_order) for values, *_ in columns
        ], seed
    assert min(endings["date_format"], endings["decimal"]) >= 1


@pytest.mark.parametrize("seed", range(40))
def test_plain_numbers_close_together_and_far_apart(seed, read):
    chance = random.Random(seed)
    least, span = chance.choice([0, -50, 10**8, -(2**63), 2**63 - 1001]), chance.choice([5, 1000])
    values = [Decimal(least + chance.randint(0, span)) for _ in range(200)]
    if abs(least) < 10**9 and seed % 2:
        values = [value.scaleb(-2) for value in values]
        values[1] += Decimal(chance.choice(["0", "0.001", "0.000001"]))  # finer than a sample shows
    values[2] = None
    assert read(*("" if value is None else value for value in values))[1] == dense_ranks(values, "smallest")


@pytest.fixture
def read(file):
    def read(*cells, **options):
        lines = "".join(f'{row};"{cell}"\n' for row, cell in enumerate(cells))
        table = dodo.read_table(file(f"row;v\n{lines}"), **options)
        return table.columns[1].type, table._ranked.ranks[:, 1].tolist()

    return read


@pytest.mark.parametrize(
    ("kind", "ascending"),
    [
        ("integer", ["9007199254740992", "9007199254740993", "9223372036854775808"]),
        ("integer", ["-" + "9" * 50, "007", "1" + "0" * 50, "1" + "0" * 49 + "1"]),
        ("integer", ["($1,200,000)", "-$30", "$-4", "$5", "$1,23,456"]),
        ("number", ["NaN", "-Infinity", "-1e400", "1e-400", "0.1", "0.10000000000000000001", "1e400", "inf"]),
        ("number", ["?", "9,5", "10,5", "1.000,25"]),
        ("number", ["−2,5 %", "9 %", "10 %"]),
        ("number", ["10,50-", "9,00-", "3,25"]),
        ("text", ["1.10.11", "1.2.10"]),
        ("text", ["(1)", "(2)", "(3)"]),
        ("text", ["", "-", "DE", "NA"]),
        ("number", ["(10.25)", "(5.50)"]),
        ("time", ["9 AM", "10 AM", "1 PM"]),
        ("boolean", ["N/A", "false", "TRUE"]),
        ("date", ["Sept 2nd, 2024", "October 1, 2024", "Jan. 5, 2025"]),
        ("date", ["31.12.2024", "1.1.2025"]),
        ("time", ["12:05 AM", "9:00 am", "12:00 PM", "1:00 p.m."]),
        ("timestamp", ["2024-01-01T12:00+05:30", "2024-01-01T07:00Z", "2024-01-01 03:00:00-05"]),
        ("timestamp", ["0001-01-01", "2024-01-01 00:00:00.000000001", "2024-01-01 00:00:00.5", "9999-12-31"]),
    ],
)
def test_values_sort_as_they_mean(kind, ascending, read, caplog):
    assert read(*ascending) == (kind, list(range(len(ascending))))
    assert not caplog.messages


def test_equal_values_in_different_spellings(read):
    assert read("-0", "0.0", "0e5", "1.50", "1.5", "+15e-1") == ("number", [0, 0, 0, 1, 1, 1])


def test_types_come_from_all_rows(file):
    table = dodo.read_table(file("n\n" + "".join(f"{n}\n" for n in range(300_000)) + "2.5\n"))
    assert (table.columns[0].type, table._ranked.ranks[[2, -1, 3], 0].tolist()) == ("number", [2, 3, 4])


def test_many_dates_that_repeat():
    days = [[None, "31.12.2024", "01.01.2025", "NA"][row % 4] for row in range(6000)]
    table = dodo.read_table(pl.DataFrame({"day": days}), type="day=date")
    assert table._ranked.ranks[:, 0].tolist() == [0, 1, 2, 0] * 1500


def test_an_ambiguous_date_is_refused(file, refusal, command):
    path = file("id,due\n1,02/03/2025\n2,03/02/2025\n")
    message = refusal("discover", path)
    assert all(part in message for part in ("due", "day first", "month first", "--date-format due=%d/%m/%Y"))
    assert command("check", path, "id <-> due desc", "--date-format", "%d/%m/%Y").code == 0
    assert command("check", path, "id <-> due", "--date-format", "due=%m/%d/%Y").code == 0


def test_an_ambiguous_number_is_refused_only_if_the_order_differs(read):
    with pytest.raises(dodo.InputError, match=r"decimal=\{'v': 'point'\} or decimal=\{'v': 'comma'\}"):
        read("1.250", "999")
    assert read("1.250", "999", decimal="comma") == ("integer", [1, 0])
    assert read("1.250", "2.125")[1] == read("01/01/2025", "02/02/2025")[1] == [0, 1]


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        ([*map(str, range(500)), "n.a."], "\"n.a.\"; if that stands for a missing value, add null='n.a.'"),
        (["2025-01-31", "2025-02-28", "2025-02-30"], '"2025-02-30"'),
        (["2025-01-31 10:00Z", "2025-01-31 10:30Z", "2025-01-31 11:00"], '"2025-01-31 11:00"'),
        (["$5", "$10", "€7"], '"€7"'),
        (["2025-01-31", "31/01/2025", "Jan 3 2025"], "date_format="),
        (["a", "b ", "c"], "trim=True"),
        (["$5", "€10", "£7"], "no one spelling of numbers"),
        (["9", "10"] * 100 + ["ask", "tbd", "none"], 'but for "ask", "tbd", "none"'),
    ],
)
def test_text_that_may_be_a_surprise_gets_a_warning(cells, warning, read, caplog):
    assert read(*cells) == ("text", dense_ranks(cells))
    assert warning in caplog.text


def test_numbers_that_defy_the_decimal_option_get_a_warning(read, caplog):
    assert read("2.5", "10.5", decimal="comma") == ("text", [1, 0])
    assert "check decimal=" in caplog.text


def test_two_digit_years_get_a_warning(read, caplog):
    assert read("31/12/99", "01/01/00") == ("date", [0, 1])
    assert "1969 to 2068" in caplog.text


def test_overrides(read):
    assert read("9", "10", type="v=text") == ("text", [1, 0])
    assert read("9", "n.a.", "10", null="n.a.") == ("integer", [1, 0, 2])
    assert read("b", "NA", "", null=["NA"], null_order="largest") == ("text", [0, 1, 1])
    assert read(" b", "a", "a ", trim=True) == ("text", [1, 0, 0])
    assert read("y", "N", type={"v": "boolean"}) == ("boolean", [1, 0])
    assert read("01022025", "31012025", date_format="v=%d%m%Y") == ("date", [1, 0])
    assert read("March", "January", date_format="%B") == ("date", [1, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "v=integer"}, '"2.5"'),
        ({"type": "v=date"}, "does not fit date"),
        ({"type": "v=float"}, "choose one of"),
        ({"type": "w=text"}, "no column w"),
        ({"type": "text"}, "'NAME': 'text'"),
        ({"decimal": "v=comma"}, '"2.5"'),
        ({"date_format": "v=%Q"}, "%Q"),
        ({"date_format": "%d/%M/%Y"}, "%m is the month"),
    ],
)
def test_an_override_that_does_not_fit_is_refused(options, message, read):
    with pytest.raises(dodo.InputError, match=message):
        read("1", "2.5", **options)


def test_schema(command, file):
    path = file('price;due;note\n"10,5 €";31/01/2025;\x1b[2J\n9 €;NA;b\n')
    assert command("schema", path).out.splitlines()[2:6] == [
        "column  type    nulls  distinct  least        greatest    read as",
        "price   number  0      2         9 €          10,5 €      decimal comma, sign €",
        "due     date    1      1         31/01/2025   31/01/2025  %d/%m/%Y",
        'note    text    0      2         "\\u001b[2J"  "b"         by code point',
    ]
    first = json.loads(command("schema", path, "--format", "jsonl").out.splitlines()[0])
    assert dodo.Column(**first) == dodo.schema(path)["price"] == dodo.schema(path)[0]
