"""The launcher under a service manager, and as a container's first process."""

import pytest

from harness import TRAPPROF, Profile, build, need, record, run
from hazard import CFLAGS, Findings
from library_helpers import both_sizes

QUIET = [TRAPPROF, "-q", "-o", "run.tprof"]
launched_or_execed = pytest.mark.parametrize("how", [[], ["--exec"]], ids=["launched", "exec"])


def in_namespaces(*flags):
    """The start of a command that runs in new namespaces, as their root."""
    command = [need("unshare"), "--map-root-user", *flags]
    if run([*command, "true"], status=None).returncode != 0:
        pytest.skip("this system forbids user namespaces")
    return command


@launched_or_execed
@pytest.mark.parametrize("variable", ["LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"])
def test_service_variable_names_the_program(tmp_path, how, variable):
    program = ["sh", "-c", f'echo "${variable}" $$']
    manager = ["sh", "-c", f'{variable}=$$ exec "$@"', "sh"]
    named, actual = run([*manager, *QUIET, *how, *program], cwd=tmp_path).stdout.split()
    assert named == actual
    assert run([*QUIET, *how, *program], env={variable: 1}, cwd=tmp_path).stdout.split()[0] == "1"


@both_sizes
def test_as_first_process_it_reaps_orphans(tmp_path, bits):
    container = in_namespaces("--pid", "--fork", "--kill-child", "--mount-proc")
    program = build("launch/orphans.c", bits=bits)
    run([*container, *QUIET, program], cwd=tmp_path, status=7, timeout=60)
    assert Profile(tmp_path / "run.tprof").json()["complete"]


def test_exec_keeps_the_pid_the_status_and_the_descriptors(tmp_path):
    script = 'echo $$; exec "$@"'
    program = ["sh", "-c", "echo $$; ls /proc/$$/fd; exit 3"]
    done = run(["sh", "-c", script, "sh", TRAPPROF, "--exec", *program], cwd=tmp_path, status=3)
    before, after, *descriptors = done.stdout.split()
    assert (after, descriptors, done.stderr) == (before, ["0", "1", "2"], "")
    assert [path.name for path in tmp_path.iterdir()] == [f"trapprof.sh.{before}.tprof"]


@both_sizes
def test_exec_leaves_a_whole_and_trimmed_profile(tmp_path, bits):
    program = build("lifetime/counted.c", *CFLAGS, bits=bits)
    profile = record(tmp_path, "--exec", "--func=target", program, 25)
    assert Findings(profile).stack("main;caller;target") == 25
    assert profile.json()["complete"] and profile.path.stat().st_size < 1 << 20


def test_exec_refuses_what_needs_the_launcher(tmp_path):
    assert "--list" in run([*QUIET, "--exec", "--list", "true"], cwd=tmp_path, status=125).stderr
    run([*QUIET, "--exec", "./absent"], cwd=tmp_path, status=127)
    assert list(tmp_path.iterdir()) == []
