"""Makes 10,000 objects on each line that ends in a name. Usage: counts.py [everywhere|untrace]"""

import os
import sys

R = [None] * 10_000


def function():
    for _ in R:
        object()  # function


def generator():
    for _ in R:
        object()  # generator
    yield


async def coroutine(asyncio):
    await asyncio.sleep(0)
    for _ in R:
        object()  # coroutine


def größe_計算_𠀀():  # noqa: PLC2401
    for _ in R:
        object()  # größe_計算_𠀀


def in_thread():
    for _ in R:
        object()  # in_thread


def in_child():
    for _ in R:
        object()  # in_child


def everywhere():
    asyncio, threading = map(__import__, ["asyncio", "threading"])
    list(generator())
    asyncio.run(coroutine(asyncio))
    größe_計算_𠀀()
    if os.fork() == 0:
        in_child()
        os._exit(0)
    os.wait()
    threads = [threading.Thread(target=in_thread) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


function()
if "everywhere" in sys.argv:
    everywhere()
if "untrace" in sys.argv:
    __import__("tracemalloc").stop()
    function()
