"""Counts a run's instructions, which a busy machine does not change."""

import functools
import re
import shutil
import subprocess
from pathlib import Path

COUNTS = "instructions"


@functools.cache
def has_counters() -> bool:
    """Most virtual machines have none."""
    if shutil.which("perf") is None:
        return False
    probe = ["perf", "stat", "-x,", "-e", "instructions:u", "true"]
    return subprocess.run(probe, capture_output=True, text=True).stderr[:1].isdigit()


def method() -> str:
    if has_counters():
        return "Instructions are those of user space in all of a run's processes, by perf."
    return "Instructions are those of a run's busiest process, by cachegrind; peers have none."


def counting(command: list[str]) -> list[str]:
    if has_counters():
        return ["perf", "stat", "-x,", "-e", "instructions:u", "-o", f"{COUNTS}.0", *command]
    flags = ["--cache-sim=no", "--smc-check=all", "--trace-children=yes"]
    flags += ["--cachegrind-out-file=/dev/null", f"--log-file={COUNTS}.%p"]
    return ["valgrind", "--tool=cachegrind", *flags, *command]


def read_count(directory: Path) -> int:
    """cachegrind counts a parent's instructions again in its forked child, so they are no sum."""
    logs = "".join(path.read_text() for path in directory.glob(f"{COUNTS}.*"))
    found = re.findall(r"(?m)^(\d+),.*instructions|I +refs: +([\d,]+)", logs)
    if not found:
        raise ValueError("no instructions were counted")
    return max(int("".join(groups).replace(",", "")) for groups in found)
