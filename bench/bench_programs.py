"""what sampling real programs at 8,192 Hz costs them and the recorder, beside perf"""

from pathlib import Path
from statistics import median

from bench.interruption import HZ, perf_record
from bench.measure import show
from bench.memory import watch_recorder
from support.java import javac_on_itself
from support.sandbox import Sandbox

RUNS = 5
GUEST_METER = Path(__file__).with_name("guest_meter.c")


def interruption(box: Sandbox, tool: list[object], command: list[object]) -> float:
    meter = box.compile(GUEST_METER, "-shared", "-fPIC")
    box.run(*tool, "env", f"LD_PRELOAD={meter}", *command)
    gap = float(box.path("gap").read_text())
    box.path("gap").unlink()
    return gap


def measure(box: Sandbox, name: str, command: list[object], megabytes: int) -> None:
    record = [box.toolbox.jitscope, "record", "-F", HZ, "--"]
    ratios = [
        interruption(box, record, command) / interruption(box, perf_record(), command)
        for _ in range(RUNS)
    ]
    show(f"{name}: interruption", median(ratios), "floors", at_most=1.7)
    peak = max(watch_recorder(box, "-F", HZ, "--", *command, field="VmHWM"))
    show(f"{name}: the recorder's peak memory", peak, "MB", at_most=megabytes)
    info = box.json("info")
    show(f"{name}: whole stacks", 100 * info["complete_stacks"] / info["samples"], "%")
    size = box.path("profile.jitscope").stat().st_size
    show(f"{name}: file size a sample, with code", size / info["samples"], "bytes")


def run(box: Sandbox) -> None:
    box.copy("workload.sql")
    measure(box, "sqlite3", ["sqlite3", ":memory:", ".read workload.sql"], megabytes=64)
    measure(box, "javac", javac_on_itself(box, 17, ["parser", "tree", "util"]), megabytes=150)
