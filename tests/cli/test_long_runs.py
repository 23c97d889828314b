"""Costs follow distinct stacks, live blocks and what runs at once, not the length of the run."""

import resource
import struct
from collections import Counter
from typing import NamedTuple

import pytest

from harness import LIBRARY, build, record, run
from library_helpers import is_at_best
from profile_chunks import INDEX_CHUNK, LATENCIES_CHUNK, chunks

pytestmark = pytest.mark.parametrize("bits", [64, 32])
KIB_PER_MIB = 1024


class Repeated(NamedTuple):
    allocations: int
    leaked_bytes: int
    resident: int
    mappings: int


class Footprint(NamedTuple):
    blocks: int
    address_space: int
    resident: int
    mappings: int


def figures(kind, done):
    return kind(*map(int, done.stdout.split()))


def repeat(directory, bits, kind, rounds, *options):
    """With --exec, so that no history is polled: its size is bounded, but depends on timing."""
    program = build("growth/repeats.c", bits=bits)
    plugin = build("growth/plugin.c", "-shared", "-fPIC", bits=bits, name="plugin.so")
    profile = record(
        directory, "-q", "--exec", *options, program, kind, rounds, plugin, name=f"{rounds}.tprof"
    )
    return profile, figures(Repeated, profile.done)


def total(profile, function, *arguments):
    return sum(value for stack, value in profile.folded(*arguments).items() if function in stack)


@pytest.mark.parametrize("kind", ["forks", "execs", "kills", "threads", "reloads"])
def test_a_longer_run_has_exact_counts_in_no_more_room(tmp_path, bits, kind):
    short, before = repeat(tmp_path, bits, kind, 300, "--objects")
    long, after = repeat(tmp_path, bits, kind, 900, "--objects")
    assert total(long, "allocate", "--metric=count") == after.allocations
    assert total(long, "leak", "--metric=live") == after.leaked_bytes
    assert total(long, "allocate", "--metric=live") == 0
    assert long.path.stat().st_size <= 1.05 * short.path.stat().st_size
    assert after.resident <= before.resident + KIB_PER_MIB // 2
    assert after.mappings <= before.mappings + 2 or is_at_best(
        lambda: repeat(tmp_path, bits, kind, 901, "--objects")[1].mappings, before.mappings + 2
    )
    summary = long.json()
    assert summary["complete"] == (kind != "kills")
    assert "not profiled" not in str(summary)


def histogram_rows(profile):
    """Each row as (thread, node, probe, first bucket), and the size of all else in the file."""
    data = profile.path.read_bytes()
    rows, rest = [], len(data)
    for chunk in chunks(data):
        if chunk.type == LATENCIES_CHUNK:
            rows += [(chunk.thread, *row) for row in struct.iter_unpack("<IIQ64x", chunk.items)]
        # A merged process enters each new row in the index.
        if chunk.type in (LATENCIES_CHUNK, INDEX_CHUNK):
            rest -= chunk.size
    return rows, rest


@pytest.mark.parametrize("kind", ["forks", "threads", "reloads"])
def test_timed_calls_take_no_more_room_either(tmp_path, bits, kind):
    options = ["--func=allocate", "--time", *["--func=plugin_run"] * (kind == "reloads")]
    short, _ = repeat(tmp_path, bits, kind, 300, *options)
    long, after = repeat(tmp_path, bits, kind, 900, *options)
    assert total(long, "allocate", "--metric=count") == after.allocations
    # A longer run meets more of the rare durations, and so more rows of the same histograms.
    (few_rows, short_rest), (rows, long_rest) = histogram_rows(short), histogram_rows(long)
    assert long_rest <= 1.05 * short_rest
    assert len({row[:-1] for row in rows}) <= 1.05 * len({row[:-1] for row in few_rows})
    assert len(set(rows)) == len(rows) > 0


def test_ended_threads_merge_by_name(tmp_path, bits):
    profile, made = repeat(tmp_path, bits, "threads", 600, "--func=allocate")
    by_thread = Counter()
    for stack, value in profile.folded("--by=thread").items():
        by_thread[stack[0]] += value
    assert {"[ended threads odd-*]", "[ended threads even-*]"} <= set(by_thread)
    assert len(by_thread) < 300
    assert total(profile, "allocate", "--thread=odd-*") == made.allocations // 2


def test_ended_processes_merge_by_name(tmp_path, bits):
    profile, made = repeat(tmp_path, bits, "forks", 400, "--func=allocate")
    groups = {stack[0] for stack in profile.folded("--by=process")}
    assert "[ended processes repeats]" in groups
    assert 250 < len(groups) < 300
    assert total(profile, "allocate", "--process=repeats") == made.allocations


def test_starting_and_stopping_leaks_nothing(tmp_path, bits):
    def after(rounds):
        command = [build("growth/repeats.c", bits=bits), "sessions", rounds]
        return figures(Repeated, run(command, env={"LD_PRELOAD": LIBRARY[bits]}, cwd=tmp_path))

    few = after(20)
    assert after(200).resident <= few.resident + KIB_PER_MIB // 2
    assert is_at_best(lambda: after(200).mappings, few.mappings + 4)


def steps(directory, bits, *arguments):
    program = build("growth/stepped.c", bits=bits)
    options = ["-q", "--engine=jump", "--func=target", "--time"]
    return int(record(directory, *options, program, *arguments).done.stdout)


def test_a_hit_in_a_handler_costs_at_most_three_plain_ones(tmp_path, bits):
    assert is_at_best(lambda: steps(tmp_path, bits, "handler"), 3 * steps(tmp_path, bits, "plain"))


def test_a_thread_is_as_fast_after_a_longjmp(tmp_path, bits):
    plain = steps(tmp_path, bits, "plain")
    assert is_at_best(lambda: steps(tmp_path, bits, "longjmp"), 1.1 * plain)


def test_a_fibers_call_costs_the_same_among_many(tmp_path, bits):
    few = steps(tmp_path, bits, "fibers", 100)
    assert is_at_best(lambda: steps(tmp_path, bits, "fibers", 2000), 1.2 * few)


def footprints(directory, bits, count, size, **options):
    command = [build("growth/footprint.c", bits=bits), count, size]
    profile = record(directory, "-q", "--objects", *command, **options)
    return profile, figures(Footprint, run(command, **options)), figures(Footprint, profile.done)


def test_a_small_program_stays_within_the_usual_limit_for_mlockall(tmp_path, bits):
    _, _, profiled = footprints(tmp_path, bits, 10, 100)
    assert profiled.address_space < 8 * KIB_PER_MIB


def test_a_sparse_heap_takes_little_more_memory(tmp_path, bits):
    _, bare, profiled = footprints(tmp_path, bits, 20000, 4000)
    assert profiled.resident <= 1.2 * bare.resident + 8 * KIB_PER_MIB


def test_a_dense_heap_takes_at_most_16_bytes_a_block(tmp_path, bits):
    _, bare, profiled = footprints(tmp_path, bits, 2**21, 24)
    assert profiled.resident <= bare.resident + 16 * 2**21 // 1024 + 8 * KIB_PER_MIB


def test_large_blocks_take_no_address_space_or_mappings(tmp_path, bits):
    _, _, few = footprints(tmp_path, bits, 1, 2**20)
    _, bare, many = footprints(tmp_path, bits, 1000, 2**20)
    assert many.address_space <= bare.address_space + 12 * KIB_PER_MIB
    assert many.mappings <= few.mappings + 16


def test_under_ulimit_v_the_program_keeps_its_room_and_counts_stay_exact(tmp_path, bits):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    profile, bare, profiled = footprints(tmp_path, bits, 10**8, 56, preexec_fn=limit)
    assert profiled.blocks >= 0.88 * bare.blocks
    assert sum(profile.folded("--metric=count", "--ignore=fopen").values()) == profiled.blocks
    assert "could not be tracked" in profile.report("--json", preexec_fn=limit)
