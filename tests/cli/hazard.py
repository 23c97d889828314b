"""Reads a hazard's settings, builds it, and judges a profile by what the program expects.

tests/programs/hazards/hazard.h describes the settings and the expectations.
"""

import functools
import os
import re
import shlex
import signal
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from harness import ENGINES, PROGRAMS, build

HAZARDS = PROGRAMS / "hazards"
SETTINGS = set(
    "trapprof cflags bits needs library helper args status refusable warning may-warn may-lose".split()
)
# The fields of the report's "losses" that must be zero, and the warning that each brings.
LOSSES = {
    "dropped": r"they are under \[dropped\]",
    "cut_stacks": r"under \[cut\]",
    "broken_stacks": r"under \[unknown callers\]",
    "interrupted": r"under \[interrupted\]",
    "untimed": "counted but untimed",
}
REFUSAL = "refused, so (it is|they are) not counted"
DEFAULT_OPTIONS = ["--func=target*", "--func=target* --time"]
# Expected frames must not vanish into tail calls.
CFLAGS = [f"-I{HAZARDS}", "-fno-optimize-sibling-calls", "-Wall", "-Wno-unused", "-Werror"]


class Hazard:
    def __init__(self, name):
        (self.source,) = HAZARDS.glob(f"{name}.c*")
        self.name = name
        self.settings = defaultdict(list)
        comment = self.source.read_text().split("*/")[0]
        for key, value in re.findall(r"^ \* ([a-z-]+): (.*)$", comment, re.M):
            assert key in SETTINGS, f"{name}: unknown setting {key}"
            self.settings[key].append(value)
        self.most_lost = dict.fromkeys(LOSSES, 0)
        for kind, _, most in (word.partition("=") for word in self.words("may-lose")):
            assert kind in LOSSES, f"{name}: unknown loss {kind}"
            self.most_lost[kind] = float(most or "inf")
        self.options = self.settings["trapprof"] or DEFAULT_OPTIONS
        self.sizes = [int(bits) for bits in self.words("bits") or (64, 32)]
        (status,) = self.words("status") or ["0"]
        self.status = -signal.Signals[status] if status.startswith("SIG") else int(status)

    @classmethod
    def every(cls):
        sources = sorted(HAZARDS.glob("*/*.c*"))
        return [cls(f"{source.parent.name}/{source.stem}") for source in sources]

    def words(self, key, **files):
        return [word.format(**files) for line in self.settings[key] for word in shlex.split(line)]

    def skip_unless_possible(self):
        """No package can supply these, so they skip in CI too."""
        for what in self.words("needs"):
            if what == "root":
                if os.geteuid() != 0:
                    pytest.skip("only root can become another user")
            elif what not in Path("/proc/cpuinfo").read_text().split():
                pytest.skip(f"this processor has no {what}")

    @functools.cache
    def prepare(self, bits=64, build=build):
        """The command that runs it."""
        files, flags = {}, []
        for name, *more in map(shlex.split, self.settings["library"]):
            more += ["-DLIBRARY", "-shared", "-fPIC"]
            files[name] = build(self.source, *CFLAGS, *more, bits=bits, name=f"lib{name}.so")
            flags.append(f"-Wl,--enable-new-dtags,-rpath,{files[name].parent}")
        for name, *more in map(shlex.split, self.settings["helper"]):
            files[name] = build(self.source, *CFLAGS, *more, bits=bits, name=name)
        program = build(self.source, *CFLAGS, *flags, *self.words("cflags", **files), bits=bits)
        return [program, *self.words("args", **files)]

    def engines(self):
        """Where no jump may be refused, `auto` would only repeat the run under `jump`."""
        rules = self.settings["refusable"]
        return ENGINES + ["auto"] * any(fnmatchcase("jump", rule.split()[0]) for rule in rules)

    def may_refuse(self, engine, function):
        rules = (line.split() for line in self.settings["refusable"])
        return any(fnmatchcase(engine, which) and fnmatchcase(function, glob) for which, glob in rules)


def split_errors(stderr):
    """The expectations, as (kind, subject) -> [least, most], and the other lines."""
    expected, others = defaultdict(lambda: [0, 0]), []
    for line in stderr.splitlines():
        if match := re.fullmatch(r"expect (\w+) (-?\d+) (-?\d+) (.*)", line):
            bounds = expected[match[1], match[4]]
            bounds[0] += int(match[2])
            bounds[1] += int(match[3])
        else:
            others.append(line)
    return expected, others


class Findings:
    """What a profile holds, in the terms of the expectations: one method for each kind."""

    def __init__(self, profile):
        self.profile = profile
        self.summary = profile.json()
        self.refused = {p["function"]: p["refused"] for p in self.summary["probes"] if p["refused"]}

    @functools.cached_property
    def stacks(self):
        return {";".join(frames): count for frames, count in self.profile.folded().items()}

    def probes(self, glob):
        return [probe for probe in self.summary["probes"] if fnmatchcase(probe["function"], glob)]

    def calls(self, glob):
        return sum(probe["hits"] for probe in self.probes(glob))

    def timed(self, glob):
        return sum(0 < p["min_ns"] <= p["max_ns"] or p["total_ns"] > 0 for p in self.probes(glob))

    def stack(self, glob):
        whole = f";_start;*;{glob}" if glob.startswith("main;") else f"*;{glob}"
        return sum(count for stack, count in self.stacks.items() if fnmatchcase(f";{stack}", whole))

    def total(self, subject):
        field, *filters = subject.split()
        filters = [word if word.startswith("--") else f"--focus={word}" for word in filters]
        return (self.profile.json(*filters) if filters else self.summary)["totals"][field]

    def loss(self, kind):
        return self.summary["losses"][kind]

    def concerns_refused(self, kind, subject):
        if kind != "total":
            return any(fnmatchcase(function, subject.split(";")[-1]) for function in self.refused)
        roles = {probe["role"] for probe in self.summary["probes"] if probe["refused"]}
        return bool(roles - {"free"} if subject.split()[0] in ("count", "bytes") else roles)

    def warns(self, pattern):
        return any(re.search(pattern, warning) for warning in self.summary["warnings"])

    def check(self, expected):
        """Returns how many of the expectations could be checked: a refused probe counts nothing."""
        assert expected, "the program expects nothing"
        checkable = [key for key in expected if not self.concerns_refused(*key)]
        for kind, subject in checkable:
            least, most = expected[kind, subject]
            found = getattr(self, kind)(subject)
            assert least <= found <= most, (
                f"{kind} {subject}: {found}, not {least}..{most}\n"
                + "\n".join(f"{count} {stack}" for stack, count in self.stacks.items())[:3000]
            )
        return len(checkable)

    def check_walks_agree(self):
        assert not self.warns("--check-stacks")

    def check_warnings(self, hazard):
        for wanted in hazard.settings["warning"]:
            assert self.warns(wanted), self.summary["warnings"]
        allowed = hazard.settings["warning"] + hazard.settings["may-warn"]
        allowed += [LOSSES[kind] for kind, most in hazard.most_lost.items() if most]
        if self.refused:
            assert self.warns(REFUSAL), "the report must say that probes were refused"
            allowed += [REFUSAL, "no function was probed"]
        allowed += ["^incomplete run"] * (hazard.status < 0)
        for warning in self.summary["warnings"]:
            assert any(re.search(pattern, warning) for pattern in allowed), warning
