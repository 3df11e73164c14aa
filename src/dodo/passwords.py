"""A database's password is kept out of everything that DODO writes, and no other text is touched."""

import re
from urllib.parse import unquote

# A password may hold @ or / unescaped, so it is taken to run to the last @.
_PASSWORDS = (
    re.compile(r"(\w://[^:/\s]*:)(.*)(?=@)", re.DOTALL),
    re.compile(r"((?:[?&](?:ssl)?|(?<!\S))password\s*=\s*)([^&\s]+)", re.IGNORECASE),
)


def without_passwords(text: str, url: str = "") -> str:
    """Hide the password of a URL: in the URL itself, or, given both, in a driver's error about it.

    Such an error may quote any piece of a password that the driver could not parse.
    """
    for pattern in _PASSWORDS:
        if not url:
            text = pattern.sub(r"\1***", text)
        for match in pattern.finditer(url):
            pieces = {match[2], unquote(match[2]), *re.split(r"[@/:?&=,]", match[2])} - {""}
            for piece in sorted(pieces | set(map(unquote, pieces)), key=len, reverse=True):
                text = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", text)
    return text
