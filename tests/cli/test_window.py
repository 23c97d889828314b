"""Choosing when to record. The program's phases make 1, 2, 4, ... calls."""

import pytest
from harness import ENGINES, Profile, build, record, run
from library_helpers import both_sizes, hits, preloaded, warnings


def build_window(bits):
    return build("lifetime/window.c", bits=bits)


def record_window(directory, bits, how, *options):
    return record(directory, "-q", *options, build_window(bits), how)


@both_sizes
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "options, expected",
    [
        (["--start-at=milestone"], 2 + 4 + 8 + 16 + 32),
        (["--within=handle"], 4 + 8),
        (["--within=handle", "--within=handle_rest"], 4 + 8),
        (["--within=mark"], 63),
        (["--within=handle", "--start-at=handle_rest"], 8),
    ],
)
def test_functions_open_the_window(tmp_path, bits, engine, options, expected):
    options = [f"--engine={engine}", "--func=mark", *options]
    assert hits(record_window(tmp_path, bits, "functions", *options)) == expected


@both_sizes
def test_paused_records_nothing(tmp_path, bits):
    assert hits(record_window(tmp_path, bits, "functions", "--func=mark", "--paused")) == 0


@both_sizes
def test_free_outside_the_window_is_seen(tmp_path, bits):
    profile = record_window(tmp_path, bits, "functions", "--within=handle")
    totals = profile.json("--ignore=pthread_create")["totals"]
    assert (totals["count"], totals["bytes"], totals["live"]) == (1, 1000, 0)


@both_sizes
@pytest.mark.parametrize(
    "how, options, expected",
    [
        ("allocations", ["--paused", "--signal=USR1"], (8, 0)),
        ("ignoring_signals", ["--start-at=raise"], (8 + 16, 16)),
        ("ignoring_signals", ["--start-at=calloc"], (2 + 4 + 8 + 16, 2 + 4 + 16)),
    ],
)
def test_allocations_count_from_the_first_start(tmp_path, bits, how, options, expected):
    totals = record_window(tmp_path, bits, how, "--objects", *options).json()["totals"]
    assert (totals["bytes"], totals["live"]) == expected


@both_sizes
@pytest.mark.parametrize("options, expected", [(["--paused"], 2 + 4 + 8), ([], 1 + 16 + 32)])
def test_signal_toggles_each_process(tmp_path, bits, options, expected):
    profile = record_window(tmp_path, bits, "signal", "--func=mark", "--signal=USR1", *options)
    assert hits(profile) == expected


@both_sizes
def test_signal_by_variable_starts_paused(tmp_path, bits):
    env = preloaded(bits, CPUPROFILESIGNAL=10, TRAPPROF_OPTIONS="--func=mark", CPUPROFILE="p")
    run([build_window(bits), "signal"], env=env, cwd=tmp_path)
    assert hits(Profile(tmp_path / "p")) == 2 + 4 + 8


def test_signal_that_the_program_takes_is_reported(tmp_path):
    profile = record_window(tmp_path, 64, "own_handler", "--func=mark", "--signal=USR1")
    assert "--signal" in warnings(profile)
