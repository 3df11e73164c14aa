"""Delta and Iceberg tables, which their own libraries read, since a log says which rows are live."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from dodo.errors import InputError, require_extra
from dodo.reading.appearance import natural_key
from dodo.reading.raw_table import log

_DELTA_LOG = "_delta_log"
_ICEBERG_METADATA = re.compile(r"(?:v[0-9]+|[0-9]+-[0-9a-f-]{36})(?:\.gz)?\.metadata\.json")
# A file or a folder that shows that the folder around it has a log which DODO cannot read.
_OTHER_LOGS = {
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the output of a Spark stream",
    "snapshot/LATEST": "a Paimon table",
}
_OTHER_FOLDERS = {
    r"(?:delete_)?delta_[0-9]{7,}_[0-9]{7,}.*": "part of a transactional Hive table",
    r".*\.(?:ducklake|duckdb|db|sqlite)\.files": "the storage of a DuckLake",
}


@dataclass(frozen=True)
class LakeTable:
    """A Delta table's folder, or an Iceberg table's metadata file."""

    path: Path

    @property
    def is_delta(self) -> bool:
        return self.path.is_dir()

    @property
    def folder(self) -> Path:
        path = self.path.resolve()
        return path if self.is_delta else path.parent.parent if path.parent.name == "metadata" else path

    def to_arrow(self) -> Any:
        """Return the live rows. As in a database, they have no fixed order."""
        kind, module = ("Delta", "deltalake") if self.is_delta else ("Iceberg", "pyiceberg.table")
        library, location = require_extra(module, "lake", f"reading {kind}"), str(self.path.absolute())
        try:
            if self.is_delta:
                return pa.table(library.DeltaTable(location).scan())
            return library.StaticTable.from_metadata(location).scan().to_arrow()
        except MemoryError:
            raise
        except Exception as error:  # neither library's errors have a common base
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f"cannot read the {kind} table {self.path}: {cause}; check that it is whole and where it was "
                "written, or export it to Parquet"
            ) from None


def lake_table_of(path: Path) -> LakeTable | None:
    """Return the table that a path names, or None if it names no such table."""
    if os.path.isdir(path / _DELTA_LOG):
        return LakeTable(path)
    if not (path.name.endswith(".metadata.json") and os.path.isfile(path)):
        return None
    if (latest := _latest_metadata(path.parent)) and latest.name != path.name:
        log.warning(f"{path.name} is read as asked, but the table has a later version, {latest}")
    return LakeTable(path)


def refuse_logged_files(folders: Iterable[Path]) -> None:
    """Refuse folders that are in a table with a log. Its files also hold deleted and uncommitted rows."""
    real = {folder.resolve() for folder in folders}
    for folder in sorted(real.union(*(one.parents for one in real))):
        if found := _table_with_log(folder):
            raise InputError(
                f"{folder} is {found[0]}, whose files may hold rows that are not in it; {found[1]}"
            )


def _table_with_log(folder: Path) -> tuple[str, str] | None:
    """Return what kind of table a folder is, and how to read it."""
    if os.path.isdir(folder / _DELTA_LOG):
        return "a Delta table", "give that folder itself, and choose rows with a condition"
    if latest := _latest_metadata(folder / "metadata"):
        return "an Iceberg table", f"give its current metadata file, probably {latest}"
    kinds = [kind for name, kind in _OTHER_LOGS.items() if os.path.exists(folder / name)]
    kinds += [kind for pattern, kind in _OTHER_FOLDERS.items() if re.fullmatch(pattern, folder.name)]
    return (kinds[0], "export it with the engine that wrote it, or name one file") if kinds else None


def _latest_metadata(folder: Path) -> Path | None:
    names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    latest = max(filter(_ICEBERG_METADATA.fullmatch, names), key=natural_key, default=None)
    return folder / latest if latest else None
