"""The --html page, used in headless Chromium."""

import json
import os

import pytest
from harness import build, missing, need, record
from shop import *  # the fixtures too

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]


class Page:
    def __init__(self, browser, directory):
        self.browser = browser
        self.directory = directory

    def open(self, profile, *arguments):
        self.path = export(profile, self.directory, "html", *arguments)
        self.browser.get(self.path.as_uri())
        return self

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})"
        return self.browser.execute_script(script, selector)

    def rows(self, table):
        return self.each(f"#{table} tbody tr", "[...it.cells].map((cell) => cell.textContent)")

    def counts(self):
        """Flat and cum by name, of a metric that is shown whole."""
        return {
            row[-1]: (number(row[0]), number(row[2]))
            for row in self.rows("functions")
            if row[2] != "0"
        }

    def frames(self):
        """Each as (name, level, width, colour)."""
        return self.each(
            "#flame g.frame",
            "[it.getAttribute('name'), it.__data__.depth, "
            "+it.firstChild.getAttribute('width'), it.firstChild.getAttribute('fill')]",
        )

    def frame(self, name):
        return max(
            (frame for frame in self.frames() if frame[0] == name), key=lambda frame: frame[2]
        )

    def click_frame(self, name):
        self.find(f"#flame g[name='{name}'] rect").click()

    def choose(self, selector, label):
        options = self.browser.find_elements("css selector", f"#{selector} option")
        next(option for option in options if option.text.startswith(label)).click()

    def requests(self):
        events = [
            json.loads(entry["message"])["message"] for entry in self.browser.get_log("performance")
        ]
        sent = [
            event["params"] for event in events if event["method"] == "Network.requestWillBeSent"
        ]
        return {each["request"]["url"] for each in sent if each["documentURL"].startswith("file:")}


def number(text):
    return int(text.replace(",", ""))


def rgb(colour):
    return [int(part) for part in colour[4:-1].split(",")]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service
    except ImportError:
        missing("python3-selenium")
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    flags = ["--headless", "--window-size=1300,1000", *QUIET]
    flags.append(f"--user-data-dir={tmp_path_factory.mktemp('chromium')}")
    for flag in flags + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(need("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    """Whatever a test does, the page logs nothing and asks for nothing."""
    opened = Page(browser, tmp_path)
    yield opened
    logged, requests = browser.get_log("browser"), opened.requests()
    assert logged == []
    assert requests - {"data:,"} == {opened.path.as_uri()}


def test_summary_probes_and_charts(page, shop):
    page.open(shop)
    assert page.find("#command").text.endswith("/shop")
    assert "ran for" in page.find("#facts").text and "complete" in page.find("#facts").text
    assert page.find("#totals button").text == f"Allocations\n{shop.json()['totals']['count']:,}"
    assert ["1,209", "malloc", "libc.so.6"] in [row[:3] for row in page.rows("probes")]
    assert page.each("#timeline path.live", "it.getBBox().height")[0] > 0
    heights = page.each("#sizes .bar", "it.getBBox().height")
    assert max(heights) / heights[0] == pytest.approx(COUNTS["take_order"] / COUNTS["audit"], 0.01)
    licences = page.each("#licences", "it.textContent")[0]
    assert "Apache License" in licences and "Mike Bostock" in licences


def test_zoom(page, shop):
    page.open(shop)
    whole = page.frame("all")[2]
    assert page.frame("audit")[2] / whole == pytest.approx(200 / shop.json()["totals"]["count"])
    page.click_frame("audit")
    assert page.frame("audit")[2] == pytest.approx(whole)
    assert "serve" not in [frame[0] for frame in page.frames()]
    assert page.find("#neighbours h3").text == "audit"
    page.find("#reset").click()
    assert page.frame("serve")[2] > page.frame("audit")[2]


def test_bottom_up(page, shop):
    page.open(shop).find("#bottom-up").click()
    assert {name for name, level, *_ in page.frames() if level == 1} >= set(COUNTS)
    assert page.frame("serve")[1] == 2
    assert page.frame("serve")[2] / page.frame("audit")[2] == pytest.approx(1000 / 200)


def test_search(page, shop):
    page.open(shop).find("body").send_keys("/")
    page.browser.switch_to.active_element.send_keys("AUD.t|^pack")
    assert set(page.counts()) == {"audit", "pack_boxes"}
    assert "500" in page.find("#matched").text
    assert page.frame("audit")[3] == page.frame("pack_boxes")[3] != page.frame("main")[3]
    page.find("#search").send_keys("(")  # no longer a regular expression
    assert page.counts() == {}


def test_sorting_and_callers(page, shop):
    page.open(shop)
    assert page.counts() == figures(shop)
    assert list(page.counts())[:3] == ["take_order", "pack_boxes", "audit"]
    assert [(row[0], row[2]) for row in page.rows("callers")] == [
        ("1,000", "serve"),
        ("4", "counter_offer"),
    ]
    page.find("#callers tbody tr").click()
    assert [(row[0], row[2]) for row in page.rows("callees")] == [
        ("1,000", "take_order"),
        ("9", "haggle"),
    ]
    page.find("#functions th:nth-child(3) button").click()
    cums = [cum for _, cum in page.counts().values()]
    assert cums == sorted(cums, reverse=True)
    page.find("#functions th:nth-child(5) button").click()
    assert list(page.counts()) == sorted(page.counts())


def test_selectors(page, timed_shop):
    page.open(timed_shop)
    assert page.counts() == figures(timed_shop) and not page.find("#charts").is_displayed()
    page.choose("metric", "Time")
    assert page.rows("functions")[0][-1] == next(iter(figures(timed_shop, "--metric=time")))
    assert ["1,004", "take_order"] in [row[-2:] for row in page.rows("functions")]
    page.choose("series", "malloc")
    assert page.counts() == figures(timed_shop, "--heap=malloc")
    page.choose("metric", "Temporary")
    assert page.counts() == figures(timed_shop, "--heap=malloc", "--metric=temporary")
    page.choose("metric", "Bytes allocated")
    page.choose("thread", "packer")
    assert page.rows("functions")[0][::4] == ["293 KiB", "pack_boxes"]
    assert len(page.each("#sizes .bar", "0")) == 1


def test_filters(page, shop):
    for arguments in FILTERS + [["--lines"]]:
        assert page.open(shop, *arguments).counts() == figures(shop, *arguments), arguments
    assert "--focus=haggle" in page.open(shop, "--focus=haggle").find("#facts").text
    assert page.open(shop, "--metric=live").rows("functions")[0][4] == "keep_receipt"
    assert "Nothing" in page.open(shop, "--ignore=.").find("#flame-note").text


def test_a_difference(page, shop, busier_shop):
    page.open(busier_shop, f"--base={shop.path}")
    assert page.rows("functions")[:2] == [
        ["+500", "1,504", "+500", "1,504", "take_order"],
        ["-200", "0", "-200", "0", "audit"],
    ]
    assert "+300" in page.find("#totals button").text
    red, _, blue = rgb(page.frame("take_order")[3])
    assert red > blue
    red, _, blue = rgb(page.frame("audit")[3])
    assert blue > red + 50
    assert len(page.each("#sizes .more", "0")) == len(page.each("#sizes .less", "0")) == 1


def test_light_and_dark(page, shop):
    def brightness():
        return sum(rgb(page.each("body", "getComputedStyle(it).backgroundColor")[0]))

    def prefer(scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})

    prefer("dark")
    page.open(shop)
    assert brightness() < 100
    page.find("#theme").click()
    assert brightness() > 700
    prefer("light")


def test_hostile_names(page, hostile_shop):
    page.open(hostile_shop)
    assert page.counts()[HOSTILE["take_order"].decode()] == (1004, 1004)
    assert page.counts()[HOSTILE["audit"].decode()] == (200, 200)
    assert page.frame(HOSTILE["take_order"].decode())
    assert '<b>"sh&op\\x1b[1m' in page.find("#command").text
    assert page.each("img, b", "0") == [] and len(page.each("script", "0")) == 3
    assert page.browser.execute_script("return 'broken' in window") is False
    assert page.each("html", "it.scrollWidth <= it.clientWidth") == [True]


def test_tiny_frames_are_folded_and_tables_stay_whole(page, tmp_path):
    profile = record(tmp_path, build("views/many_stacks.c", KEEP_FRAMES))
    page.open(profile)
    assert "folded" in page.find("#flame-note").text
    assert page.counts() == figures(profile) and page.counts()["leaf"][0] == 2**15
    assert page.path.stat().st_size < 2_000_000


def test_a_deep_graph_fits_and_keeps_its_place(page, tmp_path):
    page.open(record(tmp_path, build("views/many_stacks.c", KEEP_FRAMES)))
    page.browser.execute_script("byId('flame').style.maxHeight = '100px'; flame.draw()")
    assert page.each("#flame", "it.firstChild.width.baseVal.value <= it.clientWidth") == [True]
    page.browser.execute_script("byId('flame').scrollTop = 80")
    page.click_frame("right")
    assert page.each("#flame", "it.scrollTop")[0] > 0


def test_what_was_missed_is_shown(page, tmp_path):
    profile = record(tmp_path, "--depth=2", "--every=7", shop_program())
    shown = page.open(profile).find("#warnings").text
    warnings = profile.json()["warnings"]
    assert warnings and all(warning in shown for warning in warnings) and "estimates" in shown
    assert "nothing missed" not in page.find("#facts").text
