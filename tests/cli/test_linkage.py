"""What the library takes from the process that it is loaded into, and what it puts there."""

import re

import pytest
from harness import BUILD, LIBRARY, ROOT, missing, need, build, run

GPERFTOOLS_API = {
    "ProfilerDisable",
    "ProfilerEnable",
    "ProfilerFlush",
    "ProfilerGetCurrentState",
    "ProfilerGetStackTrace",
    "ProfilerRegisterThread",
    "ProfilerStart",
    "ProfilerStartWithOptions",
    "ProfilerStop",
    "ProfilingIsEnabledForAllThreads",
}
WEAK_IMPORTS = {
    "_Unwind_RaiseException",
    "__libc_single_threaded",
    "__register_atfork",
    "dl_iterate_phdr",
    "environ",
    "getauxval",
    "gnu_get_libc_version",
    "program_invocation_name",
    "pthread_atfork",
}
# The linker's own, and the compiler's 64-bit division for i386, which is linked in and hidden.
HIT_PATH_MAY_USE = {
    "_GLOBAL_OFFSET_TABLE_", "__libc_single_threaded",
    "__ehdr_start",
    "__start_awaits_allocator",
    "__stop_awaits_allocator",
    "__divdi3",
    "__udivdi3",
    "__udivmoddi4",
    "__umoddi3",
}


@pytest.fixture(params=[64, 32])
def bits(request):
    if not LIBRARY[request.param].exists():
        missing(f"the {request.param}-bit library")
    return request.param


def hit_path(bits):
    return BUILD / ("libhit.a" if bits == 64 else "libhit32.a")


def symbols(path, *options):
    lines = run([need("nm"), "--portability", *options, path]).stdout.splitlines()
    return {line.split()[0].split("@")[0] for line in lines if line and not line.endswith(":")}


def dynamic_section(bits):
    return run([need("readelf"), "--dynamic", "--wide", LIBRARY[bits]], env={"LC_ALL": "C"}).stdout


def test_hit_path_calls_nothing_outside_itself(bits):
    used = symbols(hit_path(bits), "--undefined-only")
    defined = symbols(hit_path(bits), "--defined-only", "--extern-only")
    assert "sys_call6" in used & defined
    assert used - defined <= HIT_PATH_MAY_USE


def test_compiled_hit_path_uses_no_vector_or_x87_register(bits):
    listing = run([need("objdump"), "-d", "--no-show-raw-insn", hit_path(bits)]).stdout
    assert "<sys_call6>:" in listing
    assert re.findall(r".*%(?:[xyz]?mm\d|st\b).*", listing) == []


def test_no_string_instruction_meets_the_programs_direction_flag():
    listing = run([need("objdump"), "-d", "--no-show-raw-insn", hit_path(64)]).stdout
    functions = re.findall(r"<(\w+)[\w.]*>:\n((?:.+\n)+)", listing)
    uses = re.compile(r"\t(?:rep\w* )?(?:movs|stos|cmps|lods)[bwlq]? ")
    users = {name for name, code in functions if uses.search(code)}
    assert "memset" in users
    entry_clears_it = "\tcld" in dict(functions)["hit_entry_general"]
    assert entry_clears_it or users <= {"copy_upwards", "memcpy", "memmove", "memset"}


def test_exports_are_the_public_interfaces(bits):
    header = (ROOT / "include" / "trapprof.h").read_text()
    declared = set(re.findall(r"^\w.*\b(trapprof_\w+)\(", header, re.MULTILINE))
    exported = symbols(LIBRARY[bits], "--dynamic", "--defined-only")
    assert exported == declared | GPERFTOOLS_API | {"Init_libtrapprof"}


def test_library_needs_no_other(bits):
    assert re.findall(r"\((?:NEEDED|VERNEED)\).*", dynamic_section(bits)) == []


def test_library_imports_only_a_few_weak_symbols(bits):
    lines = run([need("nm"), "--dynamic", "--undefined-only", LIBRARY[bits]]).stdout.splitlines()
    assert {tuple(line.split()) for line in lines} == {("w", name) for name in WEAK_IMPORTS}


def test_library_starts_first_and_binds_at_once(bits):
    flags = re.search(r"\(FLAGS_1\)\s+Flags: (.*)", dynamic_section(bits))[1].split()
    assert {"NOW", "INITFIRST", "NODELETE"} <= set(flags)


def test_a_thread_can_be_unwound_from_the_compilers_helpers(bits):
    frames = run([need("readelf"), "--debug-dump=frames", LIBRARY[bits]]).stdout
    helpers = re.findall(r"(\w+) t (\S*pc_thunk\S*)", run([need("nm"), LIBRARY[bits]]).stdout)
    assert [name for address, name in helpers if f"pc={address}" not in frames] == []


def test_library_does_not_claim_to_work_with_shadow_stacks(bits):
    assert "SHSTK" not in run([need("readelf"), "--notes", LIBRARY[bits]]).stdout


def test_image_has_no_import_no_tls_and_only_relative_relocations(bits):
    image = LIBRARY[bits].with_name("trapprof-image.so")
    listing = run([need("readelf"), "--segments", "--dynamic", "--relocs", "--wide", image]).stdout
    assert set(re.findall(r"\bR_(?:X86_64|386)_(\w+)", listing)) == {"RELATIVE"}
    assert re.findall(r"\b(?:TLS|NEEDED|INTERP)\b", listing) == []
    assert symbols(image, "--dynamic", "--undefined-only") == set()


def test_image_lists_its_system_calls_for_seccomp():
    """The rest are made only by code that an attach never runs."""
    listed = set(re.findall(r"[A-Z]\((\w+)\)", (ROOT / "src/lib/image/system_call_list.h").read_text()))
    unreached = ("sigtrap", "runtime", "script", "posix.c", "startup.c", "profile_file.c", "text_file.c")
    sources = [*ROOT.glob("src/lib/**/*.[ch]"), *ROOT.glob("src/core/**/*.[ch]")]
    texts = [path.read_text() for path in sources if set(path.parts).isdisjoint(unreached)]
    assert set(re.findall(r"\bSYS\((\w+)", "".join(texts))) - listed == set()


def test_searches_by_words_agree_with_plain_loops(bits):
    flags = [f"-I{ROOT / 'src/core'}", "-fno-builtin"]
    assert run([build("nolibc/searches.c", *flags, bits=bits)]).stdout == "0 wrong\n"
