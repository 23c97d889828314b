"""The cost of if=, key= and sum= against uftrace -A, and of percentiles against an older build."""

from dataclasses import replace

from . import contenders as by
from .contenders import OUTPUT, Contender, prefix
from .jobs import Job, compiled
from .older import older


def lookup(name: str, count: int, *more: int) -> Job:
    return Job(name, compiled("lookup", count, *more), events=count, tolerance=0, group="lookup")


MANY = lookup("lookup-10M", 10_000_000)
SOME = lookup("lookup-2M", 2_000_000)
FEW = lookup("lookup-1M", 1_000_000)
# A second argument puts the strings in the heap, where a read takes more checks.
IN_HEAP = lookup("lookup-heap", 1_000_000, 1)


def asking(words: str, *options: str) -> Contender:
    spec = f"--func=lookup {words}".strip()
    wrap = prefix(by.TRAPPROF, "-o", OUTPUT, spec, *options, "--")
    return replace(by.FUNC, name=" ".join(["trapprof", repr(spec), *options]), wrap=wrap)


def uftrace(option: str, what: str) -> Contender:
    words = ["-d", OUTPUT, "--no-libcall", "--no-event", "-P", "lookup", option, f"lookup@{what}"]
    name = f"uftrace record {option} lookup@{what}"
    return Contender(name, prefix("uftrace", "record", *words), by.count_uftrace, peer=True)


NUMBER_KEY = asking("key=arg1:i32")
STRING_KEY = asking("key=str(arg2)")
UFTRACE_NUMBER = uftrace("-A", "arg1/i32")
UFTRACE_STRING = uftrace("-A", "arg2/s")
# Ours, and what records as much under uftrace.
PAIRS = {
    "a number as key": (NUMBER_KEY, UFTRACE_NUMBER),
    "a string as key": (STRING_KEY, UFTRACE_STRING),
    "a condition on an argument": (asking("if=arg1:i32>=0"), UFTRACE_NUMBER),
    "a condition on the result": (asking("if=result:i32>0"), uftrace("-R", "retval/i32")),
}

PLAIN = asking("")
TIMED = asking("", "--time")
OLDER_PLAIN = older(PLAIN)
OLDER_TIMED = older(TIMED)
