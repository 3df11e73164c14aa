"""What `dodo.suggest` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl
from numpy.typing import NDArray

from dodo.errors import InputError
from dodo.findings.short_list import Laws
from dodo.findings.suspects import Suspect, suspects_in
from dodo.library.formats import output_format
from dodo.notation.names import json_text
from dodo.reports.html.page import suggestions_in_notebook, suggestions_page
from dodo.reports.suspects import suspects_frame
from dodo.reports.text.suggestions import laws_as_rules_file, suggestions_text
from dodo.results.dependency import is_among
from dodo.results.destination import Output, open_output
from dodo.rules.rules_file import RULES_FORMAT
from dodo.tables.table import Table, public_table

if TYPE_CHECKING:
    import pandas as pd

FORMATS = ("text", "rules", "jsonl", "html")
_FIELDS: dict[str, pl.DataType] = {
    "rule": pl.String(),
    **dict.fromkeys(("compared", "violations", "expected"), pl.Int64()),
    "rows": pl.List(pl.Int64),
}


@dataclass(frozen=True)
class Suggestion:
    """One suggested rule with its evidence. `str()` gives the rule."""

    rule: str  # as the rules file has it, with its options
    compared: int  # rows
    violations: int  # the fewest rows whose removal would make it hold without exception
    expected: int  # the violations that it would have if one of its parts did not matter
    _numbers: NDArray[Any] | None = field(repr=False, compare=False)
    _settings: dict[str, Any] = field(repr=False, compare=False)  # with which the table was read

    @property
    def rows(self) -> list[int] | None:
        """The numbers, from 1, of the rows that violate it, or None if queries counted them."""
        return None if self._numbers is None else self._numbers.tolist()

    def __str__(self) -> str:
        return self.rule


class Suggestions(Sequence[Suggestion]):
    """The rules that `suggest` found, best first. `str()` gives the report, and `dodo.check` takes them."""

    def __init__(self, laws: Laws, top: int | None = None) -> None:
        self._update_text: str | None = None
        self._uncut, kept = laws, laws.laws[:top]
        self._laws = laws = replace(laws, laws=kept, left_out=len(laws.laws) - len(kept))
        settings, numbers = laws.table.settings.to_json(), laws.table.origin.numbers
        self._all = [
            Suggestion(
                str(law.rule),
                law.compared,
                law.violations,
                law.fact.expected,
                None if laws.queried_rows else numbers(law.found.rows),
                settings,
            )
            for law in laws.laws
        ]

    @property
    def table(self) -> Table:
        """The table that was searched."""
        if self._laws.queried_rows:
            raise needs_memory("table")
        return public_table(self._laws.table)

    @property
    def constants(self) -> list[str]:
        """The columns that have at most one value besides null. That may change, so it is no rule."""
        return list(self._laws.constants)

    @property
    def complete(self) -> bool:
        """Whether the search covered all that it was asked to."""
        return not self._laws.stopped

    @property
    def metadata(self) -> dict[str, Any]:
        """What the rules file says about the run."""
        laws = self._laws
        ending = {"complete": self.complete, "complete_up_to": laws.searched_up_to, "rules": len(self)}
        return {"format": RULES_FORMAT, **laws.table.settings.to_json(), "algorithm": "supported", **ending}

    def suspects(self) -> pl.DataFrame:
        """Return a row for each cell that is probably wrong.

        The columns are `row`, `column`, `value`, `likely` (null if unknown), `rules` and `evidence`.
        """
        if self._laws.queried_rows:
            raise needs_memory("suspects()")
        return suspects_frame(self._laws.table, self._suspects)

    @cached_property
    def _suspects(self) -> list[Suspect]:
        return [] if self._laws.queried_rows else suspects_in(self._uncut)

    def write(self, output: Output, *, format: str | None = None) -> None:
        """Write to a path, in the format that its ending names, or to a binary file."""
        format = output_format(output, format, FORMATS)
        with open_output(output, self._laws.table.files) as sink:
            sink.write(self._text(format).encode())

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each rule, with the fields of a `Suggestion`. `dodo.check` takes it as rules."""
        types = {**_FIELDS, **({"settings": pl.String()} if self._laws.table.has_given_settings else {})}
        return pl.DataFrame([*map(self._record, self)], types)

    def to_pandas(self) -> "pd.DataFrame":
        """Return that frame for pandas."""
        return self.to_polars().to_pandas()

    def _repr_html_(self) -> str:
        return suggestions_in_notebook(self._laws, self._suspects)

    def _text(self, format: str) -> str:
        if format == "jsonl":
            return "".join(f"{json_text(self._record(one))}\n" for one in self)
        if format == "rules":
            return laws_as_rules_file(self._laws, self.metadata)
        if format == "html":
            return suggestions_page(self._laws, self._suspects)
        return self._update_text or suggestions_text(self._laws, self._suspects)

    def _record(self, one: Suggestion) -> dict[str, Any]:
        record, table = {name: getattr(one, name) for name in _FIELDS}, self._laws.table
        if table.has_given_settings:  # as text, which any frame of these records carries unchanged
            record["settings"] = json_text(table.settings.to_json())
        return record

    def __contains__(self, rule: object) -> bool:
        return is_among(rule, (law.rule for law in self._laws.laws))

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    def __repr__(self) -> str:
        return self._text("text")


def needs_memory(what: str) -> InputError:
    return InputError(
        f"{what} needs the table in memory, and this one is only queried; take a part of it that fits, such "
        "as a month, or check the rules and ask for their violations"
    )
