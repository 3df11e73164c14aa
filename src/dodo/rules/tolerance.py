"""`--error`: the share of rows that a rule may be wrong about."""

from fractions import Fraction

from dodo.errors import InputError


def checked_error(error: float | None) -> float | None:
    if error is not None and (isinstance(error, str | bool) or not 0 <= error < 1):
        raise InputError(f"--error is a share of the rows, from 0 to below 1 (0.01 for 1%); not {error!r}")
    return None if error is None else float(error)


def allowed_violations(error: float | None, rows: int) -> int:
    # As the decimal that was written: in binary, 0.29 of 100 rows is under 29.
    return int(Fraction(repr(error or 0)) * rows)
