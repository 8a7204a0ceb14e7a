"""what a sample of a stack 20 calls deep costs at 8,192 Hz, beside perf"""

from statistics import median

from bench.interruption import HZ, floor, perf_record, read_meter
from bench.measure import cost_of, show
from support.sandbox import Sandbox

RUNS = 3


def measure_jitscope(box: Sandbox) -> tuple[float, float, float]:
    reading = read_meter(box, [box.toolbox.jitscope, "record", "-F", HZ, "--"])
    export = cost_of(lambda: box.jitscope("export", "-o", "out.folded"))
    samples = box.json("info")["samples"]
    size = box.path("profile.jitscope").stat().st_size
    return reading.interruption, 1e6 * (reading.tool_cpu + export.cpu) / samples, size / samples


def measure_perf(box: Sandbox) -> tuple[float, float, float]:
    reading = read_meter(box, perf_record("--call-graph", "dwarf"), seconds=1)
    script = "perf script --no-inline > out.txt"
    export = cost_of(lambda: box.run("sh", "-c", script))
    samples = box.path("out.txt").read_text().count("task-clock")
    size = box.path("perf.data").stat().st_size
    return reading.interruption, 1e6 * (reading.tool_cpu + export.cpu) / samples, size / samples


def run(box: Sandbox) -> None:
    floors, ours, perfs = [], [], []
    for _ in range(RUNS):
        floors.append(floor(box, runs=1))
        ours.append(measure_jitscope(box))
        perfs.append(measure_perf(box))
    show("the floor: perf record with no stack", median(floors), "µs")

    def in_floors(results: list[tuple[float, float, float]], index: int) -> float:
        return median(result[index] / one for result, one in zip(results, floors, strict=True))

    show("interruption, jitscope", in_floors(ours, 0), "floors", at_most=1.5)
    show("interruption, perf with DWARF stacks", in_floors(perfs, 0), "floors")
    show("CPU a sample to record and export, jitscope", in_floors(ours, 1), "floors", at_most=3)
    show("CPU a sample to record and export, perf", in_floors(perfs, 1), "floors")
    show("file size a sample, jitscope", median(r[2] for r in ours), "bytes", at_most=8)
    show("file size a sample, perf", median(r[2] for r in perfs), "bytes")
