"""The process that does `patch`'s work is killed at each of its steps in turn."""

import itertools
import os
import re
import signal
from pathlib import Path

import pytest

from support.editing import MIX, Program, jvm, one_more, replace
from support.machine import EMULATED
from support.sandbox import IS_ROOT, wait_until

EVERY = 3 if EMULATED else 1
SWEEPS = 8
KILLED = 128 + signal.SIGKILL
OLD, NEW = "0x411 0", "0x822 0"


def killing(box, step):
    shim = box.compile("editing/kill_at.c", "-shared", "-fPIC")
    sanitizer = "exitcode=99:verify_asan_link_order=0"
    return {"LD_PRELOAD": str(shim), "KILL_AT": str(step), "ASAN_OPTIONS": sanitizer}


def kills(box, program, *arguments, stride=1, undo=None, **options):
    """Yields after each kill, and ends when `patch` has no more steps.

    Their number varies with what the program was doing, so a sweep may pass over the last ones.
    It sweeps those again, a few times, while `undo()` has taken the edit out for that.
    """
    first = 1
    for sweep in range(SWEEPS, 0, -1):
        for step in itertools.count(first, stride):
            command = ["patch", *arguments, "-p", program.pid]
            result = box.jitscope(*command, env=killing(box, step), status=None, **options)
            if result.returncode != KILLED:
                break
            yield step
        assert result.returncode == 0 and step > 30, result.stderr
        if sweep == 1 or not undo or not undo():
            return
        first = step - 12


def belongings(pid):
    """What a thread of ours could leave behind, but for the edit's own mapping."""
    folder = Path(f"/proc/{pid}")
    maps = [line for line in (folder / "maps").read_text().splitlines() if "jitscope" not in line]
    masks = re.findall("SigBlk:.*", (folder / "status").read_text())
    return sorted(os.listdir(folder / "task")), sorted(os.listdir(folder / "fd")), masks, maps


def doubled(text, padding=()):
    for old, new in [("0x111", "0x222"), ("0x300", "0x600")]:
        line = re.search(rf"^ +((add|lea) .*\b{old}\b[^#/\n]*)", text, re.MULTILINE)[1]
        text = replace(text, rf"^(add|lea) .*\b{old}\b", line.replace(old, new), *padding)
    return text


class Steady:
    def __init__(self, box, *arguments, **options):
        self.box, self.options = box, options
        self.program = Program(box, [box.compile("editing/steady.c"), *arguments])
        text = box.jitscope("dump", "outer", "-p", self.program.pid, **options).stdout
        self.program.write(doubled(text), "in_place.s")
        self.program.write(doubled(text, ["nop"] * 8), "detour.s")
        self.program.write(text, "original.s")
        assert self.program.ask() == OLD
        self.before = belongings(self.program.pid)

    def patch(self, *arguments):
        self.box.jitscope("patch", *arguments, "-p", self.program.pid, **self.options)

    def answer(self):
        """Once nothing of ours is left but a whole edit."""
        wait_until(lambda: belongings(self.program.pid) == self.before)
        answer = self.program.ask()
        assert (answer, self.program.mappings()) in [(OLD, 0), (NEW, 1)]
        return answer

    def kill_each_step(self, start, change, stride=1):
        """Returns the answers that were seen. Both edits are arguments for `patch`."""
        answers = set()
        self.patch(*start)

        def undo():
            is_unfinished = answers == {OLD if change[-1] != "--revert" else NEW}
            if is_unfinished:
                self.patch(*start)
            return is_unfinished

        for _ in kills(self.box, self.program, *change, stride=stride, undo=undo, **self.options):
            answers.add(self.answer())
            if start != ["original.s"] or self.program.mappings():
                self.patch(*start)
        return answers


@pytest.mark.arm64
def test_an_edit_is_whole_or_absent(box):
    steady = Steady(box, 0)
    (plan,) = box.json("patch", "--check", "detour.s", "-p", steady.program.pid)["functions"]
    assert len({int(change["address"], 16) // 4096 for change in plan["changes"]}) == 2
    assert steady.kill_each_step(["original.s"], ["detour.s"], EVERY) == {OLD, NEW}
    assert steady.answer() == NEW
    steady.patch("detour.s", "--revert")
    assert steady.answer() == OLD


@pytest.mark.breadth
def test_a_revert_is_whole_or_absent(box):
    steady = Steady(box, 0)
    assert steady.kill_each_step(["detour.s"], ["detour.s", "--revert"]) == {OLD, NEW}
    assert steady.answer() == OLD


@pytest.mark.breadth
def test_one_edit_replaces_another_under_many_threads(box):
    steady = Steady(box, 6)
    assert steady.kill_each_step(["in_place.s"], ["detour.s"], stride=7) == {NEW}


@pytest.mark.breadth
@pytest.mark.skipif(not IS_ROOT, reason="only root may trace such a process")
def test_a_process_that_cannot_open_its_own_memory(box):
    steady = Steady(box, 0, "private", root=True)
    assert steady.kill_each_step(["original.s"], ["in_place.s"]) == {OLD, NEW}


def check_mix(box, program, name, stride):
    program.write(one_more(program.dump(name)))
    answers = set()

    def undo():
        return len(answers) == 1 and box.jitscope("patch", "edit.s", "--revert", "-p", program.pid)

    for _ in kills(box, program, "edit.s", stride=stride, undo=undo):
        answers.add(answer := program.mix())
        wait_until(lambda: program.mappings() == program.mix() - MIX)
        if answer != MIX:
            box.jitscope("patch", "edit.s", "--revert", "-p", program.pid)
    assert answers == {MIX, MIX + 1}


@pytest.mark.arm64
def test_a_thread_that_was_asleep_sleeps_on(box):
    program = Program(box, [box.compile("editing/edited.c")])
    check_mix(box, program, "mix", EVERY)
    program.finish()


@pytest.mark.breadth
def test_hotspot(box):
    program = Program(box, jvm(box))
    program.ask("check")
    check_mix(box, program, "Edited.mix", 3)
    assert program.ask("tally").startswith("0 ")


@pytest.mark.breadth
def test_a_launched_program(box):
    path = box.compile("editing/steady.c")
    Steady(box, 0).program.finish()
    answers = set()
    for step in itertools.count(1, 5):
        command = box.start_jitscope("patch", "detour.s", "--", path, 0, env=killing(box, step))
        said = command.stderr.readline()
        assert command.stdout.readline() == "ready\n"
        answers.add(command.communicate("mix\n", timeout=60)[0].strip())
        if "patched" in said:
            break
    assert answers == {OLD, NEW}
