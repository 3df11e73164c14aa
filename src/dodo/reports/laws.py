"""The sentences that text and HTML share: the evidence for a law, how many there are, and what is missing."""

from dodo.findings.short_list import Law, Laws
from dodo.notation.names import printable
from dodo.reports.wording import counted, share
from dodo.results.result_set import ResultSet

_FEW_ROWS = 50
TOO_DIRTY = "Strong rules that were left out, since too many rows break them"


def evidence(law: Law, rows: int) -> str:
    """Say how well a law holds in a table of so many rows, and how badly it would by chance."""
    extent = f"all but {law.violations:,} of" if law.violations else "all"
    if law.fact.is_guard:
        return f"Holds in {extent} {counted(law.compared, 'row')}."
    compared = counted(law.compared, "row") + (_which(law) if law.compared < rows else "")
    # Two digits of the estimate are kept. Rounding up could claim more rows than the table has.
    expected = min(law.fact.expected, law.compared)
    unit = 10 ** max(0, len(str(expected)) - 2)
    return f"Holds in {extent} {compared}; by chance about {expected // unit * unit:,} would break it."


def _which(law: Law) -> str:
    return " that can be compared" if law.fact.is_condition else " that have these values"


def caveat(law: Law) -> str:
    """Say why a law may fail on good data, or return no text."""
    if law.failing_batches:
        return "It only warns, since it would have failed {:,} of {:,} batches so far.".format(
            *law.failing_batches
        )
    if law.fact.is_guard and law.violations:
        return "It is there to notice a batch in which most rows lack a value."
    if law.period is None:
        return ""
    return f"It may hold only because the table covers one {law.period}, and fail when the next begins."


def suggested_verdict(laws: Laws) -> str:
    """Say how many rules `suggest` found."""
    if laws.laws:
        return _tally(laws)
    if laws.stopped:
        return "The search was stopped before it found a rule. The table may still have some."
    return f"Rules that stand out from chance: none found.{_too_few_rows(laws)}"


def suggested_limits(laws: Laws) -> list[str]:
    """Return a sentence for each reason why `suggest` may have left out a rule."""
    notes = [f"--top left out {counted(laws.left_out, 'more rule')}."] if laws.left_out else []
    notes += stop_notes(laws)
    if not laws.weighed_all:
        notes.append("There were so many candidates that only the best were weighed.")
    if laws.sampled_rows:
        size = round(laws.sampled_rows, 2 - len(str(laws.sampled_rows)))
        notes.append(
            f"The rules were proposed on samples of about {size:,} rows, and counted on all rows. "
            "A sample may miss a rule that is about few rows, or about small groups of two columns."
        )
    if laws.queried_rows:
        notes.append("Queries did the counting, so no rule has #row or warn, and no cell is named as wrong.")
    if laws.uncounted:
        rule, cause = laws.uncounted[0]
        notes.append(
            f"They could not count {counted(len(laws.uncounted), 'more candidate')}, such as "
            f"{printable(str(rule))}: {printable(cause)}."
        )
    return notes


def stop_notes(laws: Laws) -> list[str]:
    """Say that `suggest` was stopped, if it was, and how far it had got."""
    notes, size = ["The search was stopped early, so rules may be missing."], laws.searched_up_to
    if size is not None and size >= 0:
        notes.append(f"It had finished the contexts of up to {counted(size, 'column')}.")
    return notes if laws.stopped else []


def too_dirty(laws: Laws) -> list[str]:
    """Return a line for each strong rule that was left out for its violations."""
    return [
        f"{fact.body(laws.table.names)}   (about {share(fact.violations, laws.rows)} of rows break it)"
        for fact in laws.too_dirty
    ]


def discovered_verdict(laws: Laws, results: ResultSet) -> str:
    """Say how many of the results of `discover` stand out."""
    if laws.laws:
        return _tally(laws)
    if not results.coverage.complete:
        return "No rule stood out from chance before the search was stopped. The table may still have some."
    judged = "found" if laws.weighed_all else "weighed"
    return f"No rule that was {judged} stands out from chance.{_too_few_rows(laws)}"


def discovered_limits(laws: Laws) -> list[str]:
    """Return a sentence for each reason why a result of `discover` may not have been weighed."""
    return [] if laws.weighed_all else ["Only the shortest rules were weighed."]


def _tally(laws: Laws) -> str:
    count = len(laws.laws) + laws.left_out - laws.guards
    broken = sum(law.violations > 0 for law in laws.laws if not law.fact.is_guard)
    found = f"{counted(count, 'rule')} {'stands' if count == 1 else 'stand'} out from chance."
    if broken and not laws.left_out:
        found += f" Some rows break {'it' if count == 1 else f'{broken:,} of them'}."
    if laws.guards and not laws.left_out:
        found += f" {laws.guards:,} more {'is' if laws.guards == 1 else 'are'} about missing values and signs."
    return found


def _too_few_rows(laws: Laws) -> str:
    return " With so few rows, almost any rule could be an accident." if laws.rows < _FEW_ROWS else ""
