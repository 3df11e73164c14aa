"""The package as a whole: its layers, its kernels and its installation."""

import ast
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from numba.core.dispatcher import Dispatcher
from samples import frame_of, random_rows

import dodo

ROOT = Path(__file__).parents[1]
LAYERS = "version errors machine budget shelf secrecy tolerance notation kernels table reading "
LAYERS += "searches checks ledger runners results reports library command"


def test_imports_go_one_way():
    layers = LAYERS.split()
    for path in (ROOT / "src" / "dodo").rglob("*.py"):
        layer = path.relative_to(ROOT / "src" / "dodo").parts[0].removesuffix(".py")
        nodes = [] if layer.startswith("__") else ast.walk(ast.parse(path.read_text()))
        for module in (node.module for node in nodes if isinstance(node, ast.ImportFrom)):
            if module.startswith("dodo."):
                assert layers.index(module.split(".")[1]) <= layers.index(layer), f"{path} imports {module}"


def test_no_kernel_is_compiled_twice():
    for seed in range(10):
        for algorithm in ("complete", "ocd"):
            result = dodo.discover(frame_of(random_rows(seed)), algorithm=algorithm)
            result.summary(), result.to_arrow()
    modules = [module for name, module in sys.modules.items() if name.startswith("dodo.")]
    kernels = [value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)]
    assert len(kernels) > 10
    for kernel in kernels:
        # Those with `words` have one build for up to 64 columns, and one for more.
        assert len(kernel.signatures) <= 1 + ("words" in kernel.py_func.__annotations__), kernel


def test_a_wheel_runs_outside_the_checkout(tmp_path, file):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl")], check=True
    )
    assert (tmp_path / "site" / "dodo" / "py.typed").exists()
    # Without `site`, the checkout is not on the path.
    run = [sys.executable, "-S", tmp_path / "site" / "bin" / "dodo", "discover", file("a,b\n1,2\n2,3\n")]
    paths = f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"
    done = subprocess.run(
        run, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True, cwd=tmp_path
    )
    assert "a <-> b" in done.stdout, done.stderr
