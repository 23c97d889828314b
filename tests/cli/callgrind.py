"""Runs callgrind, and reads how control reached each address of one module."""

from dataclasses import dataclass
from pathlib import Path

from harness import need, run


@dataclass(frozen=True)
class Arrival:
    """Addresses are as objdump prints them. `source` is None in another module."""

    target: int
    source: int | None
    count: int
    is_call: bool


def parse(lines, module):
    """A line for a call or a jump is followed by one that starts with its own address."""
    current = callee = pending = None
    for line in lines:
        key, _, value = line.rstrip("\n").partition("=")
        if key == "ob":
            current = value
        elif key == "cob":
            callee = value
        elif key in ("calls", "jump", "jcnd"):
            pending = key, *value.split()[:2]
        elif pending and line.startswith("0x"):
            kind, count, target = pending
            source = int(line.split()[0], 16) if current == module else None
            if (callee or current) == module:
                yield Arrival(int(target, 16), source, int(count.split("/")[0]), kind == "calls")
            callee = pending = None


def arrivals_in(module, command, directory, **options):
    output = Path(directory) / "callgrind.out"
    flags = ["--dump-instr=yes", "--dump-line=no", "--collect-jumps=yes", "--skip-plt=no"]
    flags += ["--compress-strings=no", "--compress-pos=no", f"--callgrind-out-file={output}"]
    run([need("valgrind"), "-q", "--tool=callgrind", *flags, *command], cwd=directory, **options)
    with open(output, errors="replace") as lines:
        return list(parse(lines, str(Path(module).resolve())))
