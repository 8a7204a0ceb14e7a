"""Small, valid inputs for each parser, made by their real producers where that is cheap."""

import gzip
import itertools
import struct
import subprocess
from collections.abc import Callable

from support import dotnet, editing
from support import jitdump as dump
from support.recording import chunk_starts
from support.sandbox import PROGRAMS, TOOLS, Sandbox

ADDRESS = 4096
# push rbp; mov rbp, rsp; a loop; pop rbp; ret
X86_64_CODE = bytes.fromhex("554889e5ffcf75fc5dc3")
# adrp and add; a load of a literal; a loop; ret
AARCH64_CODE = struct.pack(
    "<6I", 0x90000000, 0x91002000, 0x58000061, 0xF1000421, 0x54FFFFE1, 0xD65F03C0
)


def unpack(stored: bytes) -> bytes:
    return subprocess.run(["zstd", "-dc"], input=stored, capture_output=True, check=True).stdout


def eh_frame() -> bytes:
    """For X86_64_CODE at ADDRESS, with absolute pointers."""
    common = bytes.fromhex("00000000 01 7a5200 01 78 10 01 00 0c0708 9001 0000")
    rows = bytes.fromhex("00 41 0e10 8602 43 0d06 45 0c0708 000000")
    entry = struct.pack("<IQQ", len(common) + 8, ADDRESS, len(X86_64_CODE)) + rows
    return b"".join(struct.pack("<I", len(part)) + part for part in (common, entry, b""))


def recording(box: Sandbox) -> list[bytes]:
    runs = [
        ["--", "luajit", "-e", "local s = 0 for i = 1, 1e7 do s = s + i % 7 end"],
        [
            "--wall",
            "-e",
            "task-clock,page-faults",
            "--focus",
            "*",
            "--",
            box.compile("shares.c"),
            20,
        ],
    ]
    found = []
    for arguments in runs:
        box.jitscope("record", *arguments)
        found.append(box.path("profile.jitscope").read_bytes())
    return found


def records(box: Sandbox) -> list[bytes]:
    def unpack_chunks(content: bytes) -> bytes:
        bounds = itertools.pairwise([*chunk_starts(content), len(content)])
        return b"".join(unpack(content[start + 12 : end]) for start, end in bounds)

    return [unpack_chunks(content) for content in recording(box)]


def jitdump(box: Sandbox) -> list[bytes]:
    tables = eh_frame()
    entries = [
        dump.lines(ADDRESS, [(0, 3, b"a.js"), (4, 5, b"b.js")]),
        dump.record(4, struct.pack("<3Q", len(tables), 0, 0) + tables),
        dump.load("JS:*f /a.js:1:2", ADDRESS, X86_64_CODE),
        dump.move(0, ADDRESS, 2 * ADDRESS, len(X86_64_CODE), time=2),
        dump.record(3, b""),
    ]
    return [
        dump.header() + b"".join(entries),
        dump.header(machine=183) + dump.load("py::f:a.py", ADDRESS, AARCH64_CODE),
    ]


def source_map(box: Sandbox) -> list[bytes]:
    plain = (
        b'{"sourceRoot":"src","sources":["a.ts"],"names":["f"],"mappings":"AAAA,SAASA;;A,gBACC"}'
    )
    return [plain, b'{"sections":[{"offset":{"line":1,"column":2},"map":%s}]}' % plain]


def perf_map(box: Sandbox) -> list[bytes]:
    return [
        b"1000 20 JS:~f /a.js:1:2\n0x2000 0x10 void [A] B::C()[QuickJitted]\n1000 8 py::f:a.py\n"
    ]


def folded(box: Sandbox) -> list[bytes]:
    text = "main;parse_[j];lex_[i] 4\r\n[truncated];f (a.js:1)\t2.5\n"
    return [
        text.encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        gzip.compress(text.encode()),
    ]


def perf_data(box: Sandbox) -> list[bytes]:
    record = "perf record -qN -e task-clock:u --user-callchains -F 500"
    ways = ["-g -o out", "--call-graph dwarf,256 -o out", "-z -g -o out"]
    found = []
    for way in [*ways, "-g -o - > out"]:
        box.run("sh", "-c", f"rm -f out; {record} {way} -- {box.compile('shares.c')} 5")
        found.append(box.path("out").read_bytes())
    return found


def pprof(box: Sandbox) -> list[bytes]:
    box.jitscope("record", "-o", "out.pb.gz", "--", box.compile("shares.c"), 20)
    return [gzip.decompress(box.path("out.pb.gz").read_bytes())]


def perf_script(box: Sandbox) -> list[bytes]:
    record = "perf record -qN -e task-clock:u --user-callchains -F 500"
    script = f"-- {box.compile('shares.c')} 10 > /dev/null; perf script"
    return [box.run("sh", "-c", f"{record} {way} {script}").stdout.encode() for way in ("", "-g")]


def cpuprofile(box: Sandbox) -> list[bytes]:
    box.run("node", "--cpu-prof", "--cpu-prof-name=out", "-e", "for (let i = 0; i < 1e6; i++);")
    return [box.path("out").read_bytes()]


def nettrace(box: Sandbox) -> list[bytes]:
    tracing = {
        "DOTNET_EnableEventPipe": "1",
        "DOTNET_EventPipeOutputPath": "out",
        "DOTNET_EventPipeConfig": "Microsoft-Windows-DotNETRuntime:0x10:5",
        "DOTNET_EventPipeRundown": "0",
    }
    box.run(*dotnet.build(box, TOOLS.joinpath, "split/Split.cs"), env=dotnet.ENVIRONMENT | tracing)
    return [box.path("out").read_bytes()]


def go_table(box: Sandbox) -> list[bytes]:
    box.path("main.go").write_text("package main\nfunc main() {}\n")
    box.run("go", "build", "-ldflags=-s -w", "-o", "out", "main.go")
    return [box.path("out").read_bytes()]


def unpack_maps(content: bytes) -> bytes:
    """Stores each map in a raw Zstandard block, so that changes to it reach the parser."""
    rebuilt, at = b"", 0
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
    return rebuilt


def coverage(box: Sandbox) -> list[bytes]:
    found = []
    for name in ("counts", "hits"):
        flags = ["--counts"] if name == "counts" else []
        box.jitscope("instrument", box.compile("shares.c"), *flags, "-o", "covered")
        box.run("./covered", 1, env={"JITSCOPE_COVERAGE": name})
        found.append(unpack_maps(box.path(name).read_bytes()))
    return found


def binary(box: Sandbox) -> list[bytes]:
    """Without the debug sections, which are libdw's to read. An odd size asks for counts."""
    small = ("-g0", "-Wl,-z,noseparate-code,-z,norelro")
    programs = [
        box.compile("coverage/known.cpp", *small, "-s"),
        box.compile("editing/throws.cpp", *small, "-shared", "-fPIC"),
        box.compile("coverage/lines.c", *small, "-no-pie"),
    ]
    return [program.read_bytes() + end for program in programs for end in (b"", b"\0")]


def unwind_tables(box: Sandbox) -> list[bytes]:
    """With an index, without, as .debug_frame in three forms, and without sections."""
    small = ("-shared", "-fPIC", "-nostdlib", "-g1", "-Wl,-z,noseparate-code,-z,norelro")
    debug = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    ways = [(), ("-Wl,--no-eh-frame-hdr",), debug, (*debug, "-gz=zlib"), (*debug, "-gz=zlib-gnu")]
    files = [box.compile("frames.c", *small, *way).read_bytes() for way in ways]
    return [*files, files[0][:40] + bytes(8) + files[0][48:60] + bytes(4) + files[0][64:]]


def patch_file(box: Sandbox) -> list[bytes]:
    box.jitscope("record", "--", box.compile("shares.c"), 100)
    text = box.jitscope("dump", "profile.jitscope", "sixty").stdout
    edits = [
        text,
        editing.replace(text, r"^(imul|mul) ", "nop"),
        editing.replace(text, r"^(imul|mul) ", "@", "again: nop", ".rept 40", "nop", ".endr", "@"),
        editing.replace(text, r"^ret", "@", "table: .quad table, 7"),
    ]
    return [edit.encode() for edit in edits]


def jit_object(box: Sandbox) -> list[bytes]:
    output = box.path("object.o")
    subprocess.run(["gcc", "-O1", "-g", "-c", PROGRAMS / "shares.c", "-o", output], check=True)
    subprocess.run(["objcopy", "--change-section-address=.text=0x10000000", output], check=True)
    return [output.read_bytes()]


def registry(box: Sandbox) -> list[bytes]:
    sections = {
        1: b"name\0",
        2: eh_frame(),
        4: b"tier\0",
        6: struct.pack("<8I", 0, 1, 0, 1, 4, 2, 1, 1),
        7: struct.pack("<4I", 1, 1, 0, 5),
        8: b"".join(struct.pack("<4IQ", 4, 2, kind, 1, ADDRESS) for kind in (1, 2, 3)),
        9: b"\0text\0",
        10: X86_64_CODE,
    }
    body = b"".join(
        struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)
        for kind, data in sections.items()
    )
    entry = struct.pack("<II4Q", 40 + len(body), 1, 1, 1, ADDRESS, len(X86_64_CODE)) + body
    journal = b"jsjournl" + struct.pack("<II7Q", 1, 72, 512, 0, 1, 0, len(entry), len(entry), 1)
    return [entry, journal + entry]


# Each name that `./dev fuzz` takes: its target, and its seeds.
PARSERS: dict[str, tuple[str, Callable[[Sandbox], list[bytes]]]] = {
    "recording": ("import", recording),
    "records": ("records", records),
    "jitdump": ("jitdump", jitdump),
    "perf_map": ("import", perf_map),
    "source_map": ("source_map", source_map),
    "folded": ("import", folded),
    "pprof": ("import", pprof),
    "perf_script": ("import", perf_script),
    "cpuprofile": ("import", cpuprofile),
    "nettrace": ("nettrace", nettrace),
    "go_table": ("go_table", go_table),
    "perf_data": ("import", perf_data),
    "coverage": ("coverage", coverage),
    "binary": ("binary", binary),
    "unwind_tables": ("unwind_tables", unwind_tables),
    "patch_file": ("patch_file", patch_file),
    "jit_object": ("jit_object", jit_object),
    "registry": ("registry", registry),
}
