"""Writes every record to a file, batch by batch as the search delivers them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any, BinaryIO, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dodo.claims.records import BATCH_RECORDS, KINDS, Lists, Records
from dodo.kernels.arrays import Array
from dodo.notation.names import json_text, quote
from dodo.results.arrow import RecordBatches, arrow_numbers, arrow_texts
from dodo.results.dependency import RELATIONS
from dodo.results.result_set import Coverage, Heading
from dodo.rules.rules_file import METADATA_PREFIX


class Writable(Protocol):
    """A result set, or the results of a run that goes on. Its coverage is final after its last batch."""

    @property
    def heading(self) -> Heading: ...

    @property
    def coverage(self) -> Coverage: ...

    def batches(self) -> Iterator[Records]: ...


def write_rules(results: Writable, sink: BinaryIO) -> None:
    names = arrow_texts(map(quote, results.heading.names))
    sink.write(f"{METADATA_PREFIX}{json_text(results.heading.settings)}\n".encode())
    for records in results.batches():
        has_context = np.diff(records.context.offsets) > 0
        _write_lines(
            sink,
            _choose(["", "{"], has_context),
            _joined(records.context, names),
            _choose(["", "}: "], has_context),
            _choose(["[]", ""], np.diff(records.left.offsets) > 0),
            _joined(records.left, names),
            _choose([f" {RELATIONS[kind]} " for kind in KINDS], records.kinds),
            _joined(records.right, names),
            _choose(["", " desc"], records.opposite),
            *([] if records.errors is None else [arrow_texts(["  -- error "])[0], *_errors(records)]),
            arrow_texts(["\n"])[0],
        )
    sink.write(f"{METADATA_PREFIX}{json_text(asdict(results.coverage))}\n".encode())


def write_jsonl(results: Writable, sink: BinaryIO) -> None:
    names = arrow_texts(map(json_text, results.heading.names))
    layout = '{"kind": "%s", "context": [%s], "left": [%s], "right": [%s], "opposite": %s'
    layout += ', "error": %s}\n' if results.heading.has_errors else "}\n"
    for records in results.batches():
        _write_fields(sink, layout, records, names)


def write_csv(results: Writable, sink: BinaryIO) -> None:
    # Every cell with a user's text in it starts with a bracket, so no spreadsheet takes it for a formula.
    names = arrow_texts(json_text(name).replace('"', '""') for name in results.heading.names)
    has_error = results.heading.has_errors
    sink.write(b"kind,context,left,right,opposite" + (b",error" if has_error else b"") + b"\n")
    for records in results.batches():
        _write_fields(sink, '%s,"[%s]","[%s]","[%s]",%s' + (",%s" if has_error else "") + "\n", records, names)


def write_parquet(results: Writable, sink: BinaryIO) -> None:
    import pyarrow.parquet

    batches = RecordBatches(results.heading)
    # Names are a few bits each, so compression gains nothing.
    # Without Arrow's own schema in the file, readers see plain text and not dictionaries.
    options = {"store_schema": False, "write_statistics": False, "compression": "none"}
    with (
        pyarrow.parquet.ParquetWriter(sink, batches.schema, **options) as writer,
        ThreadPoolExecutor(1) as encoder,
    ):
        # Encoding is the longest serial part of a large run, so the next row group is made meanwhile.
        encoding = encoder.submit(lambda: None)
        for row_group in _row_groups(map(batches.of, results.batches())):
            encoding.result()
            encoding = encoder.submit(writer.write_table, row_group)
        encoding.result()
        writer.add_key_value_metadata({"dodo": json_text(results.heading.settings | asdict(results.coverage))})


def _row_groups(batches: Iterable[Any]) -> Iterator[Any]:
    waiting: list[Any] = []
    for batch in batches:
        waiting.append(batch)
        if sum(map(len, waiting)) >= 2 * BATCH_RECORDS:
            yield pa.Table.from_batches(waiting)
            waiting = []
    if waiting:
        yield pa.Table.from_batches(waiting)


WRITERS: dict[str, Callable[[Writable, BinaryIO], None]] = {
    "rules": write_rules,
    "jsonl": write_jsonl,
    "csv": write_csv,
    "parquet": write_parquet,
}


def _write_fields(sink: BinaryIO, layout: str, records: Records, names: Any) -> None:
    """Write a line for each record, with its fields in the places of `%s` in `layout`."""
    fields = [
        _choose(KINDS, records.kinds),
        *(_joined(lists, names) for lists in (records.context, records.left, records.right)),
        _choose(["false", "true"], records.opposite),
        *_errors(records),
    ]
    first, *literals = arrow_texts(layout.split("%s"))
    _write_lines(sink, first, *(piece for pair in zip(fields, literals, strict=True) for piece in pair))


def _errors(records: Records) -> list[Any]:
    return [] if records.errors is None else [arrow_numbers(records.errors).cast(pa.string())]


def _choose(texts: Sequence[str], choices: Array) -> Any:
    """Return, for each record, the text that its choice is the index of."""
    return arrow_texts(texts).take(arrow_numbers(choices.view(np.int8)))


def _joined(lists: Lists, names: Any) -> Any:
    """Return each list of columns as their names with commas between."""
    texts = pa.ListArray.from_arrays(arrow_numbers(lists.offsets), names.take(arrow_numbers(lists.columns)))
    return pc.binary_join(texts, arrow_texts([", "])[0])


def _write_lines(sink: BinaryIO, *pieces: Any) -> None:
    """Join the pieces of each line, which are Arrow arrays or single texts, and write the lines."""
    lines = pc.binary_join_element_wise(*pieces, arrow_texts([""])[0])
    _, offsets, text = lines.buffers()
    sink.write(memoryview(text)[: np.frombuffer(offsets, np.int32)[len(lines)]])
    sink.flush()  # the next batch may be long in coming
