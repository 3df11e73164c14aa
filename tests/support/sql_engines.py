"""Each engine loads a frame as the table `t`, and counts the rows that a query returns."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager

import polars as pl
from conftest import require

TYPES = {pl.Int64: "bigint", pl.Float64: "double precision", pl.String: "varchar(9)", pl.Date: "date"}


class Engine:
    def __init__(self, dialect, run, timestamp="timestamp"):
        self.dialect, self.run, self._timestamp = dialect, run, timestamp

    def load(self, frame):
        self.create(
            {name: TYPES.get(kind, self._timestamp) for name, kind in frame.schema.items()}, frame.rows()
        )

    def create(self, types, rows):
        columns = ", ".join(f"{name} {kind}" for name, kind in types.items())
        rows = ", ".join(f"({', '.join(map(self._literal, row))})" for row in rows)
        for statement in (
            "drop table if exists t",
            f"create table t ({columns})",
            f"insert into t values {rows}",
        ):
            self.run(statement)

    def _literal(self, value):
        if value != value:
            return "null" if self.dialect in ("sqlite", "mysql") else "cast('NaN' as double precision)"
        if isinstance(value, float):
            return f"{value!r}" if "e" in repr(value) else f"{value!r}e0"
        return "null" if value is None else str(value) if isinstance(value, int) else f"'{value}'"


def through(cursor):
    def run(statement):
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []

    return run


@contextmanager
def duckdb_engine():
    import duckdb

    # Queries must not depend on this setting.
    with duckdb.connect(config={"default_null_order": "nulls_first_on_asc_last_on_desc", "threads": 1}) as own:
        yield Engine("duckdb", through(own))


@contextmanager
def sqlite_engine():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Engine("sqlite", through(connection.cursor()))


@contextmanager
def postgresql_engine(url):
    import adbc_driver_postgresql.dbapi as driver

    with driver.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        yield Engine("postgres", through(cursor))


@contextmanager
def mysql_engine():
    import pymysql

    require(program := shutil.which("mysqld"), "mysqld is not on the PATH")
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        start = [program, "--no-defaults", f"--datadir={folder}/data", *["--user=root"] * (os.geteuid() == 0)]
        subprocess.run([*start, "--initialize-insecure"], check=True, capture_output=True)
        local = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket", "--mysqlx=OFF"]
        with subprocess.Popen([*start, *local], stderr=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None and not os.path.exists(f"{folder}/socket"):
                    time.sleep(0.2)
                with pymysql.connect(host="127.0.0.1", port=port, user="root") as connection:
                    run = through(connection.cursor())
                    run("create database dodo")
                    run("use dodo")
                    yield Engine("mysql", run, "datetime")
            finally:
                server.kill()


@contextmanager
def spark_engine():
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.warehouse.dir": folder,
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.storeAssignmentPolicy": "LEGACY",  # so that a text can be inserted as a date
            "spark.sql.session.timeZone": "UTC",
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
            spark.sparkContext.setLogLevel("ERROR")
            yield Engine(
                "spark", lambda query: spark.sql(query.replace("double precision", "double")).collect()
            )
