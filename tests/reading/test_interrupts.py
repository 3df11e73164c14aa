import subprocess
import sys

import duckdb
import pytest


@pytest.mark.slow
def test_ctrl_c_cancels_a_query_of_duckdb_in_the_library(tmp_path):
    duckdb.connect(path := tmp_path / "t.duckdb").close()
    script = f"""
import os, signal, threading, dodo
signal.signal(signal.SIGINT, signal.default_int_handler)
def check(query):
    dodo.check({str(path)!r}, "unique(a)", query=query, in_database=True)
def read(query):
    dodo.read_table({str(path)!r}, query=query)
for call in [check, read] * 4:
    call("select 1 a")  # loads every module
    try:
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        call("select range a from range(1e13::bigint) where hash(range) = 1")
    except KeyboardInterrupt:
        print("cancelled")
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (ran.stdout, ran.stderr) == ("cancelled\n" * 8, "")
