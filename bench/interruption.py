"""The floor: for how long `perf record` interrupts a program when it takes no stack."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.measure import cost_of
from support.sandbox import Sandbox

HZ = 8192
METER = Path(__file__).with_name("meter.c")


@dataclass
class Reading:
    interruption: float  # the median one, in microseconds
    tool_cpu: float  # seconds, used by everything but the meter
    total: float  # of all interruptions, in microseconds


def perf_record(*flags: str, hz: int = HZ) -> list[object]:
    # A plain user is refused even an empty kernel call chain.
    words = ["perf", "record", "-qN", "-o", "perf.data", "-e", "task-clock:u", "--user-callchains"]
    return [*words, "-F", hz, *flags, "--"]


def read_meter(box: Sandbox, tool: list[object], depth: int = 20, seconds: float = 3) -> Reading:
    program = box.compile(str(METER))
    words: list[str] = []
    command = [*tool, program, depth, int(1000 * seconds)]
    cost = cost_of(lambda: words.extend(box.run(*command).stdout.split()))
    return Reading(float(words[1]), cost.cpu - float(words[2]), float(words[3]))


def floor(box: Sandbox, runs: int = 3) -> float:
    """In microseconds."""
    return median(read_meter(box, perf_record(), seconds=1).interruption for _ in range(runs))


def in_floors(runs: Sequence[Sequence[float]], column: int, floors: list[float]) -> float:
    """The median of one figure, each run's divided by the floor that was measured beside it."""
    return median(run[column] / one for run, one in zip(runs, floors, strict=True))
