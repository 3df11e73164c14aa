"""A law is a rule that chance does not explain. Reports show a table's laws, with their evidence."""

from dataclasses import dataclass

from dodo.checks.rules import RuleCheck
from dodo.rules.rule import Rule
from dodo.tables.ranked import RankedTable


@dataclass(frozen=True)
class Law:
    """One rule that is worth reading."""

    check: RuleCheck  # the rule with its options, the rows compared, and those that violate it
    expected: int  # the violations that it would have if one of its parts did not matter
    period: str | None = None  # "year" or "month", if it may hold only because the table covers just one

    @property
    def rule(self) -> Rule:
        return self.check._parsed


@dataclass(frozen=True)
class Laws:
    """The short list for one table, best first."""

    table: RankedTable
    laws: list[Law]
    constants: list[str]  # the columns that have one value, perhaps besides null
    # Contexts of up to so many columns were searched in full, or -1. It is None for the summary of `discover`.
    searched_up_to: int | None = None
    stopped: bool = False  # whether a time limit or Ctrl-C ended the search early
    left_out: int = 0  # further laws that `top` cut off
    weighed_all: bool = True  # False if the candidates were so many that only the best of them were compared
