"""Calls getppid from many kinds of place, and prints Python's own stack of each call as JSON."""

import asyncio
import ctypes
import functools
import json
import os
import sys
import threading

seen = []
libc = ctypes.CDLL(None)


def note(frame):
    stack = []
    while frame is not None:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        stack.insert(0, f"{name} {code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    seen.append(stack)


def mark(call=os.getppid):
    return note(sys._getframe()), call()


class Shop:
    def __init__(self):
        mark()

    def __del__(self):
        mark()

    @property
    def total(self):
        return [mark() for _ in range(2)]


def generator():
    yield mark()
    yield from (mark() for _ in range(2))


async def coroutine():
    await asyncio.sleep(0)
    mark()


async def tasks():
    await asyncio.gather(coroutine(), coroutine())


def sort_key(item):
    mark()
    return item


@functools.lru_cache
def recursion(depth):
    return recursion(depth - 1) if depth else mark()


def main():
    assert Shop().total
    list(generator())
    asyncio.run(tasks())
    sorted([1], key=sort_key)
    recursion(5)
    mark(libc.getppid)  # without the GIL
    thread = threading.Thread(target=mark)
    thread.start()
    thread.join()
    # Each dies before the next is made, often at its address. Their lines step both ways.
    for i in range(300):
        gap = "\n" * (i * 7)
        source = f"def made_{i}():\n return (lambda *_: mark())({gap}mark(),\n{'1,' * i})"
        exec(compile(f"{source}\nmade_{i}()", f"/made/é{i}.py", "exec"), {"mark": mark})


main()
print(json.dumps(seen))
