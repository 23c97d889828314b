"""Filters and windows that select nothing must not pass for a clean result."""

import pytest
from harness import REPORT, build, record, run


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ledger")
    return record(directory, "--objects", "--func=site_0", build("heap/ledger.c"), "malloc", 1, 500)


@pytest.mark.parametrize("option", ["--show=nosuch", "--probe=free", "--probe=site_0"])
def test_a_budget_on_a_filter_that_matches_nothing(ledger, option):
    done = run([REPORT, "--budget=count=0", "--heap=malloc", option, ledger.path], status=2)

    assert option.split("=")[0] in done.stderr


@pytest.mark.parametrize(
    "option, status",
    [("--paused", 2), ("--within=pool_put", 2), ("--start-at=pool_put", 2), ("--within=*strtoul", 0)],
)
def test_a_budget_needs_recording_to_have_been_on(tmp_path, option, status):
    signal = ["--signal=USR2"] if option == "--paused" else []
    profile = record(tmp_path, option, *signal, build("heap/ledger.c"), "malloc", 1, 50)

    done = run([REPORT, "--budget=count=0", profile.path], status=status)
    assert ("never on" in done.stderr) == (status == 2)


@pytest.mark.parametrize(
    "regex, sites",
    [
        (r"site_[\d]", "0123"),
        (r"^[\w:]+_[^\]\-2]$", "013"),
        (r"site_(?:1|3)", "13"),
        (r"site\D[[:digit:]]", "0123"),
        (r"site_[]2]", "2"),
    ],
)
def test_regular_expressions_read_as_in_pprof(ledger, regex, sites):
    stacks = ledger.folded("--heap=malloc", f"--focus={regex}")

    assert {stack[-3] for stack in stacks} == {f"site_{number}" for number in sites}


def test_the_report_tells_of_a_pattern_that_matched_nothing(tmp_path):
    program = build("heap/ledger.c")
    options = ["--func=pool_put", "--func=sitte_0"]
    profile = record(tmp_path, *options, program, "malloc", 1, 50, status=125)

    assert "sitte_0" in str(profile.json()["warnings"])
    assert "sitte_0" in run([REPORT, "--budget=count=0", profile.path], status=2).stderr


def test_a_child_forked_inside_the_window_is_inside_it(tmp_path):
    program = build("lifetime/fork_within.c")
    profile = record(tmp_path, "--within=window", "--func=counted", program)

    assert profile.json()["totals"]["count"] == 3
