"""Compares what a profile counted with what the programs of programs/patterns count themselves."""

from collections import Counter

from harness import need, run


def own_counts(done):
    """Sums the lines that tally.h prints."""
    counts = Counter()
    for line in done.stdout.splitlines():
        name, count = line.rsplit("\t", 1)
        counts[name] += int(count)
    return counts


def probes(profile):
    return profile.json()["probes"]


def hits(profile):
    """The hits of each function that was not refused."""
    counts = Counter()
    for probe in probes(profile):
        if probe["refused"] is None:
            counts[probe["function"]] += probe["hits"]
    return dict(counts)


def total_hits(profile):
    return sum(hits(profile).values())


def refusals(profile):
    return {probe["function"]: probe["refused"] for probe in probes(profile) if probe["refused"]}


def function_addresses(path):
    """The address of each function in the file's symbol table, according to nm."""
    lines = (line.split() for line in run([need("nm"), "--defined-only", path]).stdout.splitlines())
    return {name: int(address, 16) for address, kind, name in lines if kind in "tTW"}
