"""Every figure of a heap, against the books that the program keeps itself."""

import pytest
from harness import ENGINES, build, record

METRICS = ["count", "bytes", "live_count", "live", "peak", "temporary"]
POOL = [
    "--alloc=pool_get size=arg2 pool=arg1",
    "--realloc=pool_resize ptr=arg1 size=arg2 pool=arg3",
    "--free=pool_put",
]
OPTIONS = {"malloc": ["--objects"], "packed": POOL, "pools": [*POOL, "--reset=pool_clear pool=arg1"]}


def own_books(profile):
    rows = (line.split() for line in profile.done.stdout.splitlines())
    return {site: dict(zip(METRICS, map(int, figures))) for site, *figures in rows}


def by_function(profile, metric, names):
    functions = profile.json(f"--metric={metric}")["functions"]
    found = {function["name"]: function["cum"] for function in functions}
    return {name: found.get(name, 0) for name in names}


def check_books(profile, metrics=METRICS):
    books = own_books(profile)
    for metric in metrics:
        expected = {site: figures[metric] for site, figures in books.items()}
        assert all(expected.values())
        assert by_function(profile, metric, books) == expected, metric


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("kind", OPTIONS)
def test_figures_are_exact(tmp_path, kind, threads, bits):
    program = build("heap/ledger.c", bits=bits)
    check_books(record(tmp_path, *OPTIONS[kind], program, kind, threads, 60000))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("kind", OPTIONS)
def test_figures_are_exact_under_each_engine(tmp_path, kind, engine):
    program = build("heap/ledger.c")
    check_books(record(tmp_path, *OPTIONS[kind], f"--engine={engine}", program, kind, 1, 8000))


def test_peak_of_many_threads_is_within_the_reported_bound(tmp_path):
    profile = record(tmp_path, *POOL, build("heap/ledger.c"), "packed", 12, 60000)

    check_books(profile, [metric for metric in METRICS if metric != "peak"])
    true_peak = sum(figures["peak"] for figures in own_books(profile).values())
    summary = profile.json()
    assert 0 <= true_peak - summary["totals"]["peak"] <= 12 * 32 * 1024
    assert "384KiB" in profile.report("--peak")


def test_an_allocation_at_a_live_address_implies_a_free(tmp_path):
    # No free is seen, but glibc hands each of the three short-lived sizes the same block again.
    program = build("heap/periodic.c")
    totals = record(tmp_path, "--alloc=malloc", "--realloc=realloc", program).json()["totals"]

    assert totals["count"] == 800000
    assert 200000 <= totals["live_count"] <= 210000


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("option", ["--every=4", "--every=20", "--sample-bytes=1024"])
def test_sampling_is_unbiased_on_a_periodic_pattern(tmp_path, option, bits):
    program = build("heap/periodic.c", bits=bits)
    profile = record(tmp_path, "--objects", option, "--seed=7", program)

    rows = [line.split() for line in profile.done.stdout.splitlines()]
    counts = {site: int(count) for site, count, _ in rows}
    sizes = {site: int(count) * int(size) for site, count, size in rows}
    summary = profile.json()
    assert summary["estimated"]
    assert summary["totals"]["count"] == sum(counts.values())
    assert summary["totals"]["bytes"] == sum(sizes.values())
    # The rarest site expects 1,560 samples, so a tenth is four standard deviations.
    assert by_function(profile, "count", counts) == pytest.approx(counts, rel=0.1)
    assert by_function(profile, "bytes", sizes) == pytest.approx(sizes, rel=0.1)
    live = {site: size if site == "kept" else 0 for site, size in sizes.items()}
    assert by_function(profile, "live", live) == pytest.approx(live, rel=0.1)


@pytest.mark.parametrize("option", ["--sample-bytes=512K", "--sample-bytes=3000", "--every=100"])
def test_sampled_totals_leave_out_nested_and_failed_calls(tmp_path, option):
    program = build("heap/until_refused.cc")

    def beyond_the_books(rounds):
        profile = record(tmp_path, "--objects", option, program, rounds)
        _, count, size = profile.done.stdout.split()
        totals = profile.json()["totals"]
        return totals["count"] - int(count), totals["bytes"] - int(size)

    # The libraries allocate a little for themselves, however many rounds there are.
    assert beyond_the_books(20_000) == beyond_the_books(0)


def test_a_sampled_block_ends_when_realloc_moves_it(tmp_path):
    profile = record(tmp_path, "--sample-bytes=1000", build("heap/moved_blocks.c"))
    totals = profile.json()["totals"]
    assert (totals["count"], totals["bytes"], totals["live"]) == (3000, 1_200_000, 0)


@pytest.mark.parametrize(
    "count, size, share",
    [(10_000_000, 16, 1 / 2), (1_000_000, 16, 1 / 2), (2_000_000, 24, 1 / 2), (20_000, 65536, 1 / 10)],
)
def test_own_memory_follows_the_address_range(tmp_path, count, size, share):
    profile = record(tmp_path, "--alloc=take", "--free=give", build("heap/crowd.c"), count, size)

    assert profile.json()["totals"]["live"] == count * size
    # A dense table ends in a huge page.
    assert int(profile.done.stdout) <= count * size * share + 3 * 2**20


def test_a_failure_that_leaves_a_live_block_in_the_result_is_no_allocation(tmp_path):
    spec = ["--alloc=obtain size=arg2:i32 result=*arg1", "--free=release"]
    totals = record(tmp_path, *spec, build("heap/out_parameter.c")).json()["totals"]

    assert (totals["count"], totals["live"]) == (1, 9)
