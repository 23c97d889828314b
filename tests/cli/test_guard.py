"""The SIGTRAP guard beside probes on the very functions that it diverts."""

import pytest
from harness import build, record, run


@pytest.mark.parametrize("bits", [64, 32])
@pytest.mark.parametrize("engine", ["auto", "trap", "leapfrog"])
def test_all_of_libc_is_probed_under_the_guard(tmp_path, engine, bits):
    program = build("guard/waiters.c", "-fexceptions", bits=bits)
    profile = record(tmp_path, "--func=*@libc", "--no-stacks", f"--engine={engine}", program)
    assert profile.done.stdout == run([program]).stdout == "4 cleaned up, SIGTRAP blocked: 1\n"
    probes = {probe["function"]: probe for probe in profile.json()["probes"]}
    for name, calls in {"syscall": 50, "sigsuspend": 1, "epoll_pwait": 1, "sigfillset": 1}.items():
        if engine == "leapfrog" and probes[name]["refused"]:
            assert "second breakpoint" in probes[name]["refused"]
        else:
            assert probes[name]["hits"] == calls, name
