import random
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
import row_rules

from dodo.reading.read import as_table
from dodo.tables.joint_order import comparison_family, joint_ranks, steps_in_range, value_range

ROWS = 12
EPOCH = datetime(1970, 1, 1)
WHOLE = ["-3", "0", "1", "2", "1234"]
SHORT = [*WHOLE, "0.1", "0.3", "-0.25", "1.1", "1234.5", "-0.0"]
HUGE = [str(base + offset) for base in (2**53, 2**62, -(2**53)) for offset in (-1, 0, 1)]
LONG = ["0.10000000000000000001", "0.09999999999999999999", "0.30000000000000004", "1.00000000000000000001"]
WILD = ["1e400", "2e400", "1e-400", "inf", "-inf", str(10**40), str(10**40 + 1)]


def assert_joint(table, columns):
    scales = joint_ranks(table, range(len(columns)))
    found = [scale[table.ranks[:, position]].tolist() for position, scale in enumerate(scales)]
    assert found == row_rules.joint_ranks(columns)


def drawn(chance, pool):
    return [chance.choice(pool), *(chance.choice([*pool, None]) for _ in range(ROWS - 1))]


def mapped(function, cells):
    return [None if cell is None else function(cell) for cell in cells]


def read_both_ways(series, options, chance, tmp_path):
    """Read columns from a frame or a Parquet file, keeping none of their values."""
    source = pl.DataFrame({f"c{position}": one for position, one in enumerate(series)})
    if chance.random() < 0.3:
        source.write_parquet(source := tmp_path / "t.parquet")
    options["null_order"] = chance.choice(["smallest", "largest"])
    return as_table(source, options, most_values=0, with_scales=True)


@pytest.mark.exactness
def test_joint_ranks_of_numbers_equal_those_of_decimals(tmp_path):
    kinds = [  # the numbers, how each is given, its type, and its decimal mark if it is text
        (WHOLE, int, pl.Int16, None),
        (WHOLE + HUGE, int, pl.Int64, None),
        (["0", str(2**62), str(2**64 - 1)], int, pl.UInt64, None),
        (SHORT, float, pl.Float32, None),
        ([*SHORT, "0.30000000000000004", str(2**53), "inf", "1e40"], float, pl.Float64, None),
        (SHORT, Decimal, pl.Decimal(10, 2), None),
        (SHORT + LONG, Decimal, pl.Decimal(38, 20), None),
        (SHORT + HUGE + LONG + WILD, str, pl.String, "point"),
        (WHOLE + HUGE, str, pl.String, "point"),
        (SHORT, "${}".format, pl.String, "point"),
        (
            SHORT + LONG,
            lambda text: f"{Decimal(text):,f}".translate(str.maketrans(".,", ",.")),
            pl.String,
            "comma",
        ),
    ]
    for seed in range(200):
        chance = random.Random(seed)
        series, columns, marks = [], [], {}
        for position, (pool, spell, dtype, mark) in enumerate(chance.choices(kinds, k=chance.randint(2, 3))):
            cells = drawn(chance, pool)
            series.append(pl.Series(mapped(spell, cells), dtype=dtype))
            columns.append(mapped(Decimal, cells))
            marks |= {f"c{position}": mark} if mark else {}
        table = read_both_ways(series, {"decimal": marks}, chance, tmp_path)
        assert_joint(table, columns)
        for position, column in enumerate(columns):
            ends = [end(value for value in column if value is not None) for end in (min, max)]
            is_finite = all(end.is_finite() for end in ends)
            assert value_range(table, position) == (tuple(map(Fraction, ends)) if is_finite else None)


@pytest.mark.exactness
def test_joint_ranks_of_inferred_numbers_equal_those_of_decimals(tmp_path):
    pools = [WHOLE, WHOLE + HUGE, SHORT, [*SHORT, "0.000001"], SHORT + LONG]
    for seed in range(60):
        chance = random.Random(seed)
        columns = [[*drawn(chance, pool) * 9, pool[-1]] for pool in chance.choices(pools, k=3)]
        pl.DataFrame(columns, schema=["a", "b", "c"]).write_csv(path := tmp_path / "t.csv")
        assert_joint(as_table(path, {}, with_scales=True), [mapped(Decimal, column) for column in columns])


@pytest.mark.exactness
@pytest.mark.parametrize("family", ["local time", "instant", "time of day", "duration"])
def test_joint_ranks_of_times_equal_those_of_datetime(family, tmp_path):
    days = [datetime(1969, 12, 31), datetime(2024, 2, 29), datetime(2024, 3, 1)]
    seconds = [day + timedelta(seconds=count) for day in days for count in (0, 1, 3600, 86_399)]
    fine = [moment + timedelta(microseconds=count) for moment in seconds for count in (0, 1)]
    units = [(seconds, "ms"), (fine, "us"), (fine, "ns")]
    east = timezone(timedelta(hours=5, minutes=30))
    kinds = {  # the moments, how each is given, its type, and the options for text
        "local time": [
            (days, datetime.date, pl.Date, None),
            *((pool, lambda moment: moment, pl.Datetime(unit), None) for pool, unit in units),
            (days, "{:%d.%m.%Y}".format, pl.String, ("date_format", "%d.%m.%Y")),
            (seconds, "{:%b %d, %Y %I:%M:%S %p}".format, pl.String, ("type", "timestamp")),
            (fine, datetime.isoformat, pl.String, ("type", "timestamp")),
        ],
        "instant": [
            *(
                (pool, lambda moment: moment.replace(tzinfo=UTC), pl.Datetime(unit, zone), None)
                for pool, unit in units
                for zone in ("UTC", "Asia/Tokyo")
            ),
            (
                fine,
                lambda moment: str(moment.replace(tzinfo=UTC).astimezone(east)),
                pl.String,
                ("type", "timestamp"),
            ),
        ],
        "time of day": [
            (fine[8:16], datetime.time, pl.Time, None),
            (seconds[4:8], "{:%I:%M:%S %p}".format, pl.String, ("type", "time")),
            (fine[8:16], "{:%H.%M.%S.%f}".format, pl.String, ("date_format", "%H.%M.%S.%f")),
        ],
        "duration": [(pool, lambda moment: moment - EPOCH, pl.Duration(unit), None) for pool, unit in units],
    }[family]
    for seed in range(40):
        chance = random.Random(seed)
        series, columns, options = [], [], {}
        for position, (pool, spell, dtype, option) in enumerate(chance.choices(kinds, k=3)):
            columns.append(drawn(chance, pool))
            series.append(pl.Series(mapped(spell, columns[-1]), dtype=dtype))
            if option:
                options.setdefault(option[0], {})[f"c{position}"] = option[1]
        table = read_both_ways(series, options, chance, tmp_path)
        assert {comparison_family(table, position) for position in range(3)} == {family}
        assert_joint(table, columns)
        zero = days[1] if family == "time of day" else EPOCH
        counts = [(moment - zero) // timedelta(microseconds=1) for moment in columns[0] if moment]
        assert value_range(table, 0) == (Fraction(min(counts), 10**6), Fraction(max(counts), 10**6))


def test_infinite_dates_are_equal_whatever_their_type():
    dates = pl.Series([-(2**31) + 1, 0, 2**31 - 1], dtype=pl.Int32).cast(pl.Date)
    stamps = pl.Series([-(2**63) + 1, 1, 2**63 - 1]).cast(pl.Datetime("us"))
    frame = pl.DataFrame({"a": dates, "b": stamps, "c": ["9999-12-31"] * 3})
    table = as_table(frame, {"type": {"c": "date"}}, with_scales=True)
    assert_joint(table, [[-np.inf, 0, np.inf], [-np.inf, 1, np.inf], [2, 2, 2]])
    assert value_range(table, 0) is value_range(table, 1) is steps_in_range(table, 1) is None


def test_text_booleans_and_categories():
    frame = pl.DataFrame({"a": [" b", "a", None], "b": ["b ", "", "B"], "c": [10, 9, None]})
    table = as_table(frame, {"trim": True, "type": {"c": "text"}})
    assert_joint(table, [["b", "a", None], ["b", "", "B"], ["10", "9", None]])
    frame = pl.DataFrame({"a": [True, True], "b": ["no", "YES"]})
    assert_joint(as_table(frame, {"type": {"b": "boolean"}}, with_scales=True), [[1, 1], [0, 1]])
    frame = pl.DataFrame({"a": ["high", "mid"], "b": ["low", "mid"]}).cast(pl.Enum(["low", "mid", "high"]))
    assert_joint(as_table(frame, {}, with_scales=True), [[2, 1], [0, 1]])


@pytest.mark.parametrize(
    ("cells", "family", "steps"),
    [
        ([3, None, 12], "number", 10),
        ([0.5, 2.0], "number", None),
        ([date(2024, 2, 28), date(2024, 3, 1)], "local time", 3),
        ([datetime(1969, 12, 30), None, datetime(1970, 1, 2)], "local time", 4),
        ([datetime(2024, 1, 1), datetime(2024, 1, 1, 5), datetime(2024, 1, 2)], "local time", 25),
        ([EPOCH, EPOCH + timedelta(seconds=1), *[EPOCH + timedelta(minutes=1)] * 3000], "local time", 61),
        ([EPOCH, EPOCH + timedelta(milliseconds=7)], "local time", 8),
        ([EPOCH, EPOCH + timedelta(microseconds=7)], "local time", 8),
        ([time(1), time(2)], "time of day", None),
        ([True, False], "boolean", None),
        (["x", "y"], "text", None),
        ([None, None], None, None),
    ],
)
def test_families_and_steps_need_neither_values_nor_scales(cells, family, steps, tmp_path):
    frame = pl.DataFrame({"a": cells}).with_row_index()
    frame.write_csv(path := tmp_path / "t.csv")
    for source in (frame, path):
        table = as_table(source, {}, most_values=0)
        assert (comparison_family(table, 1), steps_in_range(table, 1)) == (family, steps)
        assert table.scales[1] is None or table.scales[1].keys is None
