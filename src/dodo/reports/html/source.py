"""A page is passed on, so it names its table without the author's folders, and writes its hints in full."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from dodo.tables.ranked import RankedTable


def shell_words(words: Iterable[str]) -> str:
    """Quote words for a shell. SQL's own quotes are easier to read inside double ones, where that is safe."""
    return " ".join(
        f'"{one}"' if "'" in one and not re.search(r'["$`!\\]', one) else shlex.quote(one) for one in words
    )


@dataclass(frozen=True)
class Source:
    given_name: str
    arguments: tuple[str, ...]  # with which a command reads it; none for a frame
    column_flags: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: RankedTable) -> Self:
        return cls(table.name, table.arguments, table.column_flags)

    @property
    def name(self) -> str:
        return self.short(self.given_name)

    def short(self, text: str) -> str:
        """Take the folder that has the table out of a path or a message."""
        for folder in self._folders:
            text = text.replace(f"{folder}{os.sep}", "")
        return text

    @cached_property
    def _folders(self) -> list[str]:
        given = re.sub("^(duckdb|sqlite):///", "", self.arguments[0]) if self.arguments else ""
        path = Path(os.path.expanduser(given))
        while re.search(r"[*?[]", str(path)) and not path.exists():
            path = path.parent
        if not path.is_absolute() or path.parent == path.parent.parent:
            return []
        return [str(path.parent), *([str(Path(given).parent)] if given.startswith("~/") else [])]

    def hint(self, name: str, *more: str, call: str) -> str:
        """Write a command that reads the table as it was read or, for a frame, give the library's `call`."""
        if not self.arguments:
            return call
        table, *flags = (*self.arguments, *(() if name == "check" else self.column_flags))
        return shell_words(["dodo", name, self.short(table), *flags, *more])


@dataclass(frozen=True)
class CheckRun:
    """What a page says about a check, beyond its verdicts."""

    source: Source
    settings: Mapping[str, str]
    shown: Sequence[str]  # columns
    new: str | None  # the condition for the rows that were checked against their history
    hint: str  # how to get all bad rows
