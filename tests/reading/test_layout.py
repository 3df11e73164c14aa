"""Titles, footers, uneven rows and escapes are read rightly, or a message gives the option that mends them."""

import json

import pytest
import xlsxwriter
from orders import CLEAN, FRAME, LINES, NAMES, RANKS, ranks

import dodo
from dodo.reading.sources.files import json_lines
from dodo.reading.sources.text import delimited


@pytest.fixture(params=[64, 10**6], ids=["many blocks", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", request.param)


def texts(table, position):
    return table._ranked.values[position].gather(table._ranked.ranks[:, position]).to_list()


@pytest.mark.parametrize("escape", [None, "backslash"])
def test_a_backslash_escapes_only_a_quote_a_separator_or_a_backslash(escape, file, blocks):
    cells = [r'"say \"hi\""', r"C:\new", "C:new", r"\N", r"a\,b", r"a\\b", r'"\\\n"', "end\\", "plain"]
    path = file("n,text\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    expected = ['say "hi"', r"C:\new", "C:new", r"\N", "a,b", r"a\b", r"\\n", "end\\", "plain"]
    assert texts(dodo.read_table(path, escape=escape), 1) == expected


@pytest.mark.parametrize(("cell", "text"), [(r'"a \"b\""', 'a "b"'), (r'"5\""', '5"'), (r'"a\",b"', 'a",b')])
def test_a_late_escape_gets_its_option(cell, text, file):
    path = file("n,text\n" + "1,plain\n" * 10_000 + f"2,{cell}\n")
    with pytest.raises(dodo.InputError, match=r"line 10002.*escape='backslash'"):
        ranks(path)
    assert texts(dodo.read_table(path, escape="backslash"), 1)[-1] == text


def test_escapes_can_be_ruled_out(file):
    with pytest.raises(dodo.InputError, match="line 2"):
        ranks(file('n,text\n1,"a \\"b\\" c"\n'), escape="double")


@pytest.mark.parametrize(
    "title",
    [
        ",Card spend July,,\n",
        ",,,Page 1\n",
        "Account:,12345678,,\n",
        "Account:,12345678\nPeriod:,July\n\n",
        "Report, July, final\n",
        "Bank\nOwner,Ann,,\n,,,\n",
        "# station 7, hourly\n# units: mm\n",
        "## a; b; c\n# one, two, three, four\n",
    ],
)
def test_titles_are_skipped(title, file, command, blocks):
    path = file(title + CLEAN)
    assert (dodo.read_table(path).names, ranks(path)) == (NAMES, RANKS)
    notes = command("schema", path).err
    assert "skipped the title" in notes
    assert "--null" not in notes


@pytest.mark.parametrize("title", [",Staff,\n", "# all staff, by name\n# 2031\n"])
def test_a_title_above_text_is_skipped(title, file):
    assert dodo.read_table(file(title + "name,city,job\nAnn,Rome,cook\n")).names == ["name", "city", "job"]


def test_a_title_as_full_as_a_header_is_refused(file):
    with pytest.raises(dodo.InputError, match="skip_rows=1"):
        ranks(path := file("Owner,Ann,Month,July\n" + CLEAN))
    assert ranks(path, skip_rows=1) == RANKS


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",score\nAnn,absent\nBo,3\nCy,4\n", ["column_1", "score"]),
        ("name,a,b\nAnn,NA,n.a.\nBo,3,4\nCy,4,5\n", ["name", "a", "b"]),
        ("# t,rain\n1,2\n3,4\n", ["# t", "rain"]),
        ("# t;rain\n1;0,2\n3;0,4\n", ["# t", "rain"]),
        ("#,colour\n#1,red\n#2,blue\n", ["#", "colour"]),
        ("a,b,\nx,y,z\nu,v,w\n", ["a", "b", "column_3"]),
    ],
)
def test_headers_that_resemble_titles_are_kept(content, names, file):
    assert dodo.read_table(file(content)).names == names


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("footer", "lines"),
    [
        (",,,\nAmounts include tax,,,\n", 1),
        ("\nSource: finance office\n", 1),
        ("Source: us\nPrinted today\n\n", 3),
        ("Total,12.5,,\n", 1),
        ("Average,12.5,,\n", 1),
    ],
)
def test_a_footer_gets_its_option(footer, lines, line_end, file, command, blocks):
    path = file((CLEAN + footer).replace("\n", line_end))
    assert ranks(path, skip_footer=lines) == RANKS
    message = command("schema", path).err
    assert f"--skip-footer {lines}" in message
    assert "--null" not in message


@pytest.mark.parametrize(
    "total", ["Sum,18", "Total sales,17", "Average,6", "Yhteensä,18", ",18", "All shops,18.0"]
)
def test_a_total_stops_a_check_until_it_is_settled(total, file, command, blocks):
    path = file(f"shop,sales\nA,5\nB,6\nC,7\n{total}\n")
    ran = command("check", path, "#row -> sales")
    assert (ran.code, "--skip-footer 1" in ran.err) == (2, True)
    assert command("check", path, "#row -> sales", "--skip-footer", 1).code == 0
    assert command("check", path, "unique(shop)", "--skip-footer", 0).code == 0


def test_a_sum_is_found_below_a_long_table(file, caplog, blocks):
    rows = "shop;sales\n" + "".join(f"s{n};{n - 9},5\n" for n in range(100))
    ranks(file(rows + "Sumatra;4101\n"))
    assert not caplog.messages
    ranks(file(rows + "Celkem;4.091,0\n"))
    assert "skip_footer=1" in caplog.text


@pytest.mark.parametrize("comment", ["# note\n", "#\n# a, b\n", "#note\n", "# a\tb\tc\n"])
@pytest.mark.parametrize("count", [60, 9000])
def test_any_number_of_comments(comment, count, file):
    for name, text in (("t.csv", CLEAN), ("t.tsv", CLEAN.replace(",", "\t"))):
        assert ranks(file(comment * count + text, name)) == RANKS


@pytest.mark.parametrize("title", ["", "Gauge 7\n"])
@pytest.mark.parametrize("units", ["ft,cfs", "m,m", ",cfs", "%,$", "[ft],m3/s"])
def test_a_row_of_units_gets_its_option(title, units, file, command, blocks):
    path = file(f"{title}stage,flow\n{units}\n2.9,30\n9.0,600\n13.0,2175\n")
    assert "--skip-after-header 1" in command("schema", path).err
    assert dodo.read_table(path, skip_after_header=1).names == ["stage", "flow"]
    assert ranks(path, skip_after_header=1) == [[0, 1, 2]] * 2


@pytest.mark.parametrize(
    "text",
    [
        "day   temp\n  1   -3.5\n  2   10.0  \n\n 10    4.2\n",
        "day temp\r\n1 -3.5\r\n2 10\r\n10 4.2",
        "# made today\n# day temp\n1 -3.5\n2 10\n10 4.2\n",
    ],
)
def test_columns_between_spaces_get_their_option(text, file, refusal, blocks):
    assert "--separator whitespace" in refusal("schema", file(text))
    assert ranks(file(text), separator="whitespace") == [[0, 1, 2], [0, 2, 1]]


def test_spaces_within_cells(file):
    table = dodo.read_table(file('n \t city\n1\t"New\tYork"\n2  "San Jose"\n'), separator="whitespace")
    assert texts(table, 1) == ["New\tYork", "San Jose"]
    assert dodo.read_table(file("full name\nAnn Lee\nBo Ek\n")).names == ["full name"]


@pytest.mark.parametrize("debt", ["- $220.00", "$ - 220.00", "–$220.00", "( $220.00 )", "$220.00 -"])
def test_a_sign_may_stand_apart(debt, file):
    assert ranks(file(f'n,amount\n1,{debt}\n2,- $82.50\n3,+ $15.00\n4,"+ $1,150.00"\n')) == [[0, 1, 2, 3]] * 2


def test_a_note_below_text_gets_a_warning(file, caplog):
    ranks(file("name,n\nAnn,1\nBo,\n"))
    assert not caplog.messages
    ranks(file("name,n\nAnn,1\nBo,2\n,\nAs of July,\n"))
    assert "skip_footer=1" in caplog.text


def test_a_workbook_with_a_title_and_a_footer(tmp_path, caplog):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["", "Spend"], ["a", "b", "c"], [1, 4, 5], [2, 3, 6], ["Total", 7, 11]]):
            sheet.write_row(number, 0, row)
    assert dodo.read_table(path).names == ["a", "b", "c"]
    assert "skip_footer=1" in caplog.text
    assert ranks(path, skip_footer=1) == [[0, 1], [1, 0], [0, 1]]


def test_a_footer_may_take_every_row(file):
    with pytest.raises(dodo.InputError, match="empty"):
        ranks(file(CLEAN), skip_footer=1000)


@pytest.mark.parametrize("repeats", [1, 30])
def test_short_rows_get_their_option(repeats, file, blocks):
    path = file("x,y,note\n" + "1,2\n" * repeats + "3,4,late\n")
    with pytest.raises(dodo.InputError, match="pad_rows=True"):
        ranks(path)
    assert ranks(path, pad_rows=True) == [[0] * repeats + [1]] * 3


def test_separators_at_the_ends_of_lines(file, command, blocks):
    rows = LINES[0] + "".join(LINES[1:]).replace("\n", ",\n")
    for content in (rows, rows.removesuffix(",\n"), CLEAN.replace("\n", ",\n", 1)):
        assert (dodo.read_table(file(content)).names, ranks(file(content))) == (NAMES, RANKS)
        assert "ignored the separator" in command("schema", file(content)).err
    with pytest.raises(dodo.InputError, match="line 302: 3 cells"):
        ranks(file("a,b\n" + "1,2,\n" * 300 + "1,2,3\n"))


def test_row_names_as_r_writes_them(file, caplog, blocks):
    table = dodo.read_table(file(LINES[0] + "".join(f'"r{n}",{line}' for n, line in enumerate(LINES[1:]))))
    assert (table.names[1:], table._ranked.ranks.T.tolist()[1:]) == (NAMES, RANKS)
    assert "as R writes" in caplog.text
    with pytest.raises(dodo.InputError, match="skip_rows="):
        ranks(file("Staff, July\nname,city,job\nAnn,Rome,cook\n"))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("block", [7, 10**6])
def test_a_json_array(indent, block, file, monkeypatch):
    monkeypatch.setattr(json_lines, "BLOCK", block)
    text = json.dumps(json.loads(FRAME.write_json()), indent=indent)
    assert ranks(file(f"\n {text}\n\n", "t.json")) == RANKS
    for damaged in (text[:-1], text[:-30], text + "\n" + text, "[1, 2]"):
        with pytest.raises(dodo.InputError, match="not a whole JSON object"):
            ranks(file(damaged, "t.json"))
    with pytest.raises(dodo.InputError, match="no rows"):
        ranks(file("[ ]", "t.json"))
