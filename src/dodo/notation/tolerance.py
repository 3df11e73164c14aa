"""A rule's *error* is the share of the rows that may violate it."""

from fractions import Fraction

from dodo.errors import InputError
from dodo.option_names import option


def checked_error(error: float | None) -> float | None:
    """Return an error that a user gave as a float, or refuse it."""
    if error is not None and (isinstance(error, str | bool) or not 0 <= error < 1):
        raise InputError(
            f"{option('error')} is a share of the rows, from 0 to below 1 (0.01 for 1%); not {error!r}"
        )
    return None if error is None else float(error)


def allowed_violations(error: float | None, rows: int) -> int:
    """Return how many of so many rows may violate a rule."""
    # As the decimal that was written: in binary, 0.29 of 100 rows is under 29.
    return int(Fraction(repr(error or 0)) * rows)
