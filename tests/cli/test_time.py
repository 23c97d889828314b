"""--time against the program's own clock. Both see the same delays, so load does not matter."""

import pytest
from harness import build, record


@pytest.mark.parametrize(
    "bits, engine", [(64, "jump"), (32, "jump"), (64, "trap"), (64, "leapfrog")]
)
def test_times_agree_with_the_programs_own(tmp_path, bits, engine):
    program = build("timing/durations.c", bits=bits)
    profile = record(tmp_path, "--func=timed_*", "--time", f"--engine={engine}", program)

    rows = (line.split() for line in profile.done.stdout.splitlines())
    own = {name: dict(zip(["total", "min", "max"], map(int, rest))) for name, *rest in rows}
    summary = profile.json()
    probes = {probe["function"]: probe for probe in summary["probes"]}

    def close(nanoseconds):
        return pytest.approx(nanoseconds, rel=0.05)

    for name, figures in own.items():
        assert probes[name]["total_ns"] == close(figures["total"]), name
        assert probes[name]["max_ns"] == close(figures["max"]), name
    assert probes["timed_leaf"]["min_ns"] == close(own["timed_leaf"]["min"])
    own_self = own["timed_parent"]["total"] - own["timed_leaf"]["total"]
    assert probes["timed_parent"]["self_ns"] == close(own_self)
    assert probes["timed_recursive"]["hits"] == 5
    assert probes["timed_recursive"]["self_ns"] == close(own["timed_recursive"]["total"])
    outermost = ["timed_parent", "timed_recursive", "timed_in_thread"]
    assert summary["totals"]["time"] == close(sum(own[name]["total"] for name in outermost))

    assert probes["timed_escaping"]["hits"] == 10
    assert "3 calls" in profile.report("--top")


def test_a_timed_tree_has_the_same_stacks_as_a_counted_one(tmp_path):
    program = build("heap/ledger.c")
    options = ["--calls", "--check-stacks", program, "pools", 1, 3000]
    counted = record(tmp_path, *options, name="counted.tprof")
    timed = record(tmp_path, "--time", *options, name="timed.tprof")

    assert len(counted.folded()) > 10
    assert timed.folded() == counted.folded()
    assert not [warning for warning in timed.json()["warnings"] if "--check-stacks" in warning]


def test_sampled_calls_are_timed_once(tmp_path):
    options = ["--func=site_*", "--time", "--every=3", "--seed=1"]
    profile = record(tmp_path, *options, build("heap/ledger.c"), "packed", 1, 3000)

    assert all(probe["timed"] == probe["hits"] > 0 for probe in profile.json()["probes"])


def test_calls_made_need_stacks(tmp_path):
    profile = record(tmp_path, "--calls", "--no-stacks", build("heap/ledger.c"), "packed", 1, 30)

    assert "called" in profile.report("--top") and "calls made" not in profile.report("--top")


def test_a_jump_out_of_a_hit_leaves_later_calls_in_the_total(tmp_path):
    profile = record(tmp_path, "--func=timed", "--time", build("timing/jumps.c"))

    (probe,) = profile.json()["probes"]
    assert probe["max_ns"] >= 45_000_000
    # The function is not recursive, so every call is an outermost one, but for those cut short.
    assert probe["total_ns"] == pytest.approx(probe["self_ns"], rel=0.2)


def test_a_recursion_with_very_many_stacks_keeps_its_counts_in_a_small_profile(tmp_path):
    profile = record(tmp_path, "--func=split", "--time", build("timing/two_ways.c"))

    by_depth = {stack.count("split") - 1: calls for stack, calls in profile.folded("--metric=count").items()}
    assert by_depth == dict(enumerate(map(int, profile.done.stdout.split())))
    assert profile.path.stat().st_size < 4 << 20
    assert "outer frames lack their lines" in profile.done.stderr
