"""make install and make uninstall, and the installed tools."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, LIBRARY, ROOT, Profile, build, need, run

PREFIX = Path("opt/profilers")
NOBODY = 65534


def make(target, stage):
    places = {"bindir": "bin", "libdir": "lib", "includedir": "include", "datarootdir": "share"}
    settings = [f"{name}=/{PREFIX / place}" for name, place in places.items()]
    run([need("make"), "-s", "-C", BUILD, target, f"DESTDIR={stage}", f"prefix=/{PREFIX}", *settings])


def files_under(directory):
    return {str(p.relative_to(directory)) for p in directory.rglob("*") if not p.is_dir()}


@pytest.fixture(scope="module")
def prefix():
    """Staged with DESTDIR and then moved, to a place that every user can read."""
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        make("install", Path(scratch) / "stage")
        yield (Path(scratch) / "stage" / PREFIX).rename(Path(scratch) / "moved")


def test_everything_is_installed(prefix):
    sets = [path.name for path in (ROOT / "patches").iterdir() if not path.suffix]
    assert files_under(prefix) >= {
        "bin/trapprof",
        "bin/trapprof-report",
        "include/trapprof.h",
        "lib/libtrapprof.so",
        "lib/trapprof-image.so",
        "lib/pkgconfig/trapprof.pc",
        "share/bash-completion/completions/trapprof",
        "share/bash-completion/completions/trapprof-report",
        "share/doc/trapprof/docs/install.md",
        "share/man/man1/trapprof.1",
        "share/man/man1/trapprof-report.1",
        "share/man/man3/trapprof.3",
        *(f"share/trapprof/patches/{name}" for name in sets),
    }


def test_preload_links_stay_inside_the_prefix_and_have_the_right_word_size(prefix):
    expected = {"lib/x86_64-linux-gnu": 2, "lib64": 2}
    if LIBRARY[32].exists():
        expected |= {"lib/i386-linux-gnu": 1, "lib32": 1}
    for lib, elf_class in expected.items():
        library = (prefix / "lib/trapprof/preload" / lib / "libtrapprof.so").resolve()
        assert library.is_relative_to(prefix.resolve())
        assert library.read_bytes()[4] == elf_class


@pytest.mark.parametrize("bits", [64, 32])
def test_moved_tools_work_for_a_user_who_is_not_root(prefix, bits):
    home = prefix.parent / f"home{bits}"
    home.mkdir()
    shutil.copy(build(ROOT / "examples" / "pool.c", bits=bits), home)
    user = {}
    if os.geteuid() == 0:
        os.chown(home, NOBODY, NOBODY)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    done = run([prefix / "bin/trapprof", "--func=pool_alloc", "./pool"], cwd=home, **user)
    folded = run([prefix / "bin/trapprof-report", "--folded"], cwd=home, **user).stdout
    counted = sum(int(line.split()[-1]) for line in folded.splitlines())
    assert f" {counted} calls of pool_alloc" in done.stdout


def test_a_program_builds_with_pkg_config(prefix, tmp_path):
    (tmp_path / "user.c").write_text("""
        #include <stdlib.h>
        #include <trapprof.h>
        int main(void)
        {
                if (trapprof_start("user.tprof", "--objects") != 0)
                        return 1;
                for (int i = 0; i < 7; i++)
                        free(malloc(10));
                return trapprof_stop();
        }""")
    places = [f"--define-variable=libdir={prefix}/lib"]
    places += [f"--define-variable=includedir={prefix}/include"]
    query = [need("pkg-config"), *places, "--cflags", "--libs", "trapprof"]
    flags = run(query, env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout.split()
    run([need("gcc"), "-fno-builtin", "user.c", *flags], cwd=tmp_path)
    run(["./a.out"], cwd=tmp_path, env={"LD_LIBRARY_PATH": prefix / "lib"})
    totals = Profile(tmp_path / "user.tprof").json()["totals"]
    assert (totals["count"], totals["bytes"]) == (7, 70)


def test_uninstall_removes_ours_and_nothing_else(tmp_path):
    make("install", tmp_path)
    assert all(name.startswith(f"{PREFIX}/") for name in files_under(tmp_path))
    (tmp_path / PREFIX / "share/trapprof/patches/mine").write_text("alloc my_alloc\n")
    make("uninstall", tmp_path)
    assert files_under(tmp_path / PREFIX) == {"share/trapprof/patches/mine"}
    assert not (tmp_path / PREFIX / "lib/trapprof").exists()


def test_configure_names_the_packages_that_are_missing(tmp_path):
    source, empty = tmp_path / "source", tmp_path / "empty"
    # A copy, since configure refuses a source directory that is itself configured.
    shutil.copytree(ROOT / "build-aux", source / "build-aux")
    shutil.copytree(ROOT / "src" / "core", source / "src" / "core")
    shutil.copy(ROOT / "configure", source)
    settings = {"PKG_CONFIG_LIBDIR": empty, "PKG_CONFIG_PATH": empty}
    said = run(["sh", "configure"], cwd=source, env=settings, status=1).stderr
    assert set(re.findall(r"install (\S+) \(Debian", said)) == {
        "libbsd-dev",
        "libcapstone-dev",
        "libdebuginfod-dev",
        "libdw-dev",
        "libelf-dev",
        "libjson-c-dev",
        "liblzma-dev",
        "libncurses-dev",
        "libpcre2-dev",
        "libzstd-dev",
        "zlib1g-dev",
    }
