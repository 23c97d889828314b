"""--growth, --at, --since and --lifetimes."""

import concurrent.futures

import pytest

from harness import REPORT, build, record, run
from library_helpers import both_sizes, build_linked, preloaded
from profile_chunks import HISTORY_CHUNK, chunks
from scanning import flat, launched

SHORT_MS = 3000


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """A run, and one that is several times as long. bench/scan.py has one of ten times."""
    directory, program = tmp_path_factory.mktemp("shapes"), build("memory/shapes.c")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        runs = [pool.submit(record, directory, program, n * SHORT_MS, name=f"{n}") for n in (1, 3)]
    return [done.result() for done in runs]


def refusal(profile, *arguments):
    return run([REPORT, *arguments, profile.path], status=2).stderr


def test_only_rising_floors_are_growth(shapes):
    growth = flat(shapes[1], "growth")
    assert growth.keys() == {"leak", "slow_in_noise"}
    # The leak has 1,000,000 bytes in the end, and five eighths of the run lie between the floors.
    assert growth["leak"] == pytest.approx(625_000, rel=0.15)
    assert "Kept rising" in shapes[1].report("--growth")
    assert "slow_in_noise" in shapes[1].report("--budget=growth=0", status=1)
    shapes[1].report("--budget=growth=0", "--ignore=leak|slow_in_noise")


def test_a_longer_run_takes_no_more_room(shapes):
    short, long = (profile.path.stat().st_size for profile in shapes)
    assert long <= 1.2 * short


def test_a_history_adds_little_to_a_small_profile(shapes):
    data = shapes[1].path.read_bytes()
    history = sum(chunk.size for chunk in chunks(data) if chunk.type == HISTORY_CHUNK)
    assert 0 < history < 10 << 10


def test_a_time_means_the_nearest_moment(shapes):
    profile = shapes[1]
    report = profile.json("--since=3s", "--at=6s")
    at, since = report["at"]["ns"], report["since"]["ns"]
    moments = [moment["ns"] for moment in profile.json("--growth")["history"]["moments"]]
    assert at == min(moments, key=lambda ns: abs(ns - 6e9))
    then = flat(profile, "live", "--at=6s")
    before = flat(profile, "live", "--at=3s")
    change = flat(profile, "live", "--since=3s", "--at=6s")
    assert 0 < change["leak"] == then["leak"] - before["leak"]
    assert (then["warming_cache"], "warming_cache" in change) == (1_500_000, False)
    assert since < at
    assert "At the nearest recorded moment" in profile.report("--at=6s")


def test_bad_moments_are_refused(shapes):
    profile = shapes[0]
    assert "lasted only" in refusal(profile, "--at=1h")
    assert "has no label" in refusal(profile, "--at=warm")
    assert "swap them" in refusal(profile, "--since=2s", "--at=1s")
    assert "whole run" in refusal(profile, "--at=1s", "--peak")
    assert "not by thread" in refusal(profile, "--growth", "--by=thread")
    assert "no --base" in refusal(profile, "--since=1s", f"--base={profile.path}")


@both_sizes
def test_snapshots_are_exact_moments_of_a_run_that_goes_on(tmp_path, bits):
    with launched(tmp_path, "--scan", build_linked("memory/stages.c", bits)) as profile:
        assert profile.process.stderr.readline().split() == ["0", "0", "-22"]
        profile.snapshot("waiting")
        between = ["--since=warm", "--at=loaded"]
        assert flat(profile, "live", "--at=warm") == {"configure": 1_000_000}
        change = {"remember": 30_000, "forget": 70, "configure": -1000}
        assert flat(profile, "live", *between) == flat(profile, "growth", *between) == change
        assert flat(profile, "lost", *between) == {"forget": 70}
        assert flat(profile, "live", "--since=loaded") == {"remember": 20_000}
        assert "+19.5KiB 100.0%" in profile.report("--since=loaded")
        for budget in ("live=+29070", "live=29070", "growth=29070", "lost=70"):
            profile.report(*between, f"--budget={budget}")
        assert "remember" in profile.report(*between, "--budget=live=+29069", status=1)
        profile.report("--at=warm", "--budget=lost=0")
        assert "warm, loaded, waiting" in refusal(profile, "--at=cold")


def test_a_snapshot_without_a_launcher_says_so(tmp_path):
    program = build_linked("memory/stages.c", 64)
    variables = preloaded(64, TRAPPROF_OPTIONS="--objects")
    assert run([program], env=variables, cwd=tmp_path).stderr.split()[0] == "-107"
    assert run([program]).stderr.split()[0] == "-3"


def test_small_stacks_are_kept_as_a_sum(tmp_path):
    with launched(tmp_path, build_linked("memory/stages.c", 64), "many") as profile:
        live = profile.json()["totals"]["live"]
        while True:
            done = run([REPORT, "--growth", profile.path], status=None)
            if done.returncode == 0:
                break
            assert "too few moments" in done.stderr
            run(["sleep", "0.5"])
        ns = profile.json("--growth")["history"]["moments"][-1]["ns"]
        stacks = profile.folded(f"--at={ns}ns")
        assert sum(stacks.values()) == live
        assert stacks["[smaller stacks]", "malloc"] >= 1000 * 50


@both_sizes
def test_lifetimes_fall_in_their_buckets(tmp_path, bits):
    profile = record(tmp_path, "--lifetimes", build("memory/ages.c", bits=bits))
    lifetimes = profile.json()["lifetimes"]
    rows = {row["name"]: row for row in lifetimes["functions"]}
    for line in profile.done.stderr.splitlines()[:2]:
        name, least, most = line.split()
        assert (rows[name]["freed"], rows[name]["live"]) == (100, 0)
        assert int(least) * 0.98 <= rows[name]["median_ns"] <= int(most) * 1.02
    assert (rows["for_good"]["live"], rows["for_good"]["median_ns"]) == (100, None)
    assert sum(bucket["count"] for bucket in lifetimes["buckets"]) == lifetimes["freed"] >= 300
    assert profile.json("--focus=longer")["lifetimes"]["freed"] == 100
    assert "still live" in profile.report("--lifetimes")
    plain = record(tmp_path, build("memory/leaks.c", bits=bits))
    assert "record with --lifetimes" in refusal(plain, "--lifetimes")
