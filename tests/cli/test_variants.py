"""A call counts once however many symbols its function has, and shared code is named."""

import re
from collections import Counter

import pytest

from harness import LIBRARY, PROGRAMS, build, compile_once, missing, need, record, run

SOURCE = PROGRAMS / "counts" / "variants.cc"
FUNCTIONS = ["Conn::*Conn", "Conn::serve", "Shared::Shared", "Shared::~Shared", "Node::~Node"]


def compiled(compiler, *flags, name="variants"):
    if "-m32" in flags and not LIBRARY[32].exists():
        missing("the 32-bit library")
    return compile_once([need(compiler)], [str(SOURCE), *map(str, flags)], [SOURCE], name)


def check_counts(profile):
    own = {name: int(count) for name, count in map(str.split, profile.done.stdout.splitlines())}
    found = Counter()
    for probe in profile.json()["probes"]:
        assert not probe["refused"] and not probe["counts_loops"]
        found[re.sub(r".* thunk to |\(.*", "", probe["function"])] += probe["hits"]
    assert len(own) == 6 and {name: found[name] for name in own} == own


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("g++", "-O0"),
        ("g++", "-O2"),
        ("g++", "-Os"),
        ("g++", "-O0 -m32"),
        ("clang++", "-O0"),
        ("clang++", "-O2"),
    ],
)
def test_variants_and_thunks(tmp_path, compiler, flags):
    program = compiled(compiler, *flags.split())
    check_counts(record(tmp_path, *(f"--func={name}" for name in FUNCTIONS), program))
    check_counts(record(tmp_path, "--calls", "--time", program))


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fno-plt", "-O0 -m32", "-O0 -fuse-ld=mold"])
def test_variants_that_call_each_other_through_the_plt(tmp_path, flags):
    if "mold" in flags:
        need("mold")
    shared = ["-DONLY_CLASSES", "-shared", "-fPIC", *flags.split()]
    library = compiled("g++", *shared, name="libvariants.so")
    program = compiled("g++", "-DONLY_MAIN", library, *flags.split())
    check_counts(record(tmp_path, "--func=*Conn*", "--func=*Shared*", "--func=*Node*", program))


def test_the_stack_begins_where_the_source_makes_the_call(tmp_path):
    profile = record(tmp_path, "--func=Conn::~Conn", compiled("g++", "-O0"))
    assert {stack[-2] for stack in profile.folded()} == {"main"}


@pytest.mark.parametrize("option", ["--func=new_order", "--calls", "--objects"])
def test_functions_that_the_linker_folded_are_named(tmp_path, option):
    need("ld.lld")
    folding = ["-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"]
    profile = record(tmp_path, option, build("counts/folded.c", *folding))

    (warning,) = profile.json()["warnings"]
    assert "new_order = new_user" in warning and warning in profile.done.stderr
    assert "new_order = new_user" in profile.report("--probes")
    assert not record(tmp_path, option, build("counts/folded.c")).json()["warnings"]


def test_functions_that_rustc_merged_are_named_or_hinted_at(tmp_path):
    source = PROGRAMS / "counts" / "merged.rs"
    program = compile_once([need("rustc")], ["-O", str(source)], [source], "merged")
    profile = record(tmp_path, "--func=merged::new_*", program)

    assert sum(profile.folded().values()) == 103
    assert "one body and one name" in profile.done.stderr
    if run([need("nm"), program]).stdout.count("6merged9new_order") == 1:
        assert "merged::new_order = merged::new_user" in str(profile.json()["warnings"])
