"""When memory, room or the right to patch runs out, the program runs on and the loss is stated."""

import re

import pytest
from harness import LIBRARY, Profile, build, need, record, run
from hazard import CFLAGS, Findings


def many_stacks(bits=64):
    return build("lifetime/fills_profile.c", *CFLAGS, bits=bits)


def run_traced(directory, call, command, variables, *more):
    """The result, and how often the program made that system call."""
    settings = [f"-E{name}={value}" for name, value in variables.items()]
    trace = [need("strace"), "-o", "trace", f"-etrace={call}", "-esignal=none", *settings, *more]
    done = run([*trace, *command], cwd=directory)
    return done, len(re.findall(rf"^{call}\(", (directory / "trace").read_text(), re.M))


@pytest.mark.parametrize(
    "call, bits, engine",
    [
        ("mmap", 64, "jump"),
        ("mmap", 64, "trap"),
        ("mmap2", 32, "auto"),
        ("mprotect", 64, "jump"),
        ("mprotect", 64, "trap"),
        ("mprotect", 64, "leapfrog"),
        ("mprotect", 32, "auto"),
        ("madvise", 64, "auto"),
    ],
)
def test_each_system_call_fails_in_turn(tmp_path, call, bits, engine):
    command = [many_stacks(bits), 8]
    path = tmp_path / "run.tprof"
    inert = {"LD_PRELOAD": LIBRARY[bits]}
    active = {**inert, "TRAPPROF_OPTIONS": f"--func=target --objects --engine={engine} -o {path}"}
    _, by_the_loader = run_traced(tmp_path, call, command, inert)
    _, in_all = run_traced(tmp_path, call, command, active)
    assert in_all > by_the_loader

    for nth in range(by_the_loader + 1, in_all + 1):
        path.unlink(missing_ok=True)
        failure = f"-einject={call}:error=ENOMEM:when={nth}"
        done, _ = run_traced(tmp_path, call, command, active, failure)
        assert done.stdout == "256\n", nth
        if done.stderr:
            assert re.fullmatch(r"trapprof: .*\n", done.stderr), nth
            continue
        findings = Findings(Profile(path))
        exact = findings.calls("target") == 256 and findings.calls("malloc") >= 100
        assert exact or findings.refused or findings.summary["warnings"], nth


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("limit", ["1M", "1100K", "2M"])
def test_profile_reaches_its_limit(tmp_path, bits, limit):
    profile = record(tmp_path, "--func=target", f"--max-size={limit}", many_stacks(bits), 17)
    assert profile.done.stdout == f"{2**17}\n"
    findings = Findings(profile)
    kept, dropped = findings.stack("caller;target"), findings.loss("dropped")
    assert kept > 0 and dropped > 0
    assert kept + dropped == findings.calls("target") == 2**17
