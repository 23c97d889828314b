"""Names that are found after the run, or in files that only the process could see."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
import urllib.request

import pytest

from harness import REPORT, TRAPPROF, Profile, build, need, record, run
from test_report_names import ORDERS, copy_of, flat

INLINED = {"add_item": 10, "lose_title": 1, "checked_alloc": 1}


def build_id_of(program):
    return re.search(r"Build ID: (\w+)", run([need("readelf"), "-n", program]).stdout)[1]


@pytest.fixture
def stripped(tmp_path):
    """The profile of a stripped program, whose unstripped twin is in symbols/."""
    (tmp_path / "symbols" / "deep").mkdir(parents=True)
    twin = shutil.copy(build(ORDERS), tmp_path / "symbols" / "deep" / "any-name")
    run([need("strip"), twin, "-o", tmp_path / "orders"])
    return record(tmp_path, "./orders")


def symbolize(profile, *options, **settings):
    return run([REPORT, "--symbolize", *options, profile.path], **settings).stderr


def test_the_report_says_what_lacks_symbols_and_what_to_type(tmp_path, stripped):
    text = stripped.report()
    assert f"{tmp_path / 'orders'} (build id {build_id_of(tmp_path / 'orders')})" in text
    assert f"trapprof-report --symbolize {stripped.path}" in text
    assert "No symbols" not in stripped.report(f"--debug-dir={tmp_path / 'symbols'}")


def test_symbolize_says_what_it_gained_and_keeps_it(tmp_path, stripped):
    assert "still have no name" in symbolize(stripped)
    (tmp_path / "orders").unlink()
    said = symbolize(stripped, f"--debug-dir={tmp_path / 'symbols'}")
    assert re.search(
        r"orders: of (\d+) addresses, \1 gained a name and \d+ a line, from .*any-name", said
    )
    before = stripped.path.read_bytes()
    assert "found nothing new" in symbolize(stripped, f"--debug-dir={tmp_path / 'symbols'}")
    shutil.rmtree(tmp_path / "symbols")
    assert "found nothing new" in symbolize(stripped)
    assert flat(stripped) == INLINED and stripped.path.read_bytes() == before


def test_a_debug_file_that_is_installed_later_is_used(tmp_path):
    program = copy_of(build(ORDERS), tmp_path)
    run([need("objcopy"), "--only-keep-debug", program, "orders.debug"], cwd=tmp_path)
    run([need("objcopy"), "-S", "--add-gnu-debuglink=orders.debug", program], cwd=tmp_path)
    (tmp_path / "orders.debug").rename(tmp_path / "hidden")
    profile = record(tmp_path, program)
    assert "add_item" not in flat(profile)
    (tmp_path / "hidden").rename(tmp_path / "orders.debug")
    assert flat(profile) == INLINED


def test_another_builds_symbols_are_not_taken(tmp_path, stripped):
    other = tmp_path / "other"
    copy_of(build(ORDERS, "-DEXTRA=5"), other)
    assert "orders: of" not in symbolize(stripped, f"--debug-dir={other}").replace("/orders", "")
    assert all(name.endswith("@orders") for name in flat(stripped))
    assert "is not a directory" in symbolize(stripped, f"--debug-dir={other}/orders", status=2)


@pytest.mark.parametrize("write", [1, 2, 3, 4])
def test_a_kill_in_the_middle_leaves_the_profile_whole(tmp_path, stripped, write):
    before = stripped.json()
    option = f"--debug-dir={tmp_path / 'symbols'}"
    strace = [need("strace"), "-o/dev/null", f"-einject=pwrite64:signal=KILL:when={write}"]
    run([*strace, REPORT, "--symbolize", option, stripped.path], status=-signal.SIGKILL)
    assert stripped.json() == before
    symbolize(stripped, option)
    assert flat(stripped) == INLINED and stripped.json()["warnings"] == []


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def serves(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60):
            return True
    except OSError:
        return False


@pytest.fixture
def debuginfod(tmp_path, stripped):
    """The environment for a server on loopback that has the twin."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [need("debuginfod"), "-F", "-c1", "-d:memory:", f"-p{port}", tmp_path / "symbols"]
    with subprocess.Popen(
        command, env={}, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as server:
        try:
            deadline = time.monotonic() + 120
            while not serves(f"{url}/buildid/{build_id_of(tmp_path / 'orders')}/debuginfo"):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield {
                "DEBUGINFOD_URLS": url,
                "DEBUGINFOD_CACHE_PATH": tmp_path / "cache",
                "no_proxy": "*",
            }
        finally:
            server.kill()


def test_only_symbolize_asks_debuginfod(tmp_path, stripped, debuginfod):
    assert "add_item" not in stripped.report(env=debuginfod) and not (tmp_path / "cache").exists()
    assert "gained a name" in symbolize(stripped, env=debuginfod)
    assert flat(stripped) == INLINED


def test_a_debuginfod_that_does_not_answer_is_reported(tmp_path, stripped):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": tmp_path / "cache",
            "no_proxy": "*",
        }
        assert "debuginfod failed" in symbolize(stripped, env=settings)


def test_a_second_report_does_not_decompress_again(tmp_path):
    program = copy_of(build(ORDERS), tmp_path)
    debug = tmp_path / "symbols" / "orders.debug"
    debug.parent.mkdir()
    run([need("objcopy"), "--only-keep-debug", "--compress-debug-sections", program, debug])
    run([need("strip"), program])
    profile = record(tmp_path, program)
    options = ["--folded", "--lines", f"--debug-dir={debug.parent}"]
    home = {"XDG_CACHE_HOME": tmp_path / "cache"}
    first = profile.report(*options, env=home)
    assert "add_item" in first

    # With its DWARF wiped, and its size and time the same, only the cache has the inlined frames.
    status = debug.stat()
    sections = run([need("readelf"), "-SW", debug]).stdout
    with open(debug, "r+b") as file:
        file.seek(int(re.search(r"\.debug_info +\w+ +\w+ (\w+)", sections)[1], 16) + 30)
        file.write(bytes(100))
    os.utime(debug, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert profile.report(*options, env=home) == first
    for file in (tmp_path / "cache" / "trapprof" / "names").iterdir():
        file.write_bytes(file.read_bytes()[:45])
    assert "add_item" not in profile.report(*options, env=home)


@pytest.mark.parametrize("how, bits", [("unlink", 64), ("unlink", 32), ("memfd", 64)])
def test_a_library_that_is_gone_at_once_is_named(tmp_path, how, bits):
    plugin = build("names/plugin.c", "-shared", "-fPIC", bits=bits)
    # Without the capability that opens /proc/PID/map_files, as for any other user.
    user = [need("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    program = build("names/unpacker.c", bits=bits)
    run([*user, TRAPPROF, "-o", "run.tprof", program, how, plugin], cwd=tmp_path)
    profile = Profile(tmp_path / "run.tprof")
    assert flat(profile)["fill_slot"] == 100 and profile.json()["warnings"] == []


def test_a_program_that_a_script_builds_runs_and_deletes_is_named(tmp_path):
    script = f"cp {build(ORDERS)} conftest && ./conftest && rm conftest"
    assert flat(record(tmp_path, "sh", "-c", script), "--process=conftest") == INLINED


def test_a_program_in_another_mount_and_pid_namespace_is_named(tmp_path):
    unshare = [need("unshare"), "--user", "--map-root-user", "--mount", "--pid", "--fork"]
    if run([*unshare, "true"], status=None).returncode != 0:
        pytest.skip("this user cannot make namespaces")
    (tmp_path / "app").mkdir()
    script = f"mount -t tmpfs none app && cp {build(ORDERS)} app/orders && app/orders"
    assert flat(record(tmp_path, *unshare, "sh", "-c", script), "--process=orders") == INLINED
    assert not (tmp_path / "app" / "orders").exists()


@pytest.mark.parametrize("end, bits", [("exit", 64), ("kill", 64), ("exit", 32)])
def test_threads_and_processes_have_their_last_names(tmp_path, end, bits):
    profile = record(tmp_path, build("names/renamed.c", bits=bits), end, status=None)

    def groups(by):
        stacks = profile.folded(f"--by={by}", "--focus=^allocate$")
        sums = {}
        for (group, *_), count in stacks.items():
            name = re.fullmatch(r"\[\w+ \d+ (.*)\]", group)[1]
            sums[name] = sums.get(name, 0) + count
        return sums

    assert groups("thread") == {"uploader": 10, "a name of over ": 20, "renamed": 30}
    assert groups("process") == {"supervisor": 30, "shop: worker": 30}
    assert flat(profile, "--process=supervisor")["allocate"] == 30
    assert flat(profile, "--process=renamed")["allocate"] == 60


def test_pprof_has_process_and_thread_labels(tmp_path):
    profile = record(tmp_path, build("names/renamed.c"), "exit")
    profile.report("--pprof", "--focus=^allocate$", "-o", tmp_path / "heap.pb.gz")
    tags = run([need("go"), "tool", "pprof", "-tags", tmp_path / "heap.pb.gz"]).stdout
    counts = {name: float(count) for count, name in re.findall(r"([\d.]+) \(.*%\): (.*)", tags)}
    assert (counts["uploader"], counts["supervisor"], counts["shop: worker"]) == (10, 30, 30)
    assert all(f"{label}: Total 60" in tags for label in ("process", "thread", "pid", "tid"))
