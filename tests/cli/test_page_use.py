"""The --html page in the hands of its reader, in Chromium and Firefox."""

# ruff: noqa: F401, F811 (fixtures)
import pytest

from browser import any_page, browsers, service
from harness import build, record
from shop import KEEP_FRAMES, busier_shop, shop, timed_shop

RECORD_KEYS = """
window.cancelled = [];
addEventListener("keydown", (event) => event.defaultPrevented && cancelled.push(event.key));
"""


def tab_to(page, selector):
    """Presses Tab, and nothing else, until the focus is there."""
    for _ in range(40):
        if page.press("TAB").focused(f"it.matches({selector!r})"):
            return
    pytest.fail(f"Tab never reaches {selector}")


def snapshot(page):
    return page.text("main"), page.each("select, input", "it.value"), page.frames()


def test_the_keyboard_alone_finds_the_line(any_page, shop):
    page = any_page.open(shop)
    tab_to(page, "[data-finding=live] a")
    assert page.press("ENTER").state()["view"] == "stacks"
    assert page.focused("it.closest('main') !== null")
    tab_to(page, "#stacks a")
    assert page.press("DOWN").focused() == "haggle"
    assert page.press("ENTER").text("#function h2") == "haggle" == page.focused()
    assert page.press("/", "keep").state()["search"] == "keep"


def test_the_table_leaves_other_keys_alone(any_page, shop):
    page = any_page.open(shop, view="flame")
    page.run(RECORD_KEYS)
    page.find("#functions tbody td").click()
    assert page.text("#function h2") == page.focused() == "take_order"
    page.press("CONTROL+c", "CONTROL+a", "PAGE_DOWN", "LEFT")
    assert page.run("return [cancelled, getSelection().isCollapsed]") == [[], False]
    assert page.press("DOWN", "DOWN", "UP", "ENTER").text("#function h2") == "pack_boxes"
    assert page.press("TAB").focused("it.closest('section').id") == "function"
    assert page.press("SHIFT+TAB").focused() == "pack_boxes"

    tab_to(page, "#callers a")
    assert page.press("ENTER").text("#function h2") == "start_thread"
    assert page.focused() == "function"  # the link is gone, but not the place
    page.run("cancelled.length = 0")
    page.press("CONTROL+f")
    assert page.run("return cancelled") == []
    page.press("ESCAPE")


def test_the_flame_graph_has_a_keyboard_path(any_page, shop):
    page = any_page.open(shop, view="flame")
    tab_to(page, "#flame")
    page.press(*["DOWN"] * (page.frame("main")["level"] + 1), "RIGHT")
    assert page.text("#frame-details code") == "audit" and page.values("#frame-details") == [200]
    assert page.focused("it.getAttribute('aria-activedescendant')") == page.frame("audit")["id"]
    assert page.press("ENTER").frame("audit")["share"] == 1
    assert page.text("#function h2") == "audit" and page.focused() == "flame"
    assert page.press("ESCAPE").frame("audit")["share"] < 0.2
    assert page.press("TAB").focused("it.closest('section').id") == "top"


def test_reload_back_and_a_link_give_the_same_view(any_page, timed_shop):
    page = any_page.open(timed_shop, view="flame")
    first = snapshot(page)
    page.choose("series", "malloc")
    page.choose("metric", "Bytes allocated")
    page.choose("thread", "shop")
    page.cell("serve").click()
    page.find("#functions [data-column=cum] button").click()
    before_search = snapshot(page)
    page.find("#search").send_keys("take|hag")
    chosen, address = snapshot(page), page.browser.current_url
    assert chosen != before_search != first

    page.browser.refresh()
    assert snapshot(page.wait()) == chosen
    page.visit("Another page")
    page.browser.back()
    assert snapshot(page.wait()) == chosen
    page.browser.back()
    assert snapshot(page.wait()) == before_search
    for _ in range(5):
        page.browser.back()
    assert snapshot(page.wait()) == first
    page.visit("A colleague's browser")
    page.browser.get(address)
    assert snapshot(page.wait()) == chosen


def test_the_panel_shows_what_was_picked_from_its_top(any_page, tmp_path):
    profile = record(tmp_path, build("views/many_callers.c", KEEP_FRAMES))
    page = any_page.open(profile, view="flame")
    assert page.each("#function") == []
    page.with_text("#functions a", "shared").click()
    assert page.frame("shared")["picked"]
    assert page.each("#callees", "it.offsetTop < it.offsetParent.clientHeight") == [True]
    for change in (
        lambda: page.choose("metric", "Bytes"),
        lambda: page.with_text("#functions a", "main").click(),
    ):
        for _ in range(2):
            page.find("#function .show-more").click()
        assert page.each("#function", "(it.scrollTop = 300, it.scrollTop)") == [300]
        change()
        assert page.each("#function", "it.scrollTop") == [0]
    assert page.text("#function h2") == "main" and page.frame("main")["picked"]
    assert not page.frame("shared")["picked"]
    page.choose("metric", "Live bytes")
    assert page.text("#function h2") == "main" and "no part" in page.text("#function")


def test_a_deep_graph_follows_the_zoom(any_page, tmp_path):
    profile = record(tmp_path, build("views/given_sizes.c", KEEP_FRAMES), *["8"] * 40)
    page = any_page.open(profile, view="flame")
    tab_to(page, "#flame")
    page.press(*["DOWN"] * 20, "ENTER", *["DOWN"] * 10)
    cursor, graph = page.each("#flame, .cursor", "it.getBoundingClientRect().toJSON()")[::-1]
    assert page.each("#flame", "it.scrollTop")[0] > 0
    assert graph["top"] <= cursor["top"] and cursor["bottom"] <= graph["bottom"]


# What lies beyond the window's edge, names that have no room, and labels that overprint.
OUT_OF_SIGHT = """
const all = (selector) => [...document.querySelectorAll(selector)];
const box = (it) => it.getBoundingClientRect();
const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
return [
  ...all("main :is(a, data, button, select, th, text, .legend):not(.source *), nav a").filter(
    (it) => box(it).left < 0 || box(it).right > document.documentElement.clientWidth),
  ...all(".function").filter((it) => box(it).width < Math.min(it.scrollWidth - 1, 80)),
  ...all("text").filter((a) => all("text").some((b) => a !== b && overlap(box(a), box(b)))),
].map((it) => it.outerHTML);
"""


def each_view(page, **state):
    for view in page.each("nav a", "it.id.slice(4)"):
        page.show(view=view, **state)
        yield view


def test_a_narrow_window(any_page, shop, busier_shop, service):
    page = any_page
    for profile, *arguments in [service], [busier_shop, f"--base={shop.path}"]:
        page.open(profile, *arguments, width=390)
        for view in each_view(page, function="main", search="e"):
            assert page.run(OUT_OF_SIGHT) == [], view
            assert page.each("html", "it.scrollWidth <= it.clientWidth") == [True], view
    page.show(view="flame")
    page.point_at(page.cell("serve"), "touch")
    assert page.wait().values("#frame-details") == [1509] and page.each("#tip") == []
    page.with_text("#functions a", "audit").click()
    assert page.each("#function h2", "it.getBoundingClientRect().bottom < innerHeight") == [True]


def test_a_tooltip_goes_with_the_mouse(any_page, shop):
    page = any_page.open(shop, view="flame")
    page.point_at(page.cell("audit"))
    assert page.values("#tip") == [200] and "shop.c:" in page.text("#tip")
    page.point_at(page.find("#facts"))
    assert page.each("#tip") == []


def test_a_drag_on_the_timeline_picks_two_moments(any_page, service):
    page = any_page.open(service, view="timeline").drag(any_page.find("#timeline"), -300, 300)
    assert 0 < int(page.state()["from"]) < int(page.state()["to"])
    assert page.rows("growth")[0]["name"] == "add_session" and page.each("#timeline .range")
    page.find("#clear").click()
    assert page.state() == {"view": "timeline"}


def test_the_theme_is_in_the_address(any_page, shop):
    def brightness():
        colour = page.each("body", "getComputedStyle(it).backgroundColor")[0]
        return sum(map(int, colour[4:-1].split(",")))

    page = any_page.open(shop, theme="light")
    assert brightness() > 700
    page.find("#theme").click()
    assert brightness() < 100 and page.state() == {"theme": "dark"}
    if page.is_chromium:
        for features, is_dark in ([{"name": "prefers-color-scheme", "value": "dark"}], 1), ([], 0):
            page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            page.open(shop)
            assert (brightness() < 100) == is_dark


def test_axe_finds_no_violation(any_page, shop, busier_shop, service):
    """Each browser takes a theme, and the other's for a difference."""
    page = any_page
    theme, other = ("light", "dark") if page.is_chromium else ("dark", "light")
    page.open(service)
    for view in each_view(page, theme=theme, function="main", ignore="render"):
        assert page.violations() == [], view
    page.open(busier_shop, f"--base={shop.path}", view="flame", theme=other, search="pack")
    assert page.violations() == []
    page.run("document.querySelector('main').append(document.createElement('input'))")
    assert page.violations() == ["label: <input>"]
