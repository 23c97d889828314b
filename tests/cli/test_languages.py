"""Names in C++, Rust, D, Fortran and Nim, in reports and in patterns; and a report's noise."""

import re

import pytest

from harness import PROGRAMS, build, compile_once, need, record, run
from made_profile import table
from test_report_names import ORDERS, copy_of, flat

LAMBDAS = "names/lambdas.cc"


def compiled(compiler, name, *flags):
    source = PROGRAMS / "names" / name
    return compile_once([need(compiler)], [*flags, str(source)], [source], "shop")


def names_by_count(profile):
    return {count: name for name, count in flat(profile).items()}


def calls_of(directory, pattern, program):
    return record(directory, f"--func={pattern}", program).json()["totals"]["count"]


@pytest.mark.parametrize("flags", [[], ["-flto"], ["-gsplit-dwarf", "-gdwarf-4", "-dumpdir"]])
def test_inlined_lambdas_and_local_classes_keep_their_scopes(tmp_path, flags):
    flags = [*flags, f"{tmp_path}/"] if "-dumpdir" in flags else flags
    names = names_by_count(record(tmp_path, build(LAMBDAS, *flags)))
    assert [names[count] for count in (100, 200, 300, 500, 600)] == [
        "load()::{lambda#1}::operator()",
        "load()::{lambda#2}::operator()",
        "shop::save()::Writer::operator()",
        "start_upload()::{lambda#1}::operator()",
        "main::{lambda#1}::operator()",
    ]
    assert re.fullmatch(r"\{lambda@lambdas\.cc:\d+:\d+\}::operator\(\)", names[7])


def test_lambdas_have_rows_of_their_own_with_line_tables_alone(tmp_path):
    assert {7, 100, 200, 300, 500, 600} <= set(
        flat(record(tmp_path, build(LAMBDAS, "-g1"))).values()
    )


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_lambda_inlined_into_std_is_the_users_code(tmp_path, compiler):
    names = names_by_count(record(tmp_path, compiled(compiler, "lambdas.cc", "-O2", "-pthread")))
    assert "start_upload()" in names[500] and "_M_run" in names[500]
    assert "main::" in names[600] and "_M_invoke" in names[600]


def test_a_long_symbol_is_demangled_as_cxxfilt_does(tmp_path):
    program = build("names/long_name.cc", "-g0", "-O0")
    [symbol] = re.findall(r"_Z8make_row\w+", run([need("nm"), program]).stdout)
    expected = run([need("c++filt"), "--no-recurse-limit", symbol]).stdout.strip()
    assert len(symbol) > 4096 and expected.removeprefix("void ") in flat(record(tmp_path, program))


@pytest.mark.parametrize("mangling", ["legacy", "v0"])
def test_a_rust_pattern_matches_under_both_manglings(tmp_path, mangling):
    flags = ["-Csymbol-mangling-version=v0"] if mangling == "v0" else []
    program = compiled("rustc", "shop.rs", "--crate-name=shop", *flags)
    expected = {
        "shop::Cart::add": 10,
        "<shop::Cart>::add": 10,
        "<shop::Cart as shop::Grow>::grow": 20,
        "shop::Cart::pay": 30,
        "shop::billing::<impl shop::Cart>::pay": 30,
        "shop::Bag::put": 40,
        "shop::Bag<T>::put": 40,
        "shop::Cart::*": 40,
        "shop::main::{{closure}}": 107,
    }
    assert {pattern: calls_of(tmp_path, pattern, program) for pattern in expected} == expected
    if mangling == "v0":
        assert calls_of(tmp_path, "<shop::Bag<u8>>::put", program) == 15


def test_d(tmp_path):
    program = compiled("gdc", "shop.d")
    symbols = re.findall(r"_D4shop\w*(?:make|add)\w+", run([need("nm"), program]).stdout)
    expected = run([need("c++filt"), "-s", "dlang", *symbols]).stdout.splitlines()
    names = names_by_count(record(tmp_path, program))
    assert sorted(names[count] for count in (100, 200, 300)) == sorted(expected)
    expected = {"shop.makeNode": 100, "makeNode": 100, "shop.makeList": 200, "shop.Cart.add": 300}
    assert {pattern: calls_of(tmp_path, pattern, program) for pattern in expected} == expected


def test_fortran(tmp_path):
    program = tmp_path / "shop"
    run([need("gfortran"), "-g", PROGRAMS / "names" / "shop.f90", "-o", program], cwd=tmp_path)
    names = names_by_count(record(tmp_path, program))
    assert [names[count] for count in (100, 200, 300)] == ["stock::make_node", "make_list", "shop"]
    expected = {"Make_Node": 100, "stock::make_node": 100, "Make_List": 200, "make_list_": 200}
    assert {pattern: calls_of(tmp_path, pattern, program) for pattern in expected} == expected


def test_nim(tmp_path):
    flags = ["--hints:off", f"--nimcache:{tmp_path}", f"--out:{tmp_path / 'shop'}"]
    run([need("nim"), "c", *flags, PROGRAMS / "names" / "shop.nim"])
    names = names_by_count(record(tmp_path, "./shop"))
    assert (names[100], names[200]) == ("shop.makeNode", "shop.+*")
    expected = {"makeNode": 100, "shop.makeNode": 100, "shop.+*": 200}
    assert {pattern: calls_of(tmp_path, pattern, "./shop") for pattern in expected} == expected


@pytest.mark.parametrize("is_stripped", [False, True])
def test_start_up_frames_are_folded_for_people_and_kept_for_tools(tmp_path, is_stripped):
    program = copy_of(build(ORDERS, "-rdynamic"), tmp_path)
    if is_stripped:
        run([need("strip"), "-N_start", program])
    profile = record(tmp_path, program)
    startup = {frame for stack in profile.folded() for frame in stack[: stack.index("main")]}
    assert len(startup) == 3
    assert set(table(profile.report())) == set(flat(profile))
    assert set(table(profile.report("--cum"))) == set(table(profile.report("--text"))) - startup
    assert startup <= {row["name"] for row in profile.json()["functions"]}
    assert next(iter(table(profile.report("--tree")))) == "main"
    assert len(re.findall(r"  main\n.*  \(3 start-up frames\)\n", profile.report("--stacks"))) == 3
