"""What became of a run's processes, and of their blocks, is reported as it was."""

import re
import signal
import subprocess
import time

import pytest

from books import flat_figures
from harness import ROOT, TRAPPROF, build, missing, need, record, run

BITS = pytest.mark.parametrize("bits", [64, 32])


@BITS
@pytest.mark.parametrize("mode", ["daemon", "twice", "exit", "exec", "waits", "same-blocks"])
def test_only_blocks_that_no_heir_frees_are_leaks(tmp_path, bits, mode):
    # The output ends when the last process does.
    profile = record(tmp_path, "-q", build("counts/daemon.c", bits=bits), mode)
    leaked = int(profile.done.stdout)

    assert flat_figures(profile, "live")["configure"] == leaked
    assert flat_figures(profile, "live_count")["configure"] == leaked // 1000
    assert flat_figures(profile, "peak")["configure"] == 100 * 1000


@BITS
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_failed_exec_replaces_nothing(tmp_path, bits, is_killed):
    junk = tmp_path / "junk"
    junk.write_bytes(b"\1\2\3")
    junk.chmod(0o755)
    command = [build("counts/failed_exec.c", bits=bits), junk, *["kill"] * is_killed]
    report = record(tmp_path, *command, status=-signal.SIGKILL * is_killed).json()

    assert report["complete"] != is_killed
    assert ["was killed" in text for text in report["warnings"]] == [True] * is_killed


def test_a_run_whose_output_was_taken_over_reports_its_own_figures(tmp_path):
    def command(count):
        script = f"i=0; while [ $i -lt {count} ]; do cd .; i=$((i + 1)); done; echo; read line"
        return [TRAPPROF, "-o", tmp_path / "same.tprof", "--func=chdir", "sh", "-c", script]

    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command(55), text=True, cwd=tmp_path, **pipes) as first:
        first.stdout.readline()
        second = run(command(7), input="\n")
        _, summary = first.communicate("\n")

    assert "calls: 7 calls" in second.stderr and "calls: 55 calls" in summary


def test_the_peak_of_one_process_is_no_sum(tmp_path):
    profile = record(tmp_path, "sh", "-c", "ls; seq 3; true")

    assert "peaks of" in profile.report("--peak") and "summed" in profile.report("--timeline")
    for view in ["--peak", "--timeline"]:
        assert "summed" not in profile.report(view, "--process=ls")
    assert re.search("The peak (came|is at)", profile.report("--peak", "--process=ls"))


@pytest.mark.parametrize("shift", [100000, -10])
def test_a_time_namespace_does_not_stretch_the_run(tmp_path, shift):
    unshare = [need("unshare"), "-rfT", "--monotonic", str(shift)]
    if run([*unshare, "true"], status=None).returncode != 0:
        missing("a time namespace")
    began = time.monotonic()
    report = record(tmp_path, *unshare, "sh", "-c", "sleep 0.1; ls").json()

    assert 0.1e9 <= report["duration_ns"] <= (time.monotonic() - began + 0.1) * 1e9
    assert report["complete"] and not report["warnings"]


def test_a_timed_run_in_which_every_call_returns_has_no_warning(tmp_path):
    report = record(tmp_path, "--calls", "--time", build("counts/folded.c")).json()
    assert report["losses"]["untimed"] == 0 and not report["warnings"]


@pytest.mark.parametrize(
    "options, index",
    [(["--wall"], "wall"), (["--cpu"], "cpu"), (["--func=new_user", "--time"], "time")],
)
def test_pprof_takes_the_documented_index(tmp_path, options, index):
    page = (ROOT / "docs" / "exports.md").read_text()
    row = re.search(r"(?m)^\| `time` \|(.*)", page)[1]
    profile = record(tmp_path, *options, build("counts/folded.c"))
    profile.report("--pprof", "-o", tmp_path / "run.pb.gz")

    assert f"`{index}`" in row
    run([need("go"), "tool", "pprof", "-top", f"-sample_index={index}", tmp_path / "run.pb.gz"])
