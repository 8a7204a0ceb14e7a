"""Inputs on which a fuzzer once crashed or hung a parser, or made it leak."""

import subprocess
from pathlib import Path

import pytest

from support.sandbox import BUILD

FINDINGS = sorted(Path(__file__).with_name("findings").glob("*/*"))


@pytest.mark.parametrize("finding", FINDINGS, ids=[f"{p.parent.name}/{p.name}" for p in FINDINGS])
def test_a_finding_is_handled(finding):
    replay = BUILD / "fuzzers" / f"fuzz_{finding.parent.name}"
    environment = {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"}
    run = subprocess.run([replay, finding], env=environment, capture_output=True, timeout=20)
    assert (run.returncode, run.stderr) == (0, b"")
