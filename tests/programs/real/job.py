"""Threads that block every signal, a child, a fork, and modules in C."""

import ctypes
import json
import os
import signal
import subprocess
import threading
import zlib


def work(number):
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    text = json.dumps([{"id": i, "tag": "x" * (i % 600)} for i in range(number * 300)])
    results[number] = zlib.crc32(zlib.compress(text.encode()))


results = {}
threads = [threading.Thread(target=work, args=(number,)) for number in (1, 2, 3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sorted(results.items()), ctypes.CDLL(None).strlen(b"four"))
print(subprocess.check_output(["echo", "child"]), signal.getsignal(signal.SIGTRAP), flush=True)
if os.fork() == 0:
    os._exit(5)
print(os.wait()[1])
