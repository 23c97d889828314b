"""Names, lines, inlines and wrappers of real programs, and names that last."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import LIBRARY, PROGRAMS, ROOT, TRAPPROF, Profile, build, need, record, run
from made_profile import table

ORDERS = "report/orders.c"


def line_of(source, label):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if f"line: {label}" in text)


def flat(profile, *filters):
    return {row["name"]: row["flat"] for row in profile.json(*filters)["functions"] if row["flat"]}


def copy_of(program, directory):
    directory.mkdir(exist_ok=True)
    return shutil.copy(program, directory / "orders")


def preloaded(program, directory):
    """A profile made without the launcher, so without names."""
    path = directory / "plain.tprof"
    run([program], env={"CPUPROFILE_OBJECTS": 1, "CPUPROFILE": path, "LD_PRELOAD": LIBRARY[64]})
    return Profile(path)


@pytest.mark.parametrize(
    "flags, bits", [([], 64), ([], 32), (["-no-pie", "-gdwarf-4"], 64), (["-gz", "-flto"], 64)]
)
def test_inlined_functions_are_frames_with_their_own_lines(tmp_path, flags, bits):
    profile = record(tmp_path, build(ORDERS, *flags, bits=bits))
    assert flat(profile) == {"add_item": 10, "lose_title": 1, "checked_alloc": 1}
    [stack] = profile.folded("--lines", "--focus=add_item")
    assert stack[-3:-1] == tuple(
        f"{name} {PROGRAMS / ORDERS}:{line_of(ORDERS, name)}" for name in ("take_orders", "add_item")
    )
    assert stack[-1].split()[0] == "malloc"


def test_clangs_debug_information(tmp_path):
    run([need("clang"), "-O2", "-g", "-w", PROGRAMS / ORDERS, "-o", tmp_path / "orders"])
    assert flat(record(tmp_path, "./orders"))["add_item"] == 10


def test_wrappers_are_passed_over_unless_asked(tmp_path):
    (tmp_path / "set").write_text("wrapper checked_*\n")
    profile = record(tmp_path, "--objects", "--patches=./set", build(ORDERS))
    assert flat(profile) == {"add_item": 10, "lose_title": 1, "fill_cache": 1}
    assert flat(profile, "--no-wrappers") == {"add_item": 10, "strdup": 1, "checked_alloc": 1}
    assert "fill_cache" in profile.done.stderr and "checked_alloc" not in profile.done.stderr


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O0", "-g0"], ["-O2", "-g0"]])
def test_a_cxx_user_sees_their_own_functions(tmp_path, flags):
    profile = record(tmp_path, build("report/containers.cc", *flags))
    assert flat(profile, "--focus=^main$") == {
        "shop::Basket::label(int)": 6, "shop::Basket::reserve(int)": 1, "share()": 1,
    }


@pytest.mark.parametrize("level", ["0", "3"])
def test_a_rust_user_sees_their_own_lines(tmp_path, level):
    source = "report/words.rs"
    run([need("rustc"), "-g", f"-Copt-level={level}", PROGRAMS / source, "-o", tmp_path / "words"])
    rows = table(record(tmp_path, "./words").report("--top", "--lines"))
    for function, label, count in [("spell", "repeat", 1000), ("tally", "clone", 500), ("spell", "list", 1), ("tally", "map", 1)]:
        assert rows[f"words::{function} {PROGRAMS / source}:{line_of(source, label)}"]["flat"] == str(count)


def test_unnamed_functions_go_by_their_start(tmp_path):
    program = copy_of(build(ORDERS, "-rdynamic"), tmp_path)
    symbols = run([need("nm"), program]).stdout
    starts = {name: int(start, 16) for start, name in re.findall(r"(\w+) [tT] (\w+)", symbols)}
    run([need("strip"), program])
    assert flat(record(tmp_path, program)) == {
        f"{starts['take_orders']:#x}@orders": 10, f"{starts['lose_title']:#x}@orders": 1, "checked_alloc": 1,
    }


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_separate_debug_file_is_used_only_if_it_belongs(tmp_path, build_id):
    program = copy_of(build(ORDERS, f"-Wl,--build-id={build_id}"), tmp_path)
    objcopy = need("objcopy")
    run([objcopy, "--only-keep-debug", program, tmp_path / "orders.debug"])
    run([objcopy, "--strip-all", "--add-gnu-debuglink=orders.debug", program], cwd=tmp_path)
    profile = preloaded(program, tmp_path)
    assert flat(profile)["add_item"] == 10
    run([objcopy, "--only-keep-debug", build(ORDERS, "-DEXTRA=5"), tmp_path / "orders.debug"])
    assert all(name.endswith("@orders") for name in flat(profile))


@pytest.mark.parametrize("flags, inlined", [([], ["yes", "no"]), (["-g0"], ["unknown"] * 2)])
def test_inlined_copies_are_reported(tmp_path, flags, inlined):
    profile = record(tmp_path, "--func=half_inlined", "--func=lose_title", build(ORDERS, *flags))
    assert [probe["inlined"] for probe in profile.json()["probes"]] == inlined
    assert inlined[0] in profile.report("--probes").splitlines()[-2]
    for text in (profile.done.stderr, profile.report()):
        assert ("inlined copies of half_inlined;" in text) == (not flags)


def test_the_launchers_names_outlast_the_program(tmp_path):
    program = copy_of(build(ORDERS), tmp_path)
    profile = record(tmp_path, program)
    before = profile.report("--folded", "--lines"), profile.json()
    assert "add_item" in before[0] and before[1]["warnings"] == []
    for change in (lambda: copy_of(build(ORDERS, "-DEXTRA=5"), tmp_path), lambda: os.remove(program)):
        change()
        assert (profile.report("--folded", "--lines"), profile.json()) == before
        profile.report("--focus=^allocate_nothing$", "--budget=count=0")
        profile.report("--focus=^allocate_nothin$", "--budget=count=0", status=2)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_changed_program_gets_a_warning_and_no_wrong_name(tmp_path, build_id):
    flag = f"-Wl,--build-id={build_id}"
    program = copy_of(build(ORDERS, flag), tmp_path)
    profile = preloaded(program, tmp_path)
    before = profile.folded("--lines")
    root = tmp_path / "root"
    (root / str(tmp_path)[1:]).mkdir(parents=True)
    shutil.copy(program, root / str(program)[1:])
    copy_of(build(ORDERS, flag, "-DEXTRA=5"), tmp_path)

    assert all(name.endswith("@orders") for name in flat(profile))
    assert "orders has changed" in profile.json()["warnings"][0]
    profile.report("--focus=add_item", "--budget=count=0", status=2)
    assert profile.folded("--lines", f"--sysroot={root}") == before
    profile.report("--symbolize")
    profile.report("--symbolize", f"--sysroot={root}")
    shutil.rmtree(root)
    assert profile.folded("--lines") == before and profile.json()["warnings"] == []


def test_base_matches_functions_across_builds(tmp_path):
    old = record(tmp_path, copy_of(build(ORDERS), tmp_path), name="old.tprof")
    new = record(tmp_path, copy_of(build(ORDERS, "-DEXTRA=5"), tmp_path), name="new.tprof")
    assert flat(new, f"--base={old.path}") == {"add_item": 5}
    assert "add_item" in new.report(f"--base={old.path}", "--budget=bytes=+5%", status=1)


@pytest.mark.parametrize(
    "pattern, flags, said",
    [("add_item", [], True), ("add_item", ["-g0"], False), ("add_item@libc", [], False)],
)
def test_a_pattern_for_a_wholly_inlined_function_is_told_why(tmp_path, pattern, flags, said):
    profile = record(tmp_path, f"--func={pattern}", build(ORDERS, *flags), status=125)
    for text in profile.done.stderr, profile.report():
        assert f"'{pattern}'" in text and ("the compiler inlined it" in text) == said


def test_a_wholly_inlined_function_can_be_held_to_a_budget(tmp_path):
    profile = record(tmp_path, "--func=lose_title", build(ORDERS))
    profile.report("--focus=^add_item$", "--budget=count=0")


def test_a_run_in_progress_and_what_grew_since_a_copy(tmp_path):
    script = "import os\nfor line in iter(input, 'end'):\n  for _ in range(int(line)): os.getppid()\n  print()"
    path = tmp_path / "run.tprof"
    command = [TRAPPROF, "-q", "-o", path, "--func=getppid@libc", sys.executable, "-u", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        def call(count):
            child.stdin.write(b"%d\n" % count)
            child.stdout.readline()

        call(3)
        shutil.copy(path, tmp_path / "copy.tprof")
        call(40)
        report = Profile(path).json(f"--base={tmp_path / 'copy.tprof'}")
        child.stdin.write(b"end\n")
    assert (report["totals"]["count"], report["complete"]) == (40, False)
    assert any("in progress" in warning for warning in report["warnings"])
    assert Profile(path).json()["complete"]


def test_names_can_be_stored_in_a_profile_of_version_1(tmp_path):
    path = tmp_path / "old.tprof"
    env = {"LD_PRELOAD": LIBRARY[64], "CPUPROFILE": path, "CPUPROFILE_OBJECTS": 1}
    run([build(ORDERS)], env=env)
    with open(path, "r+b") as file:
        file.seek(8)
        file.write((1).to_bytes(4, "little"))
    size = path.stat().st_size
    Profile(path).report("--symbolize")
    assert path.stat().st_size > size and "add_item" in flat(Profile(path))


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_profile_of_each_version_still_reads(version):
    """It is a run of orders.c under --objects --calls --time."""
    profile = Profile(ROOT / "tests" / "profiles" / f"version-{version}.tprof")
    assert flat(profile, "--heap=malloc") == {"add_item": 10, "lose_title": 1, "checked_alloc": 1}
    assert flat(profile, "--leaks") == {"checked_alloc": 5000, "lose_title": len("order") + 1}
    assert profile.json("--probe=take_orders")["totals"]["count"] == 1
    assert profile.json()["complete"]
