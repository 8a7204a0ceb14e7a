"""Reporting on the DWARF samples of a perf.data, beside perf report."""

from typing import Any

from bench.measure import cost_of, median_cost, show
from support import perf

PYTHON = """
import ast, inspect, time
while time.process_time() < 5:
    ast.dump(ast.parse(inspect.getsource(inspect)))
"""


def measure(box: Any, what: str, *command: object) -> None:
    perf.record(box, "-F", 8000, "--call-graph", "dwarf,16384", "--", *command)
    info = box.json("info", "perf.data")
    show(f"{what}: samples", info["samples"], "")
    show(f"{what}: whole stacks", 100 * info["complete_stacks"] / info["samples"], "%")
    ours = median_cost(lambda: box.jitscope("report", "perf.data"), 3)
    peer = cost_of(lambda: box.run("perf", "report", "--stdio"))
    show(f"{what}: CPU for each sample", 1e6 * ours.cpu / info["samples"], "us")
    show(f"{what}: perf report's CPU", peer.cpu / ours.cpu, "x ours", at_least=10)
    show(f"{what}: perf report's time", peer.wall / ours.wall, "x ours", at_least=10)
    box.path("perf.data").unlink()


def run(box: Any) -> None:
    measure(box, "CPython, deep stacks", "/usr/bin/python3", "-c", PYTHON)
    box.copy("workload.sql")
    five_times = "for n in 1 2 3 4 5; do sqlite3 <workload.sql; done"
    measure(box, "SQLite, shallow stacks", "sh", "-c", five_times)
