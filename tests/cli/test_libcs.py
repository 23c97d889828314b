"""Programs that are not linked to this system's glibc: old glibc, musl, static ones and Go."""

import os
import subprocess

import pytest

from attach_helpers import GO_BUILDS, attached, build_for, code_of, go_program, target, under
from harness import PROGRAMS, TRAPPROF, compile_once, need, record, run
from hazard import Hazard
from scanning import flat

KINDS = [
    "glibc",
    "i386",
    "glibc-2.17",
    "glibc -static",
    "glibc -static-pie",
    "i386 -static",
    "musl",
    "musl -static",
]
ROUNDS = 1000


def check_work(profile):
    stacks = profile.folded("--metric=count", "--no-wrappers")
    assert under(stacks, "work", "leaf") == under(stacks, "work", "copy") == 4 * ROUNDS
    assert under(stacks, "main", "work_everywhere", "work", "copy") == ROUNDS
    assert [
        stack
        for stack in stacks
        if stack[0].startswith("[") or "work" not in stack and "leaf" in stack
    ] == []
    assert not any("calloc" in stack[:-1] for stack in stacks if "leaf" in stack)
    assert under(profile.folded("--metric=live"), "work") == 0


@pytest.mark.parametrize("kind", KINDS[2:])
def test_launched(tmp_path, kind):
    profile = record(tmp_path, build_for(kind), "work")
    check_work(profile)
    assert "incomplete" not in profile.done.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_attached(tmp_path, kind):
    with target(build_for(kind)) as program:
        before = code_of(program.pid)
        with attached(tmp_path, program.pid) as profile:
            program.ask("work")
        assert code_of(program.pid) == before
    check_work(profile)


@pytest.mark.parametrize("kind", ["glibc-2.17", "musl"])
def test_breakpoints_leave_the_program_its_sigtrap(tmp_path, kind):
    program = build_for(kind, "attach/own_trap.c")
    profile = record(tmp_path, "--func=leaf", "--engine=trap", program)
    assert profile.done.stdout == run([program]).stdout == "10 calls, 5 signals\n"
    (probe,) = profile.json()["probes"]
    # Only a musl with symbols shows where its signal calls are.
    assert probe["hits"] == 10 or (kind == "musl" and "guard SIGTRAP" in probe["refused"])


@pytest.mark.parametrize("kind", KINDS[2:])
def test_sampled(tmp_path, kind):
    profile = record(tmp_path, "--cpu", build_for(kind), "work", "fork")
    assert "not followed" not in profile.done.stderr and profile.json()["complete"]


@pytest.mark.parametrize(
    "kind, name, options, warning",
    [
        ("glibc -static", "returns/cancelled_anywhere", "--func=target --time", ""),
        ("glibc-2.17", "signals/read_back", "--func=target", ""),
        ("glibc-2.17", "signals/read_back", "--func=target --engine=trap", ""),
        ("glibc-2.17", "libraries/dlmopen", "--objects --engine=trap", "dlmopen"),
    ],
)
def test_hazards_do_no_harm(tmp_path, kind, name, options, warning):
    def build(source, *flags, bits, name=None):
        return build_for(kind, source, *flags, "-Wno-error", name=name)

    command = Hazard(name).prepare(build=build)
    profile = record(tmp_path, *options.split(), *command)
    assert profile.done.stdout == run(command).stdout
    assert warning in str(profile.json()["warnings"])


def test_calls_from_musl_are_timed(tmp_path):
    profile = record(tmp_path, "--func=main", "--time", build_for("musl", "attach/own_trap.c"))
    assert profile.json()["losses"]["untimed"] == 0 < profile.json()["probes"][0]["total_ns"]


def test_a_static_program_is_timed_and_listed(tmp_path):
    program = build_for("glibc -static")
    profile = record(tmp_path, "--func=leaf", "--time", program, "work", "fork", "work-here")
    assert under(profile.folded(), "work", "leaf") == 6 * ROUNDS
    assert "leaf" in run([TRAPPROF, "--list", "--func=leaf", program, "kill-mprotect"]).stdout


@pytest.mark.parametrize("kind", KINDS[3:])
def test_scanned_at_the_exit(tmp_path, kind):
    program = build_for(kind, "memory/thread_local.c")
    profile = record(tmp_path, "--scan", program)
    assert flat(profile, "lost") == {"lose": 10 * 100}
    assert flat(profile, "reachable")["keep"] == 7
    assert profile.json()["warnings"] == []


def test_a_stripped_static_program_gets_advice(tmp_path):
    done = record(tmp_path, build_for("glibc -static -s"), "work", status=None).done
    assert done.stderr.count("no function of") == 1 and "--alloc=0xADDRESS" in done.stderr


def test_a_static_rust_program_panics_through_a_timed_call(tmp_path):
    source = PROGRAMS / "attach" / "panics.rs"
    words = ["-O", "-g", "-Ctarget-feature=+crt-static", str(source)]
    program = compile_once([need("rustc")], words, [source], "panics")
    profile = record(tmp_path, "--objects", "--func=may_panic", "--time", program)
    assert profile.done.stdout == "5 panics\n"
    assert sum(profile.folded("--series=calls").values()) == 10


WORKERS, GO_ROUNDS = 4, 5000


def check_go(profile, mallocs):
    stacks = profile.folded("--heap=go", "--metric=count")
    # The collector allocates too, from within mallocgc.
    own = {s: n for s, n in stacks.items() if "runtime.mallocgc" not in ";".join(s[:-1])}
    assert under(own, "main.worker", "main.makeBuffer") == WORKERS * GO_ROUNDS
    assert sum(n for s, n in own.items() if s.count("main.descend") == 201) == WORKERS
    # It allocates a little more to print what MemStats said, and Go's profiler in the background.
    assert abs(sum(stacks.values()) - mallocs) <= 100
    calls = profile.folded("--series=calls")
    assert sum(n for s, n in calls.items() if s[-1] == "main.descend") == WORKERS * 201


@pytest.mark.parametrize("kind", GO_BUILDS)
def test_go_launched(tmp_path, kind):
    options = "--objects", "--func=main.descend", "--func=main.double"
    profile = record(tmp_path, *options, go_program(kind), input="work\n")
    check_go(profile, int(profile.done.stdout.split()[-1]))
    assert under(profile.folded("--series=calls"), "main.double") == WORKERS * GO_ROUNDS


@pytest.mark.parametrize("kind", GO_BUILDS)
def test_go_attached(tmp_path, kind):
    with target(go_program(kind)) as program:
        before, at_start = code_of(program.pid), program.ask("work")[1]
        with attached(tmp_path, program.pid, "--objects", "--func=main.descend") as profile:
            at_end = program.ask("work")[1]
        program.ask("work")
        assert code_of(program.pid) == before
    check_go(profile, at_end - at_start)


@pytest.mark.parametrize("kind", GO_BUILDS)
@pytest.mark.parametrize("is_killed", [False, True])
def test_go_that_exits_while_attached_is_not_called_killed(tmp_path, kind, is_killed):
    with subprocess.Popen([go_program(kind)], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as go:
        go.stdout.readline()
        with attached(tmp_path, go.pid, ends_by_itself=True) as profile:
            if is_killed:
                go.kill()
            go.communicate(b"work\n")
    assert ("killed" in str(profile.json()["warnings"])) == is_killed


def test_go_outlives_its_emptied_profile(tmp_path):
    with target(go_program("newest")) as program, attached(tmp_path, program.pid) as profile:
        program.ask("work")
        os.truncate(profile.path, 0)
        program.ask("work")
    assert "emptied" in profile.messages


def test_go_without_cgo_says_that_it_is_not_sampled(tmp_path):
    report = record(tmp_path, "--cpu", go_program(next(iter(GO_BUILDS))), input="work\n").json()
    assert "nothing is sampled" in str(report["warnings"])
