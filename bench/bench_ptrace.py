"""what a sample costs without perf events, and the rate that the ptrace engine reaches"""

from statistics import median

from bench.interruption import HZ, floor, in_floors, read_meter
from bench.measure import show
from support.sandbox import Sandbox

RUNS = 3


def measure(box: Sandbox, *flags: str) -> tuple[float, float, float]:
    """Microseconds of interruption and of our CPU for each sample, and the share of the rate."""
    reading = read_meter(box, [box.toolbox.jitscope, "record", "-F", HZ, *flags, "--"], seconds=2)
    info = box.json("info")
    taken = info["achieved_hz"] * info["cpu_seconds"]
    return reading.interruption, 1e6 * reading.tool_cpu / taken, info["achieved_hz"] / HZ


def run(box: Sandbox) -> None:
    floors, ptraces, perfs, walls = [], [], [], []
    for _ in range(RUNS):
        floors.append(floor(box, runs=1))
        ptraces.append(measure(box, "--engine", "ptrace"))
        perfs.append(measure(box, "--engine", "perf"))
        walls.append(measure(box, "--wall"))
    show("the floor: perf record with no stack", median(floors), "µs")

    for name, results in (("ptrace", ptraces), ("perf", perfs), ("perf with --wall", walls)):
        show(f"interruption, {name}", in_floors(results, 0, floors), "floors")
        show(f"our CPU a sample, {name}", in_floors(results, 1, floors), "floors")
    rate = 100 * median(result[2] for result in ptraces)
    show(f"rate reached by ptrace, of {HZ:,} Hz", rate, "%", at_least=90)
