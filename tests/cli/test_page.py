"""The figures of the --html page, read in Chromium, against those of the command line."""

# ruff: noqa: F401, F811 (fixtures)
import os
import re
import shutil

import pytest

from browser import browsers, page, service
from harness import PROGRAMS, build, need, record
from shop import (
    COUNTS,
    HEAP_METRICS,
    HOSTILE,
    KEEP_FRAMES,
    busier_shop,
    figures,
    hostile_shop,
    shop,
    shop_program,
    timed_shop,
)

HEAP = "--heap=malloc"


def as_printed(text):
    """A figure of the page, as the command line writes it."""
    return text.replace(" ", "").replace(",", "").replace("µ", "u")


def table(page):
    rows = page.rows("functions")
    return {row["name"]: (row["flat"], row["cum"]) for row in rows if row["flat"] or row["cum"]}


def check_table(page, profile, *arguments):
    """An allocator or a wrapper has the cum of all its stacks, which --top leaves to its caller."""
    shown, expected = table(page), figures(profile, *arguments)
    inner = (shown.keys() - expected.keys()) | (shown.keys() & {"malloc", "calloc"})
    stacks = profile.folded(*arguments) if inner else {}
    for name in inner:
        cum = sum(value for stack, value in stacks.items() if name in stack)
        expected[name] = (expected.get(name, [0])[0], cum)
    assert shown == expected, arguments


def total(profile, *arguments):
    report = profile.json(*arguments)
    return report["totals"][report["metric"]]


def line_of(text):
    lines = (PROGRAMS / "views/shop.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def test_it_opens_on_findings_that_lead_to_the_line(page, shop):
    page.open(shop)
    assert page.text("#command").endswith("/shop")
    assert "complete · nothing missed" in page.text("#facts")
    totals = shop.json()["totals"]
    for metric in HEAP_METRICS:
        headline, *lines = page.values(f"[data-finding={metric}]")
        flats = [row["flat"] for row in shop.json(f"--metric={metric}", "--lines")["functions"]]
        assert (headline, lines) == (totals[metric], [flat for flat in flats if flat][:3])
    leak = f"keep_receipt shop.c:{line_of('malloc(3000)')} kept = malloc(3000);"
    assert leak in page.text("[data-finding=live]")

    page.find("[data-finding=live] a.function").click()
    assert page.text(".source .heaviest").endswith("kept = malloc(3000);")
    assert page.values("#picked-flat") == [15000]
    page.find("#tab-summary").click()
    page.find("[data-finding=peak] a").click()
    check_table(page, shop, "--metric=peak")
    licences = page.each("#licences")[0]
    assert "Jason Miller" in licences and "Apache License" in licences


def test_every_warning_and_caveat_is_shown(page, tmp_path):
    profile = record(tmp_path, "--depth=2", "--every=7", shop_program())
    (tmp_path / "known").write_text("leak:keep_receipt\n")
    hiding = f"--suppressions={tmp_path / 'known'}"
    shown = page.open(profile, hiding).text("main")
    heading = profile.report("--top", hiding).split("\n\n")[0].splitlines()
    caveats = [line for line in heading if not re.match("Profile|Heap|Showing|Filters", line)]
    assert len(caveats) >= 3
    for caveat in caveats:
        assert caveat.removeprefix("Warning: ") in shown
    assert "nothing missed" not in page.text("#facts")
    assert "estimates" in page.show(view="flame").text("#caveats")
    assert page.each("#functions data")[0].startswith("~")


def test_functions_under_every_metric_and_thread(page, shop):
    page.open(shop, view="flame")
    assert list(table(page))[:3] == ["take_order", "pack_boxes", "audit"]
    assert page.rows("functions")[0]["place"] == f"shop.c:{line_of('the order')}"
    for metric in HEAP_METRICS:
        check_table(page.show(view="flame", metric=metric), shop, f"--metric={metric}")
    page.show(view="flame").choose("metric", "Bytes allocated")
    page.choose("thread", "packer")
    check_table(page, shop, "--metric=bytes", "--thread=packer")
    printed = shop.report("--metric=bytes", "--thread=packer").split(" name\n")[1].split()
    cells = [as_printed(cell) for cell in page.each("#functions tbody tr:first-child td")]
    assert cells[:4] == [printed[0], printed[1], printed[3], printed[4]]


def test_figures_are_rounded_as_on_the_command_line(page, tmp_path):
    """1,152 and 1,408 bytes are exact halves; 1,048,064 is the first figure in MiB."""
    sizes = [0, 1023, 1152, 1408, 10234, 10235, 102349, 1048063, 1048064]
    profile = record(tmp_path, build("views/given_sizes.c"), *sizes)
    printed = re.findall(r"#\d+ +(\S+)", profile.report("--stacks", "--metric=bytes"))
    page.open(profile, view="stacks", metric="bytes")
    assert [as_printed(text) for text in page.each(".stack-figure data")] == printed
    assert len(printed) == len(sizes) - 1


def test_filters_of_the_command_line(page, shop):
    for arguments in (
        ["--hide=take_order", "--by=thread", "--no-wrappers"],
        ["--show=serve|audit", "--process=shop"],
        ["--probe=calloc", "--thread=packer"],
        ["--focus=haggle", "--metric=live"],
    ):
        check_table(page.open(shop, *arguments, view="flame"), shop, *arguments)
    assert "--focus=haggle" in page.text("#facts")
    assert "Nothing" in page.open(shop, "--ignore=.", view="flame").text("#flame-note")

    rows = page.open(shop, "--lines", view="flame").rows("functions")
    shown = {(row["name"], row["place"]): (row["flat"], row["cum"]) for row in rows}
    for row in shop.json("--lines")["functions"]:
        place = f"{os.path.basename(row['file'])}:{row['line']}" if row["file"] else row["module"]
        assert shown[row["name"], place] == (row["flat"], row["cum"])


def test_search_and_filters_sum_as_focus_and_ignore_do(page, shop):
    page.open(shop)
    for term in ["haggle", "aud.t|^pack", "^calloc$", r"shop\.c", "libc.so", "(?i)SERVE"]:
        page.show(view="flame", search=term)
        assert page.values("#matched") == [total(shop, f"--focus={term}")], term
    assert table(page.show(view="flame", search="^calloc$")) == {"calloc": (0, 301)}
    page.show(view="flame", search="AUD.t|^pack_x")
    assert "ignoring case" in page.text("#matched") and list(table(page)) == ["audit"]
    assert (page.frame("audit")["kind"], page.frame("main")["kind"]) == ("found", "plain")
    assert "No function" in page.show(view="flame", search="audit(").text("#matched")

    page.show(view="flame", search="serve").find("#make-focus").click()
    page.find("#search").send_keys("keep_")
    page.find("#make-ignore").click()
    check_table(page, shop, "--focus=serve", "--ignore=keep_")
    assert page.values("#showing") == [total(shop, "--focus=serve", "--ignore=keep_")]
    page.find("#drop-focus").click()
    check_table(page, shop, "--ignore=keep_")


def test_the_flame_graph_has_the_folded_stacks(page, shop):
    stacks, whole = shop.folded(), total(shop)
    page.open(shop, view="flame")
    for name in "main", "serve", "audit", "pack_boxes":
        expected = sum(value for stack, value in stacks.items() if name in stack)
        assert page.frame(name)["share"] == pytest.approx(expected / whole, abs=1e-5)
        assert page.frame(name)["level"] == next(s.index(name) for s in stacks if name in s) + 1
    page.cell("haggle").click()
    assert page.frame("haggle")["share"] == 1 and page.values("#frame-details") == [9]
    assert f"shop.c:{line_of('counter_offer(rounds);')}" in page.text("#frame-details")
    assert "audit" not in [frame["name"] for frame in page.frames()]
    page.find("#reset").click()

    page.with_text("#direction button", "Bottom up").click()
    first = {frame["name"]: frame["share"] for frame in page.frames() if frame["level"] == 1}
    assert first == pytest.approx({name: n / whole for name, n in COUNTS.items()}, abs=1e-5)
    assert page.frame("serve")["level"] == 2


def peeked(profile, function):
    lines = [line.split() for line in profile.report(f"--peek=^{function}$").splitlines()]
    return [
        [(int(words[0]), words[1], words[3]) for words in lines if words[2:3] == [arrow]]
        for arrow in ("<-", "->")
    ]


def test_callers_callees_and_source(page, shop):
    page.open(shop)
    for function in "take_order", "haggle", "malloc":
        page.show(view="flame", function=function)
        shown = [
            [(row["cum"], row["cum-share"], row["name"]) for row in page.rows(side)]
            for side in ("callers", "callees")
        ]
        assert shown == peeked(shop, function)
    page.show(view="flame", function="haggle")
    assert page.rows("callers")[0]["place"] == f"shop.c:{line_of('haggle(4)')}"
    listed = re.findall(r"(?m)^ +([\d.]+) +([\d.]+) +(\d+) (.*)$", shop.report("--list=^haggle$"))
    shown = page.each(".source tbody tr", "[...it.cells].map((cell) => cell.textContent)")
    assert len(listed) > 10
    assert [(flat or ".", cum or ".", line, text.strip()) for flat, cum, line, text in shown] == [
        (flat, cum, line, text.strip()) for flat, cum, line, text in listed
    ]


def test_source_can_be_left_out(page, shop):
    assert "each customer" in shop.report("--html")
    page.open(shop, "--no-source", view="flame", function="serve")
    assert "each customer" not in page.path.read_text()
    assert "--no-source" in page.text("#function")
    assert page.text(".source .heaviest") == f"1,000 {line_of('each customer')}"


def test_stacks_sizes_timeline_and_probes(page, shop):
    page.open(shop, view="stacks", metric="bytes")
    stacks = shop.folded("--metric=bytes", "--lines")
    assert page.values(".stack-figure") == sorted(stacks.values(), reverse=True)[:10]
    frames = page.each("#stacks > li:nth-child(2) .named", "it.innerText.split(/\\s+/).join(' ')")
    second = sorted(stacks, key=stacks.get)[-2]
    assert frames == [re.sub(" .*/", " ", frame) for frame in second[-2:-5:-1]]

    page.show(view="sizes")
    printed = re.findall(r"(?m)^ +\S+-(\S+) +\S+ +(\d+) +(\S+%)", shop.report("--sizes"))
    rows = page.rows("sizes")
    assert [(as_printed(row["limit"]), str(row["value"]), row["share"]) for row in rows] == printed

    page.show(view="timeline").find("#timeline").send_keys("")
    printed = shop.report("--timeline=100").split(" live \n")[1].splitlines()
    for keys, step in (["END"], 99), (["PAGE_DOWN", "LEFT"], 88), (["HOME", "PAGE_UP"], 10):
        reading = as_printed(page.press(*keys).text("#timeline-reading"))
        until, _, _, rss, live = printed[step].split()[:5]
        assert f"to{until}:live{live}resident{rss}" in reading
    live = re.search(r", live (\S+)", shop.report())[1]
    assert f"liveattheend:{live}" in as_printed(page.text("#timeline-note"))
    assert all(re.fullmatch(r"\d+ (B|KiB)", tick) for tick in page.each("#timeline .live .tick"))

    shown = [
        (row["name"], row["hits"], row["engine"]) for row in page.show(view="probes").rows("probes")
    ]
    assert shown == [(row["function"], row["hits"], row["engine"]) for row in shop.json()["probes"]]


def test_calls_have_one_figure_under_a_clear_label(page, timed_shop):
    page.open(timed_shop, view="flame", function="serve")
    check_table(page, timed_shop)
    functions = {row["name"]: row for row in timed_shop.json()["functions"]}
    called = {row["name"]: row["called"] for row in page.rows("functions") if row["called"] != "-"}
    assert called == {name: row["called"] for name, row in functions.items() if row["called"]}
    assert page.text("#functions thead") == "called calls made % with callees % function"
    cum = functions["serve"]["cum"]
    page.point_at(page.cell("serve"))
    assert page.values("#tip") == [1, cum] and page.values("#picked-cum") == [cum]
    assert [(row["called"], row["cum"]) for row in page.rows("callers")] == [(1, cum)]

    page.choose("metric", "Time")
    assert "self time % total time" in page.text("#functions thead")
    rows = {row["name"]: row for row in page.rows("functions")}
    for name, expected in figures(timed_shop, "--metric=time").items():
        if functions[name]["timed"]:
            assert (rows[name]["flat"], rows[name]["cum"]) == expected
    page.choose("series", "malloc")
    check_table(page, timed_shop, "--heap=malloc")


def test_untimed_is_not_a_time_of_zero(page, tmp_path):
    profile = record(tmp_path, "--calls", "--time", build("views/never_returns.c"))
    page.open(profile, view="flame", metric="time", function="leave")
    (row,) = [row for row in page.rows("functions") if row["name"] == "leave"]
    assert (row["called"], row["flat"]) == (1, "untimed")
    assert page.text("#picked-flat") == "self time untimed"


def test_lost_against_reachable(page, service):
    page.open(service)
    assert page.values("[data-finding=lost]") == [20 * 300] * 2
    assert "scratch = malloc(300); /* never freed */" in page.text("[data-finding=lost]")
    page.find("[data-finding=lost] a").click()
    rows = page.rows("classes")
    assert [row["bytes"] for row in rows] == list(service.json(HEAP)["scan"].values())
    blocks = re.findall(r"(?:lost|reachable) \S+ in (\d+) block", service.report(HEAP, "--leaks"))
    assert [row["blocks"] for row in rows] == list(map(int, blocks))
    assert page.each("#stacks a") == ["log_request", "handle_request", "main"]
    assert "taken at exit" in page.text("#caveats")
    page.with_text("#classes a", "reachable").click()
    assert page.values("#stacks") == [40 * 4000, 40 * 16]
    for metric in "lost", "reachable", "growth":
        page.show(view="flame", series="malloc", metric=metric)
        check_table(page, service, HEAP, f"--metric={metric}")


def test_holders(page, service):
    page.open(service).find("[data-finding=retained] a").click()
    paths = service.folded(HEAP, "--metric=retained", "--lines")
    prefixes = sorted({path[: depth + 1] for path in paths for depth in range(len(path))}, key=len)
    expected = [
        (
            re.sub(" /.*/", " ", prefix[-1]),
            sum(value for path, value in paths.items() if path[: len(prefix)] == prefix),
            paths.get(prefix, 0),
        )
        for prefix in prefixes
    ]
    rows = page.rows("holders")
    shown = [
        (f"{row['name']} {row['place']}".strip(), row["retained"], row["self"]) for row in rows
    ]
    assert shown == expected and shown[0] == ("global sessions", 40 * 4016, 0)
    assert [row["blocks"] for row in rows] == [0, 40, 40]


def test_resident_memory(page, service):
    rss = service.json(HEAP)["rss"]
    own = rss["total"] - rss["trapprof"]
    assert page.open(service).values("[data-finding=resident] h3") == [own]
    page.find("[data-finding=resident] a").click()
    parts = ["live", "overhead", "pinned", "kept", "mapped", "files", "other"]
    assert [row["bytes"] for row in page.rows("resident")] == [rss[part] for part in parts]
    assert page.values("#resident-total") == [own, rss["trapprof"], rss["total"]]
    pinners = service.json(HEAP)["rss_detail"]["pinners"]
    shown = [(row["name"], row["bytes"], row["live"]) for row in page.rows("pinners")]
    assert shown == [(row["name"], row["bytes"], row["live"]) for row in pinners]


def test_lifetimes(page, service):
    lifetimes = service.json(HEAP)["lifetimes"]
    page.open(service, view="lifetimes")
    printed = re.findall(
        r"(?m)^ +(\S+s-\S+s|still live) +(\d+) ", service.report(HEAP, "--lifetimes")
    )
    shown = [(as_printed(row["range"]), row["blocks"]) for row in page.rows("lifetimes")]
    assert shown == [(as_printed(span.replace("-", "to")), int(blocks)) for span, blocks in printed]
    rows = page.rows("medians")
    assert [(row["name"], row["freed"], row["live"], row["median"]) for row in rows] == [
        (row["name"], row["freed"], row["live"], row["median_ns"] if row["freed"] else "-")
        for row in lifetimes["functions"]
    ]
    assert ("render_reply", 40) in [(row["name"], row["freed"]) for row in rows]


def test_growth_between_two_moments(page, service):
    def check(*moments):
        report = service.json(HEAP, "--metric=live", "--lines", *moments)
        expected = {(row["name"], row["line"]): row["flat"] for row in report["functions"]}
        rows = page.rows("growth")
        shown = {(row["name"], int(row["place"].split(":")[1])): row["change"] for row in rows}
        assert shown == {line: flat for line, flat in expected.items() if flat} != {}
        assert page.values("#growth-total")[0] == report["totals"]["live"]

    rising = total(service, HEAP, "--metric=growth")
    assert page.open(service).values("[data-finding=growth] h3") == [rising]
    page.find("[data-finding=growth] a").click()
    assert sum(page.values("#stacks")) == rising
    times = [moment["ns"] for moment in service.json(HEAP, "--growth")["history"]["moments"]]
    page.find("#timeline").send_keys("")
    page.press("HOME", "PAGE_UP", "PAGE_UP", "ENTER")
    since = f"--since={times[int(page.state()['from']) - 1]}ns"
    check(since)
    page.press(*["PAGE_UP"] * 4, "ENTER")
    at = f"--at={times[int(page.state()['to']) - 1]}ns"
    check(since, at)

    page.open(service, HEAP, since, at, view="flame")
    assert "since " in page.text("#facts") and "Allocations" not in page.text("#toolbar")
    check_table(page, service, HEAP, "--metric=live", since, at)


def test_latency(page, service):
    report = service.json()
    probe, slowest = report["probes"][0], report["slowest"]
    page.open(service)
    assert page.values("[data-finding=latency] h3") == [slowest[0]["ns"]]
    page.find("[data-finding=latency] a").click()
    (row,) = page.rows("percentiles")
    for column in "min", "p50", "p90", "p99", "p999", "max":
        assert row[column] == probe[f"{column}_ns"]
    assert (row["name"], row["calls"]) == ("lookup key=str(arg1)", 120)
    printed = re.findall(r"(?m)^ +(\S+s)-(\S+s) +(\d+) +(\S+%)", service.report("--latency"))
    shown = [(as_printed(row["range"]), row["calls"], row["share"]) for row in page.rows("bars-0")]
    assert shown == [(f"{low}to{high}", int(calls), share) for low, high, calls, share in printed]
    assert page.values("#slowest .stack-figure")[:3] == [call["ns"] for call in slowest[:3]]
    assert f"[key {slowest[0]['key']}] {slowest[0]['thread']}" in page.text("#slowest")
    assert page.each("#slowest > li:first-child a") == slowest[0]["stack"][:3]


def test_keys(page, service):
    key = "<img src=x>&amp;"
    page.open(service).find("[data-finding=keys] a").click()
    shown = [(row["name"], row["count"], row["time"]) for row in page.rows("keys")]
    assert shown == [(row["key"], row["count"], row["time"]) for row in service.json()["keys"]]
    assert [row[:2] for row in shown] == [("users", 80), ("orders", 30), (key, 10)]
    page.with_text("#keys a", key).click()
    assert page.values("#stacks") == page.values("#showing") == [10]
    page.find("#tab-flame").click()
    check_table(page, service, f"--key={key}")
    assert page.each("img") == [] and key in page.text("#drop-key")


def test_descriptors_are_not_bytes(page, tmp_path):
    profile = record(tmp_path, "--patches=fds", need("perl"), "-MPOSIX", "-e", "POSIX::open('/')")
    page.open(profile, "--leaks")
    assert page.values("[data-finding=live_count] h3") == [total(profile, "--leaks")] != [0]
    assert "Descriptors still open" in page.text("main")
    assert "bytes" not in page.text(".findings").lower() and page.each("#tab-sizes") == []


def test_a_timer_has_its_samples_once(page, tmp_path):
    profile = record(tmp_path, "--wall", need("sleep"), "0.1")
    assert page.open(profile).each(".finding", "it.dataset.finding") == ["time", "samples"]
    assert page.values("[data-finding=samples] h3") == [total(profile)]
    check_table(page.show(view="flame"), profile)


def test_a_difference(page, shop, busier_shop):
    base = f"--base={shop.path}"
    page.open(busier_shop, base)
    assert "+300 (+19.9%)" in page.text("[data-finding=count] h3")
    check_table(page.show(view="flame"), busier_shop, base)
    assert page.each("#functions tbody td:first-child")[:2] == ["+500", "-200"]
    assert (page.frame("take_order")["kind"], page.frame("audit")["kind"]) == ("grown", "shrunk")
    page.find("#functions [data-column=flat] button").click()
    flats = [row["flat"] for row in page.rows("functions")]
    assert flats == sorted(flats, reverse=True) and flats[-1] == -200
    page.with_text("#only button", "Growth").click()
    assert "take_order" in table(page) and "audit" not in table(page)

    page.show(view="flame", search="audit")
    assert page.each("#matched [data-change]") == ["-200 (-100.0%)"]
    assert page.show(view="stacks", only="less").text(".stack-figure") == "0, -200 (-100.0%)"
    changes = [row["value"] for row in page.show(view="sizes").rows("sizes")]
    assert [change for change in changes if change] == [-200, 500]
    assert page.show(view="probes").text("#probes [data-column=hits]") == "Δ hits"
    assert "+300" in page.each("#probes data")


def test_a_process_has_its_own_module_and_peak(page, tmp_path):
    program = build("views/family.c", KEEP_FRAMES)
    profile = record(tmp_path, program, shutil.copy(program, tmp_path / "younger"))
    page.open(profile, view="flame", metric="peak", function="work")
    assert page.text("#function-place") in ("In family, younger.", "In younger, family.")
    for selector in "process", "thread":
        for name, peak in ("younger", 30_000), ("family", 70_000):
            page.show(view="flame", metric="peak", function="work").choose(selector, name)
            assert page.text("#function-place") == f"In {name}."
            assert page.values("#showing") == page.values("#picked-flat") == [peak]
            assert "are summed" not in page.text("main")
    assert "are summed" in page.show().text("main")
    page.show(view="flame", search="younger")
    assert page.values("#matched") == [total(profile, "--focus=younger")] == [30]


def test_merged_processes_are_chosen_by_name(page, tmp_path):
    script = 'i=0; while [ $((i += 1)) -le 300 ]; do "$0"; done'
    profile = record(tmp_path, "sh", "-c", script, build("views/family.c", KEEP_FRAMES))
    page.open(profile, view="flame").choose("process", "family (all of that name)")
    assert page.values("#showing") == [total(profile, "--process=family")]
    assert table(page)["work"] == (300 * 30, 300 * 30)


def test_types_lead_the_bottom_up_graph_of_ruby(page, tmp_path):
    profile = record(tmp_path, need("ruby"), PROGRAMS / "ruby/shop.rb")
    page.open(profile, view="flame", direction="up")
    types = {stack[-1] for stack in profile.folded()}
    first = {frame["name"] for frame in page.frames() if frame["level"] == 1}
    assert len(first) > 1 and first <= types


def test_hostile_names_stay_text(page, hostile_shop):
    name = HOSTILE["take_order"].decode()
    page.open(hostile_shop, view="flame", function=name)
    assert table(page)[name] == (1004, 1004)
    assert table(page)[HOSTILE["audit"].decode()] == (200, 200)
    assert page.frame(name)["picked"] and page.text("#function h2") == name
    assert '<b>"sh&op\\x1b[1m' in page.text("#command")
    page.with_text("#function button", "Focus").click()
    assert page.values("#showing") == [1004]
    for view in page.each("nav a", "it.id"):
        page.find(f"#{view}").click()
        assert page.each("img, b") == [] and len(page.each("script", "0")) == 3
        assert page.each("html", "it.scrollWidth <= it.clientWidth") == [True]
    assert page.run("return 'broken' in window") is False


def test_an_address_that_names_nothing_gives_the_defaults(page, shop):
    fields = "series metric process thread key lines direction zoom function sort only from to"
    page.open(shop, view="__proto__")
    assert page.each(".finding")
    for view in page.each("nav a", "it.id.slice(4)"):
        page.show(view=view, **dict.fromkeys(fields.split(), "constructor"))
        assert page.each("main section")
    check_table(page.show(view="flame", **dict.fromkeys(fields.split(), "constructor")), shop)


def test_many_stacks_are_searched_exactly(page, tmp_path):
    profile = record(tmp_path, build("views/many_stacks.c", KEEP_FRAMES))
    page.open(profile, view="flame", search="^right$")
    assert page.values("#matched") == [2**15 - 1] and "at least" not in page.text("#matched")
    assert page.path.stat().st_size < 400_000


def test_a_huge_tree_is_folded_and_its_tables_stay_whole(page, tmp_path):
    profile = record(tmp_path, build("views/many_stacks.c", KEEP_FRAMES, "-DDEPTH=17"))
    page.open(profile, view="flame", function="leaf")
    assert "[folded]" in page.text("#caveats") and page.path.stat().st_size < 1_000_000
    shown = table(page)
    assert shown["leaf"] == (2**17, 2**17) and shown["right"] == (0, 2**17 - 1)
    assert [(row["name"], row["cum"]) for row in page.rows("callers")] == [("branch", 2**17)]
    assert page.frame("main")["share"] == 1 and page.frame("left")["share"] == 0.5

    page.show(view="flame", search="^right$")
    assert page.values("#matched") == [2**17 - 1] and "at least" not in page.text("#matched")
    page.show(view="flame", search="^leaf$", ignore="nothing")
    assert re.search("at least .* at most 131,072", page.text("#matched"))
