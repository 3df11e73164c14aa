import random
from decimal import Decimal

import pytest

from dodo import InputError
from dodo.kinds.comparison import Comparison
from dodo.kinds.order.order import Order
from dodo.kinds.order.sides import Relation
from dodo.kinds.unique import Unique
from dodo.notation.items import Item
from dodo.notation.tolerance import Tolerance
from dodo.rules.parser import parse_rule
from dodo.rules.rule import Rule

NAMES = [
    "unique",
    "UNIQUE",
    "skip",
    "nulls",
    "except",
    "rows",
    "row",
    "desc",
    "a",
    "5%",
    "f(x)",
    "a <= b",
    "3",
    "where",
    "warn",
    "it's",
]
TOLERANCES = [
    None,
    *(Tolerance(Decimal(amount), False) for amount in ("0", "1", "12", "1e3")),
    *(Tolerance(Decimal(amount), True) for amount in ("0", "0.10", "1e-9", "100")),
]


def test_every_rule_is_read_back_as_it_is_written():
    chance = random.Random(0)

    def side():
        return tuple(
            Item(chance.choice([*NAMES, None]), chance.random() < 0.3) for _ in range(chance.randrange(3))
        )

    for _ in range(3000):
        names = chance.sample(NAMES, 3)
        bodies = (
            Order(tuple(names[: chance.randrange(3)]), side(), chance.choice([*Relation]), side()),
            Comparison(names[0], names[1], chance.random() < 0.5),
            Unique(tuple(names[: chance.randint(1, 3)])),
        )
        rule = Rule(chance.choice(bodies), chance.random() < 0.5, chance.choice(TOLERANCES))
        assert parse_rule(str(rule)) == rule


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("UNIQUE ( a,b )Except .5 % SKIP Nulls -- why", "unique(a, b) skip nulls except 0.5%"),
        ("a<=b except 1 ROWS", "a <= b except 1 row"),
        ("a<b except 02 row", "a < b except 2 rows"),
        ("a<->b", "a <-> b"),
        (
            "a->b WARN Where  x='a  warn -- b'  except 1 row -- why",
            "a -> b where x='a  warn -- b' except 1 row warn",
        ),
        ("warn<=where warn", "warn <= where warn"),
        ("x and warn where warn warn", "x and warn where warn warn"),
        ("{#FILE,a}: n>=previous(n) ORDER BY #row desc", "{#file, a}: n>=previous(n) order by #row desc"),
        ("a <= b within 5 minutes", "a <= b within 5 minutes"),
        ("unique->skip skip nulls", "unique -> skip skip nulls"),
    ],
)
def test_spaces_case_and_the_order_of_options_are_free(text, written):
    assert str(parse_rule(text)) == written


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("a -> b except ^100.1%", "at most 100%"),
        ("a -> b except ^1.5 rows", "whole number"),
        ("a -> b except ^-1 rows", "a share or a count"),
        ("a -> b except 3^", "% or rows"),
        ("a -> b except 0 rows ^except 1%", "only once"),
        ("a -> b skip nulls except 1% ^skip nulls", "only once"),
        ("a -> b skip^", "nulls after skip"),
        ("a -> b skip nulls^, c", "expected within, skip nulls"),
        ("{c}: ^unique(a)", "no context"),
        ("unique(a ^desc)", "no direction"),
        ("unique(^#row)", "takes columns"),
        ("unique(^)", "expected a column"),
        ("unique(a^", r"comma or \)"),
        ("unique(a) ^-> b", "end of the rule"),
        ("a ^desc < b", "no list or direction"),
        ("a < b^, c", "no list or direction"),
        ("a ^--> b", "did you mean ->"),
        ("a ^- > b", "did you mean ->"),
        ("a ^=> b", "did you mean ->"),
        ("a ^→ b", "did you mean ->"),
        ("a ^<- b", "turn this one round"),
        ("a ^<=> b", "did you mean <->"),
        ("a ->^> b", "expected a column"),
        ("a -> b ^>= 0", "end of the rule"),
        ("a ~ ^'x'", "regexp_matches"),
        ("^a - b", "true or false"),
        ("^uniqe(a)", "did you mean unique"),
        ("a >= ^prev(a) order by b", "did you mean previous"),
        ("a >= ^previus(a) order by b", "did you mean previous"),
        ("a >= previous(a)^", "needs an order"),
        ("a >= previous(a) ^sorted by b", "did you mean order by"),
        ("a >= lag(a) ^over (order by b)", "no window"),
        ("count(*) = 2 ^group by a", "groups go before"),
        ("a ^= null", "is null"),
        ("a ^=< b", "write <="),
        ("^#row < b", "only in order by"),
        ("a = ^'x", "not closed"),
        ("a > 0 where ^sum(b) > 0", "each row by itself"),
        ("a > b ^within 1", "one =, <= or >="),
        ("a >= 0 warn ^warn", "only once"),
        ("a -> b where^", "expected a condition"),
    ],
)
def test_nonsense_is_refused_and_marked(marked, message):
    with pytest.raises(InputError, match=message) as error:
        parse_rule(marked.replace("^", ""))
    assert str(error.value).splitlines()[-1] == " " * (2 + marked.index("^")) + "^"
