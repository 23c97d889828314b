"""Fails if an #include between the directories of src/ points the wrong way."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# From the bottom up. A directory may include from its own layer and from those before it.
LIBRARY = "common, modules, probe unwind record, hit signals, attach, runtime, preload".split(",")
TOOLS = "common, names, launch report".split(",")
# Patching knows nothing of profiles.
BANNED = {"probe": ("record/", "common/profile_")}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]((\w+|\.\.)/[^">]+)[">]')


def allowed_directories() -> dict[str, set[str]]:
    allowed = {}
    for layers in LIBRARY, TOOLS:
        for index, layer in enumerate(layers):
            for directory in layer.split():
                allowed[directory] = set(" ".join(layers[: index + 1]).split())
    return allowed


def includes(source: Path) -> Iterator[tuple[str, str, str]]:
    """The place, the including directory and the header, for each include with a directory."""
    for path in sorted(source.rglob("*.[chS]")):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if match := INCLUDE.match(line):
                yield f"{path}:{number}", path.relative_to(source).parts[0], match[1]


def faults(source: Path) -> Iterator[str]:
    allowed = allowed_directories()
    uses: dict[str, set[str]] = {p.name: set() for p in source.iterdir() if p.is_dir()}
    for directory in sorted(uses.keys() - allowed.keys()):
        yield f"{source / directory}: not in any layer of {__file__}"
    for place, user, header in includes(source):
        used = header.split("/")[0]
        if used == "..":
            yield f"{place}: name {header} from src/"
        elif used in uses and used != user:
            if used not in allowed.get(user, ()) or header.startswith(BANNED.get(user, ())):
                yield f"{place}: src/{user} must not include {header}"
            else:
                uses[user].add(used)
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as cycle:
        yield f"these directories include each other: {' -> '.join(cycle.args[1])}"


if __name__ == "__main__":
    default = Path(__file__).resolve().parents[1] / "src"
    sys.exit("\n".join(faults(Path(sys.argv[1]) if sys.argv[1:] else default)) or 0)
