"""A rules file remembers each rule that `suggest` has offered by a short mark, so that none is offered twice.

The mark leaves out all but the kind of rule and its columns. So a rule that a person has changed
or deleted does not return in another form either.
"""

import zlib

from dodo.notation.names import json_text
from dodo.rules.rule import Rule


def marks(rule: Rule) -> list[str]:
    """Return a mark for each thing that a rule says: each part that `and` joins, and each dependency."""
    return [f"{zlib.crc32(json_text(one).encode()):08x}" for one in rule.body.outlines()]
