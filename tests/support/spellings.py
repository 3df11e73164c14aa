"""These functions make random typed columns, written in the many ways that people use. None imports dodo."""

from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal


def dense_ranks(values, null_order="smallest"):
    ordered = sorted({value for value in values if value is not None})
    if None in values:
        ordered.insert(0 if null_order == "smallest" else len(ordered), None)
    return [ordered.index(value) for value in values]


def integers(chance):
    base = chance.choice([0, 0, 2**53, 2**63 - 3, 10**45])
    spread = chance.choice([5, 5000, 10**7])
    values = [chance.choice([1, 1, -1]) * (base + chance.randrange(spread)) for _ in range(8)]
    return values, chance.choice(["{}", "{:+}", "{:08}"]).format, None


def decimals(chance):
    scale, places = chance.choice([10, 10**4, 10**8, 10**22]), chance.choice([0, 1, 2, 3, 20])
    values = [Decimal(f"{chance.randint(-scale, scale)}e-{chance.randint(0, places)}") for _ in range(8)]
    mark = chance.choice(".,")
    if chance.random() < 0.2:  # 1.250 beside 999 can be read in two ways
        values = [Decimal(chance.randint(1000, 9999)).scaleb(-3) if n % 2 else Decimal(n) for n in range(8)]
    gap = chance.choice(["", "", " ", "'", "\u202f", ",."[mark == ","]])
    shape = chance.choice(["{}", "{}", "${}", "{} €", "{}%", "CHF {}"])

    def write(value):
        digits = f"{value.copy_abs():,f}".translate({44: gap, 46: mark})
        return "-" * (value < 0) + shape.format(digits)

    return values, write, {"decimal": "point" if mark == "." else "comma"}


def floats(chance):
    values = [chance.uniform(-1, 1) * 10.0 ** chance.randint(-300, 300) for _ in range(5)]
    return [*values, 0.0, -0.0, float("inf"), float("-inf")], chance.choice([repr, "{:.17E}".format]), None


def booleans(chance):
    return [False, True], lambda value: chance.choice([str.lower, str.upper, str])(str(value)), None


DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%-d/%-m/%Y", "%-m/%-d/%Y", "%d.%m.%Y", "%d-%m-%Y"]
DATES += ["%-d %B %Y", "%b %-d, %Y", "%d-%b-%Y", "%A, %B %d, %Y", "%d/%m/%y"]
CLOCKS = ["%H:%M:%S.%f", "%-H:%M:%S.%f", "%-I:%M:%S.%f %p"]


def dates(chance):
    format = chance.choice(DATES)
    values = [
        date(
            chance.randint(1998, 2001),
            chance.randint(1, 12),
            chance.randint(1, chance.choice([12, 12, 12, 28])),
        )
        for _ in range(6)
    ]
    return values, lambda value: value.strftime(format), {"date_format": format}


def times(chance):
    format = chance.choice(CLOCKS)
    values = [
        time(chance.choice([0, 1, 9, 11, 12, 13, 23]), chance.randrange(60), 7, chance.randrange(3))
        for _ in range(8)
    ]
    return values, lambda value: value.strftime(format), None


def timestamps(chance):
    day, zoned = chance.choice(DATES), chance.random() < 0.5
    format = f"{day}{'T' if day == DATES[0] else ' '}{chance.choice(CLOCKS)}"
    start = datetime(2023, 12, 31, 20, tzinfo=UTC)
    values = [
        start + timedelta(chance.choice([0, 0, 40]), 1800 * chance.randrange(20), chance.randrange(2))
        for _ in range(8)
    ]

    def write(value):
        if not zoned:
            return value.strftime(format)
        local = value.astimezone(timezone(timedelta(minutes=chance.choice([0, 0, 60, -210, 345]))))
        return local.strftime(format) + local.isoformat()[-6:].replace("+00:00", "Z")

    return values, write, {"date_format": day}


def texts(chance):
    return (
        [
            "NA",
            "zebra",
            "Zulu",
            "é",
            "a,b",
            "a;b",
            'say "hi"',
            "two\nlines",
            "-",
            "10 kg",
            "\U0001f600",
            "\uffee",
        ],
        str,
        None,
    )


def random_column(chance, rows):
    """Return random values, their cells, and the option that tells how to read them if they are ambiguous."""
    kind = chance.choice(
        [integers, decimals, decimals, floats, booleans, dates, dates, times, timestamps, texts]
    )
    pool, write, option = kind(chance)
    values = [pool[1], *(None if chance.random() < 0.15 else chance.choice(pool) for _ in range(rows - 1))]
    if kind is texts:
        return values, [value or "" for value in values], option
    marker, pad = (
        chance.choice(["", "NA", "N/A", "null", "?", "-", "#N/A"]),
        chance.choice(["{}", "{}", " {} "]),
    )
    return values, [pad.format(marker if value is None else write(value)) for value in values], option
