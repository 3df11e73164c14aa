import glob
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from conftest import require

import dodo

PASSWORD = "s3cret-Pw"


def ranks(url, query):
    return dodo.read_table(url, query=query)._ranked.ranks.T.tolist()


@pytest.fixture(scope="module")
def postgresql():
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    require(found, "PostgreSQL's server programs are not installed")
    programs, user = Path(found).resolve().parent, "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "ann", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''", "start")
        try:
            yield f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def execute(url, *statements):
    import adbc_driver_postgresql.dbapi as driver

    with driver.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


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
    assert "--query" in refusal("schema", url)
    assert not list(tmp_path.iterdir())
