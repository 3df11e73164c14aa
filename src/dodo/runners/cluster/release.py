"""Peers must give each task the outcome that the client would, so all must run the same code."""

import hashlib
from functools import cache
from pathlib import Path

from dodo import version

_DECIDING = ("claims", "evidence", "kernels", "ledger", "notation", "runners", "searches", "validation")


@cache
def release(package: Path = Path(__file__).parents[2]) -> str:
    """Return the version, with a digest of the source that decides outcomes and messages."""
    digest = hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        if name.startswith(_DECIDING):
            digest.update((package / name).read_text("utf-8").encode())  # whatever its line endings
    return f"{version.__version__} (code {digest.hexdigest()[:8]})"
