"""Stacks that the kernel's copy does not hold are captured, or marked. None is ever wrong."""

import pytest

from support import java, machine
from support.sandbox import SANITIZED, Sandbox, attach, stall

# Steps for the left caller and for the right one, at each turn.
TURNS = {
    "slow": (120_000_000, 120_000_000),
    "each millisecond": (1_000_000, 1_000_000),
    "fast": (30_000, 30_000),
    "one is rare": (5_000_000, 100_000),
}
HZ = machine.rate(1024 if SANITIZED else 8192)


def assert_true_callers(stacks, depth):
    """Only the outermost frames tell the two apart, and the leaf gives them away."""
    for side in ("left", "right"):
        whole = stacks.whole().through(f"*{side}*[Ll]eaf")
        assert whole.through("*main", f"*{side}", "*recurse") == whole
        assert {sum(frame.endswith("recurse") for frame in stack) for stack in whole} <= {depth}


def whole_leaves(stacks):
    leaves = stacks.through("*[Ll]eaf")
    return leaves.percent(leaves.whole())


@pytest.fixture(
    scope="module",
    params=[pytest.param(t, marks=[pytest.mark.arm64] if t == "slow" else []) for t in TURNS],
)
def turns(toolbox, request):
    """The stacks of 200 KB, and how many were captured."""
    box = Sandbox(toolbox)
    stacks = box.record(box.compile("deep.c"), 200, 1000, *TURNS[request.param], 1500, hz=HZ)
    yield stacks, box.json("info")["joined_stacks"]
    box.close()


def test_200_kb_of_stack_have_the_right_caller(turns):
    stacks, captured = turns
    assert captured > 0 and stacks.whole().through("*_leaf")
    assert_true_callers(stacks, 200)


@pytest.mark.statistical
def test_most_stacks_of_200_kb_are_whole(turns):
    stacks, _ = turns
    assert stacks.percent(stacks.whole()) >= 90 and whole_leaves(stacks) >= 90


def test_a_recorder_that_stalls_gives_no_wrong_caller(box):
    command = [box.compile("deep.c"), 200, 1000, *TURNS["fast"], 1000]
    recorder = box.start_jitscope("record", "-F", machine.rate(8192), "--", *command)
    stall(recorder, 120, 0.002, 0.012)
    assert recorder.wait() == 0
    stacks = box.stacks()
    assert stacks.through("recurse").total() > 500
    assert_true_callers(stacks, 200)


@pytest.mark.parametrize("flags", ["--engine ptrace", "--wall"])
def test_other_modes_capture_too(box, flags):
    command = [box.compile("deep.c"), 200, 1000, *TURNS["each millisecond"], 700]
    stacks = box.record(*command, hz=500, flags=flags.split())
    assert stacks.whole().through("*_leaf")
    assert_true_callers(stacks, 200)


def test_a_recorder_that_cannot_preempt_stops_the_thread(box):
    """A thread of the batch policy never takes a CPU by waking up."""
    program = box.start("taskset", "-c", 0, box.compile("deep.c"), 200, 1000, *TURNS["fast"], 10**6)
    record = ["record", "-F", 500, "-d", 1.5, "-p", program.pid]
    box.run("chrt", "--batch", 0, box.toolbox.jitscope, *record)
    stacks = box.stacks()
    assert stacks.whole().through("*_leaf")
    assert_true_callers(stacks, 200)
    assert program.poll() is None


def test_the_program_runs_on_if_a_recorder_that_stops_it_is_killed(box):
    program = box.start(box.compile("deep.c"), 200, 1000, *TURNS["fast"], 3000)
    recorder = attach(box, program)
    stall(recorder, 30, 0.002, 0.012)
    recorder.kill()
    assert program.wait(timeout=60) == 0


@pytest.fixture(scope="module", params=[(5000, 16), (1, 128 << 10)], ids=["many", "huge"])
def extreme(toolbox, request):
    """The stacks of very many frames, or of one huge one, and their depth."""
    box, (depth, frame_bytes) = Sandbox(toolbox), request.param
    command = [box.compile("deep.c"), depth, frame_bytes, 50_000_000, 0, 700]
    yield box.record(*command, hz=machine.rate(1000)), depth
    box.close()


def test_extreme_stacks_reach_main_or_are_marked(extreme):
    stacks, depth = extreme
    whole = stacks.whole().through("left_leaf")
    assert whole and whole.through("_start", "main", "left") == whole
    assert_true_callers(stacks, depth)


@pytest.mark.statistical
def test_most_extreme_stacks_are_whole(extreme):
    stacks, _ = extreme
    assert stacks.percent(stacks.whole().through("left_leaf")) > 50


@pytest.fixture(scope="module")
def handled(module_box):
    stacks = module_box.record(module_box.compile("other_stack.c"), hz=machine.rate(2000))
    return stacks.through("handler")


@pytest.mark.arm64
def test_a_handler_on_another_stack_leads_to_the_code_that_it_interrupted(handled):
    whole = handled.whole()
    left, right = (whole.through("main", s, "handler", f"{s}_leaf") for s in ("left", "right"))
    assert left and right and left + right == whole.through("*_leaf")


@pytest.mark.statistical
def test_most_stacks_of_such_a_handler_are_whole(handled):
    assert handled.percent(handled.whole()) >= 90


@pytest.fixture(scope="module", params=[17, pytest.param(25, marks=pytest.mark.breadth)])
def java_stacks(toolbox, request):
    box = Sandbox(toolbox)
    # Inlined leaves would share instructions, which the compiler then credits to either.
    flags = ["-Xss16m", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Deep::*Leaf"]
    command = java.java(box, request.param, *flags, "Deep", java.library(box, "deep.c"), 3000)
    yield box.record(*command, 1500, hz=1000).through("Deep.*")
    box.close()


def test_3000_java_frames_have_the_right_caller(java_stacks):
    assert java_stacks.whole().through("*Leaf")
    assert_true_callers(java_stacks, 3000)


@pytest.mark.statistical
def test_most_deep_java_stacks_are_whole(java_stacks):
    assert whole_leaves(java_stacks) >= 90


@pytest.mark.statistical
def test_a_large_jni_frame_is_crossed(box):
    command = java.java(box, 17, "Deep", java.library(box, "deep.c"), 0, 1000)
    stacks = box.record(*command, hz=2000).through("work_below_a_buffer")
    assert stacks.share("Deep.main", "Deep.largeFrame") >= 90
