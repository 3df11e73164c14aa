"""What a rule tolerates: a number or a share of violating rows, or an amount by which a value may miss."""

from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction

from dodo.errors import InputError
from dodo.option_names import option

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}


@dataclass(frozen=True)
class Tolerance:
    """The violations that one rule may have, as a number of rows or as a percentage of those compared."""

    amount: Decimal
    is_percentage: bool

    def __str__(self) -> str:
        return f"{self.amount:f}" + ("%" if self.is_percentage else " row" if self.amount == 1 else " rows")

    def allowed(self, compared: int) -> int:
        """Return how many of so many rows may violate the rule."""
        return int(Fraction(self.amount) * compared / 100 if self.is_percentage else self.amount)


@dataclass(frozen=True)
class Within:
    """The amount of the option `within`: a number, or a length of time."""

    amount: Decimal
    unit: str | None = None  # a key of `SECONDS`, or None for numbers

    def __str__(self) -> str:
        unit = f" {self.unit}" if self.amount == 1 else f" {self.unit}s"
        return f"{self.amount:f}{unit if self.unit else ''}"

    @property
    def size(self) -> Decimal:
        """The amount, in seconds if it has a unit."""
        return Context(prec=MAX_PREC).multiply(self.amount, SECONDS[self.unit] if self.unit else 1)


def checked_error(error: float | None) -> float | None:
    """Return the option `error`, the share of the rows that may violate any rule, as a float; or refuse it."""
    if error is not None and (isinstance(error, str | bool) or not 0 <= error < 1):
        raise InputError(
            f"{option('error')} is a share of the rows, from 0 to below 1 (0.01 for 1%); not {error!r}"
        )
    return None if error is None else float(error)


def allowed_violations(error: float | None, rows: int) -> int:
    """Return how many of so many rows may violate a rule."""
    # As the decimal that was written: in binary, 0.29 of 100 rows is under 29.
    return int(Fraction(repr(error or 0)) * rows)
