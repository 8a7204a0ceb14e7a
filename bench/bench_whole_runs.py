"""whole runs at the default rate, against the plain run and a peer"""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from bench.bench_java import async_profiler_agent
from bench.measure import show
from bench.whole_run import paired, wall_ratio
from support.java import HOMES, write_streams
from support.sandbox import ROOT, Sandbox

DEFAULT_HZ = 1000
IDLE_SECONDS = 10


def compare(
    box: Sandbox, name: str, command: list[object], peers: dict[str, Callable[[], object]]
) -> None:
    def record() -> None:
        box.jitscope("record", "-o", f"{len(files)}.jitscope", "--", *command)
        files.append(f"{len(files)}.jitscope")

    files: list[str] = []
    plain, ours, *others = paired(lambda: box.run(*command), record, *peers.values())
    programs = [box.json("info", file)["cpu_seconds"] for file in files]
    own = median(100 * (cost.cpu - cpu) / cpu for cost, cpu in zip(ours, programs, strict=True))
    show(f"{name}: plain", median(cost.wall for cost in plain), "s")
    show(f"{name}: jitscope", wall_ratio(ours, plain), "times", at_most=1.1)
    for peer, costs in zip(peers, others, strict=True):
        show(f"{name}: {peer}", wall_ratio(costs, plain), "times")
    show(f"{name}: the recorder's CPU, against the program's", own, "%", at_most=8)


def measure_javac(box: Sandbox) -> None:
    javac, source = HOMES[17] / "bin/javac", write_streams(box.folder, 1500)
    agent = async_profiler_agent(DEFAULT_HZ)
    peers: dict[str, Callable[[], object]] = {}
    if agent:
        peers["async-profiler"] = lambda: box.run(javac, f"-J{agent}", source)
    compare(box, "javac", [javac, source], peers)


def measure_tsc(box: Sandbox) -> None:
    shutil.copytree(ROOT / "node_modules/typescript/lib", box.path("lib"))
    box.path("a.ts").write_text("export const title: string = document.title;\n")
    tsc: list[object] = ["lib/tsc.js", "--noEmit", "--lib", "es2020,dom", "a.ts"]
    peer = "node --cpu-prof"
    compare(box, "tsc", ["node", *tsc], {peer: lambda: box.run(*peer.split(), *tsc)})


def measure_idle(box: Sandbox) -> None:
    recorder = box.start_jitscope("record", "--", "sleep", IDLE_SECONDS + 3)

    def used() -> float:
        files = Path(f"/proc/{recorder.pid}/task").glob("*/schedstat")
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9

    time.sleep(2)
    before = used()
    time.sleep(IDLE_SECONDS)
    show("sleep: the recorder", 100 * (used() - before) / IDLE_SECONDS, "% of core", at_most=0.3)
    recorder.wait()


def run(box: Sandbox) -> None:
    measure_javac(box)
    measure_tsc(box)
    measure_idle(box)
