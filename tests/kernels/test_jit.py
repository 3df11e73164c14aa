"""Numba and its cache, as a process of its own meets them."""

import os
import shutil
import subprocess
import sys

import pytest

from dodo.kernels.cache import PACKAGE

pytestmark = pytest.mark.slow

# The kernel of `subsequence.py` calls `extend_subsequence`.
PROGRAM = """
import logging, numpy as np
from dodo.validation.subsequence import _mark_longest

logging.basicConfig(level=logging.INFO)
kept = np.zeros(4, bool)
_mark_longest(np.array([1, 9, 2, 3]), np.zeros(5, np.int64), np.zeros(4, np.int32), kept)
assert kept.tolist() == [True, False, True, True], kept
"""


@pytest.fixture
def compiles(tmp_path):
    """Runs a program with the cache in `tmp_path`, and says whether it compiled."""

    def compiles(program=PROGRAM, **settings):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)} | settings
        done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return "compiling" in done.stderr

    return compiles


def test_one_changed_bit_costs_a_compilation(compiles, tmp_path):
    assert compiles()
    (entry,) = tmp_path.rglob("dodo.*")
    data = bytearray(entry.read_bytes())
    data[len(data) // 3] ^= 1
    entry.write_bytes(data)
    assert compiles()
    assert not compiles()
    assert {path.name for path in entry.parent.iterdir()} == {entry.name, "owner"}


def test_a_read_only_cache_is_used(compiles, tmp_path):
    # Root can write anywhere, so the permission is refused here.
    read_only = f"import os\nos.access = lambda *_, **__: False\n{PROGRAM}"
    assert compiles()
    (entry,) = tmp_path.rglob("dodo.*")
    written = entry.stat().st_mtime_ns, entry.parent.stat().st_mtime_ns
    assert not compiles(read_only)
    assert (entry.stat().st_mtime_ns, entry.parent.stat().st_mtime_ns) == written


def test_code_for_other_settings_is_not_used(compiles):
    assert compiles(NUMBA_BOUNDSCHECK="0")
    assert compiles(NUMBA_BOUNDSCHECK="1")
    assert compiles(NUMBA_BOUNDSCHECK="1", NUMBA_CPU_NAME="generic")
    assert not compiles(NUMBA_BOUNDSCHECK="1")


def test_a_change_to_a_callee_in_another_file_is_seen(compiles, tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "site" / "dodo")
    (package / "caller_kernel.py").write_text(
        "from dodo.callee_kernel import step\nfrom dodo.kernels.compiling import kernel\n"
        "@kernel\ndef stepped(number: int) -> int:\n    return step(number)\n"
    )
    for step in (1, 20):
        (package / "callee_kernel.py").write_text(
            "from dodo.kernels.compiling import inner_kernel\n"
            f"@inner_kernel\ndef step(number):\n    return number + {step}\n"
        )
        program = f"from dodo.caller_kernel import stepped\nassert stepped(5) == {5 + step}"
        compiles(program, PYTHONPATH=str(package.parent))


def test_the_callers_functions_keep_their_cache_folder(compiles, tmp_path):
    assert compiles(f"{PROGRAM}\nimport numba\nassert numba.config.CACHE_DIR == {str(tmp_path)!r}")


def test_numba_is_imported_only_to_run_a_kernel(compiles, file):
    table = str(file("a,b\n1,2\n2,3\n"))
    program = f"""
import sys
from dodo.command.process import run
import dodo.searches.exact.search

assert run(["check", {table!r}, "a -> b"]) == run(["schema", {table!r}]) == 0
assert run(["export", "a -> b", "--table", "t"]) == 0
assert "numba" not in sys.modules
"""
    assert not compiles(program)
