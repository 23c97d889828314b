"""A warning's number is the report's own, and an impossible figure is never shown."""

import re

import pytest

from books import build_sites
from harness import REPORT, build, record, run
from made_profile import made_heap

VIEWS = ["--top", "--leaks", "--peak", "--json", "--folded", "--sizes", "--budget=live=0"]


@pytest.mark.parametrize(
    "rows, reason",
    [
        ([(1, 100, (1, 700))], "the total of live is -600B"),
        ([(1, 100, (2, 100))], "the total of live_count is -1"),
        ([(1, 2**63 + 8, (0, 0))], "the total of bytes is -8.00EiB"),
        ([(1, 100, (1, 700)), (1, 900, (0, 0))], "a stack has freed more bytes than it allocated"),
    ],
)
def test_an_impossible_total_is_an_error_in_every_view_and_budget(tmp_path, rows, reason):
    made, probe = made_heap()
    for number, (count, size, freed) in enumerate(rows):
        made.allocations(probe, f"main site{number}", count, size, freed)
    profile = made.write(tmp_path / "made.tprof")

    for view in [*VIEWS, "--budget=count=9"]:
        done = run([REPORT, view, profile.path], status=2)
        assert f"impossible, since {reason}" in done.stderr and not done.stdout


def number_before(pattern, text):
    return int(re.search(rf"([\d,]+) {pattern}", text)[1].replace(",", ""))


def test_each_series_is_warned_of_with_its_own_number(tmp_path):
    program = build("counts/fills_the_profile.c")
    options = ["--max-size=1M", "--depth=22", "--objects", "--func=leaf"]
    profile = record(tmp_path, *options, program)

    for series, subject in [
        ("--heap=malloc", "allocations of heap malloc"),
        ("--series=calls", "calls"),
    ]:
        report = profile.json(series)
        shown = {row["name"]: row["cum"] for row in report["functions"]}
        warnings = "\n".join(report["warnings"])
        assert number_before(f"{subject} had no room", warnings) == shown["[dropped]"]
        assert number_before(f"{subject} had a stack deeper", warnings) == shown["[cut]"]


@pytest.mark.parametrize("options", [[], ["--sample-bytes=32"]])
def test_a_full_profile_says_that_live_figures_are_short(tmp_path, options):
    profile = record(tmp_path, "--max-size=1M", *options, build("counts/fills_the_profile.c"))
    leaked = int(profile.done.stdout)

    assert profile.json()["totals"]["live"] < leaked
    assert re.search("Warning: .*live and peak.* short", profile.report("--leaks"))
    run([REPORT, f"--budget=live={leaked - 1}", profile.path], status=2)


@pytest.mark.parametrize(
    "defined, warning",
    [
        ("FREES", "the patch set mimalloc matched only functions that free"),
        ("ALLOCATES", "the patch set mimalloc matched only functions that allocate"),
        ("IDLE", "the patch set redis got no hit"),
    ],
)
def test_a_set_that_does_not_fit_is_warned_of(tmp_path, defined, warning):
    program = build_sites("../counts/half_an_allocator.c", f"-D{defined}")
    options = ["--patches=redis"] if defined == "IDLE" else ["--objects"]
    profile = record(tmp_path, *options, program)

    assert warning in profile.done.stderr
    assert [text for text in profile.json()["warnings"] if warning in text]
