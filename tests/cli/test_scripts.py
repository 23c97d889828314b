"""The checks that CI and the benchmark rely on can fail."""

import sys

import pytest
from harness import BUILD, ROOT, need, run

sys.path.insert(0, str(ROOT))

from bench import contenders, jobs  # noqa: E402
from bench.figures import Figures  # noqa: E402
from bench.goals import ROWS  # noqa: E402
from bench.runner import Case, Result  # noqa: E402
from bench.tables import goal_cells  # noqa: E402


@pytest.mark.parametrize(
    "includes, fault",
    [
        ({"hit": "record/store.h", "record": "common/sys.h"}, None),
        ({"record": "hit/hit.h"}, "src/record must not include hit/hit.h"),
        ({"launch": "record/store.h"}, "src/launch must not include record/store.h"),
        ({"probe": "common/profile_format.h"}, "src/probe must not include"),
        ({"common": "../hit/hit.h"}, "from src/"),
        ({"hit": "signals/timer.h", "signals": "hit/hit.h"}, "include each other"),
        ({"novel": "common/sys.h"}, "not in any layer"),
    ],
)
def test_direction_of_includes(tmp_path, includes, fault):
    for directory in {"common", "hit", "record", *includes}:
        (tmp_path / directory).mkdir()
    for directory, header in includes.items():
        (tmp_path / directory / "file.c").write_text(f'#include "{header}"\n')
    command = [sys.executable, ROOT / "scripts" / "check_includes.py", tmp_path]
    assert (fault or "") in run(command, status=1 if fault else 0).stderr


@pytest.mark.parametrize(
    "unit_test, last_line",
    [
        ("printf 'ok 1\\nok 2\\n' >$CK_TAP_LOG_FILE_NAME", "3 passed, 0 failed"),
        ("printf 'ok 1\\nnot ok 2\\n' >$CK_TAP_LOG_FILE_NAME; exit 1", "2 passed, 1 failed"),
        ("kill -KILL $$", "1 passed, 1 failed"),
        ("true", "1 passed, 1 failed"),
    ],
)
def test_closing_line_sums_both_kinds_of_test(tmp_path, unit_test, last_line):
    (tmp_path / "unit").write_text(f"#!/bin/sh\n{unit_test}\n")
    (tmp_path / "unit").chmod(0o755)
    (tmp_path / "test_one.py").write_text("def test_one():\n    assert True\n")
    command = [sys.executable, ROOT / "scripts" / "run_tests.py", "unit", "--"]
    done = run([*command, tmp_path / "test_one.py"], cwd=tmp_path, status=None)
    assert done.stdout.splitlines()[-1] == last_line
    assert (done.returncode == 0) == last_line.endswith(" 0 failed")


def lua_figures(ours_seconds, ours_count, noise=0.5):
    return Figures(
        {
            Case(jobs.LUA, contenders.BARE): Result([1.0]),
            Case(jobs.LUA, contenders.OBJECTS): Result(
                [ours_seconds], [ours_seconds - 1 + noise, ours_seconds - 1 - noise] * 2, count=ours_count
            ),
            Case(jobs.LUA, contenders.HEAPTRACK_RAW): Result([3.0], [2.0], count=1_000_000),
        }
    )


@pytest.mark.parametrize(
    "seconds, noise, result, verdict",
    [
        (1.5, 0.1, "4.00x less", "floor met"),
        (3.0, 0.1, "1.00x less", "MISSED"),
        (0.9, 0.5, "4.00x less", "floor met"),  # no less than the noise is taken to be added
        (0.9, 0, "", "not measured"),
    ],
)
def test_benchmark_compares_added_time(seconds, noise, result, verdict):
    mean, on_lua = ROWS["objects"].goals[:2]
    cells = goal_cells(lua_figures(seconds, 1_000_000, noise), on_lua)
    assert (cells[1], cells[-1]) == (result, verdict)
    assert goal_cells(lua_figures(seconds, 1_000_000), mean)[-1] == "not measured"


def test_benchmark_notices_counts_that_differ():
    assert lua_figures(1.5, 1_000_400).faults() == []
    assert lua_figures(1.5, 999_000).faults() == [
        "lua under trapprof --objects counted 999,000, not 1,000,000"
    ]


@pytest.mark.parametrize("built", [True, False])
def test_benchmark_runs_a_row_and_fails_without_a_profiler(tmp_path, built):
    need("time")
    command = [sys.executable, "-B", "-m", "bench", "startup", "--job=true", "--repeat=1"]
    settings = {"TRAPPROF_BUILD": BUILD if built else tmp_path}
    lines = run(command, cwd=ROOT, env=settings, status=0 if built else 1).stdout.splitlines()
    [goal] = [line for line in lines if "start-up of --objects" in line]
    assert ("not measured" in goal) != built
