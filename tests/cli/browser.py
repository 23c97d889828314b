"""Drives the --html page in headless Chromium and Firefox."""

import json
import os
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from harness import ROOT, build, conda, missing, need, record

AXE = ROOT / "src/tools/report/export/page/fetched/axe.min.js"

# Neither browser may call home.
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
CHROMIUM_FLAGS += ["--disable-background-networking", "--disable-component-update"]
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.search.update": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}

# Firefox's driver has no log, so the page's errors are gathered in the page.
WAIT_FOR_PAGE = """
const done = arguments[0];
if (!window.errors) {
  window.errors = [];
  addEventListener("error", (event) => errors.push(event.message));
  addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));
}
const poll = () => (document.querySelector("main") ? setTimeout(done) : setTimeout(poll, 5));
poll();
"""


def start_browser(name, directory):
    try:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service as ChromeService
        from selenium.webdriver.firefox.service import Service as FirefoxService
    except ImportError:
        missing("python3-selenium")
    if name == "chromium":
        options = webdriver.ChromeOptions()
        options.binary_location = need("chromium")
        flags = ["--headless", f"--user-data-dir={directory}", *CHROMIUM_FLAGS]
        for flag in flags + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        driver = webdriver.Chrome(service=ChromeService(need("chromedriver")), options=options)
    else:
        options = webdriver.FirefoxOptions()
        options.binary_location = need("firefox-esr")
        options.add_argument("--headless")
        for preference, value in FIREFOX_PREFERENCES.items():
            options.set_preference(preference, value)
        service = FirefoxService(
            str(conda("firefox") / "bin/geckodriver"),
            log_path=str(directory / "geckodriver.log"),
            env={**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
        )
        driver = webdriver.Firefox(service=service, options=options)
    driver.set_window_size(1300, 1000)
    driver.set_script_timeout(120)
    return driver


class Page:
    def __init__(self, browser, directory):
        self.browser = browser
        self.directory = directory
        self.is_chromium = browser.name != "firefox"
        self.files = []

    def open(self, profile, *arguments, width=None, **state):
        """Makes a page and opens it in that state. A `width` puts it in a frame of that width."""
        path = self.directory / f"page{len(self.files)}.html"
        profile.report("--html", "-o", path, *arguments)
        self.path = path
        self.files.append(path)
        address = f"{path.as_uri()}#{urlencode(state)}"
        if width:  # neither browser has windows as narrow as a phone
            frame = f'<iframe src="{address}" width={width} height=800 style="border:0"></iframe>'
            self.visit(f'<body style="margin:0">{frame}')
            self.browser.switch_to.frame(0)
        else:
            self.browser.get(address)
        return self.wait()

    def visit(self, markup):
        path = self.directory / f"other{len(self.files)}.html"
        path.write_text(f'<!doctype html><link rel="icon" href="data:,">{markup}')
        self.files.append(path)
        self.browser.get(path.as_uri())

    def wait(self):
        self.browser.execute_async_script(WAIT_FOR_PAGE)
        return self

    def show(self, **state):
        """Goes to another address in the same page."""
        script = """const [hash, done] = arguments;
            if (location.hash.slice(1) === hash) return done();
            addEventListener("hashchange", () => setTimeout(done), { once: true });
            location.hash = hash;"""
        self.browser.execute_async_script(script, urlencode(state))
        return self

    def state(self):
        return dict(parse_qsl(urlsplit(self.run("return location.href")).fragment))

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression="it.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})"
        return self.run(script, selector)

    def text(self, selector):
        return " ".join(" ".join(self.each(selector, "it.innerText")).split())

    def values(self, selector):
        """The exact figures behind what is shown there."""
        return self.each(f"{selector} data", "Number(it.value)")

    def with_text(self, selector, text):
        found = self.run(
            "return [...document.querySelectorAll(arguments[0])]"
            ".find((it) => it.textContent.trim().startsWith(arguments[1]))",
            selector,
            text,
        )
        assert found, f"no {selector} has {text}"
        return found

    def choose(self, selector, label):
        self.with_text(f"#{selector} option", label).click()

    def rows(self, table):
        """Each maps its columns to exact figures or else text; `name` and `place` stand apart."""
        script = """
            const table = document.getElementById(arguments[0]);
            if (table.tagName !== "TABLE") return [];
            const ids = [...table.tHead.rows[0].cells].map((cell) => cell.dataset.column);
            const read = (cell) => {
              const figure = cell.querySelector("data");
              const shown = cell.querySelector(".named > :first-child") ?? cell;
              return figure ? Number(figure.value) : shown.textContent.trim();
            };
            return [...table.tBodies[0].rows].map((row) => ({
              ...Object.fromEntries([...row.cells].map((cell, i) => [ids[i], read(cell)])),
              place: row.querySelector(".place")?.textContent ?? "",
            }));"""
        return self.run(script, table)

    def frames(self):
        """The flame graph's, each as a dictionary."""
        return self.each(
            "#flame .cell",
            "({ name: it.ariaLabel.slice(0, it.ariaLabel.lastIndexOf(', ')), id: it.id,"
            " level: it.ariaLevel - 1, share: parseFloat(it.style.width) / 100,"
            " kind: it.classList[1], picked: it.ariaSelected === 'true' })",
        )

    def frame(self, name):
        named = [frame for frame in self.frames() if frame["name"] == name]
        return max(named, key=lambda frame: frame["share"])

    def cell(self, name):
        return self.find(f"#{self.frame(name)['id']}")

    def point_at(self, element, kind="mouse"):
        """Moves the mouse there, or with "touch" taps it."""
        from selenium.webdriver.common.actions.action_builder import ActionBuilder
        from selenium.webdriver.common.actions.pointer_input import PointerInput

        self.run("arguments[0].scrollIntoView({ block: 'nearest' })", element)
        self.browser.execute_async_script("requestAnimationFrame(arguments[0])")
        actions = ActionBuilder(self.browser, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to(element)
        if kind == "touch":
            actions.pointer_action.pointer_down().pointer_up()
        actions.perform()
        return self.wait()

    def drag(self, element, start, end):
        """Drags the mouse between two distances from the element's middle."""
        from selenium.webdriver import ActionChains

        chain = ActionChains(self.browser, duration=0).move_to_element(element)
        chain.move_by_offset(start, 0).click_and_hold().move_by_offset(end - start, 0)
        chain.release().perform()
        return self.wait()

    def press(self, *keys):
        """Real key presses. A key is text, a name such as "TAB", or names such as "SHIFT+TAB"."""
        from selenium.webdriver import ActionChains, Keys

        chain = ActionChains(self.browser, duration=0)
        for key in keys:
            *held, last = (getattr(Keys, part, part) for part in key.split("+"))
            for modifier in held:
                chain.key_down(modifier)
            chain.send_keys(last)
            for modifier in held:
                chain.key_up(modifier)
        chain.perform()
        return self

    def focused(self, expression="it.id || it.textContent.trim()"):
        return self.run(f"const it = document.activeElement; return {expression}")

    def violations(self):
        """What axe-core finds against WCAG 2.1 AA and its best practices."""
        if not self.run("return 'axe' in window"):
            self.run(AXE.read_text() + "; window.axe ??= this.axe")
        script = """const done = arguments[0];
            window.axe.run({ resultTypes: ["violations"], iframes: false, preload: false }).then(
              (found) => done(found.violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)),
              (error) => done([String(error)]));"""
        return self.browser.execute_async_script(script)

    def check_quiet(self):
        """The page had no error, logged nothing, and asked for nothing."""
        assert self.run("return window.errors ?? []") == []
        if not self.is_chromium:
            return
        assert self.browser.get_log("browser") == []
        log = self.browser.get_log("performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        sent = [each["params"] for each in events if each["method"] == "Network.requestWillBeSent"]
        asked = {each["request"]["url"] for each in sent if each["documentURL"].startswith("file:")}
        assert asked <= {"data:,", *(path.as_uri() for path in self.files)}


@pytest.fixture(scope="module")
def browsers(tmp_path_factory):
    """Gives a browser by name. Each starts once for a module, since a start costs seconds."""
    started = {}

    def browser_named(name):
        if name not in started:
            started[name] = start_browser(name, tmp_path_factory.mktemp(name))
        return started[name]

    yield browser_named
    for browser in started.values():
        browser.quit()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A profile that has something for every view."""
    program = build("views/service.c", "-fno-optimize-sibling-calls")
    options = ["--func=lookup key=str(arg1)", "--time", "--objects", "--scan", "--lifetimes"]
    return record(tmp_path_factory.mktemp("service"), *options, program)


def page_in(browser, directory):
    page = Page(browser, directory)
    yield page
    try:
        page.check_quiet()
    finally:
        browser.switch_to.default_content()


@pytest.fixture
def page(browsers, tmp_path):
    yield from page_in(browsers("chromium"), tmp_path)


@pytest.fixture(params=["chromium", "firefox"])
def any_page(request, browsers, tmp_path):
    yield from page_in(browsers(request.param), tmp_path)
