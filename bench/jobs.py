"""The programs that are profiled."""

import functools
import shlex
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"
REDIS_SOCKET = "redis.sock"


@dataclass(frozen=True)
class Job:
    name: str
    # Given a directory for programs that must be compiled first.
    command: Callable[[Path], list[str]]
    stdin: Path | None = None
    environment: tuple[tuple[str, str], ...] = ()
    # For a server: loads it and ends it, given its directory and its process.
    client: Callable[[Path, "subprocess.Popen[bytes]"], None] | None = None
    threads: int = 1
    # How many events there are, where the job itself knows.
    events: int | None = None
    # The share by which two runs' counts may differ.
    tolerance: float = 0.0005
    # Quick and unsteady jobs are repeated more often.
    repeat_factor: int = 1
    # Jobs that are compared with each other have a group, and take turns.
    group: str = ""


def installed(*words: str | Path) -> Callable[[Path], list[str]]:
    return lambda _: [str(word) for word in words]


def compiled(name: str, *arguments: int) -> Callable[[Path], list[str]]:
    def command(directory: Path) -> list[str]:
        program = directory / name
        if not program.exists():
            source = HERE / "programs" / f"{name}.c"
            subprocess.run(["gcc", "-O2", "-g", "-pthread", source, "-o", program], check=True)
        return [str(program), *map(str, arguments)]

    return command


@functools.cache
def cc1plus_command(source: Path) -> list[str]:
    """What `g++ -O1` would run, so that peers which follow no children see the compiler."""
    driver = ["g++", "-O1", "-S", "-x", "c++", str(source), "-o", "-", "-###"]
    plan = subprocess.run(driver, check=True, capture_output=True, text=True).stderr
    return shlex.split(next(line for line in plan.splitlines() if "/cc1plus " in line))


def load_redis(directory: Path, server: "subprocess.Popen[bytes]") -> None:
    while not (directory / REDIS_SOCKET).exists():
        if server.poll() is not None:
            return
        time.sleep(0.001)
    load = "-q -n 250000 -P 32 -c 4 -r 100000 -t set,get,lpush".split()
    for tool, *arguments in ["redis-benchmark", *load], ["redis-cli", "shutdown", "nosave"]:
        command = [tool, "-s", REDIS_SOCKET, *arguments]
        subprocess.run(command, cwd=directory, check=True, capture_output=True)


def churn(name: str, threads: int, count: int) -> Job:
    return Job(name, compiled("churn", threads, count), threads=threads, events=threads * count, group="churn")


def call(name: str, count: int) -> Job:
    return Job(name, compiled("call", count), events=count, tolerance=0, group="call")


LUA = Job("lua", installed("lua5.4", WORKLOADS / "tables.lua"), repeat_factor=2)
LUA_TENTH = Job("lua-tenth", installed("lua5.4", WORKLOADS / "tables.lua", "4"))
# It has the least added time for its length, and so the largest error.
SQLITE = Job(
    "sqlite", installed("sqlite3", ":memory:"), stdin=WORKLOADS / "rows.sql", repeat_factor=4
)
PYTHON = Job(
    "python",
    installed("/usr/bin/python3", WORKLOADS / "objects.py"),
    environment=(("PYTHONMALLOC", "malloc"), ("PYTHONHASHSEED", "0")),
)
CC1PLUS = Job("cc1plus", lambda _: cc1plus_command(WORKLOADS / "unit.cc"))
CC1PLUS_SMALL = Job("cc1plus-small", lambda _: cc1plus_command(WORKLOADS / "small_unit.cc"))
CC1PLUS_EMPTY = Job("cc1plus-empty", lambda _: cc1plus_command(Path("/dev/null")))
REDIS = Job(
    "redis",
    installed("redis-server", "--port", "0", "--unixsocket", REDIS_SOCKET, "--save", ""),
    client=load_redis,
    # Its keys are random, and its housekeeping follows the clock.
    tolerance=0.01,
)
CHURN = churn("churn", 2, 1_500_000)
CHURN_SINGLE = churn("churn-single", 1, 1_500_000)
CHURN_TENTH = churn("churn-tenth", 2, 150_000)
# Costs per call differ a thousandfold, so each contender gets about a second's worth.
CALL_MANY = call("call-100M", 100_000_000)
CALL_SOME = call("call-5M", 5_000_000)
CALL_FEW = call("call-500K", 500_000)
# With every function probed, main and its kin count too.
CALL_ALL = Job("call-all", compiled("call", 5_000_000))
SORT = Job("sort", compiled("sort", 100_000), repeat_factor=3)
RUBY = Job("ruby", installed("/usr/bin/ruby", str(WORKLOADS / "orders.rb")), tolerance=0.02)
TRUE = Job("true", installed("/bin/true"), repeat_factor=30)

FOUR_WORKLOADS = (LUA, SQLITE, PYTHON, CC1PLUS)


def service(name: str, kind: int, requests: int) -> Job:
    return Job(name, compiled("service", kind, requests))


# Each long run, with the one of a tenth its length.
SERVICES = {
    service(name, kind, 10 * requests): service(f"{name}-tenth", kind, requests)
    for kind, (name, requests) in enumerate(
        [("prefork", 1200), ("thread-per-connection", 1000), ("plugin-host", 500)]
    )
}
