"""how each command's CPU time and memory grow when its input grows tenfold"""

from subprocess import DEVNULL

from bench import large_recording
from bench.measure import cost_of, show
from support.sandbox import Sandbox

FILE = "FILE"
ROUNDS = 2
EXPORTS = ["html", "speedscope", "firefox", "callgrind", "perf-map", "jitdump"]
# These need no memory for each sample.
SUMMING = [
    ["info", FILE],
    ["report", FILE],
    ["report", FILE, "--tree"],
    ["annotate", FILE],
    ["diff", FILE, FILE],
    *(["export", FILE, "-f", name, "-o", "-"] for name in ("folded", "pprof")),
]
COMMANDS = [
    *SUMMING,
    ["code", FILE],
    ["dump", FILE, "*.function_7", "-o", "-"],
    *(["export", FILE, "-f", name, "-o", "-"] for name in EXPORTS),
]


def usage_of(box: Sandbox, command: list[str], file: str, runs: int) -> tuple[float, float]:
    """Seconds of CPU for each run, and peak megabytes."""
    # Our own memory would count as the peak of a direct child.
    timed = ["time", "-f", "%M", box.toolbox.jitscope, *(file if w == FILE else w for w in command)]
    kilobytes = []

    def run_all() -> None:
        for _ in range(runs):
            process = box.start(*timed, stdout=DEVNULL)
            complaints = process.communicate()[1]
            assert process.returncode == 0, complaints
            kilobytes.append(int(complaints.split()[-1]))

    return cost_of(run_all).cpu / runs, max(kilobytes) * 1024 / 1e6


def measure(box: Sandbox, command: list[str], has_limit: bool) -> None:
    """Ten small runs stand against a large one, so that both meet as much noise."""
    rounds = [
        (usage_of(box, command, "small", 10), usage_of(box, command, "large", 1))
        for _ in range(ROUNDS)
    ]
    before, after = (min(usages) for usages in zip(*rounds, strict=True))
    name = " ".join(word for word in command if word not in (FILE, "-o", "-"))
    show(f"{name}: {after[0]:.1f} s", after[0] / before[0], "times", at_most=10)
    show(f"{name}: {after[1]:.0f} MB", after[1] / before[1], "times", at_most=10)
    if has_limit and command in SUMMING:
        show(f"{name}: memory", after[1], "MB", at_most=100)


def run(box: Sandbox) -> None:
    for what, small, large in [
        ("ten million samples", (10_000, 1_000_000), (10_000, 10_000_000)),
        ("a million functions", (100_000, 100_000), (1_000_000, 1_000_000)),
    ]:
        print(f"  {what}, against a tenth of that:")
        for file, (functions, samples) in [("small", small), ("large", large)]:
            large_recording.write(box.path(file), functions, samples)
            assert box.json("info", file)["samples"] == samples
        for command in COMMANDS:
            measure(box, command, has_limit=large[1] > large[0])
