import csv
import io
import json
import random
from collections import Counter

import definitions
import pandas as pd
import polars as pl
import pyarrow.parquet
import pytest
from samples import AWKWARD_NAMES, endless_frame, frame_of, random_rows, random_rule, rule_text

import dodo
from dodo.claims import expansion
from dodo.rules.parser import parse_rule


@pytest.mark.exactness
@pytest.mark.slow
def test_implies_equals_the_definition():
    answers = Counter()
    for seed in range(100):
        rows, chance = random_rows(seed, most_rows=8), random.Random(seed)
        bound = (None, None, 0, 1)[seed % 4]
        result = dodo.discover(frame_of(rows), max_context=bound)
        for rule in (random_rule(chance, len(rows[0])) for _ in range(30)):
            try:
                answer = result.implies(rule_text(*rule))
                assert answer == definitions.holds(rows, *rule), (seed, rule)
            except dodo.UndecidedError:
                assert bound is not None
                answer = None
            answers[answer] += 1
    assert min(answers[answer] for answer in (True, False, None)) > 100


def test_implies_refuses_what_it_cannot_know():
    frame = frame_of([[1, 1], [2, 2]])
    with pytest.raises(dodo.UndecidedError, match="complete search"):
        dodo.discover(frame, algorithm="ocd").implies("c0 -> c1")
    with pytest.raises(dodo.InputError, match="did you mean c1"):
        dodo.discover(frame).implies("c0 -> C1")
    with pytest.raises(dodo.InputError, match="#row"):
        dodo.discover(frame).implies("#row -> c1")


@pytest.mark.slow
def test_a_stopped_result_is_right_and_says_how_far_it_goes(time_is_up_after_short_rules):
    result = dodo.discover(endless_frame(), time_limit=3600)
    assert not result.complete
    assert 1 <= result.complete_up_to < 10
    assert not result.implies("{c0}: c1 ~ c2")
    with pytest.raises(dodo.UndecidedError):
        result.implies(rule_text(range(2, 30), [(0, False)], "~", [(1, False)]))


@pytest.fixture(params=["complete", "ocd"])
def result(request):
    chance = random.Random(5)
    columns = [[chance.randrange(3) for _ in range(7)] for _ in range(6)]
    columns += [columns[0], [-value for value in columns[1]], [1] * 7, columns[0]]
    return dodo.discover(pl.DataFrame(dict(zip(AWKWARD_NAMES, columns, strict=True))), algorithm=request.param)


def written(result, format):
    sink = io.BytesIO()
    result.write(sink, format=format)
    return sink.getvalue()


def test_every_format_holds_the_same_records(result):
    records = [
        {
            "kind": d.kind,
            "context": [*d.context],
            "left": [*d.left],
            "right": [*d.right],
            "opposite": d.opposite,
        }
        for d in result
    ]
    assert len(records) > 10
    assert [json.loads(line) for line in written(result, "jsonl").splitlines()] == records
    assert pl.read_parquet(written(result, "parquet")).equals(result.to_polars())
    assert pl.read_parquet(written(result, "parquet")).schema == result.to_polars().schema
    assert result.to_polars().to_dicts() == records
    assert result.to_pandas()["context"].map(list).tolist() == [record["context"] for record in records]
    cells = list(csv.DictReader(io.StringIO(written(result, "csv").decode())))
    assert [{k: v if k == "kind" else json.loads(v) for k, v in row.items()} for row in cells] == records

    first, *lines, last = written(result, "rules").decode().splitlines()
    assert lines == [str(one) for one in result] == [str(parse_rule(line)) for line in lines]
    assert all(line.isprintable() for line in lines)
    stated = json.loads(first.removeprefix("-- dodo: ")) | json.loads(last.removeprefix("-- dodo: "))
    in_parquet = pyarrow.parquet.read_metadata(io.BytesIO(written(result, "parquet"))).metadata[b"dodo"]
    assert stated == result.metadata == json.loads(in_parquet)
    assert (stated["format"], stated["complete"], stated["rules"]) == (1, True, len(records))


def test_a_result_is_a_sequence(result, monkeypatch):
    everything = list(result)
    monkeypatch.setattr(expansion, "BATCH_RECORDS", 3)
    assert list(result) == everything == [result[index] for index in range(len(result))]
    assert (result[-1], result[3:9], result[::7]) == (everything[-1], everything[3:9], everything[::7])
    assert list(reversed(result)) == everything[::-1]
    with pytest.raises(IndexError):
        result[len(result)]


def test_no_rules_is_still_a_whole_file():
    result = dodo.discover(frame_of([[1], [2]]))
    assert pl.read_parquet(written(result, "parquet")).schema == result.to_polars().schema
    assert (len(result), written(result, "jsonl")) == (0, b"")


def test_frames_and_files_agree(tmp_path):
    frame = frame_of(random_rows(11))
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_csv(tmp_path / "t.csv")
    sources = [frame.to_pandas(), frame.to_arrow(), tmp_path / "t.parquet", str(tmp_path / "t.csv")]
    assert isinstance(sources[0], pd.DataFrame)
    expected = list(dodo.discover(dodo.read_table(frame)))
    assert expected
    assert [list(dodo.discover(source)) for source in sources] == [expected] * 4
