"""Text and HTML say in the same words how many laws there are, and why some may be missing."""

from dodo.findings.laws import Laws
from dodo.reports.wording import counted
from dodo.results.result_set import ResultSet

_FEW_ROWS = 50


def suggested_verdict(laws: Laws) -> str:
    """Say how many rules `suggest` found."""
    if laws.laws:
        return _tally(laws)
    if laws.stopped:
        return "The search was stopped before it found a rule. The table may still have some."
    return f"Rules that stand out from chance: none found.{_too_few_rows(laws)}"


def suggested_limits(laws: Laws) -> list[str]:
    """Return a sentence for each reason why `suggest` may have left out a rule."""
    notes, size = [], laws.searched_up_to
    if laws.left_out:
        notes.append(f"--top left out {counted(laws.left_out, 'more rule')}.")
    if laws.stopped and laws.laws:
        notes.append("The search was stopped early, so rules may be missing.")
    if laws.stopped and size is not None and size >= 0:
        notes.append(f"It had finished the contexts of up to {counted(size, 'column')}.")
    if not laws.weighed_all:
        notes.append("There were so many candidates that only the best were weighed.")
    return notes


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
    count, broken = len(laws.laws) + laws.left_out, sum(law.check.violations > 0 for law in laws.laws)
    found = f"{counted(count, 'rule')} {'stands' if count == 1 else 'stand'} out from chance."
    if laws.left_out:
        return found
    return found + f" Some rows break {'it' if count == 1 else f'{broken:,} of them'}." * bool(broken)


def _too_few_rows(laws: Laws) -> str:
    return " With so few rows, almost any rule could be an accident." * (laws.table.rows < _FEW_ROWS)
