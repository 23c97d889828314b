"""The README's examples run and print what it shows, and the manual's links lead somewhere."""

import re

import pytest
from harness import BUILD, ROOT, build, need, run

README = (ROOT / "README.md").read_text()


def blocks(language):
    found = re.findall(rf"^```{language}\n(.*?)^```$", README, re.MULTILINE | re.DOTALL)
    assert found
    return found


@pytest.fixture
def shell(tmp_path):
    """Runs a line where build/ has the tools and the example, which is also ./app."""
    pool = build(ROOT / "examples" / "pool.c")
    (tmp_path / "build" / "examples").mkdir(parents=True)
    (tmp_path / "build" / "examples" / "pool").symlink_to(pool)
    (tmp_path / "app").symlink_to(pool)
    for tool in "trapprof", "trapprof-report":
        (tmp_path / "build" / tool).symlink_to(BUILD / tool)
    settings = {"PATH": f"{BUILD}:/usr/bin:/bin", "LD_LIBRARY_PATH": BUILD}
    return lambda line: run([need("sh"), "-c", f"exec 2>&1; {line}"], cwd=tmp_path, env=settings)


def test_the_output_shown_is_real(shell):
    for example in re.split(r"^\$ ", "".join(blocks("console")), flags=re.MULTILINE)[1:]:
        command, *shown = example.splitlines()
        pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown)
        output = shell(command).stdout
        assert re.fullmatch(pattern, output), f"$ {command}\n{output}"


def test_every_command_works(shell, tmp_path):
    for line in filter(None, "".join(blocks("sh")).splitlines()):
        before = set(tmp_path.glob("*.tprof"))
        shell(line)
        assert len(set(tmp_path.glob("*.tprof")) - before) == ("./app" in line), line
    assert "<html" in (tmp_path / "report.html").read_text()


def test_the_table_lists_every_page():
    listed = set(re.findall(r"\(docs/(.*?)\)", README.partition("## Documentation")[2]))
    assert listed == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_links_lead_to_files():
    broken = []
    for page in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        prose = re.sub(r"^```.*?^```|`[^`\n]*`|^    [^\n]*", "", page.read_text(), flags=re.M | re.S)
        targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", prose)
        broken += [f"{page.name}: {to}" for to in targets if not (page.parent / to).exists()]
    assert broken == []
