"""Records as Arrow arrays, which share the records' memory."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from dodo.claims.records import KINDS, Lists, Records
from dodo.kernels.arrays import Array
from dodo.results.result_set import Findings


def arrow_numbers(values: Array) -> Any:
    # `pa.array` would import pandas, which takes longer than a small search.
    values = np.ascontiguousarray(values)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def arrow_texts(texts: Iterable[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


class RecordBatches:
    """Kinds and names are dictionary arrays, which Parquet writes without looking at the text."""

    def __init__(self, findings: Findings) -> None:
        self._names, self._kinds = arrow_texts(findings.table.names), arrow_texts(KINDS)
        self.schema = _schema(
            findings, pa.dictionary(pa.int8(), pa.string()), pa.dictionary(pa.int32(), pa.string())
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


def to_arrow(findings: Findings) -> Any:
    batches, plain = RecordBatches(findings), _schema(findings, pa.string(), pa.string())
    return pa.Table.from_batches((batches.of(records).cast(plain) for records in findings.batches()), plain)


def _schema(findings: Findings, kind: Any, name: Any) -> Any:
    names = pa.list_(pa.field("element", name, nullable=False))
    fields = {"kind": kind, "context": names, "left": names, "right": names, "opposite": pa.bool_()}
    fields |= {} if findings.plan.error is None else {"error": pa.float64()}
    return pa.schema(pa.field(field, type_, nullable=False) for field, type_ in fields.items())
