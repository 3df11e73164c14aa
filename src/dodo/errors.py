"""The errors that users are meant to see."""

from collections.abc import Sequence
from importlib import import_module
from numbers import Integral
from typing import Any

from dodo.option_names import option


class InputError(ValueError):
    """The input or the usage is bad, or a run cannot go on. The message names the cause and the remedy."""


class UnknownColumnError(InputError):
    """The table has no column `name`, but those that are `known`."""

    def __init__(self, message: str, name: str = "", known: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.name, self.known = name, known


class NoRoomError(InputError):
    """The table would not fit into the memory that is allowed."""


class ReadingStopped(InputError):
    """The time limit passed before the table had been read."""


class UntestedRulesError(InputError):
    """Some rules of a check could not be tested. `result` has the verdicts on all of them."""

    result: Any


class UndecidedError(LookupError):
    """A result does not say whether a rule holds, because its search was bounded, stopped or incomplete."""


class CheckFailed(AssertionError):
    """Some rule does not hold. The message is the report of the check."""


def require_whole_number(keyword: str, value: object, least: int) -> None:
    """Refuse an option that is given and is not a whole number of at least `least`."""
    if value is not None and (not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least):
        raise InputError(f"{option(keyword)} must be a whole number of at least {least}, not {value!r}")


def require_seconds(keyword: str, value: float | None) -> None:
    """Refuse an option that is given and is not a positive number of seconds."""
    if value is not None and not value > 0:
        raise InputError(f"{option(keyword)} must be a number of seconds above 0, not {value!r}")


def require_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module that an extra provides, or say how to install that extra."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise InputError(
            f"{purpose} needs the extra '{extra}'; install it with pip install 'dodo-od[{extra}]' "
            f"(in a clone of DODO, pip install '.[{extra}]')"
        ) from None
