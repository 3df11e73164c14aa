"""An outcome as plain bytes, for a checkpoint or the network. This layout is part of the checkpoint format."""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise

from dodo.searches.tasks import Outcome, Task

PIECE = 8_000_000  # bytes that travel, and are stored, at once


def pack_parts(parts: Sequence[bytes]) -> bytes:
    return b"".join([struct.pack(f"<{len(parts) + 1}Q", len(parts), *map(len, parts)), *parts])


def unpack_parts(packed: bytes) -> list[bytes]:
    (count,) = struct.unpack_from("<Q", packed)
    bounds = accumulate(struct.unpack_from(f"<{count}Q", packed, 8), initial=8 * (count + 1))
    return [packed[start:end] for start, end in pairwise(bounds)]


def pack_outcome(outcome: Outcome) -> list[bytes]:
    packed = pack_parts([outcome.count.to_bytes(8, "little"), outcome.found, *outcome.children])
    return [packed[start : start + PIECE] for start in range(0, len(packed), PIECE)]


def unpack_outcome(task: Task, pieces: Sequence[bytes]) -> Outcome:
    count, found, *children = unpack_parts(b"".join(pieces))
    return Outcome(task, found, int.from_bytes(count, "little"), tuple(children))
