"""Measures what --scan and a snapshot cost, and runs the long trials of both.

Run: ./bootstrap bench scan. Times are CPU times, but for the pause.
The status is 1 if a floor is missed or a figure is wrong.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .contenders import REPORT, TRAPPROF
from .jobs import CC1PLUS_SMALL, HERE, LUA_TENTH, PYTHON, SQLITE, Job, compiled

TEST_PROGRAMS = HERE.parent / "tests" / "programs"
JOBS = {job.name: job for job in (LUA_TENTH, SQLITE, PYTHON, CC1PLUS_SMALL)}
MEMCHECK = ["valgrind", "--leak-check=full", "--run-libc-freeres=no", "--run-cxx-freeres=no"]
MILLION = 1_000_000


class Usage(NamedTuple):
    seconds: float
    memory: int
    errors: str


class Verdict(NamedTuple):
    what: str
    value: float
    most: float


def measure(command: list[str], job: Job | None = None) -> Usage:
    """Runs a command, and counts its descendants too."""
    variables = {**os.environ, **dict(job.environment if job else ())}
    with open(job.stdin if job and job.stdin else os.devnull, "rb") as stdin:
        process = subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=variables
        )
    assert process.stderr
    errors = process.stderr.read().decode(errors="replace")
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{errors}")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10, errors)


def report(profile: Path, *options: str) -> Any:
    command = [REPORT, "--json", *options, str(profile)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def lost(profile: Path, *options: str) -> int:
    return int(report(profile, "--heap=malloc", *options)["totals"]["lost"])


def test_program(scratch: Path, name: str) -> str:
    source, program = TEST_PROGRAMS / "memory" / f"{name}.c", scratch / name
    flags = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{TEST_PROGRAMS}"]
    subprocess.run(["gcc", *flags, source, "-o", program], check=True)
    return str(program)


def against_memcheck(scratch: Path, job: Job) -> Iterator[Verdict]:
    profile, command = scratch / "job.tprof", job.command(scratch)
    scan = [TRAPPROF, "-q", "--scan", "--runtime=none", "-o", str(profile), *command]
    bare, ours = (min(measure(each, job).seconds for _ in range(3)) for each in (command, scan))
    theirs = measure([*MEMCHECK, *command], job)
    found = re.findall(r"(?:definitely|indirectly) lost: ([\d,]+)", theirs.errors)
    excess = lost(profile) - sum(int(number.replace(",", "")) for number in found)
    share = (ours - bare) / (theirs.seconds - bare)
    yield Verdict(f"{job.name}: added time, as a share of memcheck's", share, 0.1)
    yield Verdict(f"{job.name}: bytes lost beyond memcheck's", excess, 0)


def scaling(scratch: Path) -> Iterator[Verdict]:
    profile = scratch / "graph.tprof"
    costs = []
    for millions in (1, 10):
        command = compiled("graph", millions * MILLION)(scratch)
        usage = measure([TRAPPROF, "-q", "--scan", "-o", str(profile), *command])
        pause = report(profile)["snapshots"][0]["pause_ns"] / 1e9 / millions
        costs.append((usage.seconds / millions, usage.memory / millions))
        print(f"{millions}M blocks: {usage.seconds:.2f} s, {usage.memory >> 20} MiB", flush=True)
        yield Verdict(f"{millions}M blocks: seconds of pause per million", pause, 0.3)
        yield Verdict(f"{millions}M blocks: error in lost bytes", abs(lost(profile) - 100_000), 0)
    # The larger heap no longer fits the processor's caches.
    yield Verdict("time per block, 10M against 1M", costs[1][0] / costs[0][0], 2)
    yield Verdict("memory per block, 10M against 1M", costs[1][1] / costs[0][1], 1.2)


def resizing(scratch: Path) -> Iterator[Verdict]:
    profile, labels = scratch / "resize.tprof", [f"s{number}" for number in range(200)]
    command = [TRAPPROF, "-q", "--scan", "-o", str(profile), test_program(scratch, "no_leaks")]
    pipe = subprocess.PIPE
    with subprocess.Popen([*command, "resize"], stdin=pipe, stdout=pipe) as process:
        assert process.stdout
        process.stdout.readline()
        for label in labels:
            subprocess.run([TRAPPROF, f"--snapshot={label}", profile], check=True)
        output = process.communicate(b"")[0]
    false_leaks = sum(lost(profile, f"--at={label}") for label in labels)
    yield Verdict("200 snapshots during realloc: bytes lost", false_leaks, 0)
    yield Verdict("200 snapshots during realloc: changes of output", output != b"done\n", 0)


def growth(scratch: Path) -> Iterator[Verdict]:
    program, sizes = test_program(scratch, "shapes"), []
    for milliseconds in (3000, 30000):
        profile = scratch / f"shapes{milliseconds}.tprof"
        measure([TRAPPROF, "-q", "-o", str(profile), program, str(milliseconds)])
        named = {row["name"] for row in report(profile, "--growth")["functions"] if row["flat"]}
        wrong = len(named ^ {"leak", "slow_in_noise"})
        sizes.append(profile.stat().st_size)
        yield Verdict(f"six shapes over {milliseconds // 1000} s: judged wrongly", wrong, 0)
    yield Verdict("the profile of a run ten times as long", sizes[1] / sizes[0], 1.2)


TRIALS: dict[str, Callable[[Path], Iterator[Verdict]]] = {
    "scaling": scaling,
    "resizing": resizing,
    "growth": growth,
}


def main() -> int:
    names = [*JOBS, *TRIALS]
    parser = argparse.ArgumentParser(prog="python3 -m bench.scan", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(names)}")
    rows = parser.parse_args().rows or names
    if unknown := [row for row in rows if row not in names]:
        parser.error(f"no row is named {unknown[0]}; there are {', '.join(names)}")
    missed = False
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        for row in rows:
            verdicts = against_memcheck(scratch, JOBS[row]) if row in JOBS else TRIALS[row](scratch)
            for what, value, most in verdicts:
                missed |= value > most
                mark = "MISSED" if value > most else "met"
                print(f"{what}: {value:.4g} (at most {most}: {mark})", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
