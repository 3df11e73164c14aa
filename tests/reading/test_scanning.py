"""The kernel that splits large blocks is held to Python's `csv` module."""

import csv
import io
import random

import pytest

import dodo
from dodo.reading.sources.text import delimited as reader
from dodo.reading.sources.text import splitting
from dodo.reading.sources.text.scanning import scan

PIECES = ["a", "é", "12345678", "1234567", "\0", " ", ",", '"', "\n", "\r\n", "x" * 61]


def random_block(chance, width):
    def cell():
        text = "".join(chance.choices(PIECES, k=chance.randrange(4)))
        return '"' + text.replace('"', '""') + '"' if chance.random() < 0.2 or {*text} & {*',"\n'} else text

    lines = (
        ",".join(cell() for _ in range(width)) + chance.choice(["\n", "\r\n"])
        for _ in range(chance.randint(1, 30))
    )
    return "".join(lines)


@pytest.mark.exactness
def test_a_block_is_split_as_python_splits_it_or_not_at_all():
    taken = 0
    for seed in range(1500):
        chance = random.Random(seed)
        text = random_block(chance, width := chance.randint(1, 6))
        if seed % 2:
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(['"', ",", "\n", "\r", "", "z"]) + text[at + chance.randrange(2) :]
        if scanned := scan(text.encode(), ",", width, [*range(width)]):
            lines = io.StringIO(text, newline="").readlines()
            rows = [row or [""] for row in csv.reader(lines, strict=True)]
            columns = [values.gather(codes).to_list() for values, codes in scanned[0]]
            assert ([*map(list, zip(*columns, strict=True))], *scanned[1:]) == (rows, len(rows), len(lines)), (
                seed
            )
            assert all(values.is_unique().all() for values, _ in scanned[0])
            assert width == 1 or all(map(any, rows))
            taken += 1
    assert taken > 500


def test_a_fault_in_a_large_block_is_still_named(file, monkeypatch):
    monkeypatch.setattr(splitting, "WORTH_A_KERNEL", 0)
    monkeypatch.setattr(reader, "BLOCK", 100)
    start = b"a,b\n" + b'1,"x\ny"\n' * 200
    assert dodo.read_table(file(start + b",\n2,z")).rows == 201
    for end, message in ((b"3\n" + start, "line 402: 1 cell"), (b"3,\xff\n", "not UTF-8")):
        with pytest.raises(dodo.InputError, match=message):
            dodo.read_table(file(start + end))
