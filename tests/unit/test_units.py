"""Runs the cmocka programs of tests/unit."""

import os
import subprocess

import pytest

from support import sanitizers
from support.sandbox import BUILD, ROOT, TIMEOUT

NAMES = sorted(path.stem for path in (ROOT / "tests/unit").glob("test_*.c"))
ON_ARM = {name: [pytest.mark.arm64] for name in ("test_moved_code", "test_stopper")}


@pytest.mark.parametrize("name", [pytest.param(n, marks=ON_ARM.get(n, [])) for n in NAMES])
def test_unit(name):
    result = subprocess.run(
        [BUILD / "unit" / name],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT,
        env={**os.environ, **sanitizers.environment()},
    )
    assert result.returncode == 0, result.stdout + result.stderr
