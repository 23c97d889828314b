"""--watch, in a tmux server of the test's own, on a program that allocates when told to."""

import re
import shlex
import subprocess
import tempfile
import time

import pytest
from harness import REPORT, TRAPPROF, build, need, run
from made_profile import made_heap
from shop import *  # the fixtures too


class Screen:
    def __init__(self, socket):
        self.command = [need("tmux"), "-u", "-f", "/dev/null", "-S", socket]

    def tmux(self, *arguments, **options):
        return run(
            [*self.command, *arguments], env={"SHELL": "/bin/sh", "LC_ALL": "C.UTF-8"}, **options
        ).stdout

    def watch(self, *arguments):
        watch = shlex.join(map(str, [REPORT, "--watch", *arguments]))
        self.tmux(
            "new-session", "-d", "-x", 100, "-y", 24, f"{watch}; echo status $?; stty -a; cat"
        )

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, pattern, meanwhile=lambda: None):
        deadline = time.monotonic() + 60
        while not re.search(pattern, text := self.text(), re.M):
            assert time.monotonic() < deadline, f"no {pattern!r} in:\n{text}"
            meanwhile()
            time.sleep(0.05)
        return text


@pytest.fixture
def screen():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as directory:
        made = Screen(f"{directory}/tmux")
        yield made
        made.tmux("kill-server", status=None)


@pytest.fixture
def program(tmp_path):
    path = tmp_path / "run.tprof"
    command = [TRAPPROF, "-q", "-o", path, "--objects", "--func=read", build("views/on_demand.c")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as running:

        def tell(commands):
            for each in commands:
                running.stdin.write(each.encode())
                running.stdout.read(1)

        running.path, running.tell = path, tell
        tell("sl")
        yield running


def first_row(name):
    return rf"function *\n.* {name}$"


def test_it_follows_a_run_to_its_end(screen, program):
    screen.watch("--heap=malloc", program.path)
    screen.expect(r"running.*on_demand\nallocations 101 ")
    program.tell("ssl")
    screen.expect(r"allocations 302 .*\nlive 2\.0\d*MiB")
    screen.expect(r"\(\+\d+/s\)[\s\S]* \+\d+ .* keep_small$", meanwhile=lambda: program.tell("s"))
    program.tell("q")
    # One pattern, since a capture may show a screen that is half drawn.
    screen.expect(r"\A ended (?![\s\S]*/s\))")
    screen.press("q")
    assert " icanon" in screen.expect(r"status 0\n[\s\S]*echoe")


def test_keys(screen, program):
    screen.watch("--heap=malloc", program.path)
    screen.expect(first_row("keep_small"))
    screen.press("m")
    screen.expect("metric bytes[\\s\\S]*" + first_row("keep_large"))
    screen.press("s", "s")
    screen.expect(r"\*cum .*\n.*100(\.0)?%  \S+$")
    screen.press("p")
    screen.expect("^ paused ")
    program.tell("s")
    time.sleep(1.5)  # longer than between two readings
    assert "allocations 101 " in screen.text()
    screen.press("p")
    screen.expect("allocations 201 ")
    screen.press("n")
    screen.expect("series calls[\\s\\S]*" + first_row("main"))


def test_resizes(screen, program):
    screen.watch("--heap=malloc", program.path)
    screen.expect("keep_small")
    for columns, lines in [(10, 2), (1, 1), (60, 8)]:
        screen.tmux("resize-window", "-x", columns, "-y", lines)
    screen.expect(r"function *\n.*\nq quit")
    screen.press("Down")
    screen.expect(r"function *\n +1 ")
    screen.tmux("resize-window", "-x", 120, "-y", 40)
    assert screen.expect(r"(.*\n){39}q quit").count("keep_") == 2


def test_it_survives_losing_the_file(screen, program):
    screen.watch("--heap=malloc", program.path)
    screen.expect("keep_small")
    program.path.unlink()
    assert "keep_small" in screen.expect("No such file")


def test_only_the_warning_that_the_first_line_repeats_is_left_out(screen, program, tmp_path):
    made, _ = made_heap()
    made.note("an export is still in progress")
    screen.watch("--heap=malloc", program.path, made.write(tmp_path / "made").path)
    text = screen.expect("q quit")
    assert "is still in progress" in text and "so far" not in text


def test_hostile_names(screen, hostile_shop):
    screen.watch(hostile_shop.path)
    text = screen.expect("q quit")
    assert "esc\\x1b[31m\\x07\\x0anew\\xff\\xfe\u6f22" in text
    assert re.search(r"long_x+\.\.\.x+_end$", text, re.M)


def test_it_needs_a_terminal(shop):
    assert "terminal" in run([REPORT, "--watch", shop.path], status=2).stderr
