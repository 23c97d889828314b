"""Profiles of programs/views/shop.c, shared by the tests of the page, graphs and exports."""

import os

import pytest
from harness import build, need, record, run

KEEP_FRAMES = "-fno-optimize-sibling-calls"
# As the program's source gives them.
COUNTS = {"take_order": 1004, "pack_boxes": 300, "audit": 200, "keep_receipt": 5}
HEAP_METRICS = ["count", "bytes", "live", "peak", "temporary"]

FILTERS = [
    [],
    ["--focus=haggle"],
    ["--ignore=haggle"],
    ["--hide=take_order"],
    ["--show=serve|audit"],
    ["--probe=calloc"],
    ["--heap=malloc"],
    ["--thread=packer"],
    ["--process=shop"],
    ["--by=thread"],
    ["--by=probe"],
    ["--no-wrappers"],
]
SELECTIONS = FILTERS + [[f"--metric={metric}"] for metric in HEAP_METRICS[1:]]

HOSTILE = {
    "take_order": b"</script><script>window.broken++</script><img><!--",
    "audit": b"q\"uo'te\\N\\;&amp;{{data}}%s|(9) \\",
    "serve": b"esc\x1b[31m\x07\nnew\xff\xfe\xe6\xbc\xa2",
    "keep_receipt": b"long_" + b"x" * 100_000 + b"_end",
}


def shop_program():
    return build("views/shop.c", KEEP_FRAMES)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return record(tmp_path_factory.mktemp("shop"), shop_program())


@pytest.fixture(scope="module")
def busier_shop(tmp_path_factory):
    """500 more calls of take_order, and none of audit."""
    return record(tmp_path_factory.mktemp("busier"), shop_program(), "busier")


@pytest.fixture(scope="module")
def timed_shop(tmp_path_factory):
    directory = tmp_path_factory.mktemp("timed")
    return record(directory, "--calls", "--time", "--objects", shop_program())


@pytest.fixture(scope="module")
def hostile_shop(tmp_path_factory):
    """The functions have the names of HOSTILE, and the program's own is no better."""
    directory = tmp_path_factory.mktemp("hostile")
    program = directory / '<b>"sh&op\x1b[1m'
    renames = [f"--redefine-sym={old}={os.fsdecode(new)}" for old, new in HOSTILE.items()]
    run([need("objcopy"), "--strip-debug", *renames, shop_program(), program])
    return record(directory, program)


def label(function):
    place = f" {function['file']}:{function['line']}" if function.get("line") else ""
    return function["name"] + place


def figures(profile, *arguments):
    """Flat and cum by name, as --json gives them."""
    functions = profile.json(*arguments)["functions"]
    assert functions, "nothing to compare"
    return {label(f): (f["flat"], f["cum"]) for f in functions if f["flat"] or f["cum"]}


def metric_of(arguments):
    chosen = [word.split("=")[1] for word in arguments if word.startswith("--metric=")]
    return chosen[-1] if chosen else "count"


def export(profile, directory, view, *arguments):
    path = directory / f"out.{view}"
    profile.report(f"--{view}", "-o", path, *arguments)
    return path
