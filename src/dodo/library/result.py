"""`dodo.Result`, which `discover` returns, and `dodo.load`."""

import html
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import polars as pl

from dodo.errors import InputError
from dodo.library.formats import choose_format, output_format
from dodo.results.arrow import to_arrow
from dodo.results.dependency import Dependency, as_rule, is_among
from dodo.results.destination import Output, open_output
from dodo.results.implication import implies
from dodo.results.result_set import ResultSet
from dodo.results.writing import WRITERS
from dodo.tables.ranked import RankedTable
from dodo.tables.table import Table, public_table

if TYPE_CHECKING:
    import pandas as pd


class Result(Sequence[Dependency]):
    """The dependencies of a table, short ones first. Get one from `dodo.discover` or `dodo.load`.

    It is plain data and can be pickled. Each `Dependency` becomes an object only when it is asked for.
    """

    def __init__(self, results: ResultSet) -> None:
        self._results = results

    @property
    def table(self) -> Table:
        """The table that was searched. A result that was loaded from a file has none."""
        return public_table(_table_of(self._results))

    @property
    def complete(self) -> bool:
        """Whether the search is known to have covered all that it was asked to."""
        return self._results.coverage.complete

    @property
    def complete_up_to(self) -> int | None:
        """The context size (for ocd, the length) up to which no rule is missing, or None if none is at all."""
        return self._results.coverage.complete_up_to

    @property
    def metadata(self) -> dict[str, Any]:
        """What a rules file or a Parquet file says about the run."""
        return self._results.heading.settings | asdict(self._results.coverage)

    def implies(self, rule: str | Dependency) -> bool:
        """Return whether a rule holds, by these results alone. Raise `UndecidedError` if they leave it open."""
        return implies(self._results, as_rule(rule))

    def summary(self) -> str:
        """Return the text that `dodo discover` prints."""
        return report(self._results, "text")

    def to_arrow(self) -> Any:
        """Return every record in a `pyarrow.Table`."""
        return to_arrow(self._results)

    def to_polars(self) -> pl.DataFrame:
        """Return every record in a Polars frame."""
        return pl.DataFrame(self.to_arrow())

    def to_pandas(self) -> "pd.DataFrame":
        """Return every record in a pandas frame."""
        return self.to_arrow().to_pandas()

    def write(self, output: Output, *, format: str | None = None) -> None:
        """Write to a path, in the format that its ending names, or to a binary file."""
        format = output_format(output, format)
        with open_output(output, self._results.table.files if self._results.table else ()) as sink:
            if format in WRITERS:
                WRITERS[format](self._results, sink)
            else:
                sink.write(report(self._results, format).encode())

    def __len__(self) -> int:
        return self._results.coverage.rules

    def __contains__(self, rule: object) -> bool:
        """Say whether a rule is one of the records. `implies` says whether it follows from them."""
        return (
            super().__contains__(rule) if isinstance(rule, Dependency) else is_among(rule, map(as_rule, self))
        )

    def __iter__(self) -> Iterator[Dependency]:
        return self._results.dependencies()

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
            return next(self._results.dependencies(places, places + 1))
        if places.step != 1:
            return [self[place] for place in places]
        return list(self._results.dependencies(places.start, places.stop))

    def __repr__(self) -> str:
        state = "" if self.complete else ", incomplete"
        return f"<dodo.Result: {len(self):,} rules of {self._results.heading.name!r}{state}>"

    def _repr_html_(self) -> str:
        # The class keeps a notebook from reading the text between dollar signs as mathematics.
        return f'<pre class="tex2jax_ignore mathjax_ignore">{html.escape(self.summary())}</pre>'

    def __str__(self) -> str:
        return self.summary()


def load(path: str | os.PathLike[str], *, format: str | None = None) -> Result:
    """Read back a result that `discover` wrote, in this release or any earlier one.

    Parquet and rules files say how far their search went, so `implies` answers as it did for the first
    result. CSV and JSON Lines files do not, and nor does a rules file from which rules were deleted. Then
    `complete` is False, and `implies` is true for a rule that follows and undecided for any other.

    Args:
        path: The file.
        format: "parquet", "rules", "jsonl" or "csv". The default goes by the path's ending.

    Returns:
        A `Result` without a `table`, and so without an HTML report.

    Raises:
        InputError: The file cannot be read, holds something else, or comes from a newer release.

    Example:
        >>> import dodo, polars
        >>> _ = dodo.discover(polars.DataFrame({"day": [1, 2, 8], "week": [1, 1, 2]}), output="found.parquet")
        >>> dodo.load("found.parquet").implies("week -> day")
        False
    """
    from dodo.results.loading import load_results  # Parquet is slow to import

    return Result(load_results(Path(path).expanduser(), choose_format(path, format, list(WRITERS))))


def report(results: ResultSet, format: str) -> str:
    """Write the results for people, as text or as HTML."""
    # A run that writes only records need not wait for these imports.
    from dodo.reports.html.page import page
    from dodo.reports.text.summary import summary

    if format == "text":
        return summary(results)
    return page(results, _table_of(results))


def _table_of(results: ResultSet) -> RankedTable:
    if results.table is None:
        raise InputError("this result was loaded from a file or stopped while reading, so it has no table")
    return results.table
