"""Fails if src/ loses its shape: layers, circles, repeated names, or misplaced x86 code."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

# A folder, with its subfolders, may include those that its row names, and whatever they may.
# Everything in lib and tools may also include all of core.
LAYERS = {
    "core": {
        "base": "",
        "arch": "base",
        "os": "arch",
        "config": "os",
        "format": "config",
    },
    "lib": {
        "modules": "",
        "patch": "modules",
        "sigtrap": "patch",
        "unwind": "patch",
        "writer": "",
        "session": "writer patch",
        "stack": "session unwind",
        "shadow": "",
        "thread": "stack shadow",
        "nolibc": "thread",
        "heap": "thread",
        "hit": "heap",
        "script": "hit",
        "sampler": "hit",
        "instrument": "hit sigtrap",
        "runtime": "script sampler instrument",
        "agent": "runtime nolibc",
        "image": "agent",
    },
    "tools": {
        "util": "",
        "reader": "util",
        "symbolize": "reader",
        "query": "symbolize",
        "report": "query",
        "ptrace": "util",
        "inject": "ptrace symbolize",
        "scan": "ptrace symbolize",
        "launch": "inject scan",
    },
}
# Not even through other headers: patching knows nothing of profiles.
NEVER_REACHES = {"patch": "format"}
REPEATABLE_NAMES = {"main", "help"}

CPU_FOLDER = "x86"
CPU_SPECIFIC = {
    "a test for the processor": r"\b__(x86_64|amd64|i386)(__)?\b",
    "an x86 builtin": r"\b(__builtin_(ia32|cpu)_\w+|_mm\d*_\w+|__rdtscp?)\b|intrin\.h>",
    "cpuid": r"<cpuid\.h>|\b__(get_)?cpuid\w*",
    "a named register": r"\b(REG_[RE]([A-D]X|[SD]I|[SBI]P|FL)|(REG|CPU)_R\d+|CPU_([A-D]X|[SD]I))\b",
    "a register variable": r"\bregister\b[^;=(]*\b(__)?asm(__)?\b",
    "a header that arch/cpu.h stands for": r'#\s*include\s*"arch/x86/',
}
# Directives that place data or describe symbols. .byte and its kin could hide an instruction.
PORTABLE_DIRECTIVE = re.compile(r"$|\.byte 0$|\.(?!byte|short|word|inst|code\d)")

STRING = r'"(?:\\.|[^"\\\n])*"'
COMMENT_OR_LITERAL = re.compile(rf"/\*.*?\*/|//[^\n]*|({STRING}|'(?:\\.|[^'\\\n])+')", re.DOTALL)
INCLUDE = re.compile(r'^[ \t]*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
TAG = re.compile(r"\b(?:struct|union|enum)\s+(?:__attribute__\(\(.*?\)\)\s+)?(\w+)\s*\{")
# The first group is set for a declaration's assembler name: int f(void) asm("g").
INLINE_ASSEMBLY = re.compile(rf"([\w)\]] +)?\b(?:__)?asm(?:__)?\b[\w\s]*\(((?:\s*{STRING})*)(.)")


@dataclass(frozen=True)
class File:
    path: Path  # from src/
    code: str  # with comments blanked

    @property
    def side(self) -> str:
        return self.path.parts[0]

    @property
    def folder(self) -> str:
        return self.path.parts[1]

    @property
    def module(self) -> str:
        """A .c and its .h are one module, also when one of them lies in x86/."""
        return "/".join(part for part in self.path.with_suffix("").parts if part != CPU_FOLDER)

    def place(self, match: re.Match[str]) -> str:
        line = self.code.count("\n", 0, match.start()) + 1
        return f"src/{self.path}:{line}"


def read(source: Path) -> dict[Path, File]:
    def blank(match: re.Match[str]) -> str:
        return match[1] or " " + "\n" * match[0].count("\n")

    paths = [path.relative_to(source) for path in sorted(source.glob("*/*/**/*.[chS]"))]
    return {p: File(p, COMMENT_OR_LITERAL.sub(blank, (source / p).read_text())) for p in paths}


def reachable(edges: Mapping[str, Iterable[str]], start: str) -> set[str]:
    found: set[str] = set()
    pending = [start]
    while pending:
        new = set(edges.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def may_include(user: File, header: File) -> bool:
    if user.side != header.side:
        return header.side == "core"
    rows = {folder: row.split() for folder, row in LAYERS.get(user.side, {}).items()}
    return header.folder in reachable(rows, user.folder) | {user.folder}


def includes(files: Mapping[Path, File]) -> Iterator[tuple[File, re.Match[str], File]]:
    """Each #include of a header in src/: the file, the line's match, and the header."""
    for user in files.values():
        for match in INCLUDE.finditer(user.code):
            paths = (Path(side, match[1]) for side in (user.side, *LAYERS))
            if header := next((files[path] for path in paths if path in files), None):
                yield user, match, header


def layer_faults(files: Mapping[Path, File]) -> Iterator[str]:
    for side, folder in sorted({(file.side, file.folder) for file in files.values()}):
        if folder not in LAYERS.get(side, {}):
            yield f"src/{side}/{folder}: needs a row in LAYERS of scripts/check_includes.py"
    for file in files.values():
        for match in INCLUDE.finditer(file.code):
            if match[1].startswith(".") or '"' in match[0] and file.path.parent / match[1] in files:
                yield f"{file.place(match)}: name {match[1]} from src/{file.side} or src/core"

    headers = defaultdict(set)
    for user, _, header in includes(files):
        headers[str(user.path)].add(str(header.path))
    for user, match, header in includes(files):
        if not may_include(user, header):
            yield f"{user.place(match)}: {user.folder} must not include {match[1]}"
        elif banned := NEVER_REACHES.get(user.folder):
            reached = reachable(headers, str(header.path)) | {str(header.path)}
            if header.folder != user.folder and any(Path(p).parts[1] == banned for p in reached):
                yield f"{user.place(match)}: {user.folder} must not reach {banned} by {match[1]}"


def circles(files: Mapping[Path, File]) -> Iterator[str]:
    uses = defaultdict(set)
    for user, _, header in includes(files):
        if header.module != user.module:
            uses[user.module].add(header.module)
    reach = {module: reachable(uses, module) for module in uses}
    groups = {
        tuple(sorted(other for other in reached if module in reach.get(other, ())))
        for module, reached in reach.items()
    }
    for group in sorted(groups - {()}):
        yield f"these modules include each other: {', '.join(group)}"


def repeats(files: Mapping[Path, File]) -> Iterator[str]:
    places = defaultdict(list)
    for file in files.values():
        if file.path.stem not in REPEATABLE_NAMES:
            places[f"the file name {file.path.name}"].append(f"src/{file.path}")
        # One file may define a tag in each branch of an #if.
        for tag, match in {match[1]: match for match in TAG.finditer(file.code)}.items():
            for side in ("lib", "tools") if file.side == "core" else (file.side,):
                places[f"the tag {tag} in {side}"].append(file.place(match))
    for what, where in places.items():
        if len(where) > 1:
            yield f"{what} is repeated: {', '.join(where)}"


def has_instruction(assembly: str) -> bool:
    """Labels, macros' calls, preprocessor lines and portable directives are not instructions."""
    macros = re.findall(r"\.macro\s+(\w+)", assembly)
    for statement in re.split(r"[;\n]", re.sub(STRING, "", assembly)):
        statement = re.sub(r"^\s*([\w.\\()]+:\s*)*", "", statement).strip()
        is_macro = statement.startswith("#") or statement.partition(" ")[0] in macros
        if not is_macro and not PORTABLE_DIRECTIVE.match(statement):
            return True
    return False


def cpu_faults(file: File) -> Iterator[str]:
    advice = f"belongs in an {CPU_FOLDER}/ folder"
    if CPU_FOLDER in file.path.parts or file.path == Path("core/arch/cpu.h"):
        return
    for what, pattern in CPU_SPECIFIC.items():
        for match in re.finditer(pattern, file.code):
            yield f"{file.place(match)}: {what} {advice}"
    if file.path.suffix == ".S" and has_instruction(file.code):
        yield f"src/{file.path}: assembly with instructions {advice}"
    for match in INLINE_ASSEMBLY.finditer(file.code):
        text = "".join(string[1:-1] for string in re.findall(STRING, match[2]))
        is_name = match[1] and match[3] == ")" and not match[1].startswith("else")
        if not is_name and has_instruction(text.replace("\\n", "\n").replace("\\t", " ")):
            yield f"{file.place(match)}: assembly with instructions {advice}"


def faults(source: Path) -> Iterator[str]:
    files = read(source)
    if not files:
        yield f"{source}: no sources"
    yield from layer_faults(files)
    yield from circles(files)
    yield from repeats(files)
    for file in files.values():
        yield from cpu_faults(file)


if __name__ == "__main__":
    default = Path(__file__).resolve().parents[1] / "src"
    found = dict.fromkeys(faults(Path(sys.argv[1]) if sys.argv[1:] else default))
    sys.exit("\n".join(found) or 0)
