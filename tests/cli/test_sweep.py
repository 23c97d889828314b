"""Plans a probe for every function of large real modules, and holds the plans to objdump.

With `-s` it prints the shares that docs/patching.md gives.
"""

import functools
import hashlib
import re
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from harness import BUILD, LIBRARY, ROOT, build, missing, need, run

JUMP_BYTES = 5
LINE = re.compile(rb" *([0-9a-f]+):\t(.*)")
DIRECT = re.compile(rb"(?:\S+ )*?(?:j|call|loop|xbegin)\S* +([0-9a-f]+) <")
RIP_RELATIVE = re.compile(rb"\(%rip\).*# ([0-9a-f]+)")


def build_with_internals(source, *more, bits, name=None):
    """Links a file of tests/programs with the library's own objects."""
    if not LIBRARY[bits].exists():
        missing(f"the {bits}-bit library")
    width = "" if bits == 64 else "32"
    objects = [BUILD / f"libinside{width}.a", BUILD / f"libhit{width}.a"]
    version = hashlib.sha256(b"".join(path.read_bytes() for path in objects)).hexdigest()
    capstone = re.search(r"^CAPSTONE_LDFLAGS =(.*)", (BUILD / "Makefile").read_text(), re.M)[1]
    flags = [f"-I{ROOT / 'src' / side}" for side in ("core", "lib")]
    flags += [f"-DVERSION={version}", *more]
    flags += [*objects, *capstone.split(), "-l:libcapstone.a"]
    return build(source, *flags, bits=bits, name=name)


def sweeper(bits):
    flags = ["-shared", "-fPIC", "-Wl,-z,defs"]
    return build_with_internals("sweep/sweep.c", *flags, bits=bits, name="sweep.so")


class Sweep:
    def __init__(self, name, bits):
        if name == "cc1plus":
            host = self.path = run([need("g++"), "-print-prog-name=cc1plus"]).stdout.strip()
            preload = []
        else:
            host = build("sweep/host.c", bits=bits)
            preload = [] if name == "libc.so.6" else [name]
            env = {"LD_PRELOAD": " ".join(preload), "LD_TRACE_LOADED_OBJECTS": 1}
            found = re.search(rf"{re.escape(name)} => (/\S+)", run([host], env=env).stdout)
            self.path = found[1] if found else missing(f"the {bits}-bit {name}")
        env = {"LD_PRELOAD": " ".join([*preload, str(sweeper(bits))]), "SWEEP": f"/{name}"}
        self.outcomes, self.starts, self.moved, self.windows = Counter(), [], {}, {}
        for line in run([host], env=env).stdout.splitlines():
            kind, *fields = line.split(" ", 4)
            if kind == "seconds":
                self.seconds = float(fields[0])
            elif kind == "probe":
                self.starts.append(int(fields[0], 16))
                self.outcomes[fields[1], fields[3] or "counts loops" * int(fields[2])] += 1
            else:
                first, second, third = (int(field, 16) for field in fields)
                if kind == "insn":
                    self.moved[first] = (second, third)
                elif first:
                    self.windows.update(dict.fromkeys(range(second + 1, third), (second, third)))

    def disassembly(self):
        """Each instruction's address, and the address that it refers to or 0."""
        command = [need("objdump"), "-dzw", "--no-show-raw-insn", self.path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as objdump:
            for match in filter(None, map(LINE.match, objdump.stdout)):
                text = match[2]
                found = (DIRECT.match(text) or RIP_RELATIVE.search(text)) if b"<" in text else None
                yield int(match[1], 16), int(found[1], 16) if found else 0
        assert objdump.returncode == 0

    def faults(self):
        unseen, end = set(self.moved), None
        for address, target in self.disassembly():
            # A gap is the end of a section.
            if end not in (None, address) and end not in self.section_ends:
                yield f"the instruction before {address:x} is taken to end at {end:x}"
            end = None
            if address in self.moved:
                unseen.discard(address)
                size, our_target = self.moved[address]
                end = address + size
                if our_target != target:
                    yield f"{address:x} refers to {target:x}, not {our_target:x}"
            if target in self.windows and address not in range(*self.windows[target]):
                yield f"{address:x} leads to {target:x}, within a jump"
        for address in unseen - self.section_ends:
            yield f"no instruction starts at {address:x}"

    @functools.cached_property
    def section_ends(self):
        headers = run([need("objdump"), "-hw", self.path]).stdout
        sections = re.findall(r"^ *\d+ \S+ +(\w+) +(\w+) .*CODE", headers, re.M)
        return {int(size, 16) + int(start, 16) for size, start in sections}


@pytest.mark.parametrize(
    "name, bits, least_functions",
    [
        ("libc.so.6", 64, 3000),
        ("libstdc++.so.6", 64, 4000),
        ("libsqlite3.so.0", 64, 2000),
        ("cc1plus", 64, 20000),
        ("libc.so.6", 32, 3000),
        ("libstdc++.so.6", 32, 4000),
    ],
)
def test_plans_agree_with_objdump(name, bits, least_functions):
    sweep = Sweep(name, bits)
    total = sum(sweep.outcomes.values())
    jumps = sum(count for (engine, _), count in sweep.outcomes.items() if engine == "jump")
    print(f"\n{name}, {bits}-bit: {total} functions in {sweep.seconds:.3f} s, {jumps / total:.2%}")
    for (engine, why), count in sweep.outcomes.most_common():
        print(f"{count:8} {engine} {why}")
    assert total >= least_functions
    assert len(sweep.moved) >= total
    assert list(sweep.faults())[:20] == []
    # Code that is optimised for size has many functions that no jump fits into.
    with_room = sum(end - start >= JUMP_BYTES for start, end in pairwise(sorted(sweep.starts)))
    assert jumps >= 0.97 * with_room
