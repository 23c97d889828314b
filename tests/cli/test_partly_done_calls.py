"""A call that a stop finds partly done ends only when it would have."""

import os
from pathlib import Path

import pytest

from attach_helpers import (
    GO_BUILDS,
    attached,
    build_for,
    code_of,
    go_program,
    status_of,
    target,
    wait_until,
)
from harness import LIBRARY, TRAPPROF, build, run

TRANSFERS = 10


def await_sleep(program):
    def all_asleep():
        tasks = Path(f"/proc/{program.pid}/task").iterdir()
        return all(status_of(task.name, "State") == "S" for task in tasks)

    wait_until(all_asleep, "asleep")


def ended_after_stops(directory, command, ending, scans=True, **options):
    """Stops the program several times while no call can end, and then has them end."""
    with target(command) as program:
        before = code_of(program.pid)
        for _ in range(2):
            await_sleep(program)
            with attached(directory, program.pid, *["--scan"] * scans, **options) as profile:
                program.ask("part")
                if scans:
                    run([TRAPPROF, "--snapshot", profile.path])
                program.ask("part")
            assert "its code is restored" in profile.messages
        await_sleep(program)
        assert program.ask("count")[1] == 0
        ended = program.ask(ending)[1]
        assert code_of(program.pid) == before
    return ended


@pytest.mark.parametrize("kind", ["glibc", "i386", "musl -static"])
@pytest.mark.parametrize("ending", ["all", "signal"])
def test_large_transfers(tmp_path, kind, ending):
    assert ended_after_stops(tmp_path, build_for(kind, "attach/transfers.c"), ending) == TRANSFERS


@pytest.mark.parametrize("kind", ["glibc", "i386"])
def test_large_transfers_without_pidfd_getfd(tmp_path, kind):
    program, wrapper = build_for(kind, "attach/transfers.c"), [build("attach/without_pidfd.c")]
    assert ended_after_stops(tmp_path, program, "all", wrapper=wrapper) == TRANSFERS


def test_large_transfers_beside_a_thread_that_is_slow_to_stop(tmp_path):
    with target(build_for("glibc", "attach/transfers.c"), "vfork") as program:
        with attached(tmp_path, program.pid, "--no-children"):
            assert program.ask("count")[1] == 0
        assert program.ask("all")[1] == TRANSFERS


@pytest.mark.parametrize("kind", ["glibc", "i386"])
def test_waits_for_several_items(tmp_path, kind):
    assert ended_after_stops(tmp_path, build_for(kind, "attach/batches.c"), "all") == 7


def ended_after_refusals(directory, command, words, ending="all", **options):
    """These refusals take a stop, and come before the library is loaded."""
    with target(*command, **options) as program:
        before = code_of(program.pid, without=["vdso"])
        for _ in range(2):
            await_sleep(program)
            attach = [TRAPPROF, "-o", directory / "refused", "-p", program.pid, "--duration=1ms"]
            assert words in run(attach, status=125).stderr
            assert program.ask("part")[1] == 0
        assert "trapprof-image" not in Path(f"/proc/{program.pid}/maps").read_text()
        assert code_of(program.pid, without=["vdso"]) == before
        return program.ask(ending)[1]


@pytest.mark.parametrize("kind", ["glibc", "i386"])
def test_large_transfers_after_the_refusal_of_a_seccomp_filter(tmp_path, kind):
    if os.geteuid() != 0 or status_of(os.getpid(), "Seccomp") != "0":
        pytest.skip("only root can read a filter, and only without one")
    command = [build_for(kind, "attach/transfers.c"), "seccomp"]
    assert ended_after_refusals(tmp_path, command, "would kill it for") == TRANSFERS


@pytest.mark.parametrize("ending", ["all", "signal"])
def test_large_transfers_after_the_refusal_of_a_second_copy(tmp_path, ending):
    command, env = [build_for("glibc", "attach/transfers.c")], {"LD_PRELOAD": str(LIBRARY[64])}
    assert ended_after_refusals(tmp_path, command, "two copies", ending, env=env) == TRANSFERS


@pytest.mark.parametrize("kind", ["glibc", "i386"])
def test_long_copies_that_never_wait(tmp_path, kind):
    with target(build_for(kind, "attach/long_copies.c")) as program:
        for _ in range(3):
            with attached(tmp_path, program.pid):
                assert program.process.poll() is None


@pytest.mark.parametrize("kind", GO_BUILDS)
def test_writes_of_goroutines(tmp_path, monkeypatch, kind):
    # The runtime's own signal can cut a write short too.
    monkeypatch.setenv("GODEBUG", "asyncpreemptoff=1")
    assert ended_after_stops(tmp_path, go_program(kind, "transfers.go"), "all", scans=False) == 48
