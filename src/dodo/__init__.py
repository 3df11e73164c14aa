"""Find and check order dependencies in tables."""

from importlib import import_module
from typing import TYPE_CHECKING

from dodo.errors import InputError, UndecidedError
from dodo.version import __version__

if TYPE_CHECKING:
    from dodo.library.discovery import Interrupted, discover
    from dodo.library.result import Result
    from dodo.library.schemas import Schema, schema
    from dodo.reading.tables import read_table
    from dodo.results.findings import Dependency
    from dodo.table import Column, Table

__all__ = [
    "Column",
    "Dependency",
    "InputError",
    "Interrupted",
    "Result",
    "Schema",
    "Table",
    "UndecidedError",
    "__version__",
    "discover",
    "read_table",
    "schema",
]

# Imported on first use, so that `dodo --help` waits for neither Numba nor Polars.
_HOMES = {
    "Column": "table",
    "Dependency": "results.findings",
    "Interrupted": "library.discovery",
    "Result": "library.result",
    "Schema": "library.schemas",
    "Table": "table",
    "discover": "library.discovery",
    "read_table": "reading.tables",
    "schema": "library.schemas",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'dodo' has no attribute {name!r}")
        return getattr(import_module(f"dodo.{_HOMES[name]}"), name)
