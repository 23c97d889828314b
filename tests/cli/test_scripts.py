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


HEADERS = ["core/format/layout.h", "core/arch/x86/cycles.h", "lib/hit/entry.h", "lib/writer/store.h"]
SOUND_TREE = {
    "lib/hit/a.c": '#include "writer/store.h"\n#include "format/layout.h"\n#include <stdio.h>',
    "lib/hit/b.c": '/* __x86_64__ */ __asm__(".hidden f"); void g(void) __asm__("h");',
    "lib/hit/c.c": 'void f(void) { __asm__ volatile("" : : : "memory"); } struct s { int a; };',
    "lib/hit/x86/entry.c": '#include "hit/entry.h"\n#ifdef __i386__\n__asm__("nop");\n#endif',
    "tools/report/data.S": '.macro text name\n\\name: .incbin "a;b"\n.endm\ntext page',
    "tools/report/main.c": "struct s { int a; };",
    "tools/launch/main.c": "",
}


@pytest.mark.parametrize(
    "files, fault",
    [
        (SOUND_TREE, None),
        ({"lib/writer/a.c": '#include "hit/entry.h"'}, "a.c:1: writer must not include hit/entry.h"),
        ({"tools/launch/a.c": '#include "writer/store.h"'}, "launch must not include"),
        ({"core/base/a.c": '#include "format/layout.h"'}, "base must not include"),
        ({"lib/patch/a.c": '#include "format/layout.h"'}, "patch must not reach format"),
        (
            {
                "lib/patch/a.c": '#include "modules/b.h"',
                "lib/modules/b.h": '#include "format/layout.h"',
            },
            "patch must not reach format by modules/b.h",
        ),
        ({"lib/writer/a.c": '#include "../hit/entry.h"'}, "from src/lib"),
        ({"lib/hit/a.c": '#include "entry.h"'}, "from src/lib"),
        ({"lib/novel/a.c": ""}, "src/lib/novel: needs a row"),
        (
            {"lib/hit/x86/entry.c": '#include "hit/a.h"', "lib/hit/a.h": '#include "hit/entry.h"'},
            "include each other: lib/hit/a, lib/hit/entry",
        ),
        ({"tools/util/store.h": ""}, "the file name store.h is repeated"),
        ({"core/os/a.h": "struct s {};", "lib/hit/b.c": "struct s\n{};"}, "tag s in lib"),
        ({"lib/hit/a.c": "/* a\n b */\n#if defined(__x86_64__)"}, "a.c:3: a test for the processor"),
        ({"lib/hit/a.c": '__asm__ volatile(".p2align 4\\n" "1: pause");'}, "with instructions"),
        ({"lib/hit/a.c": 'if (a) __asm__(".byte 0x90" : "+a"(p));'}, "with instructions"),
        ({"lib/hit/a.S": ".text\nf: ret"}, "with instructions"),
        ({"lib/hit/a.c": "__builtin_ia32_pause();"}, "an x86 builtin"),
        ({"lib/hit/a.c": "#include <cpuid.h>"}, "cpuid"),
        ({"lib/hit/a.c": "gregs[REG_RIP]"}, "a named register"),
        ({"lib/hit/a.c": 'register long r __asm__("r10");'}, "a register variable"),
        ({"lib/hit/a.c": '#include "arch/x86/cycles.h"'}, "arch/cpu.h"),
    ],
)
def test_shape_of_the_sources(tmp_path, files, fault):
    for name, text in (dict.fromkeys(HEADERS, "") | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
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
                [ours_seconds],
                added=[ours_seconds - 1 + noise, ours_seconds - 1 - noise] * 2,
                count=ours_count,
            ),
            Case(jobs.LUA, contenders.HEAPTRACK_RAW): Result([3.0], added=[2.0], count=1_000_000),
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


def test_benchmark_gives_a_ratio_the_error_of_its_runs():
    def error(noise):
        figures = lua_figures(1.5, 1_000_000, noise)
        for result in figures.results.values():
            result.seconds *= 8
            result.added *= 2
        return figures.error(ROWS["objects"].goals[1].measure)

    assert 0 == error(0) < error(0.01) < error(0.1)
