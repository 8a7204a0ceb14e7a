"""a Python program that makes many calls, against the plain run and py-spy"""

import shutil
from collections.abc import Callable

from bench.measure import show
from bench.whole_run import paired, wall_ratio
from support.sandbox import Sandbox

PROGRAM = "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(33)"


def run(box: Sandbox) -> None:
    command = ["/usr/bin/python3", "-c", PROGRAM]
    record = [box.toolbox.jitscope, "record", "--runtime-option"]
    tools: dict[str, list[object]] = {
        "jitscope": [*record, "python.functions=read"],
        "jitscope, C functions alone": [*record, "python.functions=off"],
    }
    if spy := shutil.which("py-spy"):
        tools["py-spy --native"] = [spy, "record", "--native", "-r", 1000, "-o", "spy.svg"]

    def under(tool: list[object]) -> Callable[[], object]:
        return lambda: box.run(*tool, "--", *command, status=None if tool[0] == spy else 0)

    plain, *others = paired(lambda: box.run(*command), *map(under, tools.values()))
    for name, costs in zip(tools, others, strict=True):
        show(name, wall_ratio(costs, plain), "times", at_most=1.06 if name == "jitscope" else None)
