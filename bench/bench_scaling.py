"""how each command's CPU time and memory grow when its input grows tenfold"""

from subprocess import DEVNULL

from bench import large_recording
from bench.measure import show
from support.sandbox import Sandbox

FILE = "large.jitscope"
EXPORTS = ["folded", "html", "pprof", "speedscope", "firefox", "callgrind", "perf-map", "jitdump"]
COMMANDS = [
    ["info", FILE],
    ["report", FILE],
    ["report", FILE, "--tree"],
    ["annotate", FILE],
    ["code", FILE],
    ["diff", FILE, FILE],
    ["dump", FILE, "*.function_7", "-o", "-"],
    *(["export", FILE, "-f", name, "-o", "-"] for name in EXPORTS),
]


def usage_of(box: Sandbox, command: list[str]) -> tuple[float, float]:
    """Seconds of CPU, and peak megabytes."""
    # Our own memory would count as the peak of a direct child.
    timed = ["time", "-f", "%U %S %M", box.toolbox.jitscope, *command]
    process = box.start(*timed, stdout=DEVNULL)
    complaints = process.communicate()[1]
    assert process.returncode == 0, complaints
    user, system, kilobytes = map(float, complaints.split()[-3:])
    return user + system, kilobytes * 1024 / 1e6


def usages(box: Sandbox, functions: int, samples: int) -> list[tuple[float, float]]:
    large_recording.write(box.path(FILE), functions, samples)
    assert box.json("info", FILE)["samples"] == samples
    return [usage_of(box, command) for command in COMMANDS]


def run(box: Sandbox) -> None:
    for what, small, large in [
        ("ten million samples", (10_000, 1_000_000), (10_000, 10_000_000)),
        ("a million functions", (100_000, 100_000), (1_000_000, 1_000_000)),
    ]:
        print(f"  {what}, against a tenth of that:")
        for command, before, after in zip(
            COMMANDS, usages(box, *small), usages(box, *large), strict=True
        ):
            name = " ".join(word for word in command if word not in (FILE, "-o", "-"))
            show(f"{name}: {after[0]:.1f} s", after[0] / before[0], "times", at_most=10)
            show(f"{name}: {after[1]:.0f} MB", after[1] / before[1], "times", at_most=10)
