"""The shipped patch sets on the newest releases of their libraries."""

import re

import pytest

import unstable
from books import METRICS, build_sites, check_sites
from harness import ROOT, conda, need, record, run


def user_of(source, library):
    prefix = conda("allocators")
    headers = ["include", "include/glib-2.0", "lib/glib-2.0/include"]
    flags = [f"-isystem{prefix / folder}" for folder in headers]
    # conda-forge's jemalloc lacks aligned_alloc, and its mimalloc does not replace malloc.
    flags.append("-DLEAVES_NAMES_TO_LIBC")
    return build_sites(source, *flags, f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", library)


@pytest.mark.parametrize(
    "source, library, option, metrics",
    [
        ("jemalloc.cc", "-ljemalloc", "--objects", ["count", "bytes", "live"]),
        ("tcmalloc.cc", "-ltcmalloc", "--objects", ["count", "bytes", "live"]),
        ("mimalloc.cc", "-lmimalloc", "--objects", ["count", "bytes", "live"]),
        ("glib.c", "-lglib-2.0", "--patches=glib", ["count", "bytes", "live"]),
        ("boehm.c", "-lgc", "--patches=boehm", ["count", "bytes"]),
    ],
)
def test_figures_equal_the_programs_books(tmp_path, source, library, option, metrics):
    program = user_of(source, library)

    assert f"{conda('allocators')}/lib/lib{library[2:]}." in run([need("ldd"), program]).stdout
    check_sites(record(tmp_path, option, program), metrics=metrics)


@pytest.mark.parametrize(
    "source, library, options, metrics",
    [
        ("mimalloc.cc", "-lmimalloc", ["--objects"], METRICS),
        ("mimalloc.cc", "-lmimalloc", ["--objects", "--engine=trap"], METRICS),
        ("apr.c", "-lapr-1", ["--patches=apr"], METRICS),
        ("talloc.c", "-ltalloc", ["--patches=talloc"], ["count", "bytes"]),
    ],
)
def test_figures_equal_the_books_on_debian_unstable(tmp_path, source, library, options, metrics):
    program = build_sites(source, *unstable.compiler_flags(), library)
    loaded = run([unstable.loader(), "--list", program]).stdout

    assert f"{unstable.libraries()}/lib{library[2:]}." in loaded
    check_sites(record(tmp_path, *options, program), metrics=metrics)


@pytest.mark.parametrize(
    "name, entry_point, not_one",
    [
        ("mimalloc", r"mi_\w*(alloc|free|dup)\w*", r"_size$|deferred|wdupenv"),
        ("tcmalloc", r"tc_\w*(alloc|free|new|delete)\w*", r"_size$|_stats|nallocx|_mode"),
    ],
)
def test_the_set_names_every_entry_point_that_is_exported(name, entry_point, not_one):
    folder = unstable.libraries() if name == "mimalloc" else conda("allocators") / "lib"
    library = folder / f"lib{name}.so"
    symbols = run([need("nm"), "-D", "--defined-only", "-j", library]).stdout.split()
    exported = {s for s in symbols if re.fullmatch(entry_point, s) and not re.search(not_one, s)}

    assert len(exported) > 20
    assert not exported - set((ROOT / "patches" / name).read_text().split())
