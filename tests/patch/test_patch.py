"""Edits take effect in every runtime, in a live process and in a new one."""

import os
import random
import re
import signal
import threading
import time

import pytest

from support.editing import (
    LONGER,
    MIX,
    SOURCES,
    XOR,
    Program,
    bitcode,
    jvm,
    longer,
    mixed_with,
    nops,
    one_more,
    register_set_by,
    replace,
    same_size,
)
from support.machine import ARCH, pick
from support.sandbox import TOOLS, wait_until

ROUNDS = int(os.environ.get("JITSCOPE_PATCH_ROUNDS", "20"))
BREADTH, ARM = pytest.mark.breadth, pytest.mark.arm64


def node(box, program="node", *flags):
    if program != "node" and not program.exists():
        pytest.skip("a newer Node is not installed; ./dev runtimes installs it")
    repeatable = ["--no-concurrent-recompilation", "--no-turbo-inlining"]
    return [program, *repeatable, *flags, box.copy(SOURCES / "edited.js")]


def native(box):
    return [box.compile("editing/edited.c")]


def lli(box, kind):
    return ["lli", f"-jit-kind={kind}", bitcode(box.toolbox)]


def check_whole_cycle(box, command, name):
    program = Program(box, command)
    text = program.dump(name)
    unchanged = program.patch(text)
    assert unchanged["action"] == "none"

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
    wait_until(lambda: again.mix() != MIX)
    assert again.mix() == LONGER
    report = again.finish()
    assert '"action":"edit"' in report
    assert unchanged["address"] not in report, "the new run has other addresses"


@pytest.mark.parametrize(
    ("version", "tier"),
    [
        pytest.param(17, "C2", marks=ARM),
        (25, "C1"),
        *(
            pytest.param(*pair, marks=BREADTH)
            for pair in [
                (8, "C1"),
                (11, "C2"),
                (17, "C1"),
                (21, "C1"),
                (21, "C2"),
                (25, "C2"),
                (27, "C1"),
            ]
        ),
    ],
)
def test_hotspot(box, version, tier):
    check_whole_cycle(box, jvm(box, version, tier), "Edited.mix")


@pytest.mark.parametrize(
    "kind", [pytest.param("mcjit", marks=BREADTH), pytest.param("orc", marks=ARM)]
)
def test_llvm(box, kind):
    check_whole_cycle(box, lli(box, kind), "mix")


def test_node(box):
    check_whole_cycle(box, node(box), "mix")


@BREADTH
def test_newer_node(box):
    check_whole_cycle(box, node(box, TOOLS / "node/bin/node", "--no-maglev"), "mix")


@pytest.mark.parametrize("version", ["node18", pytest.param("node26", marks=BREADTH)])
def test_node_stops_moving_code_once_that_is_edited(box, version):
    moving = ["--expose-gc", "--stress-compaction", "--no-flush-bytecode"]
    moving += ["--no-maglev"] * (version != "node18")
    program = Program(box, node(box, TOOLS / version / "bin/node", *moving))

    def address():
        versions = box.json("code", "-p", program.pid, "mix", "--tier", "optimized")["functions"]
        return versions[0]["address"]

    assert len({address() for _ in range(4) if program.mix() == MIX}) > 1
    program.patch(longer(program.dump("mix")))
    assert len({address() for _ in range(4) if program.mix() == LONGER}) == 1
    program.finish()


def test_client_of_libjitscope(box, library):
    command = [library.compile("../editing/client.c")]
    check_whole_cycle(box, command, "mix")
    program = Program(box, command)
    assert "pinned (may fault)" in program.refusal(replace(program.dump("mix"), "^add|^ldr", "nop"))


@ARM
def test_native(box):
    check_whole_cycle(box, native(box), "mix")


@ARM
def test_check_prints_the_plan_and_revert_restores_each_byte(box):
    program = Program(box, native(box))
    text = program.dump("mix")
    plan = program.patch(longer(text), "--check")
    printed = box.jitscope("patch", "edit.s", "-p", program.pid, "--check").stdout
    assert f"edit.s:{plan['changes'][0]['line']}: " in printed and "detour" in printed
    assert (program.mix(), program.mappings()) == (MIX, 0)

    address = int(plan["address"], 16)
    before = program.read(address, 64)
    program.patch(longer(text))
    assert program.read(address, 64) != before
    assert program.dump("mix") == text, "a dump is of the original"
    program.patch(replace(text, XOR, "a mistake does not matter now"), "--revert")
    assert program.read(address, 64) == before
    assert program.patch(text, "--revert") is None
    assert program.ask("broken") == "0", "a blocked call must not notice"


def test_control_takes_the_same_detour_without_the_edit(box):
    program = Program(box, native(box))
    text = longer(program.dump("mix"))
    edit, control = program.patch(text), program.patch(text, "--control")
    places = [
        [(c["address"], c["old_size"], c["detour"]) for c in r["changes"]] for r in (edit, control)
    ]
    assert places[0] == places[1]
    assert (control["action"], program.mix(), program.mappings()) == ("control", MIX, 1)


def test_edits_shrink_and_add_blocks_data_and_symbols(box):
    program = Program(box, native(box))
    text = program.dump("mix")
    it = register_set_by(text, XOR)
    # On AArch64 that line loads the constant, and the next one does the xor.
    program.patch(replace(text, pick(x86_64=XOR, aarch64="^madd ")))
    assert program.mix() == pick(x86_64=mixed_with(0), aarch64=7)
    program.patch(re.sub(r"(rip\+|:lo12:|adrp \w+, )addend", r"\1spare", text))
    assert program.mix() == MIX + 1
    assert program.dump("mix") == text, "it names what only the original refers to"
    jump, load = pick(x86_64=("jmp", f"xor {it}, [rip+mask]"), aarch64=("b", f"ldr {it}, mask"))
    block = f"aside: {load}\n{jump} back\n.balign 16\nmask: .long 0x4321\n"
    program.patch(replace(text, XOR, f"{jump} aside", "back:") + block)
    assert program.mix() == mixed_with(0x4321)
    line, step = pick(x86_64=(XOR, f"inc {it}"), aarch64=("^eor ", f"add {it}, {it}, 1"))
    program.patch(
        ".macro twice what\n\\what\n\\what\n.endm\n" + replace(text, line, f'twice "{step}"')
    )
    assert program.mix() == pick(x86_64=9, aarch64=0x1236) * 7 + 0x5678


@pytest.mark.parametrize("start", [native, lambda box: lli(box, "orc")], ids=["native", "orc"])
def test_jump_tables_and_frames_hold_around_detours(box, start):
    program = Program(box, start(box))
    before = program.ask("cases")
    for name in ("cases", "framed"):
        text = program.dump(name)
        for constant in ("0x1111", "0x2222"):
            text = replace(text, constant, "@", *nops(40))
        assert any(change["detour"] for change in program.patch(text)["changes"])
    assert (program.ask("cases"), program.mappings()) == (before, 2)


@ARM
def test_exception_passes_through_an_edited_function(box):
    protection = pick(x86_64="-fcf-protection", aarch64="-mbranch-protection=standard")
    program = Program(box, [box.compile("editing/throws.cpp", protection)])
    text = program.dump("through")
    assert "pinned: target of indirect branches" in text
    program.patch(longer(text))
    assert program.mix() == LONGER


@pytest.mark.parametrize(
    ("version", "tier", "collector"),
    [
        (17, "C2", "G1"),
        pytest.param(21, "C1", "Parallel", marks=BREADTH),
        (25, "C2", "Serial"),
        *(pytest.param(v, "C2", "G1", marks=BREADTH) for v in (8, 27)),
        pytest.param(11, "C1", "Serial", marks=BREADTH),
    ],
)
def test_edit_beside_an_object_a_call_and_a_null_check_survives_collections(
    box, version, tier, collector
):
    program = Program(box, jvm(box, version, tier, f"-XX:+Use{collector}GC", "-Xmn2m"))
    text = program.dump("Edited.rich")
    assert "the collector updates this object" in text
    # The last of these comes after the object, and the others lie on both sides of the call.
    text = text.replace("0x4444", "0x4445")
    for constant in ("0x1111", "0x2222", "0x4445"):
        text = replace(text, constant, "@", *nops(20))
    program.ask("churn")
    assert sum(change["detour"] for change in program.patch(text)["changes"]) >= 2
    plain = (((3 + (7 ^ 0x1111)) >> 1 ^ 0x2222) + 0x3333) ^ 0x4445
    caught = (5 + 0x3333) ^ 0x4445
    for _ in range(3):
        program.ask("collect")
        assert program.ask("rich") == f"{plain} {caught}"
    assert program.ask("tally") == "0 0"
    assert program.ask("null") == "caught"


@pytest.mark.parametrize("runtime", ["native", "jvm"])
def test_busy_threads_see_the_old_code_or_the_new(box, runtime):
    program = Program(box, jvm(box) if runtime == "jvm" else native(box))
    text = one_more(program.dump("Edited.mix" if runtime == "jvm" else "mix"))
    program.ask("check")
    program.ask("check")
    for _ in range(ROUNDS):
        assert program.patch(text)["action"] == "edit"
        assert program.patch(text, "--revert")["action"] == "revert"
    wrong, edited = map(int, program.ask("tally").split())
    assert (wrong, program.mappings()) == (0, 0) and edited > 0
    assert runtime != "native" or program.ask("broken") == "0", "a blocked call must not notice"


@pytest.mark.skipif(ARCH != "x86_64", reason="endbr64 is x86's")
def test_endbr64_stays_where_indirect_calls_land(box):
    program = Program(box, [box.compile("editing/edited.c", "-fcf-protection=full")])
    text = program.dump("mix")
    address = int(program.patch(longer(text))["address"], 16)
    assert (program.mix(), program.read(address, 4)) == (LONGER, b"\xf3\x0f\x1e\xfa")
    assert "pinned" in program.refusal(replace(text, "endbr64", "nop"))


def test_an_interrupted_patch_leaves_all_or_nothing(box):
    program = Program(box, native(box))
    text = program.dump("mix")
    files = [program.write(one_more(text), "more.s"), program.write(text, "plain.s")]
    program.ask("check")
    began = time.monotonic()
    box.jitscope("patch", files[0], "-p", program.pid)
    duration = time.monotonic() - began
    for turn in range(2 * ROUNDS):
        command = box.start_jitscope("patch", files[program.mix() - MIX], "-p", program.pid)
        time.sleep(duration * random.uniform(0.3, 1.2))
        command.send_signal((signal.SIGKILL, signal.SIGINT)[turn % 2])
        command.communicate()
        assert (program.mix(), program.mappings()) in [(MIX, 0), (MIX + 1, 1)]
    assert program.ask("tally").startswith("0 ")


@pytest.mark.parametrize("runtime", [pytest.param("native", marks=ARM), "jvm"])
def test_recording_shows_a_new_version_with_whole_stacks(box, runtime):
    program = Program(box, jvm(box) if runtime == "jvm" else native(box))
    name, caller = ("Edited.mix", "Edited.check") if runtime == "jvm" else ("mix", "check")
    text = replace(program.dump(name), XOR, "@", *nops(100))
    program.ask("check")
    program.patch(text)
    box.jitscope("record", "-F", 2000, "-d", 0.5, "-p", program.pid)
    stacks = box.stacks().ending(name)
    assert stacks.total() > 20 and stacks.percent(stacks.whole().ending(caller, name)) > 99
    versions = box.json("annotate", name)["functions"]
    sampled = {version["tier"].split(", ")[-1] for version in versions if version["samples"]}
    assert {"detour"} <= sampled <= {"detour", "edited"}
    listed = box.json("code", "profile.jitscope", name)["functions"]
    assert any(version["tier"].endswith(", edited") for version in listed)
    assert box.stacks().unknown().total() == 0


def test_edit_is_applied_again_after_recompilation(box):
    first = Program(box, jvm(box))
    first.ask("retiring")
    program = Program(box, jvm(box), patch=[first.write(longer(first.dump("*Retiring.mix")))])
    wait_until(lambda: program.ask("retiring") == str(LONGER))
    program.ask("retire")
    assert "its runtime has deoptimised" in read_until(program, "was lost")
    wait_until(lambda: program.ask("retiring") == str(LONGER))


def test_edit_is_applied_again_to_a_file_that_comes_back_at_its_address(box):
    command = [box.compile("editing/edited.c", "-no-pie")]
    first = Program(box, command)
    program = Program(box, command, patch=[first.write(longer(first.dump("mix")))])
    wait_until(lambda: program.mix() == LONGER)
    assert program.ask("again") == "ready"
    wait_until(lambda: program.mix() == LONGER, timeout=10)


def read_until(program, word):
    """The next line of standard error that holds the word."""
    limit = threading.Timer(20, program.process.stdin.close)
    limit.start()
    seen = []
    for line in program.process.stderr:
        seen.append(line)
        if word in line:
            break
    limit.cancel()
    assert seen and word in seen[-1], seen
    return seen[-1]


def test_new_run_with_other_code_says_how_it_differs(box):
    first = Program(box, jvm(box))
    file = first.write(same_size(first.dump("Edited.mix")))
    program = Program(box, jvm(box, 17, "C2", "-XX:+PreserveFramePointer"), patch=[file])
    assert "-Xbatch" in read_until(program, "made from other code")
    assert read_until(program, "  - ") and read_until(program, "  + ")
    assert program.mix() == MIX
    assert "never applied" in program.finish(status=1)
    assert "before any code of Edited.mix" in box.refusal("patch", file, "--", "true")
    box.jitscope("patch", file, "--", "sh", "-c", "exit 7", status=7)
