"""Quotes column names and other text from users, so that they stay text wherever they go."""

import difflib
import json
import re
from collections.abc import Collection, Iterable, Sequence

from dodo.errors import InputError, UnknownColumnError

KEYWORDS = ("asc", "desc")
FILE = "\0file"  # the name of the column that `#file` stands for, which no source can have
QUOTED_NAME = r'"(?:[^"\\]|\\.)*"'


def name_list(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def printable(text: str) -> str:
    """Replace whatever a terminal would act on or hide by its JSON escape."""
    return text if text.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def json_text(value: object) -> str:
    """Write a value as one line of JSON that is safe on a terminal."""
    return printable(json.dumps(value, ensure_ascii=False))


def quote(name: str) -> str:
    """Write a column's name as rules do: bare if it is a plain word, and otherwise as a JSON string."""
    bare = name.isidentifier() and name.isprintable() and name.lower() not in KEYWORDS
    return name if bare else "#file" if name == FILE else json_text(name)


def require_columns(names: Iterable[str], known: Collection[str], where: str = "") -> None:
    """Refuse the first name that is not known, and suggest the nearest that is."""
    for name in names:
        if name not in known:
            folded = {other.casefold(): other for other in known}
            if nearest := difflib.get_close_matches(name.casefold(), folded, 1, 0.5):
                remedy = f"did you mean {quote(folded[nearest[0]])}?"
            else:
                remedy = f"the columns are {name_list(list(known)[:12])}" + (", ..." if len(known) > 12 else "")
            raise UnknownColumnError(f"{where}there is no column {quote(name)}; {remedy}", name, [*known])


def own_spelling(name: str, known: Collection[str]) -> str:
    """Return the one known name that differs from a name only in letter case, or else the name itself."""
    alike = [] if name in known else [one for one in known if one.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def split_names(text: str) -> list[str]:
    """Split a list of names such as `a,"unit, net"`. Only a name with a comma needs quotes."""
    return [unquote(part.strip()) for part in re.findall(rf"\s*{QUOTED_NAME}\s*(?=,|$)|[^,]+", text)]


def unquote(name: str) -> str:
    """Return the name that a JSON string stands for. Any other text is the name itself."""
    try:
        return str(json.loads(name)) if re.fullmatch(QUOTED_NAME, name) else name
    except ValueError:
        raise InputError(f"{name} is not a valid JSON string; write a backslash as \\\\") from None


def listed(words: Sequence[str]) -> str:
    """Join words as in "a, b and c"."""
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)
