"""The call graph, as Graphviz reads it."""

import json
import re
from xml.etree import ElementTree

import pytest
from harness import REPORT, need, run
from shop import *  # the fixtures too

EVERYTHING = ["--nodefraction=0", "--edgefraction=0"]


class Graph:
    def __init__(self, profile, *arguments):
        done = run([need("dot"), "-Tdot_json"], input=profile.report("--dot", *arguments))
        assert done.stderr == ""
        read = json.loads(done.stdout)
        self.legend, *boxes = read["objects"]
        tips = [re.fullmatch(r"(.*): flat (-?\d+), cum (-?\d+)", box["tooltip"]) for box in boxes]
        names = {box["_gvid"]: tip[1] for box, tip in zip(boxes, tips)}
        self.boxes = {tip[1]: box for box, tip in zip(boxes, tips)}
        self.figures = {tip[1]: (int(tip[2]), int(tip[3])) for tip in tips}
        self.edges = {(names[e["tail"]], names[e["head"]]): e for e in read.get("edges", [])}

    def weight(self, caller, callee):
        return int(self.edges[caller, callee]["tooltip"])


@pytest.mark.parametrize("arguments", SELECTIONS + [["--lines"]], ids=" ".join)
def test_the_boxes_have_our_figures(shop, arguments):
    assert Graph(shop, *EVERYTHING, *arguments).figures == figures(shop, *arguments)


def test_an_edge_counts_once_in_a_stack(shop):
    graph = Graph(shop, *EVERYTHING)
    assert graph.weight("serve", "take_order") == 1000
    assert graph.weight("haggle", "counter_offer") == 8
    assert not any("style" in edge for edge in graph.edges.values())


def test_small_functions_and_edges_are_dropped_and_the_legend_says_so(shop):
    graph = Graph(shop)
    assert "keep_receipt" not in graph.boxes and "haggle" in graph.boxes
    assert re.search(r"Functions dropped .*: [1-9]", graph.legend["label"])
    graph = Graph(shop, "--nodefraction=0", "--edgefraction=0.1")
    assert ("main", "audit") in graph.edges and ("serve", "haggle") not in graph.edges
    assert re.search(r"Edges dropped .*: [1-9]", graph.legend["label"])


def test_a_dotted_edge_crosses_functions_left_out(shop):
    graph = Graph(shop, "--nodecount=2", "--focus=take_order", "--show=^(main|serve|take_order)$")
    assert set(graph.boxes) == {"main", "take_order"}
    assert graph.edges["main", "take_order"]["style"] == "dotted"
    assert graph.weight("main", "take_order") == 1004


def test_a_difference_is_red_and_blue(shop, busier_shop):
    graph = Graph(busier_shop, f"--base={shop.path}")
    assert graph.figures == figures(busier_shop, f"--base={shop.path}")
    red, _, blue = bytes.fromhex(graph.boxes["take_order"]["color"][1:])
    assert red > blue
    red, _, blue = bytes.fromhex(graph.boxes["audit"]["color"][1:])
    assert blue > red


@pytest.mark.parametrize("view, magic", [("pdf", b"%PDF"), ("png", b"\x89PNG"), ("gif", b"GIF8")])
def test_pictures(shop, tmp_path, view, magic):
    need("dot")
    assert export(shop, tmp_path, view).read_bytes().startswith(magic)


def test_hostile_names_stay_text_in_the_svg(hostile_shop):
    need("dot")
    svg = ElementTree.fromstring(hostile_shop.report("--svg", *EVERYTHING))
    texts = [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert HOSTILE["take_order"].decode() in texts and HOSTILE["audit"].decode() in texts
    assert any(re.fullmatch(r"long_x+\.\.\.x+_end", text) for text in texts)
    assert not [part for part in svg.iter() if part.tag.endswith(("script", "img"))]


def test_a_missing_dot_names_its_package_and_spares_the_old_file(shop, tmp_path):
    old = tmp_path / "graph.svg"
    old.write_text("old")
    done = run([REPORT, "--svg", "-o", old, shop.path], env={"PATH": tmp_path}, status=2)
    assert "graphviz" in done.stderr and old.read_text() == "old"


def test_a_failing_dot_is_an_error(shop, tmp_path):
    (tmp_path / "dot").symlink_to(need("false"))
    assert (
        "dot failed" in run([REPORT, "--svg", shop.path], env={"PATH": tmp_path}, status=2).stderr
    )
