"""The options with which every command reads its table."""

from collections.abc import Sequence
from typing import Literal, TypedDict


class ReadOptions(TypedDict, total=False):
    columns: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    no_header: bool
    separator: str | None
    null: str | Sequence[str] | None
    null_order: Literal["smallest", "largest"] | None
