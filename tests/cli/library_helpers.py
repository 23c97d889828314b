"""What the tests of start-up, sampling and the API share."""

import re
import time

import pytest
from harness import LIBRARY, build

CLOCK_MONOTONIC_COARSE = 6
both_sizes = pytest.mark.parametrize("bits", [64, 32])


def preloaded(bits, **variables):
    return {"LD_PRELOAD": LIBRARY[bits], **variables}


def build_linked(source, bits, *flags):
    """Builds a program that links to the library."""
    place = LIBRARY[bits].parent
    return build(source, *flags, f"-L{place}", f"-Wl,-rpath,{place}", "-ltrapprof", bits=bits)


def hits(profile, function="mark"):
    return sum(probe["hits"] for probe in profile.json()["probes"] if probe["function"] == function)


def samples_in(profile, function, *arguments):
    stacks = profile.folded("--metric=samples", *arguments)
    return sum(value for stack, value in stacks.items() if function in stack)


def warnings(profile):
    return "\n".join(profile.json()["warnings"])


def is_at_best(measure, bound):
    """The random addresses of a run decide which mappings merge, and which cache entries collide."""
    return any(measure() <= bound for _ in range(12))


def about(milliseconds, frequency=1000):
    """The samples of so much time. A CPU timer fires only at a tick, so each end may be off."""
    tick = time.clock_getres(CLOCK_MONOTONIC_COARSE)
    return pytest.approx(milliseconds * frequency / 1000, abs=3 * tick * frequency)


def spent(done, function):
    """The CPU time of each burn_ms in the function, in milliseconds by the program's own clock."""
    return [int(length) for length in re.findall(rf"(?m)^spent {function} (\d+)$", done.stderr)]


def check_samples(profile, function, frequency=1000):
    (milliseconds,) = spent(profile.done, function)
    assert samples_in(profile, function) == about(milliseconds, frequency)
