"""What the benchmarks share: timing a command, and printing a figure beside its target."""

import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median


@dataclass
class Cost:
    wall: float
    cpu: float


def cost_of(action: Callable[[], object]) -> Cost:
    """The seconds used by the processes that `action` runs and waits for."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    action()
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def median_cost(action: Callable[[], object], runs: int = 5) -> Cost:
    costs = [cost_of(action) for _ in range(runs)]
    return Cost(median(c.wall for c in costs), median(c.cpu for c in costs))


def show(
    what: str, value: float, unit: str, at_most: float | None = None, at_least: float | None = None
) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"  {what:<58}{value:>10.2f} {unit:<10}{verdict}".rstrip(), flush=True)
