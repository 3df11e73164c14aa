"""This module reads the result of a query through ADBC, on a connection that cannot write."""

import re
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from dodo.errors import InputError, require_extra
from dodo.option_names import flag, option
from dodo.passwords import without_passwords
from dodo.reading.messages import for_caller
from dodo.reading.options import ReadSettings
from dodo.reading.raw_table import RawTable
from dodo.reading.sources.frames import read_result
from dodo.reading.sources.postgresql import fetch_postgresql
from dodo.reading.sources.query_result import QueryResult
from dodo.reading.sources.sqlite import fetch_sqlite

URL_FORMS = "sqlite:///FILE or postgresql://USER@HOST/NAME"  # for messages
_SQLITE = "sqlite:///"
# Quoted text and comments are matched only to pass over them, on the way to the semicolon that ends a query.
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_TOKENS = re.compile(
    rf"""\b[eE]'(?:\\.|[^'\\])*'|'[^']*'|"[^"]*"|`[^`]*`|(\$\w*\$).*?\1|{_COMMENT}"""
    rf"|(?P<end>;(?:[\s;]|{_COMMENT})*+\Z)",
    re.DOTALL,
)


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(re.match(r"[A-Za-z][\w+.-]+://", source))


def database_files(url: str) -> tuple[Path, ...]:
    """Return the file that holds the database, or nothing if the URL names a server."""
    return (Path(url.removeprefix(_SQLITE)),) if url.startswith(_SQLITE) else ()


def read_database(url: str, settings: ReadSettings) -> RawTable:
    """Run the query of the settings on the database at this URL. No error shows a password."""
    fetch = next((reader for prefix, reader in _READERS.items() if url.startswith(prefix)), None)
    if fetch is None:
        raise InputError(f"DODO cannot read {without_passwords(url)}; a database is {URL_FORMS}")
    if not settings.query:
        query = "select * from orders"
        example = for_caller(library=option("query", query), command=f'{flag("query")} "{query}"')
        raise InputError(f"a database needs a query, such as {example}")
    manager = require_extra("adbc_driver_manager", "database", "reading a database")
    try:
        return read_result(fetch(url, _as_subquery(settings.query), settings), settings)
    except (manager.Error, pa.ArrowException, OSError, UnicodeError) as error:
        cause = " ".join(without_passwords(str(error), url).split())
    # Raised here, so that the driver's error is not kept as its context.
    raise InputError(f"cannot query {without_passwords(url)}: {cause}; check the URL and {option('query')}")


def _as_subquery(query: str) -> str:
    """Return a query so that it can stand in brackets: with no closing semicolon, and any comment ended."""
    end = next((token.start() for token in _TOKENS.finditer(query) if token["end"]), len(query))
    return query[:end] + "\n"


# Each reader takes the URL, the query and the settings. They are keyed by how the URL starts.
_READERS: dict[str, Callable[[str, str, ReadSettings], QueryResult]] = {
    _SQLITE: lambda url, query, settings: fetch_sqlite(database_files(url)[0], query, settings),
    "postgresql://": fetch_postgresql,
    "postgres://": fetch_postgresql,
}
