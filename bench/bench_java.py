"""what a Java sample costs at 8,192 Hz; beside async-profiler if ASYNC_PROFILER_HOME is set"""

import os
from pathlib import Path
from statistics import median

from bench.interruption import HZ, floor
from bench.measure import show
from support.java import HOMES, classes, javac_on_itself
from support.sandbox import Sandbox
from support.stacks import Stacks

RUNS = 3
DEPTH = 20
MILLISECONDS = 2000
PACKAGES = ["parser", "tree", "util"]


def interruption(box: Sandbox, tool: list[object], *flags: str) -> float:
    """The median one, in microseconds."""
    folder = classes(box.toolbox, Path(__file__).with_name("java"))
    meter = [HOMES[17] / "bin/java", *flags, "-cp", folder, "Meter", DEPTH, MILLISECONDS]
    return float(box.run(*tool, *meter).stdout.split()[-1])


def async_profiler_agent(hz: int) -> str | None:
    if "ASYNC_PROFILER_HOME" not in os.environ:
        return None
    library = Path(os.environ["ASYNC_PROFILER_HOME"], "lib/libasyncProfiler.so")
    return f"-agentpath:{library}=start,event=cpu,interval={10**9 // hz},collapsed,file=peer.folded"


def reaching_main(stacks: Stacks, separator: str) -> float:
    package = "com.sun.tools.javac.".replace(".", separator)
    return float(stacks.through(f"{package}*").share(f"{package}Main.main"))


def measure_meter(box: Sandbox, agent: str | None) -> None:
    floors, ours, peers = [], [], []
    for _ in range(RUNS):
        floors.append(floor(box, runs=1))
        ours.append(
            interruption(box, [box.toolbox.jitscope, "record", "-F", HZ, "--"]) / floors[-1]
        )
        if agent:
            peers.append(interruption(box, [], agent) / floors[-1])
    show("the floor: perf record with no stack", median(floors), "µs")
    show(f"interruption under {DEPTH} calls, jitscope", median(ours), "floors", at_most=2)
    if agent:
        show(f"interruption under {DEPTH} calls, async-profiler", median(peers), "floors")


def measure_javac(box: Sandbox, agent: str | None) -> None:
    javac, *arguments = javac_on_itself(box, 17, PACKAGES)
    stacks = box.record(javac, *arguments, hz=HZ)
    info = box.json("info")
    lost = 100 * info["lost"] / (info["samples"] + info["lost"])
    show("javac: samples lost, jitscope", lost, "%", at_most=1)
    show("javac: rate achieved, jitscope", info["achieved_hz"], "Hz")
    show(
        "javac: all stacks that are whole, jitscope",
        stacks.percent(stacks.whole()),
        "%",
        at_least=98,
    )
    show(
        "javac: its stacks that reach main, jitscope", reaching_main(stacks, "."), "%", at_least=99
    )
    if agent:
        box.run(javac, f"-J{agent}", *arguments)
        peer = Stacks.parse(box.path("peer.folded").read_text())
        show("javac: its stacks that reach main, async-profiler", reaching_main(peer, "/"), "%")


def run(box: Sandbox) -> None:
    agent = async_profiler_agent(HZ)
    measure_meter(box, agent)
    measure_javac(box, agent)
