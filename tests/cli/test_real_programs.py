"""Real programs behave under trapprof as they do bare, and their counts agree with heaptrack's."""

import functools
import random
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import PROGRAMS, TRAPPROF, WORKLOADS, Profile, build, compile_once, need, record, run
from hazard import Findings

REAL = PROGRAMS / "real"
UNHARMED = ["--func=*@libc --no-stacks", "--objects --check-stacks", "--objects --engine=trap"]
EVERY_CALL = ["--calls", "--calls --time"]


def cc1plus():
    return run([need("g++"), "-print-prog-name=cc1plus"]).stdout.strip()


def shuffled_lines():
    """Enough of them that sort starts threads."""
    lines = [f"{number}\n" for number in range(140000)]
    random.Random(1).shuffle(lines)
    return "".join(lines)


COMMANDS = {
    "bash": lambda: [need("bash"), REAL / "job.bash"],
    "git": lambda: ["env", f"PATH={Path(need('git')).parent}:/bin", "sh", REAL / "job.git.sh"],
    "perl": lambda: [need("perl"), REAL / "job.pl"],
    "python3": lambda: [need("python3"), REAL / "job.py"],
    "ruby": lambda: [need("ruby"), "--disable-gems", REAL / "job.rb"],
    "node": lambda: [need("node"), REAL / "job.js"],
    "sort": lambda: [need("sort"), "--parallel=2", "-S64M", "-n"],
    "xz": lambda: [need("xz"), "-T2", "-1", "--block-size=100000"],
    "cc1plus": lambda: [cc1plus(), "-quiet", "-O2", REAL / "small.cc", "-o", "-"],
    "exceptions": lambda: [build("real/exceptions.cc", "-O1")],
}
INTERPRETERS = ["bash", "git", "perl", "python3", "ruby", "node"]
CASES = [
    *((name, options) for name in [*INTERPRETERS, "sort", "xz"] for options in UNHARMED),
    *((name, options) for name in [*INTERPRETERS, "cc1plus", "exceptions"] for options in EVERY_CALL),
    ("ruby", "--runtime=none --calls=libruby* --time"),
    ("cc1plus", "--objects --check-stacks"),
    ("bash", "--func=*@libc --time"),
    ("bash", "--objects --engine=leapfrog"),
    ("python3", "--func=*@libc --time"),
    ("exceptions", "--calls --calls=libstdc++ --calls=libgcc_s --time"),
]


def input_of(name):
    return shuffled_lines() if name in ("sort", "xz") else ""


@functools.cache
def run_bare(name):
    with tempfile.TemporaryDirectory() as directory:
        done = run(COMMANDS[name](), status=None, input=input_of(name), cwd=directory)
    assert done.stdout and not done.stderr
    return done


def check_something_was_recorded(profile):
    findings = Findings(profile)
    assert findings.calls("*") > 20
    findings.check_walks_agree()
    return findings


@pytest.mark.parametrize("name, options", CASES)
def test_behaves_as_it_does_bare(tmp_path, name, options):
    bare = run_bare(name)
    arguments = ["--quiet", *shlex.split(options), *COMMANDS[name]()]
    # Debian's node is a few functions around a library.
    if name == "node" and options in EVERY_CALL and "libnode" in run(["ldd", need("node")]).stdout:
        arguments.insert(0, "--calls=libnode")
    profile = record(tmp_path, *arguments, status=bare.returncode, input=input_of(name))
    assert profile.done.stderr == ""
    assert profile.done.stdout == bare.stdout
    assert check_something_was_recorded(profile).loss("dropped") == 0


@pytest.mark.parametrize("options", ["--func=malloc --within=", "--alloc="])
def test_v8_keeps_the_return_addresses_that_it_reads(tmp_path, options):
    libraries = run(["ldd", need("node")]).stdout
    functions = "v8::internal::Runtime_*" + ("@libnode" if "libnode" in libraries else "")
    profile = record(tmp_path, "--quiet", *(options + functions).split(), *COMMANDS["node"]())
    assert profile.done.stdout == run_bare("node").stdout
    assert any("generated code called" in text for text in profile.json()["warnings"])


def load_redis(directory, *launcher):
    """Runs a server through a bounded load and a background save. Returns what it then holds."""
    settings = "--port 0 --unixsocket socket --enable-debug-command yes --logfile log".split()
    client = [need("redis-cli"), "-s", "socket"]
    load = [need("redis-benchmark"), "-s", "socket", "-n", "1000", "-c", "8", "-P", "4", "-q"]

    def ask(*words):
        return run([*client, *words], status=None, cwd=directory).stdout

    def wait_for(text, *question):
        deadline = time.monotonic() + 120
        while text not in ask(*question):
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)

    with subprocess.Popen([*launcher, need("redis-server"), *settings], cwd=directory) as server:
        try:
            wait_for("PONG", "ping")
            run([*load, "-t", "incr,lpush,sadd,hset,lrange_100"], cwd=directory)
            ask("bgsave")
            wait_for("rdb_bgsave_in_progress:0", "info", "persistence")
            assert "rdb_last_bgsave_status:ok" in ask("info", "persistence")
            held = ask("get", "counter:__rand_int__"), ask("llen", "mylist"), ask("dbsize")
            ask("flushall", "async")
            ask("shutdown", "nosave")
            assert server.wait(120) == 0
        finally:
            server.terminate()
    return held


@pytest.mark.parametrize("options", UNHARMED)
def test_loaded_redis(tmp_path, options):
    for name in ("bare", "profiled"):
        (tmp_path / name).mkdir()
    profile = Profile(tmp_path / "run.tprof")
    launcher = [TRAPPROF, "--quiet", "-o", profile.path, *shlex.split(options)]
    assert load_redis(tmp_path / "profiled", *launcher) == load_redis(tmp_path / "bare")
    assert check_something_was_recorded(profile).loss("dropped") == 0


@pytest.fixture(scope="module")
def go_program(tmp_path_factory):
    directory = tmp_path_factory.mktemp("go")
    env = {"CGO_ENABLED": 1, "GOCACHE": directory / "cache", "GOPROXY": "off", "GOFLAGS": ""}
    source = REAL / "cgo.go"
    # Without its build id, so that the other marks of Go code must serve.
    return compile_once([need("go"), "build", "-ldflags=-buildid="], [source], [source], "cgo", env=env, cwd=directory)


@pytest.mark.parametrize("options", [*UNHARMED, *EVERY_CALL, "--func=from_go --time", "--cpu"])
def test_go_runs_unharmed_or_is_refused(tmp_path, go_program, options):
    profile = record(tmp_path, "--quiet", *shlex.split(options), go_program)
    assert profile.done.stdout == run([go_program]).stdout
    findings = Findings(profile)
    if "--objects" in options and "malloc" not in findings.refused:
        assert findings.stack("from_go;malloc") == 100
    if "from_go" in options:
        assert findings.calls("from_go") == 100


def workload(name, percent):
    """The command for that much of a benchmark's job, and how to run it. cc1plus's stays whole."""
    if name == "lua":
        return [need("lua5.4"), WORKLOADS / "tables.lua", 40 * percent // 100 or 1], {}
    if name == "sqlite":
        script = (WORKLOADS / "rows.sql").read_text().replace("400000", str(4000 * percent))
        return [need("sqlite3"), ":memory:"], {"input": script}
    if name == "python":
        env = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": 0}
        script = (WORKLOADS / "objects.py").read_text().replace("20000", str(200 * percent))
        return [need("python3"), "-c", script], {"env": env}
    triple = run([need("g++"), "-print-multiarch"]).stdout.strip()
    flags = ["-quiet", "-imultiarch", triple, "-D_GNU_SOURCE", "-O1", "-frandom-seed=1"]
    return [cc1plus(), *flags, WORKLOADS / "unit.cc", "-o", "-"], {}


@pytest.mark.parametrize("name", ["lua", "sqlite", "python", "cc1plus"])
def test_allocations_agree_with_heaptrack(tmp_path, name):
    command, how = workload(name, percent=20)
    # Raw, since heaptrack's interpreter can run out of memory on cc1plus. A "+" is an allocation.
    peer = run([need("heaptrack"), "--raw", "-o", "peer", *command], cwd=tmp_path, **how)
    (raw,) = tmp_path.glob("peer.raw.*")
    unpack = need("zstd" if raw.suffix == ".zst" else "gzip")
    theirs = int(run(["sh", "-c", '"$0" -dc "$1" | grep -ac "^+ "', unpack, raw]).stdout)

    profile = record(tmp_path, "--quiet", "--objects", *command, **how)

    assert profile.done.stdout and profile.done.stdout in peer.stdout
    findings = check_something_was_recorded(profile)
    assert findings.summary["losses"]["dropped"] == 0
    assert findings.total("count") == pytest.approx(theirs, rel=0.0005)


@pytest.mark.parametrize("name", ["lua", "sqlite", "python"])
def test_both_walks_agree_on_a_shortened_workload(tmp_path, name):
    """The plain walk would take minutes over the whole of them."""
    command, how = workload(name, percent=2 if name == "sqlite" else 1)
    profile = record(tmp_path, "--quiet", "--objects", "--check-stacks", *command, **how)
    assert check_something_was_recorded(profile).total("count") > 10000
