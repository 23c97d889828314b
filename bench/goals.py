"""The rows of the comparison: the cases that each needs, and the goals that they are held to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import geometric_mean

from . import contenders as by
from . import jobs as on
from . import python_heap
from . import questions
from . import speed
from .contenders import Contender
from .figures import Figures, Unmeasured
from .jobs import Job
from .runner import Case

Measure = Callable[[Figures], float]


@dataclass(frozen=True)
class Goal:
    text: str
    measure: Measure
    # "x less" is better when higher, every other unit when lower.
    unit: str
    floor: float | None
    aim: float | None = None

    def reaches(self, value: float, limit: float | None) -> bool:
        if limit is None:
            return False
        return value >= limit if self.unit == "x less" else value <= limit


@dataclass(frozen=True)
class Row:
    cases: list[Case]
    goals: list[Goal]


def cases(jobs: Iterable[Job], *contenders: Contender) -> list[Case]:
    return [Case(job, contender) for job in jobs for contender in (by.BARE, *contenders)]


def ratio(above: float, below: float) -> float:
    if above <= 0 or below <= 0:
        raise Unmeasured  # lost in the noise
    return above / below


def cost_ratio(above: Case, below: Case) -> Measure:
    return lambda figures: ratio(figures.per_event(*above), figures.per_event(*below))


def saving(job: Job, peer: Contender, ours: Contender) -> Measure:
    return lambda figures: ratio(figures.added(job, peer), figures.resolvable(job, ours))


def mean_of(measures: list[Measure]) -> Measure:
    return lambda figures: geometric_mean([measure(figures) for measure in measures])


def slowdown_percent(contender: Contender, base: Contender = by.BARE) -> Measure:
    def time_against_bare(figures: Figures, job: Job, each: Contender) -> float:
        added = 0 if each == by.BARE else figures.added(job, each)
        return 1 + added / figures.seconds(job, by.BARE)

    def measure(figures: Figures) -> float:
        ratios = [
            ratio(time_against_bare(figures, job, contender), time_against_bare(figures, job, base))
            for job in on.FOUR_WORKLOADS
        ]
        return 100 * (geometric_mean(ratios) - 1)

    return measure


def start_up_ms(job: Job, contender: Contender) -> Measure:
    return lambda figures: 1000 * figures.added(job, contender)


def growth(long: Job, short: Job) -> Measure:
    return lambda figures: ratio(
        figures.result(long, by.OBJECTS).file_bytes, figures.result(short, by.OBJECTS).file_bytes
    )


def objects_row() -> Row:
    jobs = [*on.FOUR_WORKLOADS, on.REDIS, on.CHURN]
    savings = {job.name: saving(job, by.HEAPTRACK_RAW, by.OBJECTS) for job in jobs}
    text = "time added by --objects against heaptrack --raw"
    goals = [Goal(f"{text}, geometric mean", mean_of(list(savings.values())), "x less", 6, 10)]
    goals += [Goal(f"the same on {name}", each, "x less", 3.5, 6) for name, each in savings.items()]
    gain = mean_of([saving(job, speed.OLDER_OBJECTS, by.OBJECTS) for job in jobs])
    goals.append(Goal("time added by --objects against the older build", gain, "x less", 1.5, 2.5))
    return Row(cases(jobs, by.OBJECTS, by.HEAPTRACK_RAW, speed.OLDER_OBJECTS), goals)


def short_row() -> Row:
    """For tuning: many short runs, so that a small gain shows within minutes."""
    jobs = speed.SHORT_JOBS
    rivals = {"heaptrack --raw": by.HEAPTRACK_RAW, "the older build": speed.OLDER_OBJECTS}
    goals = []
    for name, rival in rivals.items():
        measure = mean_of([saving(job, rival, by.OBJECTS) for job in jobs])
        goals.append(Goal(f"--objects on short jobs against {name}", measure, "x less", None))

    def instruction_saving(job: Job) -> Measure:
        return lambda figures: ratio(
            *(figures.added_instructions(job, each) for each in (speed.OLDER_OBJECTS, by.OBJECTS))
        )

    measure = mean_of([instruction_saving(job) for job in jobs if job.threads == 1])
    goals.append(Goal("the same in added instructions", measure, "x less", None))
    return Row(cases(jobs, by.OBJECTS, *rivals.values()), goals)


def threads_row() -> Row:
    measure = cost_ratio(Case(on.CHURN, by.OBJECTS), Case(on.CHURN_SINGLE, by.OBJECTS))
    goal = Goal("--objects per allocation, two threads against one", measure, "x", 1.5, 1.1)
    return Row(cases([on.CHURN, on.CHURN_SINGLE], by.OBJECTS), [goal])


def func_row() -> Row:
    def against_uftrace(text: str, ours: Contender, floor: float, aim: float) -> Goal:
        measure = cost_ratio(Case(on.CALL_SOME, by.UFTRACE_ONE), Case(on.CALL_MANY, ours))
        return Goal(f"{text} per call against uftrace record -P", measure, "x less", floor, aim)

    return Row(
        cases([on.CALL_MANY], by.FUNC, by.COUNT_ONLY) + cases([on.CALL_SOME], by.UFTRACE_ONE),
        [
            against_uftrace("--func", by.FUNC, 12, 20),
            against_uftrace("--func --no-stacks", by.COUNT_ONLY, 40, 60),
        ],
    )


def calls_row() -> Row:
    """The sort is the worst case: every path through its recursion is a new stack."""
    texts = {
        on.CALL_ALL: "--calls --time against uftrace record -P ., on a bare call",
        on.SORT: "the same on a recursive sort",
    }
    limits = {on.CALL_ALL: (4, 8), on.SORT: (3, 6)}
    goals = [
        Goal(text, saving(job, by.UFTRACE_ALL, by.TIMED_CALLS), "x less", *limits[job])
        for job, text in texts.items()
    ]

    def mebibytes(figures: Figures) -> float:
        return figures.result(on.SORT, by.TIMED_CALLS).file_bytes / 2**20

    goals.append(Goal("that sort's profile", mebibytes, " MiB", 4))
    return Row(cases(texts, by.TIMED_CALLS, by.UFTRACE_ALL), goals)


def questions_row() -> Row:
    many, some, few, in_heap = questions.MANY, questions.SOME, questions.FEW, questions.IN_HEAP
    chosen = cases([few], questions.NUMBER_KEY)
    goals = []
    for text, (ours, peer) in questions.PAIRS.items():
        chosen += cases([many], ours) + cases([some], peer)
        measure = cost_ratio(Case(some, peer), Case(many, ours))
        goals.append(Goal(f"{text}, per call, against uftrace", measure, "x less", 4))
    chosen += cases([in_heap], questions.STRING_KEY, questions.UFTRACE_STRING)
    measure = saving(in_heap, questions.UFTRACE_STRING, questions.STRING_KEY)
    goals.append(Goal("a string in the heap as key, against uftrace", measure, "x less", 4))
    for text, now, before, floor in [
        ("--time with percentiles", questions.TIMED, questions.OLDER_TIMED, 1.1),
        ("--func with no clause", questions.PLAIN, questions.OLDER_PLAIN, 1.0),
    ]:
        chosen += cases([many], now, before)
        measure = cost_ratio(Case(many, now), Case(many, before))
        goals.append(Goal(f"{text}, against the older build", measure, "x", floor))

    def size_ratio(figures: Figures) -> float:
        long, short = (figures.result(job, questions.NUMBER_KEY) for job in (many, few))
        return ratio(long.file_bytes, short.file_bytes)

    goals.append(Goal("a keyed profile's size, ten times longer", size_ratio, "x", 1.2))
    return Row(chosen, goals)


def sampling_row() -> Row:
    limits = {"--sample-bytes=512K": (by.SAMPLED, 7, 2), "--paused": (by.PAUSED, 3, 0)}
    goals = [
        Goal(f"{name} against a bare run, geometric mean", slowdown_percent(ours), "%", floor, aim)
        for name, (ours, floor, aim) in limits.items()
    ]
    return Row(cases(on.FOUR_WORKLOADS, by.SAMPLED, by.PAUSED), goals)


def jemalloc_row() -> Row:
    """jemalloc can sample only itself, so both profilers are held against a run on it."""
    rivals = {"--sample-bytes=512K": speed.SAMPLED_JEMALLOC, "prof:true": speed.JEMALLOC_PROFILER}
    goals = [
        Goal(f"{name} against jemalloc alone", slowdown_percent(each, speed.JEMALLOC), "%", None)
        for name, each in rivals.items()
    ]
    return Row(cases(on.FOUR_WORKLOADS, speed.JEMALLOC, *rivals.values()), goals)


def engines_row() -> Row:
    def against_int3(name: str, ours: Contender, floor: float, aim: float) -> Goal:
        measure = cost_ratio(Case(on.CALL_FEW, ours), Case(on.CALL_FEW, by.INT3))
        return Goal(f"{name} without stacks against a bare int3", measure, "x", floor, aim)

    return Row(
        cases([on.CALL_FEW], by.INT3, by.TRAP, by.LEAPFROG),
        [
            against_int3("trap", by.TRAP, 1.15, 1.05),
            against_int3("leapfrog", by.LEAPFROG, 2.4, 2.1),
        ],
    )


def startup_row() -> Row:
    small, large = start_up_ms(on.TRUE, by.PRELOADED), start_up_ms(on.CC1PLUS_EMPTY, by.CALLS)
    return Row(
        cases([on.TRUE], by.PRELOADED) + cases([on.CC1PLUS_EMPTY], by.CALLS),
        [
            Goal("start-up of --objects on true, by LD_PRELOAD", small, " ms", 2, 1),
            Goal("start-up of --calls on cc1plus", large, " ms", 300, 150),
        ],
    )


def size_row() -> Row:
    pairs = {on.LUA: on.LUA_TENTH, on.CHURN: on.CHURN_TENTH}
    goals = [
        Goal(f"the profile's size, {long.name} ten times longer", growth(long, short), "x", 1.2)
        for long, short in pairs.items()
    ]
    return Row(cases([*pairs, *pairs.values()], by.OBJECTS), goals)


def long_run_row() -> Row:
    def memory_growth(long: Job, short: Job) -> Measure:
        def added(figures: Figures, job: Job) -> float:
            bare = figures.result(job, by.BARE).typical_memory
            return figures.result(job, by.PRELOADED).typical_memory - bare

        return lambda figures: ratio(added(figures, long), added(figures, short))

    goals = []
    for long, short in on.SERVICES.items():
        text = f"{long.name} ten times longer"
        goals.append(Goal(f"the profile's size, {text}", growth(long, short), "x", 1.2))
        goals.append(Goal(f"added memory, {text}", memory_growth(long, short), "x", 1.2))
    return Row(cases([*on.SERVICES, *on.SERVICES.values()], by.OBJECTS, by.PRELOADED), goals)


def report_row() -> Row:
    """On a small unit: heaptrack_print needs heaptrack's interpreter, which fails on the large."""
    job = on.CC1PLUS_SMALL

    def measure(figures: Figures) -> float:
        return figures.seconds(job, by.HEAPTRACK_PRINT) / figures.seconds(job, by.TOP)

    goal = Goal("--top on cc1plus's profile against heaptrack_print", measure, "x less", 3, 10)
    return Row(cases([job], by.OBJECTS, by.HEAPTRACK, by.TOP, by.HEAPTRACK_PRINT), [goal])


def ruby_row() -> Row:
    measure = saving(on.RUBY, by.STACKPROF, by.RUBY_OBJECTS)
    goal = Goal("time added to Ruby by --objects against stackprof", measure, "x less", 2)
    return Row(cases([on.RUBY], by.RUBY_OBJECTS, by.STACKPROF), [goal])


def python_row() -> Row:
    job, ours = python_heap.JOB, python_heap.OURS
    floors = {python_heap.MEMRAY: 4, python_heap.TRACEMALLOC: 1}
    goals = [
        Goal(f"--runtime=python against {peer.name}", saving(job, peer, ours), "x less", floor)
        for peer, floor in floors.items()
    ]
    return Row(cases([job], ours, *floors), goals)


def others_row() -> Row:
    """Slower peers, shown for comparison. No goal is measured against them."""
    return Row(
        # Not on cc1plus or the churn, where heaptrack 1.4's interpreter takes all the memory.
        cases([on.LUA, on.SQLITE, on.PYTHON, on.REDIS], by.OBJECTS, by.HEAPTRACK)
        # These two would take minutes on each of the long jobs.
        + cases([on.LUA_TENTH], by.OBJECTS, by.GPERFTOOLS)
        + cases([on.CALL_FEW], by.FUNC, by.BPFTRACE),
        [],
    )


ROWS = {
    "objects": objects_row(),
    "short": short_row(),
    "threads": threads_row(),
    "func": func_row(),
    "calls": calls_row(),
    "questions": questions_row(),
    "sampling": sampling_row(),
    "jemalloc": jemalloc_row(),
    "engines": engines_row(),
    "startup": startup_row(),
    "size": size_row(),
    "long-runs": long_run_row(),
    "report": report_row(),
    "ruby": ruby_row(),
    "python": python_row(),
    "others": others_row(),
}
