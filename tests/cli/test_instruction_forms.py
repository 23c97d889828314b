"""Holds the decoder's sizes and targets to objdump's, for one instruction of each form.

With SWEEP_FOLDERS='/usr /opt' in the environment, it takes the forms of every file there too.
"""

import os
import re
from itertools import pairwise
from pathlib import Path

from harness import need, run
from library_helpers import both_sizes
from test_sweep import build_with_internals

LINE = re.compile(r"(?m)^ *([0-9a-f]+):\t(.*)$")
TARGET = re.compile(r"\b(?:j[a-z]+|call|loop)\S* +0x(\w+)$|\(%rip\).*# 0x(\w+)")
# No instruction; or a prefix that is out of place, which objdump gives a line of its own.
PREFIX = r"(rex\S*|data16|addr\d\d|[c-gs]s|lock|rep\w*|bnd|notrack|fwait)"
INVALID = re.compile(rf".*(\(bad\)|{{bad}}).*|\.byte.*|({PREFIX} *)+")
FWAIT = 0x9B


def libraries(bits):
    compiler = [need("gcc"), f"-m{bits}"]
    for name in "libc.so.6", "libm.so.6", "libmvec.so.1":
        yield run([*compiler, f"-print-file-name={name}"]).stdout.strip()
    for folder in os.environ.get("SWEEP_FOLDERS", "").split():
        for path in Path(folder).rglob("*"):
            is_code = ".so" in path.name or os.access(path, os.X_OK)
            if is_code and path.is_file() and not path.is_symlink():
                yield str(path)


def disassembly(slots, bits):
    """Maps each offset to the size and the text of the instruction there."""
    machine = "i386:x86-64" if bits == 64 else "i386"
    command = [need("objdump"), "-Dzw", "--no-show-raw-insn", "-bbinary", f"-m{machine}", slots]
    lines = [(int(offset, 16), text) for offset, text in LINE.findall(run(command).stdout)]
    return {offset: (end - offset, text) for (offset, text), (end, _) in pairwise(lines)}


def target_in(text):
    found = TARGET.search(text)
    return int(found[1] or found[2], 16) if found else 0


@both_sizes
def test_forms_agree_with_objdump(tmp_path, bits):
    slots = tmp_path / "slots"
    program = build_with_internals("sweep/forms.c", bits=bits)
    ours = run([program, slots, "--generate"], input="\n".join(libraries(bits)), timeout=3600)
    theirs, code = disassembly(slots, bits), slots.read_bytes()
    compared, faults = 0, []
    for line in ours.stdout.splitlines():
        offset, size, target, target_matters = map(int, line.split())
        their_size, text = theirs.get(offset, (0, "(bad)"))
        # objdump joins fwait to the next instruction, and the processor does not.
        if INVALID.fullmatch(text) or code[offset + size - 1] == FWAIT:
            continue
        compared += 1
        target_matters = target_matters and not re.search(r"\bud[01]", text)
        if size != their_size or (target_matters and target != target_in(text)):
            ours = f"{code[offset : offset + size].hex(' ')}, to {target:#x}"
            faults.append(f"{ours}: {text} has {their_size} bytes")
    print(f"{compared} forms", *faults, sep="\n")
    assert compared > 20_000
    assert faults[:20] == []
