"""Starts processes to attach to, and trapprof -p beside them."""

import hashlib
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from harness import PROGRAMS, TRAPPROF, Profile, build, compile_once, conda, need

KERNEL_HEADERS = ["-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu"]


def build_for(kind, source="attach/service.c", *more, name=None):
    """The program, for a libc and a way of linking."""
    path = PROGRAMS / source
    words = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{PROGRAMS}", str(path), *map(str, more)]
    libc, *flags = kind.split()
    if libc not in ("musl", "glibc-2.17"):
        return build(source, *flags, *more, bits=32 if libc == "i386" else 64, name=name)
    if libc == "glibc-2.17":
        root = next(conda("old-glibc").glob("*/sysroot"))
        words += [f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/lib64", "-ldl"]
        words += [f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2,-rpath,{root}/lib64"]
    compiler = need("musl-gcc" if libc == "musl" else "gcc")
    return compile_once([compiler], words + flags + KERNEL_HEADERS, [path], name or path.stem)


GO_BUILDS = {
    "debian": ([], {}),
    "debian stripped": (["-ldflags=-s -w"], {}),
    "newest": (["-ldflags=-s -w", "-buildmode=pie"], {"GOEXPERIMENT": "sizespecializedmalloc"}),
}


def go_program(kind, file="allocates.go"):
    go = need("go") if kind.startswith("debian") else str(conda("go") / "go" / "bin" / "go")
    source = PROGRAMS / "attach" / file
    flags, env = GO_BUILDS[kind]
    env = {"CGO_ENABLED": "0", "GOFLAGS": "-buildvcs=false", "GOTOOLCHAIN": "local", **env}
    name = kind.replace(" ", "-")
    return compile_once([go, "build"], [*flags, str(source)], [source], name, env=env)


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"never: {what}"
        time.sleep(0.005)


class Target:
    """A program that answers each line of input, and its start, with a line that has its pid."""

    def __init__(self, process):
        self.process = process
        self.greeting = self.answer()
        self.pid = self.greeting[0]

    def answer(self):
        line = self.process.stdout.readline()
        assert line, f"it has ended with {self.process.wait()}"
        return [int(word) for word in line.split()]

    def tell(self, command):
        self.process.stdin.write(command + "\n")
        self.process.stdin.flush()

    def ask(self, command):
        self.tell(command)
        return self.answer()


@contextmanager
def target(*command, **options):
    """Checks at the end that the program exits with 0 when its input ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([str(word) for word in command], **pipes, **options) as process:
        try:
            yield Target(process)
            process.stdin.close()
            assert process.wait(60) == 0
        finally:
            process.kill()


class Attachment(Profile):
    """`messages` has the launcher's standard error once it has ended."""

    def __init__(self, path, launcher):
        super().__init__(path)
        self.launcher = launcher
        self.messages = launcher.stderr.readline()


@contextmanager
def attached(directory, pid, *arguments, status=0, ends_by_itself=False, wrapper=()):
    path = Path(directory) / "attached.tprof"
    command = [str(word) for word in (*wrapper, TRAPPROF, "-o", path, "-p", pid, *arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as launcher:
        try:
            attachment = Attachment(path, launcher)
            assert "attached to" in attachment.messages
            yield attachment
            if not ends_by_itself:
                launcher.send_signal(signal.SIGINT)
            attachment.messages += launcher.stderr.read()
            assert launcher.wait(60) == status, attachment.messages
        finally:
            launcher.kill()


def living_thread(pid):
    tasks = sorted(Path(f"/proc/{pid}/task").iterdir())
    return next(task for task in tasks if (task / "maps").read_text())


def code_of(pid, without=()):
    """A digest of each executable mapping that is not trapprof's, the vDSO included."""
    digests = {}
    task = living_thread(pid)
    with open(task / "mem", "rb", buffering=0) as memory:
        for line in (task / "maps").read_text().splitlines():
            span, permissions, _, _, _, *path = line.split()
            left_out = ("trapprof-image", "vsyscall", *without)
            if "x" in permissions and path and not any(name in path[0] for name in left_out):
                start, end = (int(address, 16) for address in span.split("-"))
                digests[line] = hashlib.sha1(os.pread(memory.fileno(), end - start, start)).digest()
    return {line.split()[-1]: digest for line, digest in digests.items()}


def descriptors_of(pid):
    return sorted(os.listdir(living_thread(pid) / "fd"))


def status_of(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))


def under(stacks, *names):
    """The sum of the stacks that have these frames, in this order."""
    wanted = set(names)
    return sum(
        value
        for stack, value in stacks.items()
        if [frame for frame in stack if frame in wanted] == list(names)
    )
