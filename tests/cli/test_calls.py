"""--calls and --func on real programs, held against callgrind, and on stripped ones."""

import re
from collections import Counter

import pytest

from callgrind import arrivals_in
from harness import WORKLOADS, build, missing, need, record, run
from tallies import function_addresses, hits, own_counts, probes, refusals, total_hits

SMALL_UNIT = "template <int N> int f() { return N + f<N - 1>(); }\n"
SMALL_UNIT += "template <> int f<0>() { return 0; }\nint g() { return f<20>(); }\n"


def unwound_functions(path):
    """The start and end of each FDE, according to readelf."""
    frames = run([need("readelf"), "--debug-dump=frames,no-follow-links", path]).stdout
    found = re.findall(r" FDE .*pc=(\w+)\.\.(\w+)", frames)
    return {int(start, 16): int(end, 16) for start, end in found}


def exported_addresses(path):
    lines = run([need("nm"), "--dynamic", "--defined-only", path]).stdout.splitlines()
    return {name.split("@")[0]: int(address, 16) for address, _, name in map(str.split, lines)}


def hits_by_address(profile, path):
    named = exported_addresses(path)
    return {
        named.get(name) or int(name.split("@")[0], 16): count
        for name, count in hits(profile).items()
    }


def is_call_instruction(path, address):
    bounds = [f"--start-address={address}", f"--stop-address={address + 6}"]
    listing = run([need("objdump"), "-d", "--no-show-raw-insn", *bounds, path]).stdout
    return re.search(rf"\b{address:x}:\s+call", listing) is not None


def entries_by_callgrind(path, command, directory, **options):
    """
    callgrind takes a jump for a call when its target has a symbol. We take it for one when it comes
    from another function: a tail call, and no loop.
    """
    ends = unwound_functions(path)
    entries = Counter()
    for arrival in arrivals_in(path, command, directory, **options):
        if arrival.target not in ends:
            continue
        is_inner = arrival.source in range(arrival.target, ends[arrival.target])
        if not is_inner or (arrival.is_call and is_call_instruction(path, arrival.source)):
            entries[arrival.target] += arrival.count
    return entries


def differences_from_callgrind(directory, path, command, **options):
    """Our count and callgrind's, for each function where they differ."""
    profile = record(directory, f"--calls={path}", *command, **options)
    assert not refusals(profile)
    ours = Counter(hits_by_address(profile, path))
    theirs = entries_by_callgrind(path, command, directory, **options)
    header = run([need("readelf"), "--file-header", path]).stdout
    del theirs[int(re.search(r"Entry point address: +(\w+)", header)[1], 16)]
    assert len(theirs) > 200
    return {hex(at): (ours[at], theirs[at]) for at in ours | theirs if ours[at] != theirs[at]}


def test_sqlite_agrees_with_callgrind(tmp_path):
    program = need("sqlite3")
    library = re.search(r"=> (\S*libsqlite3\S*)", run([need("ldd"), program]).stdout)[1]
    script = (WORKLOADS / "rows.sql").read_text().replace("400000", "1000")
    command = [program, ":memory:"]
    assert differences_from_callgrind(tmp_path, library, command, input=script) == {}


def test_lua_agrees_with_callgrind(tmp_path):
    """
    Lua hashes addresses, so three counts follow their collisions: one in its tables, and those of
    luaS_newlstr and internshrstr, behind its cache of C strings.
    """
    command = [need("lua5.4"), WORKLOADS / "tables.lua", "1"]
    differences = differences_from_callgrind(tmp_path, command[0], command)
    assert len(differences) <= 3, differences
    assert all(theirs / 2 < ours < theirs * 2 for ours, theirs in differences.values())


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("flags", [[], ["-fcf-protection", "-Wl,-z,ibtplt"]])
@pytest.mark.parametrize("timing", [[], ["--time"]])
def test_a_stripped_program_has_the_same_functions(tmp_path, bits, flags, timing):
    program = build("patterns/clones.c", *flags, bits=bits)
    run([need("strip"), "-o", tmp_path / "stripped", program])
    profile = record(tmp_path, "--calls", *timing, tmp_path / "stripped")
    own, counts = own_counts(profile.done), hits_by_address(profile, tmp_path / "stripped")
    names = {address: name for name, address in function_addresses(program).items()}
    found = {names[address]: count for address, count in counts.items()}
    assert (found["main"], found["chill"]) == (1, own["chill"])
    assert found["headless.part.0"] == own["headless"]
    assert not [name for name in found if name in ("_start", "chill.cold") or "pc_thunk" in name]


def test_a_function_that_reads_its_return_address_is_counted_but_not_timed(tmp_path):
    program = build("patterns/callers.c")
    profile = record(tmp_path, "--calls", "--time", program)
    assert hits(profile)["caller_of"] == own_counts(profile.done)["caller_of"]


def test_a_function_that_reads_its_return_address_can_be_a_window(tmp_path):
    program = build("patterns/callers.c")
    profile = record(tmp_path, "--func=caller_of", "--within=caller_of", program)
    assert hits(profile)["caller_of"] == own_counts(profile.done)["caller_of"]


@pytest.mark.parametrize("bits", [64, 32])
def test_a_stripped_copy_of_the_unwinder_survives_timing(tmp_path, bits):
    flags = ["-s", "-static-libgcc", "-static-libstdc++"]
    program = build("patterns/throws.cc", *flags, bits=bits)
    assert record(tmp_path, "--calls", "--time", program).done.stdout == run([program]).stdout


@pytest.fixture
def compilation(tmp_path):
    """cc1plus on a small file, with its collector's thresholds pinned."""
    compiler = run([need("g++"), "-print-prog-name=cc1plus"]).stdout.strip()
    if "_Z18ggc_internal_allocmPFvPvEmm" not in exported_addresses(compiler):
        missing("a cc1plus that exports its functions")
    (tmp_path / "unit.cc").write_text(SMALL_UNIT)
    pinned = ["--param=ggc-min-heapsize=131072", "--param=ggc-min-expand=100", "-frandom-seed=1"]
    return [compiler, "-quiet", "-nostdinc", *pinned, "unit.cc", "-o", "-"]


def test_cc1plus_agrees_with_callgrind_and_behaves_as_bare(tmp_path, compilation):
    address = exported_addresses(compilation[0])["_Z18ggc_internal_allocmPFvPvEmm"]
    arrivals = arrivals_in(compilation[0], compilation, tmp_path)
    expected = sum(a.count for a in arrivals if a.target == address and a.is_call)
    assert total_hits(record(tmp_path, "--func=ggc_internal_alloc", *compilation)) == expected > 0

    profile = record(tmp_path, "-q", "--calls", *compilation)
    assert profile.done.stdout == run(compilation, cwd=tmp_path).stdout
    found = probes(profile)
    assert len(found) > 20000
    allocators = [probe for probe in found if re.match(r"ggc_internal_alloc\b", probe["function"])]
    assert [probe["hits"] for probe in allocators] == [expected]
