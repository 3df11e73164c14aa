"""The errors that users are meant to see."""


class InputError(ValueError):
    """Bad input or usage, or a run that cannot go on. The message names the cause and the remedy."""


class UndecidedError(LookupError):
    """A result does not say whether a rule holds, because its search was bounded, stopped or incomplete."""


def require_whole_number(option: str, value: object, least: int) -> None:
    if value is not None and (not isinstance(value, int) or isinstance(value, bool) or value < least):
        raise InputError(f"{option} must be a whole number of at least {least}, not {value!r}")
