"""Times trapprof and its peers in turns, checks that their counts agree, and prints the figures.

The status is 1 if a run failed or a count differs. A missed goal is only shown.
"""

import argparse
import contextlib
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from . import older
from .figures import Figures, Unmeasured
from .goals import ROWS, Goal
from .runner import Case, Runner
from .tables import print_figures

RESULTS = Path(__file__).parent / "results.md"
MOST_ROUNDS = 50
JOB_NAMES = list(dict.fromkeys(case.job.name for row in ROWS.values() for case in row.cases))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./bootstrap bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    add("--job", action="append", choices=JOB_NAMES, metavar="JOB", help="only these: %(choices)s")
    add("--repeat", type=int, default=7, metavar="N", help="rounds (default: %(default)s)")
    add("--no-peers", action="store_true", help="run only trapprof and the bare jobs")
    add(
        "--within",
        type=float,
        metavar="PERCENT",
        help="add rounds until each row's first ratio repeats so closely",
    )
    add("--against", metavar="COMMIT", help="an older commit, or its build folder, as a contender")
    add("--instructions", action="store_true", help="count instructions too, in one more run")
    add("--cpu", action="store_true", default=True, help="measure user and system time (default)")
    add("--wall", action="store_false", dest="cpu", help="measure wall time, on an idle machine")
    add("--save", action="store_true", help=f"also write the figures to bench/{RESULTS.name}")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; there are {', '.join(ROWS)}")
    if arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    if arguments.within is not None and not arguments.within > 0:
        parser.error("--within must be above 0")
    try:
        if arguments.against:
            older.choose(arguments.against)
    except (ValueError, subprocess.CalledProcessError) as error:
        parser.error(f"--against: {error}")
    return arguments


def choose(cases: list[Case], job_names: list[str], peers: bool) -> list[Case]:
    chosen = [c for c in cases if c.job.name in job_names and (peers or not c.contender.peer)]
    chosen = [case for case in chosen if older.is_chosen() or not case.contender.is_older]
    return sorted(dict.fromkeys(chosen), key=lambda case: JOB_NAMES.index(case.job.name))


def is_settled(figures: Figures, goals: list[Goal], percent: float) -> bool:
    """Whether the first ratio among the goals lies that close to its true value, 19 times in 20."""
    for goal in goals:
        try:
            value = goal.measure(figures)
        except Unmeasured:
            continue
        if goal.unit.startswith("x"):
            with contextlib.suppress(Unmeasured):
                return 2 * figures.error(goal.measure) <= value * percent / 100
            return False
    return True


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
        runner = Runner(Path(scratch), arguments.cpu, cases)
        figures = Figures(runner.results, arguments.cpu)
        while runner.rounds < arguments.repeat or (
            arguments.within
            and runner.rounds < MOST_ROUNDS
            and not all(is_settled(figures, row.goals, arguments.within) for row in rows)
        ):
            runner.run_round()
        if arguments.instructions:
            runner.count_instructions()
    goals = [goal for row in rows for goal in row.goals]
    print_figures(figures, goals, runner.rounds)
    if arguments.save:
        with RESULTS.open("w") as file, contextlib.redirect_stdout(file):
            print("<!-- Generated: ./bootstrap bench --save -->\n")
            print_figures(figures, goals, runner.rounds)
    faults = figures.faults()
    print("\n".join(faults) or "Every run succeeded, and no counts disagree.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
