"""A child that cannot take the library runs as it does bare, and the report says why."""

import re
import shutil
from pathlib import Path

import pytest

from harness import Profile, build, need, record, run
from hazard import CFLAGS
from library_helpers import both_sizes, hits, preloaded, warnings
from test_services import in_namespaces


def counted(*flags, bits=64):
    return build("lifetime/counted.c", *CFLAGS, *flags, bits=bits)


def check_child(directory, command, reason, *options):
    bare = run(command, cwd=directory)
    profile = record(directory, "-q", *options, *command)
    assert (profile.done.stdout, profile.done.stderr) == (bare.stdout, bare.stderr)
    assert re.search(f"was started but not profiled: .*{reason}", warnings(profile))


@pytest.mark.parametrize(
    "flags, bits, reason",
    [
        ("-fsanitize=address", 64, "AddressSanitizer"),
        ("-fsanitize=address", 32, "AddressSanitizer"),
        ("-fsanitize=address -static-libasan", 64, "[sS]anitizer"),
        ("-fsanitize=leak", 64, "LeakSanitizer"),
        ("-static", 64, "statically linked"),
        ("-static", 32, "statically linked"),
    ],
)
def test_child_of_another_build(tmp_path, flags, bits, reason):
    check_child(tmp_path, ["sh", "-c", f"{counted(*flags.split(), bits=bits)} 1; echo $?"], reason)


@both_sizes
def test_child_in_a_chroot(tmp_path, bits):
    program = counted(bits=bits)
    for file in map(Path, re.findall(r"/\S+", run([need("ldd"), program]).stdout)):
        (tmp_path / file.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / file.relative_to("/"))
    shutil.copy(program, tmp_path / "program")
    command = [*in_namespaces(), f"--root={tmp_path}", "/program", 1]
    check_child(tmp_path, command, "cannot read trapprof's library")


def test_child_with_a_cleared_environment(tmp_path):
    check_child(tmp_path, ["env", "-i", counted(), 1], "its environment lacks")


@both_sizes
def test_children_past_the_size_limit(tmp_path, bits):
    script = f"for i in $(seq 30); do {counted(bits=bits)} 1; done"
    check_child(tmp_path, ["sh", "-c", script], "profile was full", "--max-size=64K", "--objects")


def test_child_of_the_other_word_size_without_the_launcher(tmp_path):
    env = preloaded(64, TRAPPROF_OPTIONS="-o run.tprof")
    assert run(["env", counted(bits=32), 1], env=env, cwd=tmp_path).stderr == ""
    assert "other word size" in warnings(Profile(tmp_path / "run.tprof"))


@both_sizes
def test_no_children_follows_only_the_process_itself(tmp_path, bits):
    program = counted(bits=bits)
    script = f"{program} 1; ({program} 20); env | grep -c -e TRAPPROF -e LD_PRE; exec {program} 300"
    profile = record(tmp_path, "-q", "--no-children", "--func=target", "sh", "-c", script)
    assert (profile.done.stdout, profile.done.stderr) == ("0\n", "")
    assert (hits(profile, "target"), warnings(profile)) == (300, "")


@both_sizes
def test_no_children_leaves_forks_out(tmp_path, bits):
    program = build("lifetime/forks_jobs.c", *CFLAGS, bits=bits)
    profile = record(
        tmp_path, "-q", "--no-children", "--func=target", "--func=fork", "--cpu", program
    )
    assert (hits(profile, "target"), hits(profile, "fork")) == (0, 40)
    assert profile.json()["complete"]
