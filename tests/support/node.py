"""What differs between the versions of Node."""

import shutil
from pathlib import Path

import pytest

from support.lag import await_idle

BREADTH = pytest.mark.breadth
# The machine's own, and the folders that `./dev runtimes` makes. "node" is 24.
FEW = ["usual", pytest.param("node26", marks=BREADTH)]
ALL = [*FEW, *(pytest.param(name, marks=BREADTH) for name in ("node18", "node22", "node"))]


def find(name, optional_runtime):
    return Path(shutil.which("node")) if name == "usual" else optional_runtime(f"{name}/bin/node")


def flags_it_knows(box, node, *flags):
    return [flag for flag in flags if box.run(node, flag, "-v", status=None).returncode == 0]


def is_18(box, node="node"):
    return box.run(node, "--version").stdout.startswith("v18.")


def always_optimise(box):
    """The flag that has V8 optimise every function, which Node 20 renamed."""
    return "--always-opt" if is_18(box) else "--always-turbofan"


def record_briefly(box, node, *arguments, hz):
    """The stacks and the output of a program that may be over before a slow recorder has begun."""
    command = (node, "--require", box.copy("node/linger.js"), *arguments)
    recorder = box.start_jitscope("record", "-F", hz, "--", *command)
    assert "ending\n" in iter(recorder.stderr.readline, "")
    await_idle(recorder)
    output, _ = recorder.communicate()
    assert recorder.returncode == 0
    return box.stacks(), output
