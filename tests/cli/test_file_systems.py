"""Profiles on overlayfs and tmpfs, mounted in a private namespace, and where locks fail."""

import json
import shlex

import pytest

from harness import LIBRARY, REPORT, TRAPPROF, build, need, run
from hazard import CFLAGS
from library_helpers import both_sizes
from test_launcher_signals import launched, read_line
from test_services import in_namespaces

MOUNTS = {
    "overlay": "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay top",
    "tmpfs": "mount -t tmpfs tmpfs top",
}
each_file_system = pytest.mark.parametrize("mount", MOUNTS.values(), ids=MOUNTS)


def run_on(mount, directory, script):
    """The lines that a script prints in a fresh file system. `report` prints one of JSON."""
    for name in "lower", "upper", "work", "top":
        (directory / name).mkdir()
    shell = [*in_namespaces("--mount"), "sh", "-ec"]
    if run([*shell, mount], cwd=directory, status=None).returncode != 0:
        pytest.skip("this system does not let a user namespace mount that")
    report = f"report() {{ {shlex.quote(str(REPORT))} --json run.tprof | tr -d '\\n'; echo; }}"
    done = run([*shell, f"{mount}; cd top; {report}; {script}"], cwd=directory)
    return [json.loads(line) for line in done.stdout.splitlines()]


def preloading(bits, options):
    return shlex.join(["env", f"LD_PRELOAD={LIBRARY[bits]}", f"TRAPPROF_OPTIONS={options}"])


@both_sizes
@each_file_system
def test_only_the_last_process_trims(tmp_path, mount, bits):
    server = build("lifetime/forks_jobs.c", *CFLAGS, bits=bits)
    start = preloading(bits, "-o run.tprof --func=target")
    calls, report, size = run_on(mount, tmp_path, f"{start} {server}; report; wc -c <run.tprof")
    assert (report["totals"]["count"], report["warnings"]) == (calls, [])
    assert size < 16 << 20


@each_file_system
@pytest.mark.parametrize("is_launched", [True, False])
def test_running_is_told_from_killed(tmp_path, mount, is_launched):
    start = f"{TRAPPROF} -q -o run.tprof" if is_launched else preloading(64, "-o run.tprof")
    script = f"""
        mkfifo ready never
        {start} sh -c 'exec 3<>never; (echo >ready; read line <&3) & echo $! >pid'
        cat ready >/dev/null; report
        kill -KILL $(cat pid)
        while grep -qs run.tprof /proc/$(cat pid)/maps; do sleep 0.01; done; report
    """
    running, ended = (" ".join(report["warnings"]) for report in run_on(mount, tmp_path, script))
    assert "in progress" in running and "killed" not in running
    assert "in progress" not in ended


@both_sizes
def test_full_file_system_costs_only_stacks(tmp_path, bits):
    server = build("lifetime/many_stacks.c", bits=bits)
    script = f"{TRAPPROF} -q -o run.tprof --func=mark {server} 15 2>/dev/null; report"
    calls, report = run_on(f"{MOUNTS['tmpfs']} -o size=256k", tmp_path, script)
    assert report["probes"][0]["hits"] == calls and report["losses"]["dropped"] > 0


def test_a_hole_is_read_on_a_full_file_system(tmp_path):
    """The header's cursor, at byte 24, is moved past a claim for which there was no room."""
    server = build("lifetime/many_stacks.c")
    script = f"""
        {TRAPPROF} -q -o run.tprof --func=mark {server} 3; truncate -s 1M run.tprof
        printf '\\0\\0\\20' | dd of=run.tprof bs=1 seek=24 conv=notrunc status=none
        cat /dev/zero >filler || report
    """
    calls, report = run_on(f"{MOUNTS['tmpfs']} -o size=256k", tmp_path, script)
    assert report["probes"][0]["hits"] == calls


@pytest.mark.parametrize(
    "failure, said",
    [("error=EBADF:when=1", "in progress"), ("error=ENOLCK", "may still be running")],
    ids=["as on NFS", "no locks"],
)
def test_refused_lock_is_not_taken_for_no_writers(tmp_path, failure, said):
    with launched(tmp_path, "-q", "sh", "-c", "echo; read line") as launcher:
        read_line(launcher.stdout)
        strace = [need("strace"), "-o", "trace", f"--inject=flock:{failure}"]
        env = {"ASAN_OPTIONS": "detect_leaks=0"}
        done = run([*strace, REPORT, "--json", "run.tprof"], cwd=tmp_path, env=env)
    assert said in " ".join(json.loads(done.stdout)["warnings"])
