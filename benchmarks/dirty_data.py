"""These sections measure `suggest` on a daily feed, on tables with formulas, and on tables with wrong cells."""

import logging
import os
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import dodo
from benchmarks.implication import follows
from benchmarks.measure import print_table
from benchmarks.real_tables import REAL
from dodo.kinds.condition.condition import Condition
from dodo.rules.parser import parse_rule

_REGION = "{denominazione_regione}"
_COUNTERS = ("dimessi_guariti", "deceduti", "casi_da_screening", "totale_casi", "tamponi", "casi_testati")
ITALY_LAWS = (
    *(f"{_REGION}: {name} >= previous({name}) order by data" for name in _COUNTERS),
    f"{_REGION}: date(data) = previous(date(data)) + interval 1 day order by data",
    "{data}: count(*) = 21",
    "totale_ospedalizzati = ricoverati_con_sintomi + terapia_intensiva",
    "totale_positivi = totale_ospedalizzati + isolamento_domiciliare",
    "totale_casi = totale_positivi + dimessi_guariti + deceduti",
    "totale_casi = casi_da_sospetto_diagnostico + casi_da_screening",
    f"{_REGION}: totale_positivi = previous(totale_positivi) + variazione_totale_positivi order by data",
    f"{_REGION}: totale_casi = previous(totale_casi) + nuovi_positivi order by data",
)
_FIRST_NEW_DAY = date(2020, 11, 1)
_DAY = pl.col("data").dt.date()


def public_file(name):
    return Path(os.environ["DODO_TABLES"]) / name


def parsed(suggestions):
    return [parse_rule(one.rule) for one in suggestions]


def is_guard(rule):
    """Say whether a rule is about nulls or signs."""
    return isinstance(rule.body, Condition) and str(rule.body).endswith((" is not null", " >= 0"))


def _signs(rule):
    """Return the sign of each column in a sum, or None for another rule."""
    text = str(rule.body.expression) if isinstance(rule.body, Condition) else ""
    if " = " not in text or any(mark in text for mark in "(*/"):
        return None
    sides = zip((1, -1), text.replace(" - ", " + -").split(" = "), strict=True)
    return {
        name.lstrip("-"): -side if name.startswith("-") else side
        for side, terms in sides
        for name in terms.split(" + ")
    }


def verdict(law, rules):
    """A condition is listed if one has its shape and its columns. A sum also follows from other sums."""

    def shape(rule):
        text = str(rule.body.expression)
        return {*rule.columns}, "previous" in text, "count" in text, " = " in text

    conditions = [rule for rule in rules if isinstance(rule.body, Condition) and not is_guard(rule)]
    if shape(law) in map(shape, conditions):
        return "listed"
    if (wanted := _signs(law)) and (sums := [*filter(None, map(_signs, conditions))]):
        names = sorted({name for one in (wanted, *sums) for name in one})
        matrix = np.array([[one.get(name, 0) for name in names] for one in (*sums, wanted)])
        if np.linalg.matrix_rank(matrix) == np.linalg.matrix_rank(matrix[:-1]):
            return "follows"
    return "**missed**"


def formulas(arguments):
    def rows():
        for real in REAL.values():
            if real.conditions and real.kept_aside == arguments.kept_aside:
                rules = parsed(dodo.suggest(real.path))
                yield from ([real.name, f"`{law}`", verdict(parse_rule(law), rules)] for law in real.conditions)

    print_table("Known formulas and laws of series", ["Table", "Law", "Suggested"], rows())


def italy():
    """Return the whole feed, and its history up to October."""
    feed = pl.read_csv(public_file("italy_covid.csv"), infer_schema_length=None, try_parse_dates=True)
    return feed, feed.filter(_DAY < _FIRST_NEW_DAY)


def check_day(feed, rules, day):
    """Return the verdicts on one day, given the days before it."""
    try:
        return dodo.check(feed.filter(day >= _DAY), rules=rules, new=f"date(data) = '{day}'")
    except dodo.InputError as error:
        return error.result


def damaged_days(feed, day):
    """Yield the name of each damage, and the feed with that damage on one day."""
    before, rows = feed.filter(day > _DAY), feed.filter(day == _DAY)
    first = pl.int_range(pl.len()) == 0

    def changed(name, value):
        return rows.with_columns(pl.when(first).then(value).otherwise(name).alias(name))

    damages = {
        "Regions missing": rows.head(17),
        "Yesterday sent again": before.tail(21).with_columns(pl.col("data") + timedelta(days=1)),
        "A total off": changed("totale_positivi", pl.col("totale_positivi") + 100),
        "A negative count": changed("terapia_intensiva", -3),
        "Nulls": changed("tamponi", None),
    }
    return ((name, pl.concat([before, damaged])) for name, damaged in damages.items())


def daily_gate(arguments):
    feed, history = italy()
    with tempfile.TemporaryDirectory() as folder:
        rules = parsed(dodo.suggest(history, output=(path := Path(folder) / "feed.rules")))
        sums = [{*rule.columns} for rule in rules if _signs(rule)]
        fragments = [
            rule
            for rule in rules
            if not isinstance(rule.body, Condition) and any({*rule.columns} <= one for one in sums)
        ]
        days = sorted(feed.filter(_DAY >= _FIRST_NEW_DAY).select(_DAY.unique()).to_series())
        failing, untested, wronged = [], 0, 0
        for day in days:
            result = check_day(feed, path, day)
            failed = [one for one in result if not (one.holds or one.warn or one.untested)]
            failing += [day] if failed else []
            untested += any(one.untested for one in result)
            # A day is wronged if it would pass with no history but the day before it.
            alone = check_day(feed.filter(day - timedelta(days=1) <= _DAY), path, day) if failed else []
            wronged += any(one.holds and one.rule in (other.rule for other in failed) for one in alone)
        good = next(day for day in days if day not in failing)
        noticed = [name for name, table in damaged_days(feed, good) if not check_day(table, path, good)]
    found = sum(verdict(parse_rule(law), rules) != "**missed**" for law in ITALY_LAWS)
    figures = [
        ("Laws listed", f"{found} of {len(ITALY_LAWS)}"),
        ("Fragments of a listed sum", len(fragments)),
        ("Later days that fail", f"{len(failing)} of {len(days)}"),
        ("Of those, days that fail for earlier rows", wronged),
        ("Days on which a rule has only empty cells to test", untested),
        ("Damages noticed", f"{len(noticed)} of 5"),
    ]
    print_table("A gate for italy_covid, made from its rows up to October 2020", ["Figure", "Value"], figures)


def cell_scores(name):
    """Return the precision and the recall of the suspects in a dirty table, and the share of right guesses."""
    paths = [public_file(f"dirty/{name}_{state}.csv") for state in ("clean", "dirty")]
    clean, dirty = (pl.read_csv(path, infer_schema=False) for path in paths)
    wrong = {
        (row + 1, column): clean[column][row]
        for column in clean.columns
        for row in clean[column].ne_missing(dirty[column]).arg_true()
    }
    suspects = dodo.suggest(paths[1]).suspects().select("row", "column", "likely")
    likely = {(row, column): value for row, column, value in suspects.rows()}
    hits = len(likely.keys() & wrong.keys())
    guesses = [wrong.get(cell) == value for cell, value in likely.items() if value is not None]
    return hits / len(likely), hits / len(wrong), sum(guesses) / len(guesses)


def wrong_cells(arguments):
    logging.getLogger("dodo").setLevel(logging.ERROR)

    def rows():
        for name in ("hospital", "flights"):
            precision, recall, right = cell_scores(name)
            clean, dirty = (
                [
                    rule
                    for rule in parsed(dodo.suggest(public_file(f"dirty/{name}_{state}.csv")))
                    if not is_guard(rule)
                ]
                for state in ("clean", "dirty")
            )
            bodies = [rule.body for rule in dirty]
            implied = sum(
                rule.body in bodies or (not isinstance(rule.body, Condition) and follows(rule, dirty))
                for rule in clean
            )
            f1 = 2 * precision * recall / (precision + recall)
            yield name, precision, recall, f1, right, f"{implied} of {len(clean)}"

    header = ["Table", "Precision", "Recall", "F1", "Likely values right", "Clean rules implied"]
    print_table("Wrong cells in Raha's tables", header, rows())
