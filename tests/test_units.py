"""Runs the cmocka programs of tests/unit."""

import subprocess

import pytest

from support.sandbox import BUILD, ROOT, TIMEOUT


@pytest.mark.parametrize("name", sorted(p.stem for p in (ROOT / "tests/unit").glob("test_*.c")))
def test_unit(name):
    result = subprocess.run(
        [BUILD / "unit" / name], capture_output=True, text=True, errors="replace", timeout=TIMEOUT
    )
    assert result.returncode == 0, result.stdout + result.stderr
