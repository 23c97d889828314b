"""Prints the figures, as Markdown tables that also read well in a terminal."""

import contextlib
import os
import platform
import re
from pathlib import Path

from . import instructions
from .contenders import BARE
from .figures import Figures, Unmeasured
from .goals import Goal
from .runner import Case, Result


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    system = f"Linux {platform.release()}, {' '.join(platform.libc_ver())}"
    return f"{model[1] if model else 'unknown processor'}, {cores} cores, {system}"


def print_table(rows: list[list[str]], left_columns: int) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["-" * (w - 1) + ("-" if i < left_columns else ":") for i, w in enumerate(widths)]
    for row in [rows[0], rule, *rows[1:]]:
        cells = (
            cell.ljust(width) if index < left_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths))
        )
        print("|", " | ".join(cells), "|")
    print()


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if abs(seconds) >= 1 else f"{seconds * 1000:.1f} ms"


def size(amount: float) -> str:
    return f"{amount / 2**20:.1f} MiB" if abs(amount) >= 2**20 else f"{amount / 2**10:.0f} KiB"


CASE_COLUMNS = ["job", "contender", "time", "spread", "added", "error", "per event"]
CASE_COLUMNS += ["added memory", "file", "events", "added instructions", "each"]


def case_cells(figures: Figures, case: Case, result: Result) -> list[str]:
    job, contender = case
    cells = {"job": job.name, "contender": contender.name}
    cells["time"] = "not allowed" if result.unavailable else "failed"
    with contextlib.suppress(Unmeasured):
        cells["time"] = duration(figures.seconds(job, contender))
        if len(result.seconds) > 1:
            cells["spread"] = duration(max(result.seconds) - min(result.seconds))
        if contender != BARE and contender.reads is None:
            bare = figures.result(job, BARE)
            cells["added"] = duration(figures.added(job, contender))
            cells["error"] = duration(result.doubt) if len(result.added) > 1 else ""
            cells["added memory"] = size(result.typical_memory - bare.typical_memory)
            cells["file"] = size(result.file_bytes) if result.file_bytes else ""
            cells["events"] = "" if result.count is None else f"{result.count:,}"
            cells["per event"] = f"{figures.per_event(job, contender) * 1e9:,.1f} ns"
    with contextlib.suppress(Unmeasured):
        if contender != BARE:
            added, events = figures.added_instructions(job, contender), job.events or result.count
            cells["added instructions"] = f"{added:,}"
            cells["each"] = f"{added / events:,.0f}" if events else ""
    return [cells.get(column, "") for column in CASE_COLUMNS]


def goal_cells(figures: Figures, goal: Goal) -> list[str]:
    limits = ["" if limit is None else f"{limit:g}{goal.unit}" for limit in (goal.floor, goal.aim)]
    try:
        value = goal.measure(figures)
    except Unmeasured:
        return [goal.text, "", "", *limits, "not measured"]
    verdict = "floor met" if goal.reaches(value, goal.floor) else "MISSED"
    if goal.floor is None:
        verdict = ""
    error = ""
    with contextlib.suppress(Unmeasured):
        error = f"{figures.error(goal.measure):.2f}"
    if goal.reaches(value, goal.aim):
        verdict = "aim met"
    return [goal.text, f"{value:.2f}{goal.unit}", error, *limits, verdict]


def print_figures(figures: Figures, goals: list[Goal], repeats: int) -> None:
    clock = "user and system time" if figures.cpu_clock else "wall time"
    print(f"{hardware()}.\nThe median {clock} of {repeats} rounds; spread is worst less best.")
    print("Added time is against a bare run in the same turns; error is its standard error.")
    if any(result.instructions for result in figures.results.values()):
        print(instructions.method())
    print("Memory is the peak resident size of a run's largest process.\n")
    cases = [case_cells(figures, case, result) for case, result in figures.results.items()]
    used = [column for column in zip(CASE_COLUMNS, *cases) if any(column[1:])]
    print_table([list(row) for row in zip(*used)], left_columns=2)
    if goals:
        header = ["measure", "result", "error", "floor", "aim", "verdict"]
        print_table([header, *(goal_cells(figures, goal) for goal in goals)], left_columns=1)
