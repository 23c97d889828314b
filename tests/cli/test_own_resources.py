"""The library takes none of the program's descriptors, and overruns none of its stacks."""

import re
import subprocess

import pytest

from harness import REPORT, ROOT, TRAPPROF, Profile, build, need, record, run
from hazard import CFLAGS
from library_helpers import both_sizes, hits, preloaded
from test_launcher_signals import wait_until


def files_opened_beside_threads(directory, command, env):
    """strace follows the program's threads, but not one with descriptors of its own."""
    settings = [f"--env={key}={value}" for key, value in env.items()]
    strace = [need("strace"), "-f", "-o", "trace", "--trace=%file", *settings]
    run([*strace, *command], cwd=directory)
    calls = (directory / "trace").read_text().split("threads begin")[1]
    return re.findall(r'open\w*\([^"]*"([^"]*)"', calls)


@both_sizes
def test_no_file_is_opened_beside_the_programs_threads(tmp_path, bits):
    plugin = build("lifetime/early_library.c", "-shared", "-fPIC", bits=bits, name="libearly.so")
    command = [build("lifetime/needs_files.c", *CFLAGS, bits=bits), plugin]
    (tmp_path / "patches.txt").write_text("func target\n")
    options = "-o first.tprof --objects --cpu --func=target --func=mark*"
    opened = files_opened_beside_threads(
        tmp_path, command, preloaded(bits, TRAPPROF_OPTIONS=options)
    )
    assert opened == files_opened_beside_threads(tmp_path, command, {}) == [str(plugin)]
    assert hits(Profile(tmp_path / "first.tprof"), "target") == 1024
    assert hits(Profile(tmp_path / "second.tprof"), "target") == 100


@pytest.mark.parametrize("arguments", [[], ["alone"]])
def test_timeline_follows_the_resident_size(tmp_path, arguments):
    def last_size():
        done = run([REPORT, "--timeline", tmp_path / "run.tprof"], status=None)
        # The columns are: until, allocs/s, bytes/s, RSS.
        rows = re.findall(r"(?m)^ *[\d.]+\w+ +\d+ +[\d.]+\w+ +([\d.]+)MiB", done.stdout)
        return float(rows[-1]) if rows else 0

    command = [TRAPPROF, "-q", "-o", "run.tprof", build("lifetime/rss_falls.c"), *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, bufsize=0) as launcher:
        wait_until(lambda: last_size() >= 64)
        launcher.stdin.write(b"\n")
        wait_until(lambda: 0 < last_size() < 32)
        launcher.stdin.write(b"\n")
    assert launcher.returncode == 0


@both_sizes
@pytest.mark.parametrize(
    "how, options",
    [
        ("unused_stack", "--cpu --wall"),
        ("unused_stack", "--func=mark --engine=trap"),
        ("used_stack", "--cpu --wall"),
        ("fiber", "--cpu --wall"),
    ],
)
def test_handlers_overrun_no_stack(tmp_path, bits, how, options):
    program = build("sampling/small_stacks.c", "-Wl,-z,now", bits=bits)
    run([program, how])
    rate = ["--frequency=2000"] * ("--cpu" in options)
    profile = record(tmp_path, "-q", *options.split(), *rate, program, how)
    assert hits(profile, "wall" if rate else "mark") > 0


@pytest.mark.parametrize("view", ["--top", "--leaks", "--html", "--pprof"])
def test_tools_work_in_little_address_space(tmp_path, view):
    if b"__asan" in TRAPPROF.read_bytes():
        pytest.skip("a sanitizer needs terabytes of address space")
    limited = [need("prlimit"), f"--as={48 << 20}"]
    program = build(ROOT / "examples" / "pool.c")
    done = run(
        [*limited, TRAPPROF, "-o", "run.tprof", "--alloc=pool_alloc", "--free=pool_free", program],
        cwd=tmp_path,
    )
    assert "warning" not in done.stderr and "trapprof-report" in done.stderr
    run([*limited, REPORT, view, "-o", "out", "run.tprof"], cwd=tmp_path)
    assert (tmp_path / "out").stat().st_size > 100


def test_running_profile_is_read_in_little_address_space(tmp_path):
    if b"__asan" in TRAPPROF.read_bytes():
        pytest.skip("a sanitizer needs terabytes of address space")
    report = f"env -i {need('prlimit')} --as={48 << 20} {REPORT} --top run.tprof"
    assert "malloc" in record(tmp_path, "-q", "sh", "-c", report).done.stdout
