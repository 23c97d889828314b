"""--rss and --mmap, against the kernel's figures, mallinfo2 and strace."""

import re
from pathlib import Path

import pytest

from harness import TRAPPROF, Profile, build, need, record, run
from library_helpers import both_sizes
from scanning import ALLOCATORS, every_allocator, flat, launched

MIB = 1 << 20
PAGE = 4096


def kernel_rss(pid):
    return int(re.search(r"Rss: *(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) << 10


def parts(profile, pid, label):
    """Checks a snapshot's total against the kernel's, and returns the parts."""
    before = kernel_rss(pid)
    profile.snapshot(label)
    report = profile.json(f"--at={label}", f"--process={pid}")
    rss = dict(report["rss"])
    total = rss.pop("total")
    assert sum(rss.values()) == total
    # The scan reads a few of the library's pages that were not resident.
    assert total == pytest.approx(before, abs=16 * PAGE)
    assert total == kernel_rss(pid)
    assert rss["other"] < MIB
    return rss, report["rss_detail"]


@every_allocator
def test_every_resident_page_has_one_owner(tmp_path, allocator, bits):
    program = build("memory/resident.c", *ALLOCATORS[allocator], bits=bits)
    with launched(tmp_path, "--scan", program) as profile:
        pid, used, free = map(int, profile.process.stderr.readline().split())
        rss, detail = parts(profile, pid, "first")
        mappers = {row["name"]: row["bytes"] for row in detail["mappers"]}
        assert mappers == {"map_table": 8 * MIB, "map_huge": 4 * MIB}
        assert rss["mapped"] == 12 * MIB
        assert rss["live"] == pytest.approx(2500 * 1000, abs=100_000)
        assert detail["pinners"][0]["name"] == "cache_entry"
        assert rss["pinned"] == pytest.approx(7500 * 1008, rel=0.05)
        assert rss["trapprof"] > 0
        if allocator == "glibc":
            assert rss["live"] + rss["overhead"] == pytest.approx(used, rel=0.02)
            assert rss["pinned"] + rss["kept"] == pytest.approx(free, rel=0.02)
            assert "malloc_trim" in profile.report("--rss")
        profile.next_stage()
        trimmed, _ = parts(profile, pid, "trimmed")
        if allocator == "glibc":
            assert trimmed["kept"] < 16 * PAGE < 25 * MIB < rss["kept"]
            assert trimmed["pinned"] == rss["pinned"]
        profile.next_stage()
        forked, _ = parts(profile, pid, "forked")
        assert (forked["mapped"], forked["live"]) == (rss["mapped"], rss["live"])


def test_the_summary_leads_to_the_next_question(tmp_path):
    program = build("memory/resident.c")
    plain = record(tmp_path, program, "end").done.stderr
    assert "RSS is far above the heap; record with --scan" in plain
    scanned = record(tmp_path, "--scan", program, "end")
    assert f"--rss {scanned.path}" in scanned.done.stderr
    assert f"--holders {scanned.path}" in scanned.done.stderr
    assert "hint" not in record(tmp_path, build("memory/leaks.c")).done.stderr


def test_the_timeline_leaves_our_pages_out(tmp_path):
    """Small blocks, so that our table is a good part of the RSS."""
    script = "local t = {} for i = 1, 300000 do t[i] = {} end print('ready') io.flush() io.read()"
    with launched(tmp_path, need("lua5.4"), "-e", script) as profile:
        profile.snapshot()
        rss = profile.json()["rss"]
    assert rss["trapprof"] > rss["total"] / 8
    last = profile.report("--timeline=200").split("RSS")[-1]
    shown = max(float(row.split()[3][:-3]) for row in last.splitlines() if row.count("MiB") > 1)
    assert shown * MIB == pytest.approx(rss["total"] - rss["trapprof"], rel=0.05)


def replay(trace, start, size):
    """Maps each accessible page of the range to the kind of call that made it so."""
    pages = {}
    calls = re.findall(r"(?m)^(\w+)\((0x\w+), (\d+)(.*)\) += (0\w*)$", trace)
    for name, address, length, rest, result in calls:
        first = int(address, 16) // PAGE
        old = range(first, first + -(-int(length) // PAGE))
        if not start <= first * PAGE < start + size:
            continue
        if name == "mprotect" and "PROT_NONE" not in rest:
            pages.update({page: pages.get(page, name) for page in old})
            continue
        for page in old:
            pages.pop(page, None)
        if name == "mremap":
            first = int(result, 16) // PAGE
            old = range(first, first + int(rest.split(",")[1]) // PAGE)
        if name != "munmap" and "PROT_NONE" not in rest:
            pages.update(dict.fromkeys(old, name.removesuffix("2")))
    return pages


@both_sizes
@pytest.mark.parametrize(("seed", "options"), [(1, []), (2, ["--objects"])])
def test_mappings_are_straces_replayed(tmp_path, bits, seed, options):
    profile, trace = Profile(tmp_path / "run.tprof"), tmp_path / "trace"
    strace = [need("strace"), "-ff", "-o", trace, "-e", "trace=%memory,execve"]
    program = build("memory/mappings.c", bits=bits)
    done = run([*strace, TRAPPROF, "-q", "-o", profile.path, "--mmap", *options, program, seed])
    # The program's threads take turns, and the one that called execve is first.
    files = sorted(tmp_path.glob("trace.*"), key=lambda file: "execve" not in file.read_text())
    text = "".join(file.read_text() for file in files if "MREMAP_FIXED" in file.read_text())
    start, size = map(int, done.stdout.split())
    owners = list(replay(text, start, size).values())
    live = flat(profile, "live", "--heap=mmap")
    assert live["by_mmap"] == owners.count("mmap") * PAGE > 0
    assert live["by_mprotect"] == owners.count("mprotect") * PAGE > 0
    moved = live.get("by_mremap", 0) + live.get("by_resizing", 0)
    assert moved == owners.count("mremap") * PAGE > 0
    assert live["by_sbrk"] == 3 * PAGE
    assert not any("by_malloc" in stack for stack in profile.folded("--heap=mmap"))
    assert profile.json()["series"] == ("malloc" if options else "mmap")
    assert profile.json()["warnings"] == []


def test_a_partial_unmap_splits_a_mapping(tmp_path):
    script = """if True:
        import ctypes, mmap
        libc = ctypes.CDLL(None)
        area = mmap.mmap(-1, 1 << 30)
        start = ctypes.addressof(ctypes.c_char.from_buffer(area))
        libc.munmap(ctypes.c_void_p(start + (5 << 20) + 4096), ctypes.c_size_t(8192))
        libc._exit(0)"""
    profile = record(tmp_path, "--mmap", "--runtime=none", need("python3"), "-S", "-c", script)
    rows = profile.report("--sizes", "--metric=live_count").splitlines()
    assert rows[-1].split()[:4] == ["512MiB-1GiB", "1", "1.00GiB", "2"]
    assert max(profile.folded("--metric=live").values()) == (1 << 30) - 8192
