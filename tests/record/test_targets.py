"""Attaching to several processes at once."""

import pytest

from support.sandbox import wait_until


def start_two(box):
    first = box.start(box.compile("shares.c"), 10**6)
    first.stdout.readline()
    second = box.start(box.compile("deep.c"), 3, 16, 10**6, 0, 10**6)
    return first, second


@pytest.mark.parametrize("engine", ["perf", "ptrace"])
@pytest.mark.parametrize("spelling", ["-p {0},{1}", "-p {0} -p {1}", "-p {0},{1},{0}"])
def test_each_is_sampled_and_no_other(box, engine, spelling):
    first, second = start_two(box)
    box.start(box.compile("other_stack.c"))
    pids = spelling.format(first.pid, second.pid).split()
    box.jitscope("record", "--engine", engine, "-F", 1000, "-d", 0.5, *pids)
    stacks = box.stacks()
    assert stacks.through("main*", "sixty") and stacks.through("main*", "left", "left_leaf")
    assert not stacks.through("handler")
    assert box.json("info")["process_count"] == 2
    assert first.poll() is None and second.poll() is None


def test_recording_goes_on_until_the_last_has_ended(box):
    first, second = start_two(box)
    recorder = box.start_jitscope("record", "-p", f"{first.pid},{second.pid}")
    wait_until(box.path("profile.jitscope").exists)
    wait_until(lambda: box.stacks().through("sixty"))
    first.kill()
    first.wait()
    seen = box.stacks().through("left_leaf").total()
    wait_until(lambda: box.stacks().through("left_leaf").total() > seen + 1000)
    assert recorder.poll() is None
    second.kill()
    second.wait()
    assert recorder.wait(timeout=30) == 0


def test_one_that_does_not_exist_is_named_and_nothing_is_recorded(box):
    first, second = start_two(box)
    second.kill()
    second.wait()
    assert str(second.pid) in box.refusal("record", "-p", f"{first.pid},{second.pid}")
    assert not box.path("profile.jitscope").exists()
