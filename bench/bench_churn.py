"""the recorder's memory over ten minutes in which a JIT replaces 10,000 functions a second"""

from statistics import median

from bench.interruption import HZ
from bench.measure import show
from bench.memory import watch_recorder
from support.library import Library
from support.sandbox import Sandbox

MINUTES = 10


def run(box: Sandbox) -> None:
    library = Library(box.toolbox)
    command = library.calc("--seconds", 60 * MINUTES, "--replace", 10_000)
    readings = list(watch_recorder(box, "-F", HZ, "--", *command, field="VmRSS", env=library.env))
    length = len(readings) // MINUTES
    minutes = [median(readings[n * length : (n + 1) * length]) for n in range(MINUTES)]
    for number, megabytes in enumerate(minutes, 1):
        show(f"minute {number}", megabytes, "MB")
    show("the last minute against the fifth", minutes[-1] / minutes[4], "times", at_most=1.1)
