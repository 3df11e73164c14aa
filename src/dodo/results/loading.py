"""Reads back a result file of this release or an earlier one."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet

from dodo.claims.claims import OPPOSITE, SAME, Claims, fixed_target, target_of, words_for
from dodo.claims.column_classes import ColumnClasses
from dodo.claims.records import BATCH_RECORDS, KIND_COMPATIBLE, KIND_CONSTANT, KINDS, Lists, Records
from dodo.errors import InputError
from dodo.kinds.order.order import Order
from dodo.kinds.order.sides import Relation
from dodo.notation.names import QUOTED_NAME, json_text
from dodo.notation.tokens import Tokens
from dodo.resources.machine import default_memory, require_unforked
from dodo.resources.spill import SpillStore
from dodo.results.dependency import RELATIONS
from dodo.results.result_set import Coverage, Heading, ResultSet
from dodo.rules.parser import parse_rule
from dodo.rules.rules_file import METADATA_PREFIX, RULES_FORMAT, parse_metadata, read_lines

_SIDES = ("context", "left", "right")
_FIELDS: dict[Any, Any] = {
    "kind": pl.String,
    **dict.fromkeys(_SIDES, pl.List(pl.String)),
    "opposite": pl.Boolean,
}
# A line as `write_rules` spells it. A name is a JSON string, or a plain word.
_NAME = rf"{QUOTED_NAME}|[A-Za-z_]\w*"
_NAMES = f"(?:{_NAME})(?:, (?:{_NAME}))*"
_RECORD_LINE = (
    rf"^(?:\{{(?P<context>{_NAMES})\}}: )?(?:\[\]|(?P<left>{_NAMES})) "
    rf"(?P<relation>->|<->|~) (?P<right>{_NAMES})"
    r"(?P<opposite> desc)?(?:  -- error (?P<error>[-+.e0-9]+))?$"
)


def load_results(path: Path, format: str) -> ResultSet:
    """Read a file in one of the formats that hold every record."""
    require_unforked()
    store, names = SpillStore(default_memory() // 4, "load a smaller result"), dict[str, int]()
    try:
        with path.open("rb") as file:
            metadata, frames = _READERS[format](path, file)
            names |= {name: position for position, name in enumerate(metadata.get("types", ()))}
            chunks, has_errors = [], metadata.get("error") is not None
            for frame in frames:
                has_errors |= "error" in frame.columns and frame["error"].count() > 0
                records = _records(frame, names)
                chunks.append(_LoadedChunk(store.keep(records, int(frame.estimated_size())), len(records)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}; check the path") from None
    except (pl.exceptions.PolarsError, pa.ArrowException) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{path} is not a whole {format} file of DODO's results ({cause}); let discover write one"
        ) from None

    count = sum(chunk.count for chunk in chunks)
    coverage = Coverage(*(metadata.pop(name, None) for name in ("complete", "complete_up_to", "rules")))
    if coverage.rules != count:  # the file does not say, or it was edited or cut short: any rule may be missing
        coverage = Coverage(False, -1, count)
    is_exact = metadata.get("algorithm", "complete") == "complete" and (
        not has_errors or metadata.get("error") == 0
    )
    heading = Heading(path.name, list(names), {"format": RULES_FORMAT} | metadata, has_errors)
    return ResultSet(heading, coverage, chunks, is_exact)


@dataclass(frozen=True)
class _LoadedChunk:
    fetch: Callable[[], Records]
    count: int
    smallest_context = 0  # a file may have been sorted in another way

    def records(self, start: int, end: int) -> Iterator[Records]:
        whole, rows = self.fetch(), slice(start, end)

        def part(lists: Lists) -> Lists:
            offsets = lists.offsets[start : end + 1]
            return Lists(offsets - offsets[0], lists.columns[offsets[0] : offsets[-1]])

        errors = None if whole.errors is None else whole.errors[rows]
        sides = map(part, (whole.context, whole.left, whole.right))
        yield Records(whole.kinds[rows], next(sides), next(sides), next(sides), whole.opposite[rows], errors)

    def claims(self, classes: ColumnClasses) -> Claims:
        """Return the records that are claims. In these classes, each column has its position as its number."""
        records = self.fetch()
        contexts = np.zeros((len(records), words_for(classes.count)), np.uint64)
        owners, members = (
            np.repeat(np.arange(len(records)), np.diff(records.context.offsets)),
            records.context.columns,
        )
        np.bitwise_or.at(contexts, (owners, members >> 6), np.uint64(1) << (members & 63).astype(np.uint64))
        lefts, rights = np.diff(records.left.offsets), np.diff(records.right.offsets)
        is_pair = (records.kinds == KIND_COMPATIBLE) & (lefts == 1)
        chosen = np.flatnonzero((is_pair | (records.kinds == KIND_CONSTANT)) & (rights == 1))
        right = records.right.columns[records.right.offsets[chosen]]
        left = np.append(records.left.columns, 0)[records.left.offsets[chosen]]
        relation = np.where(records.opposite[chosen], OPPOSITE, SAME)
        pairs = target_of(np.minimum(left, right), np.maximum(left, right), relation)
        return Claims(np.where(is_pair[chosen], pairs, fixed_target(right)).astype(np.int32), contexts[chosen])


def _records(frame: pl.DataFrame, names: dict[str, int]) -> Records:
    """Pack a frame of records. Names that are new are added to `names`, with the next positions."""
    if any(frame[field].has_nulls() for field in _FIELDS):
        raise pl.exceptions.ComputeError(f"a record lacks one of {', '.join(_FIELDS)}")

    def lists(side: str) -> Lists:
        texts = frame[side].explode(empty_as_null=False)
        for name in texts.unique(maintain_order=True):
            names.setdefault(name, len(names))
        offsets = np.append(0, np.cumsum(frame[side].list.len().to_numpy())).astype(np.int32)
        return Lists(offsets, texts.cast(pl.Enum([*names])).to_physical().to_numpy().astype(np.int32))

    kinds = frame["kind"].cast(pl.Enum(KINDS)).to_physical().to_numpy().astype(np.int8)
    has_errors = "error" in frame.columns and frame["error"].count() > 0
    errors = frame["error"].cast(pl.Float64).fill_null(0).to_numpy() if has_errors else None
    return Records(kinds, lists("context"), lists("left"), lists("right"), frame["opposite"].to_numpy(), errors)


# Each reader returns what the file says about its run, and its records as frames.
_Read = tuple[dict[str, Any], Iterable[pl.DataFrame]]


def _read_parquet(path: Path, file: BinaryIO) -> _Read:
    parquet = pyarrow.parquet.ParquetFile(file)
    stated = (parquet.metadata.metadata or {}).get(b"dodo", b"{}").decode(errors="replace")
    frames = (pl.DataFrame(batch).cast(_FIELDS) for batch in parquet.iter_batches(BATCH_RECORDS))
    return parse_metadata(stated, f"{path}: "), frames


def _read_jsonl(path: Path, file: BinaryIO) -> _Read:
    batches = iter(lambda: b"".join(islice(file, BATCH_RECORDS)), b"")
    return {}, (pl.read_ndjson(lines, schema=_FIELDS | {"error": pl.Float64}) for lines in batches)


def _read_csv(path: Path, file: BinaryIO) -> _Read:
    header = file.readline()  # no cell has a line break, since names are written as JSON
    batches = iter(lambda: b"".join(islice(file, BATCH_RECORDS)), b"")
    fields = (
        pl.col(*_SIDES).str.json_decode(pl.List(pl.String)),
        pl.col("opposite").str.to_lowercase().replace_strict({"true": True, "false": False}),
    )
    return {}, (pl.read_csv(header + lines, infer_schema=False).with_columns(fields) for lines in batches)


def _read_rules(path: Path, file: BinaryIO) -> _Read:
    lines = pl.Series("line", read_lines(path)).to_frame().with_row_index("number", 1)
    metadata: dict[str, Any] = {}
    for number, line in lines.filter(pl.col("line").str.starts_with(METADATA_PREFIX)).rows():
        metadata |= parse_metadata(line.removeprefix(METADATA_PREFIX), f"{path}, line {number}: ")
    lines = lines.filter(pl.col("line") != "", ~pl.col("line").str.starts_with("--"))
    return metadata, (_rule_records(path, part) for part in lines.iter_slices(BATCH_RECORDS))


def _rule_records(path: Path, lines: pl.DataFrame) -> pl.DataFrame:
    """Split lines into fields. There may be millions, so only those spelled in another way are parsed."""
    texts = lines["line"].clone()
    is_other = ~texts.str.contains(_RECORD_LINE) | texts.str.contains(r"(?:->|~) .*, .* desc")
    if is_other.any():
        respelled = [
            _as_record(line, f"{path}, line {number}: ") for number, line in lines.filter(is_other).rows()
        ]
        texts.scatter(is_other.arg_true(), respelled)

    def names(side: str) -> pl.Expr:
        name = pl.element()
        quoted = pl.when(name.str.starts_with('"')).then(name).otherwise('"' + name + '"')
        listed = pl.col(side).fill_null("").str.extract_all(_NAME).list.eval(quoted).list.join(",")
        return ("[" + listed + "]").str.json_decode(pl.List(pl.String)).alias(side)

    kinds = {str(RELATIONS[kind]): kind for kind in KINDS if kind != "constant"}
    is_constant = pl.col("left").is_null() & (pl.col("relation") == str(Relation.ORDERS))
    return (
        texts.str.extract_groups(_RECORD_LINE)
        .struct.unnest()
        .select(
            *map(names, _SIDES),
            pl.col("opposite").is_not_null(),
            "error",
            kind=pl.when(is_constant)
            .then(pl.lit("constant"))
            .otherwise(pl.col("relation").replace_strict(kinds)),
        )
    )


def _as_record(line: str, where: str) -> str:
    """Spell a rule as `_RECORD_LINE` expects, or refuse one that no record can hold."""
    tokens, rule = Tokens(line), None
    parse_rule(line, where)  # a mistake gets its own message
    with suppress(InputError):
        rule = Order.parse(tokens)
    if (
        not (rule and tokens.comes(""))
        or rule.uses_row
        or len(directions := {item.descending for item in rule.right}) != 1
        or any(item.descending for item in rule.left)
        or any(item.nulls_first is not None for item in rule.left + rule.right)
    ):
        raise InputError(
            f"{where}discover reports no rule of this form; check such a file with dodo.check(table, rules=...)"
        )
    context, left, right = (
        ", ".join(map(json_text, names))
        for names in (rule.context, [item.column for item in rule.left], [item.column for item in rule.right])
    )
    error = re.search(r"  -- error [-+.e0-9]+$", line)
    text = f"{left or '[]'} {rule.relation} {right}{' desc' if directions.pop() else ''}"
    text += error[0] if error else ""
    return f"{{{context}}}: {text}" if context else text


_READERS = {"parquet": _read_parquet, "jsonl": _read_jsonl, "csv": _read_csv, "rules": _read_rules}
