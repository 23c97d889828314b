"""--scan and --snapshot: what is lost, what is reachable, and what holds it."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, REPORT, TRAPPROF, build, need, record, run
from library_helpers import both_sizes, preloaded, warnings
from scanning import ALLOCATORS, every_allocator, flat, launched, memcheck, running

NODE = 40
LOST = {
    "lost_alone": 100 * NODE,
    "lost_list": 3 * NODE,
    "lost_cycle": 4 * NODE,
    "lost_behind_reused_chunk": 1000 * NODE,
    "lost_in_ended_thread": NODE,
}
REACHABLE = {
    "reachable_global": 2 * NODE,
    "reachable_thread_local": 2 * NODE,
    "reachable_reused": 1000 * NODE,
    **{f"reachable_{where}": NODE for where in ("stack", "mapping", "closed_mapping", "epoll")},
}
POOL = ["--alloc=pool_alloc", "--free=pool_free"]
PTRACE_SEIZE = 0x4206


def planted(figures):
    prefixes = ("lost_", "possible_", "reachable_")
    return {name: value for name, value in figures.items() if name.startswith(prefixes)}


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    return record(tmp_path_factory.mktemp("leaky"), "--scan", build("memory/leaks.c"))


@every_allocator
def test_each_block_gets_its_class(tmp_path, allocator, bits):
    program = build("memory/leaks.c", *ALLOCATORS[allocator], bits=bits)
    profile = record(tmp_path, "--scan", program)
    report = profile.json()
    lost = flat(profile, "lost")
    # tcmalloc itself drops its default MallocExtension when it registers its own.
    assert {name: size for name, size in lost.items() if "MallocExtension" not in name} == LOST
    assert report["scan"]["indirectly_lost"] == 5 * NODE
    assert planted(flat(profile, "reachable")) == REACHABLE
    possible = {"possible_interior": NODE, "possible_tagged": NODE}
    assert planted(flat(profile, "possibly_lost")) == possible
    assert sum(report["scan"].values()) == report["totals"]["live"]
    assert (report["series"], report["warnings"]) == ("malloc", [])


@pytest.mark.parametrize(
    "command",
    [
        ["sort", PROGRAMS / "real/job.pl"],
        ["ls", "-l", PROGRAMS / "real"],
        ["perl", "-e", "my %h = map { $_ => [$_] } 1..500"],
        ["git", "--version"],
        ["bash", "-c", "a=(1 2 3); echo ${a[1]}"],
        ["as", "-o", "/dev/null", "/dev/null"],
    ],
    ids=lambda command: command[0],
)
def test_lost_bytes_are_memchecks(tmp_path, command):
    need("valgrind")
    command = [need(command[0]), *command[1:]]
    scan = record(tmp_path, "--scan", *command).json()["scan"]
    ours = [scan["definitely_lost"], scan["indirectly_lost"]]
    assert ours == memcheck(command, cwd=tmp_path)


@pytest.mark.parametrize("offset, is_reachable", [(19, False), (20, True)])
def test_a_patch_set_declares_interior_pointers(tmp_path, offset, is_reachable):
    patches = tmp_path / "interior.patches"
    patches.write_text(f"heap malloc\ninterior {offset}\n")
    program = build("memory/leaks.c")
    profile = record(tmp_path, "--scan", "--objects", f"--patches={patches}", program)
    metric = "reachable" if is_reachable else "possibly_lost"
    assert flat(profile, metric)["possible_interior"] == NODE
    assert flat(profile, "lost") == LOST


def test_leaks_shows_lost_memory_first(leaky):
    text = leaky.report("--leaks")
    assert "definitely lost 43.1KiB in 1,103 blocks" in text
    assert text.index("lost_alone") < text.index("Reachable;") < text.index("reachable_reused")
    assert "lost 43.3KiB" in leaky.done.stderr
    assert f"--leaks {leaky.path}" in leaky.done.stderr


def test_budgets_and_suppressions_apply(leaky, tmp_path):
    assert "lost_alone" in leaky.report("--budget=lost=0", status=1)
    rules = tmp_path / "known.supp"
    rules.write_text("leak:lost_\n")
    assert "Within budget" in leaky.report("--budget=lost=0", f"--suppressions={rules}")
    assert leaky.json("--focus=lost_list")["scan"] == {
        "definitely_lost": NODE,
        "indirectly_lost": 2 * NODE,
        "possibly_lost": 0,
        "reachable": 0,
    }


def test_without_a_snapshot(tmp_path):
    profile = record(tmp_path, build("memory/leaks.c"))
    assert (profile.json()["scan"], profile.json()["rss"]) == (None, None)
    assert "Still live at the end" in profile.report("--leaks")
    for question in ("--holders", "--rss", "--budget=lost=0"):
        assert "record with --scan" in run([REPORT, question, profile.path], status=2).stderr
    refusal = run([TRAPPROF, "--snapshot", profile.path], status=125).stderr
    assert "has ended" in refusal


def test_a_forked_child_reports_only_its_own_blocks(tmp_path):
    profile = record(tmp_path, "--scan", build("memory/leaks.c"), "fork")
    assert flat(profile, "lost") == {**LOST, "lost_in_child": NODE}
    assert flat(profile, "reachable")["reachable_from_inherited"] == NODE


def test_the_leaks_of_merged_processes_add_up(tmp_path):
    profile = record(tmp_path, "--scan", build("memory/leaks.c"), "crowd")
    assert flat(profile, "lost") == {**LOST, "lost_in_child": 300 * NODE}


def test_a_process_in_a_pid_namespace_is_found(tmp_path):
    unshare = [need("unshare"), "--user", "--map-root-user", "--pid", "--fork"]
    profile = record(tmp_path, "--scan", *unshare, build("memory/leaks.c"))
    assert planted(flat(profile, "lost")) == LOST


@pytest.mark.parametrize("option", ["--every=3", "--start-at=keep_in_mappings", "--within=plant"])
def test_unrecorded_blocks_make_no_false_leak(tmp_path, option):
    profile = record(tmp_path, "--scan", option, build("memory/leaks.c"))
    assert flat(profile, "lost").keys() <= LOST.keys()
    assert "may miss leaks" in warnings(profile)


@pytest.mark.parametrize("launcher", [True, False])
def test_a_snapshot_needs_no_forethought(tmp_path, launcher):
    path = tmp_path / "run.tprof"
    command = [build("memory/leaks.c"), "wait"]
    variables = preloaded(64, TRAPPROF_OPTIONS=f"--objects -o {path}")
    with running(
        path,
        [TRAPPROF, "-o", path, *command] if launcher else command,
        env=None if launcher else {**os.environ, **variables},
    ) as profile:
        profile.snapshot()
        lost = flat(profile, "lost")
        assert lost.keys() <= LOST.keys()
        assert lost["lost_alone"] >= 90 * NODE
        assert "without --scan" in warnings(profile)


def test_scan_is_refused_without_the_launcher(tmp_path):
    variables = preloaded(64, TRAPPROF_OPTIONS="--scan")
    assert "need the trapprof command" in run(["true"], env=variables, cwd=tmp_path).stderr
    assert "--exec" in record(tmp_path, "--scan", "--exec", "true", status=125).done.stderr


@pytest.mark.parametrize(("how", "flags"), [("slack", ["-DASKS_USABLE_SIZE"]), ("fiber", [])])
def test_hidden_pointers_make_no_false_leak(tmp_path, how, flags):
    profile = record(tmp_path, "--scan", build("memory/no_leaks.c", *flags), how)
    assert profile.json()["totals"]["live"] >= 100
    assert flat(profile, "lost") == {}


@both_sizes
def test_threads_in_realloc_make_no_false_leak(tmp_path, bits):
    """bench/scan.py takes 200 of these snapshots."""
    with launched(tmp_path, "--scan", build("memory/no_leaks.c", bits=bits), "resize") as profile:
        for number in range(15):
            profile.snapshot(f"s{number}")
        for number in range(15):
            scan = profile.json(f"--at=s{number}")["scan"]
            assert scan["definitely_lost"] + scan["indirectly_lost"] == 0
            assert scan["reachable"] >= 3 * 1000 * 24
        assert profile.finish()[0] == "done\n"
        assert profile.process.returncode == 0


@both_sizes
@pytest.mark.parametrize("source", ["malloc", "mmap", "static", "fixed"])
def test_a_pool_needs_no_annotation(tmp_path, source, bits):
    profile = record(tmp_path, "--scan", *POOL, build("memory/slabs.c", bits=bits), source)
    assert flat(profile, "lost") == {"lost_object": 31 * 48}
    assert flat(profile, "reachable") == {
        "reachable_object": 151 * 48,
        "reachable_from_header": 48,
    }
    assert flat(profile, "lost", "--heap=malloc") == {"payload": 77}


@both_sizes
def test_holders_retain_what_would_be_lost_without_them(tmp_path, bits):
    profile = record(tmp_path, "--scan", build("memory/holders.c", bits=bits))
    table = ("global sessions", "table_new")
    top = ("global diamond", "diamond_top")
    assert profile.folded("--metric=retained") == {
        table: 4000,
        (*table, "add_session"): 1000 * 32,
        (*table, "add_session", "make_value"): 1000 * 64,
        top: 1000,
        (*top, "diamond_side"): 2 * 2000,
        (*top, "diamond_bottom"): 30000,
        ("global ring", "ring_link"): 10 * 500,
        ("[shared]", "global second_owner, and others", "common"): 7000,
        ("stack of the main thread", "scratch"): 9000,
    }
    rows = [line.split(None, 4) for line in profile.report("--holders").splitlines()]
    assert ["97.7KiB", "64.1%", "3.91KiB", "1", "global sessions -> table_new"] in rows
    assert profile.json("--holders", "--focus=ring")["totals"]["retained"] == 5000


def descendants(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in children}


def test_the_program_ends_normally_without_its_scanner(tmp_path):
    with launched(tmp_path, "--scan", build("memory/no_leaks.c"), "resize") as profile:
        os.kill(descendants(profile.process.pid)["tprof-names"], signal.SIGKILL)
        assert profile.finish()[0] == "done\n"
    assert "scanner was no longer there" in warnings(profile)
    assert profile.json()["complete"]
    profile.report("--budget=lost=0", status=2)


def kill_tracer(pid, request):
    """Kills whoever traces the process before the request ends, and says whether anyone did."""
    while request.poll() is None:
        status = Path(f"/proc/{pid}/status").read_text()
        tracer = int(status.split("TracerPid:")[1].split()[0])
        if tracer:
            with contextlib.suppress(ProcessLookupError):
                os.kill(tracer, signal.SIGKILL)
            return True
    return False


def test_a_scanner_that_dies_lets_the_program_go_on(tmp_path):
    with launched(tmp_path, "--scan", build("memory/no_leaks.c"), "resize") as profile:
        pid = descendants(profile.process.pid)["no_leaks"]
        command = [TRAPPROF, "--snapshot", profile.path]
        for _ in range(200):
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as request:
                if kill_tracer(pid, request) and request.wait() != 0:
                    assert "scanner was killed" in request.stderr.read()
                    break
        else:
            pytest.fail("no scanner was caught at work")
        assert profile.finish()[0] == "done\n"
        assert profile.process.returncode == 0
    assert profile.json()["scan"]["definitely_lost"] == 0


def test_a_refusal_of_ptrace_is_reported(tmp_path):
    program = shutil.copy(build("memory/leaks.c"), tmp_path)
    with launched(tmp_path, "--scan", program, "wait") as profile:
        pid = descendants(profile.process.pid)["leaks"]
        assert ctypes.CDLL(None).ptrace(PTRACE_SEIZE, pid, None, None) == 0
        assert "tracing" in profile.snapshot(status=125).stderr
        profile.process.stdin.close()
        profile.process.stdin = None
        assert os.waitpid(pid, 0)[1] == 0
        profile.process.communicate()
        assert profile.process.returncode == 0
    assert f"no snapshot of leaks (pid {pid})" in warnings(profile)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_detach_finds_the_leak_of_a_program_that_was_never_restarted(tmp_path, allocator):
    path = tmp_path / "run.tprof"
    with running(path, [build("memory/service.c", *ALLOCATORS[allocator])]) as profile:
        command = [TRAPPROF, "-p", str(profile.process.pid), "--scan", "-o", path]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as launcher:
            assert "attached" in launcher.stderr.readline()
            profile.next_stage()
            launcher.send_signal(signal.SIGINT)
            assert "--leaks" in launcher.stderr.read()
        profile.next_stage()
    lost = flat(profile, "lost")
    assert lost.keys() == {"lost_reply", "lost_buffer"}
    # Old memory is searched whole, and what was freed there before the attach may name a new block.
    assert 19 * 20000 <= lost["lost_buffer"] <= 20 * 20000
    assert 990 * 64 <= lost["lost_reply"] <= 1000 * 64
    assert flat(profile, "reachable")["reachable_value"] == 1000 * 32
    assert "may miss leaks" in warnings(profile)
