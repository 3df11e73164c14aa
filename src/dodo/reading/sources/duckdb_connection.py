"""Every DuckDB that DODO starts is opened here, so that none downloads an extension or writes to its file."""

from pathlib import Path
from typing import Any

from dodo.errors import require_extra
from dodo.sql.dialects import DIALECTS


def connect_duckdb(purpose: str, path: Path | None = None, **config: object) -> Any:
    """Open a DuckDB file read-only, or an empty database in memory. `purpose` is for the missing extra."""
    duckdb = require_extra("duckdb", "duckdb", purpose)
    # With replacements, a table that is not there would be looked for among DODO's variables.
    config |= {"autoinstall_known_extensions": False, "python_enable_replacements": False}
    connection = duckdb.connect(config=config)
    connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
    if path:
        # Attaching works beside a connection that the caller has open, where connecting again would not.
        name = DIALECTS["duckdb"].identifier(
            path.stem + "_" * (path.stem in ("main", "memory", "system", "temp"))
        )
        text = DIALECTS["duckdb"].string(str(path.absolute()))
        connection.execute(f"ATTACH {text} AS {name} (TYPE duckdb, READ_ONLY); USE {name}")
    return connection
