# ruff: noqa: F811 (the fixture `postgresql` is imported)
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import duckdb
import pytest
from postgresql_server import PASSWORD, execute, postgresql  # noqa: F401

import dodo
from dodo.resources.sqlite_uri import sqlite_uri


def ranks(url, query):
    return dodo.read_table(url, query=query)._ranked.ranks.T.tolist()


@pytest.mark.slow
def test_postgresql_types_sort_as_the_server_sorts_them(postgresql, caplog):
    columns = {
        "numeric": ["10.000000000000000000001", "9.5", "10"],
        "bigint": ["9007199254740993", "-1", "9007199254740992"],
        "float8": ["Infinity", "-0.5", "1e300"],
        "date": ["infinity", "-infinity", "2025-01-01"],
        "timestamptz": ["2025-01-01 08:00Z", "1999-01-01", "2025-01-01 12:00+05"],
        "timestamp": ["infinity", "-infinity", "2025-01-01"],
        "time": ["23:00", "01:00", "12:00"],
        "size": ["L", "S", "M"],
        "uuid": [f"{digit * 8}-0000-0000-0000-000000000000" for digit in "f09"],
        "text": ["a", "", "NA"],
    }
    rows = [", ".join(f"'{values[row]}'::{kind}" for kind, values in columns.items()) for row in range(3)]
    rows.append(", ".join(["null"] * len(columns)))
    execute(
        postgresql,
        "create type size as enum ('S', 'M', 'L')",
        f"create table kinds as select *, array[1] as list from (values ({'), ('.join(rows)})) as v",
    )
    assert ranks(postgresql, "select * from kinds;") == [[3, 1, 2, 0]] * len(columns)
    assert "left out the column list" in caplog.text


@pytest.mark.slow
def test_rules_from_an_export_with_decimal_commas_check_the_database(postgresql, command, file, tmp_path):
    export, rules = file("id;price\n1;1,5\n2;2\n3;2,25\n"), tmp_path / "rules.txt"
    command("discover", export, "--format", "rules", "-o", rules)
    assert '"comma"' in rules.read_text()
    query = "select * from (values (1, 1.500), (2, 2), (3, 2.250)) as v (id, price)"
    assert command("check", postgresql, "--query", query, "--rules", rules).code == 0


@pytest.mark.slow
def test_postgresql_is_never_written_to(postgresql):
    execute(postgresql, "create table kept as select 1 as n")
    with pytest.raises(dodo.InputError, match="read-only"):
        ranks(postgresql, "delete from kept returning n")
    assert ranks(postgresql, "select * from kept") == [[0]]


@pytest.mark.slow
def test_no_password_is_shown(postgresql, command):
    bare = postgresql.replace(f":{PASSWORD}", "")
    for url, query, code in [
        (postgresql, "select 1 as a", 0),
        (f"{bare}?password={PASSWORD}", "select 1 as a", 0),
        (postgresql, "select nonsense", 2),
        (postgresql, "select 1 where false", 2),
        (postgresql.replace(PASSWORD, "s3cret-wrong"), "select 1", 2),
        (postgresql.replace(PASSWORD, "s3cret%zz"), "select 1", 2),
        (postgresql.replace("postgresql:", "mysql:"), "select 1", 2),
    ]:
        for format in ("text", "rules"):
            ran = command("discover", url, "--query", query, "--format", format)
            assert (ran.code, "s3cret" in ran.out + ran.err, "Traceback" in ran.err) == (code, False, False), (
                ran
            )
    assert "s3cret" not in command("schema", "table.csv", postgresql).err
    with pytest.raises(dodo.InputError) as error:
        ranks(postgresql.replace(PASSWORD, "s3cret%zz"), "select 1")
    assert "s3cret" not in str(error.value)
    assert error.value.__context__ is None


def test_sqlite_columns_of_mixed_values_are_exact(tmp_path):
    rows = [(2**53 + 1, 0.123456789012, None, "b")] * 2000 + [
        (2**53, 0.123456789011, None, "a"),
        (2.5, "NA", 3, None),
    ]
    with closing(sqlite3.connect(tmp_path / "a b.db")) as connection, connection:
        connection.execute("create table t (a, b, late, name)")
        connection.executemany("insert into t values (?, ?, ?, ?)", rows)
    found = ranks(f"sqlite:///{tmp_path}/a b.db", "select * from t order by a -- least first\n;")
    assert [column[:3] for column in found] == [[0, 1, 2], [0, 1, 2], [1, 0, 0], [0, 1, 2]]


def test_sqlite_refusals(tmp_path, refusal):
    url = f"sqlite:///{tmp_path}/absent.db"
    assert "cannot query" in refusal("schema", url, "--query", "select 1")
    assert "there is no file" in refusal("schema", url)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_postgresql_enums_that_share_a_name(postgresql):
    execute(
        postgresql,
        "create schema other",
        "create type level as enum ('low', 'high')",
        "create type other.level as enum ('high', 'low')",
        "create type other.date as enum ('low', 'high')",
        "create domain other.grade as other.level",
    )
    casts = "x::level a, x::other.level b, x::other.date c, x::other.grade d"
    query = f"select {casts} from (values ('low'), ('high')) as v (x)"
    assert ranks(postgresql, query) == [[0, 1], [1, 0], [0, 1], [1, 0]]


ENDINGS = ["-- last", "; -- it's; last", ";\n", "/* a */ ; /* b */ ;"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ENDINGS)
def test_postgresql_queries_may_end_in_a_comment(postgresql, ending):
    query = rf"select * from (values ('; --b'), ($$; --a$$), (E'\'; --')) as v {ending}"
    assert ranks(postgresql, query) == [[2, 1, 0]]


@pytest.mark.slow
def test_postgresql_remarks(postgresql, caplog):
    query = "select 1 as id, '294276-12-31'::timestamp as far"
    with pytest.raises(dodo.InputError, match=r"far as timestamp.*extract"):
        ranks(postgresql, query)
    assert dodo.read_table(postgresql, query=query, exclude="far").names == ["id"]
    caplog.set_level("INFO", "dodo")
    query = """select 'NaN'::numeric as n, 'a' collate "C" as plain, 'a' collate "en-x-icu" as word"""
    ranks(postgresql, query)
    assert [message[:24] for message in caplog.messages] == [
        "the order of word may di",
        "read 1 NaN in n as null",
    ]
    assert dodo.schema(postgresql, query="select '24:00'::time as t")["t"].greatest == "24:00:00"


def sqlite(tmp_path, declaration, values):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection, connection:
        connection.execute(f"create table dodo (a {declaration})")
        connection.executemany("insert into dodo values (?)", zip(values))
    return f"sqlite:///{tmp_path}/t.db"


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_sqlite_table_may_be_named_dodo(ending, tmp_path, caplog):
    assert ranks(sqlite(tmp_path, "", ["b", "a"]), f"select * from DODO {ending}") == [[1, 0]]
    assert not caplog.messages


@pytest.mark.parametrize(
    ("declaration", "values"),
    [
        ("", [10, "", 9]),
        ("", [10, "9", 11]),
        ("", ["z", b"a"]),
        ("collate nocase", ["a", "B"]),
        ("collate rtrim", ["a", "b"]),
    ],
)
def test_sqlite_warns_where_its_own_order_differs(declaration, values, tmp_path, caplog):
    url = sqlite(tmp_path, declaration, values)
    dodo.read_table(url, query="select 1 as id, a from dodo", columns="id")
    assert not caplog.messages
    ranks(url, "select * from dodo")
    assert "the order of a may differ from the source's" in caplog.text


def test_reading_sqlite_leaves_the_callers_locks(tmp_path):
    url, path = sqlite(tmp_path, "", [1, 2]), tmp_path / "t.db"
    write = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('begin immediate')"
    with closing(sqlite3.connect(path)) as mine:
        mine.execute("begin immediate")
        assert ranks(url, "select * from dodo") == [[0, 1]]
        with pytest.raises(dodo.InputError):
            dodo.read_table(tmp_path)
        other = subprocess.run([sys.executable, "-c", write, path], capture_output=True, text=True)
    assert "database is locked" in other.stderr


def test_sqlite_types_may_change_between_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("dodo.reading.sources.databases.sqlite._BATCH_CELLS", 1)
    url = sqlite(tmp_path, "", [None, 2**53 + 1, 2.0**53, 9, 10.5])
    assert ranks(url, "select * from dodo") == [[0, 4, 3, 1, 2]]


def test_a_mixed_sqlite_column_needs_a_type_for_a_verdict(tmp_path, command):
    check = "check", sqlite(tmp_path, "", [9, "10", 11]), "--table", "dodo", "#row -> a"
    assert (command(*check).code, command(*check, "--type", "a=number").code) == (2, 0)


def test_a_sqlite_file_on_a_windows_share():
    assert (
        sqlite_uri(PureWindowsPath("//host/share/a b.db"), "mode=ro") == "file:////host/share/a%20b.db?mode=ro"
    )
    assert sqlite_uri(PureWindowsPath("C:/t.db"), "mode=ro") == "file:///C:/t.db?mode=ro"


def test_tables_are_listed_and_an_empty_one_is_named(tmp_path, refusal):
    url = sqlite(tmp_path, "", [])
    assert 'has "dodo"' in refusal("schema", url)
    assert "the table dodo of" in refusal("schema", url, "--table", "dodo")


@pytest.mark.parametrize("name", ["shop.duckdb", "Main.duckdb"])
def test_a_duckdb_file_that_the_caller_has_open(name, tmp_path):
    with duckdb.connect(path := tmp_path / name) as mine:
        mine.sql("create sequence ids; create table t as from (values (2), (1))")
        assert ranks(path, "from t") == [[1, 0]]
        with pytest.raises(dodo.InputError, match="read-only"):
            ranks(path, "select nextval('ids')")
        with pytest.raises(dodo.InputError, match='has "t"'):
            dodo.read_table(path)
        mine.sql("insert into t values (3)")
    assert ranks(path, "from t") == [[1, 0, 2]]


@pytest.mark.slow
def test_postgresql_money_is_in_whole_units(postgresql):
    execute(postgresql, "create table prices as select 19.99::money as price, 20 as most")
    assert dodo.schema(postgresql, table="prices")["price"].least == "19.99"
    assert dodo.check(postgresql, "price <= most", table="prices")
    with pytest.raises(dodo.InputError, match='"prices"'):
        dodo.read_table(postgresql)
