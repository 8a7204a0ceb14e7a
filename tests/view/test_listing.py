"""How listings read, on bytes whose meaning is known."""

import os
import pty
import random
import re
import subprocess
from itertools import pairwise

import pytest

from support import jitdump, machine, objdump

pytestmark = pytest.mark.skipif(machine.ARCH != "x86_64", reason="it needs x86-64's tools and libc")

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
HELPER, SUM = 0x100000, 0x200000
SOURCE = "first line\nsecond\tline \x1b[31m\nthird line\n"
ASSEMBLY = f"""
start:  xor eax, eax
again:  addsd xmm0, [rip + half]
        call start + ({HELPER} - {SUM})
        dec edi
        jnz again
        jmp after
half:   .double 0.5
after:  vaddps zmm1{{k1}}{{z}}, zmm2, dword ptr [rax]{{1to16}}
        mov eax, {HELPER + 1}
        ret
"""


def assemble(box, text):
    box.path("in.s").write_text(".intel_syntax noprefix\n" + text)
    box.run("as", "in.s", "-o", "in.o")
    box.run("objcopy", "-Obinary", "-j.text", "in.o", "in.bin")
    return box.path("in.bin").read_bytes()


@pytest.fixture(scope="module")
def known(module_box):
    box = module_box
    box.code = assemble(box, ASSEMBLY)
    box.path("sum.src").write_text(SOURCE)
    box.path("in.dump").write_bytes(
        jitdump.header()
        + jitdump.load("helper", HELPER, time=10)
        + jitdump.load("sum", SUM, b"\xc3", index=1, time=20)
        + jitdump.lines(SUM, [(0, 1, b"/gone/sum.src"), (2, 2, b"/gone/sum.src")])
        + jitdump.load("sum", SUM, box.code, index=2, time=30)
    )
    return box


def test_targets_constants_and_data_are_named_and_decoding_recovers(known):
    _, function = known.json("code", "in.dump", "sum", "--disassemble")["functions"]
    lines = function["instructions"]
    assert [(line.get("label"), line["text"], line.get("comment")) for line in lines] == [
        (None, "xor eax, eax", None),
        (".L1", "addsd xmm0, qword ptr [rip+.L2]", "0.5"),
        (None, "call helper", None),
        (None, "dec edi", None),
        (None, "jne .L1", None),
        (None, "jmp .L3", None),
        (".L2", ".quad 0x3fe0000000000000", "0.5"),
        (".L3", "vaddps zmm1 {k1} {z}, zmm2, dword ptr [rax] {1to16}", None),
        (None, "mov eax, 0x100001", "helper+0x1"),
        (None, "ret", None),
    ]
    assert [line.get("loop_depth", 0) for line in lines] == [0, 1, 1, 1, 1, 0, 0, 0, 0, 0]
    assert "".join(line["bytes"] for line in lines) == known.code.hex()


def test_versions_stay_apart(known):
    old, new = known.json("code", "in.dump", "sum")["functions"]
    assert (old["version"], old["size"], new["version"]) == (1, 1, 2)
    assert old["freed"] == new["made"]
    assert new["freed"] is None


def test_the_text_has_arrows_loops_and_source(known):
    missing = known.jitscope("code", "in.dump", "sum", "-d").stdout
    assert "Source not found: /gone/sum.src; --source-path" in missing
    assert re.search(r"\.L1: +# loop\n.*sum\.src:2\n.*╭▸ +addsd(.*│.*\n|.*\n){3}.*╰─ +jne", missing)
    found = known.jitscope("code", "in.dump", "sum", "-d", "--source-path", ".").stdout
    assert "sum.src:2  second  line \\x1b[31m" in found
    assert "\x1b" not in found


def test_bytes_are_saved_by_name_or_address(known):
    for pattern in ("sum", hex(SUM + 5)):
        known.jitscope("code", "in.dump", pattern, "--save", "out.bin")
        assert known.path("out.bin").read_bytes() == known.code
    assert "name one function" in known.refusal("code", "in.dump", "--save", "out.bin")
    assert "overwrite" in known.refusal("code", "in.dump", "sum", "--save", "in.dump", status=2)


@pytest.mark.parametrize("command", ["code", "annotate"])
def test_a_pattern_that_matches_nothing_suggests_names(known, command):
    assert "did you mean 'helper'" in known.refusal(command, "in.dump", "helpr")


def test_a_tier_selects_code(known):
    assert len(known.json("code", "in.dump", "--tier", "JIT")["functions"]) == 3
    assert "in tier 'C2'" in known.refusal("code", "in.dump", "sum", "--tier", "C2")


def test_a_file_without_samples_has_no_hot_regions(known):
    assert "no samples" in known.refusal("annotate", "in.dump")
    assert "call    helper" in known.jitscope("annotate", "in.dump", "sum").stdout


def test_missing_bytes_are_explained(box):
    box.path("perf-1.map").write_text("1000 20 mapped\n")
    shown = box.jitscope("code", "perf-1.map", "--disassemble").stdout
    assert "32 bytes at 0x1000" in shown
    assert "perf maps and stacks hold none" in shown
    assert "a perf map has none" in box.refusal("code", "perf-1.map", "mapped", "--save", "out")


def on_a_terminal(box, *arguments, **environment):
    ours, theirs = pty.openpty()
    process = box.start_jitscope(*arguments, stdout=theirs, env={"TERM": "xterm", **environment})
    os.close(theirs)
    output = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):
        while True:
            output += terminal.read(4096)
    assert process.wait() == 0
    return output.decode()


def test_a_terminal_gets_colour_and_a_pager(known):
    command = (known, "annotate", "in.dump", "sum")
    paged = on_a_terminal(*command, PAGER="sed s/^/paged:/")
    assert paged.startswith("paged:\x1b[1msum")
    assert "\x1b" not in on_a_terminal(*command, PAGER="cat", NO_COLOR="1")
    assert "paged" not in on_a_terminal(*command, "--no-pager", PAGER="sed s/^/paged:/")
    assert "addsd" in on_a_terminal(*command, PAGER="no-such-pager")


def test_any_bytes_are_listed_once_each(box):
    blobs = [random.Random(seed).randbytes(2000) for seed in range(40)]
    loads = [jitdump.load(f"f{i}", SUM + i * 2000, blob, i) for i, blob in enumerate(blobs)]
    box.path("in.dump").write_bytes(jitdump.header() + b"".join(loads))
    functions = box.json("code", "in.dump", "-d")["functions"]
    listed = ["".join(line["bytes"] for line in each["instructions"]) for each in functions]
    assert listed == [blob.hex() for blob in blobs]
    box.jitscope("code", "in.dump", "--bytes")


def test_boundaries_agree_with_objdump_on_all_of_libc(box):
    theirs = objdump.instructions("-d", "-j.text", LIBC)
    box.run("objcopy", "-Obinary", "-j.text", LIBC, "text.bin")
    text, base = box.path("text.bin").read_bytes(), min(theirs)
    frames = subprocess.run(["readelf", "-wNf", LIBC], capture_output=True, text=True).stdout
    entries = {int(start, 16) for start in re.findall(r" pc=([0-9a-f]+)\.\.", frames)}
    # The entry for signal frames starts a byte early, inside an instruction.
    edges = sorted(entries & theirs.keys() | {base, base + len(text)})
    loads = [
        jitdump.load(hex(start), start, text[start - base : end - base], index)
        for index, (start, end) in enumerate(pairwise(edges))
    ]
    box.path("libc.dump").write_bytes(jitdump.header() + b"".join(loads))

    listing = box.jitscope("code", "libc.dump", "--disassemble").stdout
    ours = {int(address, 16) for address in re.findall(r"^ +([0-9a-f]+)  ", listing, re.MULTILINE)}
    assert len(theirs) > 300_000
    assert sorted(map(hex, ours ^ theirs.keys())) == []
    assert ".byte" not in listing
