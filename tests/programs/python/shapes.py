"""usage: shapes.py FUNCTION SECONDS. Runs one of these for that much CPU time."""

import asyncio
import random
import sys
import threading
import time
from itertools import repeat


def hot_a(size):
    for n in repeat(5, 3 * size):
        n * n % 7


def hot_b(size):
    for n in repeat(5, size):
        n * n % 7


def outer():
    size = 10000 + random.getrandbits(14)  # or samples might keep step with it
    hot_a(size)
    hot_b(size)


def a3():
    return 1


def a2():
    return a3()


def a1():
    return a2()


def b3():
    return 2


def b2():
    return sorted([0], key=lambda _: b3())


def b1():
    return b2()


def chains():
    """Only aN calls aN+1, and only bN calls bN+1."""
    for _ in range(1000):
        a1()
        b1()


def produce():
    yield hot_b(100000)


async def await_work():
    await asyncio.sleep(0)
    list(produce())


async def task():
    for _ in range(5):
        await await_work()


def suspended():
    asyncio.run(task())


def descend(depth=900):
    return descend(depth - 1) if depth else outer()


def threaded():
    thread = threading.Thread(target=lambda: [outer() for _ in range(150)])
    thread.name = "a worker with a löng name"
    thread.start()
    thread.join()


def even(guest):
    guest()


def odd(guest):
    guest()


def fresh():
    """Each guest gets the addresses of the last. Its number says who calls it."""
    for n in range(100, 200):
        names = {}
        exec(compile(f"def guest{n}():\n for _ in range(3000): pass", f"file{n}", "exec"), names)
        (odd if n % 2 else even)(names.pop(f"guest{n}"))


def main(function, seconds):
    print("ready", flush=True)
    end = time.process_time() + seconds
    while time.process_time() < end:
        function()


main(globals()[sys.argv[1]], float(sys.argv[2]))
