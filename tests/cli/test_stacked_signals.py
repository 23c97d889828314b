"""A sample that arrives together with another signal goes to the code that was running."""

import pytest

from books import flat_figures
from harness import build, record


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("handler", [[], ["siginfo"]])
def test_a_handler_that_has_not_begun_gets_no_sample(tmp_path, bits, handler):
    program = build("counts/stacked_signals.c", bits=bits)
    samples = flat_figures(
        record(tmp_path, "--cpu", "--frequency=1000", program, *handler), "samples"
    )
    assert samples["spin"] > 0.8 * sum(samples.values())
