"""The launcher's options, refusals, summary and --list."""

import os
import re
import shlex
import shutil
import stat

import pytest
from harness import BUILD, LIBRARY, ROOT, TRAPPROF, build, need, record, run


@pytest.fixture(scope="module")
def shop():
    return build("launch/shop.cc")


def executable(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(0o755)
    return path


def refused(directory, *arguments, status=125):
    """The one line of a launch that must fail before anything runs or is written."""
    before = sorted(os.listdir(directory))
    done = run([TRAPPROF, *arguments], status=status, cwd=directory)
    assert done.stdout == ""
    assert re.fullmatch(r"trapprof: .*\n", done.stderr)
    assert sorted(os.listdir(directory)) == before
    return done.stderr


def test_help_starts_with_examples_and_fits_two_screens():
    lines = run([TRAPPROF, "--help"]).stdout.splitlines()
    assert "Examples:" in lines[:3]
    assert len(lines) <= 60 and max(map(len, lines)) <= 80
    assert re.fullmatch(r"trapprof \d+\.\d+\.\d+\n", run([TRAPPROF, "--version"]).stdout)


def test_patches_help_lists_every_shipped_set():
    listed = re.findall(r"^  (\w+) ", run([TRAPPROF, "--patches=help"]).stdout.split("\n\n")[0], re.M)
    assert sorted(listed) == sorted(p.name for p in (ROOT / "patches").iterdir() if not p.suffix)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--fucn=f"], "unknown option '--fucn': did you mean --func?"),
        (["--cpu", "--frequency=4001"], "--frequency=4001: expected a whole number from 1 to 4000"),
        (["--every=2", "--sample-bytes=1M"], "cannot combine"),
        (["--alloc=my_alloc size=argx"], "'size=argx': expected argN"),
        (["--patches=missing/file"], "No such file or directory"),
        (["-o", "missing/run.tprof"], "cannot write the profile missing/run.tprof"),
        (["-o", "."], "it is a directory"),
        (["--\x1b[2J\n"], r"'--\x1b[2J\x0a'"),
    ],
)
def test_bad_option_gets_one_message(tmp_path, shop, arguments, message):
    assert message in refused(tmp_path, *arguments, shop)


def test_no_program(tmp_path):
    assert "no program" in refused(tmp_path)
    assert "no program" in refused(tmp_path, "--objects", "--")


def test_error_in_a_patch_file_names_file_line_and_word(tmp_path, shop):
    (tmp_path / "pool").write_text("heap pool\n\nalloc my_alloc sise=arg1\n")
    assert refused(tmp_path, "--patches=pool", shop) == (
        "trapprof: pool:3: expected size=, pool=, result=, fail=, heap=, if=, key= or sum=, "
        "not 'sise=arg1'; did you mean size=?\n"
    )


def test_profile_never_replaces_the_program(tmp_path, shop):
    shutil.copy(shop, tmp_path / "app")
    assert "would replace the program" in refused(tmp_path, "-o", "app", "./app")
    assert (tmp_path / "app").read_bytes() == shop.read_bytes()


@pytest.mark.parametrize(
    "name, message",
    [
        ("no-such-program", "not found in PATH"),
        ("orphan", "did you mean ./orphan?"),
        ("./absent", "No such file"),
        ("./data", "Permission denied"),
        ("/", "Is a directory"),
        ("./orphan", "its interpreter /no/such/shell"),
        ("./windows", "Unix line endings"),
        ("./loop", "Too many levels"),
    ],
)
def test_unrunnable_program_gives_the_status_of_env(tmp_path, name, message):
    (tmp_path / "data").write_text("echo ran\n")
    executable(tmp_path / "orphan", "#!/no/such/shell\n")
    executable(tmp_path / "windows", "#!/bin/sh\r\necho ran\r\n")
    executable(tmp_path / "loop", "#!./loop\n")
    status = run([need("env"), name], status=None, cwd=tmp_path).returncode
    assert status in (126, 127)
    assert message in refused(tmp_path, name, status=status)


def test_failed_exec_leaves_no_profile(tmp_path, shop):
    shutil.copy(shop, tmp_path / "app")
    with open(tmp_path / "app", "ab"):
        assert "Text file busy" in refused(tmp_path, "./app", status=126)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["-fsanitize=address"], "AddressSanitizer"),
        (["-fsanitize=address", "-static-libasan", "-s"], "a sanitizer"),
        (["-fsanitize=thread"], "ThreadSanitizer"),
    ],
)
def test_unprofilable_build_is_refused_also_as_an_interpreter(tmp_path, flags, message):
    shutil.copy(build("launch/shop.cc", *flags), tmp_path / "app")
    executable(tmp_path / "script", "#! ./app -x\n")
    assert message in refused(tmp_path, "./app")
    assert re.search(f"its interpreter ./app: .*{message}", refused(tmp_path, "./script"))


def test_setuid_and_foreign_programs_are_refused(tmp_path, shop):
    image = shop.read_bytes()
    executable(tmp_path / "setuid", image).chmod(0o755 | stat.S_ISUID)
    executable(tmp_path / "arm", image[:18] + (183).to_bytes(2, "little") + image[20:])
    executable(tmp_path / "app.exe", b"MZ\x90\0")
    executable(tmp_path / "cut", image[:20])
    assert "setuid" in refused(tmp_path, "./setuid")
    assert "another architecture" in refused(tmp_path, "./arm")
    assert "another operating system" in refused(tmp_path, "./app.exe")
    assert "damaged" in refused(tmp_path, "./cut", status=126)


def test_script_without_a_first_line_and_the_loader_itself_run(tmp_path, shop):
    executable(tmp_path / "script", 'echo "$1"\n')
    assert record(tmp_path, "./script", "--help").done.stdout == "--help\n"
    profile = record(tmp_path, "--func=my_alloc", "/lib64/ld-linux-x86-64.so.2", shop)
    assert profile.json()["totals"]["count"] == int(profile.done.stdout.split()[-1])


def test_summary_has_totals_callers_and_a_command_that_works(tmp_path, shop):
    done = record(tmp_path, "--func=my_alloc", shop, name="it's a\tname.tprof").done
    assert done.stdout == "started\n1234\n"
    lines = done.stderr.splitlines()
    assert "1,234 calls" in lines[0]
    assert re.match(r" +1,200 +97.2% +shop::add_item", lines[1])
    assert re.match(r" +34 +2.8% +shop::add_order", lines[2])
    assert "shop::add_item" in run([need("bash"), "-c", lines[-1]], cwd=tmp_path).stdout


def test_summary_names_a_refused_probe(tmp_path):
    done = record(tmp_path, "--alloc=my_alloc size=%rdi", build("launch/shop.cc", bits=32)).done
    assert re.search("my_alloc was refused.*register", done.stderr)


def test_summary_marks_estimates(tmp_path, shop):
    options = "--alloc=my_alloc", "--every=10", "--seed=1"
    lines = record(tmp_path, *options, shop).done.stderr.splitlines()
    assert "1,234 allocations" in lines[0] and re.match(r" +~[\d,]+ +\S+% +~\S+B  ", lines[1])


def test_default_name_has_the_programs_pid_and_quiet_is_quiet(tmp_path):
    done = run([TRAPPROF, "-q", "sh", "-c", "cd /; echo $$"], cwd=tmp_path)
    assert done.stderr == ""
    assert os.listdir(tmp_path) == [f"trapprof.sh.{done.stdout.strip()}.tprof"]


@pytest.mark.parametrize(
    "option, message",
    [
        ("--func=my_aloc", "did you mean my_alloc?"),
        ("--alloc=MY_ALLOC", "did you mean my_alloc?"),
        ("--func=add_item", "did you mean shop::add_item?"),
        ("--func=shop::add_order(int)", "did you mean 'shop::add_order(long)'?"),
        ("--func=my_alloc@libc", "did you mean my_alloc@shop?"),
        ("--func=my_alloc@shopp", "did you mean shop?"),
        ("--calls=libz", "no loaded module matches 'libz'"),
        ("--within=qqqqqqqq", "inlined, or stripped"),
        ("--func=0x3@shop", "0x3@shop"),
    ],
)
def test_unmatched_pattern_is_an_error_with_near_names(tmp_path, shop, option, message):
    done = record(tmp_path, "-q", option, shop, status=125).done
    assert done.stdout == "started\n1234\n"
    assert message in done.stderr


def test_programs_own_failure_outranks_an_unmatched_pattern(tmp_path, shop):
    assert "my_aloc" in record(tmp_path, "--func=my_aloc", shop, 3, status=3).done.stderr


def test_pattern_may_match_in_a_child_alone(tmp_path, shop):
    (tmp_path / "set").write_text("alloc my_alloc\noptional free my_free\nwrapper absent\n")
    profile = record(tmp_path, "--patches=set", "sh", "-c", f"rm set; {shlex.quote(str(shop))}; :")
    assert profile.json()["totals"]["bytes"] == 1200 * 16 + 34 * 100


@pytest.mark.parametrize("bits", [64, 32])
def test_list_prints_the_plan_and_runs_nothing(tmp_path, bits):
    program = build("launch/shop.cc", bits=bits)
    symbols = run([need("nm"), program]).stdout
    address = int(re.search(r"(\w+) T my_alloc", symbols)[1], 16)
    done = run(
        [TRAPPROF, "--list", "--engine=trap", "--func=my_alloc", program],
        cwd=tmp_path,
        env={"TMPDIR": tmp_path},
    )
    assert [line.split() for line in done.stdout.splitlines()[1:]] == [
        ["trap", "func", hex(address), "shop", "my_alloc"]
    ]
    assert os.listdir(tmp_path) == []


def test_list_gives_reasons_and_reports_unmatched_patterns(tmp_path):
    program = build("launch/shop.cc", bits=32)
    done = run([TRAPPROF, "--list", "--alloc=my_alloc size=%rdi", program], cwd=tmp_path)
    assert re.search(r"^refused +alloc .* my_alloc .*register", done.stdout, re.M)
    done = run([TRAPPROF, "--list", "--func=my_aloc", program], status=125, cwd=tmp_path)
    assert "did you mean my_alloc?" in done.stderr and "started" not in done.stdout


def install(prefix):
    """Lays the launcher and the 64-bit library out as `make install` does."""
    for source, place in (TRAPPROF, "bin"), (LIBRARY[64], "lib"):
        (prefix / place).mkdir(parents=True)
        shutil.copy(source, prefix / place)
    run(["sh", ROOT / "scripts/link-preload-tree", "lib/trapprof/preload", "", "lib/libtrapprof.so"], cwd=prefix)


@pytest.mark.parametrize("place", ["moved", "my tools: $LIB"])
def test_library_is_found_after_a_move_and_through_a_link(tmp_path, shop, place):
    install(tmp_path / "prefix")
    (tmp_path / "prefix").rename(tmp_path / place)
    (tmp_path / "link").symlink_to(tmp_path / place / "bin/trapprof")
    done = run([tmp_path / "link", "--func=my_alloc", shop], cwd=tmp_path)
    assert "1,234 calls" in done.stderr and "ld.so" not in done.stderr


def test_missing_library_is_named(tmp_path, shop):
    install(tmp_path)
    launcher = tmp_path / "bin/trapprof"
    done = run([launcher, build("launch/shop.cc", bits=32)], status=125, cwd=tmp_path)
    assert "no 32-bit library" in done.stderr
    (tmp_path / "lib/libtrapprof.so").unlink()
    assert "cannot find libtrapprof.so" in run([launcher, shop], status=125, cwd=tmp_path).stderr


def test_environment_gains_two_variables_and_keeps_another_preload(tmp_path):
    def environment(*command, preload):
        words = run([*command, need("env"), "-0"], env={"LD_PRELOAD": preload}, cwd=tmp_path).stdout
        return dict(word.split("=", 1) for word in words.split("\0") if word)

    bare = environment(preload="libm.so.6")
    seen = environment(TRAPPROF, preload=f"{LIBRARY[64]} libm.so.6")
    assert seen.pop("TRAPPROF_RUN")
    assert seen == bare | {"LD_PRELOAD": f"libm.so.6:{BUILD}/preload/$LIB/libtrapprof.so"}
