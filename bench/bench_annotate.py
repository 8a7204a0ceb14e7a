"""From the end of a Node run to an annotated listing, beside perf inject and perf annotate."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

from bench.measure import show
from support.sandbox import ROOT

RUNS = 3


def seconds_after_the_run(box: Any, recorder: list[Any], analyse: Callable[[], str]) -> float:
    """Counts from the program's last output, so that a recorder cannot hide work in its exit."""
    process = box.start(*recorder)
    assert process.stdout.readline().endswith("rounds\n"), process.communicate()
    start = time.perf_counter()
    process.communicate()
    listing = analyse()
    seconds = time.perf_counter() - start
    assert process.returncode == 0
    assert "countPrimes" in listing
    assert " cmp " in listing
    return seconds


def with_jitscope(box: Any) -> float:
    recorder = [box.toolbox.jitscope, "record", "-F", 8192, "--", "node", "demo.js"]
    return seconds_after_the_run(
        box, recorder, lambda: box.jitscope("annotate", "countPrimes").stdout
    )


def with_perf(box: Any) -> float:
    def analyse() -> str:
        box.run("perf", "inject", "--jit", "-i", "perf.data", "-o", "jitted.data")
        symbol = f"JS:*countPrimes {box.path('demo.js')}:40:21"
        return str(box.run("perf", "annotate", "-i", "jitted.data", "--stdio", "-s", symbol).stdout)

    options = ["-k", "mono", "-F", 8192, "-o", "perf.data"]
    recorder = ["perf", "record", *options, "--", "node", "--perf-prof", "demo.js"]
    return seconds_after_the_run(box, recorder, analyse)


def run(box: Any) -> None:
    box.copy(ROOT / "examples" / "demo.js")
    ours = median(with_jitscope(box) for _ in range(RUNS))
    theirs = median(with_perf(box) for _ in range(RUNS))
    show("jitscope: finishing the recording, and annotate", ours, "s")
    show("perf: finishing the recording, inject and annotate", theirs, "s")
    show("files that perf leaves for each run", len(list(box.folder.glob("jitted-*"))) / RUNS, "")
    show("jitscope is faster by", theirs / ours, "times", at_least=10)
