"""This module gives numbers that are too long for floats a key that does not depend on the other numbers."""

import polars as pl

_DIGITS = 33  # which leave five digits of a 128-bit integer for the magnitude
_MAGNITUDES = 50_000  # on either side of 1


def decimal_keys(plain: pl.Series) -> pl.Series | None:
    """Return integers that sort as these plainly written numbers do, or None if one has too many digits.

    A key is the number's magnitude followed by its significant digits, with the number's sign.
    """
    unsigned, power = plain.str.strip_chars_start("+-"), pl.zeros(len(plain), pl.Int64, eager=True)
    is_infinite = pl.repeat(False, len(plain), eager=True)
    if unsigned.str.contains("[eEiI]").any():
        unsigned = unsigned.str.to_lowercase()
        is_infinite = unsigned.str.starts_with("i").fill_null(False)
        unsigned, powers = unsigned.set(is_infinite, "1").str.split_exact("e", 1).struct.unnest()
        power = powers.cast(pl.Int64).fill_null(0)
    length = unsigned.str.len_bytes().cast(pl.Int64)
    places = (length - unsigned.str.find(".", literal=True) - 1).fill_null(0)
    digits = unsigned.str.replace(".", "", literal=True).str.strip_chars_start("0")
    magnitude = digits.str.len_bytes().cast(pl.Int64) - places + power
    digits = digits.str.strip_chars_end("0")
    if (digits.str.len_bytes() > _DIGITS).any() or (magnitude.abs() >= _MAGNITUDES).any():
        return None
    unit = pl.Series([10**_DIGITS], dtype=pl.Int128)
    keys = (magnitude.set(is_infinite, _MAGNITUDES) + _MAGNITUDES).cast(pl.Int128) * unit
    keys += digits.str.pad_end(_DIGITS, "0").cast(pl.Int128)
    sign = (digits != "").cast(pl.Int64) * (1 - 2 * plain.str.starts_with("-").cast(pl.Int64))
    return keys * sign.cast(pl.Int128)
