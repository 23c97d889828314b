"""--calls and --func on real programs, held against callgrind, and on stripped ones."""

import re
from bisect import bisect_right
from collections import Counter
from pathlib import Path

import pytest

from callgrind import arrivals_in
from harness import WORKLOADS, build, need, record, run
from tallies import function_addresses, hits, own_counts, probes, refusals, total_hits

SMALL_UNIT = "template <int N> int f() { return N + f<N - 1>(); }\n"
SMALL_UNIT += "template <> int f<0>() { return 0; }\nint g() { return f<20>(); }\n"


def unwound_functions(path):
    """The start and end of each FDE, according to readelf."""
    frames = run([need("readelf"), "--debug-dump=frames,no-follow-links", path]).stdout
    found = re.findall(r" FDE .*pc=(\w+)\.\.(\w+)", frames)
    return {int(start, 16): int(end, 16) for start, end in found}


def exported_addresses(path):
    lines = run([need("nm"), "--dynamic", "--defined-only", path]).stdout.splitlines()
    return {name.split("@")[0]: int(address, 16) for address, _, name in map(str.split, lines)}


def hits_by_address(profile, path):
    named = exported_addresses(path)
    return {
        named.get(name) or int(name.split("@")[0], 16): count
        for name, count in hits(profile).items()
    }


def entries_by_callgrind(path, command, directory, **options):
    """
    callgrind knows a tail call only by its target's symbol. In a stripped file it sees a jump, so
    the jumps to a function's start from outside it are added.
    """
    arrivals = arrivals_in(path, command, directory, **options)
    entries = {}
    for start, end in unwound_functions(path).items():
        jumps = arrivals.jumps[start].items()
        entries[start] = arrivals.calls[start]
        entries[start] += sum(count for source, count in jumps if not start <= source < end)
    return entries, arrivals


def differences(ours, theirs):
    return {hex(at): (count, theirs[at]) for at, count in ours.items() if count != theirs[at]}
