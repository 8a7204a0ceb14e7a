"""Gives heavy() three times the work of light(), in a parent and in a forked child."""

import os


def spin(rounds):
    return sum(n * n % 7 for n in range(rounds))


def heavy():
    return spin(9000)


def light():
    return spin(3000)


def main():
    child = os.fork()
    for _ in range(150):
        heavy()
        light()
    if child:
        os.wait()
        print(os.getpid(), child)


main()
