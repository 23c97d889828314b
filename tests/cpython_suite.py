"""Runs some of CPython's own tests bare and under trapprof, and lists those whose results differ.

It takes minutes, so it is no part of `make check`. Debian has the tests in libpython3.11-testsuite.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

BUILD = Path(os.environ.get("TRAPPROF_BUILD", Path(__file__).parents[1] / "build")).resolve()
SUITES = ["test_threading", "test_gc", "test_asyncio", "test_subprocess"]
OUTCOMES = ["failure", "error", "skipped"]


def results(command: list[str], suite: str, directory: str) -> dict[str, str]:
    report = Path(directory) / "results.xml"
    report.unlink(missing_ok=True)
    words = [*command, "-m", "test", f"--junit-xml={report}", suite]
    subprocess.run(words, cwd=directory, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    return {
        case.get("name", ""): next((each.tag for each in case if each.tag in OUTCOMES), "passed")
        for case in ElementTree.parse(report).iter("testcase")
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter")
    parser.add_argument("suites", nargs="*", default=SUITES, help="default: %(default)s")
    parser.add_argument("--options", default="--runtime=python", help="default: %(default)s")
    arguments = parser.parse_args()
    launcher = [str(BUILD / "trapprof"), "-q", "-o", "run.tprof", *arguments.options.split()]
    differences = 0
    for suite in arguments.suites:
        with tempfile.TemporaryDirectory() as directory:
            bare = results([arguments.python], suite, directory)
            profiled = results([*launcher, arguments.python], suite, directory)
        print(f"{suite}: bare {dict(Counter(bare.values()))}", flush=True)
        for name in sorted(bare.keys() | profiled.keys()):
            if bare.get(name) != profiled.get(name):
                print(f"  {name}: {bare.get(name)} bare, {profiled.get(name)} under trapprof")
                differences += 1
        differences += not bare
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
