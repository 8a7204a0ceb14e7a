"""`dump` writes what GNU as and ld turn back into the bytes that ran."""

import re
import signal

import pytest

from support.editing import LONGER, SOURCES, Program, bitcode, jvm, longer
from support.node import always_optimise


def check_round_trips(box, program, pattern, *options, at_least):
    """`dump` checks every function itself, and here binutils alone check every tenth."""
    program.process.send_signal(signal.SIGSTOP)  # or it would go on rewriting its calls
    arguments = ["-p", program.pid, pattern, "--all", "-o", "all", *options]
    functions = box.json("dump", *arguments, timeout=600)["functions"]
    assert len(functions) >= at_least
    for function in functions[:: 10 if len(functions) > 50 else 1]:
        text = box.path(function["path"]).read_text()
        symbols = "".join(
            f'"{n}" = {v};\n' for n, v in re.findall(r"^#   (\S+) = (\w+)$", text, re.M)
        )
        layout = f"SECTIONS {{ .text {function['address']} : SUBALIGN(1) {{ *(.text) }} }}"
        box.path("script").write_text(symbols + layout)
        box.run("as", function["path"], "-o", "f.o")
        box.run("ld", "-T", "script", "f.o", "-o", "f.elf")
        box.run("objcopy", "-O", "binary", "-j", ".text", "f.elf", "f.bin")
        live = program.read(int(function["address"], 16), function["size"])
        assert box.path("f.bin").read_bytes() == live, function["path"]


@pytest.mark.breadth
def test_hotspot_round_trips(box):
    program = Program(box, jvm(box, 17, "tiered", "-XX:CompileThresholdScaling=0.055"))
    program.ask("rich")
    check_round_trips(box, program, "[jsE]*.*", at_least=500)


@pytest.mark.breadth
def test_v8_round_trips(box):
    flags = [always_optimise(box), "--no-concurrent-recompilation"]
    program = Program(box, ["node", *flags, box.copy(SOURCES / "edited.js")])
    check_round_trips(box, program, "*", "--tier", "optimized", at_least=100)


def test_llvm_round_trips(box):
    program = Program(box, ["lli", "-jit-kind=orc", bitcode(box.toolbox)])
    check_round_trips(box, program, "*", at_least=8)


def test_dump_names_its_operands_lines_and_pins_and_takes_the_version_in_use(box):
    program = Program(box, jvm(box, 17, "tiered"))
    result = box.jitscope("dump", "-p", program.pid, "Edited.rich")
    assert re.search(r"\(C2, .* the one of \d versions that is in use", result.stderr)
    for expected in [
        "Edited.java:",
        "class_java.lang.IllegalStateException",
        "pinned: safepoint poll",
    ]:
        assert expected in result.stdout
    assert re.search(r"(call|bl) Edited.callee .*pinned: call", result.stdout)
    assert "did you mean 'Edited.rich'" in box.refusal("dump", "-p", program.pid, "Edited.rch")
    assert "name one function" in box.refusal("dump", "-p", program.pid, "Edited.*")
    assert "in that tier" in box.refusal("dump", "-p", program.pid, "Edited.rich", "--tier", "none")


def test_dump_from_a_recording_has_shares_and_can_be_applied(box):
    program = Program(box, jvm(box))
    program.ask("check")
    box.jitscope("record", "-F", 2000, "-d", 0.5, "-p", program.pid)
    text = box.jitscope("dump", "profile.jitscope", "Edited.mix").stdout
    assert sum(map(float, re.findall(r" (\d+\.\d)%", text))) == pytest.approx(100, abs=1)
    assert "pinned: safepoint poll" in text
    other = Program(box, jvm(box))
    other.patch(longer(text))
    assert other.mix() == LONGER
