"""The report of `suggest` gives each law in the notation and in words, with its evidence and its bad rows."""

from typing import Any

from dodo.findings.laws import Laws
from dodo.rules.names import json_text
from dodo.rules.rules_file import METADATA_PREFIX


def suggestions_text(laws: Laws) -> str:
    """Write the report for a terminal."""
    return "".join(
        f"{law.check.rule}  -- {law.check.violations} violations, {law.expected} expected\n"
        for law in laws.laws
    )


def laws_as_rules_file(laws: Laws, metadata: dict[str, Any]) -> str:
    """Write a rules file, with the evidence in comments."""
    ending = {name: metadata[name] for name in ("complete", "complete_up_to", "rules")}
    settings = {name: value for name, value in metadata.items() if name not in ending}
    return f"{METADATA_PREFIX}{json_text(settings)}\n{suggestions_text(laws)}{METADATA_PREFIX}{json_text(ending)}\n"
