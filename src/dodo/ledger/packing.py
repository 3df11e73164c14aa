"""Outcomes are packed into plain bytes for checkpoints and the network. Stored files have this layout."""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise

from dodo.searches.tasks import Outcome, Task

PIECE = 8_000_000  # bytes that travel, and are stored, at once


def pack_strings(strings: Sequence[bytes]) -> bytes:
    """Join byte strings, after their number and their lengths."""
    return b"".join([struct.pack(f"<{len(strings) + 1}Q", len(strings), *map(len, strings)), *strings])


def unpack_strings(packed: bytes) -> list[bytes]:
    (count,) = struct.unpack_from("<Q", packed)
    bounds = accumulate(struct.unpack_from(f"<{count}Q", packed, 8), initial=8 * (count + 1))
    return [packed[start:end] for start, end in pairwise(bounds)]


def pack_outcome(outcome: Outcome) -> list[bytes]:
    """Pack an outcome, less its task, into pieces of at most `PIECE` bytes."""
    packed = pack_strings([outcome.count.to_bytes(8, "little"), outcome.found, *outcome.children])
    return [packed[start : start + PIECE] for start in range(0, len(packed), PIECE)]


def unpack_outcome(task: Task, pieces: Sequence[bytes]) -> Outcome:
    count, found, *children = unpack_strings(b"".join(pieces))
    return Outcome(task, found, int.from_bytes(count, "little"), tuple(children))
