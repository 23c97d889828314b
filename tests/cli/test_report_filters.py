"""Flat and cum, filters, series and metrics, on profiles whose every figure is known."""

import pytest
from harness import REPORT, run
from made_profile import (
    COLLECTED, CUT, EXACT, NO_STACK, ONE, SAMPLED, STACKLESS, TIMED, MadeProfile, made_heap, table,
)


@pytest.fixture
def calls(tmp_path):
    made = MadeProfile()
    read, write = made.probe("read"), made.probe("write")
    made.calls(read, "main load", 50)
    made.calls(read, "main walk walk walk visit", 30)
    made.calls(write, "main save", 15)
    made.add_thread(101, "logger")
    made.calls(write, "start log save", 4)
    made.add_process(200, "child")
    made.calls(read, "main load", 1)
    return made.write(tmp_path / "calls.tprof")


def figures(report):
    return {row["name"]: (row["flat"], row["cum"]) for row in report["functions"]}


def test_recursion_counts_once_in_cum(calls):
    assert figures(calls.json()) == {
        "load": (51, 51), "visit": (30, 30), "save": (19, 19),
        "main": (0, 96), "walk": (0, 30), "log": (0, 4), "start": (0, 4),
    }


def test_top_has_pprofs_columns_in_order_of_flat_or_cum(calls):
    rows = table(calls.report("--top=3"))
    assert list(rows) == ["load", "visit", "save"]
    assert rows["visit"] == {
        "flat": "30", "flat%": "30.0%", "sum%": "81.0%", "cum": "30", "cum%": "30.0%",
    }
    assert list(table(calls.report("--top=2", "--cum"))) == ["main", "load"]
    assert len(table(calls.report("--text"))) == 7


@pytest.mark.parametrize(
    "filters, expected",
    [
        (["--focus=^wal"], {"main walk walk walk visit read": 30}),
        (["--focus=write"], {"main save write": 15, "start log save write": 4}),
        (["--focus=save", "--ignore=log"], {"main save write": 15}),
        (["--focus=visit", "--hide=walk|visit"], {"main read": 30}),
        (["--show=^(save|log)$"], {"save": 15, "log save": 4}),
        (["--probe=wr*", "--thread=logger"], {"start log save write": 4}),
        (["--thread=101"], {"start log save write": 4}),
        (["--process=child"], {"main load read": 1}),
        (["--process=200", "--hide=."], {}),
    ],
)
def test_filters(calls, filters, expected):
    assert calls.folded(*filters) == {tuple(key.split()): n for key, n in expected.items()}
    assert calls.json(*filters)["totals"]["count"] == sum(expected.values())


def test_percentages_stay_shares_of_the_whole(calls):
    text = calls.report("--focus=visit")
    assert table(text)["visit"]["flat%"] == "30.0%"
    assert "30 of 100" in text


def test_hiding_a_caller_moves_its_flat_outward(calls):
    assert figures(calls.json("--hide=visit"))["walk"] == (30, 30)
    assert figures(calls.json("--hide=read"))["visit"] == (30, 30)


@pytest.mark.parametrize(
    "by, groups",
    [
        ("thread", {"[thread 100 main]": 95, "[thread 101 logger]": 4, "[thread 200 main]": 1}),
        ("process", {"[process 100 app]": 99, "[process 200 child]": 1}),
        ("probe", {"[probe read]": 81, "[probe write]": 19}),
    ],
)
def test_grouping(calls, by, groups):
    sums = {}
    for stack, value in calls.folded(f"--by={by}").items():
        sums[stack[0]] = sums.get(stack[0], 0) + value
    assert sums == groups
    sections = calls.report(f"--by={by}").split("\n\n")[1:]
    for section, (name, total) in zip(sections, groups.items(), strict=True):
        assert section.startswith(f"{name} {total} ")
        assert sum(int(row["flat"]) for row in table(section).values()) == total


def test_probes_follow_the_filters(calls):
    hits = {probe["function"]: probe["hits"] for probe in calls.json("--focus=main")["probes"]}
    assert hits == {"read": 81, "write": 15}


def test_several_files_are_summed(calls):
    assert calls.folded(calls.path) == {key: 2 * n for key, n in calls.folded().items()}


def test_stacks_have_a_running_sum_and_inclusive_shares(calls):
    text = calls.report("--stacks=2")
    assert "#1  51 (51.0%), sum 51 (51.0%)" in text
    second = text.split("#2  30 (30.0%), sum 81 (81.0%)\n")[1].splitlines()
    assert [line.split() for line in second[:6]] == [
        ["81.0%", "read"], ["30.0%", "visit"], *[["30.0%", "walk"]] * 3, ["96.0%", "main"],
    ]
    assert "#3" not in text


def test_tree_is_cut_at_the_threshold(calls):
    rows = calls.report("--tree", "--threshold=20").split("name\n")[1].splitlines()
    names = [row[30:] for row in rows[:-1]]
    assert names == ["main", " load", "  read", " walk", "  walk", "   walk", "    visit", "     read"]
    assert rows[-1].startswith("(2 branches under 20%")


def test_lines_split_a_function(tmp_path):
    made = MadeProfile()
    probe = made.probe("read")
    made.calls(probe, [("load", "src/a.c", 3)], 5)
    made.calls(probe, [("load", "src/a.c", 9)], 2)
    profile = made.write(tmp_path / "p")
    assert profile.folded() == {("load", "read"): 7}
    assert list(table(profile.report("--lines"))) == ["load src/a.c:3", "load src/a.c:9"]
    assert profile.json("--ignore=^src/")["totals"]["count"] == 0


@pytest.fixture
def mixed(tmp_path):
    made, malloc = made_heap(peak=64)
    made.allocations(malloc, "main", 1, 64)
    made.calls(made.probe("cpu", "cpu", period=10**7), "main spin", 3)
    made.calls(made.probe("read"), "main", 2)
    made.allocations(made.probe("gc_new", "alloc", "gc", COLLECTED), "main", 4, 32)
    made.allocations(made.probe("bump", "alloc", "zone"), "main", 5, 40)
    return made.write(tmp_path / "mixed.tprof")


@pytest.mark.parametrize(
    "filters, series, count",
    [
        ([], "gc", 4),
        (["--heap=malloc"], "malloc", 1),
        (["--probe=read"], "calls", 2),
        (["--series=calls"], "calls", 2),
        (["--metric=samples"], "cpu", 3),
    ],
)
def test_one_series_is_shown_and_the_others_are_named(mixed, filters, series, count):
    report = mixed.json(*filters)
    assert (report["series"], report["totals"]["count"]) == (series, count)
    assert report["heaps"] == ["gc", "zone", "malloc"]
    assert mixed.report(*filters).count("Also recorded") == 4


def test_samples_are_charged_to_the_interrupted_frame(mixed):
    assert mixed.folded("--metric=samples") == {("main", "spin"): 3}
    assert mixed.json("--metric=time")["totals"]["time"] == 3 * 10**7


@pytest.mark.parametrize(
    "arguments, reason",
    [
        (["--leaks"], "collected"),
        (["--peak", "--heap=zone"], "no free function"),
        (["--metric=bytes", "--series=calls"], "only a heap"),
        (["--metric=time", "--probe=read"], "--time"),
        (["--heap=nope"], "the heap malloc"),
        (["--probe=nope"], "matches no probe"),
        (["--thread=nope"], "matches no thread"),
        (["--process=1"], "matches no pid"),
        (["--focus=("], "not a regular expression"),
    ],
)
def test_what_the_data_cannot_support_is_refused(mixed, arguments, reason):
    done = run([REPORT, *arguments, mixed.path], status=2)
    assert reason in done.stderr and done.stdout == ""


def test_unknown_live_figures_are_null(mixed):
    assert mixed.json()["totals"]["live"] is None


def test_peak_and_frees_by_another_thread(tmp_path):
    made, malloc = made_heap(peak=1500)
    early = made.allocations(malloc, "main early", 10, 1000)
    made.allocations(malloc, "main late", 9, 900, freed=(8, 800), temporary=2, at_peak=700)
    made.add_thread(101, "consumer")
    made.allocations(malloc, early, 0, 0, freed=(7, 700), at_peak=-200, for_other=True)
    profile = made.write(tmp_path / "p")
    assert figures(profile.json("--peak")) == {"early": (800, 800), "late": (700, 700), "main": (0, 1500)}
    assert figures(profile.json("--leaks")) == {"early": (300, 300), "late": (100, 100), "main": (0, 400)}
    assert "400B in 4 blocks" in profile.report("--leaks", "--thread=main")
    assert "2 of 19 allocations" in profile.report("--temporary")


def test_the_peak_may_be_now_and_peaks_of_processes_are_marked_as_summed(tmp_path):
    made, malloc = made_heap(peak=100)
    made.allocations(malloc, "main", 3, 300, at_peak=100)
    made.add_process(200, "child")
    made.heap(peak=50)
    made.allocations(malloc, "main", 1, 50, freed=(1, 50), at_peak=50)
    profile = made.write(tmp_path / "p")
    assert profile.json()["totals"]["peak"] == 350
    assert "peaks of 2 processes are summed" in profile.report("--peak")


def test_estimates_are_marked_and_totals_stay_exact(tmp_path):
    made = MadeProfile()
    probe = made.probe("read", flags=SAMPLED)
    made.calls(probe, "", 131, top=EXACT)
    for number in range(100):
        made.calls(probe, f"main f{number}", int(1.3 * ONE))
    profile = made.write(tmp_path / "p")
    report = profile.json()
    assert report["estimated"] and report["totals"]["count"] == report["probes"][0]["hits"] == 131
    assert sum(profile.folded().values()) == 130
    assert table(profile.report("--cum"))["main"]["cum"] == "~130"
    assert "~130 of 131" in profile.report("--focus=main")


def test_losses_are_counted_and_shown(tmp_path):
    made = MadeProfile()
    probe = made.probe("read", dropped=(7, 0))
    made.probe("tiny", refused="too short")
    made.calls(probe, "deep", 2, top=CUT)
    made.exec(100, "/bin/static")
    made.exec(300, "/bin/absent", failed=True)
    made.exec(400, "/bin/joined")
    made.add_process(400, "joined", start=60)
    profile = made.write(tmp_path / "p")
    report = profile.json()
    assert profile.folded() == {("[cut]", "deep", "read"): 2, ("[dropped]", "read"): 7}
    assert (report["losses"]["dropped"], report["losses"]["cut_stacks"]) == (7, 2)
    warnings = "\n".join(report["warnings"])
    assert "/bin/static" in warnings and "absent" not in warnings and "joined" not in warnings
    assert "too short" in warnings and "refused: too short" in profile.report("--probes")


def test_without_stacks_the_probed_function_is_the_row(tmp_path):
    made = MadeProfile(flags=STACKLESS)
    made.calls(made.probe("read"), "", 9, top=NO_STACK)
    profile = made.write(tmp_path / "p")
    assert profile.folded() == {("read",): 9}
    assert figures(profile.json()) == {"read": (9, 9)}
    assert profile.folded("--focus=read") == {("read",): 9}
    assert "--no-stacks" in run([REPORT, "--focus=main", profile.path], status=2).stderr


@pytest.fixture
def timed(tmp_path):
    made = MadeProfile(flags=TIMED)
    outer, inner = made.probe("outer", "calls"), made.probe("inner", "calls")
    made.times(outer, "main", 1, total=900, own=100, least=900, most=900)
    made.times(outer, "main outer", 2, total=800, own=200, least=300, most=500, outermost=0)
    made.times(inner, "main outer outer", 7, total=600, own=600, least=50, most=150, timed=6)
    return made.write(tmp_path / "timed.tprof")


def test_time_counts_recursion_once(timed):
    assert table(timed.report())["outer"] == {
        "called": "3", "total": "900ns", "self": "300ns", "min": "300ns", "mean": "566ns", "max": "900ns",
    }
    assert figures(timed.json("--metric=time"))["outer"] == (300, 900)
    for filters, total in [([], 900), (["--probe=outer"], 900), (["--probe=inner"], 600), (["--probe=*er"], 900)]:
        assert timed.json(*filters)["totals"]["time"] == total
    assert timed.json()["losses"]["untimed"] == 1
    assert "12ns a call" in timed.report("--tree")


def test_calls_show_times_called_and_calls_made(tmp_path):
    made = MadeProfile()
    made.calls(made.probe("outer", "calls"), "main", 2)
    made.calls(made.probe("inner", "calls"), "main outer", 6)
    rows = table(made.write(tmp_path / "p").report())
    assert [(name, row["called"], row["made"]) for name, row in rows.items()] == [
        ("inner", "6", "0"), ("outer", "2", "6"), ("main", "0", "2"),
    ]


@pytest.fixture
def leaky(tmp_path):
    made, malloc = made_heap()
    made.allocations(malloc, ["main", ("cache_fill", "lib/cache.c", 4)], 1, 100)
    made.allocations(malloc, "main refill_cache", 1, 20)
    made.allocations(malloc, "main lose", 1, 3)
    return made.write(tmp_path / "leaky.tprof")


@pytest.mark.parametrize(
    "pattern, hidden",
    [("cache", 120), ("^cache", 100), ("cache$", 20), ("^re*_*e$", 20), ("lib/*.c", 100), ("l.se", 0), ("^ose", 0)],
)
def test_suppression_patterns(leaky, tmp_path, pattern, hidden):
    (tmp_path / "rules").write_text(f"leak:{pattern}\n")
    report = leaky.json("--leaks", f"--suppressions={tmp_path / 'rules'}")
    assert (report["totals"]["live"], report["suppressions"][0]["hidden"]["live"]) == (123 - hidden, hidden)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_suppressions_as_people_save_them(leaky, tmp_path, encoding):
    text = "LEAK: cache_fill \r\n\r\n\t# known\r\n\tleak:cache"
    (tmp_path / "rules").write_bytes(text.encode(encoding))
    shown = leaky.report("--leaks", f"--suppressions={tmp_path / 'rules'}")
    assert "Suppressed 100B by leak:cache_fill\nSuppressed 20B by leak:cache\n" in shown
    assert "3B in 1 block\n" in shown


def test_a_bad_suppression_names_its_line(leaky, tmp_path):
    (tmp_path / "rules").write_text("leak:a\n\nrace:b\n")
    done = run([REPORT, "--suppressions=rules", leaky.path], status=2, cwd=tmp_path)
    assert "rules:3: expected leak:PATTERN" in done.stderr
