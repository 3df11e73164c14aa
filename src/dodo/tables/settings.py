"""The settings with which a table was read. A rules file stores them, so that the next table is read alike."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from dodo.errors import InputError
from dodo.notation.names import quote

_ALWAYS_WRITTEN = ("null_order", "nulls", "trim", "types", "date_formats", "decimals")


@dataclass(frozen=True)
class TableSettings:
    """The fields are those of a rules file. In one that a person wrote, any of them may be empty."""

    null_order: str = ""
    nulls: list[str] = field(default_factory=list)
    trim: bool = False
    types: dict[str, str] = field(default_factory=dict)
    date_formats: dict[str, str] = field(default_factory=dict)
    decimals: dict[str, str] = field(default_factory=dict)
    orders: dict[str, str | Sequence[str]] = field(default_factory=dict)
    years_from: int = 0
    where: str = ""
    categories: dict[str, list[str]] = field(default_factory=dict)  # the labels of the source's own enums
    doubted: list[str] = field(default_factory=list)  # the columns whose type was in doubt

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Take the fields from a JSON object that may have others too. Raise `TypeError` if one is damaged."""
        given = {one.name: stored[one.name] for one in fields(cls) if one.name in stored}
        if not all(isinstance(value, type(getattr(cls(), name))) for name, value in given.items()):
            raise TypeError
        for name in given.keys() & {"types", "date_formats", "decimals"}:
            given[name] = {column: str(value) for column, value in given[name].items()}
        return cls(**given)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value or name in _ALWAYS_WRITTEN}

    def for_columns(self, names: Collection[str]) -> Self:
        """Return the settings without what they say of other columns than these."""
        by_column = {name: value for name, value in vars(self).items() if isinstance(value, dict)}
        kept: dict[str, Any] = {
            name: {column: one for column, one in value.items() if column in names}
            for name, value in by_column.items()
        }
        return replace(self, **kept)

    def without_doubted(self) -> Self:
        """Drop the types that reading doubted, since they are no declaration and must not settle that doubt."""
        return replace(
            self,
            types={name: one for name, one in self.types.items() if name not in self.doubted},
            date_formats={name: one for name, one in self.date_formats.items() if name not in self.doubted},
        )

    def merged(self, other: Self, source: str = "") -> Self:
        """Join the settings of two lists of rules, and refuse if they would read a table differently."""

        def require_same(what: str, one: object, two: object) -> None:
            if one != two:
                raise InputError(
                    f"{source}these rules were found with another {what} than those before; check them apart"
                )

        joined: dict[str, Any] = {}
        are_whole = self.types and other.types  # then an empty field means that the option was not given
        for name, own in vars(self).items():
            theirs = getattr(other, name)
            if name == "doubted":
                joined[name] = own + theirs
            elif isinstance(own, dict):
                joined[name] = theirs | own
                for column in own.keys() & theirs.keys():
                    require_same(f"{name.removesuffix('s')} of {quote(column)}", own[column], theirs[column])
            else:
                joined[name] = own or theirs
                if are_whole or (own and theirs):
                    require_same(name, own, theirs)
        return replace(self, **joined)
