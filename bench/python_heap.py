"""The job and the contenders of the row "python". They need ./bootstrap conda, for memray."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .contenders import OUTPUT, REPORT, Contender, output_of, trapprof
from .jobs import HERE, WORKLOADS, Job, installed

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CONDA = Path(os.environ.get("TRAPPROF_CONDA") or CACHE / "trapprof" / "conda")
INTERPRETER = str(CONDA / "python-3.13" / "bin" / "python3")
# Counts are compared on the hottest lines, since memray starts later than the interpreter does.
HOT_LINES = 2


def with_options(*words: str) -> Callable[[list[str]], list[str]]:
    return lambda command: [command[0], *words, *command[1:]]


def count_ours(directory: Path) -> int:
    table = output_of(directory, REPORT, f"--top={HOT_LINES}", "--lines", OUTPUT)
    return sum(map(int, re.findall(r"(?m)^ *(\d+) +[\d.]+%.*\.py:\d+$", table)))


def count_memray(directory: Path) -> int:
    by_line = json.loads(output_of(directory, INTERPRETER, str(HERE / "memray_lines.py"), OUTPUT))
    return int(sum(list(by_line.values())[:HOT_LINES]))


JOB = Job(
    "python-heap",
    installed(INTERPRETER, WORKLOADS / "objects.py"),
    environment=(("PYTHONHASHSEED", "0"),),
    tolerance=0.0001,
)
OURS = replace(trapprof("--runtime=python"), count=count_ours)
MEMRAY = Contender(
    "memray run --native --trace-python-allocators",
    with_options("-m", "memray", "run", "-qo", OUTPUT, "--native", "--trace-python-allocators"),
    count_memray,
    peer=True,
)
TRACEMALLOC = Contender("tracemalloc, one frame", with_options("-X", "tracemalloc=1"), peer=True)
