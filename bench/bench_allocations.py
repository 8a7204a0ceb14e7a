"""what -e cpu,alloc,lock adds to -e cpu, on a JVM that allocates 1 GB a second"""

from pathlib import Path
from statistics import median

from bench.measure import cost_of, show
from support import java, rounds
from support.sandbox import Sandbox

ROUNDS = 15


def run(box: Sandbox) -> None:
    sources = Path(__file__).parent / "java"
    classes = java.classes(box.toolbox, sources)
    program = rounds.start(box, java.home(17) / "bin/java", "-Xms1g", "-cp", classes, "Garbage")
    rates, shares = [], []

    def seconds(events: str) -> float:
        recorder = rounds.begin(box, program, "-e", events)
        taken: float = rounds.run_round(program) / 1e9
        own = cost_of(lambda: rounds.end(recorder)).cpu
        if events != "cpu":
            rates.append(box.stacks("--event", "alloc").total() / taken / 1e9)
            shares.append(100 * own / taken)
        return taken

    rounds.run_round(program)
    ratios = [seconds("cpu,alloc,lock") / seconds("cpu") for _ in range(ROUNDS)]
    show("allocated", median(rates), "GB/s")
    show("the program's time, against -e cpu", median(ratios), "times", at_most=1.03)
    show("the recorder's CPU, with attaching", median(shares), "% of a CPU")
