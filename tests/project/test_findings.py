"""Replays inputs on which a fuzzer once broke a parser, and a good input for some targets."""

import os
import subprocess
from pathlib import Path

import pytest

from support.sandbox import BUILD

TESTS = Path(__file__).parents[1]
INPUTS = [
    ("import", "stored/1/recording.jitscope"),
    ("coverage", "stored/1/coverage.jitscope"),
    ("patch_file", "stored/1/sixty.s"),
    *((path.parent.name, str(path.relative_to(TESTS))) for path in TESTS.glob("findings/*/*")),
]


@pytest.mark.parametrize(("target", "name"), sorted(INPUTS))
def test_an_input_is_handled(target, name):
    replay, finding = BUILD / "fuzzers" / f"fuzz_{target}", TESTS / name
    environment = os.environ | {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"}
    run = subprocess.run([replay, finding], env=environment, capture_output=True, timeout=20)
    assert (run.returncode, run.stderr) == (0, b"")
