"""`patch --measure` judges an edit in the live process."""

import signal
from pathlib import Path

import pytest

from support.editing import Program, same_size, start_chain, with_steps
from support.machine import pick
from support.sandbox import wait_until


def measure(program, text, seconds):
    report = program.box.json("patch", program.write(text), "-p", program.pid, "--measure", seconds)
    assert "memfd:jitscope-" not in Path(f"/proc/{program.pid}/maps").read_text()
    return report["measure"]


@pytest.mark.statistical
@pytest.mark.parametrize(("runtime", "change"), [("hotspot", 4), ("node", -4), ("llvm", 4)])
def test_a_planted_change_of_a_tenth_is_found(box, runtime, change):
    program, text = start_chain(box, runtime)
    found = measure(program, with_steps(text, change), 3)
    assert found["verdict"] == ("slower" if change > 0 else "faster")
    assert found["low"] < found["ratio"] < found["high"]
    assert found["ratio"] == pytest.approx(1 + change / 40, abs=0.04)


@pytest.mark.statistical
def test_an_unedited_file_makes_no_difference(box):
    program, text = start_chain(box, "native")
    assert measure(program, text, 2)["ratio"] == pytest.approx(1, abs=0.03)


@pytest.mark.arm64
def test_it_counts_calls_and_an_interrupt_restores_the_original(box):
    program = Program(box, [box.compile("editing/edited.c")])
    text = program.dump("mix")
    address = int(program.patch(text)["address"], 16)
    before = program.read(address, 32)
    command = ["patch", program.write(same_size(text)), "-p", program.pid, "--measure"]
    patch = box.start_jitscope(*command, 600)
    wait_until(program.mappings)
    patch.send_signal(signal.SIGINT)
    assert patch.wait() == 1 and "measure for longer" in patch.stderr.read()
    assert (program.read(address, 32), program.mappings()) == (before, 0)

    program.ask("check")
    result = box.jitscope(*command, pick(x86_64=3, aarch64=10))
    assert "for a call" in result.stdout and "99% interval" in result.stdout
    assert (program.read(address, 32), program.mappings()) == (before, 0)


def test_it_does_not_go_with_other_aims(box):
    for words in (["-p", "1", "--check"], ["--", "true"]):
        assert "--measure" in box.refusal("patch", "a.s", "--measure", "1", *words, status=2)
