"""Files that users stored with format version 1 must open, whole, for ever. Never remake them."""

from pathlib import Path

import pytest

from support import machine

STORED = Path(__file__).parents[1] / "stored/1"


def test_a_recording(box):
    recording = box.copy(STORED / "recording.jitscope")
    assert box.jitscope("info", recording).stderr == ""
    stacks = box.stacks(recording)
    assert (stacks.total(), stacks.ending("main", "sixty", "burn_steps").total()) == (212, 127)
    (function,) = box.json("annotate", recording, "sixty")["functions"]
    (hot,) = (row for row in function["instructions"] if row["samples"])
    assert (hot["text"], hot["file"], hot["line"]) == ("sub rdx, 0x1", "./burn.h", 25)


def test_coverage(box):
    (module,) = box.json("report", box.copy(STORED / "coverage.jitscope"))["modules"]
    entries = {function["name"]: function["entries"] for function in module["functions"]}
    assert (len(entries), entries["main"], entries["sixty"]) == (11, 1, 6)


@pytest.mark.skipif(machine.ARCH != "x86_64", reason="the file is x86-64 code")
def test_a_patch_file(box):
    text = (STORED / "sixty.s").read_text()
    box.path("edit.s").write_text(text.replace("mov eax, 0x1", "mov eax, 0x3"))
    assembly = text[text.index("    .intel_syntax") : text.index("# The code as it was")]
    box.path("shares.s").write_text(
        ".globl main\n.type main, @function\nmain: call sixty\njmp main\n.size main, . - main\n"
        f".type sixty, @function\nsixty:\n{assembly}\n.size sixty, . - sixty\n"
    )
    machine.build("gcc", "-Wl,-z,noexecstack", box.path("shares.s"), "-o", box.path("shares"))
    program = box.start("./shares")
    plan = box.jitscope("patch", "edit.s", "--check", "-p", program.pid).stdout
    assert plan.startswith("edit.s:18: 5 bytes at") and plan.endswith("in place\n")
