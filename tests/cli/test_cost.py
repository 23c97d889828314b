"""Guards the speed of the hit path by counting instructions, which no load on the machine moves."""

import re

import pytest

from harness import BUILD, build, record, run
from library_helpers import is_at_best


@pytest.mark.parametrize(
    ("option", "most"),
    [("--objects", 370), ("--no-stacks", 290), ("--sample-bytes=512K", 130), ("--paused", 12)],
)
def test_instructions_added_to_a_malloc_and_free_pair(tmp_path, option, most):
    if not re.search(r"^CFLAGS =.* -O[23]\b", (BUILD / "Makefile").read_text(), re.MULTILINE):
        pytest.skip("the library is not optimised")
    program = build("cost/steps.c")
    bare = int(run([program]).stdout)

    def added():
        profiled = int(record(tmp_path, "--engine=jump", option, program).done.stdout)
        assert profiled > bare
        return profiled - bare

    assert is_at_best(added, most)
