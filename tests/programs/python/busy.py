"""Pushes and pops frames in every way, until it has used that many seconds of CPU."""

import sys
import time


class Doomed:
    def __del__(self):
        recursion(3)


def recursion(depth):
    return recursion(depth - 1) + 1 if depth else 0


def through_c(depth):
    return sum(map(through_c, [depth - 1])) if depth else 0


def generator(depth):
    yield from generator(depth - 1) if depth else range(20)


def work():
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:
        recursion(150)
        through_c(10)
        sum(generator(8))
        for _ in range(10):
            Doomed()
        eval(compile("recursion(2)", "made.py", "eval"))


work()
