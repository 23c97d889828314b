"""Hostile names, and cut, damaged and foreign files."""

import json
import os
import random
import re
import struct
import subprocess
from xml.etree import ElementTree

import pytest
from harness import REPORT, ROOT, need, run
from made_profile import NODES, SITES, TIMED, WHOLE, MadeProfile, made_heap

STORED = ROOT / "tests" / "profiles" / "version-1.tprof"
HOSTILE = [
    b"</script><script>alert(1)</script>",
    b"say \"hi\" 'there' \\",
    b"[u8; 4] 12",
    b"\x1b[2Jwipe\x07\r\nnext\xc2\x9b",
    b"bad\xff\xfe\xc3",
    "wide\u4e16\u754c\u202e".encode(),
    b"%s%n",
    b"long" * 25000,
]
TEXT_VIEWS = (
    "--top --text --stacks --tree --probes --leaks --peak --temporary --peek=. --list=. --sizes "
    "--timeline --folded --json --dot --callgrind --speedscope"
).split()
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\ud800-\udfff]")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    made, malloc = made_heap(command=b" ".join(HOSTILE))
    for number, name in enumerate(HOSTILE):
        made.add_process(200 + number, name)
        made.add_thread(300 + number, name)
        made.note(name)
        made.probe(name, refused=name)
        probe = made.probe(name, "alloc", "malloc")
        made.allocations(probe, ["main", (name, name, 1)], 2, 32, temporary=1)
    made.probe("other", "alloc", HOSTILE[3])
    return made.write(tmp_path_factory.mktemp("hostile") / "p\x1b[31m.tprof")


@pytest.mark.parametrize("view", TEXT_VIEWS)
@pytest.mark.parametrize("extra", [[], ["--lines", "--by=process"]])
def test_hostile_names_stay_text(hostile, view, extra):
    extra = [] if view == "--timeline" else extra
    done = run([REPORT, view, "--heap=malloc", *extra, hostile.path])
    assert done.stdout and not CONTROL.search(done.stdout + done.stderr)


def test_hostile_names_keep_the_formats_whole(hostile):
    names = [row["name"] for row in hostile.json("--heap=malloc")["functions"]]
    assert {HOSTILE[0].decode(), HOSTILE[1].decode(), HOSTILE[-1].decode()} <= set(names)
    folded = hostile.folded("--heap=malloc")
    assert [len(stack) for stack in folded] == [3] * len(HOSTILE)
    assert ("main", "[u8: 4]_12", "[u8: 4]_12") in folded
    assert "<script>alert" not in hostile.report("--html")
    need("dot")
    assert ElementTree.fromstring(hostile.report("--heap=malloc", "--svg")).tag.endswith("svg")


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "is empty"),
        (b"hello\n" * 100, "not a trapprof profile"),
        (b"trapprof\1\0\0\0", "cut short"),
        (b"trapprof" + bytes(500), "damaged header"),
    ],
)
def test_a_file_that_is_no_profile_gets_one_message(tmp_path, content, cause):
    (tmp_path / "p").write_bytes(content)
    done = run([REPORT, tmp_path / "p"], status=2)
    assert cause in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""


def test_paths_that_are_no_file_never_block(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [("pipe", "is a pipe"), (".", "directory"), ("absent", "No such file")]:
        assert cause in run([REPORT, name], status=2, cwd=tmp_path).stderr


def test_a_newer_version_is_refused_and_newer_parts_are_skipped(tmp_path):
    made = MadeProfile()
    made.add(99, b"future..")
    made.record(99, b"future")
    made.calls(made.probe("read"), "main", 3)
    report = made.write(tmp_path / "p").json()
    assert (report["totals"]["count"], report["complete"], report["warnings"]) == (3, True, [])
    assert "version 3" in run([REPORT, made.write(tmp_path / "p", version=3).path], status=2).stderr


def test_a_loop_of_nodes_is_damage(tmp_path):
    made = MadeProfile()
    site = made.site("main")
    node = made.add(NODES, struct.pack("<II", WHOLE, site)) + 1
    made.add(NODES, struct.pack("<II", node, site))
    made.add(4, struct.pack("<IIQ", node, made.probe("read"), 3))
    profile = made.write(tmp_path / "p")
    assert profile.folded() == {("[unknown callers]", "main", "read"): 3}
    assert "damaged" in profile.json()["warnings"][0]


def test_a_cut_profile_gives_what_is_whole_and_says_so(tmp_path):
    """The unit tests cut at every length; this sees what the user is told."""
    whole = STORED.read_bytes()
    total = json.loads(run([REPORT, "--json", STORED]).stdout)["recorded"]["malloc"]["count"]
    counts = []
    for length in range(2048, len(whole), len(whole) // 16):
        (tmp_path / "p").write_bytes(whole[:length])
        done = run([REPORT, "--json", tmp_path / "p"])
        report = json.loads(done.stdout)
        assert not report["complete"] and "cut short" in done.stderr
        counts.append(report["recorded"].get("malloc", {"count": 0})["count"])
    assert "cut short" in run([REPORT, "--symbolize", tmp_path / "p"], status=2).stderr
    assert counts == sorted(counts) and 0 < counts[-1] <= total


def damaged(original, chance):
    data = bytearray(original)
    used = [at for at in range(8, len(data) - 8, 4) if any(data[at : at + 4])]
    for at in chance.sample(used, chance.choice([1, 3, 20])):
        other = chance.choice(used)
        data[at : at + 4] = chance.choice(
            [bytes(4), b"\xff" * 4, b"\0\0\0\x80", chance.randbytes(4), original[other : other + 4]]
        )
    return data


@pytest.mark.parametrize("view", [*TEXT_VIEWS, "--html", "--pprof", "--budget=peak=1"])
def test_damage_never_crashes_a_view(tmp_path, view):
    chance = random.Random(view)
    read = 0
    for _ in range(12):
        (tmp_path / "p").write_bytes(damaged(STORED.read_bytes(), chance))
        series = chance.choice(["--heap=malloc", "--series=calls", f"--base={STORED}", "--by=thread"])
        done = run([REPORT, view, series, tmp_path / "p"], status=None, timeout=60)
        assert done.returncode in (0, 2) or "Over budget" in done.stdout, done.stderr
        assert "runtime error" not in done.stderr and "Sanitizer" not in done.stderr
        read += done.returncode != 2
    assert read > 0


def peak_memory(*arguments):
    """The most memory that a report takes, in bytes."""
    child = subprocess.Popen([REPORT, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    assert status == 0
    return usage.ru_maxrss * 1024


@pytest.mark.parametrize("view", "--top --tree --stacks --folded --html --pprof --dot".split())
def test_an_endless_stack_is_bounded(tmp_path, view):
    made = MadeProfile(flags=TIMED)
    probe, site, node = made.probe("read"), made.site("again"), WHOLE
    for depth in range(100_000):
        node = made.add(NODES, struct.pack("<II", node, site))
        if depth % 1000 == 0:
            made.add(4, struct.pack("<IIQ", node, probe, 1))
    assert peak_memory(view, made.write(tmp_path / "p").path) < 1 << 30


def test_many_lines_of_a_huge_name_are_bounded(tmp_path):
    made = MadeProfile()
    probe = made.probe("read")
    owner = made.record(8, struct.pack("<II", 0, 1) + b"long" * 25000 + b"\0a.rb\0")
    for line in range(1, 15_000):
        site = made.add(SITES, struct.pack("<QII", line, owner, 2))
        made.add(4, struct.pack("<IIQ", made.add(NODES, struct.pack("<II", WHOLE, site)), probe, 1))
    assert peak_memory("--top", "--lines", made.write(tmp_path / "p").path) < 1 << 30
