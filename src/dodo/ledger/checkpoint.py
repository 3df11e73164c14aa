"""A checkpoint keeps a ledger's outcomes in SQLite, so that a killed run can go on."""

import hashlib
import json
import os
import secrets
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from dodo.errors import InputError
from dodo.kernels.arrays import Array
from dodo.ledger.packing import pack_outcome, pack_strings, unpack_outcome, unpack_strings
from dodo.option_names import option
from dodo.resources.sqlite_uri import sqlite_uri
from dodo.searches.options import SearchOptions
from dodo.searches.tasks import Outcome, Task

# Format 2 adds task ids that count columns down, which a reader of format 1 would take for other tasks.
# Format 3 may have a table of hints, and the outcomes of `suggest` have rules with more violations too.
FORMAT_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"DODO")
_SCHEMA = f"""
    pragma page_size = 16384;
    pragma application_id = {_APPLICATION_ID};
    pragma user_version = {FORMAT_VERSION};
    create table run (id blob, fingerprint blob, roots blob, checksum integer);
    create table outcomes (task blob, piece integer, pieces integer, data blob, checksum integer);
"""


def fingerprint(ranks: Array, options: SearchOptions) -> bytes:
    """Digest all that the outcomes of a search depend on."""
    given = {name: value for name, value in asdict(options).items() if value is not None}
    digest = hashlib.sha256(json.dumps([ranks.shape, given], sort_keys=True).encode())
    digest.update(ranks.astype("<i4", copy=False).data)
    return digest.digest()


def _checksum(*fields: object) -> int:
    # SQLite's own checks pass a flipped bit inside a value.
    checksum = 0
    for field in fields:
        checksum = zlib.crc32(field if isinstance(field, bytes) else repr(field).encode(), checksum)
    return checksum


class Checkpoint:
    """A checkpoint file, which only one run can have open. A file that is refused is left as it is."""

    def __init__(self, path: Path, fingerprint: bytes, roots: Callable[[], Sequence[Task]]) -> None:
        self._path = path
        with self._explaining():
            if not path.exists() or (path.is_file() and not path.stat().st_size):
                self._create(fingerprint, roots())
            run_id, stored_roots = self._identify(fingerprint)
            self.run_id, self.roots = run_id.hex(), unpack_strings(stored_roots)
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                self._database.executescript(
                    "pragma locking_mode = exclusive; pragma synchronous = normal; begin exclusive; commit;"
                )
            except sqlite3.Error:
                self._database.close()
                raise

    def _create(self, fingerprint: bytes, roots: Sequence[Task]) -> None:
        """Write a new file under another name first, so that a kill leaves a whole checkpoint or none."""
        path = self._path.resolve()
        partial = path.with_name(f".dodo-{secrets.token_hex(4)}.partial")
        run = secrets.token_bytes(8), fingerprint, pack_strings(roots)
        try:
            with closing(sqlite3.connect(partial)) as database:
                database.executescript(_SCHEMA)
                with database:
                    database.execute("insert into run values (?, ?, ?, ?)", (*run, _checksum(*run)))
                database.executescript("pragma locking_mode = exclusive; pragma journal_mode = wal;")
            if not path.exists() or not path.stat().st_size:
                with suppress(FileNotFoundError):
                    os.remove(f"{path}-wal")  # of a deleted checkpoint: SQLite would apply it to this one
                partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _identify(self, fingerprint: bytes) -> tuple[bytes, bytes]:
        """Return the run's id and its packed roots, or refuse a file that belongs to something else."""
        # What is read here never changes, so it needs no lock, and the file is not touched.
        with closing(sqlite3.connect(sqlite_uri(self._path.absolute(), "immutable=1"), uri=True)) as database:
            # Without this, a file whose last pages are still in its log counts as corrupt.
            database.execute("pragma writable_schema = on")
            if database.execute("pragma application_id").fetchone()[0] != _APPLICATION_ID:
                raise self._refusal("is not a DODO checkpoint")
            if database.execute("pragma user_version").fetchone()[0] > FORMAT_VERSION:
                raise self._refusal("comes from a newer DODO", "upgrade DODO")
            *run, checksum = database.execute("select * from run").fetchone() or [None]
        if checksum != _checksum(*run):
            raise self._damaged()
        if run[1] != fingerprint:
            raise self._refusal("belongs to another table or other options", "repeat the first command")
        return run[0], run[2]

    def outcomes(self) -> Iterator[Outcome]:
        """Yield the stored outcomes, and refuse the file if one is damaged."""
        with self._explaining():
            if self._database.execute("pragma quick_check(1)").fetchone()[0] != "ok":
                raise self._damaged()
            for task, stored in groupby(self._database.execute("select * from outcomes"), lambda row: row[0]):
                rows = list(stored)
                if any(
                    row[1:3] != (n, len(rows)) or row[4] != _checksum(*row[:4]) for n, row in enumerate(rows)
                ):
                    raise self._damaged()
                yield unpack_outcome(task, [row[3] for row in rows])

    def forget_if_before(self, version: int) -> int:
        """Delete the outcomes if the file has an earlier format, and return how many tasks had one."""
        with self._explaining(), self._database:
            if self._database.execute("pragma user_version").fetchone()[0] >= version:
                return 0
            (count,) = self._database.execute("select count(distinct task) from outcomes").fetchone()
            self._database.execute("delete from outcomes")  # which begins the transaction
            self._database.execute(f"pragma user_version = {FORMAT_VERSION}")
        return int(count)

    def hints(self) -> bytes:
        """Return the stored hints, joined together. A damaged one is left out, since they only save time."""
        with self._explaining():
            if not self._database.execute("select 1 from sqlite_master where name = 'hints'").fetchone():
                return b""
            stored = self._database.execute("select data, checksum from hints")
            return b"".join(data for data, checksum in stored if checksum == _checksum(data))

    def save(self, outcomes: Sequence[Outcome], hints: bytes = b"") -> None:
        """Store outcomes in one transaction, so that each is there whole or not at all."""
        with self._explaining(), self._database:
            if hints:
                self._database.execute("create table if not exists hints (data blob, checksum integer)")
                self._database.execute("insert into hints values (?, ?)", (hints, _checksum(hints)))
            if any(outcome.children for outcome in outcomes):
                self._database.execute(f"pragma user_version = {FORMAT_VERSION}")
            for outcome in outcomes:
                pieces = pack_outcome(outcome)
                for number, piece in enumerate(pieces):
                    row = outcome.task, number, len(pieces), piece
                    self._database.execute(
                        "insert into outcomes values (?, ?, ?, ?, ?)", (*row, _checksum(*row))
                    )

    def close(self) -> None:
        self._database.close()

    def _refusal(self, problem: str, remedy: str = "") -> InputError:
        remedies = filter(None, [remedy, f"name another file with {option('checkpoint')}"])
        return InputError(f"{self._path} {problem}; {', or '.join(remedies)}")

    def _damaged(self) -> InputError:
        return self._refusal("is a damaged checkpoint", "restore a copy")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Turn the errors of SQLite and the file system into messages that name a remedy."""
        try:
            yield
        except OSError as error:
            raise self._refusal(f"cannot be written ({error.strerror})") from None
        except UnicodeError:
            raise self._damaged() from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise self._refusal("is not a DODO checkpoint") from None
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise self._refusal("is in use by another run", "wait for that to end") from None
            if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                remedy = "free some disk space and repeat the command to go on"
                raise self._refusal(f"cannot be written ({error})", remedy) from None
            if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
                raise self._refusal(
                    "cannot be opened for writing", "check its folder and permissions"
                ) from None
            raise self._damaged() from None
