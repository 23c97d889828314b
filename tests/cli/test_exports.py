"""Each export is read by its real reader, which must find the figures of --json."""

import html
import json
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import REPORT, ROOT, build, missing, need, record, run
from shop import *  # the fixtures too

SCHEMA = ROOT / "src/tools/report/export/page/fetched/speedscope-schema.json"


@pytest.fixture(scope="module")
def pprof():
    """The program behind `go tool pprof`."""
    tool = run([need("go"), "tool", "-n", "pprof"]).stdout.strip()
    return lambda *arguments, **options: run([tool, *arguments], **options)


def pprof_figures(pprof, *arguments):
    text = pprof("-text", "-nodefraction=0", "-nodecount=0", *arguments).stdout
    rows = re.findall(r"^ *(-?\d+)(?:B|ns)? +\S+% +\S+% +(-?\d+)(?:B|ns)? +\S+%  (.*)$", text, re.M)
    return {name: (int(flat), int(cum)) for flat, cum, name in rows if (flat, cum) != ("0", "0")}


def pprof_unit(metric):
    return {
        "bytes": ["-unit=B"],
        "live": ["-unit=B"],
        "peak": ["-unit=B"],
        "time": ["-unit=ns"],
    }.get(metric, [])


def annotate(path, event, inclusive):
    command = [need("callgrind_annotate"), "--auto=no", "--threshold=100", "--show-percs=no"]
    command += [f"--inclusive={inclusive}", f"--show={event}", f"--sort={event}", path]
    done = run(command, cwd=path.parent)
    assert done.stderr == ""
    rows = re.findall(r"^ *([\d,]+) +[^:\n]*:(.*?) \[(?:/[^\n]*|\?\?\?)\]$", done.stdout, re.M)
    return {name: int(cost.replace(",", "")) for cost, name in rows if name != "[all]"}


def callgrind_figures(path, event):
    flat, cum = annotate(path, event, "no"), annotate(path, event, "yes")
    return {name: (flat.get(name, 0), cost) for name, cost in cum.items() if cost}


def speedscope_stacks(path):
    """One Counter of stacks for each profile in the file."""
    try:
        import jsonschema
    except ImportError:
        missing("python3-jsonschema")
    document = json.loads(path.read_text())
    jsonschema.validate(document, json.loads(SCHEMA.read_text()))
    names = [frame["name"] for frame in document["shared"]["frames"]]
    found = []
    for profile in document["profiles"]:
        # The viewer wants these, though the schema does not.
        assert len(profile["samples"]) == len(profile["weights"])
        assert all(weight > 0 for weight in profile["weights"])
        assert profile["endValue"] == sum(profile["weights"])
        found.append(Counter())
        for sample, weight in zip(profile["samples"], profile["weights"]):
            found[-1][tuple(names[index] for index in sample)] += weight
    return found


def test_the_figures_are_the_programs_own(shop):
    assert {name: figures(shop)[name][0] for name in COUNTS} == COUNTS


@pytest.mark.parametrize("arguments", SELECTIONS, ids=" ".join)
def test_pprof(shop, pprof, tmp_path, arguments):
    path = export(shop, tmp_path, "pprof", *arguments)
    assert pprof_figures(pprof, *pprof_unit(metric_of(arguments)), path) == figures(
        shop, *arguments
    )


@pytest.mark.parametrize("arguments", SELECTIONS, ids=" ".join)
def test_callgrind(shop, tmp_path, arguments):
    path = export(shop, tmp_path, "callgrind", *arguments)
    assert callgrind_figures(path, metric_of(arguments)) == figures(shop, *arguments)


@pytest.mark.parametrize("arguments", SELECTIONS + [["--lines"]], ids=" ".join)
def test_speedscope(shop, tmp_path, arguments):
    [stacks] = speedscope_stacks(export(shop, tmp_path, "speedscope", *arguments))
    assert stacks == shop.folded(*arguments)
    assert sum(stacks.values()) == shop.json(*arguments)["totals"][metric_of(arguments)]


@pytest.mark.parametrize("metric", ["count", "time"])
def test_calls_and_times(timed_shop, pprof, tmp_path, metric):
    option = f"--metric={metric}"
    expected = figures(timed_shop, option)
    assert (
        pprof_figures(pprof, *pprof_unit(metric), export(timed_shop, tmp_path, "pprof", option))
        == expected
    )
    assert callgrind_figures(export(timed_shop, tmp_path, "callgrind", option), metric) == expected
    assert speedscope_stacks(export(timed_shop, tmp_path, "speedscope", option)) == [
        timed_shop.folded(option)
    ]


def test_timer_samples(pprof, tmp_path):
    profile = record(tmp_path, "--wall", need("sleep"), "0.3")
    expected = figures(profile)
    assert pprof_figures(pprof, export(profile, tmp_path, "pprof")) == expected
    assert callgrind_figures(export(profile, tmp_path, "callgrind"), "samples") == expected


def test_a_difference(shop, busier_shop, pprof, tmp_path):
    base = f"--base={shop.path}"
    expected = figures(busier_shop, base)
    assert (expected["take_order"], expected["audit"]) == ((500, 500), (-200, -200))
    assert pprof_figures(pprof, export(busier_shop, tmp_path, "pprof", base)) == expected

    path = export(busier_shop, tmp_path, "callgrind", base)
    assert callgrind_figures(path, "count") == figures(busier_shop)
    assert callgrind_figures(path, "base_count") == figures(shop)

    more, less = speedscope_stacks(export(busier_shop, tmp_path, "speedscope", base))
    assert [(stack[-2], weight) for stack, weight in more.items()] == [("take_order", 500)]
    assert [(stack[-2], weight) for stack, weight in less.items()] == [("audit", 200)]


def test_hostile_names(hostile_shop, pprof, tmp_path):
    expected = figures(hostile_shop)
    assert expected[HOSTILE["take_order"].decode()][0] == COUNTS["take_order"]
    assert pprof_figures(pprof, export(hostile_shop, tmp_path, "pprof")) == expected
    assert callgrind_figures(export(hostile_shop, tmp_path, "callgrind"), "count") == expected
    [stacks] = speedscope_stacks(export(hostile_shop, tmp_path, "speedscope"))
    assert {name for stack in stacks for name in stack} >= set(expected)


def test_pprof_has_every_metric_lines_and_the_probe(shop, pprof, tmp_path):
    path = export(shop, tmp_path, "pprof")
    assert pprof_figures(pprof, "-inuse_space", "-unit=B", path) == figures(shop, "--metric=live")
    assert pprof_figures(pprof, "-tagfocus=probe=calloc", path) == figures(shop, "--probe=calloc")
    assert re.search(
        r"1004 +1004 +\d+:\s+kept = malloc\(100\)", pprof("-list=take_order", path).stdout
    )


def test_callgrind_annotates_the_source(shop, tmp_path):
    done = run(
        [need("callgrind_annotate"), "--show=count", export(shop, tmp_path, "callgrind")],
        cwd=tmp_path,
    )
    assert re.search(r"^1,004 .*kept = malloc\(100\)", done.stdout, re.M)


def test_pprof_merges_hosts_as_the_docs_show(shop, busier_shop, timed_shop, pprof, tmp_path):
    paths = [tmp_path / f"{host}.pb.gz" for host in "abc"]
    for profile, path in zip([shop, busier_shop, timed_shop], paths):
        profile.report("--pprof", "-o", path)
    fleet = tmp_path / "fleet.pb.gz"
    pprof("-proto", f"-output={fleet}", *paths[:2])
    assert pprof_figures(pprof, fleet) == figures(shop, busier_shop.path)
    assert pprof_figures(pprof, f"-diff_base={paths[0]}", paths[1])["take_order"] == (500, 500)
    refusal = pprof("-text", paths[0], paths[2], status=None)
    assert refusal.returncode != 0 and re.search("incompatible|sample type", refusal.stderr)


def test_pprof_of_many_stacks(pprof, tmp_path):
    profile = record(tmp_path, build("views/many_stacks.c", KEEP_FRAMES))
    assert pprof_figures(pprof, export(profile, tmp_path, "pprof"))["leaf"] == (2**15, 2**15)


@pytest.mark.parametrize("view", ["pprof", "callgrind", "speedscope", "html", "dot", "svg"])
def test_a_failed_write_is_an_error(shop, view):
    done = run([REPORT, f"--{view}", "-o", "/dev/full", shop.path], status=2)
    assert "No space left" in done.stderr


@pytest.mark.parametrize("arguments", [[], ["--metric=bytes"], ["--by=thread"]], ids=" ".join)
def test_flamegraph_reads_folded_stacks(shop, hostile_shop, arguments):
    script = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    if not script.exists():
        missing("libdevel-nytprof-perl")
    for profile, name in [(shop, "take_order"), (hostile_shop, HOSTILE["take_order"].decode())]:
        done = run(
            [need("perl"), script, "--minwidth=0"], input=profile.report("--folded", *arguments)
        )
        assert done.stderr == ""
        boxes = Counter()
        for title, value in re.findall(r"<title>(.*) \(([\d,]+) samples", done.stdout):
            boxes[html.unescape(title)] += int(value.replace(",", ""))
        assert boxes["all"] == profile.json(*arguments)["totals"][metric_of(arguments)]
        shown = name.replace("<", "(").replace(">", ")")  # its own way with angle brackets
        assert boxes[shown] == figures(profile, *arguments)[name][1]
