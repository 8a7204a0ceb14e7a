"""Edits that compiler engineers make: in loops, of pinned loads, and of a runtime's checks."""

import re

import pytest

from support.editing import MIX, Program, code_lines, jvm, line_of, nops, replace
from support.machine import ARCH, pick

ARM = pytest.mark.arm64
GROWTH = nops(20)


def counted(box):
    return Program(box, [box.compile("coverage/counted.c")])


def loop_start(text):
    """The label that the last branch back leads to."""
    labels = {line[:-1]: index for index, line in code_lines(text) if line.endswith(":")}
    targets = [(index, line.split()[-1]) for index, line in code_lines(text)]
    return min(
        (label for index, label in targets if labels.get(label, index) < index), key=labels.get
    )


def sampled_detour(box, program, name):
    box.jitscope("record", "-F", 2000, "-d", 0.3, "-p", program.pid)
    versions = [
        version for version in box.json("annotate", name)["functions"] if version["samples"]
    ]
    assert [version["tier"] for version in versions] == ["native, detour"], "it never comes back"
    return versions[0]


@ARM
def test_a_loop_without_pins_moves_as_a_whole_and_back_under_its_thread(box):
    program = counted(box)
    text = program.dump("spin")
    grown = replace(text, "0x2222", "@", *GROWTH)
    grown = replace(grown, f"^{re.escape(loop_start(text))}:", ".p2align 7", "@")
    changes = program.patch(grown)["changes"]
    assert any(c["moves_loop"] for c in changes) and not any(c["in_loop"] for c in changes)
    program.ask("spin")
    detour = sampled_detour(box, program, "spin")
    first = next(
        row for row in detour["instructions"] if not row["text"].startswith(("int3", "brk", "nop"))
    )
    assert int(first["address"], 16) % 128 == 0 or any(
        int(row["address"], 16) % 128 == 0 and row["label"] for row in detour["instructions"]
    )
    assert program.ask("0") == "0"


def test_an_edit_goes_into_and_out_of_a_loop_that_never_ends(box):
    program = Program(box, [box.compile("editing/edited.c")])
    program.ask("spin")
    text = replace(program.dump("endless"), "^xor|^eor", "@", *GROWTH)
    assert [change["moves_loop"] for change in program.patch(text)["changes"]] == [True]
    sampled_detour(box, program, "endless")
    assert program.patch(text, "--revert")["action"] == "revert"
    assert (program.mappings(), program.mix()) == (0, MIX)


def test_check_says_when_a_detour_lies_inside_a_loop(box):
    program = counted(box)
    text = replace(program.dump("sift"), "^call|^bl ", "@", *GROWTH)
    assert any(change["in_loop"] for change in program.patch(text, "--check")["changes"])
    printed = box.jitscope("patch", "edit.s", "-p", program.pid, "--check").stdout
    assert "inside a loop" in printed


@ARM
def test_a_pinned_load_may_go_to_another_register(box):
    program = Program(box, jvm(box, 17, "C1"))
    text = program.dump("Edited.rich")
    answer = program.ask("rich")
    pinned = "^ .*pinned: implicit check"
    load = text.split("\n")[line_of(text, pinned) - 1]
    operation, old, place = re.search(r"(\w+) (\w+), (.*?\])", load).groups()
    new = pick(x86_64="r13d", aarch64="w15")
    elsewhere = re.sub(r"0x\w+\]|\d+\]", "0x18]", place)
    refusal = program.refusal(replace(text, pinned, f"{operation} {new}, {elsewhere}"))
    assert "a load from the same address" in refusal
    program.patch(replace(text, pinned, f"{operation} {new}, {place}", f"mov {old}, {new}"))
    assert (program.mappings(), program.ask("rich"), program.ask("null")) == (1, answer, "caught")


@ARM
def test_polls_and_stack_checks_can_be_deleted_at_the_users_risk(box):
    program = Program(box, jvm(box))
    program.ask("check")
    text = program.dump("Edited.rich")
    answer = program.ask("rich")
    lines = text.split("\n")
    for reason, danger in [("safepoint poll", "collection waits"), ("stack check", "may crash")]:
        assert f"pinned: {reason}" in text, text
        edit = "\n".join(line for line in lines if f"pinned: {reason}" not in line)
        assert "delete it with --unsafe" in program.refusal(edit)
        result = box.jitscope("patch", program.write(edit), "-p", program.pid, "--unsafe")
        assert danger in result.stderr and program.mappings() == 1
        program.ask("collect")
        assert program.ask("rich") == answer
    assert program.patch(text, "--revert")["action"] == "revert"


@pytest.mark.skipif(ARCH != "x86_64", reason="AArch64 has one encoding for each instruction")
def test_odd_encodings_are_shown_as_text_and_can_be_edited(box):
    program = Program(box, jvm(box, 17, "C1"))
    for name in ("Edited.rich", "Edited.mix"):
        text = program.dump(name)
        assert not [line for _, line in code_lines(text) if line.startswith(".byte")]
        assert program.patch(text, "--check")["action"] == "none"
    assert "exact add eax, 0x5678" in text
    program.patch(replace(text, "exact add eax, 0x5678", "exact add eax, 0x5679"))
    assert program.mix() == MIX + 1
