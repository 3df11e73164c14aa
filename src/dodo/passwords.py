"""A database's password is kept out of everything that DODO writes."""

import re
from urllib.parse import unquote

# A password may hold @ or / unescaped, so it is taken to run to the last @.
_PASSWORDS = (
    re.compile(r"(\w://[^:/\s]*:)(.*)(?=@)", re.DOTALL),
    re.compile(r"(password\s*=\s*)([^&\s]+)", re.IGNORECASE),
)


def without_passwords(text: str, url: str = "") -> str:
    """Hide the passwords in a text, and every piece of the one in `url`, which a driver's error may quote."""
    for pattern in _PASSWORDS:
        for match in pattern.finditer(url):
            pieces = {match[2], unquote(match[2]), *re.split(r"[@/:?&=,]", match[2])} - {""}
            for piece in sorted(pieces | set(map(unquote, pieces)), key=len, reverse=True):
                text = re.sub(rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])", "***", text)
        text = pattern.sub(r"\1***", text)
    return text
