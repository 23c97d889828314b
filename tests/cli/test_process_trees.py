"""One profile holds a whole tree of processes, with or without the launcher, however they end."""

import os
import random
import signal
import struct
import subprocess
import time

import pytest
from harness import ENGINES, LIBRARY, Profile, build, need, record, run
from hazard import CFLAGS, Findings, Hazard, split_errors

launched_or_preloaded = pytest.mark.parametrize("launched", [True, False], ids=["launcher", "env"])


def preloading(options):
    return {"LD_PRELOAD": LIBRARY[64], "TRAPPROF_OPTIONS": options}


def record_target(directory, launched, *command, engine="auto", **more):
    options = ["--func=target", f"--engine={engine}"]
    if launched:
        return record(directory, "--quiet", *options, *command, **more)
    done = run(command, env=preloading(" ".join(options)), cwd=directory, **more)
    (path,) = directory.rglob("*.tprof")
    return Profile(path, done)


def counted(bits=64):
    return build("lifetime/counted.c", *CFLAGS, bits=bits)


@launched_or_preloaded
@pytest.mark.parametrize("engine", ENGINES)
def test_pipeline(tmp_path, launched, engine):
    script = f"echo through | {counted()} 1 | {counted()} 20 | (cd / && {counted()} 300)"
    profile = record_target(tmp_path, launched, "sh", "-c", script, engine=engine)
    assert (profile.done.stdout, profile.done.stderr) == ("through\n", "")
    assert Findings(profile).stack("main;caller;target") == 321


@launched_or_preloaded
@pytest.mark.parametrize("engine", ENGINES)
def test_parallel_make(tmp_path, launched, engine):
    jobs = range(1, 13)
    names = " ".join(map(str, jobs))
    (tmp_path / "Makefile").write_text(f"all: {names}\n{names}:\n\t@{counted()} $@ </dev/null\n")
    profile = record_target(tmp_path, launched, need("make"), "-sj4", engine=engine)
    assert Findings(profile).stack("main;caller;target") == sum(jobs)


@pytest.mark.parametrize("engine", ENGINES)
def test_both_sizes_write_at_once(tmp_path, engine):
    script = " | ".join(f"{counted(bits)} {bits * 10}" for bits in (32, 64, 32, 64))
    profile = record_target(tmp_path, True, "sh", "-c", script, engine=engine)
    assert profile.done.stderr == ""
    assert Findings(profile).stack("main;caller;target") == 1920


@pytest.mark.parametrize(
    "name",
    ["vfork", "exec_chain", "fork_without_handlers", "exit_handlers", "exec_cleared_environment"],
)
@pytest.mark.parametrize("engine", ["jump", "trap"])
def test_hazard_without_the_launcher(tmp_path, name, engine):
    hazard = Hazard(f"processes/{name}")
    profile = record_target(tmp_path, False, *hazard.prepare(), engine=engine)
    expected, errors = split_errors(profile.done.stderr)
    assert errors == []
    findings = Findings(profile)
    findings.check(expected)
    findings.check_warnings(hazard)


@launched_or_preloaded
def test_daemon_outlives_its_starter(tmp_path, launched):
    for name in ("go", "done"):
        os.mkfifo(tmp_path / name)
    profile = record_target(tmp_path, launched, build("lifetime/daemon.c", *CFLAGS))
    so_far = Findings(profile)
    assert (so_far.calls("target"), so_far.summary["complete"]) == (100, False)

    run(["sh", "-c", ": >go; cat done"], cwd=tmp_path, timeout=60)

    findings = Findings(profile)
    assert findings.stack("main;*caller;target") == 100 + 2**14
    assert findings.loss("dropped") == 0


def test_ten_thousand_threads_cause_no_growth(tmp_path):
    command = Hazard("threads/short_lived").prepare()
    sizes, memory = [], []
    for threads in (1000, 10000):
        profile = record(tmp_path, "--func=target", "--objects", *command, threads)
        assert Findings(profile).stack("worker;caller;target") == threads
        sizes.append(profile.path.stat().st_size)
        memory.append(int(profile.done.stdout) * 1024)
    # As little as 64 bytes a thread would show.
    assert sizes[1] - sizes[0] < 9000 * 64
    assert memory[1] - memory[0] < 9000 * 64


def kill_after(command, seconds, **options):
    """Kills the program and its children, that long after it says that it has started."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **options) as busy:
        try:
            assert busy.stdout.read(1) == b"!"
            time.sleep(seconds)
        finally:
            os.killpg(busy.pid, signal.SIGKILL)
        # The pipe ends when the last of them has.
        assert busy.stdout.read() == b""
    assert busy.returncode == -signal.SIGKILL


@pytest.mark.parametrize("engine, kills", [("jump", 150), ("trap", 50)])
def test_killed_at_random_moments(tmp_path, engine, kills):
    program = build("lifetime/busy.c", *CFLAGS)
    env = preloading(f"--func=target --objects --engine={engine} -o killed.tprof")
    moments = random.Random(kills)
    for _ in range(kills):
        (tmp_path / "count").write_bytes(bytes(8))
        kill_after([program], moments.uniform(0, 0.02), env=env, cwd=tmp_path)
        (calls,) = struct.unpack("q", (tmp_path / "count").read_bytes())
        findings = Findings(Profile(tmp_path / "killed.tprof"))
        # Each of four threads may have died between our count and its own.
        assert calls <= findings.calls("target") <= calls + 4
        assert not findings.summary["complete"]
