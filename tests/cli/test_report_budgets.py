"""--base and --budget."""

import pytest
from harness import REPORT, run
from made_profile import CUT, EXACT, NO_STACK, ONE, SAMPLED, MadeProfile, made_heap, table


def heap_of(path, stacks, **options):
    made, malloc = made_heap(**options)
    for stack, (count, size) in stacks.items():
        made.allocations(malloc, stack, count, size)
    return made.write(path)


@pytest.fixture
def pair(tmp_path):
    old = heap_of(tmp_path / "old", {"main parse": (10, 1000), "main gone": (5, 1000)})
    new = heap_of(tmp_path / "new", {"main parse": (30, 2000), "main fresh": (1, 100)})
    return f"--base={old.path}", new


def check(profile, *arguments, status):
    done = run([REPORT, *arguments, profile.path], status=status)
    return done.stdout + done.stderr


def test_base_gives_signed_differences_under_the_same_filters(pair):
    base, new = pair
    assert {stack[1]: n for stack, n in new.folded(base).items()} == {"parse": 20, "gone": -5, "fresh": 1}
    assert [row["flat"] for row in table(new.report(base)).values()] == ["+20", "-5", "+1"]
    report = new.json(base, "--ignore=parse")
    assert (report["totals"]["bytes"], report["base_totals"]["bytes"]) == (-900, 1000)


def test_a_base_must_have_the_series(pair, tmp_path):
    made = MadeProfile()
    made.probe("read")
    other = made.write(tmp_path / "other")
    assert "did not record malloc" in check(pair[1], f"--base={other.path}", status=2)


@pytest.mark.parametrize(
    "budget, status",
    [
        ("count=31", 0), ("count=30", 1), ("bytes=2.1K", 0), ("bytes=2KiB", 1), ("live=2100", 0),
        ("bytes=+5%", 0), ("bytes=+4.9%", 1), ("count=+16", 0), ("count=+15", 1), ("bytes=-1%", 1),
    ],
)
def test_a_budget_holds_at_its_limit(pair, budget, status):
    check(pair[1], pair[0], f"--budget={budget}", status=status)


def test_a_broken_budget_shows_the_excess_and_the_stacks_that_grew(pair):
    text = check(pair[1], pair[0], "--budget=bytes=1G", "--budget=count=+0", status=1)
    assert "Within budget bytes=1G" in text and "Over budget count=+0 by 16" in text
    assert "#1  +20" in text and "parse" in text and "gone" not in text


def test_beside_a_view_the_verdict_goes_to_standard_error(pair):
    done = run([REPORT, "--folded", "--budget=count=0", pair[1].path], status=1)
    assert "Over budget" in done.stderr and done.stdout == pair[1].report("--folded")


@pytest.mark.parametrize(
    "budget", ["count", "cost=1", "count=", "count=1.5", "count=5%", "bytes=1X", "time=3h", "count=+1"]
)
def test_a_bad_budget_is_refused(pair, budget):
    assert f"--budget={budget}" in check(pair[1], f"--budget={budget}", status=2)


def test_a_focus_that_only_the_base_has_does_not_pass(pair):
    text = check(pair[1], pair[0], "--focus=gone", "--budget=count=+0", status=2)
    assert "names no function" in text


@pytest.mark.parametrize(
    "filters",
    [
        ["--hide=."],
        ["--hide=main|parse|malloc"],
        ["--show=parse", "--hide=parse"],
        ["--ignore=."],
        ["--ignore=malloc"],
        ["--probe=free"],
    ],
    ids=" ".join,
)
def test_a_total_that_the_filters_emptied_does_not_pass(pair, filters):
    assert "cannot check" in check(pair[1], *filters, "--budget=count=5", status=2)


def test_hiding_everything_passes_no_budget_however_large(pair):
    assert "--hide" in check(pair[1], "--hide=.", "--budget=count=1000000", status=2)


def test_hidden_frames_leave_a_budget_as_it_was(pair):
    check(pair[1], "--hide=parse|malloc", "--budget=count=31", status=0)
    check(pair[1], "--hide=parse|malloc", "--budget=count=30", status=1)
    check(pair[1], "--show=fresh", "--budget=count=1", status=0)


def test_a_budget_says_when_every_stack_was_ignored(pair):
    text = check(pair[1], "--ignore=parse|fresh", "--budget=count=0", status=0)
    assert "left out all 31" in text


def test_a_cut_stack_may_hold_the_shown_function(tmp_path):
    made, malloc = made_heap()
    made.allocations(malloc, "main hot", 2, 16)
    cut_stack(made, malloc)
    check(made.write(tmp_path / "p"), "--show=hot", "--budget=count=2", status=2)


def killed(made, malloc):
    made.add_process(200, "child", state=0)


def unprofiled_exec(made, malloc):
    made.exec(100, "/bin/static")


def missed_hits(made, malloc):
    made.note("early allocations were missed", missing=True)


def refused_probe(made, malloc):
    made.probe("calloc", "alloc", "malloc", refused="too short")


def cut_stack(made, malloc):
    made.allocations(malloc, "deep", 1, 8, top=CUT)


def no_stack(made, malloc):
    made.allocations(malloc, "", 1, 8, top=NO_STACK)


def dropped_stack(made, malloc):
    made.probe("calloc", "alloc", "malloc", dropped=(1, 8))


def sampled(made, malloc):
    probe = made.probe("calloc", "alloc", "malloc", flags=SAMPLED)
    made.allocations(probe, "", 1, 8, top=EXACT)
    made.allocations(probe, "main", ONE, 8)


@pytest.mark.parametrize(
    "loss", [killed, unprofiled_exec, missed_hits, refused_probe, cut_stack, no_stack, dropped_stack, sampled]
)
def test_what_could_hide_an_excess_does_not_pass(tmp_path, loss):
    made, malloc = made_heap()
    made.allocations(malloc, "main hot", 2, 16)
    check(made.write(tmp_path / "p"), "--focus=hot", "--budget=count=2", status=0)
    loss(made, malloc)
    profile = made.write(tmp_path / "p")
    assert "cannot check" in check(profile, "--focus=hot", "--budget=count=2", status=2)
    check(profile, "--focus=hot", "--budget=count=1", status=1)


@pytest.mark.parametrize("loss", [cut_stack, dropped_stack])
def test_a_loss_that_fits_in_the_budget_passes(tmp_path, loss):
    made, malloc = made_heap()
    made.allocations(malloc, "main hot", 2, 16)
    loss(made, malloc)
    profile = made.write(tmp_path / "p")
    check(profile, "--focus=hot", "--budget=count=3", status=0)
    check(profile, "--budget=count=3", status=0)


def test_an_empty_profile_does_not_pass(tmp_path):
    assert "nothing was recorded" in check(MadeProfile().write(tmp_path / "p"), "--budget=count=0", status=2)
