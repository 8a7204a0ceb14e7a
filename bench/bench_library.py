"""registering code with libjitscope, beside libgcc's __register_frame"""

from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench.measure import show
from support.library import Library, is_misnamed
from support.sandbox import TOOLS, Sandbox

SOURCE = Path(__file__).with_name("registration.cpp")
FEW, MANY = 10_000, 1_000_000


class Costs(NamedTuple):
    """Nanoseconds."""

    add_and_remove: float
    throw: float


class Case(NamedTuple):
    label: str
    command: list[object]
    env: dict[str, str]


def measure(box: Sandbox, cases: list[Case]) -> list[Costs]:
    """The cases take turns, so that a change in the machine's load hits all alike."""
    rounds = [[box.run(*case.command, env=case.env).stdout for case in cases] for _ in range(5)]
    results = []
    for i, case in enumerate(cases):
        runs = [list(map(float, outputs[i].split())) for outputs in rounds]
        costs = Costs(median(run[0] + run[1] for run in runs), median(run[2] for run in runs))
        label = f"{case.label}, {case.command[-1]:,} functions"
        show(f"{label}: add + remove", costs.add_and_remove, "ns")
        show(f"{label}: throw", costs.throw, "ns")
        results.append(costs)
    return results


def compare_with_libgcc(box: Sandbox, library: Library) -> None:
    ours = library.compile(SOURCE)
    theirs = box.compile(SOURCE, "-DWITH_LIBGCC")
    newest = TOOLS / "libgcc/lib"
    # Both throw with the same unwinder, so that only the registry differs.
    env = {"LD_LIBRARY_PATH": str(newest)}
    cases = [
        Case("libjitscope", [ours, "eh_frame", FEW], env),
        Case("libjitscope", [ours, "eh_frame", MANY], env),
        Case("libjitscope by steps", [ours, "steps", MANY], env),
        # Debian 12's libgcc is quadratic: a million functions would take hours.
        Case("system libgcc", [theirs, "eh_frame", FEW], {}),
    ]
    if newest.exists():
        cases.append(Case("newest libgcc", [theirs, "eh_frame", MANY], env))
    few, many, *_, peer = measure(box, cases)

    growth = many.add_and_remove / few.add_and_remove
    show("add + remove, a million against 10,000", growth, "times", at_most=3)
    if not newest.exists():
        print("  the newest libgcc is not installed; ./dev runtimes installs it")
        return
    ratio = many.add_and_remove / peer.add_and_remove
    show("add + remove, against the newest libgcc", ratio, "times", at_most=0.5)
    show("throw, against the newest libgcc", many.throw / peer.throw, "times", at_most=1.2)


def profile_calc(
    box: Sandbox, library: Library, label: str, *options: object, **how: object
) -> None:
    stacks = box.record(*library.calc("--seconds", 3, *options), env=library.env, **how)
    show(f"{label}: whole stacks", stacks.percent(stacks.whole()), "%", at_least=99.5)
    show(f"{label}: misnamed", stacks.where(is_misnamed).total(), "samples", at_most=0)


def run(box: Sandbox) -> None:
    library = Library(box.toolbox)
    compare_with_libgcc(box, library)

    # A little more is asked for, so that the last few microseconds do not decide.
    profile_calc(box, library, "the example JIT at 8,192 Hz", "--replace", 101_000)
    _, _, count, _, _, seconds, _ = box.recorded.stdout.split()
    show("  while it replaces", int(count) / float(seconds), "a second", at_least=100_000)
    plugin = ["--plugin", library.example("calc_plugin.so")]
    profile_calc(box, library, "the example plug-in", "--unregistered", flags=plugin)
