"""trapprof.h, gperftools' profiler.h and the example, in programs that link to the library."""

import os

import pytest
from harness import ROOT, Profile, build, missing, need, record, run
from library_helpers import about, both_sizes, check_samples, build_linked, hits, samples_in, spent, warnings


def control(directory, bits, how):
    """Runs one case, and returns its profiles by name."""
    done = run([build_linked("api/control.c", bits), how], cwd=directory)
    assert all(line.startswith("spent ") for line in done.stderr.splitlines())
    profiles = {path.stem: Profile(path, done) for path in directory.iterdir()}
    assert all(profile.json()["complete"] for profile in profiles.values())
    assert all(profile.path.stat().st_size < 2 << 20 for profile in profiles.values())
    return profiles


def marks(profiles):
    return {name: hits(profile) for name, profile in profiles.items()}


@both_sizes
def test_each_start_has_its_own_file_and_options(tmp_path, bits):
    profiles = control(tmp_path, bits, "restarts")
    assert marks(profiles) == {"first": 2, "second one": 8, "third": 0}
    totals = profiles["third"].json()["totals"]
    assert (totals["count"], totals["bytes"], totals["live"]) == (1, 12345, 0)


@both_sizes
def test_failures_leave_nothing(tmp_path, bits):
    assert control(tmp_path, bits, "errors") == {}


@both_sizes
def test_pauses_nest(tmp_path, bits):
    assert marks(control(tmp_path, bits, "pauses")) == {"first": 2 + 16, "second": 32}


@both_sizes
def test_thread_counts_and_manual_samples(tmp_path, bits):
    stacks = control(tmp_path, bits, "counts")["first"].folded("--metric=samples")
    assert {stack[-1]: value for stack, value in stacks.items()} == {"sample_here": 3}


@both_sizes
def test_running_threads_allow_old_patches_only(tmp_path, bits):
    assert marks(control(tmp_path, bits, "busy"))["first"] == 0


@both_sizes
def test_child_stops_and_starts_for_itself(tmp_path, bits):
    assert marks(control(tmp_path, bits, "child_stops")) == {"first": 1 + 4, "second": 2}


@both_sizes
def test_timers_start_with_threads_running(tmp_path, bits):
    profile = control(tmp_path, bits, "late_timers")["first"]
    check_samples(profile, "old_thread")
    # A new thread runs unsampled until the next search for threads finds it.
    taken, missed = samples_in(profile, "new_thread"), profile.json()["losses"]["unsampled"]
    (milliseconds,) = spent(profile.done, "new_thread")
    assert taken + missed == about(milliseconds) and missed < taken / 4
    assert "threads are unsampled" not in warnings(profile)


@both_sizes
def test_frequency_changes_at_once(tmp_path, bits):
    profile = control(tmp_path, bits, "changes_frequency")["first"]
    check_samples(profile, "old_thread")


def need_gperftools():
    if not os.path.exists("/usr/include/gperftools/profiler.h"):
        missing("gperftools' profiler.h")


@both_sizes
def test_program_for_gperftools_needs_only_relinking(tmp_path, bits):
    need_gperftools()
    program = build_linked("api/gperftools.cc", bits)
    done = run([program], env={"CPUPROFILE_FREQUENCY": 500}, cwd=tmp_path)
    first, second = Profile(tmp_path / "first.tprof"), Profile(tmp_path / "second.tprof")
    in_first, in_second = (about(length, frequency=500) for length in spent(done, "kept"))
    assert int(done.stdout) == in_first and samples_in(first, "kept") == in_first
    assert samples_in(second, "kept") == in_second and samples_in(second, "discarded") == 0


def test_that_program_expects_what_gperftools_does(tmp_path):
    need_gperftools()
    assert int(run([build("api/gperftools.cc", "-lprofiler")], cwd=tmp_path).stdout) > 0


@pytest.mark.parametrize("language", [["gcc", "-xc", "-std=c89"], ["g++", "-xc++", "-std=c++98"]])
def test_header_stands_alone(language):
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only"]
    run([need(language[0]), *language[1:], *strict, ROOT / "include" / "trapprof.h"])


@both_sizes
def test_example_passes_and_can_fail(tmp_path, bits):
    source = ROOT / "examples" / "no_allocation_test.c"
    assert run([build_linked(source, bits)], cwd=tmp_path).stdout == "4 words, 0 allocations\n"
    failing = build_linked(source, bits, "-DREGRESSION")
    assert run([failing], status=1, cwd=tmp_path).stdout == "4 words, 1 allocations\n"
    (stack,) = Profile(tmp_path / "no_allocation_test.tprof").folded()
    assert "count_words" in stack


def test_linked_program_acts_on_the_launchers_run(tmp_path):
    program = build_linked(ROOT / "examples" / "no_allocation_test.c", 64, "-DREGRESSION")
    assert record(tmp_path, "-q", program, status=1).json()["totals"]["count"] == 1
    assert os.listdir(tmp_path) == ["run.tprof"]
