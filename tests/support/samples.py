"""Seeded tables and rules, and ways to compare results with the definitions."""

import random

import polars as pl

NULL = -1000  # below every value
AWKWARD_NAMES = [
    "unit, net",
    'say "hi"',
    "two\nlines",
    "a -> b",
    "DESC",
    "=1+1",
    "\x1b[2J",
    "#row",
    "é",
    "-- x\\",
]


def random_rows(seed, most_rows=14, most_columns=6):
    """With ties, nulls, constants, duplicate rows, and columns that repeat, mirror or relabel others."""
    chance = random.Random(seed)
    count, columns = chance.randint(1, most_rows), []
    for _ in range(chance.randint(1, most_columns)):
        earlier = chance.choice(columns) if columns else list(range(count))
        labels = chance.sample(range(100), 100)
        values = chance.choice([2, 2, 3, 3, 4, 6, count])
        fresh = [chance.randrange(values) for _ in range(count)]
        columns.append(
            chance.choice(
                [
                    *[fresh] * 8,
                    [NULL if chance.random() < 0.3 else value for value in fresh],
                    [chance.choice([NULL, 7])] * count,
                    earlier,
                    [-abs(value) % 1001 for value in earlier],
                    [labels[value % 100] for value in earlier],
                    [value // 2 for value in earlier],
                    [value + (chance.random() < 0.2) for value in earlier],
                ]
            )
        )
    rows = list(zip(*columns, strict=True))
    return rows + chance.choices(rows, k=chance.choice([0, 0, 2]))


def frame_of(rows):
    cells = [[None if value == NULL else value for value in row] for row in rows]
    return pl.DataFrame(cells, {f"c{column}": pl.Int64 for column in range(len(rows[0]))}, orient="row")


def numbered(result):
    """Records as the definitions give them, with columns by number."""

    def numbers(names):
        return tuple(int(name[1:]) for name in names)

    return [
        (one.kind, numbers(one.context), numbers(one.left), numbers(one.right), one.opposite) for one in result
    ]


def random_side(chance, columns, longest=3):
    return [(chance.randrange(columns), chance.random() < 0.3) for _ in range(chance.randint(0, longest))]


def random_rule(chance, columns):
    context = chance.sample(range(columns), chance.randint(0, min(2, columns)))
    return (
        context,
        random_side(chance, columns),
        chance.choice(["->", "~", "<->"]),
        random_side(chance, columns),
    )


def side_text(side):
    return ", ".join(f"c{column}{' desc' * descending}" for column, descending in side) or "[]"


def rule_text(context, left, relation, right):
    prefix = "{" + ", ".join(f"c{column}" for column in context) + "}: " if context else ""
    return f"{prefix}{side_text(left)} {relation} {side_text(right)}"


def rule_of(rule):
    """A parsed rule about columns c0, c1, ..., as the definitions take it."""
    rule = rule.body
    left, right = (
        [(int(item.column[1:]), item.descending) for item in side] for side in (rule.left, rule.right)
    )
    return [int(name[1:]) for name in rule.context], left, rule.relation, right


def endless_frame(columns=60, rows=400):
    """No machine finishes its complete search."""
    chance = random.Random(0)
    return frame_of([[chance.randrange(3) for _ in range(columns)] for _ in range(rows)])


def lawful_rows(seed, count, width=5):
    """Columns are noise or functions of earlier ones, some with typos or nulls."""
    chance = random.Random(seed)
    columns = [
        [chance.randrange(values) for _ in range(count)] for values in chance.sample([2, 4, 9, 25, count], 2)
    ]
    while len(columns) < width:
        a, b = ([max(0, value) for value in column] for column in chance.sample(columns, 2))
        labels = chance.choices(range(chance.choice([3, 1000])), k=101)
        column = chance.choice(
            [
                a,
                [value // 3 for value in a],
                [-value % 5000 for value in a],
                [labels[value % 101] for value in a],
                [x + y for x, y in zip(a, b, strict=True)],
                [x + 7 * labels[y % 101] for x, y in zip(a, b, strict=True)],
                [a[:row].count(a[row]) if count < 500 else row // 9 for row in range(count)],
                [int(chance.random() < 0.1) for _ in a],
            ]
        )
        for row in chance.sample(
            range(count), chance.choice([0, 1, 2, count // 70, count // 130, count // 250])
        ):
            column[row] = chance.choice(column)
        columns.append(
            [NULL if chance.random() < 0.2 else value for value in column] if chance.random() < 0.25 else column
        )
    chance.shuffle(columns)
    return list(zip(*columns, strict=True))


def partners(result, place=0):
    """The rows, from 0, that the report shows in conflict with the first violations of a rule."""
    return [example.number - 1 for example in result._verdicts.details(place).examples if example.role]
