"""What the tests of snapshots share."""

import contextlib
import re
import subprocess

import pytest

from harness import TRAPPROF, Profile, run

ALLOCATORS = {
    "glibc": [],
    "jemalloc": ["-Wl,--no-as-needed", "-ljemalloc"],
    "tcmalloc": ["-Wl,--no-as-needed", "-ltcmalloc_minimal"],
    "mimalloc": ["-Wl,--no-as-needed", "-lmimalloc"],
}
every_allocator = pytest.mark.parametrize(
    ("allocator", "bits"), [*((name, 64) for name in ALLOCATORS), ("glibc", 32)]
)


def flat(profile, metric, *arguments):
    """Maps each function to its own figure, where that is not 0."""
    rows = profile.json(f"--metric={metric}", *arguments)["functions"]
    return {row["name"]: row["flat"] for row in rows if row["flat"]}


def memcheck(command, **options):
    """The bytes that memcheck calls definitely and indirectly lost."""
    flags = ["--leak-check=summary", "--run-libc-freeres=no", "--run-cxx-freeres=no"]
    text = run(["valgrind", *flags, *command], **options).stderr
    found = (re.search(rf"{kind} lost: ([\d,]+)", text) for kind in ("definitely", "indirectly"))
    assert "HEAP SUMMARY" in text
    return [int(match[1].replace(",", "")) if match else 0 for match in found]


class Running(Profile):
    """A profile whose program stops at each await_test of tests/programs/memory/planted.h."""

    def __init__(self, path, process):
        super().__init__(path)
        self.process = process

    def await_stage(self):
        assert self.process.stdout.readline() == "ready\n"

    def next_stage(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        self.await_stage()

    def snapshot(self, label=None, **options):
        flag = "--snapshot" if label is None else f"--snapshot={label}"
        return run([TRAPPROF, flag, self.path], **options)

    def finish(self):
        """Returns the rest of the standard output and error."""
        return self.process.communicate("", timeout=120)


@contextlib.contextmanager
def running(path, command, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), text=True, **pipes, **options) as process:
        profile = Running(path, process)
        try:
            profile.await_stage()
            yield profile
        finally:
            if process.returncode is None:
                profile.finish()


def launched(directory, *arguments):
    path = directory / "run.tprof"
    return running(path, [TRAPPROF, "-o", path, *arguments])
