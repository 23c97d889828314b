"""Python programs, against Python's own stacks, their own counts, and memray."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from attach_helpers import attached, target
from harness import LIBRARY, PROGRAMS, ROOT, Profile, build, conda, missing, need, record, run

SCRIPTS = PROGRAMS / "python"
COUNTS = SCRIPTS / "counts.py"
ALL = ["3.9", "3.10", "debian", "3.12", "3.13", "3.14", "3.14t"]
MAIN = ["3.9", "debian", "3.14"]
LOOP = "_PyEval_EvalFrameDefault"


def prefix_of(version):
    return Path("/usr") if version == "debian" else conda(f"python-{version}")


def python(version, *arguments):
    return [prefix_of(version) / "bin" / "python3", "-S", *arguments]


def made_by_line(profile):
    """The allocations on each line of counts.py that ends in a name."""
    flat = Counter()
    for value, line in re.findall(
        r"(?m)^ *(\d+) .* \S*counts\.py:(\d+)$", profile.report("--text", "--lines")
    ):
        flat[int(line)] += int(value)
    lines = enumerate(COUNTS.read_text().splitlines(), 1)
    return {text.split("# ")[1]: flat[n] for n, text in lines if "object()  # " in text and flat[n]}


def python_frames(stack):
    return tuple(label for label in stack if re.search(r"\.py:\d+$", label))


@pytest.mark.parametrize("version", ALL)
def test_offsets_equal_the_headers(version):
    (headers,) = prefix_of(version).glob("include/python3.*") or missing("python3-dev")
    folders = [f"-I{headers}", f"-I{ROOT / 'src' / 'lib'}", f"-I{ROOT / 'src' / 'core'}"]
    run([build("python/layout.c", "-O0", "-w", *folders)])


@pytest.mark.parametrize("version", [*MAIN, "3.14t"])
def test_allocations_are_exact_by_line(tmp_path, version):
    profile = record(tmp_path, "--runtime=python", *python(version, COUNTS, "everywhere"))

    names = ["function", "generator", "coroutine", "größe_計算_𠀀", "in_child"]
    assert made_by_line(profile) == {**dict.fromkeys(names, 10_000), "in_thread": 40_000}
    summary = profile.json()
    assert summary["heaps"] == ["python", "malloc"]
    flat = {function["name"]: function["flat"] for function in summary["functions"]}
    assert 10_000 <= flat["größe_計算_𠀀"] < 10_010


@pytest.mark.parametrize("version", MAIN)
@pytest.mark.parametrize(
    ("setting", "times"),
    [("-Xdev", 1), ("PYTHONMALLOC=malloc", 1), ("PYTHONMALLOC=debug", 1), ("-Xtracemalloc", 2)],
)
def test_other_allocators_change_no_count(tmp_path, version, setting, times):
    env = dict([setting.split("=")]) if "=" in setting else {}
    arguments = [*([] if env else [setting]), COUNTS, *["untrace"] * (times - 1)]
    profile = record(tmp_path, "--runtime=python", *python(version, *arguments), env=env)

    assert made_by_line(profile) == {"function": 10_000 * times}


@pytest.mark.parametrize("version", MAIN)
@pytest.mark.parametrize("how", ["linked", "loaded"])
def test_an_embedded_python_that_starts_twice(tmp_path, version, how):
    prefix = prefix_of(version)
    folder = prefix / "lib" / ("x86_64-linux-gnu" if version == "debian" else "")
    (library,) = folder.glob("libpython3.*.so.1.0")
    flags = ["-Wl,--no-as-needed", library, f"-Wl,-rpath,{folder}"] if how == "linked" else []
    command = [build("python/embedder.c", *flags), COUNTS, *([] if flags else [library])]
    env = {"PYTHONHOME": prefix, "PYTHONMALLOC": "malloc" if flags else "pymalloc"}
    profile = record(tmp_path, "--runtime=python", *command, env=env)

    assert made_by_line(profile) == {"function": 20_000}
    afterwards = profile.folded("--heap=malloc", "--focus=after_python")
    assert {stack[-3:] for stack in afterwards} == {("main", "after_python", "calloc")}


@pytest.mark.parametrize("version", ["debian", "3.14t"])
def test_live_bytes_and_the_peak(tmp_path, version):
    script = """if True:
        import os, sys
        def keep(): return [bytes(1000) for _ in range(500)]
        def spike(): return len(bytes(5_000_000))
        def grow(array): array.extend(b"x" * 100 * 1000)
        kept, array = keep(), bytearray(1)
        spike(), grow(array), grow(array)
        print(sys.getsizeof(kept[0]) * 500 + sys.getsizeof(kept), array.__alloc__(), flush=True)
        os._exit(0)"""
    profile = record(tmp_path, "--runtime=python", *python(version, "-c", script))

    def total(metric, name):
        return sum(profile.folded(f"--metric={metric}", f"--focus=^{name}$").values())

    kept, grown = map(int, profile.done.stdout.split())
    assert total("live", "keep") == pytest.approx(kept, abs=300)
    assert total("live", "grow") == pytest.approx(grown, abs=100)
    assert total("live", "spike") == 0
    assert 5_000_000 < total("peak", "spike") < 5_000_200


@pytest.mark.parametrize("version", ALL)
def test_stacks_equal_pythons_own(tmp_path, version):
    command = python(version, SCRIPTS / "stacks.py")
    profile = record(tmp_path, "--func=getppid@libc", "--check-stacks", *command)

    ours = Counter()
    for stack, count in profile.folded("--lines").items():
        ours[python_frames(stack)] += count
    assert ours == Counter(map(tuple, json.loads(profile.done.stdout)))
    assert profile.json()["warnings"] == []

    # Between two Python frames lie the C functions that led from the one to the other.
    (stack,) = profile.folded("--focus=^sort_key$")
    between = stack[stack.index("main", stack.index("<module>")) + 1 : stack.index("sort_key")]
    assert between[0] == LOOP
    assert len(between) > 2
    assert stack[0] == "_start"


@pytest.mark.parametrize("engine", ["jump", "trap"])
def test_native_frames_and_totals_are_those_of_runtime_none(tmp_path, engine):
    """Our own calls of Python's functions are not counted either."""
    script = "import os\ndef look(): os.getppid()\nsorted(range(9), key=lambda _: look() or 0)"
    options = ["--func=getppid@libc", "--func=PyGILState_GetThisThreadState", f"--engine={engine}"]
    mixed = record(tmp_path, *options, *python("debian", "-c", script))
    native = record(tmp_path, *options, "--runtime=none", *python("debian", "-c", script), name="n")

    assert mixed.json()["totals"] == native.json()["totals"]
    assert mixed.folded("--probe=getppid", "--hide=^<string>$") == native.folded("--probe=getppid")
    for flags, name in ([], "look"), (["--no-wrappers"], native.json()["functions"][0]["name"]):
        first = mixed.json("--probe=getppid", f"--focus={LOOP}", *flags)["functions"][0]
        assert (first["name"], first["flat"]) == (name, 9)


def test_functions_of_one_name_stay_apart(tmp_path):
    (tmp_path / "other.py").write_text("import os\ndef main(): os.getppid()\n")
    (tmp_path / "app.py").write_text(
        "import os, other\ndef main(): os.getppid(), os.getppid(), other.main()\nmain()\n"
    )
    profile = record(tmp_path, "--func=getppid@libc", *python("debian", "app.py"))

    found = [each for each in profile.json()["functions"] if each["name"] == "main"]
    assert {Path(each["file"]).name: each["flat"] for each in found} == {"app.py": 2, "other.py": 1}


@pytest.mark.parametrize("version", [*MAIN, "3.12"])
def test_samples_at_any_instruction(tmp_path, version):
    command = python(version, SCRIPTS / "busy.py", "0.5")
    profile = record(tmp_path, "--wall", "--frequency=4000", "--depth=400", *command)

    stacks = profile.folded("--lines", "--focus=busy.py|unreadable")
    whole = [
        count
        for stack, count in stacks.items()
        if re.match(r"<module> \S*busy.py", "".join(python_frames(stack)[:1]))
    ]
    assert sum(whole) > 1000
    # By distinct stack, since a thread that waits for the processor adds weight to one.
    assert len(stacks) - len(whole) <= 1 + len(stacks) // 200


@pytest.mark.parametrize("version", MAIN)
def test_a_stack_deeper_than_the_limit_keeps_its_innermost_frames(tmp_path, version):
    script = "import os\ndef leaf(): os.getppid()\ndef r(n): r(n - 1) if n else leaf()\nr(500)"
    profile = record(tmp_path, "--func=getppid@libc", "--depth=40", *python(version, "-c", script))

    (stack,) = profile.folded()
    assert stack[0] == "[cut]"
    assert [name for name in stack if name in ("r", "leaf")] == ["r"] * 39 + ["leaf"]
    assert stack[stack.index("leaf") + 1] == LOOP


@pytest.mark.parametrize("version", MAIN)
def test_recording_starts_and_stops_in_a_running_interpreter(tmp_path, version):
    script = f"""if True:
        import ctypes, runpy
        library = ctypes.PyDLL({str(LIBRARY[64])!r})
        function = runpy.run_path({str(COUNTS)!r})["function"]
        for name in b"1.tprof", b"2.tprof":
            assert library.trapprof_start(name, b"--runtime=python") == 0
            function()
            library.trapprof_stop()
            function()"""
    run(python(version, "-c", script), cwd=tmp_path)

    for name in "1.tprof", "2.tprof":
        assert made_by_line(Profile(tmp_path / name)) == {"function": 10_000}


@pytest.mark.parametrize("version", MAIN)
def test_attaching_again_and_again_while_a_thread_allocates(tmp_path, version):
    script = f"""if True:
        import ctypes, os, runpy, sys, threading, time
        function = runpy.run_path({str(COUNTS)!r})["function"]
        def churn():
            while not done: eval("[str(i) for i in range(300)]"), time.sleep(0.001)
        def answer():
            allocator = (ctypes.c_size_t * 5)()
            ctypes.pythonapi.PyMem_GetAllocator(2, allocator)
            code_type = (ctypes.c_size_t * 8).from_address(id(type(churn.__code__)))
            print(os.getpid(), *allocator, code_type[6], flush=True)
        done = False
        threading.Thread(target=churn).start()
        answer()
        for line in sys.stdin: function(), answer()
        done = True"""
    with target(*python(version, "-c", script)) as server:
        for _ in range(2):
            with attached(tmp_path, server.pid, "--runtime=python") as profile:
                assert server.ask("go") != server.greeting
            assert server.ask("go") == server.greeting
            assert made_by_line(profile) == {"function": 10_000}


@pytest.mark.parametrize(("minor", "said"), [(99, "3.99"), (12, "laid out"), (13, "laid out")])
def test_another_version_or_layout_gets_one_warning(tmp_path, minor, said):
    """A copy of Debian's Python whose Py_Version is changed."""
    original = Path("/usr/bin/python3").resolve()
    dump = run([need("objdump"), "-dF", "-j.rodata", "--disassemble=Py_Version", original]).stdout
    image = bytearray(original.read_bytes())
    image[int(re.search(r"<Py_Version.*File Offset: (\w+)", dump)[1], 16) + 2] = minor
    (tmp_path / "python").write_bytes(image)
    (tmp_path / "python").chmod(0o755)
    command = ["--runtime=python", "./python", "-S", COUNTS]
    summary = record(tmp_path, *command, env={"PYTHONHOME": "/usr"}).json()

    assert summary["heaps"] == ["malloc"]
    assert [said in warning for warning in summary["warnings"]] == [True]
    assert "<module>" not in [function["name"] for function in summary["functions"]]


def test_counts_on_the_hot_lines_equal_memrays(tmp_path):
    interpreter = conda("python-3.13") / "bin" / "python3"
    workload = (ROOT / "bench" / "workloads" / "objects.py").read_text()
    (tmp_path / "objects.py").write_text(workload.replace("20000", "20000 // 4").replace("15", "2"))
    memray = ["-m", "memray", "run", "-qo", "memray.bin", "--trace-python-allocators"]
    run([interpreter, *memray, "objects.py"], cwd=tmp_path)
    counted = run([interpreter, ROOT / "bench" / "memray_lines.py", "memray.bin"], cwd=tmp_path)
    profile = record(tmp_path, "--runtime=python", interpreter, "objects.py")

    text = profile.report("--text", "--lines")
    for place, count in list(json.loads(counted.stdout).items())[:2]:
        ours = re.search(rf"(?m)^ *(\d+) .* {re.escape(place)}$", text)[1]
        assert int(ours) == pytest.approx(count, rel=0.001)
