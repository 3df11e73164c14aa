import errno
import os
import re

import pytest

TABLE = "a,b\n1,2\n2,1\n3,3\n"
WRITERS = [
    ("discover", "TABLE", "-o", "out.rules"),
    ("suggest", "TABLE", "-o", "out.rules"),
    ("check", "TABLE", "a -> b", "--violations", "out.csv"),
    ("export", "a -> b", "--table", "t", "--dialect", "duckdb", "-o", "out.sql"),
    ("sort-key", "TABLE", "--key", "a", "-o", "out.parquet"),
]
every_writer = pytest.mark.parametrize("arguments", WRITERS, ids=lambda arguments: arguments[0])


@every_writer
def test_a_full_disk_gives_advice_that_the_command_can_take(arguments, command, file, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    *start, name = (file(TABLE) if argument == "TABLE" else argument for argument in arguments)
    output = tmp_path / name
    monkeypatch.setattr(os, "fsync", fail)
    ran = command(*start, output)
    advice = ran.err.splitlines()[-1]
    assert (ran.code, output.exists(), "free some space" in advice) == (2, False, True)
    [flag] = re.findall(r" (--[a-z-]+)", advice)
    assert flag in command(start[0], "--help").out.split()


@every_writer
def test_the_home_folder_is_expanded_in_an_output(arguments, command, file, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    monkeypatch.chdir(tmp_path)
    *start, name = (file(TABLE) if argument == "TABLE" else argument for argument in arguments)
    assert command(*start, f"~/{name}").code in (0, 1)
    assert (home / name).stat().st_size and not (tmp_path / "~").exists()
