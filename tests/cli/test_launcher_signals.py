"""The launcher stands in for the program: statuses, signals, job control and descriptors."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TRAPPROF, Profile, build, need, record, run

PATIENCE = 60


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def read_line(stream):
    assert select.select([stream], [], [], PATIENCE)[0]
    return stream.readline().decode()


@contextlib.contextmanager
def launched(directory, *arguments):
    """The launcher, in a process group of its own as under a shell."""
    command = [TRAPPROF, "-o", "run.tprof", *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=directory, bufsize=0, process_group=0, **pipes) as launcher:
        try:
            yield launcher
        finally:
            launcher.kill()


@pytest.fixture
def echo(tmp_path):
    with launched(tmp_path, build("launch/signal_echo.c")) as launcher:
        launcher.program = int(read_line(launcher.stdout))
        yield launcher


def rest_of(launcher):
    """The signals that the program has yet to print. SIGRTMAX is delivered after all others."""
    launcher.send_signal(signal.SIGRTMAX)
    output = launcher.communicate(timeout=PATIENCE)[0]
    assert launcher.returncode == 0
    return [int(line) for line in output.split()]


@pytest.mark.parametrize(
    "script, status",
    [("exit 7", 7), ("exit 125", 125), ("kill -TERM $$", -15), ("kill -KILL $$", -9)],
)
def test_it_ends_as_the_program_did(tmp_path, script, status):
    assert "wrote" in record(tmp_path, "sh", "-c", script, status=status).done.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(echo, send):
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGWINCH:
        send(echo.pid, number)
        assert int(read_line(echo.stdout)) == number
    assert rest_of(echo) == []


def test_queued_signals_to_group_and_launcher_add_up(echo):
    for _ in range(100):
        os.killpg(echo.pid, signal.SIGRTMIN)
        os.kill(echo.pid, signal.SIGRTMIN)
    assert rest_of(echo) == [signal.SIGRTMIN] * 200


def test_group_signal_reaches_a_program_that_left_the_group(tmp_path):
    with launched(tmp_path, build("launch/signal_echo.c"), "leave") as launcher:
        read_line(launcher.stdout)
        os.killpg(launcher.pid, signal.SIGINT)
        assert rest_of(launcher) == [signal.SIGINT]


def test_signal_to_the_parent_reaches_the_launchers_parent(tmp_path):
    script = 'trap "echo heard" USR1; "$@" sh -c \'kill -USR1 $PPID\'; echo $?'
    done = run(["sh", "-c", script, "sh", TRAPPROF], cwd=tmp_path)
    assert done.stdout == run(["sh", "-c", script, "sh"]).stdout == "heard\n0\n"


@pytest.mark.parametrize("resume", ["launcher", "group", "program"])
@pytest.mark.parametrize(
    "send, number",
    [(os.kill, signal.SIGTSTP), (os.killpg, signal.SIGTSTP), (os.killpg, signal.SIGSTOP)],
)
def test_it_stops_and_continues_with_the_program(echo, send, number, resume):
    send(echo.pid, number)
    assert os.WSTOPSIG(os.waitpid(echo.pid, os.WUNTRACED)[1]) == number
    wait_until(lambda: state_of(echo.program) == "T")
    if resume == "program" and number == signal.SIGTSTP:
        os.kill(echo.program, signal.SIGCONT)
    else:
        (os.killpg if resume == "group" else os.kill)(echo.pid, signal.SIGCONT)
    assert rest_of(echo) == []


def test_sigkill_takes_the_program_along(echo, tmp_path):
    echo.kill()
    wait_until(lambda: state_of(echo.program) == "Z")
    assert Profile(tmp_path / "run.tprof").json()["totals"]["count"] > 0


def test_keys_at_a_terminal_under_a_shell(tmp_path):
    program, bash = build("launch/signal_echo.c"), need("bash")
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(tmp_path)
        os.execve(bash, [bash, "--norc", "--noediting"], {"PS1": "ready>", "HISTFILE": ""})
    screen = ""

    def type_and_expect(keys, pattern):
        nonlocal screen
        os.write(terminal, keys.encode())
        while not (match := re.search(pattern, screen, re.S)):
            assert select.select([terminal], [], [], PATIENCE)[0], screen
            screen += os.read(terminal, 4096).decode()
        screen = screen[match.end() :]
        return match

    try:
        type_and_expect("", "ready>")
        echo = int(type_and_expect(f"{TRAPPROF} {program}\n", r"\n(\d+)\r")[1])
        type_and_expect("\x03", r"2\r")
        type_and_expect("\x1a", "Stopped.*ready>")
        os.write(terminal, b"fg\n")
        wait_until(lambda: state_of(echo) != "T")
        os.kill(echo, signal.SIGRTMAX)
        assert "\n2\r" not in type_and_expect("", ".*wrote.*ready>")[0]
        type_and_expect("echo status $?\n", "status 0")
    finally:
        os.close(terminal)
        os.waitpid(pid, 0)


def test_mask_and_ignored_signals_are_inherited(tmp_path):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    bare = run(command, preexec_fn=prepare).stdout
    assert record(tmp_path, *command, preexec_fn=prepare).done.stdout == bare
    record(tmp_path, "false", preexec_fn=prepare, status=1)


def test_descriptors_are_as_given(tmp_path):
    script = '"$@" ls /proc/self/fd 5</dev/null <&- 2>&-'
    done = run(["sh", "-c", script, "sh", TRAPPROF, "-o", "run.tprof"], cwd=tmp_path)
    assert done.stdout == run(["sh", "-c", script, "sh"]).stdout
    assert Profile(tmp_path / "run.tprof").json()["complete"]


def test_closed_output_is_seen_while_the_program_runs(tmp_path):
    with launched(tmp_path, "sh", "-c", "exec >&-; read line") as launcher:
        assert read_line(launcher.stdout) == ""
        launcher.stdin.write(b"\n")
        assert launcher.wait(PATIENCE) == 0


def test_closed_error_pipe_does_not_change_the_status(tmp_path):
    with launched(tmp_path, "sh", "-c", "read line; exit 3") as launcher:
        launcher.stderr.close()
        launcher.stdin.write(b"\n")
        assert launcher.wait(PATIENCE) == 3


def test_printed_kill_command_turns_recording_on(tmp_path):
    options = ["--func=write@libc", "--paused", "--signal=USR2"]
    script = "echo off; until read line; do :; done; echo on; echo on"
    with launched(tmp_path, *options, "sh", "-c", script) as launcher:
        command = re.search(r"kill -USR2 \d+", read_line(launcher.stderr))[0]
        assert read_line(launcher.stdout) == "off\n"
        run(["sh", "-c", command])
        launcher.communicate(b"\n", timeout=PATIENCE)
        assert launcher.returncode == 0
    assert Profile(tmp_path / "run.tprof").json()["totals"]["count"] == 2


def test_daemon_outlives_the_launcher_and_may_still_match(tmp_path):
    script = f"exec 3<&0; (read line <&3; exec {build('launch/shop.cc')}) &"
    with launched(tmp_path, "--func=my_alloc", "sh", "-c", script) as launcher:
        assert launcher.wait(PATIENCE) == 0
        output, summary = launcher.communicate(b"\n", timeout=PATIENCE)
    assert b"still writing run.tprof" in summary and b"so far, no function" in summary
    assert Profile(tmp_path / "run.tprof").json()["totals"]["count"] == int(output.split()[-1])


def test_program_outlives_the_naming_process(echo):
    children = Path(f"/proc/{echo.pid}/task/{echo.pid}/children").read_text().split()
    (worker,) = set(map(int, children)) - {echo.program}
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: state_of(worker) == "Z")
    echo.send_signal(signal.SIGTERM)
    assert int(read_line(echo.stdout)) == signal.SIGTERM
    echo.send_signal(signal.SIGRTMAX)
    assert b"the counts are in run.tprof" in echo.communicate(timeout=PATIENCE)[1]
    assert echo.returncode == 125
