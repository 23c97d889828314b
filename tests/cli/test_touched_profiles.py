"""Someone empties, overwrites, renames or deletes the profile while the program runs."""

import random
import re

import pytest

from harness import Profile, build, record, run
from hazard import CFLAGS
from library_helpers import both_sizes, hits, preloaded, warnings

OPTIONS = ["--objects", "--func=target", "--time"]
SPOILERS = [": >run.tprof", "cp noise run.tprof"]


def touched(bits):
    return build("lifetime/touched.c", *CFLAGS, bits=bits)


@pytest.fixture
def noise(tmp_path):
    (tmp_path / "noise").write_bytes(random.Random(1).randbytes(1 << 20))


@both_sizes
@pytest.mark.parametrize("how", ["plain", "own_handler", "blocked_threads"])
@pytest.mark.parametrize("command", SPOILERS)
def test_program_runs_on_and_the_launcher_says_what_is_lost(tmp_path, noise, bits, how, command):
    done = record(tmp_path, "-q", *OPTIONS, touched(bits), how, command).done
    assert int(done.stdout) >= 1056
    assert re.fullmatch(r"trapprof: .* emptied or overwritten .* lost.*\n", done.stderr)


@both_sizes
@pytest.mark.parametrize("command", SPOILERS)
def test_program_runs_on_without_the_launcher(tmp_path, noise, bits, command):
    env = preloaded(bits, TRAPPROF_OPTIONS=" ".join([*OPTIONS, "--cpu", "-o run.tprof"]))
    done = run([touched(bits), "blocked_threads", command], env=env, cwd=tmp_path)
    assert int(done.stdout) >= 1056 and done.stderr == ""


def test_profile_that_is_cut_short_says_so(tmp_path):
    profile = record(tmp_path, "-q", *OPTIONS, touched(64), "plain", "truncate -s 8K run.tprof")
    assert profile.done.stdout == "1056\n"
    assert "recording stopped" in warnings(profile) and "killed" not in warnings(profile)


@pytest.mark.parametrize(
    "command, event, name",
    [
        ("mv run.tprof moved.tprof", "renamed", r"moved\.tprof"),
        ("rm run.tprof", "deleted", r"run\.tprof"),
        ("echo other >new; mv new run.tprof", "replaced", r"run\.\d+\.tprof"),
    ],
)
def test_launcher_saves_the_counts_and_says_where(tmp_path, command, event, name):
    done = record(tmp_path, "-q", *OPTIONS, touched(64), "plain", command).done
    said = re.search(rf"was {event} during the run; its counts are in (.*/{name})\n", done.stderr)
    assert hits(Profile(said[1]), "target") == int(done.stdout) == 1056
    assert event != "replaced" or (tmp_path / "run.tprof").read_text() == "other\n"
