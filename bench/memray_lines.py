"""Prints, as JSON, how often each line called Python's own allocator by a capture of memray's."""

import importlib
import json
import sys
from collections import Counter

# Only the interpreter that runs this has it.
memray = importlib.import_module("memray")
KINDS = [memray.AllocatorType[f"PYMALLOC_{name}"] for name in ("MALLOC", "CALLOC", "REALLOC")]


def main() -> None:
    by_stack: Counter[int] = Counter()
    places: dict[int, str] = {}
    for record in memray.FileReader(sys.argv[1]).get_allocation_records():
        if record.allocator not in KINDS:
            continue
        by_stack[record.stack_id] += 1
        if record.stack_id not in places:
            frames = record.stack_trace(max_stacks=1)
            places[record.stack_id] = "".join(f"{file}:{line}" for _, file, line in frames)
    by_line: Counter[str] = Counter()
    for stack, count in by_stack.items():
        by_line[places[stack]] += count
    print(json.dumps(dict(by_line.most_common())))


main()
