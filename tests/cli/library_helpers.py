"""What the tests of start-up, sampling and the API share."""

import pytest
from harness import LIBRARY, build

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


def about(expected):
    """A number of samples. A loaded machine can delay a CPU timer by a few ticks."""
    return pytest.approx(expected, rel=0.25)
