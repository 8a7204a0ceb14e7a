"""Reporting on the DWARF samples of a perf.data, beside perf report."""

from typing import Any

from bench.measure import median_cost, show
from support import perf


def measure(box: Any, what: str, *command: object, **options: object) -> None:
    perf.record(box, "-F", 4000, "--call-graph", "dwarf,16384", "--", *command, **options)
    info = box.json("info", "perf.data")
    show(f"{what}: samples", info["samples"], "")
    show(f"{what}: whole stacks", 100 * info["complete_stacks"] / info["samples"], "%")
    ours = median_cost(lambda: box.jitscope("report", "perf.data"), 3)
    # Without --no-inline perf would name inlined calls as we do, and take far longer.
    peer = median_cost(lambda: box.run("perf", "report", "--stdio", "--no-inline"), 1)
    show(f"{what}: CPU for each sample", 1e6 * ours.cpu / info["samples"], "us")
    show(f"{what}: perf report's CPU", peer.cpu / ours.cpu, "times ours", at_least=10)
    show(f"{what}: perf report's time", peer.wall / ours.wall, "times ours")


def run(box: Any) -> None:
    with box.copy("workload.sql").open() as script:
        measure(box, "SQLite", "sqlite3", stdin=script)
    python = (
        "import ast, inspect\nfor _ in range(40): ast.dump(ast.parse(inspect.getsource(inspect)))"
    )
    measure(box, "CPython", "/usr/bin/python3", "-c", python)
