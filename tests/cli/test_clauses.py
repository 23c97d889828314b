"""if=, key=, sum=, fail= and loads, against the programs' own figures and against strace."""

import gzip
import json
import re
from collections import Counter

import pytest

from harness import REPORT, TRAPPROF, build, need, record, run
from hazard import Hazard

WORD = {64: 8, 32: 4}


def keys_of(summary, metric="count"):
    return {row["key"]: row[metric] for row in summary["keys"] if row[metric]}


def ask(directory, spec, scene="plain", *options, bits=64):
    program = build("clauses/values.c", bits=bits)
    profile = record(directory, f"--func={spec}", *options, program, scene)
    assert profile.done.stdout == "done\n"
    return profile


# A SPEC, and the calls by key that it must find among 1,000.
QUESTIONS = {
    "classify if=arg1:i32<0": {None: 100},
    "classify if=arg1:i32>=0 if=arg1:i32<=9 if=arg1:i32!=3": {None: 9},
    "classify if=result:i32<0 if=arg1:i32>0 key=result:i32": {"-2": 224},
    "classify if=result:i32==arg1:i32*arg2 key=arg2-1": {"2": 750},
    "classify key=*mode:i32": {"0": 334, "1": 333, "2": 333},
    "eighth key=arg8": {"0": 500, "1": 500},
    "eighth key=hex(result)": {"0x1c": 500, "0x1d": 500},
    "consume key=str(arg1) if=result:i32>5": {"a b.so": 400, "long.so": 100, "long.c": 100},
    'consume if=str(arg1)=="a b.*" if=str(arg1)!=*.so key=strlen(arg1)': {"5": 400},
    "serve key=str(result)": {"fine": 890, "broken": 110},
    "serve if=str(result)==b* key=*arg1:i32": {"-404": 100, "0": 10},
    "serve if=arg1!=special key=*(arg1+4):u16+*(arg1+6):i8": {"8079": 990},
    "serve if=*arg1:i32<0 key=str(*(arg1+8))": {"/lost": 100},
}


@pytest.mark.parametrize("bits", WORD)
@pytest.mark.parametrize("spec", QUESTIONS)
def test_conditions_and_keys(tmp_path, spec, bits):
    summary = ask(tmp_path, spec, bits=bits).json()
    (probe,) = summary["probes"]
    expected = QUESTIONS[spec]

    assert (keys_of(summary) or {None: probe["hits"]}) == expected
    assert probe["passed_over"] == 1000 - sum(expected.values())
    assert summary["warnings"] == []


@pytest.mark.parametrize(
    "options",
    [
        ["--engine=trap"],
        ["--engine=leapfrog"],
        ["--time"],
        ["--no-stacks"],
        ["--calls"],
        ["--objects"],
    ],
)
def test_with_other_options(tmp_path, options):
    spec = "consume key=str(arg1) if=result:i32>5 sum=result:i32"
    summary = ask(tmp_path, spec, "plain", *options).json("--probe=consume", "--metric=bytes")

    assert keys_of(summary, "bytes") == {"a b.so": 2400, "long.so": 700, "long.c": 600}
    assert (summary["totals"]["count"], summary["totals"]["bytes"]) == (600, 3700)


def test_sampling_keeps_totals_exact(tmp_path):
    spec = "consume key=str(arg1) if=result:i32>5 sum=result:i32"
    summary = ask(tmp_path, spec, "plain", "--every=4", "--seed=1").json()

    assert (summary["totals"]["count"], summary["totals"]["bytes"]) == (600, 3700)
    assert summary["probes"][0]["passed_over"] == 400
    assert keys_of(summary, "bytes")["a b.so"] == pytest.approx(2400, rel=0.3)


def test_a_sum_leaves_out_negative_values(tmp_path):
    profile = ask(tmp_path, "classify sum=result:i32")
    expected = sum(3 * n for n in range(900) if n % 4)

    assert profile.json()["totals"]["bytes"] == expected
    assert sum(profile.folded("--metric=bytes").values()) == expected
    assert "Over budget" in profile.report(f"--budget=bytes={expected - 1}", status=1)


def test_two_specs_may_ask_of_one_function(tmp_path):
    profile = ask(tmp_path, "classify if=arg1:i32<0", "plain", "--func=classify if=arg1:i32>=700")
    hits = {probe["clauses"]: probe["hits"] for probe in profile.json()["probes"]}
    assert hits == {"if=arg1:i32<0": 100, "if=arg1:i32>=700": 200}


def test_an_int_that_is_read_as_a_word_gets_a_warning(tmp_path):
    assert "result:i32" in ask(tmp_path, "classify if=result<0").done.stderr


@pytest.mark.parametrize("bits", WORD)
@pytest.mark.parametrize("scene", ["bad", "bad-in-thread"])
def test_bad_addresses_do_no_harm(tmp_path, scene, bits):
    summary = ask(tmp_path, "ignore key=str(arg1)", scene, bits=bits).json()
    assert keys_of(summary) == {"unreadable": 7, "x" * 255 + "...": 1, "across": 1, "the last": 1}
    assert "bad address in 7 hits" in summary["warnings"][0]

    lengths = keys_of(ask(tmp_path, "ignore key=strlen(arg1)", scene, bits=bits).json())
    assert lengths == {"unreadable": 8, "6": 1, "8": 1}

    for spec in "ignore if=*arg1==5", "ignore if=*arg1+5==result:i32":
        assert keys_of(ask(tmp_path, spec, scene, bits=bits).json()) == {"unreadable": 7}


def test_a_page_that_another_thread_takes_away_does_no_harm(tmp_path):
    counts = keys_of(ask(tmp_path, "ignore key=str(arg1)", "race").json())
    assert sum(counts.values()) == 50000 and set(counts) <= {"x" * 200, "unreadable"}


def test_a_million_keys(tmp_path):
    profile = ask(tmp_path, "classify key=arg1:i32", "many")
    summary = profile.json()

    assert keys_of(summary) == {"other": 999000, **{str(n): 1 for n in range(1000)}}
    assert "[key other] has 999,000 hits" in summary["warnings"][0]
    assert profile.path.stat().st_size < 200_000


def test_calls_that_are_passed_over_use_up_no_keys(tmp_path):
    summary = ask(tmp_path, "classify key=arg1:i32 if=result:i32>999997", "many").json()
    assert keys_of(summary) == {"999998": 1, "999999": 1}


def test_threads_share_their_keys(tmp_path):
    summary = ask(tmp_path, "classify key=arg1:i32", "threads").json()
    assert keys_of(summary) == {str(n): 40 for n in range(900)}


@pytest.mark.parametrize("bits", WORD)
def test_recursion_longjmp_and_fibers(tmp_path, bits):
    other = "--func=pause_in key=str(arg1) if=result:i32>0"
    profile = ask(tmp_path, "descend key=str(arg2) if=result:i32>0", "returns", other, bits=bits)
    summary = profile.json()

    assert keys_of(summary) == {"odd": 100, "even": 101, "signal": 1, "main": 100, "fiber": 99}
    undecided = {probe["function"]: probe["undecided"] for probe in summary["probes"]}
    assert undecided == {"descend": 100, "pause_in": 1}
    assert (
        "101 calls are not counted" in run([REPORT, "--budget=count=999", profile.path], 2).stderr
    )


def test_keys_stay_text_in_every_view(tmp_path):
    profile = ask(tmp_path, "ignore key=str(arg1)", "markup", "--time")
    shown = ["</script><img src=x>", r"\x1b[2J\x0a;a\xff", '"other"', '""', 'say "%s" \\']

    assert keys_of(profile.json()) == dict.fromkeys(shown, 1)
    for view in "--top", "--tree", "--stacks", "--keys", "--latency", "--callgrind":
        text = profile.report(view, "--by=key")
        assert "\033" not in text + profile.done.stderr and all(key in text for key in shown)
    assert len({stack[0] for stack in profile.folded("--by=key")}) == len(shown)
    frames = json.loads(profile.report("--speedscope", "--by=key"))["shared"]["frames"]
    assert {f"[key {key}]" for key in shown} <= {frame["name"] for frame in frames}
    assert "<img src=x>" not in profile.report("--html", "--by=key")
    profile.report("--pprof", "-o", tmp_path / "out.pb.gz")
    pprof = gzip.decompress((tmp_path / "out.pb.gz").read_bytes())
    assert all(key.encode() in pprof for key in shown)


def test_views_add_the_keys_of_one_stack_together(tmp_path):
    profile = ask(tmp_path, "eighth key=arg8", "plain", "--time")

    assert list(profile.folded().values()) == [1000]
    assert re.search(r"(?m)^ +1000 .* eighth$", profile.report("--tree"))
    assert sorted(stack[0] for stack in profile.folded("--by=key")) == ["[key 0]", "[key 1]"]
    assert profile.json("--key=1")["totals"]["count"] == 500


def arena_patches(directory, bits, size="arg1"):
    word = WORD[bits]
    (directory / "arenas.patches").write_text(
        f"alloc get size={size} pool=*current_arena key=str(**current_arena) fail=16\n"
        "realloc resize fail=16\n"
        "free put ptr=*arg1 if=result:i32==0\n"
        "reset clear pool=arg1\n".replace("WORD", str(word))
    )
    return "--patches=arenas.patches"


@pytest.mark.parametrize("bits", WORD)
@pytest.mark.parametrize("size", ["arg1", "*(result-WORD)"])
def test_an_allocators_figures_by_key(tmp_path, bits, size):
    patches = arena_patches(tmp_path, bits, size)
    profile = record(tmp_path, patches, build("clauses/arenas.c", bits=bits))
    summary = profile.json()

    own = {
        name: [*map(int, rest)] for name, *rest in map(str.split, profile.done.stdout.splitlines())
    }
    metrics = ["count", "bytes", "peak", "live"]
    assert {row["key"]: [row[metric] for metric in metrics] for row in summary["keys"]} == own
    assert summary["warnings"] == []


def test_a_condition_and_a_sum_on_malloc(tmp_path):
    specs = ["--alloc=malloc if=arg1==1016 sum=arg1-16", "--free=free"]
    profile = record(tmp_path, *specs, build("clauses/arenas.c"))

    resized = len(range(0, 300, 7))
    assert profile.json()["totals"]["live"] == resized * 1016
    assert profile.json("--series=calls")["totals"]["bytes"] == resized * 1000
    assert profile.json()["warnings"] == []


def test_a_misspelt_symbol_is_an_error_before_the_program_starts(tmp_path):
    spec = "--alloc=get size=arg1 pool=*curent_arena"
    done = run([TRAPPROF, spec, build("clauses/arenas.c")], status=125, cwd=tmp_path)

    assert done.stdout == "" and not list(tmp_path.iterdir())
    assert "curent_arena" in done.stderr and "did you mean current_arena?" in done.stderr


def test_a_result_that_cannot_be_watched_is_refused(tmp_path):
    (probe,) = ask(tmp_path, "_setjmp if=result:i32==0", "returns").json()["probes"]
    assert "neither result nor time" in probe["refused"]


def strace(directory, calls, command):
    log = directory / "strace.log"
    run([need("strace"), "-s999", "-e", f"trace={calls}", "-o", log, *command], cwd=directory)
    return log.read_text()


def test_missing_files_agree_with_strace(tmp_path):
    script = 'open(F, "<", "/no/file" . $_ % 7) or open(F, "<", "/dev/null") for 1..500'
    command = [need("perl"), "-e", script]
    log = strace(tmp_path, "openat", command)

    profile = record(tmp_path, "--func=open key=str(arg1) if=result:i32<0", *command)

    missing = Counter(re.findall(r'"(/no/.*)", .* = -1 ', log))
    assert keys_of(profile.json("--focus=Perl_do_open")) == missing and len(missing) == 7
    assert "[key /no/file1]" in profile.done.stderr


def test_bytes_written_agree_with_strace(tmp_path):
    script = 'open(A, ">a"); open(B, ">/dev/full"); print A "a" x 99; syswrite(B, "b");'
    command = [need("perl"), "-e", script + 'print "c" x $_ for 1..400']
    written = Counter()
    for fd, size in re.findall(
        r"(?m)^write\((\d+), .* = (\d+)$", strace(tmp_path, "write", command)
    ):
        written[fd] += int(size)

    profile = record(tmp_path, "--func=write key=arg1:i32 sum=result", *command)

    assert keys_of(profile.json(), "bytes") == written and len(written) == 2


def test_a_process_without_memory_says_that_conditions_went_unchecked(tmp_path):
    command = Hazard("surroundings/address_space_limit").prepare()
    report = record(tmp_path, "--func=target if=arg1!=0", *command).json()
    assert "could not be checked" in str(report["warnings"])
