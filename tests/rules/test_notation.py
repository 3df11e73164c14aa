import pytest

from dodo import InputError
from dodo.kinds.order.order import Order
from dodo.notation.items import Item
from dodo.notation.names import split_names
from dodo.rules.parser import parse_rule
from dodo.rules.rule import Rule


def test_every_part_of_a_rule():
    rule = parse_rule('{x,"a b"} : #ROW, n DESC, "desc" asc<->[ ] -- why')
    assert rule == Rule(Order(("x", "a b"), (Item(None), Item("n", True), Item("desc")), "<->", ()))
    assert str(rule) == '{x, "a b"}: #row, n desc, "desc" <-> []'


@pytest.mark.parametrize(
    "marked",
    [
        "a ^=> b",
        "a ->^",
        "a -> b ^c",
        "{a ^b}: a ~ b",
        "{a} ^a ~ b",
        "^desc -> a",
        "^2024 -> a",
        'a -> ^"b',
        "a, ^-> b",
    ],
)
def test_a_mistake_is_marked(marked):
    with pytest.raises(InputError) as error:
        parse_rule(marked.replace("^", ""))
    assert str(error.value).splitlines()[-1] == " " * (2 + marked.index("^")) + "^"


def test_names_in_options():
    assert split_names('a, first name,"unit, net",5" disk') == ["a", "first name", "unit, net", '5" disk']
