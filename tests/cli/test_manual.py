"""--help, the man pages and bash completion all agree with the parsers."""

import re
import shlex
from pathlib import Path

import pytest
from harness import BUILD, REPORT, ROOT, TRAPPROF, build, missing, need, run

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
OPTION = r"(?<![\w-])--[a-z][a-z-]*"
# The tables that each parser goes by.
TABLES = {TRAPPROF: "src/core/config/option_table.c", REPORT: "src/tools/report/command.c"}
VIEW = r'^(?:const struct view \w+ =\s*\{\s*(?:\.name = )?"|PICTURE_VIEW\()([a-z]+)'

each_tool = pytest.mark.parametrize("tool", TABLES, ids=lambda tool: tool.name)


def parsed_options(tool):
    names = re.findall(r'^\t\{"([a-z-]+)",', (ROOT / TABLES[tool]).read_text(), re.MULTILINE)
    if tool == REPORT:
        for source in (ROOT / "src" / "tools" / "report").rglob("*.c"):
            names += re.findall(VIEW, source.read_text(), re.MULTILINE)
    assert len(names) > 20
    return {f"--{name}" for name in names}


def rendered(page):
    done = run([need("man"), "--warnings", "-l", page], env={"MANWIDTH": 200, "LC_ALL": "C"})
    assert done.stderr == ""
    return done.stdout


def complete(line, directory):
    """What Tab offers at the | in `line`, which is split where readline would split it."""
    if not BASH_COMPLETION.exists():
        missing("bash-completion")
    before, after = line.split("|")
    split = lambda text: re.findall(r"[=:]+|[^\s=:]+", text)  # noqa: E731
    words = split(before) + [""] * before.endswith(" ")
    script = f"""
        source {BASH_COMPLETION}; source {shlex.quote(str(ROOT / "completions" / "trapprof"))}
        COMP_WORDS=({shlex.join(words + split(after))}) COMP_CWORD={len(words) - 1}
        COMP_LINE={shlex.quote(before + after)} COMP_POINT={len(before)}
        PATH={shlex.quote(str(BUILD))}:$PATH
        function=$(complete -p {words[0]} | cut -d ' ' -f 3)
        $function {words[0]}
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return set(run([need("bash"), "--norc", "-c", script], cwd=directory).stdout.split())


@each_tool
def test_help_lists_the_parsers_options(tool):
    lines = re.findall(r"^  [- ].*", run([tool, "--help"]).stdout, re.MULTILINE)
    assert set(re.findall(OPTION, " ".join(lines))) == parsed_options(tool)


@each_tool
def test_man_page_has_the_parsers_options_and_no_others(tool):
    page = rendered(BUILD / "man" / f"{tool.name}.1")
    section = re.search(r"^OPTIONS$(.*?)^\S", page, re.MULTILINE | re.DOTALL)[1]
    assert set(re.findall(OPTION, section)) == parsed_options(tool)
    assert set(re.findall(OPTION, page)) <= parsed_options(TRAPPROF) | parsed_options(REPORT)


def test_library_page_has_the_headers_functions():
    header = (ROOT / "include" / "trapprof.h").read_text()
    declarations = re.findall(r"^\w.*\btrapprof_\w+\(.*\);$", header, re.MULTILINE)
    page = rendered(ROOT / "man" / "trapprof.3")
    synopsis = page[page.index("SYNOPSIS") : page.index("DESCRIPTION")]
    assert sorted(re.findall(r"\w.*;", synopsis)) == sorted(declarations)


@each_tool
def test_completion_offers_the_parsers_options(tool, tmp_path):
    offered = complete(f"{tool.name} --|", tmp_path)
    assert {option.rstrip("=") for option in offered} == parsed_options(tool)


@pytest.mark.parametrize(
    "line, offered",
    [
        ("trapprof --func=pool_| ./pool", {"pool_alloc", "pool_free"}),
        ("trapprof --free=pool_f| -o out -- ./pool 1", {"pool_free"}),
        ("trapprof --within=strc| ./pool", {"strcmp"}),
        ("trapprof --func=pool_|", set()),
        ("trapprof --func=pool_| ./absent", set()),
        ("trapprof --eng|", {"--engine="}),
        ("trapprof --engine=|", {"auto", "jump", "trap", "leapfrog"}),
        ("trapprof --patches=je|", {"jemalloc"}),
        ("trapprof --patches=./no|", {"./notes.txt"}),
        ("trapprof --signal=US|", {"USR1", "USR2"}),
        ("trapprof -o no|", {"notes.txt"}),
        ("trapprof --time trapprof-rep|", {"trapprof-report"}),
        ("trapprof-report |", {"run.tprof"}),
        ("trapprof-report --base=r|", {"run.tprof"}),
        ("trapprof-report --thres|", {"--threshold="}),
    ],
)
def test_completion_of_values(tmp_path, line, offered):
    (tmp_path / "pool").symlink_to(build(ROOT / "examples" / "pool.c"))
    (tmp_path / "notes.txt").touch()
    (tmp_path / "run.tprof").touch()
    assert complete(line, tmp_path) == offered


@pytest.mark.parametrize("option", ["--metric", "--by"])
def test_completion_offers_the_values_that_the_parser_names(tmp_path, option):
    said = run([REPORT, f"{option}=?"], status=2).stderr
    named = re.split(r", | or | and ", re.search(r"(?:are|expected) (.*)", said)[1])
    assert complete(f"trapprof-report {option}=|", tmp_path) == set(named)


def test_completion_of_a_qualified_name(tmp_path):
    (tmp_path / "app.cc").write_text(
        "struct Pool { void *get(int); }; void *Pool::get(int) { return this; } int main() {}"
    )
    run([need("g++"), "app.cc", "-o", "app"], cwd=tmp_path)
    assert complete("trapprof --func=Po| ./app", tmp_path) == {"Pool::get"}
    assert complete("trapprof --func=Pool::g| ./app", tmp_path) == {"get"}
