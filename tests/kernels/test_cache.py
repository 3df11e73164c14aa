import ast
import os
import shutil
import time
from functools import cache

from dodo.kernels.cache import PACKAGE, UNUSED_SECONDS, cache_key, keyed_files, mark_used, remove_unused

DECORATORS = {"kernel", "inner_kernel", "atomic_kernel", "intrinsic"}


@cache
def bindings(path):
    """Map each name at the top of a module to the statement that binds it."""
    bound = {}
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            bound[node.name] = node
        elif isinstance(node, ast.Import | ast.ImportFrom):
            bound |= {alias.asname or alias.name.split(".")[0]: node for alias in node.names}
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
            bound |= {name.id: node for name in names if isinstance(name.ctx, ast.Store)}
    return bound


def names_in(*nodes):
    return {name.id for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name)}


def files_behind(path, name, seen):
    """Yield the files that define a name, and whatever its definition uses in turn."""
    node = bindings(path).get(name)
    if node is None or (path, name) in seen:
        return
    seen.add((path, name))
    if isinstance(node, ast.Import | ast.ImportFrom):
        alias = next(alias for alias in node.names if (alias.asname or alias.name.split(".")[0]) == name)
        top, *parts = [*getattr(node, "module", "").split("."), *alias.name.split(".")]
        assert top or parts[0] != "dodo", f"{path}: import the names that kernels use"
        if top == "dodo" and (module := PACKAGE.joinpath(*parts).with_suffix(".py")).exists():
            yield module
        elif top == "dodo":
            yield from files_behind(PACKAGE.joinpath(*parts[:-1]).with_suffix(".py"), parts[-1], seen)
        return
    yield path
    if name not in DECORATORS:
        # Of a NamedTuple, kernels see the fields and not the methods.
        fields = [part for part in getattr(node, "body", []) if isinstance(part, ast.AnnAssign)]
        for used in names_in(*fields) if isinstance(node, ast.ClassDef) else names_in(node):
            yield from files_behind(path, used, seen)


def test_the_key_covers_just_the_files_that_kernels_use():
    used, seen = set(), set()
    for path in PACKAGE.rglob("*.py"):
        for name, node in bindings(path).items():
            makers = [node] if isinstance(node, ast.Assign) else getattr(node, "decorator_list", [])
            if names_in(*makers) & DECORATORS:
                used.update(files_behind(path, name, seen))
    assert used | {PACKAGE / "kernels" / name for name in ("jit.py", "llvm.py")} == {*keyed_files()}


def test_the_key_changes_with_machine_code_alone(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "dodo")

    def changes_key(name):
        before = cache_key(None, package)
        (package / name).write_text((package / name).read_text() + "\n")
        return cache_key(None, package) != before

    assert changes_key("validation/pool.py") and changes_key("claims/records.py")
    assert not changes_key("searches/tasks.py")
    assert len({cache_key(None, package), cache_key(1, package), cache_key(None)}) == 3


def test_only_abandoned_folders_are_removed(tmp_path):
    base, other = tmp_path / "cache", tmp_path / "other"
    other.mkdir()

    def folder(name, owner, age):
        mark_used(base / name, owner)
        os.utime(base / name / "owner", (time.time() - age,) * 2)
        return base / name

    old = UNUSED_SECONDS + 60
    folder("0" * 16, PACKAGE, old)
    folder("1" * 16, tmp_path / "uninstalled", old)
    mark_used(used_again := folder("2" * 16, PACKAGE, old))
    (ownerless := base / ("3" * 16)).mkdir()
    os.utime(ownerless, (0, 0))
    kept = {folder("4" * 16, PACKAGE, old - 120), folder("5" * 16, other, old), folder("notes", PACKAGE, old)}
    remove_unused(base)
    assert set(base.iterdir()) == {*kept, used_again, ownerless}


def test_a_cache_that_cannot_be_written_is_no_error(file):
    mark_used(file("") / "cache")
    remove_unused(file("") / "cache")
