"""The heaps of Lua, SQLite, Redis and GCC, against Valgrind's tools and their own counters."""

import contextlib
import re
import subprocess
import time

import pytest
from books import flat_figures
from callgrind import arrivals_in
from harness import PROGRAMS, TRAPPROF, WORKLOADS, Profile, conda, need, record, run

ROWS = (WORKLOADS / "rows.sql").read_text().replace("400000", "3000")


def lua():
    return [need("lua5.4"), WORKLOADS / "tables.lua", 1]


def sqlite(newest=False):
    program = conda("allocators") / "bin" / "sqlite3" if newest else need("sqlite3")
    return [program, "-init", "/dev/null", ":memory:"]


def numbers(pattern, text):
    return [int(number.replace(",", "")) for number in re.search(pattern, text).groups()]


def valgrind(tool, command, directory, **options):
    flags = [f"--tool={tool}", "--run-libc-freeres=no"]
    return run([need("valgrind"), *flags, *command], cwd=directory, **options).stderr


def figures(profile, *names):
    totals = profile.json()["totals"]
    return [totals[name] for name in names]


@pytest.mark.parametrize("command", [lua, sqlite])
def test_figures_equal_memchecks_and_dhats(tmp_path, command):
    memcheck = valgrind("memcheck", command(), tmp_path, input=ROWS)
    dhat = valgrind("dhat", command(), tmp_path, input=ROWS)

    profile = record(tmp_path, "--objects", *command(), input=ROWS)

    assert figures(profile, "count", "bytes") == numbers(r"(\S+) allocs, .* (\S+) bytes", memcheck)
    assert figures(profile, "live", "live_count") == numbers(
        r"exit: (\S+) bytes in (\S+)", memcheck
    )
    assert figures(profile, "peak") == numbers(r"t-gmax: (\S+) bytes", dhat)


def lua_allocator():
    """The address of l_alloc: the only function that ends by jumping to realloc."""
    code = run([need("objdump"), "-d", need("lua5.4")]).stdout
    (jump,) = (int(at, 16) for at in re.findall(r"(\w+):.*jmp .*<realloc@plt>", code))
    rules = run([need("readelf"), "--debug-dump=frames", need("lua5.4")]).stdout
    extents = ((int(a, 16), int(b, 16)) for a, b in re.findall(r"pc=(\w+)\.\.(\w+)", rules))
    return next(start for start, end in extents if start <= jump < end)


def test_luas_stripped_allocator_by_address(tmp_path):
    # os.exit frees nothing, so what Lua counted last is still live.
    script = "t = {} for i = 1, 9999 do t[i % 999] = {i} end"
    script += " io.write(collectgarbage('count') * 1024 | 0) os.exit(0)"
    spec = f"--realloc={lua_allocator():#x}@lua5.4 ptr=arg2 size=arg4 heap=lua"

    profile = record(tmp_path, spec, "--objects", need("lua5.4"), "-e", script)

    assert figures(profile, "live") == [int(profile.done.stdout)]
    by_libc = profile.json("--heap=malloc", "--ignore=_IO_|fopen")["totals"]
    assert figures(profile, "count", "bytes") == [by_libc["count"], by_libc["bytes"]]


@pytest.mark.parametrize("newest", [False, True])
def test_sqlite_set_equals_sqlites_own_counters(tmp_path, newest):
    # `.exit 1` ends the shell at once, so what the statistics count is still live.
    profile = record(
        tmp_path, "--patches=sqlite", *sqlite(newest), input=f"{ROWS}.stats\n.exit 1\n", status=1
    )
    own = profile.done.stdout

    blocks, _ = numbers(r"Outstanding Allocations: +(\d+) \(max (\d+)", own)
    used, most_used = numbers(r"Memory Used: +(\d+) \(max (\d+)", own)
    live_count, live, peak = figures(profile, "live_count", "live", "peak")
    assert live_count == blocks
    # SQLite counts each block as malloc rounds it.
    assert used - 24 * blocks <= live <= used
    assert 0.97 * most_used <= peak <= most_used


def compiler(newest):
    if newest:
        return [next(conda("gcc").glob("libexec/gcc/*/*/cc1")), "-nostdinc", "/dev/null"]
    cc1plus = run([need("g++"), "-print-prog-name=cc1plus"]).stdout.strip()
    return [cc1plus, PROGRAMS / "real" / "small.cc"]


@pytest.mark.parametrize("newest", [False, True])
def test_gcc_set_counts_what_callgrind_does(tmp_path, newest):
    cc1plus, *source = compiler(newest)
    pinned = ["--param=ggc-min-heapsize=131072", "--param=ggc-min-expand=100", "-frandom-seed=1"]
    command = [cc1plus, "-quiet", "-fsyntax-only", *pinned, *source]
    symbols = run([need("nm"), "-DC", cc1plus]).stdout
    address = int(re.search(r"(\w+) T ggc_internal_alloc\(", symbols)[1], 16)
    arrivals = arrivals_in(cc1plus, command, tmp_path)
    calls = sum(each.count for each in arrivals if each.target == address and each.is_call)

    profile = record(tmp_path, "--patches=gcc", *command)

    assert figures(profile, "count") == [calls] != [0]
    assert not [name for name in flat_figures(profile, "count") if name.startswith("ggc_")]


@contextlib.contextmanager
def redis_server(directory, *launcher, program=None):
    """Yields a function that asks the server, on a Unix socket alone."""
    settings = ["--port", "0", "--unixsocket", "socket", "--save", "", "--logfile", "log"]

    def ask(*words):
        return run([need("redis-cli"), "-s", "socket", *words], status=None, cwd=directory).stdout

    command = [*launcher, program or need("redis-server"), *settings]
    with subprocess.Popen(command, cwd=directory) as server:
        try:
            deadline = time.monotonic() + 120
            while "PONG" not in ask("ping"):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield ask
            ask("shutdown", "nosave")
            assert server.wait(120) == 0
        finally:
            server.terminate()


def test_redis_set_blames_redis_and_agrees_with_its_own_counters(tmp_path):
    profile = Profile(tmp_path / "run.tprof")
    load = [need("redis-benchmark"), "-s", "socket", "-q", "-t", "set", "-P", "16", "-c", "4"]

    with redis_server(tmp_path, TRAPPROF, "-q", "-o", profile.path, "--patches=redis") as ask:
        run([*load, "-n", "20000", "-r", "1000000", "-d", "1018"], cwd=tmp_path)
        keys = int(ask("dbsize"))
        (used,) = numbers(r"used_memory:(\d+)", ask("info", "memory"))

    # Each value fills a block of 1 KiB; Redis counts the other blocks as jemalloc rounds them.
    assert 0.97 * used <= figures(profile, "live")[0] <= used
    # A key is a string and an entry. The table is at most four blocks, while it grows.
    assert 1 <= profile.json("--focus=^setGenericCommand$")["totals"]["live_count"] - 2 * keys <= 4
    at_peak = flat_figures(profile, "peak")
    assert max(at_peak, key=at_peak.get) == "createStringObject"
    assert not [name for name in at_peak if re.match(r"z(try)?(m|c|re)alloc|zstrdup", name)]
    assert "createStringObject" in profile.report("--peak")


@pytest.mark.parametrize("name, environment", [("redis", "allocators"), ("valkey", "valkey")])
def test_newest_servers_agree_with_their_own_counters(tmp_path, name, environment):
    profile = Profile(tmp_path / "run.tprof")
    launcher = [TRAPPROF, "-q", "-o", profile.path, "--patches=redis", "--objects"]
    program = conda(environment) / "bin" / f"{name}-server"
    load = [need("redis-benchmark"), "-s", "socket", "-q", "-t", "set", "-P", "16", "-c", "4"]

    with redis_server(tmp_path, *launcher, program=program) as ask:
        run([*load, "-n", "20000", "-r", "1000000", "-d", "1018"], cwd=tmp_path)
        keys = int(ask("dbsize"))
        (used,) = numbers(r"used_memory:(\d+)", ask("info", "memory"))

    # The servers count each block as jemalloc rounds it.
    report = profile.json("--heap=redis")
    own, all_of_malloc = report["totals"], profile.json("--heap=malloc")["totals"]
    assert 0.95 * used <= own["live"] <= used
    assert own["live_count"] > 2 * keys
    # --objects sees the same blocks, and libc's and Lua's too.
    for metric in ["count", "live"]:
        assert 1 <= all_of_malloc[metric] / own[metric] < 1.1
    assert not [warning for warning in report["warnings"] if "inlined copies" not in warning]
