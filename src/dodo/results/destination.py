"""An output file is replaced only when the new one is whole."""

import errno
import io
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dodo.errors import InputError
from dodo.option_names import option

Output = str | os.PathLike[str] | BinaryIO


@contextmanager
def open_output(output: Output, inputs: Iterable[Path], keyword: str = "output") -> Iterator[BinaryIO]:
    """Open a path or a binary file for writing, and refuse an input of this run or of the next."""
    is_path = isinstance(output, str | os.PathLike)
    try:
        if isinstance(output, str | os.PathLike):
            with _replacing(Path(os.path.expanduser(output)), inputs, keyword) as file:
                yield file
        elif isinstance(output, io.RawIOBase):  # an unbuffered write may take only some of its bytes
            with open(output.fileno(), "wb", closefd=False) as file:
                yield file
        else:
            yield output
            output.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = f"choose another with {option(keyword)}"
        if full:
            remedy = f"free some space, or {remedy}"
        place = output if is_path else "the output"
        raise InputError(f"cannot write {place}: {error.strerror or error}; {remedy}") from None


@contextmanager
def _replacing(path: Path, inputs: Iterable[Path], keyword: str) -> Iterator[BinaryIO]:
    from dodo.reading.sources.files.folder import would_be_read  # which `dodo --help` must not wait for

    for other in inputs:
        if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
            raise InputError(f"{path} is an input of this run; choose another file with {option(keyword)}")
        if would_be_read(other, path):
            raise InputError(
                f"the next run would read {path} as a part of {other}; "
                f"choose a file outside it with {option(keyword)}"
            )
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".dodo-{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a crash could leave an empty file under the final name
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
