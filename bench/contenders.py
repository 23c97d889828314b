"""The profilers: how each one runs a job, and how its count is read back."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

BUILD = Path(os.environ.get("TRAPPROF_BUILD", Path(__file__).parents[1] / "build")).resolve()
TRAPPROF = str(BUILD / "trapprof")
REPORT = str(BUILD / "trapprof-report")
# Each contender writes, in a directory of its own, files whose names begin with this.
OUTPUT = "profile"


@dataclass(frozen=True)
class Contender:
    name: str
    # Turns the job's command into the one to time.
    wrap: Callable[[list[str]], list[str]]
    # Reads the number of events from the run's directory.
    count: Callable[[Path], int] | None = None
    environment: tuple[tuple[str, str], ...] = ()
    peer: bool = False
    # It runs only when --against names an older build.
    is_older: bool = False
    # A slow peer that no goal is measured against runs only once.
    once: bool = False
    # A command that succeeds only where this contender may run.
    precondition: tuple[str, ...] = ()
    # For a reporter: it runs in this contender's directory, in place of the job.
    reads: "Contender | None" = None


def output_of(directory: Path, *command: str) -> str:
    done = subprocess.run(command, cwd=directory, check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


def number_in(pattern: str, path: Path) -> int:
    match = re.search(pattern, path.read_text(errors="replace"))
    if match is None:
        raise ValueError(f"{path.name} has no count")
    return int(match[1])


def prefix(*words: str) -> Callable[[list[str]], list[str]]:
    return lambda command: [*words, *command]


def trapprof(options: str, series: str | None = "") -> Contender:
    """`series` has the report's options for the count, or is None where nothing is counted."""

    def count(directory: Path) -> int:
        report = output_of(directory, REPORT, "--json", *(series or "").split(), OUTPUT)
        return int(json.loads(report)["totals"]["count"])

    wrap = prefix(TRAPPROF, "-o", OUTPUT, *options.split(), "--")
    return Contender(f"trapprof {options}", wrap, None if series is None else count)


def count_heaptrack_raw(directory: Path) -> int:
    return int(output_of(directory, "sh", "-c", f"zstd -dc {OUTPUT}.raw.* | grep -c '^+'"))


def count_gperftools(directory: Path) -> int:
    return number_in(r"heap profile:.*?\[ *(\d+):", max(directory.glob(f"{OUTPUT}*.heap")))


def count_uftrace(directory: Path) -> int:
    report = output_of(directory, "uftrace", "report", "-d", OUTPUT, "-f", "call", "--no-event")
    return sum(map(int, re.findall(r"^ *(\d+) ", report, re.MULTILINE)))


def uftrace(pattern: str) -> Contender:
    options = ["-d", OUTPUT, "--no-libcall", "--no-event", "-P", pattern]
    wrap = prefix("uftrace", "record", *options)
    return Contender(f"uftrace record -P {pattern}", wrap, count_uftrace, peer=True)


def wrap_bpftrace(command: list[str]) -> list[str]:
    body = "{ @stacks[ustack] = count(); @hits = count(); }"
    script = f"uprobe:{command[0]}:target /pid == cpid/ {body}"
    return ["bpftrace", "-o", OUTPUT, "-e", script, "-c", shlex.join(command)]


def wrap_stackprof(command: list[str]) -> list[str]:
    script = f"StackProf.run(mode: :object, interval: 1, out: '{OUTPUT}') {{ load ARGV.shift }}"
    return [command[0], "-rstackprof", "-e", script, *command[1:]]


def count_stackprof(directory: Path) -> int:
    script = f"puts Marshal.load(File.binread('{OUTPUT}'))[:samples]"
    return int(output_of(directory, "/usr/bin/ruby", "-e", script))


BARE = Contender("bare", prefix())
# The peers record no interpreter's frames.
OBJECTS = replace(trapprof("--objects --runtime=none", "--heap=malloc"), name="trapprof --objects")
SAMPLED = trapprof("--sample-bytes=512K --runtime=none", "--heap=malloc")
PAUSED = trapprof("--paused --runtime=none", None)
FUNC = trapprof("--func=target")
COUNT_ONLY = trapprof("--func=target --no-stacks")
TRAP = trapprof("--func=target --no-stacks --engine=trap")
LEAPFROG = trapprof("--func=target --no-stacks --engine=leapfrog")
CALLS = trapprof("--calls", None)
TIMED_CALLS = trapprof("--calls --time")
RUBY_OBJECTS = trapprof("--objects", "--heap=ruby")
PRELOADED = Contender(
    "LD_PRELOAD=libtrapprof.so",
    prefix(),
    OBJECTS.count,
    environment=(
        ("LD_PRELOAD", str(BUILD / "libtrapprof.so")),
        ("CPUPROFILE_OBJECTS", "1"),
        ("CPUPROFILE", OUTPUT),
    ),
)
TOP = Contender("trapprof-report --top", lambda _: [REPORT, "--top", OUTPUT], reads=OBJECTS)

INT3 = Contender("int3, empty handler", lambda command: [*command, "int3"])
HEAPTRACK_RAW = Contender(
    "heaptrack --raw", prefix("heaptrack", "--raw", "-o", OUTPUT), count_heaptrack_raw, peer=True
)
HEAPTRACK = Contender(
    "heaptrack",
    prefix("heaptrack", "-o", OUTPUT),
    lambda directory: number_in(r"\tallocations:\s*(\d+)", directory / "stderr"),
    peer=True,
    once=True,
)
HEAPTRACK_PRINT = Contender(
    "heaptrack_print", lambda _: ["heaptrack_print", f"{OUTPUT}.zst"], peer=True, reads=HEAPTRACK
)
GPERFTOOLS = Contender(
    "gperftools heap profiler",
    prefix(),
    count_gperftools,
    # Its cheapest setting: one dump, at the end.
    environment=(
        ("LD_PRELOAD", "libtcmalloc.so.4"),
        ("HEAPPROFILE", OUTPUT),
        ("HEAP_PROFILE_ALLOCATION_INTERVAL", "0"),
        ("HEAP_PROFILE_INUSE_INTERVAL", "0"),
    ),
    peer=True,
    once=True,
)
UFTRACE_ONE = uftrace("target")
UFTRACE_ALL = uftrace(".")
BPFTRACE = Contender(
    "bpftrace, uprobe with ustack",
    wrap_bpftrace,
    lambda directory: number_in(r"@hits: (\d+)", directory / OUTPUT),
    peer=True,
    once=True,
    precondition=("bpftrace", "-e", "BEGIN { exit(); }"),
)
STACKPROF = Contender("stackprof, object mode", wrap_stackprof, count_stackprof, peer=True)
