"""--peek, --list, --sizes and --timeline."""

import os
import re

import pytest
from harness import PROGRAMS, REPORT, build, need, record, run
from shop import *  # the fixtures too

SOURCE = (PROGRAMS / "views/shop.c").read_text()
VIEWS = ["--peek=.", "--list=.", "--sizes", "--timeline"]


def words(text, pattern):
    """The lines that match, each as a list of words."""
    return [line.split() for line in text.splitlines() if re.search(pattern, line)]


def line_of(text):
    return str(SOURCE[: SOURCE.index(text)].count("\n") + 1)


def test_peek(shop):
    text = shop.report("--peek=^haggle$")
    edges = {(arrow, name): int(value) for value, _, arrow, name in words(text, r"%\s+(<-|->)")}
    assert edges == {
        ("<-", "serve"): 9,
        ("<-", "counter_offer"): 7,
        ("->", "counter_offer"): 8,
        ("->", "keep_receipt"): 5,
    }
    assert [row[:2] for row in words(text, r"%  haggle$")] == [["0", "9"]]


def test_peek_at_the_probed_function(shop):
    assert re.search(r"1004 .*<- +take_order\n +200 .*<- +audit\n", shop.report("--peek=^malloc$"))


@pytest.mark.parametrize("arguments", FILTERS + [["--metric=temporary"]], ids=" ".join)
def test_peek_and_list_have_our_figures(shop, arguments):
    expected = figures(shop, *arguments)
    # The loader has an inline function of this name, and --peek also counts the probed one.
    expected.pop("calloc", None)
    for view in ["--peek=.", "--list=."]:
        rows = re.findall(
            r"^ *([\d.]+) +(\d+) +[\d.]+%  (\S.*)$", shop.report(view, *arguments), re.M
        )
        shown = {name: (int(flat.replace(".", "0")), int(cum)) for flat, cum, name in rows}
        assert {name: shown[name] for name in expected} == expected


@pytest.mark.parametrize("view", ["--peek", "--list"])
def test_a_bad_expression(shop, view):
    assert "matches no function" in run([REPORT, f"{view}=absent", shop.path], status=2).stderr
    assert view in run([REPORT, f"{view}=[", shop.path], status=2).stderr


def test_list(shop):
    text = shop.report("--list=^(take_order|serve)$")
    assert words(text, "the order")[0][:4] == ["1004", "1004", line_of("the order"), "kept"]
    assert words(text, "each customer")[0][:3] == [".", "1000", line_of("each customer")]
    assert words(text, "void serve")[0][:2] == [".", "."]
    assert "changed" not in text


def test_list_of_a_difference(shop, busier_shop):
    text = busier_shop.report("--list=take_order|audit", f"--base={shop.path}")
    assert words(text, "the order")[0][0].lstrip("+") == "500"
    assert words(text, r"malloc\(24\)")[0][0] == "-200"


def record_copy(directory, content):
    source = directory / "copy.c"
    source.write_bytes(content)
    run([need("gcc"), "-O2", "-g", "-D_GNU_SOURCE", "-pthread", source, "-o", directory / "copy"])
    return source, record(directory, directory / "copy")


@pytest.mark.parametrize("ending", ["\r\n", "\r"], ids=["CRLF", "CR"])
def test_list_reads_files_as_people_save_them(tmp_path, ending):
    content = "\ufeff" + SOURCE.replace("the order", "the order \x1b[2J").rstrip().replace(
        "\n", ending
    )
    text = record_copy(tmp_path, content.encode())[1].report("--list=take_order")
    assert f"{line_of('the order')}      kept = malloc(100); /* the order \\x1b[2J */\n" in text


def test_list_of_a_changed_moved_or_missing_source(tmp_path):
    source, profile = record_copy(tmp_path, SOURCE.encode())
    figures_alone = f"1004 +1004 +{line_of('the order')} *\n"
    moved = tmp_path / "root" / source.relative_to("/")
    moved.parent.mkdir(parents=True)
    source.rename(moved)
    assert re.search("No such file.*\n *" + figures_alone, profile.report("--list=take_order"))
    assert "the order" in profile.report("--list=take_order", f"--sysroot={tmp_path / 'root'}")
    os.mkfifo(source)
    assert "not a regular file" in profile.report("--list=take_order")
    source.unlink()
    source.write_text("shorter\n")
    text = profile.report("--list=take_order")
    assert "has changed" in text and re.search(figures_alone, text)


def sizes(profile, *arguments):
    rows = words(profile.report("--sizes", *arguments), r"^ *\d\S*B ")
    return {row[0]: row[1:] for row in rows if row[1:3] not in (["0", "0B"], ["0B", "0"])}


def test_sizes(shop, busier_shop):
    counts = {
        name: row[1]
        for name, row in sizes(shop, "--ignore=allocate_stack|_dl_allocate_tls").items()
    }
    assert counts == {"17B-32B": "200", "65B-128B": "1004", "513B-1KiB": "300", "2KiB-4KiB": "5"}
    assert list(sizes(shop, "--thread=packer")) == ["513B-1KiB"]
    live = sizes(shop, "--metric=live")
    assert [name for name, row in live.items() if row[-1] == "#" * 40] == ["2KiB-4KiB"]
    changes = sizes(busier_shop, f"--base={shop.path}")
    assert {name: (int(row[1]), row[-1][0]) for name, row in changes.items()} == {
        "17B-32B": (-200, "-"),
        "65B-128B": (500, "#"),
    }


def test_timeline(tmp_path):
    feed = "for step in 1 2 3 4; do printf l; sleep 0.1; done | " + str(build("views/on_demand.c"))
    profile = record(tmp_path, need("sh"), "-c", feed)
    rows = words(profile.report("--timeline=50", "--process=on_demand"), r"^ +[\d.]+[mun]?s ")
    assert len(rows) == 50
    assert {row[4] for row in rows} <= {"0B", "1.00MiB", "2.00MiB", "3.00MiB", "4.00MiB"}
    bars = [len(row[5]) if len(row) > 5 else 0 for row in rows]
    assert bars == sorted(bars) and bars[0] < bars[-1] == 40
    assert re.fullmatch(r"4(\.0*)?MiB", rows[-1][4]) and rows[-1][3] != "0B"


def test_the_timeline_shows_a_brief_peak(shop):
    rows = words(shop.report("--timeline"), "#{40}")
    assert float(rows[0][4].removesuffix("KiB")) == pytest.approx(
        shop.json()["totals"]["peak"] / 1024, 0.01
    )


def test_a_timeline_against_itself_has_no_bars(shop):
    text = shop.report("--timeline", f"--base={shop.path}")
    assert "change" in text and "#" not in text


@pytest.mark.parametrize("option", ["--focus=main", "--metric=temporary", "--timeline=5000"])
def test_what_a_timeline_cannot_show_is_refused(shop, option):
    assert "--timeline" in run([REPORT, "--timeline", option, shop.path], status=2).stderr


@pytest.mark.parametrize("view", ["--sizes", "--timeline"])
def test_heap_views_need_a_heap(tmp_path, view):
    profile = record(tmp_path, "--func=audit", shop_program())
    assert "heap" in run([REPORT, view, profile.path], status=2).stderr


@pytest.mark.parametrize("view", VIEWS)
def test_hostile_names_fit_the_width(hostile_shop, view):
    text = hostile_shop.report(view, env={"COLUMNS": 80})
    assert text.replace("\n", "").isprintable()
    assert max(map(len, text.splitlines())) <= 80
