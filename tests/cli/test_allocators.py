"""--objects finds allocators wherever they are, and a SPEC describes any other."""

import re

import pytest
from books import build_sites, check_sites, flat_figures, need_library, own_figures
from harness import ENGINES, PROGRAMS, REPORT, need, record, run

BITS = pytest.mark.parametrize("bits", [64, 32])
SPECS = f"--patches={PROGRAMS / 'allocators' / 'specs.patches'}"
BY_REGISTER = {
    64: "--alloc=take_by_register size=%rdi*%esi heap=arena",
    32: "--alloc=take_by_register size=%eax*%edx heap=arena",
}


def module_of(profile, function):
    """The module in which that function was called most."""
    probes = [probe for probe in profile.json()["probes"] if probe["function"] == function]
    return max(probes, key=lambda probe: probe["hits"])["module"].rsplit("/", 1)[-1]


@BITS
@pytest.mark.parametrize("engine", ENGINES)
def test_every_standard_entry_point(tmp_path, bits, engine):
    program = build_sites("standard.cc", bits=bits)
    profile = record(tmp_path, "--objects", f"--engine={engine}", program)
    check_sites(profile)


@BITS
@pytest.mark.parametrize("flags", [[], ["-DONLY_NEW"], ["-no-pie", "-static-libstdc++"]])
def test_allocator_in_the_executable(tmp_path, bits, flags):
    check_sites(record(tmp_path, "--objects", build_sites("own.cc", *flags, bits=bits)))


@BITS
def test_allocator_hidden_in_a_library(tmp_path, bits):
    script = PROGRAMS / "allocators" / "only_main.map"
    flags = ["-shared", "-fPIC", f"-Wl,--version-script={script}"]
    library = build_sites("own.cc", *flags, bits=bits, name="libown.so")
    run([need("g++"), f"-m{bits}", library, "-o", tmp_path / "app"])

    assert "malloc" not in run([need("nm"), "-D", "--defined-only", library]).stdout
    check_sites(record(tmp_path, "--objects", tmp_path / "app"))


@pytest.mark.parametrize("engine", ["auto", "trap"])
@pytest.mark.parametrize(
    "name, library, module",
    [
        ("jemalloc", "-ljemalloc", "libjemalloc.so"),
        ("jemalloc", "-l:libjemalloc_pic.a", "jemalloc"),
        ("tcmalloc", "-ltcmalloc", "libtcmalloc.so"),
        ("tcmalloc", "-l:libtcmalloc_minimal.a", "tcmalloc"),
        ("mimalloc", "-lmimalloc", "libmimalloc.so"),
    ],
)
def test_other_mallocs(tmp_path, name, library, module, engine):
    program = build_sites(f"{name}.cc", need_library(library), "-lm")
    profile = record(tmp_path, "--objects", f"--engine={engine}", program)
    check_sites(profile)
    assert module_of(profile, "calloc").startswith(module)


def test_a_destroyed_mimalloc_heap_is_reported(tmp_path):
    program = build_sites("mimalloc.cc", need_library("-lmimalloc"))
    profile = record(tmp_path, "--objects", program, "destroy")
    assert "show as live" in profile.done.stderr
    assert "show as live" in "".join(profile.json("--metric=live")["warnings"])


@BITS
@pytest.mark.parametrize("engine", ENGINES)
def test_every_form_of_a_spec(tmp_path, bits, engine):
    program = build_sites("specs.c", bits=bits)
    profile = record(tmp_path, SPECS, BY_REGISTER[bits], f"--engine={engine}", program)

    check_sites(profile, "--heap=arena")
    assert profile.json()["totals"]["count"] == sum(own_figures(profile, "count").values())
    assert flat_figures(profile, "bytes", "--heap=boxes") == {"by_two_heaps": 7 * 59}
    assert flat_figures(profile, "live", "--heap=boxes") == {"by_two_heaps": 3 * 59}
    assert flat_figures(profile, "count", "--no-wrappers")["take_or_die"] == 7


@pytest.mark.parametrize("option", ["--every=3", "--sample-bytes=200", "--no-stacks"])
def test_totals_of_every_form_stay_exact(tmp_path, option):
    profile = record(tmp_path, SPECS, BY_REGISTER[64], option, build_sites("specs.c"))
    totals = profile.json("--heap=arena")["totals"]
    for metric in ["count", "bytes"]:
        assert totals[metric] == sum(own_figures(profile, metric).values())


def test_a_32_bit_process_refuses_a_64_bit_register(tmp_path):
    profile = record(tmp_path, SPECS, BY_REGISTER[64], build_sites("specs.c", bits=32))
    assert re.search("take_by_register.*register", profile.done.stderr)
    assert "by_registers" not in flat_figures(profile, "count")


@pytest.mark.parametrize(
    "lines, reason",
    [("heap h collected\nalloc take\nfree give", "collected"), ("alloc take", "no free function")],
)
def test_views_of_live_memory_refuse_rather_than_mislead(tmp_path, lines, reason):
    (tmp_path / "set").write_text(lines)
    profile = record(tmp_path, "--patches=./set", build_sites("specs.c"))

    assert flat_figures(profile, "bytes")["by_defaults"] == 7 * 11
    for view in ["--leaks", "--peak", "--temporary", "--budget=live=0", "--metric=live"]:
        done = run([REPORT, view, profile.path], status=2)
        assert reason in done.stderr and not done.stdout
    assert reason in profile.report("--timeline")
    assert "9B-16B" in profile.report("--sizes")


@BITS
@pytest.mark.parametrize("engine", ["auto", "trap"])
def test_late_frees_count_and_a_child_starts_from_zero(tmp_path, bits, engine):
    library = build_sites("lifetime.cc", "-DLIBRARY", "-shared", "-fPIC", bits=bits, name="late.so")
    program = build_sites("lifetime.cc", "-Wl,--no-as-needed", library, bits=bits)
    profile = record(tmp_path, "--objects", f"--engine={engine}", program)

    def sites(metric):
        return {k: v for k, v in flat_figures(profile, metric).items() if k.startswith("by_")}

    assert sites("live") == {"by_leak": 100, "by_child": 200}
    assert sum(sites("bytes").values()) == sum(range(100, 1000, 100)) + 600 + 700
    assert sites("peak")["by_parent"] == 300 and sites("peak")["by_child"] == 200
    assert "summed" in profile.report("--peak")


@BITS
def test_sizes_and_timeline_have_the_programs_figures(tmp_path, bits):
    profile = record(tmp_path, "--objects", build_sites("phases.c", bits=bits))

    rows = [line.split() for line in profile.report("--sizes").splitlines()]
    counts = [int(row[2].replace(",", "")) for row in rows if row and re.match(r"\d.*B$", row[0])]
    assert [count for count in counts if count] == [1, 1, *(2**n for n in range(12)), 1, 1, 1]

    steps = [line.split() for line in profile.report("--timeline=1000").splitlines()]
    held = [(row[4], row[3]) for row in steps if len(row) > 5 and row[4].endswith("MiB")]
    phases = [float(live.removesuffix("MiB")) for live, _ in held]
    assert list(dict.fromkeys(phases)) == [1, 8, 2]
    assert max(float(rss.removesuffix("MiB")) for _, rss in held if rss.endswith("MiB")) > 8
