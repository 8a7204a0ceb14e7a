"""Small, valid inputs for each parser, made by their real producers where that is cheap."""

import gzip
import struct
import subprocess
from collections.abc import Callable

from support.recording import chunk_starts
from support.sandbox import PROGRAMS, Sandbox


def unpack(stored: bytes) -> bytes:
    return subprocess.run(["zstd", "-dc"], input=stored, capture_output=True, check=True).stdout


def recording(box: Sandbox) -> list[bytes]:
    box.jitscope("record", "--", "luajit", "-e", "local s = 0 for i = 1, 1e7 do s = s + i % 7 end")
    return [box.path("profile.jitscope").read_bytes()]


def records(box: Sandbox) -> list[bytes]:
    (content,) = recording(box)
    starts = chunk_starts(content)
    ends = [*starts[1:], len(content)]
    return [b"".join(unpack(content[a + 12 : b]) for a, b in zip(starts, ends, strict=True))]


def jitdump(box: Sandbox) -> list[bytes]:
    def entry(kind: int, body: bytes) -> bytes:
        return struct.pack("<IIQ", kind, 16 + len(body), 1000) + body

    header = struct.pack("<6IQQ", 0x4A695444, 1, 40, 62, 0, 7, 0, 0)
    lines = entry(2, struct.pack("<QQQII", 4096, 1, 4096, 3, 0) + b"a.js\0")
    unwind = entry(4, struct.pack("<QQQ", 20, 20, 0) + bytes(20))
    name, code = b"JS:*f /a.js:1:2\0", bytes.fromhex("554889e5eb005dc3")
    load = entry(0, struct.pack("<II4Q", 7, 7, 4096, 4096, len(code), 1) + name + code)
    move = entry(1, struct.pack("<II5Q", 7, 7, 8192, 4096, 8192, len(code), 1))
    return [header + lines + unwind + load + move + entry(3, b"")]


def perf_map(box: Sandbox) -> list[bytes]:
    return [
        b"1000 20 JS:~f /a.js:1:2\n0x2000 0x10 void [A] B::C()[QuickJitted]\n1000 8 py::f:a.py\n"
    ]


def folded(box: Sandbox) -> list[bytes]:
    text = "main;parse_[j];lex_[i] 4\r\n[truncated];f (a.js:1)\t2.5\n"
    return [text.encode(), text.encode("utf-16"), gzip.compress(text.encode())]


def perf_data(box: Sandbox) -> list[bytes]:
    record = "perf record -qN -e task-clock:u --user-callchains -F 500"
    ways = ["-g -o out", "--call-graph dwarf,256 -o out", "-z -g -o out"]
    found = []
    for way in [*ways, "-g -o - > out"]:
        box.run("sh", "-c", f"rm -f out; {record} {way} -- {box.compile('shares.c')} 5")
        found.append(box.path("out").read_bytes())
    return found


def coverage(box: Sandbox) -> list[bytes]:
    """With its map stored in a raw Zstandard block, so that changes to it reach the parser."""
    box.jitscope("instrument", box.compile("shares.c"), "--counts", "-o", "counted")
    box.run("./counted", 1, env={"JITSCOPE_COVERAGE": "results"})
    content, rebuilt, at = box.path("results").read_bytes(), b"", 0
    while at < len(content):
        kind, offset, size = struct.unpack_from("<IQQ", content, at + 12)
        body = content[at + offset : at + offset + size]
        if kind == 1:
            plain = unpack(body)
            block = (len(plain) << 3 | 1).to_bytes(3, "little")
            body = struct.pack("<IBI", 0xFD2FB528, 0xA0, len(plain)) + block + plain
        header = (
            content[at : at + 16] + struct.pack("<QQ", 56, len(body)) + content[at + 32 : at + 56]
        )
        rebuilt += header + body + bytes(-len(body) % 8)
        at += (offset + size + 7) & -8
    return [rebuilt]


def patch_file(box: Sandbox) -> list[bytes]:
    box.jitscope("record", "--", box.compile("shares.c"), 100)
    box.jitscope("dump", "profile.jitscope", "sixty", "-o", "sixty.s")
    return [box.path("sixty.s").read_bytes()]


def jit_object(box: Sandbox) -> list[bytes]:
    output = box.path("object.o")
    subprocess.run(["gcc", "-O1", "-g", "-c", PROGRAMS / "shares.c", "-o", output], check=True)
    subprocess.run(["objcopy", "--change-section-address=.text=0x10000000", output], check=True)
    return [output.read_bytes()]


def registry(box: Sandbox) -> list[bytes]:
    sections = {
        1: b"name\0",
        4: b"tier\0",
        6: struct.pack("<8I", 0, 1, 0, 1, 4, 2, 1, 1),
        7: struct.pack("<4I", 1, 1, 0, 5),
        8: struct.pack("<4IQ", 1, 4, 1, 1, 4096),
        9: b"\0text\0",
        10: bytes(8),
    }
    body = b"".join(
        struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)
        for kind, data in sections.items()
    )
    return [struct.pack("<II4Q", 40 + len(body), 1, 1, 1, 4096, 8) + body]


# Each name that `./dev fuzz` takes: its target, and its seeds.
PARSERS: dict[str, tuple[str, Callable[[Sandbox], list[bytes]]]] = {
    "recording": ("import", recording),
    "records": ("records", records),
    "jitdump": ("import", jitdump),
    "perf_map": ("import", perf_map),
    "folded": ("import", folded),
    "perf_data": ("import", perf_data),
    "coverage": ("coverage", coverage),
    "patch_file": ("patch_file", patch_file),
    "jit_object": ("jit_object", jit_object),
    "registry": ("registry", registry),
}
