"""An earlier commit as a contender. Ratios to a peer move with the processor; this one does not."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from .contenders import BUILD, REPORT, TRAPPROF, Contender

ROOT = Path(__file__).resolve().parents[1]
VARIABLE = "TRAPPROF_OLDER_BUILD"


def build_commit(commit: str) -> Path:
    """Builds it under build/older, once, and returns its build folder."""
    resolve = ["git", "-C", str(ROOT), "rev-parse", "--verify", "-q", f"{commit}^{{commit}}"]
    name = subprocess.run(resolve, capture_output=True, text=True).stdout.strip()
    if not name:
        raise ValueError(f"{commit} is neither a commit nor a folder that holds trapprof")
    tree = BUILD / "older" / name
    if not (tree / "build" / "trapprof-report").exists():
        tree.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "-C", str(ROOT), "archive", name])
        subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
        command = ["./bootstrap", "build", "--disable-i386"]
        subprocess.run(command, cwd=tree, check=True, stdout=sys.stderr)
    return tree / "build"


def choose(against: str) -> None:
    folder = Path(against).resolve()
    os.environ[VARIABLE] = str(folder if (folder / "trapprof").is_file() else build_commit(against))


def is_chosen() -> bool:
    return VARIABLE in os.environ


def older(ours: Contender) -> Contender:
    """The same command, by the older build. Today's reader counts its profile."""

    def wrap(command: list[str]) -> list[str]:
        tools = {
            tool: str(Path(os.environ[VARIABLE], Path(tool).name)) for tool in (TRAPPROF, REPORT)
        }
        first, *rest = ours.wrap(command)
        return [tools[first], *rest]

    return replace(ours, name=f"older {ours.name}", wrap=wrap, is_older=True)
