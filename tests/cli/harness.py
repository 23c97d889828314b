"""Builds target programs, and runs the tools on them."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TRAPPROF_BUILD", ROOT / "build")).resolve()
TRAPPROF = BUILD / "trapprof"
REPORT = BUILD / "trapprof-report"
LIBRARY = {64: BUILD / "libtrapprof.so", 32: BUILD / "lib32" / "libtrapprof.so"}
PROGRAMS = ROOT / "tests" / "programs"
WORKLOADS = ROOT / "bench" / "workloads"
ENGINES = ["jump", "trap", "leapfrog"]
# readline, which pytest may load, exports a terminal's size even without a terminal.
NOT_INHERITED = ("CPUPROFILE", "TRAPPROF_", "DEBUGINFOD", "COLUMNS", "LINES")


def missing(what):
    """Skips the test; in CI, where everything is installed, fails it."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def need(tool):
    """The path of a program, by preference the system's own."""
    return shutil.which(tool, path="/usr/bin:/bin") or shutil.which(tool) or missing(tool)


def cached(name):
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trapprof" / name


def conda(name):
    """The prefix of the environment that ./bootstrap makes from tests/conda/NAME.txt."""
    prefix = Path(os.environ.get("TRAPPROF_CONDA") or cached("conda")) / name
    return prefix if (prefix / ".wanted").exists() else missing(f"the conda environment {name}")


def with_includes(source, directories):
    """The file, and those that it includes from beside it or from the directories."""
    files = [source]
    for file in files:
        for name in re.findall(r'(?m)^# *include ["<](.*)[">]', file.read_text()):
            places = (directory / name for directory in (file.parent, *directories))
            found = next(filter(Path.is_file, places), None)
            if found and found not in files:
                files.append(found)
    return files


def compile_once(compiler, arguments, inputs, name, **options):
    """The output of a compiler, which is shared by all workers and kept for later runs."""
    key = hashlib.sha256(repr([compiler, arguments, *map(Path.read_bytes, inputs)]).encode())
    output = BUILD / "test-programs" / key.hexdigest()[:16] / name
    output.parent.mkdir(parents=True, exist_ok=True)
    with open(output.parent / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            run([*compiler, "-o", f"{output}.new", *arguments], **options)
            os.rename(f"{output}.new", output)
    return output


def build(source, *flags, bits=64, name=None):
    """Compiles a file of tests/programs, once for each content and set of flags."""
    if not LIBRARY[bits].exists():
        missing(f"the {bits}-bit library")
    source = PROGRAMS / source
    compiler = need("g++" if source.suffix == ".cc" else "gcc")
    words = [f"-m{bits}", "-O2", "-g", "-pthread", "-D_GNU_SOURCE"]
    words += [f"-I{PROGRAMS}", f"-I{ROOT / 'include'}", str(source), *map(str, flags)]
    inputs = with_includes(source, [Path(word[2:]) for word in words if word.startswith("-I")])
    return compile_once([compiler], words, inputs, name or source.stem)


def run(command, status=0, env=None, timeout=300, **options):
    """Runs a command with `env` added, and checks its status unless that is None."""
    clean = {key: value for key, value in os.environ.items() if not key.startswith(NOT_INHERITED)}
    clean.update({key: str(value) for key, value in (env or {}).items()})
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [str(word) for word in command],
        env=clean,
        timeout=timeout,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        **options,
    )
    assert status in (None, done.returncode), f"{done.args}: {done.returncode}\n{done.stderr}"
    return done


class Profile:
    """A stored profile, read through trapprof-report."""

    def __init__(self, path, done=None):
        self.path = path
        self.done = done

    def report(self, *arguments, **options):
        return run([REPORT, *arguments, self.path], **options).stdout

    def json(self, *arguments):
        return json.loads(self.report("--json", *arguments))

    def folded(self, *arguments):
        """Maps each stack, as a tuple of names from the root, to its value."""
        lines = (line.rsplit(" ", 1) for line in self.report("--folded", *arguments).splitlines())
        return {tuple(stack.split(";")): int(value) for stack, value in lines}


def record(directory, *arguments, name="run.tprof", **options):
    """Runs `trapprof ARGUMENTS` in `directory`. The result's `done` has the program's output."""
    path = Path(directory) / name
    return Profile(path, run([TRAPPROF, "-o", path, *arguments], cwd=directory, **options))
