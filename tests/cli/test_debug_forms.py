"""Every usual form of debug information, with llvm-symbolizer and gdb as the oracles."""

import re
import shutil

import pytest

from harness import PROGRAMS, REPORT, build, compile_once, need, record, run
from symbolizer_oracle import differences
from test_report_names import ORDERS, copy_of, flat, line_of, preloaded

LAMBDAS = "names/lambdas.cc"
INLINED = {"add_item": 10, "lose_title": 1, "checked_alloc": 1}


def check_against_llvm(program, directory, *options, least=5, reference=None):
    compared, wrong = differences(program, directory, *options, reference=reference)
    assert wrong == {} and compared >= least


def object_of(compiler, source):
    flags = ["-O2", "-g", "-w", "-ffunction-sections", "-c", str(PROGRAMS / source)]
    return compile_once([need(compiler)], flags, [PROGRAMS / source], "unit.o")


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize(
    "compiler, source",
    [("gcc", ORDERS), ("clang", ORDERS), ("g++", LAMBDAS), ("clang++", LAMBDAS)],
)
def test_frames_equal_llvm_symbolizers(tmp_path, compiler, source, linker):
    need(f"ld.{linker}")
    flags = [f"-fuse-ld={linker}", "-Wl,--gc-sections,--build-id", "-pthread"]
    run([need(compiler), object_of(compiler, source), *flags, "-o", tmp_path / "program"])
    check_against_llvm(tmp_path / "program", tmp_path)


def test_a_rust_programs_frames_equal_llvm_symbolizers(tmp_path):
    source = PROGRAMS / "report/words.rs"
    program = compile_once([need("rustc")], ["-g", "-O", str(source)], [source], "words")
    check_against_llvm(program, tmp_path, least=200)


def test_our_own_frames_equal_llvm_symbolizers(tmp_path):
    if ".debug_info" not in run([need("readelf"), "-S", REPORT]).stdout:
        pytest.skip("the tools were built without -g")
    check_against_llvm(REPORT, tmp_path, least=100)


@pytest.mark.parametrize(
    "flags, bits",
    [
        (["-gdwarf-2"], 64),
        (["-gdwarf-4"], 32),
        (["-gdwarf64"], 64),
        (["-Wl,--compress-debug-sections=zlib-gnu"], 64),
        (["-Wl,--compress-debug-sections=zstd"], 64),
        (["-Wl,--compress-debug-sections=zstd"], 32),
    ],
)
def test_versions_and_compressions(tmp_path, flags, bits):
    profile = record(tmp_path, build(ORDERS, *flags, bits=bits))
    assert flat(profile) == INLINED and profile.json()["warnings"] == []
    assert f"add_item {PROGRAMS / ORDERS}:{line_of(ORDERS, 'add_item')}" in profile.report(
        "--lines"
    )


def split_build(directory, compiler, *flags):
    """Two units, so that the second has its addresses and ranges at an offset."""
    for name, source in ("first", "names/plugin.c"), ("second", ORDERS):
        words = ["-O2", "-g", "-w", f"-Dkeep={name}", "-c", PROGRAMS / source]
        run([need(compiler), *words, *flags, "-o", f"{name}.o"], cwd=directory)
    run([need(compiler), "first.o", "second.o", "-o", "program"], cwd=directory)
    return directory / "program"


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_split_dwarf_in_files_and_in_a_package(tmp_path, compiler, version):
    (tmp_path / "plain").mkdir()
    plain = split_build(tmp_path / "plain", compiler, version)
    program = split_build(tmp_path, compiler, version, "-gsplit-dwarf")
    check_against_llvm(program, tmp_path, reference=plain)
    run(
        [need("llvm-dwp"), "first.dwo", "second.dwo", "-o", "program.dwp"], cwd=tmp_path, timeout=20
    )
    for file in tmp_path.glob("*.dwo"):
        file.unlink()
    check_against_llvm(program, tmp_path, reference=plain)


def test_split_dwarf_in_the_object_files(tmp_path):
    program = split_build(tmp_path, "clang", "-gsplit-dwarf=single")
    assert flat(record(tmp_path, program)) == INLINED


def test_a_missing_part_is_named_and_can_be_given_later(tmp_path):
    program = split_build(tmp_path, "gcc", "-gsplit-dwarf")
    (tmp_path / "away").mkdir()
    shutil.move(tmp_path / "second.dwo", tmp_path / "away")
    profile = record(tmp_path, program)
    for text in profile.done.stderr, profile.report():
        assert "second.dwo, which is missing" in text
    assert flat(profile)["take_orders"] == 10
    assert flat(profile, f"--debug-dir={tmp_path / 'away'}") == INLINED


def test_a_section_that_cannot_be_read_gets_a_warning(tmp_path):
    program = copy_of(build(ORDERS, "-gz"), tmp_path)
    sections = run([need("readelf"), "-SW", program]).stdout
    with open(program, "r+b") as file:
        file.seek(int(re.search(r"\.debug_info +\w+ +\w+ (\w+)", sections)[1], 16))
        file.write(b"\x63")  # no known kind of compression
    profile = record(tmp_path, program)
    [warning] = profile.json()["warnings"]
    assert "cannot be read" in warning and flat(profile)["take_orders"] == 10


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwzs_common_file(tmp_path, flags):
    for name, extra in ("one", "-DEXTRA=0"), ("two", "-DEXTRA=5"):
        shutil.copy(build(ORDERS, extra), tmp_path / name)
    run([need("dwz"), *flags, "-m", "common.debug", "one", "two"], cwd=tmp_path)
    profile = preloaded(tmp_path / "one", tmp_path)
    assert flat(profile) == INLINED
    (tmp_path / "common.debug").unlink()
    assert "common.debug, which is missing" in profile.json()["warnings"][0]


def test_symbols_in_gnu_debugdata(tmp_path):
    program = copy_of(build(ORDERS, "-g0", "-rdynamic"), tmp_path)
    objcopy = need("objcopy")
    run([objcopy, "--only-keep-debug", program, tmp_path / "mini"])
    run([objcopy, "-S", "-K", "take_orders", "-K", "lose_title", tmp_path / "mini"])
    run([need("xz"), tmp_path / "mini"])
    run([objcopy, "-S", f"--add-section=.gnu_debugdata={tmp_path / 'mini.xz'}", program])
    assert flat(record(tmp_path, program)) == {
        "take_orders": 10,
        "lose_title": 1,
        "checked_alloc": 1,
    }
    said = record(tmp_path, "--func=lose_title", program, status=125).done.stderr
    address = re.search(r"name it as (\w+@orders)", said)[1]
    [probe] = record(tmp_path, f"--func={address}", program).json()["probes"]
    assert (probe["function"], probe["hits"]) == ("lose_title", 1)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_dropped_code_lends_no_lines(tmp_path, linker):
    need(f"ld.{linker}")
    source = "names/dropped.c"
    program = build(source, "-ffunction-sections", "-Wl,--gc-sections", f"-fuse-ld={linker}")
    [row] = [row for row in record(tmp_path, program).json("--lines")["functions"] if row["flat"]]
    assert (row["name"], row["line"]) == ("live", line_of(source, "live"))


@pytest.mark.parametrize("bits", [64, 32])
def test_unwind_rules_in_debug_frame_give_gdbs_stack(tmp_path, bits):
    program = build(ORDERS, "-fno-asynchronous-unwind-tables", "-fomit-frame-pointer", bits=bits)
    script = ["-ex=break main", "-ex=run", "-ex=break malloc", "-ex=continue", "-ex=backtrace"]
    said = run([need("gdb"), "-nx", "-batch", "-q", *script, program]).stdout
    callers = tuple(re.findall(r"(?m)^#[1-9]\d* +(?:0x\w+ in )?(\w+)", said)[::-1])
    stacks = record(tmp_path, "--check-stacks", program).folded()
    assert len(callers) >= 2 and all(stack[0] == "_start" for stack in stacks)
    assert callers in {stack[stack.index("main") : -1] for stack in stacks}


def test_a_librarys_debug_frame_is_read_when_it_is_loaded(tmp_path):
    plugin = build("names/plugin.c", "-shared", "-fPIC", "-fno-asynchronous-unwind-tables")
    profile = record(tmp_path, build("names/unpacker.c"), "unlink", plugin)
    [stack] = profile.folded("--focus=fill_slot")
    assert stack[-5:-1] == ("main", "plugin_run", "make_record", "fill_slot")


def test_paths_are_normalised(tmp_path):
    (tmp_path / "build").mkdir()
    shutil.copy(PROGRAMS / ORDERS, tmp_path)
    run([need("gcc"), "-O2", "-g", "-w", ".././/orders.c"], cwd=tmp_path / "build")
    profile = record(tmp_path, "build/a.out")
    files = {row["name"]: row["file"] for row in profile.json()["functions"]}
    assert files["add_item"] == str(tmp_path / "orders.c")
    assert not [file for file in files.values() if "./" in file or "//" in file]


@pytest.mark.parametrize("is_needed", [False, True])
def test_a_compressed_debug_frame_gets_a_warning_if_it_is_needed(tmp_path, is_needed):
    both = tmp_path / "both.h"
    both.write_text('__asm__(".cfi_sections .eh_frame, .debug_frame");')
    flag = "-fno-asynchronous-unwind-tables" if is_needed else f"-include{both}"
    program = build(ORDERS, flag, "-gz")
    assert re.search(r"\.debug_frame .* C ", run([need("readelf"), "-SW", program]).stdout)
    assert (".debug_frame is compressed" in record(tmp_path, program).report()) == is_needed
