"""Runs the packages of tests/unstable.txt, on the C library that they were built for."""

from harness import cached, missing


def unstable(path):
    prefix = cached("unstable")
    return prefix / path if (prefix / ".wanted").exists() else missing("./bootstrap unstable")


def libraries():
    return unstable("usr/lib/x86_64-linux-gnu")


def loader():
    return libraries() / "ld-linux-x86-64.so.2"


def command_of(path):
    return [loader(), "--library-path", libraries(), unstable(path)]


def compiler_flags():
    # An RPATH, unlike a RUNPATH, also serves the libraries' own needs.
    linking = f"--dynamic-linker={loader()},-rpath={libraries()},--disable-new-dtags"
    return [
        f"-isystem{unstable('usr/include')}",
        f"-isystem{unstable('usr/include/apr-1.0')}",
        f"-L{libraries()}",
        f"-Wl,{linking},--allow-shlib-undefined",
    ]
