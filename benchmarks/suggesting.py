"""These sections measure how good the rules of `suggest` are, and how long it takes to find them."""

import os
import zlib
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

import dodo
from benchmarks.dirty_data import is_guard, parsed
from benchmarks.implication import follows
from benchmarks.measure import DODO, median, once, print_table
from benchmarks.real_tables import REAL
from benchmarks.tables import TABLES, WORK, lineitem_parquet
from dodo.errors import UntestedRulesError
from dodo.rules.parser import parse_rule

TIMED = ("nycflights13", "flight_1k", "lineitem_1")
OTHER_KNOWN = ("adult", "abalone", "letter")
_ADULT_LAWS = ("{column_4}: [] -> column_5", "{column_5}: [] -> column_4")
_DAMAGE_ROWS = 1_000_000
_DAMAGED_SHARE = 0.05
_PLANTED = 10
_LEAST_SAMPLE, _BUDGET = 2000, "2GB"
_METHODS = _SUGGEST, _BASELINE = "suggest", "baseline"


def suggest(arguments):
    chosen = [table for table in REAL.values() if table.name in (arguments.tables or REAL)]
    tables = [table for table in chosen if table.kept_aside == arguments.kept_aside]
    if arguments.tables and (others := [table.name for table in chosen if table not in tables]):
        raise SystemExit(f"{', '.join(others)}: use --kept-aside for the tables kept aside, and only for those")
    trials = [_Trials(table, arguments.verbose) for table in tables]
    clean = [trial for trial in trials if not trial.real.bad_rows]
    print_table(
        "The tables",
        ["Table", "Rows", "Columns", "In order of", "Known bad rows"],
        ([t.real.name, *t.frame.shape, ", ".join(t.real.time), t.real.bad_rows] for t in trials),
    )
    print("\nThe baseline is all rules of `discover` with a context of at most 1.")
    print("Rules about nulls and signs are left out.")
    passing = {"Pass": _share("passed", "checked"), "No row to compare": _count("idle")}
    _report("Suggested on a random half, checked on the whole", clean, _Trials.random_half, passing)
    _report(
        "The same on tables with known bad rows, for which there is no target",
        [trial for trial in trials if trial not in clean],
        _Trials.random_half,
        passing,
    )
    _report(
        "Suggested on the earlier half, checked on the later",
        [trial for trial in trials if trial.real.time],
        _Trials.later_half,
        passing,
    )
    _report(
        "Suspects in tables without known bad rows",
        clean,
        _Trials.suspects,
        {
            "Cells": _count("suspects"),
            "In 1,000": lambda counts: 1000 * counts["suspects"] / (counts["cells"] or 1),
        },
    )
    _report("Each column shuffled", trials, _Trials.shuffled, {"Rules on two or more columns": _count("rules")})
    _report(
        "The length of the list",
        trials,
        _Trials.length,
        {
            "Rules": _count("rules"),
            "For each column": lambda counts: counts["rules"] / counts["columns"],
            "At most two for each": lambda counts: f"{counts['short']} of {counts['tables']}",
        },
    )
    _report(
        f"{_DAMAGED_SHARE:.0%} of one column damaged",
        trials,
        _Trials.damaged,
        {"The list fails": _share("failed", "columns")},
    )
    _report(
        f"{_PLANTED} bad values planted in one column",
        trials,
        _Trials.planted,
        {
            "Blamed": _share("blamed", "planted"),
            "Good rows newly blamed": _count("wronged"),
            "Of those in an order rule": _share("blamed in order", "planted in order"),
            "Columns on target": _share("met", "columns"),
        },
    )
    print(
        f"\nDamage is done to a sample of at most {_DAMAGE_ROWS:,} rows, and the lists are those of the sample."
        " Both lists meet the same damage, in each column that a suggested rule or a known law names."
        " A row is blamed if `check` gives it for any rule, even one that stays within its tolerance."
    )


def _count(name):
    return lambda counts: counts[name]


def _share(part, whole):
    def cell(counts):
        return (
            f"{counts[part]:,} of {counts[whole]:,} ({counts[part] / counts[whole]:.1%})"
            if counts[whole]
            else "-"
        )

    return cell


def _report(title, trials, measure, figures):
    """Print a trial's figures for each table and in total. `measure` yields counts for either method."""
    notes = []

    def cells(counts):
        return [figure(counts[method]) for method in _METHODS for figure in figures.values()]

    def rows():
        total = {method: Counter() for method in _METHODS}
        for trial in trials:
            own = {method: Counter() for method in _METHODS}
            for method, counts in measure(trial):
                own[method].update(counts)
                total[method].update(counts)
            notes.extend(trial.notes)
            trial.notes.clear()
            yield trial.real.name, *cells(own)
        yield "**Total**", *cells(total)

    if trials:
        print_table(title, ["Table", *figures, *(f"Baseline: {name.lower()}" for name in figures)], rows())
    if notes:
        print("", *notes, sep="\n", flush=True)


class _Trials:
    """These are the trials on one table. Each has a seed of its own, so none depends on which others run."""

    def __init__(self, real, verbose):
        self.real, self.frame, self.notes = real, pl.read_parquet(real.path), []
        self._verbose, self._sample = verbose, None

    def random_half(self):
        return self._unseen(self._some_rows(self.frame.height // 2), self.frame)

    def later_half(self):
        middle = self.frame.height // 2
        return self._unseen(self.frame[:middle], self.frame[middle:])

    def shuffled(self):
        random = self._random("shuffled")
        frame = pl.DataFrame([column.gather(random.permutation(len(column))) for column in self.frame])
        for method, rules in _lists(dodo.read_table(frame)).items():
            wrong = [rule for rule in rules if len(rule.columns) > 1]
            for rule in wrong:
                self._note(method, f"`{rule}` is chance")
            yield method, {"rules": len(wrong)}

    def suspects(self):
        yield (
            _SUGGEST,
            {
                "suspects": len(dodo.suggest(self.frame).suspects()),
                "cells": self.frame.height * self.frame.width,
            },
        )

    def length(self):
        width = self.frame.width
        for method, rules in _lists(dodo.read_table(self.frame)).items():
            yield (
                method,
                {"rules": len(rules), "columns": width, "short": int(len(rules) <= 2 * width), "tables": 1},
            )

    def damaged(self):
        for method, name, _, _, checks in self._damages(lambda filled: max(1, round(_DAMAGED_SHARE * filled))):
            if all(checks):
                self._note(method, f"damage to `{name}` passes {_listed(checks)}")
            yield method, {"columns": 1, "failed": int(not all(checks))}

    def planted(self):
        for method, name, planted, before, checks in self._damages(lambda filled: _PLANTED):
            new = _blamed(checks) - before
            blamed, wronged = len(new & planted), len(new - planted)
            met = blamed >= 0.8 * len(planted) and wronged <= len(planted)
            if not met:
                self._note(method, f"in `{name}`, {blamed} bad and {wronged} good rows by {_listed(checks)}")
            counts = {
                "planted": len(planted),
                "blamed": blamed,
                "wronged": wronged,
                "met": int(met),
                "columns": 1,
            }
            if any(name in rule.columns and rule.body.set_based() for rule in self._sample[1][_SUGGEST]):
                counts |= {"planted in order": len(planted), "blamed in order": blamed}
            yield method, counts

    def _unseen(self, seen, unseen):
        table = dodo.read_table(unseen)
        for method, rules in _lists(dodo.read_table(seen)).items():
            checks = _checked(table, [rule for rule in rules if _compares_a_row(rule, unseen)])
            for check in checks:
                if not check:
                    self._note(
                        method, f"`{check.rule}` fails, by {check.violations:,} of {check.compared:,} rows"
                    )
            yield (
                method,
                {"checked": len(checks), "passed": sum(map(bool, checks)), "idle": len(rules) - len(checks)},
            )

    def _damages(self, how_many):
        """Yield the method, the column, the rows changed, the rows blamed before, and the checks afterwards."""
        if self._sample is None:
            frame = self._some_rows(min(_DAMAGE_ROWS, self.frame.height))
            table = dodo.read_table(frame)
            lists = _lists(table)
            self._sample = frame, lists, {method: _blamed(_checked(table, lists[method])) for method in lists}
        frame, lists, before = self._sample
        in_a_law = {
            name for rule in [*lists[_SUGGEST], *map(parse_rule, self.real.laws)] for name in rule.columns
        }
        unblamed = ~np.isin(np.arange(1, frame.height + 1), list(before[_SUGGEST]))
        for name in frame.columns:
            column = frame[name]
            if name not in in_a_law or column.drop_nulls().n_unique() < 2:
                continue
            random, filled = self._random(f"damage {name}"), column.is_not_null().to_numpy()
            eligible = np.flatnonzero(filled & unblamed)
            rows = random.choice(eligible, min(how_many(filled.sum()), len(eligible)), replace=False)
            naming = {method: [rule for rule in lists[method] if name in rule.columns] for method in lists}
            needed = {name, *(other for rules in naming.values() for rule in rules for other in rule.columns)}
            changed = frame.with_columns(_with_other_values(column, rows, random)).select(sorted(needed))
            table = dodo.read_table(changed)
            for method, rules in naming.items():
                yield method, name, set((rows + 1).tolist()), before[method], _checked(table, rules)

    def _some_rows(self, count):
        return self.frame[np.sort(self._random("rows").permutation(self.frame.height)[:count])]

    def _random(self, purpose):
        return np.random.default_rng(zlib.crc32(f"{self.real.name} {purpose}".encode()))

    def _note(self, method, text):
        if self._verbose and method == _SUGGEST:
            self.notes.append(f"- {self.real.name}: {text}")


def _lists(table):
    return {
        _SUGGEST: [rule for rule in parsed(dodo.suggest(table)) if not is_guard(rule)],
        _BASELINE: [parse_rule(str(rule)) for rule in dodo.discover(table, max_context=1)],
    }


def _checked(table, rules):
    try:
        return list(dodo.check(table, [str(rule) for rule in rules])) if rules else []
    except UntestedRulesError as error:
        return [check for check in error.result if not check.untested]


def _blamed(checks):
    return {row for check in checks for row in check.rows}


def _listed(checks):
    return ", ".join(f"`{check.rule}`" for check in checks) or "no rule"


def _compares_a_row(rule, frame):
    skips = rule.filled_columns()
    return not skips or not frame.select(rule.columns).drop_nulls().is_empty()


def _with_other_values(column, rows, random):
    """Give each of these rows the value of a random row that has a different one, which is never a null."""
    ranks = column.rank("dense").fill_null(0).to_numpy()
    sources = np.arange(len(column))
    filled = np.flatnonzero(ranks)
    while len(rows := rows[ranks[sources[rows]] == ranks[rows]]):
        sources[rows] = random.choice(filled, len(rows))
    return column.gather(sources)


def known_laws(arguments):
    verdicts, lengths, notes = [], [], []
    for name, table, laws in _known_tables(arguments.tables):
        lists = _lists(table)
        for law in laws:
            verdicts.append([name, f"`{law}`", *(_verdict(parse_rule(law), lists[one]) for one in _METHODS)])
        ours, most = len(lists[_SUGGEST]), 2 * len(table.names)
        lengths.append(
            [name, len(laws), ours, most, "yes" if ours <= most else "**no**", len(lists[_BASELINE])]
        )
        notes += [f"- {name}: `{rule}`" for rule in lists[_SUGGEST] if arguments.verbose or not laws]
    print_table("Known laws", ["Table", "Law", "Suggested", "Baseline"], verdicts)
    header = ["Table", "Known laws", "Rules", "Twice the columns", "Short enough", "Baseline: rules"]
    print_table("The lists of those tables", header, lengths)
    if notes:
        print("", *notes, sep="\n")


def _known_tables(wanted):
    for real in REAL.values():
        if real.laws and real.name in (wanted or REAL):
            yield real.name, dodo.read_table(real.path), real.laws
    for name in OTHER_KNOWN:
        if name in (wanted or OTHER_KNOWN):
            path = TABLES[name].path
            if name == "letter":
                first = b"".join(path.read_bytes().splitlines(keepends=True)[:5000])
                path = WORK / "letter_5000.csv"
                path.write_bytes(first)
            yield path.stem, dodo.read_table(path, **TABLES[name].options), _ADULT_LAWS * (name == "adult")


def _verdict(law, rules):
    if law in [replace(rule, skip_nulls=False, tolerance=None) for rule in rules]:
        return "listed"
    return "follows" if follows(law, rules) else "**missed**"


def suggest_speed(arguments):
    if not arguments.released:
        print("\nThe section suggest-speed needs --released PROGRAM, and is left out.")
        return
    # PYTHONPATH would make the released program import this checkout.
    apart = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def rows():
        for name in TIMED:
            if name not in (arguments.tables or TIMED):
                continue
            path = lineitem_parquet("1") if name == "lineitem_1" else TABLES[name].path
            ours = [DODO, "suggest", path, *TABLES[name].flags, "--threads", 2]
            pairs = [
                (once(ours), once([arguments.released, *ours[1:]], env=apart))
                for _ in range(arguments.runs + 1)
            ]
            sides = list(zip(*pairs[1:], strict=True))  # the first pair may compile
            new, old = (median(side).seconds for side in sides)
            new_peak, old_peak = (max(measure.megabytes for measure in side) for side in sides)
            yield name, new, old, new / old, new_peak, old_peak, new_peak / old_peak

    header = ["Table", "Seconds", "Released", "Ratio", "MB", "Released", "Ratio"]
    print_table("`suggest` beside that of another release", header, rows())
    if "lineitem_1" in (arguments.tables or TIMED):
        found = _laws_found(parsed(dodo.suggest(lineitem_parquet("1"))))
        print(f"\nlineitem is read from Parquet. Of its known laws, {found} are listed or implied.")


def sampled_lists(arguments):
    """Compare the list from a sample of a tenth of the rows with that from all rows."""
    total, notes = Counter(), []

    def rows():
        for real in REAL.values():
            if real.name not in (arguments.tables or REAL):
                continue
            table = dodo.read_table(real.path)
            if table.rows < 2 * _LEAST_SAMPLE:
                continue
            size = max(_LEAST_SAMPLE, table.rows // 10)
            whole, sampled = (
                [rule for rule in parsed(dodo.suggest(table, sample=one)) if not is_guard(rule)]
                for one in (table.rows, size)
            )
            lost, added = [one for one in whole if one not in sampled], [*{*sampled} - {*whole}]
            counts = {
                "whole": len(whole),
                "same": len(whole) - len(lost),
                "follow": sum(follows(rule, sampled) for rule in lost),
                "added": len(added),
            }
            total.update(counts)
            notes.extend(f"- {real.name}: lost `{rule}`" for rule in lost)
            notes.extend(f"- {real.name}: added `{rule}`" for rule in added)
            yield real.name, table.rows, size, *counts.values()
        yield "**Total**", "", "", *total.values()

    header = ["Table", "Rows", "Sample", "Rules from all rows", "The same", "Only follow", "Others"]
    print_table("The list from a sample", header, rows())
    print(f"\nThe same: {_share('same', 'whole')(total)}.", *(notes if arguments.verbose else ()), sep="\n")


def suggest_at_scale(arguments):
    """Run `suggest` on a table that does not fit into its budget, and check the list in the same way."""
    path, rules = lineitem_parquet("10"), WORK / "lineitem_10.rules"
    budget = ["--memory", _BUDGET]
    found = once([DODO, "suggest", path, *budget, "-o", rules])
    checked = once([DODO, "check", path, *budget, "--rules", rules, "--in-database"])
    ratio = found.seconds / checked.seconds
    listed = [parse_rule(line) for line in rules.read_text().splitlines() if line and not line.startswith("--")]
    print_table(
        f"`suggest --memory {_BUDGET}` on lineitem at scale 10",
        ["Seconds", "MB", "Known laws listed or implied", "`check --in-database`: seconds", "Ratio"],
        [[found.seconds, found.megabytes, _laws_found(listed), checked.seconds, ratio]],
    )


def _laws_found(rules):
    laws = REAL["lineitem"].laws
    return f"{sum(_verdict(parse_rule(law), rules) != '**missed**' for law in laws)} of {len(laws)}"
