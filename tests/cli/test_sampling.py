"""--cpu and --wall. At 1000 Hz a sample is a millisecond."""

import re
from collections import Counter

import pytest
from harness import ENGINES, WORKLOADS, Profile, build, missing, need, record, run
from library_helpers import about, both_sizes, check_samples, hits, preloaded, samples_in, warnings


def sample(directory, bits, how, *options):
    program = build("sampling/busy.c", bits=bits)
    return record(directory, "-q", "--frequency=1000", *options, program, how)


@both_sizes
@pytest.mark.parametrize(
    "how",
    ["plain", "threads", "forked", "blocks_all", "resets_handlers", "own_timers", "sets_ids"],
)
def test_cpu_samples_match_the_time_spent(tmp_path, bits, how):
    profile = sample(tmp_path, bits, how, "--cpu")
    check_samples(profile, "burn_200")
    check_samples(profile, "burn_100")
    assert (profile.json()["complete"], warnings(profile)) == (True, "")


@both_sizes
def test_cpuprofile_alone_samples_cpu(tmp_path, bits):
    env = preloaded(bits, CPUPROFILE="run.tprof", CPUPROFILE_FREQUENCY=500)
    done = run([build("sampling/busy.c", bits=bits), "plain"], env=env, cwd=tmp_path)
    check_samples(Profile(tmp_path / "run.tprof", done), "burn_200", frequency=500)


@both_sizes
def test_wall_sees_sleep_and_cpu_does_not(tmp_path, bits):
    profile = sample(tmp_path, bits, "naps", "--cpu", "--wall")
    slept = int(profile.done.stdout)
    assert samples_in(profile, "nap", "--probe=wall") == about(slept)
    assert samples_in(profile, "main", "--probe=wall") >= 0.75 * slept
    assert hits(profile, "cpu") < slept / 4


@both_sizes
@pytest.mark.parametrize("how", ["own_timers", "waits", "sets_ids"])
def test_wall_leaves_the_programs_signals_alone(tmp_path, bits, how):
    profile = sample(tmp_path, bits, how, "--wall")
    assert samples_in(profile, "burn_200") > 150 and warnings(profile) == ""


@both_sizes
def test_set_filled_by_hand_never_yields_our_signal(tmp_path, bits):
    said = warnings(sample(tmp_path, bits, "waits_by_hand", "--wall"))
    assert "sigwait" in said and "signalfd" in said


@both_sizes
@pytest.mark.parametrize("how", ["thread_blocks_raw", "main_blocks_raw", "forked_raw", "raw_thread_ends"])
def test_what_cannot_be_sampled_is_reported(tmp_path, bits, how):
    profile = sample(tmp_path, bits, how, "--cpu")
    assert samples_in(profile, "burn_200") == 0 and "unsampled" in warnings(profile)


@both_sizes
def test_a_thread_of_a_raw_clone_is_reported_under_wall(tmp_path, bits):
    assert "raw clone" in warnings(sample(tmp_path, bits, "raw_thread_stays", "--wall"))


@both_sizes
@pytest.mark.parametrize("how", ["brief_threads", "brief_threads_and_exec"])
def test_samples_and_unsampled_periods_add_up_to_the_cpu_time(tmp_path, bits, how):
    profile = sample(tmp_path, bits, how, "--cpu")
    report = profile.json()
    taken, missed = report["totals"]["samples"], report["losses"]["unsampled"]
    assert taken + missed == pytest.approx(int(profile.done.stdout), abs=20) and missed > 40
    assert f"{missed} more unsampled" in profile.report() and "unsampled" in warnings(profile)
    profile.report(f"--budget=samples={taken}", status=2)
    profile.report(f"--budget=samples={taken + missed}")


def test_blocked_periods_are_counted_once(tmp_path):
    report = sample(tmp_path, 64, "thread_blocks_raw", "--cpu").json()
    assert report["losses"]["unsampled"] < 50
    assert any(re.match(r"(19|2\d)\d timer periods", text) for text in report["warnings"])


@pytest.mark.parametrize("timer", ["--wall", "--cpu"])
def test_the_summary_of_wall_mentions_shortened_sleeps(tmp_path, timer):
    said = record(tmp_path, timer, "true").done.stderr
    assert ("sleeps short" in said) == (timer == "--wall")


@both_sizes
def test_ended_threads_give_their_timers_back(tmp_path, bits):
    profile = sample(tmp_path, bits, "short_threads", "--cpu")
    assert 0 < int(profile.done.stdout) < 50
    check_samples(profile, "burn_200")


@both_sizes
@pytest.mark.parametrize("engine", ENGINES)
def test_samples_in_our_code_go_to_the_program(tmp_path, bits, engine):
    profile = sample(tmp_path, bits, "hits", "--cpu", "--func=mark", f"--engine={engine}")
    assert hits(profile) == int(profile.done.stdout)
    stacks = profile.folded("--metric=samples")
    own = "hits", "mark_times", "mark"
    in_program = sum(value for stack, value in stacks.items() if stack[-1] in own)
    assert in_program > 0.9 * sum(stacks.values()) > 150


@both_sizes
def test_costly_samples_let_the_program_run(tmp_path, bits):
    profile = sample(tmp_path, bits, "crowd", "--wall", "--frequency=4000", "--depth=4096")
    assert profile.json()["complete"] and hits(profile, "wall") > 0


def test_threads_of_a_real_program_are_sampled(tmp_path):
    """xz's workers block every signal."""
    (tmp_path / "input").write_text("".join(f"{n * n}\n" for n in range(200_000)))
    command = [need("xz"), "-T2", "--block-size=500k", "-k", "input"]
    profile = record(tmp_path, "-q", "--cpu", "--frequency=1000", *command)
    run([need("xz"), "--test", tmp_path / "input.xz"])
    assert samples_in(profile, "start_thread") + samples_in(profile, "clone3") > 0
    assert hits(profile, "cpu") > 50 and warnings(profile) == ""


@pytest.mark.parametrize("bits", [64, 32])
def test_a_sample_does_not_overflow_a_nearly_full_stack(tmp_path, bits):
    profile = record(tmp_path, "--cpu", build("sampling/stack_end.c", bits=bits))
    assert hits(profile, "cpu") > 0 and "took no sample" not in warnings(profile)


def shares(counts):
    return Counter({name: count / sum(counts.values()) for name, count in counts.items()})


def test_ranks_sqlite_as_gperftools_does(tmp_path):
    library = run([need("gcc"), "-print-file-name=libprofiler.so"]).stdout.strip()
    if "/" not in library:
        missing("gperftools' profiler")
    sqlite = need("sqlite3")
    script = (WORKLOADS / "rows.sql").read_text()
    env = {"LD_PRELOAD": library, "CPUPROFILE": "gperftools.prof", "CPUPROFILE_FREQUENCY": 250}
    run([sqlite, ":memory:"], input=script, env=env, cwd=tmp_path)
    ours = record(tmp_path, "-q", "--cpu", "--frequency=250", sqlite, ":memory:", input=script)
    text = run([need("google-pprof"), "--text", sqlite, tmp_path / "gperftools.prof"]).stdout
    theirs = shares({row[2]: int(row[1]) for row in re.finditer(r"(?m)^ *(\d+) .*% (\S+)$", text)})
    mine = shares({entry["name"]: entry["flat"] for entry in ours.json()["functions"]})
    # pprof lumps a stripped file's static functions under the nearest symbol, which may lead.
    top = mine.most_common(1)[0][0]
    assert top in dict(theirs.most_common(2))
    assert mine[top] == pytest.approx(theirs[top], abs=0.12)
