"""Percentiles and slowest calls, against the program's own clock, which sees the same delays."""

import json
import math
import re

import pytest

from harness import REPORT, ROOT, build, record, run

PERCENTILES = {"p50_ns": 0.5, "p90_ns": 0.9, "p99_ns": 0.99, "p999_ns": 0.999}


def own_calls(profile):
    rows = (line.split() for line in profile.done.stdout.splitlines())
    return [(caller, key, int(ns)) for caller, key, ns in rows]


def probe_of(summary, name="lookup"):
    (probe,) = (probe for probe in summary["probes"] if probe["function"] == name)
    return probe


def check_percentiles(probe, calls):
    """A delay may fall between our clock and the program's, and move a few calls up."""
    times = sorted(ns for *_, ns in calls) + [math.inf] * 3
    assert sum(bucket["count"] for bucket in probe["latency"]) == len(calls)
    for name, share in PERCENTILES.items():
        rank = math.ceil(share * len(calls)) - 1
        assert 0.95 * times[rank] <= probe[name] <= 1.05 * times[rank + 3], name


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    spec = "--func=lookup key=arg1:i32"
    return record(tmp_path_factory.mktemp("keyed"), spec, "--time", build("clauses/latency.c"))


@pytest.mark.parametrize(
    "bits, options",
    [
        (64, ["--func=lookup"]),
        (32, ["--func=lookup"]),
        (64, ["--calls"]),
        (64, ["--func=lookup", "--no-stacks"]),
        (64, ["--func=lookup", "--every=10"]),
        (64, ["--calls", "--every=10"]),
    ],
)
def test_percentiles_merge_across_threads_and_processes(tmp_path, bits, options):
    profile = record(tmp_path, *options, "--time", build("clauses/latency.c", bits=bits))
    check_percentiles(probe_of(profile.json()), own_calls(profile))


@pytest.mark.parametrize("caller", ["for_odd", "for_even"])
def test_percentiles_follow_the_filters(keyed, caller):
    calls = [call for call in own_calls(keyed) if call[0] == caller]
    check_percentiles(probe_of(keyed.json(f"--focus={caller}")), calls)


def test_percentiles_of_one_key(keyed):
    calls = [call for call in own_calls(keyed) if call[1] == "57"]
    check_percentiles(probe_of(keyed.json("--key=57")), calls)


def test_percentiles_merge_across_files(keyed, tmp_path):
    other = record(tmp_path, "--func=lookup key=arg1:i32", "--time", build("clauses/latency.c"))
    check_percentiles(probe_of(keyed.json(other.path)), own_calls(keyed) + own_calls(other))


def test_the_slowest_calls_have_their_stacks_and_keys(keyed):
    own = own_calls(keyed)
    slowest = keyed.json()["slowest"]
    times = sorted((ns for *_, ns in own), reverse=True)

    assert len(slowest) == 10
    assert all(call["ns"] >= 0.99 * ns for call, ns in zip(slowest, times[:10], strict=True))
    agreeing = [
        call
        for call in slowest
        for caller, key, ns in own
        if (call["stack"][:2], call["key"]) == (["lookup", caller], key)
        and call["ns"] == pytest.approx(ns, rel=0.01)
    ]
    assert len(agreeing) >= 7
    view = keyed.report("--latency=3")
    assert re.findall(r"(?m)^#\d .*\[key (\d+)\]", view) == [call["key"] for call in slowest[:3]]
    assert sum(map(int, re.findall(r"(?m)^ *\S+s-\S+s +(\d+) ", view))) == len(own)


def test_slowest_calls_of_one_stack_are_all_listed(tmp_path):
    profile = record(tmp_path, "--func=lookup", "--time", build("clauses/latency.c"))
    slowest = profile.json()["slowest"]
    assert len(slowest) == 10 and slowest[-1]["ns"] > 2_000_000


@pytest.mark.parametrize("timed", [[], ["--time"]])
def test_a_condition_on_time(tmp_path, timed):
    spec = "--func=lookup if=time>1ms key=arg1:i32"
    profile = record(tmp_path, spec, *timed, build("clauses/latency.c"))
    summary = profile.json()

    slow = [key for _, key, ns in own_calls(profile) if ns > 1_010_000]
    counts = {row["key"]: row["count"] for row in summary["keys"]}
    assert len(slow) >= 30 and all(counts[key] >= slow.count(key) for key in slow)
    nearly_slow = sum(ns > 990_000 for *_, ns in own_calls(profile))
    assert summary["totals"]["count"] <= nearly_slow + 10
    assert probe_of(summary)["passed_over"] == 1500 - summary["totals"]["count"]


def test_a_budget_on_a_percentile(keyed):
    p99 = probe_of(keyed.json())["p99_ns"]

    assert "Within budget" in keyed.report(f"--budget=p99={p99}ns")
    assert "Over budget" in keyed.report(f"--budget=p99={p99 - 1}ns", status=1)
    assert "Over budget" in keyed.report("--budget=p99=1ms", status=1)
    assert "Within budget" in keyed.report("--budget=P50=1ms", "--focus=for_even")
    assert "Within budget" in keyed.report("--budget=p99=+5%", f"--base={keyed.path}")
    assert "Over budget" in keyed.report("--budget=p99=-5%", f"--base={keyed.path}", status=1)


def test_a_budget_needs_one_timed_probe(tmp_path):
    def complaint(profile, *options):
        return run([REPORT, "--budget=p99=1s", *options, profile.path], status=2).stderr

    program = build("clauses/latency.c")
    several = record(tmp_path, "--calls", "--time", program)
    assert "choose one with --probe" in complaint(several)
    assert "--func" in complaint(several, "--probe=lookup", "--focus=for_odd")
    assert "Over budget" in several.report("--budget=p99=1ms", "--probe=lookup", status=1)
    assert "--time" in complaint(record(tmp_path, "--func=lookup", program))


def test_calls_that_never_returned_cannot_pass_a_budget(tmp_path):
    profile = record(tmp_path, "--func=descend", "--time", build("clauses/values.c"), "returns")
    assert "untimed" in run([REPORT, "--budget=p99=1s", profile.path], status=2).stderr
    assert "Within budget" in profile.report("--budget=p50=10s")


def test_an_older_profile_has_no_percentiles():
    (path,) = (ROOT / "tests" / "profiles").glob("*1*.tprof*")
    summary = json.loads(run([REPORT, "--json", path]).stdout)
    assert all(probe.get("p50_ns") is None for probe in summary["probes"])
