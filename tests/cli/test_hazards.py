"""Runs each program of tests/programs/hazards bare and under every engine, in 64 and 32 bits."""

import functools
import shlex
import tempfile

import pytest
from harness import record, run
from hazard import Findings, Hazard, split_errors

# The other two run the fast walk as users get it.
ENGINES_THAT_CHECK_STACKS = {"auto", "trap"}


def cases():
    for hazard in Hazard.every():
        for bits in hazard.sizes:
            for number, options in enumerate(hazard.options, 1):
                for engine in hazard.engines():
                    name = f"{hazard.name}-{bits}-{number}-{engine}"
                    yield pytest.param(hazard, bits, options, engine, id=name)


@functools.cache
def run_bare(hazard, bits):
    command = hazard.prepare(bits)
    with tempfile.TemporaryDirectory() as directory:
        return run(command, status=hazard.status, cwd=directory, timeout=60)


@pytest.mark.parametrize("hazard, bits, options, engine", cases())
def test_hazard(tmp_path, hazard, bits, options, engine):
    hazard.skip_unless_possible()
    bare = run_bare(hazard, bits)
    command = hazard.prepare(bits)
    options = [*shlex.split(options), f"--engine={engine}", "--quiet"]
    if engine in ENGINES_THAT_CHECK_STACKS:
        options.append("--check-stacks")

    profile = record(tmp_path, *options, *command, status=hazard.status, timeout=60)

    expected, errors = split_errors(profile.done.stderr)
    bare_expected, bare_errors = split_errors(bare.stderr)
    assert (profile.done.stdout, errors) == (bare.stdout, bare_errors)
    assert expected.keys() == bare_expected.keys()
    findings = Findings(profile)
    for function, reason in findings.refused.items():
        assert hazard.may_refuse(engine, function), f"{function}: {reason}"
    checked = findings.check(expected)
    for kind, most in hazard.most_lost.items():
        assert findings.loss(kind) <= most, kind
    assert findings.summary["complete"] == (hazard.status >= 0)
    findings.check_warnings(hazard)
    if not checked:
        pytest.skip(f"the program ran unharmed, but {engine} refused what it would count")
