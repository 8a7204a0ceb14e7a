"""What `patch` refuses, with the line and the reason, and with the process left as it was."""

import re

import pytest

from support.editing import (
    MIX,
    XOR,
    Program,
    code_lines,
    jvm,
    line_of,
    longer,
    mixed_with,
    replace,
    same_size,
)
from support.machine import ARCH, pick
from support.refusal import debugger_on

JUMP, JUMP_IF_EQUAL = pick(x86_64=("jmp", "je"), aarch64=("b", "b.eq"))
FOREIGN = pick(x86_64="aarch64", aarch64="x86_64")
BAD_LINES = pick(
    x86_64=[
        ("frobnicate eax", "no such instruction"),
        ("add al, 0x12345", "shortened"),
        ("mov eax, [rip+nowhere]", "unknown symbol 'nowhere'"),
        ("mov eax, offset addend", "out of this instruction's reach"),
        ("jmp 0x1000", "out of this instruction's reach"),
        ("push rax", "changes the frame"),
        ("sub rsp, 8", "changes the frame"),
        ("mov ebx, 1", "rbx belongs to the frame or to the caller"),
        ("call inner", "may not add a call"),
        ("syscall", "may not add a call"),
        ("mov rax, [rip+addend@GOTPCREL]", "a symbol cannot be used in that way"),
    ],
    aarch64=[
        ("frobnicate w0", "unknown mnemonic"),
        ("add w0, w0, #0x12345", "out of range"),
        ("adrp x3, nowhere", "unknown symbol 'nowhere'"),
        ("b 0x1000", "outside the function"),
        ("str x0, [sp, #-16]!", "changes the frame"),
        ("sub sp, sp, #16", "changes the frame"),
        ("mov w19, #1", "x19 belongs to the frame or to the caller"),
        ("mov x30, #1", "x30 belongs to the frame or to the caller"),
        ("bl inner", "may not add a call"),
        ("svc #0", "may not add a call"),
        ("fmov x19, d0", "x19 belongs to the frame or to the caller"),
        ("adrp x3, :got:addend", "a symbol cannot be used in that way"),
    ],
)


@pytest.fixture(scope="module")
def native(module_box):
    program = Program(module_box, [module_box.compile("editing/edited.c")])
    program.texts = {name: program.dump(name) for name in ("mix", "endless", "onward")}
    return program


@pytest.fixture(scope="module")
def java(module_box):
    program = Program(module_box, jvm(module_box, 17, "C1"))
    program.text = program.dump("Edited.rich")
    return program


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        *BAD_LINES,
        ("$(touch hacked); `touch hacked`", ""),
        (f"{JUMP} .Lmissing", "unknown symbol '.Lmissing'"),
        (f"{JUMP} .+0x10000", "out of reach"),
        (".data", "no section but .text"),
        (".Lhere: .long .Lhere - .", "distances between labels change"),
    ],
)
def test_bad_line(native, line, reason):
    text = native.texts["mix"]
    refusal = native.refusal(replace(text, XOR, "@", line))
    assert f"edit.s:{line_of(text, XOR) + 1}: " in refusal and reason in refusal
    assert not native.box.path("hacked").exists()


def test_running_off_the_end(native):
    assert "runs past the last instruction" in native.refusal(replace(native.texts["mix"], "^ret"))


def test_lines_out_of_order(native):
    text = replace(native.texts["mix"], XOR, ".text 1", "nop", ".text 0", "@")
    assert "must keep its lines in order" in native.refusal(text)


def test_change_of_two_instructions_where_a_jump_may_lead_anywhere(native):
    lines = native.texts["onward"].split("\n")
    for index, _ in list(code_lines(native.texts["onward"]))[1:3]:
        lines[index] = "nop"
    assert "an indirect jump may lead anywhere" in native.refusal("\n".join(lines))


def test_changes_too_far_apart(box):
    program = Program(box, [box.compile("editing/edited.c", "-DVAST")])
    text = program.dump("vast").replace("0x1111", "0x1112").replace("0x2222", "0x2223")
    assert "span too many instructions" in program.refusal(text)


def test_leaving_out_the_epilogue(java):
    assert "frame still built" in java.refusal(replace(java.text, "0x4444", "@", "ret"))
    text = replace(replace(java.text, "^ret$", "out:", "@"), "0x1111", "@", f"{JUMP_IF_EQUAL} out")
    assert "frame" in java.refusal(text)


@pytest.mark.parametrize(
    "reason",
    ["method entry", "implicit check", "call", "the collector updates", "safepoint poll", "frame"],
)
def test_changing_or_deleting_a_pinned_instruction(java, reason):
    pattern = rf"^ .*pinned: {reason}"
    assert f"is pinned ({reason}" in java.refusal(replace(java.text, pattern))
    refusal = java.refusal(replace(java.text, pattern, pick(x86_64="nop", aarch64="yield")))
    assert (
        f"edit.s:{line_of(java.text, pattern)}: " in refusal and f"is pinned ({reason}" in refusal
    )


@pytest.mark.parametrize("distance", [1, 3, -2])
def test_moving_a_pinned_instruction(java, distance):
    lines = [line for line in java.text.split("\n") if not line.startswith("    #")]
    index = line_of("\n".join(lines), "^ .*pinned: the collector updates") - 1
    lines.insert(index + distance, lines.pop(index))
    assert re.search(
        r"edit.s:\d+: .* is pinned .* may not be moved", java.refusal("\n".join(lines))
    )


def test_sending_a_pinned_branch_elsewhere(java):
    branch = re.search(r"^ .* (\.L\w+) .*pinned: safepoint poll", java.text, re.M)
    text = java.text.replace(branch[0], branch[0].replace(branch[1], "again"))
    assert "its target must stay" in java.refusal(replace(text, "^ret$", "again:", "@"))
    assert "a stack of another depth" in java.refusal(replace(text, "0x4444", "again:", "@"))


def test_what_only_the_vm_may_hold(java):
    name = re.search(r"object_of_\S+", java.text)[0]
    copy = pick(x86_64=f"movabs rcx, offset {name}", aarch64=f"movz x3, #:abs_g0_nc:{name}")
    assert "would go stale" in java.refusal(replace(java.text, "0x4444", "@", copy))
    thread, change = pick(x86_64=("r15", "inc r15"), aarch64=("x28", "add x28, x28, #1"))
    assert f"{thread} is reserved" in java.refusal(replace(java.text, "0x4444", "@", change))
    assert "is pinned (catches exceptions)" in java.refusal(replace(java.text, "pinned: catches"))
    first, extra = pick(x86_64=("^push rbp", "inc eax"), aarch64=("^sub sp", "add w0, w0, #1"))
    assert "no room" in java.refusal(replace(java.text, first, "@", extra))


def test_file_from_other_code(native, box):
    other = Program(box, [box.compile("editing/edited.c", "-O0")])
    assert re.search(r"edit.s:\d+: it was made from other code", other.refusal(native.texts["mix"]))
    renamed = native.texts["mix"].replace("# function: mix", "# function: absent")
    assert "has no code for absent" in native.refusal(renamed)


def test_code_that_the_runtime_has_retired(box):
    program = Program(box, jvm(box))
    program.ask("retiring")
    text = same_size(program.dump("*Retiring.mix"))
    program.ask("retire")
    assert "has retired the code" in program.refusal(text)


def test_collector_that_rewrites_code(box, java):
    program = Program(box, jvm(box, 17, "C1", "-XX:+UseZGC"))
    assert "-XX:+UseG1GC" in program.refusal(java.text)


def test_runtime_that_tells_nothing(box, native):
    program = Program(box, [box.compile("editing/edited.c")])
    address = native_address(program)
    perf_map = f"/tmp/perf-{program.pid}.map"
    box.run("sh", "-c", f"echo {address:x} 4 mystery > {perf_map}")
    try:
        assert "does not tell which instructions" in program.refusal(program.dump("mystery"))
    finally:
        box.run("rm", perf_map)


def native_address(program):
    return int(re.search(r"It lay at (\w+)", program.dump("mix"))[1], 16)


def test_thread_that_never_leaves_the_changes(box, native):
    program = Program(box, [box.compile("editing/edited.c")])
    program.ask("spin")
    text = native.texts["endless"].replace("0x1111", "0x1112").replace("0x2222", "0x2223")
    text = replace(text, f"^{JUMP} ", "nop", "@")
    assert "never leaves the code" in program.refusal(text)
    assert program.patch(native.texts["endless"].replace("0x2222", "0x2223"))["action"] == "edit"
    assert program.ask("tally") == "0 0"


def test_process_with_a_seccomp_filter(box, native):
    command = [box.compile("refuse.c"), "perf_event_open", box.compile("editing/edited.c")]
    assert "has a seccomp filter" in Program(box, command).refusal(same_size(native.texts["mix"]))


def test_process_without_a_free_descriptor(box, native):
    program = Program(box, [box.compile("editing/edited.c")])
    box.run("prlimit", "--pid", program.pid, "--nofile=3")
    assert "cannot map memory for the edit" in program.refusal(same_size(native.texts["mix"]))


def test_process_under_a_debugger(box, native):
    program = Program(box, [box.compile("editing/edited.c")])
    with debugger_on(box, program.pid) as debugger:
        refusal = program.refusal(same_size(native.texts["mix"]))
    assert f"traced by process {debugger.pid}" in refusal


@pytest.mark.parametrize(
    ("place", "reason"), [("shared", "cannot be written"), ("crowded", "out of a jump's reach")]
)
def test_code_in_an_awkward_place(box, library, place, reason):
    program = Program(box, [library.compile("../editing/client.c"), place])
    assert reason in program.refusal(longer(program.dump("mix")))


@pytest.mark.parametrize(
    ("variable", "reason"), [("PATH", "install GNU binutils"), ("TMPDIR", "set TMPDIR")]
)
def test_assembler_that_cannot_run(native, variable, reason):
    command = ["patch", native.write(native.texts["mix"]), "-p", native.pid]
    assert reason in native.box.refusal(*command, env={variable: "/nonexistent"})


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda text: "", "is not from 'jitscope dump'"),
        (lambda text: text + "\0", "not text"),
        (lambda text: text.replace("jitscope-patch: 1", "jitscope-patch: 2"), "newer jitscope"),
        (lambda text: text.replace(ARCH, FOREIGN), f"holds code for {FOREIGN}"),
        (lambda text: text.replace("# function:", "# method:"), "has lost its line"),
        (lambda text: text[:-12], "are damaged or gone"),
        (lambda text: text + ".fill 20000000\n", "more than 16 MiB"),
    ],
)
def test_damaged_file(native, damage, reason):
    assert reason in native.refusal(damage(native.texts["mix"]))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: (text.replace("    ", "\t").replace("\n", " \n") + "# café").encode("cp1252"),
        lambda text: ("\n" + text.replace("    ", "\u00a0 ").rstrip()).encode(),
    ],
)
def test_file_as_editors_save_it(native, save):
    native.box.path("saved.s").write_bytes(save(same_size(native.texts["mix"])))
    native.box.jitscope("patch", "saved.s", "-p", native.pid)
    assert native.mix() == mixed_with(0x1235)
    native.box.jitscope("patch", "saved.s", "-p", native.pid, "--revert")
    assert native.mix() == MIX


def test_a_file_in_utf_16_is_refused(native):
    native.box.path("saved.s").write_bytes(same_size(native.texts["mix"]).encode("utf-16"))
    assert "not UTF-8" in native.box.refusal("patch", "saved.s", "-p", native.pid)
    assert native.mix() == MIX


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["a.s"],
        ["a.s", "-p", "1", "--", "true"],
        ["a.s", "--revert", "--", "true"],
        ["a.s", "--"],
    ],
)
def test_wrong_usage(box, arguments):
    assert "--help" in box.refusal("patch", *arguments, status=2)
