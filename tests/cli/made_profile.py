"""Writes profiles byte by byte, after docs/profile-format.md, for states that are hard to record.

Frames are a script's, so that they need no file to be named from.
"""

import struct

from harness import Profile

UNIT, HEAD, CHUNK, FIRST_CHUNK = 512, 64, 512, 1024
RECORDS, SITES, NODES, CALLS, TIMES, ALLOCATIONS = range(1, 7)
WHOLE, CUT, BROKEN, NO_STACK, EXACT = range(1, 6)
ROLES = "func calls alloc realloc free reset window cpu wall manual".split()
SAMPLED, SCRIPT, COLLECTED = 1, 8, 32
STACKLESS, TIMED = 4, 8
ONE = 65536


def texts(*items):
    return b"".join((item if isinstance(item, bytes) else item.encode()) + b"\0" for item in items)


class MadeProfile:
    """Starts with one process that ended well, and one thread, which owns what is added next."""

    def __init__(self, command="app", flags=0, options=(), state=1):
        self.bytes = bytearray(FIRST_CHUNK + -len(command) % UNIT + len(command))
        self.first_chunk = len(self.bytes)
        self.command, self.flags, self.options = command, flags, texts(*options)
        self.lost = [0] * 8
        self.open_chunks, self.frames, self.nodes = {}, {}, {}
        self.thread = 0
        self.add_process(100, "app", state)

    def add(self, kind, item):
        key = (kind, self.thread if kind >= CALLS else 0)
        start = self.open_chunks.get(key)
        size, used = struct.unpack_from("<II", self.bytes, start + 4) if start else (0, 0)
        if HEAD + used + len(item) > size:
            start = self.open_chunks[key] = len(self.bytes)
            size, used = HEAD + len(item) + -(HEAD + len(item)) % CHUNK, 0
            self.bytes += bytes(size)
        struct.pack_into("<IIII", self.bytes, start, kind, size, used + len(item), key[1])
        offset = start + HEAD + used
        self.bytes[offset : offset + len(item)] = item
        return offset // 8

    def record(self, kind, body):
        body += bytes(-len(body) % 8)
        return self.add(RECORDS, struct.pack("<II", kind, 8 + len(body)) + body)

    def add_process(self, pid, name, state=1, start=1):
        fields = struct.pack("<IIQQIHH", pid, 1, start, 10**9, state, 8, 0)
        self.process = self.record(1, fields + texts(name, name))
        self.add_thread(pid, "main")

    def add_thread(self, tid, name):
        name = name if isinstance(name, bytes) else name.encode()
        self.thread = self.record(2, struct.pack("<IIQ16s", self.process, tid, 1, name))

    def probe(self, name, role="func", heap="", flags=0, refused="", period=0, dropped=(0, 0)):
        fields = struct.pack("<IBBHQ4Q", 0, ROLES.index(role), 1, flags, period, 0, 0, *dropped)
        return self.record(4, fields + texts(name, heap, refused))

    def heap(self, name="malloc", peak=0, epoch=1, slack=0, flags=0):
        fields = struct.pack("<II5Q", self.process, flags, peak, 5000, slack, epoch, 1)
        moments = struct.pack("<6Q", 5000, peak, peak, 1, peak, 4096).ljust(128 * 48, b"\0")
        self.record(5, fields + moments + texts(name))

    def note(self, text, missing=False):
        self.record(6, struct.pack("<II", missing, 0) + texts(text))

    def exec(self, pid, program, failed=False, ns=50):
        self.record(7, struct.pack("<IIQ", pid, failed, ns) + texts(program))

    def site(self, frame):
        """A frame is a name, or a name, a file and a line."""
        name, file, line = frame if isinstance(frame, tuple) else (frame, "", 0)
        if frame not in self.frames:
            owner = self.record(8, struct.pack("<II", 0, 1) + texts(name, file))
            self.frames[frame] = self.add(SITES, struct.pack("<QII", line, owner, 2))
        return self.frames[frame]

    def node(self, stack, top=WHOLE):
        node = top
        for frame in stack.split() if isinstance(stack, str) else stack:
            if (node, frame) not in self.nodes:
                self.nodes[node, frame] = self.add(NODES, struct.pack("<II", node, self.site(frame)))
            node = self.nodes[node, frame]
        return node

    def calls(self, probe, stack, count, top=WHOLE):
        self.add(CALLS, struct.pack("<IIQ", self.node(stack, top), probe, count))

    def times(self, probe, stack, count, total, own, least, most, outermost=None, timed=None):
        figures = [count if timed is None else timed, total, own, least, most]
        figures.append(total if outermost is None else outermost)
        self.add(TIMES, struct.pack("<IIQ6Q", self.node(stack), probe, count, *figures))

    def allocations(self, probe, stack, count, size, freed=(0, 0), temporary=0, at_peak=None,
                    top=WHOLE, for_other=False):
        """With `at_peak`, the counters last changed in epoch 1."""
        node = stack if for_other else self.node(stack, top)
        tail = (at_peak is not None) | 5 << 48 | for_other << 56
        figures = [count, size, *freed, temporary, at_peak or 0, tail]
        return self.add(ALLOCATIONS, struct.pack("<II5QqQ", node, probe, *figures))

    def write(self, path, version=1):
        size, command = len(self.bytes), texts(self.command)
        header = struct.pack("<8sII7Q", b"trapprof", version, self.first_chunk, 7, size, size,
                             4 << 30, 10**18, 1, 10**9)
        header += struct.pack("<II3Q8Q", self.flags, 256, 0, 0, 12000, *self.lost)
        header += struct.pack("<II", len(self.options), len(command)) + self.options + command
        self.bytes[: len(header)] = header
        path.write_bytes(self.bytes)
        return Profile(path)


def made_heap(peak=0, **options):
    """A profile with a heap, and its allocating probe."""
    made = MadeProfile(**options)
    made.heap(peak=peak)
    made.probe("free", "free", "malloc")
    return made, made.probe("malloc", "alloc", "malloc")


def table(text):
    """Maps the names of a view's first table to their rows' cells, by title."""
    lines = iter(text.splitlines())
    titles = next(line for line in lines if line.endswith("  name")).replace("calls made", "made")
    titles = titles.split()[:-1]
    rows = {}
    for line in lines:
        if not line.startswith(" "):
            break
        *cells, name = line.split(None, len(titles))
        rows[name] = dict(zip(titles, cells))
    return rows
