"""The library without the launcher: its variables, its file, and the ends of a process."""

import os
import resource
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import LIBRARY, TRAPPROF, Profile, build, need, record, run
from library_helpers import both_sizes, hits, preloaded, warnings

# An untrimmed profile is tens of megabytes long.
TRIMMED = 2 << 20


def run_marks(directory, bits, *arguments, source="lifetime/ends.c", **options):
    env = preloaded(bits, TRAPPROF_OPTIONS="--func=mark", CPUPROFILE="run.tprof")
    done = run([build(source, bits=bits), *arguments], env=env, cwd=directory, **options)
    assert done.stderr == ""
    return Profile(directory / "run.tprof", done)


@both_sizes
def test_exports_only_the_public_names(bits):
    table = run([need("nm"), "-D", "--defined-only", "-j", LIBRARY[bits]]).stdout.split()
    assert "trapprof_start" in table
    others = [name for name in table if not name.startswith(("trapprof_", "Profil"))]
    # Ruby calls this one when a script loads the library.
    assert others == ["Init_libtrapprof"]


@both_sizes
def test_takes_no_memory_from_the_program(bits):
    table = run([need("nm"), "-D", "--undefined-only", "-j", LIBRARY[bits]]).stdout.split()
    imported = {name.split("@")[0] for name in table}
    assert "getauxval" in imported
    assert not imported & {"malloc", "calloc", "realloc", "free", "qsort", "strdup", "fopen"}


@both_sizes
@pytest.mark.parametrize(
    "variables",
    [{}, {"CPUPROFILE_OBJECTS": "0", "CPUPROFILE": "", "TRAPPROF_OPTIONS": "", "TRAPPROF_RUN": ""}],
)
def test_does_nothing_unasked(tmp_path, bits, variables):
    done = run([build("lifetime/ends.c", bits=bits)], env=preloaded(bits, **variables), cwd=tmp_path)
    assert (done.stderr, os.listdir(tmp_path)) == ("", [])


@both_sizes
@pytest.mark.parametrize(
    "variables, probe",
    [
        ({"CPUPROFILE_OBJECTS": "1"}, "malloc"),
        ({"CPUPROFILE_METHODS": "1"}, "mark"),
        ({"CPUPROFILE_REALTIME": "1"}, "wall"),
        ({"TRAPPROF_OPTIONS": "--func 'mar?'"}, "mark"),
    ],
)
def test_variable_chooses_what_to_record(tmp_path, bits, variables, probe):
    run([build("lifetime/ends.c", bits=bits)], env=preloaded(bits, **variables), cwd=tmp_path)
    (path,) = tmp_path.iterdir()
    assert path.match("trapprof.ends.[1-9]*.tprof")
    assert path.stat().st_mode & 0o777 == 0o600
    assert probe in [entry["function"] for entry in Profile(path).json()["probes"]]


@both_sizes
@pytest.mark.parametrize(
    "variables, named",
    [
        ({"TRAPPROF_OPTIONS": "--nonsense"}, "--nonsense"),
        ({"TRAPPROF_OPTIONS": "--depth='two\nlines'"}, "--depth"),
        ({"CPUPROFILE": "run.tprof", "CPUPROFILE_FREQUENCY": "4001"}, "4000"),
        ({"CPUPROFILESIGNAL": "9"}, "CPUPROFILESIGNAL"),
        ({"CPUPROFILE": "absent/run.tprof"}, "No such file"),
        ({"TRAPPROF_RUN": "nonsense"}, "TRAPPROF_RUN"),
    ],
)
def test_bad_value_gets_one_line(tmp_path, bits, variables, named):
    program = build("lifetime/many_stacks.c", bits=bits)
    done = run([program, 2], env=preloaded(bits, **variables), cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert line.startswith("trapprof: ") and named in line and "unprofiled" in line
    assert (done.stdout, os.listdir(tmp_path)) == ("4\n", [])


def test_run_that_has_gone_is_passed_over(tmp_path):
    env = preloaded(64, TRAPPROF_RUN=f"{1:016x}:{tmp_path}/run.tprof", CPUPROFILE="run.tprof")
    done = run([build("lifetime/ends.c")], env=env, cwd=tmp_path)
    assert (done.stderr, os.listdir(tmp_path)) == ("", [])


@both_sizes
def test_planted_link_is_not_followed(tmp_path, bits):
    (tmp_path / "victim").write_text("precious")
    (tmp_path / "run.tprof").symlink_to("victim")
    env = preloaded(bits, CPUPROFILE="run.tprof")
    done = run([build("lifetime/ends.c", bits=bits)], env=env, cwd=tmp_path)
    assert "symbolic link" in done.stderr
    assert (tmp_path / "victim").read_text() == "precious"


@both_sizes
def test_inert_in_a_setuid_program(bits):
    if os.geteuid() != 0:
        pytest.skip("only root can give a test program to another user")
    nobody = 65534
    # Unlike pytest's directories, this one can be reached by that user.
    with tempfile.TemporaryDirectory() as name:
        place = Path(name)
        shutil.copy(LIBRARY[bits], place)
        links = [f"-L{place}", f"-Wl,-rpath,{place}", "-ltrapprof"]
        program = Path(shutil.copy(build("lifetime/secure.c", *links, bits=bits), place))
        for path in place, program:
            os.chown(path, nobody, nobody)
        program.chmod(0o4755)
        done = run([program], env={"CPUPROFILE": "run.tprof"}, cwd=place)
        if done.stdout.startswith("0"):
            pytest.skip("setuid bits have no effect here")
        assert done.stdout == "1 0 -1\n"
        assert list(place.glob("*.tprof")) == []


@both_sizes
@pytest.mark.parametrize("first", [False, True])
def test_constructors_count_or_the_report_says_so(tmp_path, bits, first):
    flags = ["-shared", "-fPIC", *(["-Wl,-z,initfirst", "-Dputs=atoi"] if first else [])]
    early = build("lifetime/early_library.c", *flags, bits=bits, name="libearly.so")
    program = build("lifetime/ends.c", "-Wl,--no-as-needed", early, bits=bits)
    run([program], env=preloaded(bits, CPUPROFILE_OBJECTS=1, CPUPROFILE="p"), cwd=tmp_path)
    profile = Profile(tmp_path / "p")
    counted = any("allocate_early" in stack for stack in profile.folded())
    assert (counted, "initialised before" in warnings(profile)) == (not first, first)


@both_sizes
def test_list_runs_none_of_the_program(tmp_path, bits):
    early = build("lifetime/early_library.c", "-shared", "-fPIC", bits=bits, name="libearly.so")
    program = build("lifetime/many_stacks.c", "-Wl,--no-as-needed", early, bits=bits)
    listed = run([TRAPPROF, "--list", "--func=mark", program, 1], cwd=tmp_path).stdout
    assert "mark" in listed and "constructor ran" not in listed


@both_sizes
@pytest.mark.parametrize(
    "how, expected",
    [
        ("return", 5),
        ("_exit", 5),
        ("quick_exit", 5),
        ("pthread_exit", 5),
        ("exec_fails", 5),
        ("execv", 10),
        ("fexecve", 10),
        ("execveat", 10),
        ("children", 17),
        ("daemon", 12),
    ],
)
def test_orderly_end_leaves_one_whole_trimmed_file(tmp_path, bits, how, expected):
    profile = run_marks(tmp_path, bits, how)
    assert os.listdir(tmp_path) == ["run.tprof"]
    assert (hits(profile), profile.json()["complete"], warnings(profile)) == (expected, True, "")
    assert profile.path.stat().st_size < TRIMMED


@both_sizes
@pytest.mark.parametrize("how, status", [("raw_exit", 0), ("kill", -signal.SIGKILL)])
def test_launcher_tells_a_raw_exit_from_a_kill(tmp_path, bits, how, status):
    program = build("lifetime/ends.c", bits=bits)
    profile = record(tmp_path, "--func=mark", program, how, status=status)
    assert (hits(profile), profile.json()["complete"]) == (5, status == 0)


@both_sizes
def test_file_is_trimmed_under_a_running_thread(tmp_path, bits):
    profile = run_marks(tmp_path, bits, "busy_thread")
    assert profile.json()["complete"] and profile.path.stat().st_size < TRIMMED


@both_sizes
def test_children_in_our_memory_do_not_end_our_record(tmp_path, bits):
    profile = run_marks(tmp_path, bits, "children_then_kill", status=-signal.SIGKILL)
    assert (hits(profile), profile.json()["complete"]) == (17, False)


@both_sizes
def test_exec_that_cannot_join_is_named(tmp_path, bits):
    profile = run_marks(tmp_path, bits, "exec_unprofiled")
    assert hits(profile) == 5 and "ends" in warnings(profile)


@both_sizes
def test_thread_keeps_its_last_name(tmp_path, bits):
    profile = run_marks(tmp_path, bits, "named_thread")
    assert profile.json("--thread=late-name")["totals"]["count"] == 1


def assert_all_counted_and_some_dropped(profile):
    assert hits(profile) == int(profile.done.stdout)
    assert 0 < profile.json()["losses"]["dropped"] < hits(profile)


def limit(which, size):
    return lambda: resource.setrlimit(which, (size, size))


@both_sizes
def test_file_size_limit_gives_counted_drops(tmp_path, bits):
    small = limit(resource.RLIMIT_FSIZE, 1 << 20)
    profile = run_marks(tmp_path, bits, 17, source="lifetime/many_stacks.c", preexec_fn=small)
    assert_all_counted_and_some_dropped(profile)


@both_sizes
@pytest.mark.parametrize("size", [0, 600, 3000])
def test_tiny_file_size_limit_harms_nothing(tmp_path, bits, size):
    command = [build("lifetime/many_stacks.c", bits=bits), 4]
    env = preloaded(bits, TRAPPROF_OPTIONS="--func=mark")
    done = run(command, env=env, cwd=tmp_path, preexec_fn=limit(resource.RLIMIT_FSIZE, size))
    assert done.stdout == "16\n"


@both_sizes
def test_full_disk_gives_counted_drops(tmp_path, bits):
    own_mounts = [need("unshare"), "--map-root-user", "--mount"]
    if run([*own_mounts, "true"], status=None).returncode != 0:
        pytest.skip("this user may not mount a small file system")
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=1m none disk && env "$@" && cp disk/run.tprof .'
    variables = [f"LD_PRELOAD={LIBRARY[bits]}", "TRAPPROF_OPTIONS=--func=mark -o disk/run.tprof"]
    program = build("lifetime/many_stacks.c", bits=bits)
    done = run([*own_mounts, "sh", "-c", script, "sh", *variables, program, 17], cwd=tmp_path)
    assert_all_counted_and_some_dropped(Profile(tmp_path / "run.tprof", done))


@both_sizes
def test_profile_grows_past_its_first_mapping(tmp_path, bits):
    # With a limit, even a 64-bit process maps one window at a time.
    roomy = limit(resource.RLIMIT_AS, 2 << 30)
    profile = run_marks(tmp_path, bits, 18, source="lifetime/many_stacks.c", preexec_fn=roomy)
    assert profile.path.stat().st_size > 8 << 20
    assert (hits(profile), profile.json()["losses"]["dropped"]) == (1 << 18, 0)
