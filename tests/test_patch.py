"""Edits take effect in every runtime, in a live process and in a new one."""

import re

import pytest

from support.editing import MIX, SOURCES, Program, bitcode, jvm, register_set_by, replace
from support.sandbox import TOOLS, wait_until

XOR = r"0x1234\b"


def mixed_with(constant):
    return (7 ^ constant) * 7 + 0x5678


def same_size(text):
    return re.sub(XOR, "0x1235", text)


def longer(text):
    """Adds 0x100 to what the xor gives, by a loop with labels of its own."""
    register = register_set_by(text, XOR)
    return replace(
        text,
        XOR,
        "@",
        f"again: add {register}, 0x80",
        f"test {register}, 0x100",
        "je again",
    )


LONGER = mixed_with(0x1334)


def node(box, program="node"):
    flags = ["--perf-basic-prof", "--no-concurrent-recompilation", "--no-turbo-inlining"]
    return [
        program,
        *flags,
        "--no-maglev" if program != "node" else "--opt",
        box.copy(SOURCES / "edited.js"),
    ]


def optional_node(box):
    if not (TOOLS / "node/bin/node").exists():
        pytest.skip("a newer Node is not installed; ./dev runtimes installs it")
    return node(box, TOOLS / "node/bin/node")


RUNTIMES = {
    **{
        f"jdk{version}-{tier}": lambda box, _, v=version, t=tier: jvm(box, v, t)
        for version in (17, 21, 25)
        for tier in ("C1", "C2")
    },
    "mcjit": lambda box, _: ["lli", "-jit-kind=mcjit", bitcode(box.toolbox)],
    "orc": lambda box, _: ["lli", "-jit-kind=orc", bitcode(box.toolbox)],
    "node": lambda box, _: node(box),
    "newer-node": lambda box, _: optional_node(box),
    "libjitscope": lambda _, library: [library.compile("../editing/client.c")],
    "native": lambda box, _: [box.compile("editing/edited.c")],
}


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_edits_apply_revert_and_work_in_a_new_run(box, library, runtime):
    command = RUNTIMES[runtime](box, library)
    program = Program(box, command)
    text = program.dump("Edited.mix" if "jdk" in runtime else "mix")
    assert program.patch(text)["action"] == "none"

    report = program.patch(same_size(text))
    assert [change["detour"] for change in report["changes"]] == [False]
    assert program.mix() == mixed_with(0x1235)
    report = program.patch(longer(text))
    assert any(change["detour"] for change in report["changes"])
    assert (program.mix(), program.mappings()) == (LONGER, 1)
    assert program.patch(text, "--revert")["action"] == "revert"
    assert (program.mix(), program.mappings()) == (MIX, 0)
    program.finish()

    again = Program(box, command, patch=[program.write(longer(text)), "--json"])
    wait_until(lambda: again.mix() != MIX, timeout=10)
    assert again.mix() == LONGER
    assert '"action":"edit"' in again.finish()
