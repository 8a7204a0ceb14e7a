"""Go: names and frames from its own table, and the way back from the system stack."""

import subprocess
from pathlib import Path

import pytest

from support.sandbox import PROGRAMS

SOURCE = PROGRAMS / "go/shapes.go"
BUILDS = {
    "plain": [],
    "stripped": ["-buildmode=pie", "-ldflags=-s -w"],
    "newest": ["-ldflags=-s -w"],
}
ROOT = ("runtime.goexit*", "main.main", "main.descend")


@pytest.fixture(scope="module", params=BUILDS)
def shapes(request, module_box, optional_runtime):
    go = optional_runtime("go/bin/go") if request.param == "newest" else "go"
    output = module_box.path(request.param)
    cache = module_box.toolbox.folder / "go-cache"
    env = {"PATH": "/usr/bin", "GOCACHE": cache, "CC": "gcc", "CGO_ENABLED": "1", "HOME": cache}
    subprocess.run([go, "build", *BUILDS[request.param], "-o", output, SOURCE], env=env, check=True)
    return module_box.record(output, hz=2000)


def test_functions_have_names_lines_and_inlined_calls(shapes, module_box):
    hot = shapes.through("main.inlining")
    assert hot.share(*ROOT, "main.inlining", "main.scramble") > 90
    line = 1 + SOURCE.read_text().split("the hot line")[0].count("\n")
    rows = module_box.json("report", "--by", "line")["lines"]
    assert next(row["line"] for row in rows if row["name"].startswith("main.scramble")) == line


@pytest.mark.parametrize(
    ("switch", "callers"),
    [
        ("runtime.callers.func1", ("main.onSystemStack", "runtime.Callers")),
        ("runtime.asmcgocall*", ("main.inC", "runtime.cgocall")),
        ("time.now", ("main.in*", "time.Now")),
    ],
)
def test_the_system_stack_leads_to_the_true_goroutine_or_is_truncated(shapes, switch, callers):
    whole = shapes.through(switch).whole()
    assert whole.through(*ROOT, *callers, switch).total() > 0.9 * whole.total() > 50
    assert not shapes.through("runtime.newproc", "runtime.callers.func1")


def test_a_deep_goroutine_has_every_frame(shapes):
    assert {stack.count("main.descend") for stack in shapes.whole().through("main.inC")} == {5001}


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
