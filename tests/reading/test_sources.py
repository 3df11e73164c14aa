import gzip
import json
import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from spellings import dense_ranks

import dodo
from dodo.reading import raw_table as sheet
from dodo.reading.options import TYPES
from dodo.reading.sources.delimited import reader as delimited

NAMES = ["id", "price", "day", "note"]
ROWS = [
    (
        n,
        None if n == 4 else round(n * 7 % 13 + 0.25, 2),
        date(2025, 1, 20) + timedelta(n * 5 % 17),
        f"x{n % 11}",
    )
    for n in range(40)
]
RANKS = [dense_ranks(column) for column in zip(*ROWS, strict=True)]
FRAME = pl.DataFrame(ROWS, NAMES, orient="row")
CLEAN = FRAME.write_csv()
LINES = CLEAN.splitlines(keepends=True)


def ranks(source, **options):
    return dodo.read_table(source, **options)._ranked.ranks.T.tolist()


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
        with pytest.raises(dodo.InputError, match="--encoding"):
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
        assert "--no-header" in caplog.text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("last", "message"),
    [("1,2,3", "3 cells"), ("1", "1 cell"), ('1,"a\n2,b', "not closed"), ('1,"a\n2,"b"', "closing quote")],
)
def test_a_bad_line_is_named(last, message, line_end, file, blocks):
    with pytest.raises(dodo.InputError, match=f"line 1002: .*{message}"):
        dodo.read_table(file(("a,b\n" + "1,x\n" * 1000 + last + "\n").replace("\n", line_end)))


def test_a_bad_byte_far_down_is_refused(file, blocks):
    with pytest.raises(dodo.InputError, match="--encoding"):
        dodo.read_table(file(b"a,b\n" + b"1,x\n" * 1000 + b"2,\xe9\n"))


def test_one_column_of_decimal_commas_is_not_taken_for_a_title(file):
    with pytest.raises(dodo.InputError, match="--separator"):
        dodo.read_table(path := file("price\n10,5\n9,25\n"))
    assert ranks(path, separator="tab") == [[1, 0]]


def test_formats(file, tmp_path):
    FRAME.write_parquet(tmp_path / "t.parquet")
    FRAME.write_ipc(tmp_path / "t.arrow")
    FRAME.write_ipc_stream(tmp_path / "t.arrows")
    FRAME.to_pandas().set_axis([n * n for n in range(40)]).to_parquet(tmp_path / "indexed.parquet")
    FRAME.write_excel(tmp_path / "t.xlsx")
    file(FRAME.write_ndjson(), "t.jsonl")
    file(gzip.compress(FRAME.write_ndjson().encode()), "t.jsonl.gz")
    file(gzip.compress(LAYOUTS["tabs"].encode()), "t[1].tsv.gz")
    for source in [*tmp_path.iterdir(), FRAME, FRAME.lazy(), FRAME.to_pandas(), FRAME.to_arrow()]:
        assert ranks(source) == RANKS, source
        assert [column.type for column in dodo.schema(source)][:2] == ["integer", "number"]


def test_standard_input():
    done = subprocess.run(
        [sys.executable, "-m", "dodo", "schema", "-"], input=CLEAN, capture_output=True, text=True
    )
    assert done.stdout.startswith("standard input: 40 rows, 4 columns")


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.xlsx", "t.jsonl", "t.csv.gz"])
def test_a_damaged_file_is_refused(name, refusal, file):
    assert name in refusal("schema", file(CLEAN, name))


def test_a_glob_is_one_table(file, tmp_path):
    parts = [file("day,id\n15,3\n30,4\n", "b.csv"), file("id,day\n1,10\n2,20\n", "a.csv")]
    assert all(dodo.discover(part).implies("id -> day") for part in parts)
    assert not dodo.discover(tmp_path / "*.csv").implies("id -> day")
    assert ranks(tmp_path / "*.csv") == [[0, 1, 2, 3], [0, 2, 1, 3]]
    file("id,week\n5,1\n", "c.csv")
    with pytest.raises(dodo.InputError, match="day, week"):
        ranks(tmp_path / "*.csv")


def test_a_glob_of_typed_files_loses_no_digit(tmp_path):
    for name, values in {"a": [2**53 + 1, 2**53], "b": [None], "c": [0.5]}.items():
        pl.DataFrame({"n": values}).write_parquet(tmp_path / f"{name}.parquet")
    assert ranks(tmp_path / "*.parquet") == [[3, 2, 0, 1]]
    pl.DataFrame({"n": [date(2025, 1, 1)]}).write_parquet(tmp_path / "d.parquet")
    with pytest.raises(dodo.InputError, match="Date"):
        ranks(tmp_path / "*.parquet")


def test_ordered_categories(tmp_path):
    sizes = pd.Categorical(["L", "S", "M"], ["S", "M", "L"], ordered=True)
    frame = pd.DataFrame({"size": sizes, "grams": [300, 100, 200]})
    frame.to_parquet(tmp_path / "pandas.parquet", row_group_size=2)
    enum = pl.DataFrame(
        {"size": pl.Series(["L", "S", "M"], dtype=pl.Enum(["S", "M", "L"])), "grams": [300, 100, 200]}
    )
    enum.write_parquet(tmp_path / "polars.parquet")
    for source in (frame, enum, *tmp_path.iterdir()):
        assert dodo.discover(source).implies("size <-> grams")
    assert ranks(frame.assign(size=sizes.as_unordered()))[0] == [0, 2, 1]


@pytest.mark.parametrize("labels", [["<1", 1, "3+"], [30, 20, 10], pd.interval_range(8, 11)])
def test_ordered_categories_with_any_labels(labels):
    frame = pd.DataFrame({"a": pd.Categorical.from_codes([2, 0, -1, 1], labels, ordered=True)})
    assert ranks(frame) == [[3, 1, 0, 2]]
    assert dodo.schema(frame)["a"].least == str(labels[0])


def test_a_null_or_a_repeat_among_categories():
    column = pa.DictionaryArray.from_arrays([3, 0, 1, 2], ["S", "S", None, "L"], ordered=True)
    assert ranks(pa.table({"a": column})) == [[2, 1, 1, 0]]
    with pytest.raises(dodo.InputError, match="written alike"):
        ranks(pd.DataFrame({"a": pd.Categorical([1, "1"], [1, "1"], ordered=True)}))


@pytest.mark.parametrize(("labels", "options"), [(["c", "a", "b"], {"use_dictionary": False}), ([3, 1, 2], {})])
def test_a_parquet_file_that_lost_its_order_says_so(labels, options, tmp_path, caplog):
    column = pa.DictionaryArray.from_arrays([2, 0, 1], labels, ordered=True)
    pq.write_table(pa.table({"a": column}), tmp_path / "t.parquet", **options)
    assert ranks(tmp_path / "t.parquet") == [[1, 2, 0]]
    assert "ordered by value" in caplog.text


def test_a_dotted_name_beside_a_struct(tmp_path):
    pq.write_table(pa.table({"a": [{"b": 1}, {"b": 2}], "a.b": [9, 8]}), tmp_path / "t.parquet")
    assert ranks(tmp_path / "t.parquet") == [[1, 0]]


def test_arrow_types_that_polars_lacks():
    assert ranks(pa.table({"a": pa.array([Decimal(1000), Decimal(900)], pa.decimal128(5, -2))})) == [[1, 0]]
    for kind in (pa.timestamp("s"), pa.duration("s"), pa.timestamp("ms", "No/Where")):
        with pytest.raises(dodo.InputError, match="--exclude"):
            ranks(pa.table({"a": pa.array([2**62, 1], kind)}))


@pytest.mark.parametrize("marker", ["-999", "-999.0"])
def test_a_null_marker_matches_typed_numbers_by_their_value(marker, tmp_path):
    parts = [[-999, 1], [-999.0, 2.5], [Decimal("-999.00"), Decimal("100.00")]]
    for number, values in enumerate(parts):
        pl.DataFrame({"a": values}).write_parquet(path := tmp_path / f"{number}.parquet")
        assert dodo.schema(path, null=[marker, "99.999", "0.6"])["a"].nulls == 1
    assert ranks(tmp_path / "*.parquet", null=marker) == [[0, 1, 0, 2, 0, 3]]


def test_typed_columns_keep_their_types(caplog):
    columns = {
        "decimal": [Decimal("10.01"), None, Decimal("9.5")],
        "float": [0.0, float("nan"), -1.0],
        "duration": [timedelta(2), None, timedelta(1)],
        "time": [time(13), None, time(9)],
        "timestamp": [datetime(2025, 1, 2), None, datetime(2025, 1, 1)],
        "boolean": [True, None, False],
        "digits": ["9", None, "10"],
        "blank": ["NA", None, ""],
    }
    table = pa.table(columns | {"nested": [[1], [], None], "bytes": [b"a", b"b", b"c"]})
    assert ranks(table) == [[2, 0, 1]] * len(columns)
    assert all(
        part in caplog.text for part in ("left out the column nested", "column bytes", "--type digits=integer")
    )
    assert ranks(table, columns="digits", type="digits=integer") == [[1, 0, 2]]
    assert ranks(table, columns="float", null="-1") == [[1, 0, 0]]
    assert (
        ranks(pd.DataFrame({7: [10**30 + 1, None, 10**30], "mixed": [10, "NA", 9.5]}, dtype=object))
        == [[2, 0, 1]] * 2
    )


def test_json_lines_round_no_number(file, caplog):
    records = [
        {"n": 2**53 + 1, "at": "2025-01-01T12:00+05:00"},
        {"n": 2**53, "at": "2025-01-01T08:00Z", "tags": []},
        {"n": 0.5, "late": True},
    ]
    assert ranks(file("\n".join(map(json.dumps, records)), "t.jsonl")) == [[2, 1, 0], [1, 2, 0], [0, 0, 1]]
    assert "left out the column tags" in caplog.text


def test_a_workbook_as_people_make_it(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx", {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        book.add_worksheet("Notes").write(0, 0, "nothing here")
        sheet = book.add_worksheet("Data")
        rows = [
            ["Report"],
            [],
            ["n", "at", 2024],
            [1.125, datetime(2025, 2, 3, 9), 1e-12],
            [],
            [999, date(2025, 2, 3), 2e-12],
            ["NA", date(2025, 3, 2), "0.5"],
        ]
        for number, row in enumerate(rows, 1):
            sheet.write_row(number, 1, row)
    assert ranks(path, sheet="Data") == ranks(path, sheet=2, skip_rows=3) == [[1, 2, 0], [1, 0, 2], [0, 1, 2]]
    assert dodo.read_table(path, sheet="Data").names == ["n", "at", "2024"]
    with pytest.raises(dodo.InputError, match="Notes, Data"):
        ranks(path, sheet="data")


def test_a_missing_extra_names_its_install_command(file, monkeypatch, refusal):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    monkeypatch.setitem(sys.modules, "adbc_driver_manager", None)
    assert "pip install 'dodo-od[excel]'" in refusal("schema", file("", "t.xlsx"))
    assert "pip install 'dodo-od[database]'" in refusal("schema", "sqlite:///t.db", "--query", "select 1")


def test_limits(file, monkeypatch):
    wide = file("\n".join(",".join(f"{kind}{n}" for n in range(4097)) for kind in "ab"))
    with pytest.raises(dodo.InputError, match="limit of 4,096"):
        ranks(wide)
    assert ranks(wide, columns="a7") == [[0]]
    for endless in (b"a,b\n1," + b"x" * (30 << 20), b'a,b\n1,"' + b"x\n" * (9 << 20)):
        with pytest.raises(dodo.InputError, match="limit of 8 MB"):
            ranks(file(gzip.compress(endless, 1), "t.csv.gz"))
    assert ranks(file(f"a,b\n1,{'x' * 10**6}\n2,y\n")) == [[0, 1]] * 2
    monkeypatch.setattr(sheet, "MOST_ROWS", 39)
    with pytest.raises(dodo.InputError, match="limit of 39 rows"):
        ranks(file(CLEAN))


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


@pytest.mark.parametrize(
    "ascending",
    [
        pd.period_range("2020-11", periods=3, freq="M"),
        pd.date_range("2020-01-01 10:00+05:30", periods=3),
        pd.arrays.SparseArray([0, 9, 10]),
        [date(2020, 1, 1), datetime(2020, 1, 1, 3), datetime(2020, 1, 1, 5)],
        ["NA", date(2019, 1, 1), date(2020, 1, 1)],
        [Decimal("9.5"), Decimal(10), Decimal("Infinity")],
    ],
)
def test_pandas_oddities(ascending):
    assert ranks(pd.DataFrame({"v": ascending})) == [[0, 1, 2]]


def test_periods_in_parquet(tmp_path):
    pd.DataFrame({"v": pd.period_range("2020-11", periods=2)[::-1]}).to_parquet(tmp_path / "t.parquet")
    assert ranks(tmp_path / "t.parquet") == [[1, 0]]


def test_unusual_names(file):
    frame = pl.DataFrame({"*": ["10", "9"], "^a.*$": ["b", "a"], "^b$": [date(2025, 1, 2), date(2025, 1, 1)]})
    assert ranks(frame, type={"*": "integer"}, null="x") == [[1, 0]] * 3
    assert dodo.read_table(pd.DataFrame({("a", "x"): [1], ("b", ""): [2]})).names == ["a_x", "b"]
    assert dodo.read_table(file(r'{"\ud800": 1}', "t.jsonl")).names == [r"\ud800"]


def test_what_is_no_table_or_no_text_is_refused(file):
    for source, message in [
        (pd.Series([1]), "not a table"),
        (pd.DataFrame({"v": ["\ud800"]}, dtype=object), "surrogate"),
        (file(r'{"v": "a\ud83d"}', "t.jsonl"), "surrogate"),
        ("~no-such-user/t.csv", "no file"),
    ]:
        with pytest.raises(dodo.InputError, match=message):
            ranks(source)


def test_a_glob_joins_any_mixture_of_widths_and_units(tmp_path):
    for name, number, year, unit in [("a", 10, 2021, "ns"), ("b", 9.5, 9999, "us"), ("c", 2, 2020, "ms")]:
        moment = pl.Series([datetime(year, 1, 1)], dtype=pl.Datetime(unit, "UTC"))
        pl.DataFrame({"n": [number], "at": moment}).write_parquet(tmp_path / f"{name}.parquet")
    assert ranks(tmp_path / "*.parquet") == [[2, 1, 0], [1, 2, 0]]


def read_again(source, table):
    stored = table._ranked.settings
    return ranks(
        source,
        null_order=stored["null_order"],
        null=stored["nulls"],
        trim=stored["trim"],
        type={name: kind for name, kind in stored["types"].items() if kind in TYPES},
        date_format=stored["date_formats"],
        decimal=stored["decimals"],
    )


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
    for source in (frame, *tmp_path.iterdir()):
        table = dodo.read_table(source, **options)
        assert read_again(source, table) == table._ranked.ranks.T.tolist(), source


def test_a_decimal_comma_leaves_true_numbers_alone(file, tmp_path):
    values = [1.125, 999, "2,5"]
    with xlsxwriter.Workbook(workbook := tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["v", *values])
    lines = file("\n".join(json.dumps({"v": value}) for value in values), "t.jsonl")
    wide = pa.table({"v": pa.array(map(Decimal, ["1.125", "999", "2.5"]), pa.decimal256(50, 3))})
    pl.DataFrame({"v": [1.125]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"v": [999, 2]}).write_parquet(tmp_path / "2.parquet")
    for source in (workbook, lines, pd.DataFrame({"v": values}), wide, str(tmp_path / "*.parquet")):
        assert ranks(source, decimal="v=comma") == [[0, 2, 1]]


def test_very_many_equal_names_are_refused_quickly(file):
    with pytest.raises(dodo.InputError, match="limit of 4,096"):
        ranks(file("a," * 30_000 + "a\n" + "1," * 30_000 + "1\n"), separator=",")


def test_the_settings_of_text_suit_its_typed_copies(file, tmp_path):
    table = dodo.read_table(file(FRAME.write_csv(date_format="%d/%m/%Y")))
    FRAME.write_excel(tmp_path / "t.xlsx")
    for source in (FRAME.cast({"id": pl.Float64}), tmp_path / "t.xlsx"):
        assert read_again(source, table) == RANKS


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (["nan", None], None),
        (["2020-01-01", "2019-01-01", ""], None),
        (["02/01/2020", "01/02/2020"], "--type v=date"),
        (["1.250", "999"], "--type v=number"),
        ([*map(str, range(100, 1200))], "--type v=integer"),
    ],
)
def test_advice_on_typed_text(values, advice, caplog):
    ranks(pl.DataFrame({"v": values}))
    assert advice in caplog.text if advice else not caplog.messages
