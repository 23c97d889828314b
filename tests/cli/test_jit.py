"""Generated code gets its names from /tmp/perf-PID.map: node's, the JVM's, and made-up ones."""

import os
from pathlib import Path

import pytest

from harness import LIBRARY, PROGRAMS, Profile, build, need, record, run

JIT = PROGRAMS / "jit"
CPU = ["--cpu", "--frequency=1000"]
UNNAMED = "[generated code]"


def map_of(pid):
    return Path(f"/tmp/perf-{int(pid)}.map")


def forget_maps(profile):
    """From here on, names can come only from the profile."""
    for pid in profile.done.stdout.split():
        map_of(pid).unlink()
    return profile


def hinted_flags(profile, program):
    return profile.done.stderr.split(f"run {program} with ")[1].splitlines()[0].split()


def callers(profile):
    return {stack[-2]: count for stack, count in profile.folded().items()}


def test_node_with_the_flags_that_the_summary_gives(tmp_path):
    flags = hinted_flags(record(tmp_path, *CPU, need("node"), JIT / "shop.js"), "node")
    profile = forget_maps(record(tmp_path, *CPU, need("node"), *flags, JIT / "shop.js"))

    assert "hint" not in profile.done.stderr
    functions = {each["name"]: each for each in profile.json()["functions"]}
    assert functions["day"]["file"] == str(JIT / "shop.js")
    # V8 may inline any function into its caller, so only the outermost is sure to be there.
    assert (
        functions["day"]["cum"] > 0.9 * profile.json("--focus=^(day|price)$")["totals"]["samples"]
    )
    assert functions["day"]["cum"] > 10 * functions.get(UNNAMED, {"flat": 0})["flat"]


def test_the_jvm_with_the_flags_that_the_summary_gives(tmp_path):
    run([need("javac"), "-J-XX:TieredStopAtLevel=1", "-d", tmp_path, JIT / "Shop.java"])
    flags = hinted_flags(record(tmp_path, *CPU, need("java"), "Shop"), "java")
    profile = forget_maps(record(tmp_path, *CPU, need("java"), *flags, "Shop"))

    stacks = profile.folded(r"--focus=long Shop\.")
    whole = [count for stack, count in stacks.items() if {"JavaMain", "Interpreter"} <= set(stack)]
    assert sum(whole) > 0.9 * sum(stacks.values()) > 100
    assert "hint" not in profile.done.stderr


@pytest.mark.parametrize("bits", [64, 32])
def test_rows_in_the_forms_that_jits_write(tmp_path, bits):
    rows = [
        "0x@0 0x0010 void Shop.open(int, int)\r\n",
        "\nnot a row\n@1 0 empty\n",
        "@1 10 JS:~get total file:///my app/shop.js:3:14\n",
        "@1\t8\tJS:*get total file:///my app/shop.js:3:14\n",
        "@2 10 old\n@2 8 \x1b[0mnew\n",
        "@0 40 still being writ",
    ]
    program = build("jit/writes_map.c", bits=bits)
    profile = forget_maps(record(tmp_path, "--func=target", program, input="".join(rows)))

    names = {count: name for name, count in callers(profile).items()}
    assert (names[1], names[2]) == ("void Shop.open(int, int)", "get total")
    assert names[3].endswith("new [or earlier code]")
    assert "\x1b" not in names[3]
    assert "get total /my app/shop.js:3" in profile.report("--lines")
    assert profile.json("--focus=generated code")["totals"]["count"] == 6


def test_each_process_has_its_own_map(tmp_path):
    """Without address randomisation, both have their code at one place."""
    program = build("jit/writes_map.c")
    script = f"echo @0 30 first | {program}; echo @0 30 second | {program}"
    profile = record(tmp_path, "--func=target", need("setarch"), "-R", "sh", "-c", script)

    assert callers(forget_maps(profile)) == {"first": 6, "second": 6}


@pytest.mark.parametrize("fault", ["none", "link", "pipe", "older", "newer", "user"])
def test_a_map_that_is_not_the_processs_own_is_refused(tmp_path, fault):
    if fault == "user" and os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    path = tmp_path / "run.tprof"
    env = {"LD_PRELOAD": LIBRARY[64], "TRAPPROF_OPTIONS": f"--func=target --output={path}"}
    done = run([build("jit/writes_map.c")], env=env, input="@0 30 named\n")
    profile, written = Profile(path, done), map_of(done.stdout)
    if fault in ("link", "pipe"):
        (tmp_path / "map").write_bytes(written.read_bytes())
        written.unlink()
        written.symlink_to(tmp_path / "map") if fault == "link" else os.mkfifo(written)
    elif fault in ("older", "newer"):
        os.utime(written, (0, written.stat().st_mtime + (3600 if fault == "newer" else -3600)))
    elif fault == "user":
        os.chown(written, 65534, -1)
    warnings = profile.json()["warnings"]
    profile.report("--symbolize")

    assert callers(forget_maps(profile)) == {"named" if fault == "none" else UNNAMED: 6}
    assert [str(written) in warning for warning in warnings] == [True] * (fault != "none")
