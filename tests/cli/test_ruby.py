"""Ruby programs, against Ruby's own counters. TRAPPROF_TEST_RUBY names another interpreter."""

import json
import os
import re

import pytest
from harness import LIBRARY, PROGRAMS, REPORT, ROOT, Profile, build, conda, missing, need, record, run

SCRIPTS = PROGRAMS / "ruby"
JOBS = ["shop.rb", "rdoc_job.rb"]


@pytest.fixture
def ruby():
    return os.environ.get("TRAPPROF_TEST_RUBY") or need("ruby")


def run_with_api(ruby, directory, *arguments):
    command = [ruby, f"-I{ROOT / 'ruby'}", *arguments]
    return run(command, cwd=directory, env={"LD_PRELOAD": LIBRARY[64]})


def with_oracle(ruby, directory, oracle, job):
    path = directory / "run.tprof"
    done = run_with_api(ruby, directory, SCRIPTS / "oracles.rb", oracle, SCRIPTS / job, path)
    return json.loads(done.stdout), Profile(path)


def figures(profile, column, *filters):
    found = {}
    for function in profile.json(*filters)["functions"]:
        found[function["name"]] = found.get(function["name"], 0) + function[column]
    return found


def hits(profile):
    found = {}
    for probe in profile.json()["probes"]:
        found[probe["function"]] = found.get(probe["function"], 0) + probe["hits"]
    return found


@pytest.mark.parametrize("job", JOBS)
def test_objects_equal_gc_stat(ruby, tmp_path, job):
    expected, profile = with_oracle(ruby, tmp_path, "gc_stat", job)

    assert expected > 10000
    assert profile.json("--heap=ruby", "--focus=^Object#measured$")["totals"]["count"] == expected


@pytest.mark.parametrize("job", JOBS)
def test_objects_by_method_match_stackprof(ruby, tmp_path, job):
    if run([ruby, "-rstackprof", "-e", ""], status=None).returncode != 0:
        missing("stackprof")
    expected, profile = with_oracle(ruby, tmp_path, "stackprof", job)

    ours = figures(profile, "flat", "--heap=ruby", "--focus=^Object#work$")
    # stackprof puts an address in the name of a nameless class or of one object's method.
    named = {name: count for name, count in expected.items() if count and "#<" not in name}
    named.pop("block in <main>", None)
    named.pop("block (2 levels) in <main>", None)
    assert len(named) > 5
    assert {name: ours.get(name) for name in named} == named


@pytest.mark.parametrize("job", JOBS)
def test_calls_match_tracepoint(ruby, tmp_path, job):
    expected, profile = with_oracle(ruby, tmp_path, "tracepoint", job)

    ours = hits(profile)
    expected.pop("", None)
    assert len(expected) > 15
    assert {name: ours.get(name) for name in expected} == expected


def test_variables_give_objects_by_method_line_and_type(ruby, tmp_path):
    env = {"CPUPROFILE_OBJECTS": 1, "CPUPROFILE": "run.tprof", "LD_PRELOAD": LIBRARY[64]}
    run([ruby, SCRIPTS / "shop.rb"], env=env, cwd=tmp_path)
    profile = Profile(tmp_path / "run.tprof")

    assert set(profile.json()["heaps"]) == {"ruby", "malloc"}
    assert figures(profile, "cum", "--probe=T_HASH")["Shop#labels"] == 200 * 50
    line = (SCRIPTS / "shop.rb").read_text().splitlines().index("  def keep = KEPT << Object.new")
    assert re.search(rf"Shop#keep.*shop.rb:{line + 1}\b", profile.report("--text", "--lines"))
    retained = figures(profile, "cum", "--metric=live_count", "--probe=T_OBJECT")
    assert retained["Shop#keep"] == 200
    assert figures(profile, "cum", "--metric=live_count").get("Shop#labels", 0) < 200
    assert "Shop#keep" in profile.report("--leaks")


def test_variables_give_method_calls(ruby, tmp_path):
    env = {"CPUPROFILE_METHODS": 1, "CPUPROFILE": "run.tprof", "LD_PRELOAD": LIBRARY[64]}
    run([ruby, SCRIPTS / "shop.rb"], env=env, cwd=tmp_path)
    profile = Profile(tmp_path / "run.tprof")

    stacks = profile.folded("--probe=Shop#total")
    assert {stack[-2:]: count for stack, count in stacks.items()} == {("Shop#day", "Shop#total"): 200}
    assert hits(profile)["Priced#price"] == 200 * 100
    assert hits(profile)["Item.stock"] == 1
    assert "main" not in hits(profile)


@pytest.mark.parametrize("options", [["--objects"], ["--func=malloc@libc"]])
def test_native_frames_go_under_the_ruby_stack(ruby, tmp_path, options):
    profile = record(tmp_path, *options, ruby, SCRIPTS / "shop.rb")

    stacks = profile.folded("--probe=malloc", r"--focus=^String#\*$")
    assert sum(stacks.values()) == 200
    for stack in stacks:
        start = stack.index("Shop#day")
        assert stack[start : start + 3] == ("Shop#day", "Shop#buffer", "String#*")
        assert len(stack) > start + 4 and stack[-1] == "malloc"
        assert "main" not in stack


def own_figures(profile):
    return {name: int(value) for name, value in map(str.split, profile.done.stdout.splitlines())}


def test_methods_are_timed_in_each_thread(ruby, tmp_path):
    profile = record(tmp_path, "--calls", "--time", ruby, SCRIPTS / "busy.rb")

    totals = {probe["function"]: probe["total_ns"] for probe in profile.json()["probes"]}
    for name in "Object#nap", "Object#nap_in_thread":
        assert totals[name] == pytest.approx(own_figures(profile)[name], rel=0.05)
    assert "Object#nap_in_thread" in profile.report("--tree", "--by=thread", "--metric=time")


def test_cpu_samples_by_method_and_in_the_collector(ruby, tmp_path):
    profile = record(tmp_path, "--cpu", "--frequency=500", ruby, SCRIPTS / "busy.rb")

    samples = figures(profile, "cum")
    assert samples["Object#heavy"] == pytest.approx(300, rel=0.2)
    assert samples["Object#light"] == pytest.approx(100, rel=0.3)
    assert samples.get("Object#nap", 0) < 10
    assert samples["(garbage collection)"] == samples["(marking)"] + samples["(sweeping)"]
    assert figures(profile, "cum", "--focus=Object#collect")["(marking)"] > 0
    counted = re.search(r"([\d,]+) garbage collections|collections: ([\d,]+)", profile.done.stderr)
    assert int(counted[1] or counted[2]) >= own_figures(profile)["collections"]


def test_wall_samples_see_sleeping_threads(ruby, tmp_path):
    profile = record(tmp_path, "--wall", "--frequency=200", ruby, SCRIPTS / "busy.rb")

    samples = figures(profile, "cum")
    for name in "Object#nap", "Object#nap_in_thread":
        assert samples[name] == pytest.approx(own_figures(profile)[name] / 5e6, rel=0.25)


HAZARDS = "threads fibers forks stress compaction evals ractors recursion overflow".split()


@pytest.mark.parametrize("options", ["--objects", "--calls --time", "--objects --cpu --wall --frequency=2000", "--wall"])
@pytest.mark.parametrize("hazard", HAZARDS)
def test_runs_as_it_does_bare(ruby, tmp_path, hazard, options):
    command = [ruby, SCRIPTS / "hazards.rb", hazard]
    profile = record(tmp_path, *options.split(), "-q", *command)

    bare = run(command)
    assert (profile.done.stdout, profile.done.stderr) == (bare.stdout, bare.stderr)
    summary = profile.json()
    assert summary["complete"] and summary["totals"]["count"] + summary["totals"]["samples"] > 0
    assert any("Ractor" in warning for warning in summary["warnings"]) == (hazard == "ractors")
    if "--calls" in options:
        is_cut_short = re.search("stopped reporting|Ractor", str(summary["warnings"])) is not None
        assert is_cut_short != ("IO#puts" in hits(profile))
    if options == "--objects":
        leaks = run([REPORT, "--leaks", profile.path], status=None)
        assert (leaks.returncode == 2) == (hazard in ("compaction", "ractors"))
    if options == "--objects" and hazard == "evals":
        made = figures(profile, "cum", "--probe=T_OBJECT")
        assert [made[f"Object#made_{number}"] for number in range(600)] == [1] * 600


@pytest.mark.parametrize("script", [*JOBS, *(f"hazards.rb {name}" for name in HAZARDS)])
def test_our_reading_of_the_frames_agrees_with_rubys(ruby, tmp_path, script):
    name, *arguments = script.split()
    command = [SCRIPTS / name, *arguments] if arguments else [f"-r{SCRIPTS / name}", "-ework"]
    summary = record(tmp_path, "--objects", "--calls", "--check-stacks", ruby, *command).json()

    assert summary["totals"]["count"] > 0
    assert not any("--check-stacks" in warning for warning in summary["warnings"])


@pytest.fixture(params=["usual", "4.0"])
def each_ruby(request, ruby):
    return ruby if request.param == "usual" else conda("ruby-4.0") / "bin" / "ruby"


def by_root(profile, *filters):
    found = {}
    for stack, count in profile.folded(*filters).items():
        found[stack[0]] = found.get(stack[0], 0) + count
    return found


def test_objects_by_class(each_ruby, tmp_path):
    profile = record(tmp_path, each_ruby, SCRIPTS / "classes.rb")

    ours = by_root(profile, "--by=key", "--focus=^Object#work$")
    expected = json.loads(profile.done.stdout)
    assert len(expected) > 300
    assert {name: ours.get(f"[key {name}]") for name in expected} == expected
    assert ours["[key #<Class>]"] == 1 and ours["[key (internal)]"] > 0
    assert sum(ours.values()) == profile.json("--focus=^Object#work$")["totals"]["count"]


def test_retained_objects_by_class_and_garbage_after_exit_bang(each_ruby, tmp_path):
    script = "Kept = Struct.new(:a); $kept = Array.new(100) { Kept.new }; 900.times { Kept.new }"
    ended = record(tmp_path, each_ruby, "-e", script)
    cut_short = record(tmp_path, each_ruby, "-e", f"{script}; exit!(0)", name="cut.tprof")

    assert 100 <= by_root(ended, "--by=key", "--metric=live_count")["[key Kept]"] < 105
    assert "garbage" not in ended.report("--leaks").partition("\n\n")[0]
    assert re.search("^Warning: .*include garbage", cut_short.report("--leaks"), re.MULTILINE)


@pytest.mark.parametrize("jit", [False, True])
def test_objects_of_core_methods_and_compiled_code_have_lines(each_ruby, tmp_path, jit):
    flags = ["--yjit", "--yjit-call-threshold=1"] * jit
    if jit and run([each_ruby, *flags, "-e", "RubyVM::YJIT"], status=None).returncode != 0:
        pytest.skip("this Ruby was built without YJIT")
    script = ["class Order; end", "def one = Order.new", "def two = 1.5.to_s", "def three = [self]"]
    (tmp_path / "p.rb").write_text("\n".join([*script, "3000.times { one; two; three }"]))
    profile = record(tmp_path, "--check-stacks", each_ruby, *flags, "p.rb")

    for line, key in (2, "Order"), (3, "String"), (4, "Array"):
        text = profile.report("--text", "--lines", f"--key={key}")
        assert sum(map(int, re.findall(rf"(?m)^ *(\d+) .*p.rb:{line}$", text))) == 3000
    assert "--check-stacks" not in str(profile.json()["warnings"])


def test_threads_that_reuse_a_native_one_keep_their_figures(each_ruby, tmp_path):
    profile = record(tmp_path, each_ruby, SCRIPTS / "threads.rb", "in_turn")

    for name, count in ("alpha", 1000), ("beta", 2000), ("gamma", 3000):
        assert profile.json("--key=Order", f"--thread={name}")["totals"]["count"] == count


def test_threads_that_share_a_native_one_keep_their_figures(tmp_path):
    command = [conda("ruby-4.0") / "bin" / "ruby", SCRIPTS / "threads.rb", "together"]
    profile = record(tmp_path, "--objects", "--calls", "--time", *command, env={"RUBY_MN_THREADS": 1})

    totals = {probe["function"]: probe["total_ns"] for probe in profile.json("--series=calls")["probes"]}
    for name, count in ("alpha", 1000), ("beta", 2000), ("gamma", 3000):
        objects = profile.json("--heap=ruby", "--key=Order", f"--thread={name}")
        assert objects["totals"]["count"] == count
        assert totals[f"Object#{name}"] >= own_figures(profile)[name] * 0.5
    threads = by_root(profile, "--heap=ruby", "--key=Order", "--by=thread")
    assert len({label.split()[1] for label in threads}) == 3


@pytest.mark.parametrize("job", ["gc_stat", "tracepoint"])
def test_ruby_4_against_its_own_counters(tmp_path, job):
    test = test_objects_equal_gc_stat if job == "gc_stat" else test_calls_match_tracepoint
    test(conda("ruby-4.0") / "bin" / "ruby", tmp_path, "shop.rb")


@pytest.mark.parametrize("hazard", ["fibers", "ractors"])
def test_ruby_4_runs_as_it_does_bare(tmp_path, hazard):
    options = "--objects --cpu --wall --frequency=2000"
    test_runs_as_it_does_bare(conda("ruby-4.0") / "bin" / "ruby", tmp_path, hazard, options)


@pytest.mark.parametrize("threads", ["alone", "threaded"])
def test_a_script_profiles_its_own_parts(ruby, tmp_path, threads):
    done = run_with_api(ruby, tmp_path, SCRIPTS / "api.rb", threads)

    *answers, error = done.stdout.splitlines()
    assert answers == ["false", "1001", "true", "false", "false"]
    assert "--no-such-option" in error
    objects = figures(Profile(tmp_path / "first.tprof"), "cum", "--heap=ruby", "--probe=T_OBJECT")
    assert objects["Object#inside"] == 1000 and "Object#outside" not in objects
    second = Profile(tmp_path / "second.tprof")
    assert hits(second)["Object#inside"] == 1 and "Object#outside" not in hits(second)
    assert figures(second, "cum", "--metric=samples")["Object#sampled"] == 3


def test_the_script_finds_the_library_in_a_checkout(ruby, tmp_path):
    (tmp_path / "ruby").mkdir()
    (tmp_path / "ruby" / "trapprof.rb").write_bytes((ROOT / "ruby" / "trapprof.rb").read_bytes())
    (tmp_path / "build").symlink_to(LIBRARY[64].parent)
    script = "Trapprof.start('run.tprof') { Array.new(70) { Object.new } }"
    run([ruby, "-Iruby", "-rtrapprof", "-e", script], cwd=tmp_path)

    assert Profile(tmp_path / "run.tprof").json("--probe=T_OBJECT")["totals"]["count"] == 70


def test_runtime_none_gives_a_native_profile(ruby, tmp_path):
    profile = record(tmp_path, "--runtime=none", ruby, SCRIPTS / "shop.rb")

    assert profile.json()["heaps"] == ["malloc"]
    assert "Shop#day" not in figures(profile, "cum")


def test_an_unknown_version_gets_one_warning(tmp_path):
    summary = record(tmp_path, build("ruby/other_version.c", "-rdynamic")).json()

    assert summary["heaps"] == ["malloc"] and summary["totals"]["count"] == 1
    assert len([warning for warning in summary["warnings"] if "9.7" in warning]) == 1


@pytest.mark.parametrize(
    "view",
    "--top --stacks --tree --peek=Shop --list=Shop#keep --probes --leaks --peak --sizes "
    "--timeline --html --dot --folded --callgrind --speedscope".split(),
)
def test_views_work_unchanged(ruby, tmp_path, view):
    text = record(tmp_path, ruby, SCRIPTS / "shop.rb").report(view)

    # Whether any object is temporary depends on when the collector runs.
    plain = dict.fromkeys(["--sizes", "--timeline", "--temporary"], "ruby")
    wanted = {"--probes": "T_STRING", **plain}.get(view, "Shop#")
    assert wanted in text


def test_temporaries_are_shown_by_method(ruby, tmp_path):
    """Objects wait for the collector, but `clear` frees a string's buffer at once."""
    script = "def scratch = ('x' * 100_000).clear; 100.times { scratch }"
    profile = record(tmp_path, ruby, "-e", script)

    assert "Object#scratch" in profile.report("--temporary", "--heap=malloc", "--focus=#scratch")
    # The first call may fill a method cache between the allocation and the free.
    temporaries = figures(profile, "cum", "--heap=malloc", "--metric=temporary")
    assert temporaries["Object#scratch"] in (99, 100)
    assert "Temporary" in profile.report("--temporary", "--heap=ruby")
