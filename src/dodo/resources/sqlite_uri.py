"""The URI by which SQLite opens a file with options."""

from pathlib import PurePath


def sqlite_uri(path: PurePath, options: str) -> str:
    """Return the URI of an absolute path, with options such as `mode=ro`."""
    location = path.as_uri().removeprefix("file://")
    # SQLite takes no host, so the server of a Windows share must be part of the path.
    return f"file://{location}?{options}" if location.startswith("/") else f"file:////{location}?{options}"
