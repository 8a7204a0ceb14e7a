"""how well `patch --measure` judges planted changes, and what `cover --counts` costs a function"""

import signal
from statistics import median

from bench.measure import show
from support.editing import CHAINS, Program, bitcode, jvm, start_chain, with_steps
from support.sandbox import ROOT, Sandbox, wait_until

KERNELS = ROOT / "bench/kernels"
UNEDITED_RUNS = 20
PAIRS = 9


def judge(program: Program, text: str, seconds: int) -> dict[str, float | str]:
    report = program.box.json("patch", program.write(text), "-p", program.pid, "--measure", seconds)
    return dict(report["measure"])


def measure_verdicts(box: Sandbox) -> None:
    for runtime in CHAINS:
        program, text = start_chain(box, runtime)
        for change, verdict in [(2, "slower"), (-2, "faster")]:
            found = judge(program, with_steps(text, change), 10)
            words = f"{runtime}, {change:+} steps of 40, is {found['verdict']} ({verdict})"
            show(words, float(found["ratio"]), "times")
        if runtime == "hotspot":
            quiet = sum(judge(program, text, 3)["verdict"] == "noise" for _ in range(UNEDITED_RUNS))
            show(f"{runtime}, unedited, is noise", quiet, f"of {UNEDITED_RUNS}", at_least=19)
        program.process.kill()


def measure_counting(box: Sandbox, name: str, command: list[object], pattern: str) -> None:
    """The program answers each line with the nanoseconds that a fixed number of calls took."""
    program = Program(box, command)
    ratios = []
    for _ in range(PAIRS):
        plain = int(program.ask(pattern))
        cover = box.start_jitscope("cover", "--counts", "--only", f"*{pattern}", "-p", program.pid)
        wait_until(program.mappings)
        ratios.append(int(program.ask(pattern)) / plain)
        cover.send_signal(signal.SIGINT)
        cover.wait()
    show(f"counting {pattern}, {name}", median(ratios), "times", at_most=1.15)
    program.process.kill()


def run(box: Sandbox) -> None:
    for pattern in ["sort", "search", "checksum"]:
        measure_counting(box, "HotSpot", jvm(box, main="Kernels", sources=KERNELS), pattern)
        measure_counting(box, "LLVM", ["lli", bitcode(box.toolbox, KERNELS / "kernels.c")], pattern)
    measure_verdicts(box)
