"""trapprof -p: the process goes on as if nothing had happened, and is left as it was."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from attach_helpers import (
    attached,
    code_of,
    descriptors_of,
    status_of,
    target,
    under,
    wait_until,
)
from harness import TRAPPROF, Profile, build, need, run

both_sizes = pytest.mark.parametrize("bits", [64, 32])
ROUNDS = 1000


def service(bits=64):
    return build("attach/service.c", bits=bits)


def cycle(directory, pid, *arguments, **options):
    path = directory / "cycle.tprof"
    command = [TRAPPROF, "-o", path, "-p", pid, "--duration=1ms", *arguments]
    return Profile(path, run(command, **options))


def refusal(directory, pid, *arguments):
    profile = cycle(directory, pid, *arguments, status=125)
    assert not profile.path.exists()
    return profile.done.stderr


def leaves(profile):
    return under(profile.folded("--metric=count"), "leaf")


def need_root():
    if os.geteuid() != 0:
        pytest.skip("only root can do this")


@both_sizes
def test_calls_are_counted_and_timed_and_the_code_is_restored(tmp_path, bits):
    with target(service(bits)) as program:
        program.ask("work")
        before = code_of(program.pid), descriptors_of(program.pid)
        for options in ["--func=leaf", "--time"], ["--calls"], ["--func=leaf", "--no-stacks"]:
            with attached(tmp_path, program.pid, *options) as profile:
                assert code_of(program.pid) != before[0]
                program.ask("work")
            program.ask("work")
            assert sum(n for s, n in profile.folded().items() if s[-1] == "leaf") == 4 * ROUNDS
            assert "its code is restored" in profile.messages
            assert (code_of(program.pid), descriptors_of(program.pid)) == before


def test_a_users_allocator_is_a_heap_since_attach(tmp_path):
    with (
        target(service()) as program,
        attached(tmp_path, program.pid, "--alloc=leaf", "--free=free") as profile,
    ):
        program.ask("work-here")
        assert sum(profile.folded("--metric=count").values()) == ROUNDS
    assert sum(profile.folded("--metric=bytes").values()) == 100 * ROUNDS + ROUNDS // 2
    assert "since attach" in profile.report("--top") and "since attach" in profile.messages
    assert profile.json()["since_attach"]


def test_cpu_is_sampled_and_no_timer_is_left(tmp_path):
    with target(service()) as program:
        caught = status_of(program.pid, "SigCgt")
        with attached(tmp_path, program.pid, "--cpu", "--frequency=1000") as profile:
            wait_until(lambda: program.ask("work") and under(profile.folded(), "work"), "a sample")
        assert Path(f"/proc/{program.pid}/timers").read_text() == ""
        assert status_of(program.pid, "SigCgt") == caught


def test_list_changes_no_code(tmp_path):
    with target(service()) as program:
        before = code_of(program.pid)
        assert "leaf" in run([TRAPPROF, "--list", "--func=leaf", "-p", program.pid]).stdout
        assert code_of(program.pid) == before
        cycle(tmp_path, program.pid)


@both_sizes
def test_cycles_against_churn_leave_nothing_behind(tmp_path, bits):
    """bench/attach.py does 200 of these."""
    with target(build("attach/churn.c", bits=bits)) as program:
        before = code_of(program.pid, without=["libm"])
        for number in range(12):
            cycle(
                tmp_path,
                program.pid,
                "-q",
                *(["--func=floor", "--objects", "--time"] * (number % 2)),
                status=None,
            )
        assert code_of(program.pid, without=["libm"]) == before
        wait_until(lambda: descriptors_of(program.pid) == ["0", "1", "2"], "no descriptor")
        assert sum(cycle(tmp_path, program.pid, "--duration=200ms").folded().values()) > 0


@pytest.mark.parametrize(("bits", "kind"), [(64, 0), (64, 3), (64, 6), (32, 1), (32, 4), (32, 5)])
def test_no_wait_ends_early(tmp_path, bits, kind):
    with target(build("attach/waits.c", bits=bits), kind) as program:
        wait_until(lambda: status_of(program.pid, "State") == "S", "asleep")
        for _ in range(2):
            cycle(tmp_path, program.pid, "-q")
        own_mask = 1 << signal.SIGUSR1 - 1 if kind in (4, 6) else 0
        wait_until(lambda: int(status_of(program.pid, "SigBlk"), 16) == own_mask, "its mask")


def test_a_stopped_process_stays_stopped(tmp_path):
    with target(service()) as program:
        os.kill(program.pid, signal.SIGSTOP)
        wait_until(lambda: status_of(program.pid, "State") == "T", "stopped")
        program.tell("exit")
        cycle(tmp_path, program.pid)
        wait_until(lambda: status_of(program.pid, "State") == "T", "stopped again")
        os.kill(program.pid, signal.SIGCONT)


@both_sizes
def test_threads_inside_the_first_bytes_go_on(tmp_path, bits):
    with (
        target(build("attach/first_bytes.c", bits=bits)) as program,
        attached(tmp_path, program.pid, "--func=spin") as profile,
    ):
        program.ask("go")
    assert under(profile.folded(), "main", "spin") == 1


UNWINDERS = {
    "libgcc": [],
    "static libgcc": ["-static-libgcc", "-static-libstdc++"],
    "static": ["-static"],
    "libunwind": ["-Wl,--no-as-needed", "-l:libunwind.so.8"],
    "llvm": ["-Wl,--no-as-needed", "-l:libunwind.so.1"],
    "i386": [],
}


def thrower(unwinder):
    return build("attach/throws.cc", *UNWINDERS[unwinder], bits=32 if unwinder == "i386" else 64)


@pytest.mark.parametrize("unwinder", UNWINDERS)
def test_throws_work_during_and_after_the_recording(tmp_path, unwinder):
    options = "--objects", "--func=thrower", "--time"
    with target(thrower(unwinder)) as program:
        before = code_of(program.pid)
        with attached(tmp_path, program.pid, *options):
            program.ask("park")
            program.ask("enter")
        assert code_of(program.pid) == before
        program.ask("leave")
        program.ask("resume")
        with attached(tmp_path, program.pid, *options) as profile:
            program.ask("throw")
        assert under(profile.folded("--series=calls"), "main", "thrower") == 1
        assert code_of(program.pid) == before


def test_hooks_stay_while_a_throw_may_be_passing_a_thunk(tmp_path):
    with target(thrower("libgcc")) as program:
        before = code_of(program.pid)
        with attached(tmp_path, program.pid, "--func=thrower", "--time") as profile:
            program.ask("throw")
            program.ask("enter")
        assert "stay patched" in profile.messages
        program.ask("leave")
        run([TRAPPROF, f"--detach={program.pid}"])
        assert code_of(program.pid) == before


def test_detach_cleans_up_after_a_killed_launcher(tmp_path):
    with target(service()) as program:
        before = code_of(program.pid)
        with attached(tmp_path, program.pid, status=-9, ends_by_itself=True) as profile:
            child = program.ask("fork")[0]
            profile.launcher.kill()
        program.ask("work-here")
        assert f"--detach={program.pid}" in refusal(tmp_path, program.pid)
        run([TRAPPROF, f"--detach={program.pid}"])
        assert code_of(program.pid) == code_of(child) == before
        assert leaves(profile) == ROUNDS
        program.ask("exit")


@pytest.mark.parametrize(("call", "bits"), [("ptrace", 64), ("ptrace", 32), ("pwrite64", 64)])
def test_the_process_survives_the_tracers_death(tmp_path, call, bits):
    """At a sample of its steps."""
    with target(service(bits)) as program:
        program.ask("work")
        before = code_of(program.pid)
        for step in [3, 9, 14, 23, 40, 90, 200] if call == "ptrace" else [1, 4, 9, 14, 20]:
            strace = [need("strace"), "-f", "-o", os.devnull, "-e", f"trace={call}"]
            strace += ["-e", f"inject={call}:signal=KILL:when={step}"]
            command = [TRAPPROF, "-q", "-o", tmp_path / "x", "-p", program.pid, "--duration=1ms"]
            run([*strace, *command], status=None)
            program.ask("work")
            run([TRAPPROF, f"--detach={program.pid}"])
        with attached(tmp_path, program.pid) as profile:
            program.ask("work")
        assert leaves(profile) == 4 * ROUNDS and code_of(program.pid) == before


def test_another_user_in_namespaces_and_a_bare_chroot_with_a_deleted_file(tmp_path):
    need_root()
    unshare = [need("unshare"), "--mount", "--net", "--pid", "--fork", "--kill-child"]
    if run([*unshare, "true"], status=None).returncode != 0:
        pytest.skip("namespaces are not allowed here")
    copy = Path(shutil.copy(service(), tmp_path))
    (tmp_path / "jail").mkdir()
    with target(*unshare, copy) as program:
        pid = Path(f"/proc/{program.process.pid}/task/{program.process.pid}/children").read_text()
        program.ask(f"jail {tmp_path / 'jail'}")
        copy.unlink()
        with attached(tmp_path, pid.strip(), "--objects", "--func=work") as profile:
            program.ask("work")
    stacks = profile.folded("--heap=malloc", "--metric=count")
    assert under(stacks, "main", "work_everywhere", "work", "leaf") == ROUNDS
    assert under(profile.folded("--series=calls"), "work") == 4


@pytest.mark.parametrize(
    ("command", "words"),
    [("kill-mprotect", "would kill it for"), ("deny-mprotect", "denies")],
)
def test_a_seccomp_filter_is_checked_first(tmp_path, command, words):
    need_root()
    if status_of(os.getpid(), "Seccomp") != "0":
        pytest.skip("a process with a filter cannot read others'")
    with target(service()) as program:
        program.ask("kill-reboot")
        cycle(tmp_path, program.pid)
        program.ask(command)
        maps = Path(f"/proc/{program.pid}/maps").read_text()
        assert f"{words} the system call mprotect" in refusal(tmp_path, program.pid, "--force")
        assert Path(f"/proc/{program.pid}/maps").read_text() == maps


def test_a_filter_that_cannot_be_read_takes_force(tmp_path):
    """Without CAP_SYS_ADMIN, as for any user."""
    need_root()
    with target(service()) as program:
        program.ask("kill-reboot")
        command = [need("setpriv"), "--bounding-set=-sys_admin", TRAPPROF, "-p", program.pid]
        command += ["-o", tmp_path / "x", "--duration=1ms"]
        wait_until(lambda: status_of(program.pid, "State") == "S", "asleep")
        sleeps = status_of(program.pid, "voluntary_ctxt_switches")
        assert "use sudo to check, or --force" in run(command, status=125).stderr
        # A stop and the sleep after it would add two. Its first may not have been counted yet.
        assert int(status_of(program.pid, "voluntary_ctxt_switches")) <= int(sleeps) + 1
        run([*command, "--force"])


@both_sizes
def test_old_and_new_children_are_recorded_and_restored(tmp_path, bits):
    with target(service(bits)) as program:
        before = code_of(program.pid)
        older = program.ask("fork")[0]
        with attached(tmp_path, program.pid) as profile:
            program.ask("work-here")
            newer = program.ask("fork")[0]
            program.ask("work-here")
            spawned = program.ask("spawn")[0]
            wait_until(lambda: ".tprof" in Path(f"/proc/{spawned}/maps").read_text(), "attached")
            program.ask("work-here")
        assert leaves(profile) == 3 * ROUNDS
        assert code_of(program.pid) == code_of(older) == code_of(newer) == before
        assert ".tprof" not in Path(f"/proc/{spawned}/maps").read_text()


@pytest.mark.parametrize("command", ["exit", "exec"])
def test_the_recording_ends_with_the_program(tmp_path, command):
    with (
        target(service()) as program,
        attached(tmp_path, program.pid, ends_by_itself=True) as profile,
    ):
        program.ask("work")
        program.tell(command)
    assert leaves(profile) == 4 * ROUNDS and "killed" not in profile.messages


def test_the_first_thread_may_end(tmp_path):
    with target(service()) as program:
        with attached(tmp_path, program.pid) as profile:
            program.ask("end-main")
            program.ask("work-here")
        assert leaves(profile) == ROUNDS and "its code is restored" in profile.messages


def test_refusals_say_what_to_do(tmp_path):
    with target(service()) as program:
        thread = max(
            os.listdir(f"/proc/{program.pid}/task"), key=lambda tid: tid != str(program.pid)
        )
        assert f"type -p {program.pid}" in refusal(tmp_path, thread)
        assert "a program that trapprof starts" in refusal(tmp_path, program.pid, "--engine=trap")
        assert "waits short" in refusal(tmp_path, program.pid, "--wall")
        assert "name no program" in refusal(tmp_path, program.pid, "true")
        assert "nothing to clean up" in run([TRAPPROF, f"--detach={program.pid}"]).stderr
        with subprocess.Popen(
            [need("strace"), "-qqo", os.devnull, "-p", str(program.pid)]
        ) as other:
            wait_until(lambda: status_of(program.pid, "TracerPid") != "0", "traced")
            message = refusal(tmp_path, program.pid)
            other.terminate()
        assert f"process {other.pid} is tracing it" in message
    assert "no such process" in refusal(tmp_path, program.pid)
    assert "expected a process id" in refusal(tmp_path, "nginx")


def test_a_launched_program_runs_on_after_the_duration(tmp_path):
    path = tmp_path / "run.tprof"
    command = TRAPPROF, "-o", path, "--duration=2s", "--func=leaf", service()
    with target(*command, stderr=subprocess.PIPE) as program:
        program.ask("work")
        while "wrote" not in (line := program.process.stderr.readline()):
            assert line and "incomplete" not in line
        counted = leaves(Profile(path))
        program.ask("work")
    assert leaves(Profile(path)) == counted <= 4 * ROUNDS and counted > 0
