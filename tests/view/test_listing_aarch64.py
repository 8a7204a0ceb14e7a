"""Listings of AArch64 code, on any host, held against binutils."""

import random
import re
import shutil
import struct

import pytest

from support import jitdump

pytestmark = pytest.mark.arm64

AARCH64 = 183
HELPER, SUM = 0x12340010, 0x12350000
ASSEMBLY = f"""
start:  paciasp
again:  ldr d1, half
        bl start + ({HELPER} - {SUM})
        tbnz w0, #3, again
        b after
half:   .double 0.5
after:  .inst 0x90ffff80  // adrp x0, 16 pages back
        mov x2, x3
        add x0, x0, #0x10
        movz x1, #0x10
        movk x1, #0x1234, lsl #16
        ldaddal w1, w2, [x0]
        ld1w z0.s, p0/z, [x1]
        retaa
"""


def assemble(box, text):
    box.path("in.s").write_text(text)
    box.run("aarch64-linux-gnu-as", "-march=armv9-a", "in.s", "-o", "in.o")
    box.run("aarch64-linux-gnu-objcopy", "-Obinary", "-j.text", "in.o", "in.bin")
    return box.path("in.bin").read_bytes()


def listing(box, code, **options):
    helper = jitdump.load("helper", HELPER, bytes(4))
    dump = jitdump.header(machine=AARCH64) + helper + jitdump.load("sum", SUM, code, index=1)
    box.path("in.dump").write_bytes(dump)
    (function,) = box.json("code", "in.dump", "sum", "--disassemble", **options)["functions"]
    return function["instructions"]


def test_numbers_that_look_like_a_jump_table_start_no_instruction_between_two(box):
    code = assemble(box, "adr x0, 1f; ret; 1: .long 10, 14; .rept 8; br x8; isb; .endr")
    addresses = [int(line["address"], 16) for line in listing(box, code)]
    assert [address for address in addresses if address % 4] == []


def test_targets_literals_and_split_addresses_are_named(box):
    lines = listing(box, assemble(box, ASSEMBLY))
    assert [(line.get("label"), line["text"], line.get("comment")) for line in lines] == [
        (None, "paciasp", None),
        (".L1", "ldr d1, .L2", "0.5"),
        (None, "bl helper", None),
        (None, "tbnz w0, #3, .L1", None),
        (None, "b .L3", None),
        (".L2", ".quad 0x3fe0000000000000", "0.5"),
        (".L3", "adrp x0, 0x12340000", "helper"),
        (None, "mov x2, x3", None),
        (None, "add x0, x0, #0x10", None),
        (None, "movz x1, #0x10", "helper"),
        (None, "movk x1, #0x1234, lsl #16", None),
        (None, "ldaddal w1, w2, [x0]", None),
        (None, "ld1w {z0.s}, p0/z, [x1]", None),
        (None, "retaa", None),
    ]


def test_without_objdump_only_rare_instructions_are_numbers(box):
    lines = listing(box, assemble(box, ASSEMBLY), env={"PATH": str(box.folder)})
    assert [line["text"] for line in lines if ".inst" in line["text"]] == [".inst 0xa540a020"]


def test_whatever_binutils_decodes_has_text_and_the_same_address(box):
    words = [random.Random(seed).getrandbits(32) for seed in range(4000)]
    # After a ret, the next word is judged by itself.
    code = b"".join(struct.pack("<2I", word, 0xD65F03C0) for word in words)
    box.path("in.bin").write_bytes(code)
    objdump = shutil.which("aarch64-linux-gnu-objdump")
    output = box.run(objdump, "-Dbbinary", "-maarch64", f"--adjust-vma={SUM}", "in.bin").stdout
    theirs = {int(a, 16): t for a, t in re.findall(r"(\w+):\t\w{8} \t([a-z].*)", output)}
    ours = {int(line["address"], 16): line for line in listing(box, code) if not line.get("data")}

    assert len(theirs.keys() - ours.keys()) < len(theirs) / 50, "some are read as literals"
    known = [(ours[address]["text"], text) for address, text in theirs.items() if address in ours]
    assert [pair for pair in known if pair[0].startswith(".inst")] == []
    for text, reference in known:
        address = re.search(r"[\t ](0x\w+)( |$)", reference.split("//")[0])
        if address and ".L" not in text:
            assert text.endswith(address[1]), reference
        if re.match(r"(cas|swp|(ld|st)(add|clr|eor|set|[su]m))\w*\t[wx]", reference):
            assert text == reference.replace("\t", " ")
