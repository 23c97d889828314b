"""Runs each job under each contender, in turns, and keeps the measurements."""

import contextlib
import math
import os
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
from pathlib import Path
from typing import NamedTuple

from . import instructions
from .contenders import BARE, OUTPUT, Contender
from .jobs import Job

TIME_LIMIT_SECONDS = 180


class Case(NamedTuple):
    job: Job
    contender: Contender


@dataclass
class Result:
    seconds: list[float] = field(default_factory=list)
    # Each run's time, less the mean of the bare runs just before and after it.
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

    def run_round(self) -> None:
        for job in dict.fromkeys(case.job for case in self.results):
            print(f"round {self.rounds + 1}: {job.name}", file=sys.stderr, flush=True)
            group = [case for case in self.results if case.job == job and case.contender != BARE]
            readers = [case for case in group if case.contender.reads]
            recorders = [case for case in group if not case.contender.reads]
            for turn in range(job.repeat_factor):
                # No contender always follows the same one, whose files may still be written out.
                first = (self.rounds + turn) % max(len(recorders), 1)
                self._run_between_bare_runs(job, recorders[first:] + recorders[:first] + readers)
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

    def _run_between_bare_runs(self, job: Job, cases: list[Case]) -> None:
        """A shared machine's speed drifts within seconds, so only neighbours are compared."""
        bare = Case(job, BARE)
        before = self._run_if_due(bare)
        for case in cases:
            seconds = self._run_if_due(case)
            if seconds is None or case.contender.reads:
                continue
            after = self._run_if_due(bare)
            if before is not None and after is not None:
                self.results[case].added.append(seconds - (before + after) / 2)
            before = after

    def _directory(self, case: Case) -> Path:
        return self.scratch / str(list(self.results).index(case))

    def _run_if_due(self, case: Case) -> float | None:
        """Returns its time, if it ran."""
        result = self.results[case]
        if result.failure or result.unavailable or (case.contender.once and result.seconds):
            return None
        try:
            if case.contender.precondition and not self._succeeds(case.contender.precondition):
                result.unavailable = True
            elif case.contender.reads:
                directory = self._directory(Case(case.job, case.contender.reads))
                self._measure(case.contender.wrap([]), Job("", lambda _: []), directory, result)
            else:
                self._record(case, result)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            result.failure = str(error)
        return None if result.failure or result.unavailable else result.seconds[-1]

    @staticmethod
    def _succeeds(command: tuple[str, ...]) -> bool:
        if shutil.which(command[0]) is None:
            return False
        return subprocess.run(command, capture_output=True).returncode == 0

    def _record(self, case: Case, result: Result) -> None:
        job, contender = case
        directory = self._directory(case)
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        self._measure(self._command(case), job, directory, result)
        result.file_bytes = size_of_output(directory)
        if len(result.seconds) > 1:
            return
        # Some peers add lines of their own, and a server's log has the time in it.
        expected = (self._directory(Case(job, BARE)) / "stdout").read_bytes()
        if job.client is None and expected not in (directory / "stdout").read_bytes():
            raise ValueError("the output differs from a bare run's")
        if contender.count:
            result.count = contender.count(directory)

    def _measure(self, command: list[str], job: Job, directory: Path, result: Result) -> None:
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
            with supervised(process):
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
