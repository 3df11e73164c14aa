"""Delimited text is read in any usual layout, or refused with the reason."""

import csv
import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from orders import CLEAN, FRAME, LINES, NAMES, RANKS, ranks

import dodo
from dodo.reading.sources.text import delimited


@pytest.fixture(params=[64, 10**6], ids=["many blocks", "one block"])
def blocks(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", request.param)


LAYOUTS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": FRAME.write_csv(quote_style="always"),
    "spaces before quotes": FRAME.write_csv(quote_style="always").replace(",", ", "),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Orders of 2025\n\nExported by Ann\n" + CLEAN,
    "padded title": "Orders,,,\n,,,\n" + CLEAN,
    "title with a comma": "Orders, all of them\n" + CLEAN.replace(",", ";"),
    "empty rows": "".join(["\n", *LINES[:20], ",,,\n", "\n", *LINES[20:30], " \n", *LINES[30:], ",\n\n"]),
    "line breaks and quotes in cells": FRAME.with_columns(note='a\n"b",\n' + pl.col("note")).write_csv(),
    "inch marks": CLEAN.replace(",x", ',5" x'),
    "escaped quotes": CLEAN.replace(",x", ',"\\"a\\", x').replace("\n", '"\n').replace('note"', "note"),
    "paths that end in a backslash": CLEAN.replace(",x", ',"x').replace("\n", ' \\"\n').replace(' \\"', "", 1),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, file, blocks):
    table = dodo.read_table(file(LAYOUTS[layout]))
    assert (table.names, table._ranked.ranks.T.tolist()) == (NAMES, RANKS)
    assert ranks(file(LAYOUTS[layout]), columns="price") == RANKS[1:2]


def test_skipped_lines_get_a_note(command, file):
    notes = command("schema", file(LAYOUTS["padded title"] + ",,,\n")).err
    assert 'skipped the title "Orders"' in notes
    assert "skipped 2 empty rows" in notes


def test_layout_options(file, blocks):
    assert ranks(file("a,b\n1,2,3,4,5\n" + CLEAN), skip_rows=2) == RANKS
    assert ranks(file(CLEAN.replace(",", ":")), separator=":") == RANKS
    assert ranks(file("Title\n" + "".join(LINES[1:])), no_header=True) == RANKS
    assert ranks(file("1,,\n2,5,6\n"), no_header=True) == [[0, 1]] * 3
    for encoding in ("utf-16", "cp1252"):
        path = file(CLEAN.replace("x", "é").encode(encoding))
        assert ranks(path, encoding=encoding) == RANKS
        with pytest.raises(dodo.InputError, match="with encoding="):
            ranks(path)


def test_names(file):
    assert dodo.read_table(file("a, a ,,a_2,column_3\n1,2,3,4,5\n")).names == [
        "a",
        "a_3",
        "column_3_2",
        "a_2",
        "column_3",
    ]


def test_one_column(file, blocks):
    table = dodo.read_table(file("first name\n" + "Ann Lee\n\nBo Chan\n" * 9))
    assert (table.names, table._ranked.ranks[:, 0].tolist()) == (["first name"], [1, 0, 2] * 9)


def test_headers(file, caplog):
    assert dodo.read_table(file("region,2023,2024\nnorth,1,2\nsouth,3,4\n")).names == [
        "region",
        "2023",
        "2024",
    ]
    assert not caplog.messages
    for content in ("".join(LINES[1:]), "red,up\nred,down\n"):
        caplog.clear()
        dodo.read_table(file(content))
        assert "no_header=True" in caplog.text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("last", "message"),
    [("1,2,3", "3 cells"), ("1", "1 cell"), ('1,"a\n2,b', "not closed"), ('1,"a\n2,"b"', "closing quote")],
)
def test_a_bad_line_is_named(last, message, line_end, file, blocks):
    with pytest.raises(dodo.InputError, match=f"line 1002: .*{message}"):
        dodo.read_table(file(("a,b\n" + "1,x\n" * 1000 + last + "\n").replace("\n", line_end)))


def test_a_bad_byte_far_down_is_refused(file, blocks):
    with pytest.raises(dodo.InputError, match="with encoding="):
        dodo.read_table(file(b"a,b\n" + b"1,x\n" * 1000 + b"2,\xe9\n"))


def test_one_column_of_decimal_commas_is_not_taken_for_a_title(file):
    with pytest.raises(dodo.InputError, match="separator='tab'"):
        dodo.read_table(path := file("price\n10,5\n9,25\n"))
    assert ranks(path, separator="tab") == [[1, 0]]


def test_lists_in_cells_do_not_choose_the_separator(file):
    for separator, inner in (";,", "\t,", ",|", "\t|"):
        rows = "".join(f"{n}{separator}{inner.join('123456789')}\n" for n in range(50))
        table = dodo.read_table(file(f"id{separator}scores\n{rows}"))
        assert (table.names, table.rows) == (["id", "scores"], 50)


def test_two_separators_that_fit_are_refused(file):
    with pytest.raises(dodo.InputError, match="',' or ';'"):
        ranks(file("Name, first;Price, net\nLee, Ann;1,5\nBo, C;2,5\n"))


def test_a_tsv_file_is_split_at_tabs(file):
    assert ranks(file("id\ttext, long\n1\tc, b\n2\ta, d\n", "t.tsv")) == [[0, 1], [1, 0]]
    assert ranks(file("name\nLee, Ann\nChan, Bo\nDoe, Jo\n", "t.tsv")) == [[2, 0, 1]]
    assert ranks(file('a\tb\n1\t"Hi" he said\n2\t"x\n3\t!"\n', "t.tsv")) == [[0, 1, 2], [1, 2, 0]]
    with pytest.raises(dodo.InputError, match="line 2"):
        ranks(file('"a"\t"b"\n"9"\t"say "hi" now"\n"10"\t"x"\n', "t.tsv"))


def test_a_header_taken_for_a_title_has_a_remedy(file, command):
    assert "--skip-rows 0" in command("schema", file("id,\n1,x\n2,y\n3,z\n")).err
    assert "--separator tab" in command("schema", file("name\nLee, Ann\nChan, Bo\nDoe, Jo\n")).err


def test_skipping_many_rows(file, blocks):
    assert ranks(file("a note\r\n" * 30_000 + CLEAN), skip_rows=30_000) == RANKS
    with pytest.raises(dodo.InputError, match="empty"):
        ranks(file(CLEAN), skip_rows=10**12)


def test_very_many_equal_names_are_refused_quickly(file):
    with pytest.raises(dodo.InputError, match="limit of 4,096"):
        ranks(file("a," * 30_000 + "a\n" + "1," * 30_000 + "1\n"), separator=",")


@pytest.fixture
def field_limit():
    """Give the process a low limit of its own on the length of a CSV cell."""
    original = csv.field_size_limit(1000)
    yield 1000
    csv.field_size_limit(original)


def test_the_field_limit_is_restored(field_limit, file):
    assert ranks(file(f"a,b\n1,{'x' * 5000}\n2,y\n")) == [[0, 1]] * 2
    assert csv.field_size_limit() == field_limit
    with pytest.raises(dodo.InputError, match="not closed"):
        ranks(file('a,b\n1,"x\n'))
    assert csv.field_size_limit() == field_limit


def test_a_read_that_ends_leaves_the_field_limit_raised_for_another(field_limit, file, monkeypatch):
    started = {name: threading.Event() for name in ("first.csv", "second.csv")}
    may_go_on = {name: threading.Event() for name in started}
    find_dialect = delimited.find_dialect

    def pausing(head, separator, source, escape):
        started[source].set()
        assert may_go_on[source].wait(30)
        return find_dialect(head, separator, source, escape)

    monkeypatch.setattr(delimited, "find_dialect", pausing)
    with ThreadPoolExecutor(2) as pool:
        reads = {}
        for name in started:
            reads[name] = pool.submit(ranks, file(f"a,b\n1,{'x' * 5000}\n2,y\n", name))
            assert started[name].wait(30)
        for name, read in reads.items():
            may_go_on[name].set()
            assert read.result() == [[0, 1]] * 2
    assert csv.field_size_limit() == field_limit


def test_a_fault_in_a_later_block_is_still_named(file, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 100)
    start = b"a,b\n" + b'1,"x\ny"\n' * 200
    assert dodo.read_table(file(start + b",\n2,z")).rows == 201
    for end, message in ((b"3\n" + start, "line 402: 1 cell"), (b"3,\xff\n", "not UTF-8")):
        with pytest.raises(dodo.InputError, match=message):
            dodo.read_table(file(start + end))
