"""trapprof-report's command line, its output and its manners on a terminal."""

import fcntl
import os
import pty
import resource
import struct
import subprocess
import termios
import unicodedata

import pytest
from harness import REPORT, run
from made_profile import MadeProfile, made_heap

LONG_NAME = "begin::" + "\u4e16middle::" * 30 + "end()"


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    made, malloc = made_heap(command="app " + "argument " * 40)
    made.note("a long warning " * 20)
    made.allocations(malloc, ["main", LONG_NAME], 10**6, 10**9, temporary=1)
    for number in range(3000):
        made.allocations(malloc, f"main function_with_a_long_name_{number}", 1, 8)
    return made.write(tmp_path_factory.mktemp("command") / "run.tprof")


def on_terminal(arguments, columns=80, **env):
    leader, follower = pty.openpty()
    fcntl.ioctl(follower, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    child = subprocess.Popen([REPORT, *arguments], stdout=follower, stderr=follower, env={"TERM": "xterm", **env})
    os.close(follower)
    output = b""
    try:
        while chunk := os.read(leader, 65536):
            output += chunk
    except OSError:
        pass  # The child has closed its side.
    os.close(leader)
    return child.wait(), output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("view", ["--top", "--stacks", "--tree", "--probes", "--leaks", "--peak"])
def test_views_fit_the_terminal(profile, view):
    _, text = on_terminal([view, profile.path], columns=72, NO_COLOR="1")
    widths = [sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in text.splitlines()]
    assert max(widths) <= 72 and "\x1b" not in text
    assert text.count("a long warning") <= 20


def test_long_names_lose_their_middle_only_on_a_terminal(profile):
    _, text = on_terminal([profile.path])
    line = next(line for line in text.splitlines() if "begin::" in line)
    assert "..." in line and line.endswith("end()") and "\x1b[" in text
    assert LONG_NAME in profile.report() and "\x1b" not in profile.report()


def test_binary_output_is_not_written_to_a_terminal(profile):
    status, text = on_terminal(["--pprof", profile.path])
    assert status == 2 and "-o FILE" in text


@pytest.mark.parametrize("arguments, status", [(["--folded"], 0), (["--text", "--budget=count=1"], 1)])
def test_a_reader_that_leaves_ends_the_report_quietly(profile, arguments, status):
    child = subprocess.Popen([REPORT, *arguments, profile.path], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    child.stdout.readline()
    child.stdout.close()
    assert b"pipe" not in child.stderr.read() and child.wait() == status


def test_a_failed_write_leaves_the_older_file(profile, tmp_path):
    output = tmp_path / "out"
    output.write_text("older")
    output.chmod(0o640)

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = run([REPORT, "--folded", "-o", output, profile.path], status=2, preexec_fn=small_files)
    assert "cannot write" in done.stderr and "too large" in done.stderr
    run([REPORT, "--heap=nope", "-o", output, profile.path], status=2)
    assert output.read_text() == "older" and os.listdir(tmp_path) == ["out"]
    (tmp_path / "link").symlink_to("out")
    run([REPORT, "--folded", "-o", tmp_path / "link", profile.path])
    assert output.read_text() == profile.report("--folded") and output.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("path, cause", [("/dev/full", "No space"), ("absent/out", "No such"), (".", "directory")])
def test_an_unwritable_output_is_an_error(profile, tmp_path, path, cause):
    assert cause in run([REPORT, "-o", path, profile.path], status=2, cwd=tmp_path).stderr


def test_the_output_never_replaces_a_profile_being_read(profile):
    before = profile.path.read_bytes()
    run([REPORT, "-o", profile.path.name], status=2, cwd=profile.path.parent)
    assert profile.path.read_bytes() == before


def test_the_newest_profile_is_read_whatever_its_name(tmp_path):
    assert "no profile in this directory" in run([REPORT], status=2, cwd=tmp_path).stderr
    for age, name in enumerate(["cpu.prof", "old.tprof"]):
        MadeProfile(command=name + "-command").write(tmp_path / name)
        os.utime(tmp_path / name, (0, 1000 - age))
    (tmp_path / "notes.txt").write_text("trapprof is a profiler\n")
    done = run([REPORT], cwd=tmp_path)
    assert "reading cpu.prof" in done.stderr and "cpu.prof-command" in done.stdout


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--leeks"], "did you mean --leaks?"),
        (["-top"], "did you mean --top?"),
        (["--top", "--tree"], "choose one view"),
        (["--top=0"], "whole number"),
        (["--json=out"], "takes no value"),
        (["--metric=speed"], "the metrics are"),
        (["--threshold=101"], "from 0 to 100"),
        (["--by=day"], "thread, process, probe or key"),
        (["--focus="], "needs a value"),
        (["--focus=a", "--focus=b"], "twice"),
        (["--peak", "--metric=time"], "cannot show"),
        (["--timeline", "--focus=main"], "only --heap and --process"),
        (["--sysroot=absent"], "not a directory"),
    ],
)
def test_bad_usage_gets_one_message(profile, arguments, message):
    done = run([REPORT, *arguments, profile.path], status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""


def test_help_starts_with_examples_and_fits_two_screens():
    lines = run([REPORT, "--help"]).stdout.splitlines()
    assert lines[0] == "Examples:" and len(lines) <= 60 and max(map(len, lines)) <= 80


def test_a_writer_with_no_record_yet_means_a_run_in_progress(tmp_path):
    profile = MadeProfile().write(tmp_path / "p")
    os.truncate(profile.path, 1 << 20)
    with open(profile.path) as writer:
        fcntl.flock(writer, fcntl.LOCK_SH)
        assert not profile.json()["complete"]
    assert profile.json()["complete"]
