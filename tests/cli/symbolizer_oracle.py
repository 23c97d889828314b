"""Compares our frames with llvm-symbolizer's, at the return addresses of any ELF file."""

import json
import os
import re
import struct
from functools import partial

from harness import need, run
from made_profile import NODES, SITES, MadeProfile, texts


def return_addresses(program, most):
    """At most so many, spread over the whole file."""
    code = run([need("objdump"), "-d", "--no-show-raw-insn", "-j", ".text", program]).stdout
    found = [int(at, 16) for at in re.findall(r"\tcall .*\n +([0-9a-f]+):", code)]
    return found[:: len(found) // most + 1]


def profile_of(program, addresses, path):
    """Each address is the only native frame of a stack, under a frame that is named after it."""
    notes = run([need("readelf"), "-n", program], status=None).stdout
    build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", notes)[1])
    made = MadeProfile()
    fields = struct.pack("<7QII32s", *[0] * 7, 1, len(build_id), build_id)
    module = made.record(3, fields + texts(str(program), str(program)))
    probe = made.probe("probe")
    for address in addresses:
        made.frames[address] = made.add(SITES, struct.pack("<QII", address, module, 0))
        parent = made.node([f"at{address}"])
        node = made.add(NODES, struct.pack("<II", parent, made.frames[address]))
        made.calls(probe, [], 1, top=node)
    return made.write(path)


def our_frames(profile, *options):
    """By address: (name, file, line) for each frame, outermost first."""
    found = {}
    for top, *frames, _ in profile.folded("--lines", *options):
        parts = (re.fullmatch(r"(.*?)(?: (\S*/\S*?)(?::(\d+))?)?", frame) for frame in frames)
        found[int(top[2:])] = [(part[1], part[2] or "", int(part[3] or 0)) for part in parts]
    return found


def llvm_frames(program, addresses):
    command = [need("llvm-symbolizer"), "--output-style=JSON", "--functions=short", "-e", program]
    lines = run(command, input="".join(f"{at - 1:#x}\n" for at in addresses)).stdout.splitlines()
    return {at: json.loads(line)["Symbol"][::-1] for at, line in zip(addresses, lines, strict=True)}


def is_rejoined_part(outer, inner):
    """GCC says that a function which it split is inlined at its own declaration. We do not."""
    return inner["FunctionName"] == outer["FunctionName"] and outer["Line"] == inner["StartLine"]


def starts_by_symbol(program):
    starts = {}
    for start, name in re.findall(r"(\w+) [tTwW] (\S+)", run([need("nm"), program]).stdout):
        starts.setdefault(name, set()).add(int(start, 16))
    return starts


def agrees(starts, ours, theirs):
    name, file, line = ours
    # Their short name lacks the scope, and spells template arguments otherwise.
    short = re.sub(r"[<{(].*|^operator .*|^_+", "", theirs["FunctionName"])
    their_file = theirs["FileName"]
    is_same_file = os.path.realpath(file) == os.path.realpath(their_file) or (
        not their_file.startswith("/") and os.path.basename(file) == os.path.basename(their_file)
    )
    is_alias = int(theirs["StartAddress"] or "0", 16) in starts.get(name, ())
    return (short in name or is_alias) and line == theirs["Line"] and (is_same_file or line == 0)


def differences(program, directory, *options, reference=None, most=400):
    """How many addresses have lines, and those at which the two disagree.

    llvm-symbolizer reads `reference` if there is one: the same code with plainer debug information.
    """
    addresses = return_addresses(program, most)
    ours = our_frames(profile_of(program, addresses, directory / "made.tprof"), *options)
    agree = partial(agrees, starts_by_symbol(reference or program))
    compared, wrong = 0, {}
    for address, frames in llvm_frames(reference or program, addresses).items():
        if not any(frame["Line"] for frame in frames):
            continue
        if len(frames) > len(ours[address]):
            pairs = zip(frames, [*frames[1:], None], strict=True)
            frames = [a for a, b in pairs if b is None or not is_rejoined_part(a, b)]
        compared += 1
        if len(frames) != len(ours[address]) or not all(map(agree, ours[address], frames)):
            wrong[hex(address)] = ours[address], frames
    return compared, wrong
