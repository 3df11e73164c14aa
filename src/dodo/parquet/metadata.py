"""Merges the metadata of a source's files, so that it describes the one sorted file that they become."""

import base64
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from dodo.notation.names import name_list, quote
from dodo.parquet.footer import ARROW_SCHEMA
from dodo.parquet.originals import Part

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_SPARK_CALENDARS = (b"org.apache.spark.legacyDateTime", b"org.apache.spark.legacyINT96")  # they have no value
_SPARK_TYPES = {
    "int32": "integer",
    "int64": "long",
    "double": "double",
    "bool": "boolean",
    "large_string": "string",
}
_ABOUT_THE_WRITER = (b"org.apache.spark.version", b"writer.model.name")


def joined_metadata(parts: Sequence[Part], fields: dict[str, Any], problems: list[str]) -> dict[bytes, bytes]:
    """Return the metadata for a file of these fields, and add to `problems` what it cannot keep."""
    schema = pa.schema(fields.values())
    changed = {  # the columns that are new, or have a type that not every file gave them
        field.name
        for name, field in fields.items()
        if {str(part.fields[name].type) for part in parts if name in part.fields} != {str(field.type)}
    }
    joiners: dict[bytes, Callable[[list[Any]], Any]] = {
        b"pandas": lambda found: _pandas(found, schema, changed),
        b"geo": _geo,
        SPARK_SCHEMA: lambda found: _spark(found, schema, changed),
    }
    metadata = {}
    for key in dict.fromkeys(key for part in parts for key in part.metadata if key != ARROW_SCHEMA):
        values = [*dict.fromkeys(part.metadata[key] for part in parts if key in part.metadata)]
        metadata[key], is_kept = values[0], len(values) == 1 or key in _ABOUT_THE_WRITER
        if key in _SPARK_CALENDARS:
            is_kept = all(key in part.metadata for part in parts)
        elif key in joiners and (len(values) > 1 or changed):
            with suppress(ValueError, LookupError, TypeError):  # it is not what its name says
                joined = joiners[key]([*map(json.loads, values)])
                if (is_kept := joined is not None) and joined != json.loads(values[0]):
                    metadata[key] = json.dumps(joined).encode()
        if not is_kept:
            name = quote(key.decode(errors="replace"))
            problems.append(f"one file cannot keep the metadata {name} of all the files; sort each by itself")
    if parts and parts[0].declarations:  # Arrow's copy of the schema stays the source's while that is true
        if not any(ARROW_SCHEMA in part.metadata for part in parts):
            return metadata
        first = parts[0]
        is_true = schema.equals(pa.schema(first.fields.values())) and metadata.items() <= first.metadata.items()
        if is_true and first.metadata.get(ARROW_SCHEMA):
            return metadata | {ARROW_SCHEMA: first.metadata[ARROW_SCHEMA]}
    if any(part.is_opaque for part in parts):
        names = name_list([field.name for field in schema if "fixed_size_binary" in str(field.type)])
        problems.append(f"cannot keep the type of {names} while other columns change; cast it to a decimal")
    return metadata | {ARROW_SCHEMA: base64.b64encode(schema.with_metadata(metadata).serialize())}


def _pandas(found: list[Any], schema: Any, changed: set[str]) -> Any:
    """Merge pandas' metadata. A changed column loses its entry, but an index level needs one."""
    levels, *others = ([level for level in one["index_columns"] if isinstance(level, str)] for one in found)
    if any(other != levels for other in others):
        return None
    columns = {one.get("field_name", one["name"]): one for part in found[::-1] for one in part["columns"]}
    kept = [columns[name] for name in schema.names if name in columns and name not in changed]
    kept += [
        columns[name] | {"pandas_type": "object", "numpy_type": "object"} for name in levels if name in changed
    ]
    return found[0] | {"columns": kept, "index_columns": levels}


def _geo(found: list[Any]) -> Any:
    """Join the bounding boxes and the geometry types of GeoParquet files, which must agree in all else."""
    joined: dict[str, Any] = {}
    for name in dict.fromkeys(name for one in found for name in one["columns"]):
        columns = [one["columns"][name] for one in found if name in one["columns"]]
        boxes = [column.pop("bbox", []) for column in columns]
        kinds = [column.pop("geometry_types", []) for column in columns]
        if any(column != columns[0] for column in columns):
            return None
        joined[name] = columns[0] | {"geometry_types": sorted(set().union(*kinds)) if all(kinds) else []}
        half = len(boxes[0]) // 2
        # A box that crosses the antimeridian begins east of its end. Having none is always right.
        if half and all(len(box) == 2 * half and box[0] <= box[half] for box in boxes):
            sides = [*zip(*boxes, strict=True)]
            joined[name]["bbox"] = [*map(min, sides[:half]), *map(max, sides[half:])]
    return found[0] | {"columns": joined}


def _spark(found: list[Any], schema: Any, changed: set[str]) -> Any:
    """Merge Spark's own copy of the schema, which decides what columns and types Spark reads."""
    fields: dict[str, Any] = {}
    for field in (field for one in found for field in one["fields"] if field["name"] not in changed):
        if fields.setdefault(field["name"], field)["type"] != field["type"]:
            return None
    for field in schema:
        if field.name not in fields:
            if (kind := _spark_type(field.type)) is None:
                return None
            fields[field.name] = {"name": field.name, "type": kind, "metadata": {}}
    return found[0] | {"fields": [fields[field.name] | {"nullable": field.nullable} for field in schema]}


def _spark_type(kind: Any) -> str | None:
    if pa.types.is_decimal128(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_timestamp(kind) and kind.unit != "ns":
        return "timestamp" if kind.tz else "timestamp_ntz"
    return "date" if kind == pa.date32() else _SPARK_TYPES.get(str(kind))
