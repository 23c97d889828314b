"""Runs each job under each contender, in turns, and keeps the measurements."""

import contextlib
import math
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from . import instructions
from .contenders import BARE, OUTPUT, Contender
from .jobs import Job
from .turns import CYCLE_SECONDS, Turn, run_in_turns

TIME_LIMIT_SECONDS = 300


class Case(NamedTuple):
    job: Job
    contender: Contender


@dataclass
class Result:
    seconds: list[float] = field(default_factory=list)
    expected_seconds: float = 0
    # Each run's time, less that of the bare run that it took turns with.
    added: list[float] = field(default_factory=list)
    # The peak resident size of the run's largest process.
    memory: list[int] = field(default_factory=list)
    file_bytes: int = 0
    count: int | None = None
    instructions: int | None = None
    failure: str | None = None
    unavailable: bool = False

    @property
    def typical(self) -> float:
        """Not the best: on a shared machine a lucky run is as far off as an unlucky one."""
        return statistics.median(self.seconds)

    @property
    def doubt(self) -> float:
        """About the standard error of the median of `added`."""
        middle = statistics.median(self.added)
        deviation = statistics.median(abs(each - middle) for each in self.added)
        return 2 * deviation / math.sqrt(len(self.added))

    @property
    def typical_memory(self) -> float:
        return statistics.median(self.memory)


@contextlib.contextmanager
def supervised(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Ends the process's group at the time limit, or if we leave early."""

    def kill() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    watchdog = threading.Timer(TIME_LIMIT_SECONDS, kill)
    watchdog.start()
    try:
        yield
    except BaseException:
        kill()
        process.wait()
        raise
    finally:
        watchdog.cancel()


def size_of_output(directory: Path) -> int:
    paths = [*directory.glob(f"{OUTPUT}*"), *directory.glob(f"{OUTPUT}/*")]
    return sum(path.stat().st_size for path in paths if path.is_file())


class Runner:
    def __init__(self, scratch: Path, cpu_clock: bool, cases: list[Case]) -> None:
        self.scratch = scratch
        self.cpu_clock = cpu_clock
        self.results = {case: Result() for case in cases}
        self.rounds = 0
        self.chance = random.Random(0)

    def run_round(self) -> None:
        groups: dict[str, list[Case]] = {}
        for case in self.results:
            groups.setdefault(case.job.group or case.job.name, []).append(case)
        for name, cases in groups.items():
            print(f"round {self.rounds + 1}: {name}", file=sys.stderr, flush=True)
            if self.rounds == 0:
                self._rehearse(cases)
            for _ in range(max(case.job.repeat_factor for case in cases)):
                self._run_together([case for case in cases if not case.contender.reads])
                for case in cases:
                    if case.contender.reads:
                        self._run_if_due(case)
        self.rounds += 1

    def count_instructions(self) -> None:
        """Runs each case once more."""
        for (job, contender), result in self.results.items():
            # valgrind is too slow for a server, and refuses the clone that threads make us use.
            suits_valgrind = not (contender.peer or job.client or job.threads > 1)
            is_fit = instructions.has_counters() or suits_valgrind
            if not is_fit or contender.reads or not result.seconds or result.failure:
                continue
            print(f"instructions: {job.name}, {contender.name}", file=sys.stderr, flush=True)
            directory = Path(tempfile.mkdtemp(dir=self.scratch))
            try:
                command = instructions.counting(self._command(Case(job, contender)))
                self._measure(command, job, directory, Result())
                result.instructions = instructions.read_count(directory)
            except (OSError, ValueError) as error:
                result.failure = f"while counting instructions: {error}"

    def _command(self, case: Case) -> list[str]:
        job, contender = case
        settings = [f"{key}={value}" for key, value in job.environment + contender.environment]
        return ["env", *settings, *contender.wrap(job.command(self.scratch))]

    def _rehearse(self, cases: list[Case]) -> None:
        """A first run alone checks the output and the count, and tells how long each takes."""
        for case in cases:
            result = self.results[case]
            if not case.contender.reads and self._run_if_due(case) and not case.contender.once:
                result.expected_seconds = result.seconds.pop()
        for case in cases:
            bare = self.results.get(Case(case.job, BARE))
            if case.contender.once and bare:
                result = self.results[case]
                result.added = [each - bare.expected_seconds for each in result.seconds]

    def _run_together(self, cases: list[Case]) -> None:
        due = [case for case in cases if self._is_due(case)]
        lengths = [self.results[case].expected_seconds for case in due]
        if self.cpu_clock and sum(lengths) > 2 * CYCLE_SECONDS:
            run_in_turns([(partial(self._run_if_due, c), s) for c, s in zip(due, lengths)])
        else:
            # No contender always follows the same one, whose files may still be written out.
            for case in self.chance.sample(due, len(due)):
                self._run_if_due(case)
        for case in due:
            result, bare = self.results[case], self.results.get(Case(case.job, BARE))
            if case.contender != BARE and bare and not (result.failure or bare.failure):
                result.added.append(result.seconds[-1] - bare.seconds[-1])

    def _directory(self, case: Case) -> Path:
        return self.scratch / str(list(self.results).index(case))

    def _is_due(self, case: Case) -> bool:
        result = self.results[case]
        return not (result.failure or result.unavailable or (case.contender.once and result.seconds))

    def _run_if_due(self, case: Case, turn: Turn | None = None) -> bool:
        """Returns whether it ran and succeeded."""
        result = self.results[case]
        if not self._is_due(case):
            return False
        try:
            if case.contender.precondition and not self._succeeds(case.contender.precondition):
                result.unavailable = True
            elif case.contender.reads:
                directory = self._directory(Case(case.job, case.contender.reads))
                self._measure(case.contender.wrap([]), Job("", lambda _: []), directory, result)
            else:
                self._record(case, result, turn)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            result.failure = str(error)
        return not (result.failure or result.unavailable)

    @staticmethod
    def _succeeds(command: tuple[str, ...]) -> bool:
        if shutil.which(command[0]) is None:
            return False
        return subprocess.run(command, capture_output=True).returncode == 0

    def _record(self, case: Case, result: Result, turn: Turn | None) -> None:
        job, contender = case
        directory = self._directory(case)
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        self._measure(self._command(case), job, directory, result, turn)
        result.file_bytes = size_of_output(directory)
        if result.expected_seconds:
            return
        # Some peers add lines of their own, and a server's log has the time in it.
        expected = (self._directory(Case(job, BARE)) / "stdout").read_bytes()
        if job.client is None and expected not in (directory / "stdout").read_bytes():
            raise ValueError("the output differs from a bare run's")
        if contender.count:
            result.count = contender.count(directory)

    def _measure(self, command: list[str], job: Job, directory: Path, result: Result, turn: Turn | None = None) -> None:
        # GNU time measures the memory: a direct child's figure would start at Python's size.
        with (
            open(job.stdin or os.devnull, "rb") as stdin,
            open(directory / "stdout", "wb") as stdout,
            open(directory / "stderr", "wb") as stderr,
        ):
            start = time.perf_counter()
            process = subprocess.Popen(
                ["/usr/bin/time", "-f", "%M", "-o", "memory", *command],
                cwd=directory,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            with supervised(process), (turn or Turn(0)).of_group(process.pid):
                if job.client:
                    job.client(directory, process)
                if process.returncode is None:
                    _, status, usage = os.wait4(process.pid, 0)
                    process.returncode = os.waitstatus_to_exitcode(status)
                elif process.returncode == 0:
                    raise ValueError("the server ended before it was asked to")
                wall = time.perf_counter() - start
        if process.returncode != 0:
            said = (directory / "stderr").read_text(errors="replace").strip()
            raise ValueError(f"status {process.returncode}: {said[-300:]}")
        result.seconds.append(usage.ru_utime + usage.ru_stime if self.cpu_clock else wall)
        result.memory.append(int((directory / "memory").read_text()) * 1024)
