"""Someone empties, overwrites, renames or deletes the profile while the program runs."""

import os
import random
import re

import pytest

from attach_helpers import attached, build_for, code_of, status_of, target
from harness import TRAPPROF, Profile, build, record, run
from hazard import CFLAGS
from library_helpers import both_sizes, hits, preloaded, warnings

OPTIONS = ["--objects", "--func=target", "--time"]
SPOILERS = [": >run.tprof", "cp noise run.tprof"]


def touched(bits):
    return build("lifetime/touched.c", *CFLAGS, bits=bits)


@pytest.fixture
def noise(tmp_path):
    (tmp_path / "noise").write_bytes(random.Random(1).randbytes(1 << 20))


@both_sizes
@pytest.mark.parametrize("how", ["plain", "own_handler", "blocked_threads", "blocked_handler"])
@pytest.mark.parametrize("command", SPOILERS)
def test_program_runs_on_and_the_launcher_says_what_is_lost(tmp_path, noise, bits, how, command):
    done = record(tmp_path, "-q", *OPTIONS, touched(bits), how, command).done
    assert int(done.stdout) >= 1056
    assert re.fullmatch(r"trapprof: .* emptied or overwritten .* lost.*\n", done.stderr)


@both_sizes
@pytest.mark.parametrize("command", SPOILERS)
def test_program_runs_on_without_the_launcher(tmp_path, noise, bits, command):
    env = preloaded(bits, TRAPPROF_OPTIONS=" ".join([*OPTIONS, "--cpu", "-o run.tprof"]))
    done = run([touched(bits), "blocked_threads", command], env=env, cwd=tmp_path)
    assert int(done.stdout) >= 1056 and done.stderr == ""


@pytest.mark.parametrize("kind", ["glibc", "i386", "glibc -static", "musl"])
def test_attached_thread_that_blocks_all_signals_runs_on_and_keeps_its_mask(tmp_path, kind):
    with target(build_for(kind)) as program:
        program.ask("block-signals")
        mask = status_of(program.pid, "SigBlk")
        for _ in range(2):
            with attached(tmp_path, program.pid) as profile:
                program.ask("work")
                os.truncate(profile.path, 0)
                program.ask("work")
            assert status_of(program.pid, "SigBlk") == mask


def test_static_program_that_blocks_all_signals_runs_on(tmp_path):
    program = build("lifetime/touched.c", *CFLAGS, "-static")
    command = [TRAPPROF, "-o", "run.tprof", *OPTIONS, program, "blocked_threads", SPOILERS[0]]
    assert int(run(command, cwd=tmp_path).stdout) >= 1056


@pytest.mark.parametrize("kind", ["glibc", "i386", "glibc -static", "musl"])
def test_attached_handler_that_blocks_all_signals_runs_on_and_keeps_its_mask(tmp_path, kind):
    with target(build_for(kind)) as program:
        program.ask("handle-signal")
        with attached(tmp_path, program.pid) as profile:
            program.ask("work-in-handler")
            os.truncate(profile.path, 0)
            program.ask("work-in-handler")
        program.ask("work-in-handler")


@pytest.mark.parametrize("kind", ["glibc", "i386", "musl -static"])
@pytest.mark.parametrize("first", ["work", "block-signals"])
def test_detach_is_the_first_to_touch_an_emptied_profile(tmp_path, kind, first):
    with target(build_for(kind)) as program:
        program.ask(first)
        before = code_of(program.pid), status_of(program.pid, "SigBlk")
        with attached(tmp_path, program.pid) as profile:
            os.truncate(profile.path, 0)
        assert (code_of(program.pid), status_of(program.pid, "SigBlk")) == before
        program.ask("work")


def test_launcher_detaches_from_a_profile_that_is_emptied_as_it_reads(tmp_path):
    shim = build("lifetime/empties_file.c", "-shared", "-fPIC")
    env = {"LD_PRELOAD": shim, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    with target(build_for("glibc")) as program:
        command = [TRAPPROF, "-o", "run.tprof", "-p", program.pid, "--duration=100ms"]
        assert "its code is restored" in run(command, cwd=tmp_path, env=env).stderr


def test_children_that_start_while_the_profile_is_emptied_run_on(tmp_path):
    script = "for i in 1 2 3 4 5 6; do /bin/true || echo failed $? & done; : >run.tprof; wait"
    for _ in range(20):
        assert run([TRAPPROF, "-o", "run.tprof", "sh", "-c", script], cwd=tmp_path).stdout == ""


def test_profile_that_is_cut_short_says_so(tmp_path):
    profile = record(tmp_path, "-q", *OPTIONS, touched(64), "plain", "truncate -s 8K run.tprof")
    assert profile.done.stdout == "1056\n"
    assert "recording stopped" in warnings(profile) and "killed" not in warnings(profile)


@pytest.mark.parametrize(
    "command, event, name",
    [
        ("mv run.tprof moved.tprof", "renamed", r"moved\.tprof"),
        ("rm run.tprof", "deleted", r"run\.tprof"),
        ("echo other >new; mv new run.tprof", "replaced", r"run\.\d+\.tprof"),
    ],
)
def test_launcher_saves_the_counts_and_says_where(tmp_path, command, event, name):
    done = record(tmp_path, "-q", *OPTIONS, touched(64), "plain", command).done
    said = re.search(rf"was {event} during the run; its counts are in (.*/{name})\n", done.stderr)
    assert hits(Profile(said[1]), "target") == int(done.stdout) == 1056
    assert event != "replaced" or (tmp_path / "run.tprof").read_text() == "other\n"
