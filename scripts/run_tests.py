"""Runs the unit tests and then tests/cli, and ends with one line that sums both.

usage, from the build directory: run_tests.py UNIT_TEST... -- [PYTEST_ARGUMENT...]
"""

import importlib.util
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
RESULTS = Path("test-results").resolve()


def run_unit_test(program: str) -> Counter[str]:
    log = RESULTS / f"{Path(program).name}.tap"
    log.unlink(missing_ok=True)
    # Check's limit of four seconds a test is too short on a busy machine, or with sanitizers.
    settings = {"CK_TIMEOUT_MULTIPLIER": "30", "CK_TAP_LOG_FILE_NAME": str(log)}
    status = subprocess.call([f"./{program}"], env=os.environ | settings)
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    passed = sum(line.startswith("ok ") for line in lines)
    failed = sum(line.startswith("not ok ") for line in lines)
    if not failed and (status != 0 or not passed):
        print(f"{program} ran {passed} tests and ended with status {status}", flush=True)
        failed = 1
    return Counter(passed=passed, failed=failed)


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def run_pytest(arguments: list[str]) -> Counter[str]:
    if importlib.util.find_spec("pytest") is None:
        print(f"{sys.executable} has no pytest: install python3-pytest", flush=True)
        return Counter(failed=1)
    log = RESULTS / "cli.xml"
    log.unlink(missing_ok=True)
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-rfEs", f"--junitxml={log}"]
    if importlib.util.find_spec("xdist") is not None:
        command += ["--numprocesses", str(len(os.sched_getaffinity(0)))]
    # Tests that run make must not join the one that runs us.
    environment = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MAKELEVEL")}
    environment |= {"TRAPPROF_BUILD": os.getcwd(), "PYTHONDONTWRITEBYTECODE": "1"}
    status = subprocess.call(command + arguments, cwd=ROOT, env=environment)
    cases = ElementTree.parse(log).iter("testcase") if log.exists() else []
    counts = Counter(map(outcome, cases))
    if status != 0 and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main(words: list[str]) -> int:
    split = words.index("--")
    RESULTS.mkdir(exist_ok=True)
    counts = sum(map(run_unit_test, words[:split]), Counter[str]())
    counts += run_pytest(words[split + 1 :])
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
