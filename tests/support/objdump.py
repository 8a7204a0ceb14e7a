"""GNU objdump, as an independent reference for where instructions start."""

import re
import subprocess

from support.machine import pick

TARGET, TRAP = pick(x86_64=("-mi386:x86-64", b"\xcc"), aarch64=("-maarch64", b"\0"))
SYNTAX = pick(x86_64=["-Mintel"], aarch64=[])
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(.*)", re.MULTILINE)


def instructions(*arguments):
    """The text of each instruction, by address."""
    command = ["objdump", "--no-show-raw-insn", "--disassemble-zeroes", *SYNTAX, *arguments]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {int(address, 16): text for address, text in INSTRUCTION.findall(output)}


def disagreements(functions, scratch):
    """
    The instructions, of functions from `--json`, that objdump does not start and end where we do.
    It reads straight on, so what we hold to be data is given to it as traps.
    """
    image, ours = bytearray(), []
    for function in functions:
        for line in function["instructions"]:
            size = len(line["bytes"]) // 2
            if not line.get("data"):
                ours.append((len(image), size, function["name"], line))
            image += TRAP * size if line.get("data") else bytes.fromhex(line["bytes"])
    scratch.write_bytes(image + TRAP * 4)
    starts = instructions("-D", "-bbinary", TARGET, scratch)
    return [
        (name, line["address"], line["text"], starts.get(at))
        for at, size, name, line in ours
        if [n for n in range(size + 1) if at + n in starts] != [0, size]
        or "; undefined" in starts[at]
    ]
