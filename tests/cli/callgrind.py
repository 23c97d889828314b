"""Runs callgrind, and reads how control reached each address of one module."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from harness import need, run


@dataclass
class Arrivals:
    """By target address, as objdump prints it."""

    calls: Counter = field(default_factory=Counter)
    jumps: defaultdict = field(default_factory=lambda: defaultdict(Counter))  # then by source


def parse(lines, module):
    arrivals = Arrivals()
    current = callee = jump = None
    for line in lines:
        key, _, value = line.rstrip("\n").partition("=")
        if key == "ob":
            current = value
        elif key == "cob":
            callee = value
        elif key == "calls":
            count, target = value.split()[:2]
            if (callee or current) == module:
                arrivals.calls[int(target, 16)] += int(count)
            callee = None
        elif key in ("jump", "jcnd"):
            count, target = value.split()[:2]
            jump = int(target, 16), int(count.split("/")[0])
        elif jump and line.startswith("0x"):
            if current == module:
                arrivals.jumps[jump[0]][int(line.split()[0], 16)] += jump[1]
            jump = None
    return arrivals


def arrivals_in(module, command, directory, **options):
    output = Path(directory) / "callgrind.out"
    flags = ["--dump-instr=yes", "--dump-line=no", "--collect-jumps=yes", "--skip-plt=no"]
    flags += ["--compress-strings=no", "--compress-pos=no", f"--callgrind-out-file={output}"]
    run([need("valgrind"), "-q", "--tool=callgrind", *flags, *command], cwd=directory, **options)
    with open(output, errors="replace") as lines:
        return parse(lines, str(Path(module).resolve()))
