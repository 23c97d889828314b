"""What follows from the measurements: added time, cost per event, and whether counts agree."""

import statistics
from dataclasses import dataclass

from .contenders import Contender
from .jobs import Job
from .runner import Case, Result

# The C library and the profilers' own start-up make a few allocations and calls.
SPARE_EVENTS = 50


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
