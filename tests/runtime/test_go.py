"""Go's runtime has a table entry for every instruction, so its code is refused with that reason."""

from pathlib import Path

import pytest


@pytest.fixture
def gofmt(box):
    """A real Go program, which is stripped."""
    return Path(box.run("go", "env", "GOROOT").stdout.strip(), "bin/gofmt")


def test_instrument_refuses_it(box, gofmt):
    assert "it is a Go program" in box.refusal("instrument", gofmt, "-o", "out")
    assert not box.path("out").exists()


def test_cover_lets_it_run_and_says_why_there_is_no_result(box, gofmt):
    run = box.jitscope("cover", "--", gofmt, input="package   a\n", status=1)
    assert run.stdout == "package a\n" and "it is a Go program" in run.stderr
