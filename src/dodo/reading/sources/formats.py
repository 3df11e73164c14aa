"""The format and the compression of a file, as its name tells them."""

import bz2
import gzip
import io
import lzma
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Any, BinaryIO, cast
from zipfile import ZipFile

import pyarrow as pa

from dodo.errors import InputError


class Format(Enum):
    DELIMITED = auto()
    JSON = auto()
    PARQUET = auto()
    ARROW = auto()
    WORKBOOK = auto()


ARROW_ENDINGS = (".arrow", ".arrows", ".ipc", ".feather")
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), Format.DELIMITED),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON),
    **dict.fromkeys((".parquet", ".parq", ".pq"), Format.PARQUET),
    **dict.fromkeys(ARROW_ENDINGS, Format.ARROW),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), Format.WORKBOOK),
}
_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: io.BufferedReader(pa.CompressedInputStream(path.open("rb"), "zstd")),
}
# To open and close such a file would drop the locks that this process holds on it.
_DATABASE_ENDINGS = (".db", ".db3", ".sqlite", ".sqlite3", ".duckdb", ".ddb", "-shm", "-wal", "-journal")
_UNREAD_ENDINGS = (
    ".7z", ".rar", ".tar", ".tgz", ".lz4", ".lzo", ".br", ".snappy", ".deflate", ".avro", ".orc", ".pkl",
    ".pickle", ".rds", ".dta", ".sav", ".sas7bdat", ".h5", ".hdf5", ".npy", ".npz",
)  # fmt: skip


def is_compressed(name: str) -> bool:
    return name.lower().endswith((*_OPENERS, ".zip"))


def is_database(name: str) -> bool:
    return name.lower().endswith(_DATABASE_ENDINGS)


def file_ending(name: str) -> str:
    """Return the ending of a name in lower case, without that of any compression."""
    return Path(Path(name).stem if is_compressed(name) else name).suffix.lower()


def named_format(name: str) -> Format | None:
    return _FORMATS.get(file_ending(name))


def file_format(path: Path) -> Format | None:
    """Return the format of a file, or None if nothing tells it.

    Hive and Athena give Parquet files no ending, so those are known by their first bytes.
    """
    if found := named_format(path.name):
        return found
    if os.path.isfile(path) and os.access(path, os.R_OK) and not is_database(path.name):
        with path.open("rb") as file:
            if file.read(5) == b"PAR1\x15":  # and the start of a page or a footer, which is no text
                return Format.PARQUET
    return None


@contextmanager
def open_text(path: Path) -> Iterator[tuple[BinaryIO, str | None]]:
    """Open a file of text, decompressed as its ending says. Of an archive, also give its one file's name."""
    if is_database(path.name):
        raise InputError(f"{path.name} is named like a database; give it as sqlite:///FILE or duckdb:///FILE")
    if (ending := file_ending(path.name)) in _UNREAD_ENDINGS:
        raise InputError(f"DODO reads no {ending} files; unpack {path.name}, or save it as Parquet or CSV")
    if path.suffix.lower() != ".zip":
        opener = _OPENERS.get(path.suffix.lower())
        with opener(path) if opener else path.open("rb") as stream:
            yield stream, None
        return
    with ZipFile(path) as archive:
        # macOS adds a hidden file for each real one.
        names = [name for name in archive.namelist() if name[-1:] != "/" and Path(name).name[:1] != "."]
        if len(names) != 1:
            raise InputError(f"{path.name} holds {len(names)} files, not one; unpack it, and give the folder")
        try:
            member = archive.open(names[0])
        except RuntimeError as error:  # it is encrypted, or compressed in a way that Python lacks
            raise InputError(f"cannot read {path.name}: {error}; unpack it first") from None
        with member:
            yield cast(BinaryIO, member), names[0]
