"""What `discover` returns."""

import html
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, overload

import polars as pl

from dodo.errors import InputError
from dodo.reports.text.summary import summary
from dodo.results.arrow import to_arrow
from dodo.results.destination import Output, open_output
from dodo.results.implication import implies
from dodo.results.result_set import Dependency, Findings
from dodo.results.writing import WRITERS
from dodo.rules.parser import parse_rule
from dodo.tables.table import Table, public_table

if TYPE_CHECKING:
    import pandas as pd


def _html(findings: Findings) -> str:
    from dodo.reports.html.page import page

    return page(findings)


_REPORTS = {"text": summary, "html": _html}
_ENDINGS = {".txt": "text", ".html": "html", ".htm": "html", ".ndjson": "jsonl", ".pq": "parquet"} | {
    f".{name}": name for name in WRITERS
}


class Result(Sequence[Dependency]):
    """The dependencies of a table, short ones first. Each becomes an object only when it is asked for."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    @property
    def table(self) -> Table:
        return public_table(self._findings.table)

    @property
    def complete(self) -> bool:
        """False if the search was stopped before it had covered what it was asked to."""
        return self._findings.complete

    @property
    def complete_up_to(self) -> int | None:
        """The context size (for ocd, the length) up to which no rule is missing, or None if none is at all."""
        return self._findings.complete_up_to

    @property
    def metadata(self) -> dict[str, Any]:
        """What a rules file or a Parquet file says about the run."""
        return self._findings.settings() | self._findings.ending()

    def implies(self, rule: str | Dependency) -> bool:
        """Whether a rule holds, judging by these results. Raises `UndecidedError` if they leave it open."""
        return implies(self._findings, parse_rule(str(rule)))

    def summary(self) -> str:
        return summary(self._findings)

    def to_arrow(self) -> Any:
        """Every record, as a `pyarrow.Table`."""
        return to_arrow(self._findings)

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame(self.to_arrow())

    def to_pandas(self) -> "pd.DataFrame":
        return self.to_arrow().to_pandas()

    def write(self, output: Output, *, format: str | None = None) -> None:
        """Write to a path, in the format that its ending names, or to a binary file."""
        format = choose_format(output, format)
        with open_output(output, self._findings.table.files) as sink:
            write_findings(self._findings, sink, format)

    def __len__(self) -> int:
        return self._findings.ledger.found

    def __iter__(self) -> Iterator[Dependency]:
        return self._findings.dependencies()

    def __reversed__(self) -> Iterator[Dependency]:
        for end in range(len(self), 0, -4096):
            yield from reversed(self[max(0, end - 4096) : end])

    @overload
    def __getitem__(self, index: int) -> Dependency: ...
    @overload
    def __getitem__(self, index: slice) -> list[Dependency]: ...
    def __getitem__(self, index: int | slice) -> Dependency | list[Dependency]:
        places = range(len(self))[index]
        if isinstance(places, int):
            return next(self._findings.dependencies(places, places + 1))
        if places.step != 1:
            return [self[place] for place in places]
        return list(self._findings.dependencies(places.start, places.stop))

    def __repr__(self) -> str:
        state = "" if self.complete else ", incomplete"
        return f"<dodo.Result: {len(self):,} rules of {self.table.name!r}{state}>"

    def _repr_html_(self) -> str:
        # The class keeps a notebook from reading the text between dollar signs as mathematics.
        return f'<pre class="tex2jax_ignore mathjax_ignore">{html.escape(self.summary())}</pre>'

    def __str__(self) -> str:
        return self.summary()


def choose_format(output: Output, format: str | None) -> str:
    formats = [*_REPORTS, *WRITERS]
    if format is None and isinstance(output, str | os.PathLike):
        format = _ENDINGS.get(Path(output).suffix.lower())
        if format is None:
            raise InputError(f"{output} ends in no known format; add --format {', '.join(formats)}")
    if format not in (None, *formats):
        raise InputError(f"there is no format {format!r}; choose one of {', '.join(formats)}")
    return format or "text"


def write_findings(
    findings: Findings, sink: BinaryIO, format: str, wait: Callable[[], None] = lambda: None
) -> None:
    """A report needs the whole run, so `wait` comes first."""
    if format in WRITERS:
        WRITERS[format](findings, sink)
    else:
        wait()
        sink.write(_REPORTS[format](findings).encode())
