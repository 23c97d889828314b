"""The Rack middleware, under a real Puma on a port of the loopback address."""

import contextlib
import http.client
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import LIBRARY, PROGRAMS, ROOT, need, run


@contextlib.contextmanager
def puma(directory, mount, *options):
    """Yields a function that makes one request, and returns its response."""
    (directory / "build").symlink_to(LIBRARY[64].parent)
    run(["cp", "-r", ROOT / "ruby", directory])
    command = [need("puma"), "-I", "ruby", "-b", "tcp://127.0.0.1:0", "-t", "4:4", *options]
    with subprocess.Popen(
        [*command, PROGRAMS / "ruby" / "shop.ru"],
        cwd=directory,
        env={**os.environ, "SHOP_MOUNT": mount, "TMPDIR": str(directory)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            lines = (re.search(r"Listening on .*:(\d+)", line) for line in server.stdout)
            port = int(next(filter(None, lines))[1])

            def ask(target, body=None, **headers):
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 120)) as link:
                    names = {name.replace("_", "-"): value for name, value in headers.items()}
                    link.request("POST" if body else "GET", target, body, names)
                    response = link.getresponse()
                    response.text = response.read().decode()
                    return response

            yield ask
        finally:
            server.terminate()
    assert not list(directory.glob("trapprof*"))


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    with puma(tmp_path_factory.mktemp("puma"), "default") as function:
        yield function


def cum(response):
    assert response.status == 200, response.text
    return {each["name"]: each["cum"] for each in json.loads(response.text)["functions"]}


def test_a_request_is_repeated_without_our_parameters(ask):
    target = "/checkout?a=1&profile=true&times=10&printer=json&b=%20"
    ask(target, "warm the caches")
    ask("/seen")

    # Ruby may make a few objects of its own, for its method caches.
    assert 3000 <= cum(ask(target, "basket"))["Shop#checkout"] < 3010
    assert ask("/seen").text.splitlines() == ["a=1&b=%20:basket"] * 10


@pytest.mark.parametrize(
    ("query", "kind", "text"),
    [
        ("", "text/html", "<html"),
        ("&printer=text", "text/plain", "flat%"),
        ("&printer=svg", "image/svg+xml", "<svg"),
        ("&printer=dot&focus=check%6fut", "text/plain", "digraph"),
    ],
)
def test_printers(ask, query, kind, text):
    response = ask(f"/checkout?profile=true{query}")

    assert response.status == 200
    assert response.headers["content-type"].startswith(kind)
    assert text in response.text
    assert "checkout" in response.text


@pytest.mark.parametrize("mode", ["calls", "cpu", "wall"])
def test_modes(ask, mode):
    assert cum(ask(f"/spin?profile=true&printer=json&mode={mode}"))["Shop#spin"] > 0


def test_a_streamed_body_is_read(ask):
    assert cum(ask("/stream?profile=true&printer=json"))["Shop#stream"] >= 70


def test_other_requests_are_served_meanwhile_and_left_out(ask):
    with ThreadPoolExecutor() as pool:
        profiled = pool.submit(ask, "/wait?profile=true&printer=json")
        ask("/arrived")
        others = [ask("/browse").status, ask("/browse?profile=true").status]
        ask("/go_on")

    assert others == [200, 409]
    assert "Shop#checkout" in cum(profiled.result())
    assert "Shop#browse" not in cum(profiled.result())


@pytest.mark.parametrize(
    "query", ["times=0", "times=101", "times=-1", "times=x", "mode=x", "printer=x", "focus=%00"]
)
def test_a_bad_parameter_is_named_and_nothing_runs(ask, query):
    ask("/seen")
    response = ask(f"/checkout?profile=true&{query}")

    assert response.status == 400
    assert query.split("=")[0] in response.text
    assert ask("/seen").text == ""


def test_an_exception_ends_the_recording(ask):
    assert "out of stock" in ask("/fail?profile=true").text
    assert "Shop#browse" in cum(ask("/browse?profile=true&printer=json"))


def test_by_default_only_a_local_client_may_ask(ask):
    assert ask("/browse?profile=false").headers["x-from"] == "shop"
    assert ask("/browse?profile=true", X_Forwarded_For="192.0.2.7").headers["x-from"] == "shop"

    script = "p ARGV.select { Trapprof::Middleware::LOOPBACK.call('REMOTE_ADDR' => _1) }"
    local = ["127.0.0.1", "::1", "::ffff:127.0.0.1"]
    command = [need("ruby"), f"-I{ROOT / 'ruby'}", "-rtrapprof/middleware", "-e", script]
    done = run([*command, *local, "192.0.2.7", "", "x"], env={"LD_PRELOAD": LIBRARY[64]})
    assert json.loads(done.stdout) == local


def test_a_predicate_and_a_bound_in_a_forked_worker(tmp_path):
    with puma(tmp_path, "token", "--workers=1", "--preload") as ask:
        target = "/browse?profile=true&printer=json"

        assert ask(target).headers["x-from"] == "shop"
        assert cum(ask(f"{target}&times=3", X_Staff="yes"))["Shop#browse"] >= 1500
        assert ask(f"{target}&times=4", X_Staff="yes").status == 400


def test_it_does_nothing_unless_it_is_mounted(tmp_path):
    with puma(tmp_path, "not") as ask:
        assert ask("/browse?profile=true").headers["x-from"] == "shop"
