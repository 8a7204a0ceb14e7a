"""What differs between the versions of Node."""

import shutil
from pathlib import Path

import pytest

BREADTH = pytest.mark.breadth
# The machine's own, and the folders that `./dev runtimes` makes. "node" is 24.
FEW = ["usual", pytest.param("node26", marks=BREADTH)]
ALL = [*FEW, *(pytest.param(name, marks=BREADTH) for name in ("node18", "node22", "node"))]


def find(name, optional_runtime):
    return Path(shutil.which("node")) if name == "usual" else optional_runtime(f"{name}/bin/node")


def flags_it_knows(box, node, *flags):
    return [flag for flag in flags if box.run(node, flag, "-v", status=None).returncode == 0]


def always_optimise(box):
    """The flag that has V8 optimise every function, which Node 20 renamed."""
    is_old = box.run("node", "--version").stdout.startswith("v18.")
    return "--always-opt" if is_old else "--always-turbofan"
