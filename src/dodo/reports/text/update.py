"""What `suggest --update` adds to a rules file, and what it says about that."""

from dodo.findings.short_list import Laws
from dodo.findings.update import Update
from dodo.notation.names import printable, quote
from dodo.reports.laws import suggested_limits
from dodo.reports.text.suggestions import commented_rules, comments
from dodo.reports.wording import counted, describe_table, flowed, section


def added_lines(laws: Laws, update: Update) -> list[str]:
    """Return the lines to add to the file."""
    lines = []
    if update.new:
        lines += [
            "",
            *comments(f"Added for {describe_table(laws.table, laws.rows)}."),
            *commented_rules(update.new, laws),
        ]
    if update.uncertain:
        lines += [
            "",
            *comments("These hold too, but may have been deleted from this file. Uncomment those that must."),
        ]
        lines += [f"-- {law.rule}" for law in update.uncertain]
    return lines


def update_text(laws: Laws, update: Update, path: str) -> str:
    """Write the report for a terminal."""
    failing = [
        f"{rule}   ({counted(violations, 'violation')} in {counted(compared, 'row')})"
        for rule, violations, compared in update.failing
    ]
    parts = {
        "New rules": [str(law.rule) for law in update.new],
        "Added as comments, since they may have been deleted on purpose": [
            str(law.rule) for law in update.uncertain
        ],
        "No longer hold; mend the data, or change the rule": failing,
        "Cannot be tested": [f"{rule}   ({reason})" for rule, reason in update.untested],
        'Now hold exactly, so their "except" could go': [*map(str, update.now_exact)],
        "Columns that no rule guards": flowed([*map(quote, update.unguarded)], most_lines=20),
    }
    lines = [describe_table(laws.table, laws.rows)]
    lines += [line for heading, texts in parts.items() for line in section(heading, [*map(printable, texts)])]
    added = counted(len(update.new), "rule") if update.new else "no rule"
    lines += ["", f"Added {added} to {printable(path)}, and changed none.", *suggested_limits(laws)]
    return "\n".join(lines) + "\n"
