"""Times trapprof and its peers in turns, checks that their counts agree, and prints the figures.

The status is 1 if a run failed or a count differs. A missed goal is only shown.
"""

import argparse
import contextlib
import signal
import sys
import tempfile
from pathlib import Path

from .figures import Figures
from .goals import ROWS
from .runner import Case, Runner
from .tables import print_figures

RESULTS = Path(__file__).parent / "results.md"
JOB_NAMES = list(dict.fromkeys(case.job.name for row in ROWS.values() for case in row.cases))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./bootstrap bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    add("--job", action="append", choices=JOB_NAMES, metavar="JOB", help="only these: %(choices)s")
    add("--repeat", type=int, default=7, metavar="N", help="rounds (default: %(default)s)")
    add("--no-peers", action="store_true", help="run only trapprof and the bare jobs")
    add("--cpu", action="store_true", help="measure user and system time, for a busy machine")
    add("--save", action="store_true", help=f"also write the figures to bench/{RESULTS.name}")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; there are {', '.join(ROWS)}")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    return arguments


def choose(cases: list[Case], job_names: list[str], peers: bool) -> list[Case]:
    chosen = [c for c in cases if c.job.name in job_names and (peers or not c.contender.peer)]
    return sorted(dict.fromkeys(chosen), key=lambda case: JOB_NAMES.index(case.job.name))


def main() -> int:
    arguments = parse_arguments()
    rows = [ROWS[name] for name in arguments.rows or ROWS]
    every_case = [case for row in rows for case in row.cases]
    cases = choose(every_case, arguments.job or JOB_NAMES, not arguments.no_peers)
    if not cases:
        print("none of these rows runs any of these jobs", file=sys.stderr)
        return 2
    # Unwind, so that the running job and the scratch files go too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="trapprof-bench-") as scratch:
        runner = Runner(Path(scratch), arguments.cpu)
        runner.run_all(cases, arguments.repeat)
    figures = Figures(runner.results, arguments.cpu)
    goals = [goal for row in rows for goal in row.goals]
    print_figures(figures, goals, arguments.repeat)
    if arguments.save:
        with RESULTS.open("w") as file, contextlib.redirect_stdout(file):
            print("<!-- Generated: ./bootstrap bench --save -->\n")
            print_figures(figures, goals, arguments.repeat)
    faults = figures.faults()
    print("\n".join(faults) or "Every run succeeded, and no counts disagree.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
