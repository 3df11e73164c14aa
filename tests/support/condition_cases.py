"""Random conditions, each with its meaning in plain Python. A null is None here."""

import operator
from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

SCHEMA = {
    "id": pl.Int64,
    "g": pl.String,
    "k": pl.Int64,
    "x": pl.Int64,
    "y": pl.Int64,
    "f": pl.Float64,
    "d": pl.Date,
}
TYPES = dict(zip(SCHEMA, ["integer", "text", "integer", "integer", "integer", "number", "date"], strict=True))
RELATIONS = {"=": operator.eq, "<>": operator.ne, ">=": operator.ge, "<=": operator.le, ">": operator.gt}


def strict(function):
    return lambda *values: None if None in values else function(*values)


def column(name):
    return lambda rows, at: rows[at][name]


def previous(term):
    return lambda rows, at: term(rows, at - 1) if at else None


def aggregate(function, term):
    def value(rows, at):
        values = [one for place in range(len(rows)) if (one := term(rows, place)) is not None]
        return function(values) if values or function not in (sum, max) else None

    return value


def combined(function, *terms):
    return lambda rows, at: function(*(term(rows, at) for term in terms))


x, y, f, d, g = map(column, "xyfdg")
# Each term has the columns that it names, from left to right, and its value for a row of a sorted group.
NUMBERS = {
    "x": ("x", x),
    "y": ("y", y),
    "f": ("f", f),
    "2": ("", lambda rows, at: 2),
    "x + y": ("xy", combined(strict(operator.add), x, y)),
    "y * f": ("yf", combined(strict(operator.mul), y, f)),
    "x / y": ("xy", combined(strict(lambda a, b: a / b if b else None), x, y)),
    "abs(x - 3) % 2": ("x", combined(strict(lambda a: abs(a - 3) % 2), x)),
    "coalesce(y, 1)": ("y", combined(lambda a: 1 if a is None else a, y)),
    "round(f)": ("f", combined(strict(lambda a: int(a + 0.5)), f)),
    "greatest(x, y)": ("xy", combined(lambda *both: max({*both} - {None}, default=None), x, y)),
    "previous(x)": ("x", previous(x)),
    "previous(x) + 1": ("x", combined(strict(lambda a: a + 1), previous(x))),
    "previous(y - x)": ("yx", previous(combined(strict(operator.sub), y, x))),
    "previous(previous(y))": ("y", previous(previous(y))),
    "d - previous(d)": ("d", combined(strict(lambda a, b: (a - b).days), d, previous(d))),
    "month(d)": ("d", combined(strict(lambda a: a.month), d)),
    "count(*)": ("", lambda rows, at: len(rows)),
    "count(y)": ("y", aggregate(len, y)),
    "count(distinct x)": ("x", aggregate(lambda values: len({*values}), x)),
    "count(*) filter (where x > 1)": ("x", aggregate(lambda values: sum(one > 1 for one in values), x)),
    "sum(f)": ("f", aggregate(sum, f)),
    "max(previous(x))": ("x", aggregate(max, previous(x))),
}
DATES = {
    "d": ("d", d),
    "date '2025-02-01'": ("", lambda rows, at: date(2025, 2, 1)),
    "previous(d) + 1": ("d", combined(strict(lambda a: a + timedelta(1)), previous(d))),
    "d - interval 2 day": ("d", combined(strict(lambda a: a - timedelta(2)), d)),
}
TRUTHS = {
    "x is not null": ("x", combined(lambda a: a is not None, x)),
    "g like 'a%'": ("g", combined(strict(lambda a: a == "a"), g)),
    "g >= previous(g)": ("g", combined(strict(operator.ge), g, previous(g))),
    "y between 1 and 2": ("y", combined(strict(lambda a: 1 <= a <= 2), y)),
}


class Case(NamedTuple):
    frame: pl.DataFrame
    rule: str
    new: str | None
    null_order: str
    compared: int
    blamed: list[int]  # the rows' numbers, which are their ids too
    names: list[str]  # the columns by which the rule can tell rows apart


def random_case(chance, uses_row=True):
    choices = {"g": "aAb", "k": range(4), "x": range(4), "y": range(4), "f": [0.5, 1.0, 1.25, 2.5]}
    choices["d"] = [date(2025, 1, 30) + timedelta(days) for days in range(4)]
    rows = [
        {"id": number} | {name: chance.choice([*values, *values, None]) for name, values in choices.items()}
        for number in range(1, chance.randint(4, 11))
    ]
    rows.append({"id": len(rows) + 1} | {name: values[1] for name, values in choices.items()})
    within = ""
    if (terms := chance.choice([NUMBERS, NUMBERS, NUMBERS, DATES, TRUTHS])) is TRUTHS:
        text = chance.choice([*terms])
        named, holds = terms[text]
    else:
        (left, right), symbol = chance.sample([*terms], 2), chance.choice([*RELATIONS])
        relation = RELATIONS[symbol]
        if terms is NUMBERS and symbol in ("=", ">=", "<=") and chance.random() < 0.3:
            within, relation = " within 1", lambda a, b: RELATIONS[symbol](a, b) or abs(a - b) <= 1
        text, named = f"{left} {symbol} {right}", terms[left][0] + terms[right][0]
        holds = combined(strict(relation), terms[left][1], terms[right][1])
    context, null_order = chance.choice(["", "g"]), chance.choice(["smallest", "largest"])
    order = chance.choice(["k", "k desc", *(["#row"] if uses_row else [])]) if "previous" in text else ""
    has_where, skips, has_new = (chance.random() < 0.3 for _ in range(3))
    names = [*dict.fromkeys([*context, *order[:1].strip("#"), *named])]
    chosen = [
        row
        for row in rows
        if (not has_where or row["y"] not in (None, 3))
        and not (skips and any(row[name] is None for name in names))
    ]

    def is_new(row):
        return not has_new or row["k"] is None or row["k"] >= 1

    def key(name):
        return lambda row: (0, row[name]) if row[name] is not None else (-1 if null_order == "smallest" else 1,)

    verdicts = {}
    for group in {row["g"] if context else None for row in chosen}:
        members = sorted((row for row in chosen if not context or row["g"] == group), key=is_new)
        for name in reversed(named):
            members.sort(key=key(name))
        members.sort(key=key("id" if order == "#row" else "k"), reverse=order.endswith("desc"))
        verdicts |= {row["id"]: holds(members, at) for at, row in enumerate(members) if is_new(row)}
    rule = f"{'{g}: ' if context else ''}{text}{order and f' order by {order}'}{within}"
    rule += (" where y < 3" if has_where else "") + (" skip nulls" if skips else "")
    compared = sum(verdict is not None for verdict in verdicts.values())
    blamed = sorted(number for number, verdict in verdicts.items() if verdict is False)
    return Case(
        pl.DataFrame(rows, SCHEMA), rule, "k >= 1" if has_new else None, null_order, compared, blamed, names
    )
