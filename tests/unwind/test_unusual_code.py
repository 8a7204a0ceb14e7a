"""Code that unwind tables and mappings do not describe well enough."""

import pytest

from support import machine
from support.sandbox import attach

HZ = 2000
ROUTINES = ["frame_in_rax", "frame_in_red_zone", "long_and_aligned"]


@pytest.fixture(scope="module")
def stacks(module_box):
    return module_box.record(module_box.compile("unusual.c"), hz=HZ)


@pytest.mark.arm64
def test_a_coroutine_is_whole_at_its_first_function(stacks):
    inside = stacks.through("in_coroutine")
    assert inside.percent(inside.whole()) > 95
    assert all(stack[1] == "in_coroutine" for stack in inside.whole())


@pytest.mark.skipif(machine.ARCH != "x86_64", reason="the routines are written for x86-64")
@pytest.mark.parametrize("routine", ROUTINES)
def test_assembly_has_its_true_caller_marked_as_a_guess(stacks, module_box, routine):
    inside = stacks.through(routine).whole()
    assert inside.total() > 50
    assert all(stack[stack.index(routine) - 1] == "in_assembly" for stack in inside)
    assert module_box.json("info")["guessed_stacks"] > 2 * inside.total()


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_musl_has_whole_threads_and_handlers(box, flags):
    stacks = box.record(box.compile("unusual.c", *flags, compiler="musl-gcc"), hz=HZ)
    worker, handler = stacks.through("in_thread"), stacks.through("in_handler")
    assert worker.percent(worker.whole()) > 90
    assert handler.share("_start", "main", "in_handler", "spin") > 90


@pytest.mark.parametrize("way", ["launch", "attach"])
def test_code_that_has_moved_to_anonymous_memory_keeps_its_names(box, way):
    command = [box.compile("unusual.c", "-Wl,-z,now"), "moved"]
    if way == "launch":
        box.record(*command)
    else:
        program = box.start(*command)
        program.stdout.readline()
        assert attach(box, program).wait() == 0
    assert box.stacks().share("_start", "main", "in_moved_code") > 90
