"""The floors and long trials of trapprof -p. Run: ./bootstrap bench attach [ROW...]"""

import hashlib
import os
import re
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TRAPPROF = str(Path(os.environ.get("TRAPPROF_BUILD", ROOT / "build")).resolve() / "trapprof")
MOST_PAUSE_MS = 50
MOST_HIT_RATIO = 1.25
MOST_DETACHED_RATIO = 1.05
MOST_KIB_A_CYCLE = 16
NGINX_CONFIGURATION = """
daemon off; worker_processes 2; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; location / {{ return 200 "hello"; }} }}
}}
"""

Process = subprocess.Popen[str]
Verdicts = Iterator[tuple[str, bool]]


@contextmanager
def running(*command: object) -> Iterator[Process]:
    pipe = subprocess.PIPE
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def line_of(process: Process, question: str = "") -> str:
    assert process.stdin and process.stdout
    process.stdin.write(question)
    process.stdin.flush()
    return process.stdout.readline()


def compiled(source: str) -> str:
    subprocess.run(
        ["gcc", "-O2", "-pthread", "-D_GNU_SOURCE", "-o", "program", ROOT / source], check=True
    )
    return "./program"


def code_of(pid: int) -> dict[str, bytes]:
    """A digest of each file's code, but for trapprof's and the library that churn.c reloads."""
    digests = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        lines = Path(f"/proc/{pid}/maps").read_text()
        for start, end, path in re.findall(r"(?m)^(\w+)-(\w+) r-xp .* (/.*|\[vdso\])$", lines):
            if not re.search(r"trapprof-image|/libm\.", path):
                size = int(end, 16) - int(start, 16)
                code = os.pread(memory.fileno(), size, int(start, 16))
                digests[path] = hashlib.sha1(code).digest()
    return digests


def resident_kib(pid: int) -> int:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def cycles(pid: int, count: int, *options: str) -> list[float]:
    """Attaches and detaches, and returns each attach's pause in ms."""
    command = [TRAPPROF, "-q", "-o", "profile", "-p", str(pid), "--duration=10ms", *options]
    pauses = []
    for _ in range(count):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr)
        value, unit = re.findall(r"paused for ([\d.]+)(us|ms|s)", done.stderr)[0]
        pauses.append(float(value) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit])
    return pauses


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("a server has not started")
        time.sleep(0.01)


def hits() -> Verdicts:
    """The processes take turns, so that a change in the machine's speed affects them alike."""
    program = compiled("bench/programs/on_request.c")
    for options in ["--objects", "--func=probed"], ["--func=probed", "--no-stacks"]:
        with (
            running(program) as bare,
            running(program) as joined,
            running(TRAPPROF, "-q", "-o", "launched", *options, program) as launched,
        ):

            def least(*processes: Process) -> list[list[float]]:
                rounds = [[line_of(each, "\n").split() for each in processes] for _ in range(5)]
                return [
                    [min(float(row[who][what]) for row in rounds) for who in range(len(processes))]
                    for what in (0, 1)
                ]

            line_of(joined, "\n")
            with running(TRAPPROF, "-q", "-o", "profile", *options, "-p", joined.pid) as launcher:
                line_of(launcher)
                during = least(joined, launched)
            after = least(joined, bare)
        for what, name in enumerate(["malloc and free", "a call"]):
            if what == 0 and "--objects" not in options:
                continue
            name += " without stacks" * ("--no-stacks" in options)
            ours, theirs = during[what]
            text = f"{name}: {ours:.1f} ns attached, {theirs:.1f} launched"
            yield text, ours <= MOST_HIT_RATIO * theirs
            ours, theirs = after[what]
            text = f"{name}: {ours:.1f} ns after the detach, {theirs:.1f} bare"
            yield text, ours <= MOST_DETACHED_RATIO * theirs


def redis() -> Verdicts:
    with running("redis-server", "--port", 0, "--unixsocket", "socket", "--save", "") as server:
        wait_for(Path("socket").exists)
        before = code_of(server.pid)
        with running(
            "redis-benchmark", "--csv", "-l", "-s", "socket", "-c", 4, "-t", "set,get"
        ) as load:
            assert load.stdout
            pauses = cycles(server.pid, 100, "--objects")
            is_running = load.poll() is None
            load.terminate()
            output = load.stdout.read()
        median = statistics.median(pauses)
        text = f"paused for {pauses[0]:.1f} ms at first, {median:.1f} ms in the median"
        yield text, max(pauses[0], median) <= MOST_PAUSE_MS
        yield "no failed request in 100 cycles", is_running and "rror" not in output
        yield "identical code", code_of(server.pid) == before


def nginx() -> Verdicts:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("nginx.conf").write_text(NGINX_CONFIGURATION.format(port=port))
    with running("nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "error.log") as server:
        children = Path(f"/proc/{server.pid}/task/{server.pid}/children")
        wait_for(lambda: len(children.read_text().split()) == 2)
        pids = [server.pid, *map(int, children.read_text().split())]
        before = [code_of(pid) for pid in pids]
        with running("wrk", "-t1", "-c4", "-d1h", f"http://127.0.0.1:{port}/") as load:
            assert load.stdout
            cycles(server.pid, 100, "--objects", "--alloc=ngx_palloc size=arg2 heap=pool")
            load.send_signal(signal.SIGINT)
            output = load.stdout.read()
        served = int(re.findall(r"(\d+) requests in", output)[0])
        is_clean = served > 0 and not re.search("errors|Non-2xx", output)
        yield f"no failed request of {served:,} in 100 cycles", is_clean
        yield "identical code, in the same processes", [code_of(pid) for pid in pids] == before


def churn() -> Verdicts:
    with running(compiled("tests/programs/attach/churn.c")) as program:
        line_of(program)
        before = code_of(program.pid)
        cycles(program.pid, 50)
        warm = resident_kib(program.pid)
        cycles(program.pid, 150)
        growth = (resident_kib(program.pid) - warm) / 150
        yield "identical code after 200 cycles", code_of(program.pid) == before
        yield f"{growth:.1f} KiB more a cycle", growth <= MOST_KIB_A_CYCLE


def kills() -> Verdicts:
    """The tracer is killed at each of its calls of ptrace, and at each of its writes."""
    source = "tests/programs/attach/service.c"
    with running(compiled(source)) as program:
        line_of(program)
        line_of(program, "work\n")
        before = code_of(program.pid), os.listdir(f"/proc/{program.pid}/fd")
        attach = [TRAPPROF, "-q", "-o", "profile", "-p", str(program.pid), "--duration=1ms"]
        for call in "ptrace", "pwrite64":
            step = 0
            while step == 0 or "SIGKILL" in Path("trace").read_text():
                step += 1
                strace = ["strace", "-f", "-o", "trace", "-e", f"trace={call}"]
                strace += ["-e", f"inject={call}:signal=KILL:when={step}"]
                subprocess.run(strace + attach, capture_output=True, check=False)
                if not line_of(program, "work\n"):
                    sys.exit(f"the program died at call {step} of {call}")
                detach = [TRAPPROF, f"--detach={program.pid}"]
                subprocess.run(detach, capture_output=True, check=True)
            yield (
                f"identical code after a kill at each of {step - 1} calls of {call}",
                code_of(program.pid) == before[0],
            )
        left = set(os.listdir(f"/proc/{program.pid}/fd")) - set(before[1])
        texts = [Path(f"/proc/{program.pid}/fdinfo/{fd}").read_text() for fd in left]
        flags = [int(re.findall(r"flags:\s*(\d+)", text)[0], 8) for text in texts]
        yield (
            f"{len(left)} descriptors left by all those kills, which an exec closes",
            all(each & os.O_CLOEXEC for each in flags),
        )


ROWS = {"hits": hits, "redis": redis, "nginx": nginx, "churn": churn, "kills": kills}


def main() -> int:
    misses = 0
    for name in sys.argv[1:] or ROWS:
        if name not in ROWS:
            sys.exit(f"there is no row {name}: choose from {', '.join(ROWS)}")
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            for text, holds in ROWS[name]():
                print(f"{name}: {text}{'' if holds else '  MISSED'}", flush=True)
                misses += not holds
            os.chdir(ROOT)
    return misses != 0


if __name__ == "__main__":
    sys.exit(main())
