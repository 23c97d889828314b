"""The sets for nginx, PostgreSQL, APR, Nim, Perl and descriptors, each on its real program."""

import contextlib
import http.client
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

import unstable
from books import build_sites, check_sites, flags_of, flat_figures
from harness import (
    PROGRAMS,
    TRAPPROF,
    Profile,
    build,
    compile_once,
    conda,
    missing,
    need,
    record,
    run,
)


def refusals(summary):
    return [probe for probe in summary["probes"] if probe["refused"]]


# ---- Descriptors ----


@pytest.mark.parametrize("bits", [64, 32])
def test_leaked_descriptors_equal_the_kernels(tmp_path, bits):
    profile = record(tmp_path, "--patches=fds", build("clauses/descriptors.c", bits=bits))
    summary = profile.json()

    own = {site: int(count) for site, count in map(str.split, profile.done.stdout.splitlines())}
    assert flat_figures(profile, "live_count") == {site: n for site, n in own.items() if n}
    assert not refusals(summary) and summary["warnings"] == []
    leaked = {row["key"]: row["live_count"] for row in summary["keys"]}
    assert (leaked["/dev/null"], leaked["/dev/zero"], leaked["/proc/self/fd"]) == (3, 1, 0)
    assert f"Still open: {sum(own.values())} descriptors" in profile.report("--leaks")
    assert "Over budget" in profile.report("--budget=live=0", status=1)


def test_descriptors_that_python_leaks(tmp_path):
    script = """if True:
        import os, socket, subprocess
        for _ in range(60):
            os.open("/etc/passwd", os.O_RDONLY), socket.socket().detach(), open("/dev/null").close()
        subprocess.run(["true"], capture_output=True)
        print(len(os.listdir("/proc/self/fd")) - 4)"""
    command = [need("python3"), "-c", script]

    profile = record(tmp_path, "--patches=fds", *command)

    summary = profile.json()
    assert summary["totals"]["live_count"] == int(profile.done.stdout) == 120
    assert {row["key"]: row["live_count"] for row in summary["keys"]}["/etc/passwd"] == 60
    assert "--patches=fds" not in profile.done.stderr
    assert "--patches=fds" in record(tmp_path, *command).done.stderr


# ---- APR and Perl ----


def test_apr_pools_die_with_their_parents(tmp_path):
    program = build_sites("apr.c", *flags_of("apr-1"))
    check_sites(record(tmp_path, "--patches=apr", program))
    assert "--patches=apr" in record(tmp_path, program).done.stderr


@pytest.mark.parametrize("version", ["debian", "newest"])
def test_perls_wrappers_are_not_charged(tmp_path, version):
    perl = [need("perl")] if version == "debian" else unstable.command_of("usr/bin/perl")
    command = [*perl, "-e", 'my %h = map { $_ => "x" x $_ } 1..2000']
    env = {"PERL_HASH_SEED": 1}
    plain = record(tmp_path, "--objects", *command, name="plain.tprof", env=env)
    with_set = record(tmp_path, "--patches=perl", *command, env=env)

    def wrapped_share(profile):
        flat = flat_figures(profile, "count")
        return sum(n for name, n in flat.items() if "safesys" in name) / sum(flat.values())

    assert wrapped_share(plain) > 0.9 and wrapped_share(with_set) == 0
    assert with_set.json()["totals"]["count"] == plain.json()["totals"]["count"]
    assert "--patches=perl" in plain.done.stderr and "--patches=" not in with_set.done.stderr


# ---- Nim ----


def build_nim(version, *flags):
    nim = need("nim") if version == "debian" else conda("pool-users") / "bin" / "nim"
    source = PROGRAMS / "allocators" / "cache.nim"
    # compile_once puts "-o FILE" first, where nim wants its command.
    script = 'exec "$0" c --hints:off --cc:gcc --nimcache:"$2.cache" -o:"$2" "${@:3}"'
    arguments = ["--gcc.exe:gcc", "--gcc.linkerexe:gcc", *flags, str(source)]
    return compile_once([need("bash"), "-c", script, str(nim)], arguments, [source], "cache")


@pytest.mark.parametrize("version, memory", [("debian", "arc"), ("newest", "orc")])
def test_nim_agrees_with_a_build_that_uses_malloc(tmp_path, version, memory):
    flags = ["-d:release", f"--mm:{memory}"]
    program = build_nim(version, *flags)
    with_malloc = record(tmp_path, build_nim(version, *flags, "-d:useMalloc"), name="malloc.tprof")

    profile = record(tmp_path, "--patches=nim", program)

    found, expected = (it.json()["totals"] for it in (profile, with_malloc))
    # libc's own few blocks differ, and two inlined ones of 16 KiB in the cycle collector.
    assert found["count"] == pytest.approx(expected["count"], abs=5)
    for metric in "bytes", "peak":
        assert found[metric] == pytest.approx(expected[metric], abs=40_000)
    assert "churn" in profile.json()["functions"][0]["name"]
    assert "--patches=nim" in record(tmp_path, program).done.stderr


def test_nims_collector_agrees_with_a_build_that_inlines_nothing(tmp_path):
    exact = build_nim("debian", "-d:release", "--opt:none")
    specs = ["--alloc=rawAlloc__* size=arg2", "--free=rawDealloc__* ptr=arg2"]
    expected = record(tmp_path, *specs, exact, name="exact.tprof").json()["totals"]

    summary = record(tmp_path, "--patches=nim", build_nim("debian", "-d:release")).json()

    for metric in "count", "bytes", "live":
        assert summary["totals"][metric] == pytest.approx(expected[metric], rel=0.02), metric
    assert any("inline" in warning for warning in summary["warnings"])


# ---- nginx ----

NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;
    scgi_temp_path t; access_log access.log;
    limit_req_zone $uri zone=paths:1m rate=1000r/s;
    server { listen unix:%s; root .; limit_req zone=paths burst=100 nodelay; }
}"""


def nginx_command(version):
    if version == "newest":
        return unstable.command_of("usr/sbin/nginx")
    return [shutil.which("nginx", path="/usr/sbin:/usr/bin") or missing("nginx")]


def serve_requests(directory, *launcher, version="debian"):
    """Runs nginx under the launcher, asks it for 20 pages, and stops it gracefully."""
    nginx = nginx_command(version)
    with tempfile.TemporaryDirectory() as short:
        address = f"{short}/socket"
        (directory / "nginx.conf").write_text(NGINX_CONFIGURATION % address)
        (directory / "page0").write_text("text " * 5000)
        command = [*launcher, *nginx, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command, cwd=directory, stderr=subprocess.PIPE, text=True) as server:
            try:
                while server.poll() is None and not (directory / "nginx.pid").exists():
                    time.sleep(0.02)
                for number in range(20):
                    client = http.client.HTTPConnection("localhost")
                    client.sock = socket.socket(socket.AF_UNIX)
                    client.sock.connect(address)
                    client.request("GET", f"/page{number % 4}", headers={"Connection": "close"})
                    client.getresponse().read()
                os.kill(int((directory / "nginx.pid").read_text()), signal.SIGQUIT)
                return server.communicate(timeout=120)[1]
            finally:
                server.kill()


@pytest.mark.parametrize("version", ["debian", "newest"])
def test_nginx_agrees_with_callgrind(tmp_path, version):
    output = tmp_path / "callgrind.out"
    flags = ["--tool=callgrind", "--compress-strings=no", f"--callgrind-out-file={output}"]
    serve_requests(tmp_path, need("valgrind"), "-q", *flags, version=version)
    calls = Counter()
    for part in output.read_text().split("\nfn="):
        # An allocation counts once, at the outermost call.
        if not part.startswith("ngx_pcalloc"):
            for name, count in re.findall(r"(?m)^cfn=(\w+)\S*\ncalls=(\d+)", part):
                calls[name] += int(count)

    serve_requests(tmp_path, TRAPPROF, "--patches=nginx", "-o", "run.tprof", version=version)

    profile = Profile(tmp_path / "run.tprof")
    summary = profile.json()
    hits = {probe["function"]: probe["hits"] for probe in summary["probes"]}
    for name in "ngx_palloc", "ngx_pnalloc", "ngx_pcalloc", "ngx_destroy_pool":
        assert hits[name] == calls[name] > 20, name
    assert summary["totals"]["live"] == 0 and summary["totals"]["peak"] > 0
    assert (
        profile.json("--heap=nginx-shared", "--focus=epoll|process_events")["totals"]["count"] == 4
    )
    assert not refusals(summary) and summary["warnings"] == []


def test_nginxs_wrappers_are_not_charged_for_malloc(tmp_path):
    assert "--patches=nginx" in serve_requests(tmp_path, TRAPPROF, "-o", "plain.tprof")
    serve_requests(tmp_path, TRAPPROF, "--objects", "--patches=nginx", "-o", "run.tprof")
    flat = flat_figures(Profile(tmp_path / "run.tprof"), "bytes", "--heap=malloc")
    assert flat and not {"ngx_alloc", "ngx_memalign", "ngx_palloc"} & set(flat)


# ---- PostgreSQL ----

WORK = """create table t as select i, i::text as s from generate_series(1, 3000) i
select count(*) from (select s from t order by s) sorted union select count(*) from pg_views
""" + "".join(f"prepare p{n} as select s from t where i = {n}\n" for n in range(100))
CONTEXTS = (
    "select name || '=' || sum(used_bytes) || '=' || count(*) as context "
    "from pg_backend_memory_contexts group by name\n"
)
# The server frees much as it shuts down, so its view is compared with the profile of that moment.
COPY_PROFILE = "copy (select where false) to program 'cp ../run.tprof ../then.tprof'\n"


@contextlib.contextmanager
def cluster(programs):
    """A new cluster, and the words that run a command as its owner, who must not be root."""
    with tempfile.TemporaryDirectory() as directory:
        owner = [need("unshare"), "--map-user=1000"] if os.geteuid() == 0 else []
        flags = ["--no-sync", "--locale=C", "--auth=trust", "--username=owner"]
        run([*owner, programs / "initdb", *flags, "data"], cwd=directory)
        yield Path(directory), owner


def postgres_programs(version):
    if version == "newest":
        return conda("pool-users") / "bin"
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    return found[-1].parent if found else missing("postgresql")


@pytest.mark.parametrize("version", ["debian", "newest"])
def test_postgresqls_contexts_agree_with_its_own_view(version):
    programs = postgres_programs(version)
    with cluster(programs) as (directory, owner):
        backend = [
            programs / "postgres",
            "--single",
            "-F",
            "-c",
            "jit=off",
            "-D",
            "data",
            "postgres",
        ]
        launcher = [*owner, TRAPPROF, "--patches=postgresql", "-o", "run.tprof"]
        done = run([*launcher, *backend], cwd=directory, input=WORK + CONTEXTS + COPY_PROFILE)
        then = Profile(directory / "then.tprof").json("--metric=live")
        summary = Profile(directory / "run.tprof").json("--metric=live")
        hint = run([TRAPPROF, programs / "postgres", "--version"], cwd=directory).stderr

    own = {
        name: (int(used), int(n))
        for name, used, n in re.findall(r'"(.*)=(\d+)=(\d+)"', done.stdout)
    }
    live = {row["key"]: row for row in summary["keys"]}
    live_then = {row["key"]: row for row in then["keys"]}
    # The contexts of the view's own query are gone by the next.
    lasting = [name for name in own if not re.search("Executor|Message|Expr|Portal|tuple", name)]
    for name in sorted(lasting, key=own.get)[-8:]:
        (used, contexts), found = own[name], live_then[name]
        # The view rounds each block up to a power of two, and adds headers.
        headers = 24 * found["live_count"] + 600 * contexts
        assert found["live"] <= used <= 2 * found["live"] + headers, name
    assert summary["keys"][0]["key"] == max(own, key=own.get) == "CacheMemoryContext"
    assert live["ExecutorState"]["bytes"] > 100_000 and live["ExecutorState"]["live"] == 0
    assert live["CachedPlanSource"]["live_count"] % 100 == 0
    # The linker has folded two functions of conda-forge's build.
    warnings = [text for text in summary["warnings"] if "functions with one address" not in text]
    assert not refusals(summary) and warnings == []
    assert "--patches=postgresql" in hint
