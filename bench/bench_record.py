"""what a sample of a stack 20 calls deep costs, and what a start costs, beside perf"""

from statistics import median

from bench.interruption import HZ, floor, in_floors, perf_record, read_meter
from bench.measure import cost_of, median_cost, show
from support.sandbox import Sandbox

RUNS = 3
FAST_HZ = 32768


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


def measure_sample(box: Sandbox) -> None:
    floors, ours, perfs = [], [], []
    for _ in range(RUNS):
        floors.append(floor(box, runs=1))
        ours.append(measure_jitscope(box))
        perfs.append(measure_perf(box))
    show("the floor: perf record with no stack", median(floors), "µs")

    show("interruption, jitscope", in_floors(ours, 0, floors), "floors", at_most=1.3)
    show("interruption, perf with DWARF stacks", in_floors(perfs, 0, floors), "floors")
    show(
        "CPU a sample to record and export, jitscope",
        in_floors(ours, 1, floors),
        "floors",
        at_most=1.5,
    )
    show("CPU a sample to record and export, perf", in_floors(perfs, 1, floors), "floors")
    show("file size a sample, jitscope", median(r[2] for r in ours), "bytes", at_most=8)
    show("file size a sample, perf", median(r[2] for r in perfs), "bytes")


def measure_fast_rate(box: Sandbox) -> None:
    read_meter(box, [box.toolbox.jitscope, "record", "-F", FAST_HZ, "--"])
    info = box.json("info")
    arrived = 100 * info["samples"] / (FAST_HZ * info["cpu_seconds"])
    whole = 100 * info["complete_stacks"] / info["samples"]
    show(f"at {FAST_HZ:,} Hz: samples that arrive, for its CPU time", arrived, "%", at_least=97)
    show(f"at {FAST_HZ:,} Hz: whole stacks", whole, "%", at_least=99)


def measure_start(box: Sandbox) -> None:
    ours = median_cost(lambda: box.jitscope("record", "--", "true"), runs=9).wall
    peer = median_cost(lambda: box.run("perf", "record", "--", "true"), runs=9).wall
    show("record -- true, jitscope", 1e3 * ours, "ms")
    show("record -- true, against perf", ours / peer, "times", at_most=0.2)


def run(box: Sandbox) -> None:
    measure_sample(box)
    measure_fast_rate(box)
    measure_start(box)
