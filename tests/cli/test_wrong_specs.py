"""A wrong SPEC is warned of, with its cure, and a right one is not."""

import re

import pytest

from harness import LIBRARY, PROGRAMS, REPORT, Profile, build, compile_once, need, record, run

BITS = pytest.mark.parametrize("bits", [64, 32])
GET, PUT = "--alloc=get size=arg2 pool=arg1", "--free=put ptr=arg2"
CLEAR = "--reset=clear pool=arg1"
LAYERS = ["--alloc=get_with_header", "--free=put_with_header", "--realloc=grow"]
LAYERS += ["--reset=put_and_clear pool=arg1"]


def pool(*flags, bits=64):
    return build("counts/pool.c", *flags, bits=bits)


def books(profile):
    """The program's own count of get and put, and its bytes."""
    return [int(word) for word in profile.done.stdout.split()]


def only_warning(profile):
    (warning,) = profile.json()["warnings"]
    assert warning in profile.done.stderr
    assert "cannot check" in run([REPORT, "--budget=count=1000000", profile.path], status=2).stderr
    return warning


def started_late(directory, *specs):
    path = directory / "late.tprof"
    options = " ".join(f"'{spec}'" for spec in specs)
    return Profile(path, run([pool(), "late", path, options], env={"LD_PRELOAD": LIBRARY[64]}))


@BITS
@pytest.mark.parametrize("mode", ["plain", "fork", "pause", "layers"])
def test_a_right_spec_gets_no_warning(tmp_path, bits, mode):
    specs = [GET, PUT, CLEAR, *(LAYERS if mode == "layers" else [])]
    report = record(tmp_path, *specs, pool(bits=bits), mode).json()
    assert report["warnings"] == [] and report["totals"]["count"] > 0


@pytest.mark.parametrize("option", ["--every=3", "--start-at=clear", "--within=churn*", "--time"])
def test_nor_when_some_allocations_go_unseen(tmp_path, option):
    specs = [GET, PUT, CLEAR, *LAYERS, "--func=put*"]
    profile = record(tmp_path, option, *specs, pool("-fno-inline"), "layers")
    assert profile.json()["warnings"] == []


def test_nor_after_a_late_start(tmp_path):
    assert started_late(tmp_path, GET, PUT, CLEAR).json()["warnings"] == []


@BITS
def test_a_result_of_minus_one_is_no_block(tmp_path, bits):
    profile = record(tmp_path, GET, PUT, CLEAR, pool(bits=bits))
    totals = profile.json()["totals"]
    gets, _, size = books(profile)
    assert (totals["count"], totals["bytes"], totals["live"]) == (gets, size, 0)


@BITS
@pytest.mark.parametrize("mode", ["plain", "fork"])
def test_a_wrong_pointer(tmp_path, bits, mode):
    profile = record(tmp_path, GET, "--free=put", CLEAR, pool(bits=bits), mode)
    _, puts, _ = books(profile)
    assert re.fullmatch(
        f"{puts:,} of {puts:,} calls of put named no live block.*try ptr=arg2",
        only_warning(profile),
    )


def test_a_wrong_pointer_shows_after_a_late_start_and_a_pause(tmp_path):
    late = started_late(tmp_path, GET, "--free=put", CLEAR)
    paused = record(tmp_path, GET, "--free=put", CLEAR, pool(), "pause")
    for profile in [late, paused]:
        assert "calls of put named no live block" in "".join(profile.json()["warnings"])


@BITS
@pytest.mark.parametrize("resets", [[], ["--reset=clear pool=arg1+8"]])
def test_a_missing_reset(tmp_path, bits, resets):
    warning = only_warning(record(tmp_path, GET, PUT, *resets, pool(bits=bits)))
    assert re.match(r"299 of [\d,]+ calls of get returned the address of a block that was", warning)
    assert "--reset" in warning


def test_a_missing_allocator(tmp_path):
    profile = record(tmp_path, "--alloc=get_with_header", PUT, pool())
    assert "the function that allocates those blocks is missing" in only_warning(profile)


@BITS
@pytest.mark.parametrize("flags", ["-pie", "-no-pie"])
def test_a_pointer_as_the_size(tmp_path, bits, flags):
    profile = record(tmp_path, "--alloc=get", pool(flags, bits=bits))
    gets, _, _ = books(profile)
    expected = (
        f"in {gets:,} of {gets:,} calls of get, size=arg1 looks like a pointer.*try size=arg2"
    )
    assert re.fullmatch(expected, only_warning(profile))


def with_static_allocator(compiler, flags):
    source = PROGRAMS / "counts" / "static_allocator.c"
    return compile_once([need(compiler)], [str(source), *flags.split()], [source], "app")


@pytest.mark.parametrize(
    "spec, cure",
    [
        ("pool_get size=arg2", "size=%rdi"),
        ("fixed_get size=arg1", "size=48"),
    ],
)
def test_debug_information_shows_that_clang_moved_an_argument(tmp_path, spec, cure):
    program = with_static_allocator("clang", "-O2 -g")
    function, value = spec.split()[0], cure.removeprefix("size=")
    copy = tmp_path / "app"
    copy.write_bytes(program.read_bytes())
    copy.chmod(0o755)
    profile = record(tmp_path, f"--alloc={spec}", copy)
    copy.unlink()

    assert f"write {value} in its place" in "".join(profile.json()["warnings"])
    run([REPORT, "--budget=count=1000000", profile.path], status=2)
    cured = record(tmp_path, f"--alloc={function} {cure}", program)
    own = dict(map(str.split, cured.done.stdout.splitlines()))
    assert cured.json()["totals"]["bytes"] == int(own[function]) and not cured.json()["warnings"]


@pytest.mark.parametrize(
    "compiler, flags, warns",
    [("clang", "-O2 -g", False), ("clang", "-O0 -g", False), ("gcc", "-O2", False)]
    + [("clang", "-O2", True)],
)
def test_an_argument_that_stays_is_doubted_only_without_evidence(tmp_path, compiler, flags, warns):
    program = with_static_allocator(compiler, flags)
    profile = record(tmp_path, "--alloc=plain_get size=arg2", program)
    own = dict(map(str.split, profile.done.stdout.splitlines()))

    assert profile.json()["totals"]["bytes"] == int(own["plain_get"])
    assert ["local function" in text for text in profile.json()["warnings"]] == [True] * warns
