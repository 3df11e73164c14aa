"""Find and check order dependencies in tables: facts such as "sorted by order id is also sorted by date".

`suggest` gives the few rules of a table that are real, and `discover` all that hold. `check` tests given rules
and shows the rows that break them, `export` writes them as SQL, `order_by` shortens an ORDER BY list, and
`sort_key` chooses the order of a Parquet file. `read_table` has the options with which they all read a table.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from dodo.errors import CheckFailed, InputError, UndecidedError
from dodo.version import __version__

if TYPE_CHECKING:
    from dodo.checks.verdicts import RuleCheck
    from dodo.library.check_result import CheckResult
    from dodo.library.checking import check
    from dodo.library.discovery import Interrupted, discover
    from dodo.library.exporting import export
    from dodo.library.ordering import OrderBy, SortKeys, order_by
    from dodo.library.result import Result, load
    from dodo.library.schemas import Schema, schema
    from dodo.library.sort_keys import SortKey, SortKeyResult, sort_key
    from dodo.library.suggesting import suggest
    from dodo.library.suggestions import Suggestion, Suggestions
    from dodo.reading.read import read_table
    from dodo.results.dependency import Dependency
    from dodo.tables.ranked import Column
    from dodo.tables.table import Table

__all__ = [
    "CheckFailed", "CheckResult", "Column", "Dependency", "InputError", "Interrupted", "OrderBy", "Result",
    "RuleCheck", "Schema", "SortKey", "SortKeyResult", "SortKeys", "Suggestion", "Suggestions", "Table",
    "UndecidedError", "__version__", "check", "discover", "export", "load", "order_by", "read_table", "schema",
    "sort_key", "suggest",
]  # fmt: skip

# Imported on first use, so that `dodo --help` waits for neither Numba nor Polars.
_HOMES = {
    "checks.verdicts": ["RuleCheck"],
    "library.check_result": ["CheckResult"],
    "library.checking": ["check"],
    "library.discovery": ["Interrupted", "discover"],
    "library.exporting": ["export"],
    "library.ordering": ["OrderBy", "SortKeys", "order_by"],
    "library.result": ["Result", "load"],
    "library.schemas": ["Schema", "schema"],
    "library.sort_keys": ["SortKey", "SortKeyResult", "sort_key"],
    "library.suggesting": ["suggest"],
    "library.suggestions": ["Suggestion", "Suggestions"],
    "reading.read": ["read_table"],
    "results.dependency": ["Dependency"],
    "tables.ranked": ["Column"],
    "tables.table": ["Table"],
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"dodo.{home}"), name)
        raise AttributeError(f"module 'dodo' has no attribute {name!r}")
