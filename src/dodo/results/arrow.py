"""Records become Arrow arrays here, without being copied."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from dodo.claims.records import KINDS, Lists, Records
from dodo.kernels.arrays import Array
from dodo.results.result_set import Heading, ResultSet


def arrow_numbers(values: Array) -> Any:
    # `pa.array` would import pandas, which takes longer than a small search.
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def arrow_texts(texts: Iterable[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


class RecordBatches:
    """This makes Arrow batches whose kinds and names are dictionary arrays, which Parquet writes fastest."""

    def __init__(self, heading: Heading) -> None:
        self._names, self._kinds = arrow_texts(heading.names), arrow_texts(KINDS)
        self.schema = _schema(
            heading, pa.dictionary(pa.int8(), pa.string()), pa.dictionary(pa.int32(), pa.string())
        )

    def of(self, records: Records) -> Any:
        flags = pa.py_buffer(np.packbits(records.opposite, bitorder="little"))
        columns = [
            pa.DictionaryArray.from_arrays(arrow_numbers(records.kinds), self._kinds, safe=False),
            *map(self._lists, (records.context, records.left, records.right)),
            pa.Array.from_buffers(pa.bool_(), len(records), [None, flags]),
            *([] if records.errors is None else [arrow_numbers(records.errors)]),
        ]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _lists(self, lists: Lists) -> Any:
        names = pa.DictionaryArray.from_arrays(arrow_numbers(lists.columns), self._names, safe=False)
        return pa.ListArray.from_arrays(arrow_numbers(lists.offsets), names, self.schema.field("left").type)


def to_arrow(results: ResultSet) -> Any:
    """Return every record in one `pyarrow.Table`, with plain text for kinds and names."""
    batches, plain = RecordBatches(results.heading), _schema(results.heading, pa.string(), pa.string())
    return pa.Table.from_batches((batches.of(records).cast(plain) for records in results.batches()), plain)


def _schema(heading: Heading, kind: Any, name: Any) -> Any:
    names = pa.list_(pa.field("element", name, nullable=False))
    fields = {"kind": kind, "context": names, "left": names, "right": names, "opposite": pa.bool_()}
    fields |= {"error": pa.float64()} if heading.has_errors else {}
    return pa.schema(pa.field(field, type_, nullable=False) for field, type_ in fields.items())
