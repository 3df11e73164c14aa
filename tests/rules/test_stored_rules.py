"""A rules file of release 0.3.0, with conditions, `where`, `warn`, `#file`, an update and a deleted rule."""

import shutil
import subprocess
import sys
from pathlib import Path

from stored_runs import STORED

import dodo


def test_it_is_checked_and_updated_as_it_was(tmp_path):
    script, feed = Path(__file__).parents[2] / "examples" / "make_feed.py", tmp_path / "feed"
    subprocess.run([sys.executable, script, feed, "2025-06-30"], check=True)
    rules = shutil.copy(STORED / "feed-conditions-1.rules", tmp_path)
    result = dodo.check(feed, rules=rules)
    assert [(one.compared, one.violations) for one in result if not one.holds] == [(1980, 1)]
    assert (len(result), sum(one.warn for one in result), result[0].compared) == (12, 1, 1991)
    dodo.suggest(feed, update=rules)
    assert "\nunique(" not in Path(rules).read_text() and "unique(day, station)" in dodo.suggest(feed)
