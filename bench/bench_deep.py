"""deep stacks: what one costs, and how many are whole and right"""

from statistics import median

from bench.bench_whole_runs import DEFAULT_HZ
from bench.interruption import HZ, perf_record, read_meter
from bench.measure import show
from support import java
from support.sandbox import Sandbox, limits
from support.stacks import Stacks

RUNS = 3
SECONDS = 2
CALLS = 6000  # about 190 KB
JAVA_FRAMES = 3000
SMALL_RINGS = 64 << 10  # of locked memory, beside the kernel's 516 KiB for each CPU


def whole(stacks: Stacks) -> float:
    return float(stacks.percent(stacks.whole()))


def measure_cost(box: Sandbox) -> None:
    """A capture is a second interruption, so this takes their sum, not the median."""
    record: list[object] = [box.toolbox.jitscope, "record", "-F", DEFAULT_HZ, "--"]

    def for_each_sample(tool: list[object], calls: int) -> float:
        return read_meter(box, tool, calls, SECONDS).total / (SECONDS * DEFAULT_HZ)

    floors, shallow, deep = [], [], []
    for _ in range(RUNS):
        floors.append(for_each_sample(perf_record(hz=DEFAULT_HZ), 20))
        shallow.append(for_each_sample(record, 20) / floors[-1])
        deep.append(for_each_sample(record, CALLS) / floors[-1])
    show("all interruptions for each sample, perf with no stack", median(floors), "µs")
    show("under 20 calls, jitscope", median(shallow), "times")
    show(f"under {CALLS:,} calls, jitscope", median(deep), "times")
    show(f"whole stacks under {CALLS:,} calls", whole(box.stacks()), "%")


def measure_java(box: Sandbox) -> None:
    flags = ["-Xss16m", "-XX:CompileCommand=dontinline,Deep::*Leaf"]
    command = java.java(box, 17, *flags, "Deep", java.library(box, "deep.c"), JAVA_FRAMES, 5000)
    stacks = box.record(*command, hz=DEFAULT_HZ).through("Deep.recurse")
    wrong = stacks.through("Deep.left", "*rightLeaf") + stacks.through("Deep.right", "*leftLeaf")
    show(f"{JAVA_FRAMES:,} Java frames: whole", whole(stacks), "%", at_least=97)
    show(f"{JAVA_FRAMES:,} Java frames: with the wrong caller", wrong.total(), "", at_most=0)


def measure_javac(box: Sandbox) -> None:
    command = [java.HOMES[17] / "bin/javac", java.write_streams(box.folder, 1500)]
    for rings, options in [("usual", {}), ("512 KiB", limits(memlock=SMALL_RINGS))]:
        stacks = box.record(*command, hz=HZ, **options)
        info = box.json("info")
        show(f"javac at {HZ:,} Hz, {rings} rings: whole", whole(stacks), "%", at_least=99.9)
        show("  and lost", 100 * info["lost"] / (info["samples"] + info["lost"]), "%")


def run(box: Sandbox) -> None:
    measure_cost(box)
    measure_java(box)
    measure_javac(box)
