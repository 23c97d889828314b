"""PATTERN in full: which functions a name, a glob, a module or an address finds."""

import shutil

import pytest

from harness import LIBRARY, PROGRAMS, TRAPPROF, Profile, build, missing, need, record, run
from tallies import function_addresses, hits, own_counts, probes, refusals, total_hits

both_sizes = pytest.mark.parametrize("bits", [64, 32])
WORKERS = ["work_one", "work_two", "work_static", "work_hidden"]


def counted(directory, patterns, *command):
    """The profile of --func for each pattern, and the program's own counts."""
    profile = record(directory, *(f"--func={pattern}" for pattern in patterns), *command)
    return profile, own_counts(profile.done)


def only(own, *names):
    assert all(own[name] > 0 for name in names)
    return {name: own[name] for name in names}


def plugin(*flags, bits=64, name="libplugin.so"):
    return build("patterns/plugin.c", "-shared", "-fPIC", *flags, bits=bits, name=name)


def matches_nothing(directory, pattern, *command):
    done = record(directory, f"--func={pattern}", *command, status=None).done
    return done.returncode == 125 and pattern in done.stderr


@both_sizes
@pytest.mark.parametrize("linking", [[], ["-no-pie"], ["-rdynamic", "-Wl,--hash-style=sysv"]])
@pytest.mark.parametrize("patterns", [WORKERS, ["work_*"], ["work_[ot]??", "*_static", "w*n"]])
def test_names_and_globs(tmp_path, bits, linking, patterns):
    program = build("patterns/names.c", *linking, bits=bits)
    profile, own = counted(tmp_path, [f"{pattern}@names" for pattern in patterns], program)
    found = {name: count for name, count in hits(profile).items() if name.startswith("work")}
    assert found == only(own, *WORKERS)


def test_aliases_and_repeats_count_once_under_the_plainest_name(tmp_path):
    patterns = ["__rest_impl", "_rest", "_rest", "_res?@names"]
    profile, own = counted(tmp_path, patterns, build("patterns/names.c"))
    assert [(probe["function"], probe["hits"]) for probe in probes(profile)] == [
        ("rest", own["rest"])
    ]


def test_an_allocator_and_its_alias_allocate_once(tmp_path):
    profile = record(tmp_path, "--alloc=take", "--alloc=take_too", build("patterns/names.c"))
    totals = profile.json()["totals"]
    assert (totals["count"], totals["bytes"]) == (6, 6 * 16)


def test_a_name_overrides_a_glob(tmp_path):
    specs = ["--alloc=take*@names size=1", "--alloc=take_hidden size=arg1"]
    totals = record(tmp_path, *specs, build("patterns/names.c")).json()["totals"]
    assert (totals["count"], totals["bytes"]) == (12, 9 + 3 * 48)


def test_func_and_calls_together_count_once(tmp_path):
    profile = record(tmp_path, "--func=rest", "--calls", build("patterns/names.c"))
    assert hits(profile)["rest"] == own_counts(profile.done)["rest"]


def test_arguments_of_static_i386_functions_are_refused(tmp_path):
    program = build("patterns/names.c", bits=32)
    profile = record(tmp_path, "--alloc=take_static", "--alloc=take_hidden", program, status=None)
    assert list(refusals(profile)) == ["take_static"]
    assert "registers" in refusals(profile)["take_static"]
    assert profile.json()["totals"]["bytes"] == 3 * 48


@pytest.mark.parametrize(
    "pattern, expected",
    [
        ("shop::add", ["shop::add(int)", "shop::add(char*)", "shop::add(char**)"]),
        ("shop::add(int)", ["shop::add(int)"]),
        ("shop::add(char*)", ["shop::add(char*)"]),
        ("_ZN4shop3addEPPc", ["shop::add(char**)"]),
        ("shop::twice", ["shop::twice<int>", "shop::twice<long>"]),
        ("shop::twice<long>", ["shop::twice<long>"]),
        ("shop::Cart::operator new[]", ["shop::Cart::operator new[]"]),
        ("shop::Cart::*", ["shop::Cart::operator new[]", "shop::Cart::operator[]"]),
        ("*::audit", ["(anonymous namespace)::audit"]),
    ],
)
def test_cxx_names(tmp_path, pattern, expected):
    profile, own = counted(tmp_path, [pattern], build("patterns/overloads.cc"))
    assert sorted(probe["hits"] for probe in probes(profile)) == sorted(own[n] for n in expected)


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_names(tmp_path, mangling):
    program = tmp_path / "shop"
    run([need("rustc"), "-O", *mangling, "-o", program, PROGRAMS / "patterns" / "shop.rs"])
    profile, own = counted(tmp_path, ["shop::cart::add", "*Cart*::total"], program)
    assert sorted(probe["hits"] for probe in probes(profile)) == [own["add"], own["total"]]


@both_sizes
@pytest.mark.parametrize("name", ["scale", "jumps_on", "calls_on", "headless", "chill"])
def test_clones_count_and_pieces_do_not_count_twice(tmp_path, bits, name):
    program = build("patterns/clones.c", bits=bits)
    assert "chill.cold" in function_addresses(program)
    profile, own = counted(tmp_path, [name], program)
    assert total_hits(profile) == own[name] > 0


def test_a_clone_takes_registers_but_no_arguments(tmp_path):
    program = build("patterns/clones.c")
    refused = record(tmp_path, "--alloc=grab", program, status=None)
    assert ["clone" in reason for reason in refusals(refused).values()] == [True]
    assert record(tmp_path, "--alloc=grab size=%rdi", program).json()["totals"]["bytes"] == 4 * 24


def stripped_copy(directory, program):
    run([need("strip"), "-o", directory / "stripped", program])
    return directory / "stripped"


@both_sizes
@pytest.mark.parametrize("linking", [[], ["-no-pie"]])
def test_an_address_names_a_function_in_a_stripped_file(tmp_path, bits, linking):
    program = build("patterns/names.c", *linking, bits=bits)
    pattern = f"{function_addresses(program)['work_static']:#x}@stripped"
    profile, own = counted(tmp_path, [pattern], stripped_copy(tmp_path, program))
    assert hits(profile) == {pattern: own["work_static"]}


def test_an_address_inside_a_function_is_refused(tmp_path):
    program = build("patterns/names.c")
    pattern = f"{function_addresses(program)['work_one'] + 1:#x}@names"
    profile = record(tmp_path, f"--func={pattern}", program, status=None)
    assert ["inside a function" in reason for reason in refusals(profile).values()] == [True]
    assert own_counts(profile.done) == own_counts(run([program]))
    assert matches_nothing(tmp_path, "0x7fffffff@names", program)


def split_debug_file(directory, program, place):
    """A stripped copy of the program, with a debug link to a file in `place`."""
    debug_file = directory / place / "names.debug"
    debug_file.parent.mkdir(exist_ok=True)
    run([need("objcopy"), "--only-keep-debug", program, debug_file])
    stripped = stripped_copy(directory, program)
    run([need("objcopy"), f"--add-gnu-debuglink={debug_file}", stripped])
    return stripped, debug_file


@both_sizes
@pytest.mark.parametrize("place", [".", ".debug"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_gives_static_functions(tmp_path, bits, place, build_id):
    program = build("patterns/names.c", f"-Wl,--build-id={build_id}", bits=bits)
    stripped, _ = split_debug_file(tmp_path, program, place)
    profile, own = counted(tmp_path, ["work_static"], stripped)
    assert hits(profile) == only(own, "work_static")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_the_debug_file_of_another_build_is_not_used(tmp_path, build_id):
    flag = f"-Wl,--build-id={build_id}"
    stripped, debug_file = split_debug_file(tmp_path, build("patterns/names.c", flag), ".")
    shutil.copy(build("patterns/names.c", flag, "-O0"), debug_file)
    assert matches_nothing(tmp_path, "work_static", stripped)


def test_a_debug_file_is_found_by_build_id(tmp_path):
    if matches_nothing(tmp_path, "_int_malloc@libc", need("true")):
        run([need("dpkg"), "-s", "libc6-dbg"], status=1)
        missing("libc6-dbg")
    profile, _ = counted(tmp_path, ["_int_malloc@libc"], build("patterns/names.c"))
    callers = {stack[-2] for stack in profile.folded()}
    assert "malloc" in callers


def linked(*flags, bits=64):
    library = plugin("-Wl,-soname,libplugin.so.3", *flags, bits=bits, name="libplugin.so.3")
    return build("patterns/linked.c", library, f"-Wl,-rpath,{library.parent}", bits=bits)


@pytest.mark.parametrize(
    "module, expected",
    [
        ("", ["serve", "own serve"]),
        ("@linked", ["own serve"]),
        ("@libplugin", ["serve"]),
        ("@libplugin.so.3", ["serve"]),
        ("@*plug*", ["serve"]),
    ],
)
def test_a_module_narrows_the_search(tmp_path, module, expected):
    profile, own = counted(tmp_path, [f"serve{module}"], linked())
    assert sorted(probe["hits"] for probe in probes(profile)) == sorted(own[n] for n in expected)


def test_a_program_goes_by_its_link_and_by_its_own_name(tmp_path):
    (tmp_path / "nickname").symlink_to(build("patterns/names.c"))
    profile, own = counted(tmp_path, ["work_one@nickname", "work_two@names"], "./nickname")
    assert hits(profile) == only(own, "work_one", "work_two")


def test_our_own_library_is_never_searched(tmp_path):
    assert matches_nothing(tmp_path, "*@libtrapprof", need("true"))


@both_sizes
def test_an_ifunc_means_the_implementation_in_use(tmp_path, bits):
    profile, own = counted(tmp_path, ["pick", "strpbrk"], linked("-DIFUNC", bits=bits))
    assert hits(profile) == only(own, "pick", "strpbrk")


def test_an_ifunc_that_leads_into_the_vdso_is_counted_or_refused(tmp_path):
    profile = record(tmp_path, "--func=gettimeofday", linked(), status=None)
    assert len(probes(profile)) == 1
    assert refusals(profile) or total_hits(profile) == own_counts(profile.done)["gettimeofday"]


LATE_LIBRARIES = {
    "plain": [],
    "ifunc": ["-DIFUNC"],
    "ifunc without DT_INIT": ["-DIFUNC", "-Wl,-init,none"],
    "text relocations": ["-fno-PIC", "-Wl,-z,notext"],
    "fixed address": ["-Wl,-Ttext-segment=0x10000000"],
}


@both_sizes
@pytest.mark.parametrize("how", ["dlopen", "dlmopen", "thread"])
@pytest.mark.parametrize("kind", LATE_LIBRARIES)
def test_a_late_library_is_counted_from_its_constructor_on(tmp_path, bits, how, kind):
    large = ["-mcmodel=large"] if kind == "text relocations" and bits == 64 else []
    library = plugin(*LATE_LIBRARIES[kind], *large, bits=bits)
    loader = build("patterns/loader.c", bits=bits)
    names = ["serve", "helper", "pick"]
    profile, own = counted(tmp_path, names, loader, how, library, library)
    assert hits(profile) == only(own, *names)


@pytest.mark.parametrize("engine", ["jump", "trap", "leapfrog"])
def test_a_library_in_the_place_of_another_keeps_its_own_counts(tmp_path, engine):
    first, second = plugin(name="libfirst.so"), plugin("-O0", name="libsecond.so")
    command = [build("patterns/loader.c"), "thread", first, second, first]
    profile = record(tmp_path, f"--engine={engine}", "--func=serve@libfirst", *command)
    assert total_hits(profile) == own_counts(profile.done)["serve"] * 2 // 3
    assert all("libfirst" in probe["module"] for probe in probes(profile))


def test_a_library_by_relative_path(tmp_path):
    (tmp_path / "here").symlink_to(plugin().parent)
    path = f"./here/../{plugin().parent.name}/libplugin.so"
    command = [build("patterns/loader.c"), "dlopen", path]
    profile, own = counted(tmp_path, ["helper"], *command)
    assert hits(profile) == only(own, "helper")


def test_list_plans_and_runs_nothing(tmp_path):
    options = ["--list", "--func=serve", "--func=pick", "--engine=trap"]
    done = run([TRAPPROF, *options, linked("-DIFUNC")], cwd=tmp_path)
    rows = [line for line in done.stdout.splitlines() if "trap" in line.split()]
    assert sorted(name for row in rows for name in row.split() if name in ("serve", "pick")) == [
        "pick",
        "serve",
        "serve",
    ]
    assert "own serve" not in done.stdout
    assert not list(tmp_path.iterdir())


def test_an_ifunc_in_a_library_with_no_initializer_is_refused(tmp_path):
    library = build("patterns/bare_ifunc.c", "-shared", "-fPIC", "-nostdlib", name="libbare.so")
    command = [build("patterns/loader.c"), "dlopen", library]
    profile = record(tmp_path, "--func=run", "--func=step@libbare", *command)
    assert ["relocation" in reason for reason in refusals(profile).values()] == [True]
    assert hits(profile) == {"step": 20}


def test_a_script_finds_its_interpreter_as_it_names_it(tmp_path):
    (tmp_path / "nickname").symlink_to(build("patterns/names.c"))
    script = tmp_path / "script"
    script.write_text("#!./nickname\n")
    script.chmod(0o755)
    profile, own = counted(tmp_path, ["work_one@nickname"], script)
    assert hits(profile) == only(own, "work_one")
    assert "script" not in probes(profile)[0]["module"].rpartition("/")[2]


@pytest.mark.parametrize("linker", ["gold", "lld"])
def test_other_linkers(tmp_path, linker):
    need(f"ld.{linker}")
    library = plugin("-DIFUNC", "-Wl,-init,none", f"-fuse-ld={linker}")
    command = [build("patterns/loader.c"), "dlopen", library]
    profile, own = counted(tmp_path, ["helper", "pick"], *command)
    assert hits(profile) == only(own, "helper", "pick")


def test_a_debugger_and_late_libraries_get_along_or_the_report_says_so(tmp_path):
    options = f"set environment TRAPPROF_OPTIONS --func=helper -o {tmp_path / 'run.tprof'}"
    commands = ["set startup-with-shell off", f"set environment LD_PRELOAD {LIBRARY[64]}", options]
    flags = [f"--eval-command={command}" for command in [*commands, "run"]]
    command = [build("patterns/loader.c"), "dlopen", plugin()]
    done = run([need("gdb"), "--batch", "--nx", *flags, "--args", *command])
    assert "helper\t20" in done.stdout and "exited normally" in done.stdout
    profile = Profile(tmp_path / "run.tprof")
    is_told = any("loaded later" in warning for warning in profile.json()["warnings"])
    assert hits(profile) == ({} if is_told else {"helper": 20})
