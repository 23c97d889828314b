"""The chunks of a profile, for tests of what takes its room. See docs/profile-format.md."""

import struct
from typing import NamedTuple

from made_profile import HEAD, UNIT

FIRST_CHUNK_AT = 12
LATENCIES_CHUNK = 8
HISTORY_CHUNK = 12
INDEX_CHUNK = 15


class Chunk(NamedTuple):
    type: int
    size: int
    thread: int
    items: bytes


def chunks(data):
    (at,) = struct.unpack_from("<I", data, FIRST_CHUNK_AT)
    while at < len(data):
        kind, size, used, thread = struct.unpack_from("<4I", data, at)
        if kind != 0:
            yield Chunk(kind, size, thread, data[at + HEAD : at + HEAD + used])
        at += size if kind != 0 else UNIT
