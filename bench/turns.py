"""Runs several commands in short turns, so that each meets the same changes in the machine's speed.

A shared machine's speed drifts by a factor of two within seconds, so runs that follow each other
cannot be compared. Here only one process group runs at a time, with all the processors, and the
others are stopped. Each turn is in proportion to its command's length, so all end together.
"""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

# Every command has one turn in this time. Shorter turns would mostly refill the caches.
CYCLE_SECONDS = 0.2


@dataclass
class Turn:
    """One command's share of each cycle."""

    seconds: float
    group: int | None = None
    has_begun: threading.Event = field(default_factory=threading.Event)
    has_ended: threading.Event = field(default_factory=threading.Event)

    def send(self, number: signal.Signals) -> None:
        if self.group is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.group, number)

    @contextlib.contextmanager
    def of_group(self, group: int) -> Iterator[None]:
        """For the command's own thread, around the life of its process group."""
        self.group = group
        try:
            yield
        finally:
            self.group = None
            self.has_ended.set()

    def take(self) -> None:
        self.has_begun.set()
        self.send(signal.SIGCONT)
        if not self.has_ended.wait(self.seconds):
            self.send(signal.SIGSTOP)


def run_in_turns(tasks: Sequence[tuple[Callable[[Turn], object], float]]) -> None:
    """Each task comes with its expected seconds, and starts one command."""
    total = sum(seconds for _, seconds in tasks)
    turns = [Turn(CYCLE_SECONDS * seconds / total) for _, seconds in tasks]

    def run(task: Callable[[Turn], object], turn: Turn) -> None:
        turn.has_begun.wait()
        try:
            task(turn)
        finally:
            turn.has_ended.set()

    with ThreadPoolExecutor(len(tasks)) as pool:
        futures = [
            pool.submit(run, task, turn) for (task, _), turn in zip(tasks, turns, strict=True)
        ]
        try:
            while left := [turn for turn in turns if not turn.has_ended.is_set()]:
                for turn in left:
                    turn.take()
        finally:
            # After an interrupt, the threads wait for commands that are stopped.
            for turn in turns:
                turn.has_begun.set()
                turn.send(signal.SIGKILL)
        for future in futures:
            future.result()
