"""A target is `[] -> a`, `a ~ b` or `a ~ b desc`, coded as one integer that checkpoints store.

Its columns are `SearchColumn`s. The functions here take single numbers and arrays alike.
"""

from typing import Any

from dodo.kernels.compiling import inner_kernel

# A target's relation is one of these: a is constant; a and b rise together; a rises as b falls.
FIXED, SAME, OPPOSITE = range(3)


def target_of(left: Any, right: Any, relation: Any) -> Any:
    """Code two columns and their relation as a target."""
    return left << 16 | right << 2 | relation


def fixed_target(column: Any) -> Any:
    """Code `[] -> column`, which has that column on both sides."""
    return target_of(column, column, FIXED)


def target_fields(target: Any) -> tuple[Any, Any, Any]:
    """Return a target's left column, right column and relation."""
    return target >> 16, target >> 2 & 0x3FFF, target & 3


def is_fixed(target: Any) -> Any:
    """Say whether a target has the form `[] -> a`."""
    return target & 3 == FIXED


# Kernels call `target_of` and `target_fields` by these names.
join_target, split_target = inner_kernel(target_of), inner_kernel(target_fields)
