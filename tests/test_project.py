"""The package as a whole: its layers, its kernels and its installation."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from dodo.library import compilation

ROOT = Path(__file__).parents[1]


def test_the_kernels_that_are_compiled_ahead_exist():
    assert {*compilation.FOR_LONG_TABLES, *compilation.FOR_RESULTS} <= compilation._all_kernels().keys()


@pytest.mark.slow
def test_after_dodo_compile_nothing_compiles(command):
    assert "kernels. They are kept in" in command("compile").out
    script = [sys.executable, ROOT / "tests" / "support" / "every_kernel.py"]
    done = subprocess.run(script, capture_output=True, text=True)
    assert (done.returncode, "compiling" in done.stderr) == (0, False), done.stderr
    assert "Nothing to compile" in command("compile").out


@pytest.mark.slow
def test_a_wheel_runs_outside_the_checkout(tmp_path, file):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl")], check=True
    )
    for name in ("py.typed", "reports/html/page.html", "reports/html/page.css", "reports/html/search.js"):
        assert (tmp_path / "site" / "dodo" / name).exists()
    table = file("a,b\n" + "".join(f"{n},{2 * n}\n" for n in range(100)))
    # Without `site`, the checkout is not on the path.
    run = [sys.executable, "-S", tmp_path / "site" / "bin" / "dodo", "discover", table]
    paths = f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"
    done = subprocess.run(
        run, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True, cwd=tmp_path
    )
    assert "a <-> b" in done.stdout, done.stderr
