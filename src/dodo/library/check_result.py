"""What `dodo.check` returns."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dodo.checks.verdicts import RuleCheck, Verdicts
from dodo.errors import CheckFailed, InputError
from dodo.library.formats import output_format
from dodo.library.frames import is_frame, violating_rows_like, without_rows
from dodo.notation.names import json_text
from dodo.option_names import option
from dodo.reports.html.source import CheckRun
from dodo.reports.text.checks import checks_text
from dodo.results.destination import Output, open_output
from dodo.sql.spark_frames import is_spark_frame

if TYPE_CHECKING:
    import pandas as pd

FORMATS = ("text", "jsonl", "html")
_FIELDS: dict[str, pl.DataType] = {
    "rule": pl.String(),
    **dict.fromkeys(("holds", "warn"), pl.Boolean()),
    **dict.fromkeys(("compared", "violations"), pl.Int64()),
    "rows": pl.List(pl.Int64),
    "conflicting": pl.Int64(),
    "untested": pl.String(),
}
_RARE = ("conflicting", "untested")  # a record has these only if they apply


class CheckResult(Sequence[RuleCheck]):
    """A `RuleCheck` for each rule, in order. It is true if they all hold, and `str()` gives the report."""

    def __init__(
        self,
        verdicts: Verdicts,
        source: Any,
        check_again: Callable[[], Verdicts] | None,
        run: CheckRun,
        inputs: Sequence[Path],
    ) -> None:
        """`check_again` keeps all the columns. It is None if these verdicts have them already."""
        self._verdicts, self._source, self._check_again = verdicts, source, check_again
        self._run, self._inputs = run, inputs

    @property
    def holds(self) -> bool:
        """Whether every rule holds, apart from those that only warn."""
        return all(
            holds or rule.warn for holds, rule in zip(self._verdicts.holds, self._verdicts.rules, strict=True)
        )

    def raise_if_failed(self) -> None:
        """Raise `CheckFailed`, with the report as its message, unless every rule holds."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.holds:
            raise CheckFailed(str(self))

    def violating_rows(self) -> Any:
        """Return a frame with a row for each violation: `rule`, `row`, `conflicts_with` and the table's values.

        It is a pandas frame with the table's index if the table was one, and otherwise a Polars frame. `row`
        counts from 1. Unless the check wrote its `violations`, this reads the source again.

        A Spark DataFrame gives another, not yet computed, with `rule` and the table's columns. For an order
        rule it has the steps back.
        """
        if self._verdicts.spark_rows:
            return self._verdicts.spark_rows()
        return violating_rows_like(self._source, self._with_all_columns().violating_rows())

    def good_rows(self) -> Any:
        """Return the table without the rows that violate a rule, tolerated or not.

        A pandas, Polars or Arrow frame gives one of its own kind. Any other source gives a Polars frame of
        the rows that were read, so without those that `where` left out.
        """
        if is_spark_frame(self._source):
            raise InputError(
                "good_rows() needs row numbers, which a Spark DataFrame lacks; if it has a key such as id, "
                'write frame.join(result.violating_rows(), "id", "left_anti")'
            )
        verdicts = self._with_all_columns()
        numbers = verdicts.violating_rows()["row"].to_numpy()
        return without_rows(self._source, numbers) if is_frame(self._source) else verdicts.other_rows(numbers)

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each rule, with the fields of a `RuleCheck`."""
        return pl.DataFrame([{name: getattr(one, name) for name in _FIELDS} for one in self], _FIELDS)

    def to_pandas(self) -> "pd.DataFrame":
        """Return that frame for pandas."""
        return self.to_polars().to_pandas()

    def write(self, output: Output, *, format: str | None = None) -> None:
        """Write the report to a path, in the format that its ending names, or to a binary file."""
        format = output_format(output, format, FORMATS)
        with open_output(output, self._inputs) as sink:
            sink.writelines(text.encode() for text in self._texts(format))

    def _texts(self, format: str) -> Iterable[str]:
        if format == "jsonl":
            records = ({name: getattr(one, name) for name in _FIELDS} for one in self)
            return (
                json_text({name: one for name, one in record.items() if one is not None or name not in _RARE})
                + "\n"
                for record in records
            )
        if format == "text":
            return [f"{self}\n"]
        from dodo.reports.html.check_page import check_page  # most checks need not wait for this import

        return [check_page(self._verdicts, self._run)]

    def _repr_html_(self) -> str:
        from dodo.reports.html.check_page import check_in_notebook

        return check_in_notebook(self._verdicts, self._run)

    def _with_all_columns(self) -> Verdicts:
        if self._source is None:
            raise InputError("a result that was pickled has no source; ask for its rows before that")
        if self._check_again is None:
            return self._verdicts
        again = self._check_again()
        for place, before in enumerate(self):
            if (before, before.rows) != (now := again.verdict(place), now.rows):
                raise InputError(
                    f"the table has changed since it was checked; check it with {option('violations')}"
                )
        return again

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None, "_check_again": None}  # a source may be large, or a connection

    def __bool__(self) -> bool:
        return self.holds

    def __len__(self) -> int:
        return len(self._verdicts.holds)

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))[index]
        return self._verdicts.verdict(places) if isinstance(places, int) else [*map(self.__getitem__, places)]

    def __repr__(self) -> str:
        return checks_text(self._verdicts)
