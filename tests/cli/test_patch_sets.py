"""The shipped patch sets, on Debian's libraries. Whole programs are in test_real_heaps.py."""

import pytest
from books import build_sites, check_sites, flags_of, flat_figures, own_figures
from harness import need, record

LIBRARIES = {"glib": "glib-2.0", "talloc": "talloc", "boehm": "bdw-gc"}


def user_of(name, *flags):
    return build_sites(f"{name}.c", *flags, *flags_of(LIBRARIES[name]))


@pytest.mark.parametrize("slices", ["", "always-malloc"])
def test_glib(tmp_path, slices):
    check_sites(record(tmp_path, "--patches=glib", user_of("glib"), env={"G_SLICE": slices}))


@pytest.mark.parametrize("pool", [[], ["pool"]])
def test_talloc_objects(tmp_path, pool):
    profile = record(tmp_path, "--patches=talloc", user_of("talloc"), *pool)
    check_sites(profile, "--heap=talloc", metrics=["count", "bytes"])


def test_talloc_leaks_are_in_the_heap_malloc(tmp_path):
    profile = record(tmp_path, "--patches=talloc", user_of("talloc"))

    live = flat_figures(profile, "live_count", "--heap=malloc")
    for site, kept in own_figures(profile, "live").items():
        assert live.get(site, 0) >= 3 if kept else site not in live
    assert live["by_parent"] == live["with_child"] == 3


@pytest.mark.parametrize("flags", [[], ["-DGC_DEBUG"]])
def test_boehm(tmp_path, flags):
    profile = record(tmp_path, "--patches=boehm", user_of("boehm", *flags))
    check_sites(profile, metrics=["count", "bytes"])


COVERED = {
    **{name: lambda name=name: [user_of(name)] for name in LIBRARIES},
    "redis": lambda: [need("redis-server"), "--version"],
    "sqlite": lambda: [need("sqlite3"), ":memory:", "select 1"],
    "gcc": lambda: [need("g++"), "-fsyntax-only", "-xc++", "/dev/null"],
}


@pytest.mark.parametrize("name", COVERED)
def test_the_summary_suggests_the_set_until_it_is_taken(tmp_path, name):
    command = COVERED[name]()
    hints = record(tmp_path, *command).done.stderr
    assert f"--patches={name}" in hints and hints.count("--patches=") == 1
    assert "--patches=" not in record(tmp_path, f"--patches={name}", *command).done.stderr


@pytest.mark.parametrize("name", COVERED)
def test_a_set_that_matches_nothing_is_an_error(tmp_path, name):
    done = record(tmp_path, f"--patches={name}", need("true"), status=125).done
    assert f"no function of the patch set '{name}'" in done.stderr
