"""A call that a stop finds partly done ends only when it would have."""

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
from harness import TRAPPROF, build, run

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
    assert ended_after_stops(tmp_path, build_for(kind, "attach/batches.c"), "all") == 6


@pytest.mark.parametrize("kind", GO_BUILDS)
def test_writes_of_goroutines(tmp_path, monkeypatch, kind):
    # The runtime's own signal can cut a write short too.
    monkeypatch.setenv("GODEBUG", "asyncpreemptoff=1")
    assert ended_after_stops(tmp_path, go_program(kind, "transfers.go"), "all", scans=False) == 48
