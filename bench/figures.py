"""What follows from the measurements: added time, cost per event, and whether counts agree."""

import contextlib
import random
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace

from .contenders import BARE, Contender
from .jobs import Job
from .runner import Case, Result

# The C library and the profilers' own start-up make a few allocations and calls.
SPARE_EVENTS = 50
RESAMPLINGS = 200
# With fewer runs than this, resampling understates the error.
FEWEST_RUNS = 5


class Unmeasured(Exception):
    """A figure needs a case that was left out, or that failed."""


@dataclass(frozen=True)
class Figures:
    results: dict[Case, Result]
    cpu_clock: bool = False

    def result(self, job: Job, contender: Contender) -> Result:
        result = self.results.get(Case(job, contender))
        if result is None or result.failure or not result.seconds:
            raise Unmeasured
        return result

    def seconds(self, job: Job, contender: Contender) -> float:
        return self.result(job, contender).typical

    def added(self, job: Job, contender: Contender) -> float:
        added = self.result(job, contender).added
        if not added:
            raise Unmeasured
        return statistics.median(added)

    def resolvable(self, job: Job, contender: Contender) -> float:
        """The added time, but no less than the noise: a ratio must not divide by luck."""
        return max(self.added(job, contender), self.result(job, contender).doubt)

    def per_event(self, job: Job, contender: Contender) -> float:
        """The time that one event adds to its thread."""
        events = job.events or self.result(job, contender).count
        if not events:
            raise Unmeasured
        return self.added(job, contender) * (1 if self.cpu_clock else job.threads) / events

    def added_instructions(self, job: Job, contender: Contender) -> int:
        ours, bare = (self.result(job, each).instructions for each in (contender, BARE))
        if ours is None or bare is None:
            raise Unmeasured
        return ours - bare

    def error(self, measure: "Callable[[Figures], float]") -> float:
        """The standard error of any figure, by the bootstrap: from runs drawn again at random."""
        chance = random.Random(0)
        runs = [len(r.seconds) for case, r in self.results.items() if not case.contender.once]
        if min(filter(None, runs), default=0) < FEWEST_RUNS:
            raise Unmeasured

        def redrawn(result: Result, seed: float) -> Result:
            """One seed for all, so that runs that took turns stay together."""
            seconds, added = (
                random.Random(seed).choices(v, k=len(v)) for v in (result.seconds, result.added)
            )
            return replace(result, seconds=seconds, added=added)

        values = []
        for _ in range(RESAMPLINGS):
            seed = chance.random()
            with contextlib.suppress(Unmeasured):
                results = {case: redrawn(result, seed) for case, result in self.results.items()}
                values.append(measure(replace(self, results=results)))
        if len(values) < RESAMPLINGS / 2:
            raise Unmeasured
        return statistics.stdev(values)

    def faults(self) -> list[str]:
        """Failed runs, and counts that differ from the job's own or from the first peer's."""
        faults = []
        for (job, contender), result in self.results.items():
            where = f"{job.name} under {contender.name}"
            if result.failure:
                faults.append(f"{where} failed: {result.failure}")
            elif result.count is not None and (expected := self._expected_count(job)) is not None:
                slack = job.tolerance and job.tolerance * expected + SPARE_EVENTS
                if abs(result.count - expected) > slack:
                    faults.append(f"{where} counted {result.count:,}, not {expected:,}")
        return faults

    def _expected_count(self, job: Job) -> int | None:
        peers = [case for case in self.results if case.job == job and case.contender.peer]
        return job.events or next(filter(None, (self.results[case].count for case in peers)), None)
