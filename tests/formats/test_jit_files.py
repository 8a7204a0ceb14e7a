"""Jitdumps and perf maps, read as files."""

import random
import struct

import pytest

from support.jitdump import header, lines, load, move, record


def listed(box, content, *flags):
    box.path("input").write_bytes(content)
    return box.json("code", "input", *flags)["functions"]


def summary(functions):
    return [(f["name"], f["address"], f["size"]) for f in functions]


@pytest.mark.parametrize(
    ("name", "count", "warning"),
    [
        ("julia.dump", 13, ""),
        ("llvm.dump", 20, ""),
        ("dotnet-torn.dump", 8424, "torn tail of 352 bytes"),
        ("perf-42.map", 2268, ""),
        ("perf-1.map", 2, "3 lines were rejected"),
    ],
)
def test_public_files(box, public_data, name, count, warning):
    assert len(listed(box, (public_data / "ddprof" / name).read_bytes())) == count
    assert warning in box.warnings("input") if warning else not box.warnings("input")


def test_public_line_records(box, public_data):
    functions = listed(box, (public_data / "ddprof/julia.dump").read_bytes(), "-d")
    assert sum(any(i.get("line") for i in f["instructions"]) for f in functions) == 8
    first = functions[0]["instructions"][0]
    assert (first["text"], first["file"], first["line"]) == ("sub rsp, 0x18", "./client.jl", 474)


def test_a_dump_that_went_through_a_text_filter_is_named_as_such(box, public_data):
    box.copy(public_data / "ddprof/julia-unreadable.dump")
    assert "converted as UTF-8 text" in box.refusal("code", "julia-unreadable.dump")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (header()[:20], "cut short inside its header"),
        (b"JiTD" + header()[4:], "big-endian"),
        (header() + bytes(64), "damaged at byte 40"),
    ],
)
def test_an_unreadable_dump_names_the_cause(box, content, cause):
    box.path("input").write_bytes(content)
    assert cause in box.refusal("code", "input")


@pytest.mark.parametrize(
    ("start", "warning"),
    [(header(flags=0x7FFD1234ABCE), "unknown flags"), (header(version=2), "version 2")],
)
def test_a_sloppy_header_costs_only_a_warning(box, start, warning):
    body = load("a", 0x1000) + record(99, b"from the future") + load("b", 0x2000)
    assert summary(listed(box, start + body)) == [("a", "0x1000", 2), ("b", "0x2000", 2)]
    assert warning in box.warnings("input")


def test_malformed_records_are_counted_and_skipped(box):
    body = record(0, b"short") + move(7, 0x1000, 0x2000, 2) + load("good", 0x1000)
    assert summary(listed(box, header() + body)) == [("good", "0x1000", 2)]
    assert "skipped: 2" in box.warnings("input")


def test_moved_code_keeps_its_name_bytes_and_lines(box):
    body = lines(0x1000, [(0, 5, b"a.c")]) + load("a", 0x1000, index=7)
    old, new = listed(box, header() + body + move(7, 0x1000, 0x3000, 2, time=10**9), "-d")
    assert old["freed"] == new["made"] == pytest.approx(1)
    assert [(i["address"], i["text"], i["line"]) for i in new["instructions"]] == [
        ("0x3000", "nop", 5),
        ("0x3001", "ret", 5),
    ]


@pytest.mark.parametrize("bias", [0, 0x40])
def test_lines_with_and_without_the_offset_that_perf_wants(box, bias):
    first = lines(0x1000, [(bias, 5, b"a.c"), (bias + 1, 6, b"\xff")])
    second = lines(0x2000, [(bias, 9, b"b.c")])
    functions = listed(box, header() + first + second + load("a", 0x1000) + load("b", 0x2000), "-d")
    found = [(i["file"], i["line"]) for f in functions for i in f["instructions"]]
    assert found == [("a.c", 5), ("a.c", 6), ("b.c", 9), ("b.c", 9)]


def test_file_names_that_v8_garbled_are_repaired(box):
    own, other = str(box.path("main.js")), str(box.path("inlined-from.js"))
    box.path("inlined-from.js").touch()
    junk = struct.pack("<QQ", 0x7F12, 0x1234)
    entries = [
        (0x40 + n, n + 1, junk + file.encode()[16:]) for n, file in enumerate([own, other, own])
    ]
    body = lines(0x1000, entries) + load(f"JS:*f {own}:1:1", 0x1000, b"\x90\x90\xc3")
    (function,) = listed(box, header() + body, "-d")
    found = [(i["file"], i["line"]) for i in function["instructions"]]
    assert found == [(own, 1), (other, 2), (own, 3)]


def test_v8s_baseline_code_has_no_lines_rather_than_wrong_ones(box):
    body = lines(0x1000, [(0x40, 2, b"/a.js")]) + load("JS:^f /a.js:1:1", 0x1000)
    (function,) = listed(box, header() + body, "-d")
    assert [instruction.get("line") for instruction in function["instructions"]] == [None, None]


def test_damage_anywhere_is_survived(box):
    good = header() + lines(0x1000, [(0x40, 1, b"/a.js")] * 3) + load("JS:*f /a.js:1:1", 0x1000)
    good += move(0, 0x1000, 0x2000, 2)
    chance = random.Random(1)
    for _ in range(40):
        content = bytearray(good)
        for _ in range(4):
            content[chance.randrange(4, len(good))] = chance.choice([0, 1, 0x40, 0xFF])
        box.path("input").write_bytes(content)
        assert box.jitscope("code", "-d", "input", status=None).returncode in (0, 1)


@pytest.mark.parametrize(
    "line",
    ["7fab10 2c {}\n", "0x7fab10 2c {}\n", "0X00007FAB10 0x002C {}\r\n", "7FAB10\t2C  {}"],
)
def test_every_spelling_of_a_map_line(box, line):
    name = "void f(int, char) 12"
    assert summary(listed(box, line.format(name).encode())) == [(name, "0x7fab10", 44)]
    assert not box.warnings("input")


def test_garbled_map_lines_are_counted(box):
    content = b"10\0\xff\n1000 10 a\n2000 10\n3000 zz b\n\n4000 10 c\n"
    assert [f["name"] for f in listed(box, content)] == ["a", "c"]
    assert "3 lines were rejected, from line 1" in box.warnings("input")


def test_a_map_that_reuses_an_address_is_ambiguous(box):
    assert len(listed(box, b"1000 10 a\n1000 10 a\n1008 10 b\n")) == 3
    assert "1 address was reused" in box.warnings("input")


def test_folded_stacks_are_not_taken_for_a_map(box):
    box.path("input").write_text("a b 12\n")
    assert box.stacks("input") == {("a b",): 12}


NAMES = {
    "JS:~parse /my app/a.js:12:5": ("parse (/my app/a.js:12)", "interpreted"),
    "JS:^get size node:internal/util:3:1": ("get size (node:internal/util:3)", "baseline"),
    "JS:+'f file:///my%20app/b.mjs:1:1": ("f (/my app/b.mjs:1)", "maglev"),
    "JS:* /a.js:7:1": ("(anonymous) (/a.js:7)", "optimized"),
    "Eval:~ :1:1": ("(anonymous)", "interpreted"),
    "JS:add-3-liftoff": ("add", "wasm-liftoff"),
    "JS:": ("JS:", "jit"),
    "Builtin:ArrayMap": ("Builtin:ArrayMap", "builtin"),
    "RegExp:a+ b:1": ("RegExp:a+ b:1", "regexp"),
    "Function::call(int)": ("Function::call(int)", "jit"),
    "py::Tree.walk:/app/a.py": ("Tree.walk (/app/a.py)", "interpreted"),
    "int32[] [App] N.T`1[S]::M(int32[])[QuickJitted]": ("N.T`1[S]::M", "tier0"),
}


def test_runtimes_names_are_unpacked(box):
    content = "".join(f"{0x1000 * (n + 1):x} 10 {name}\n" for n, name in enumerate(NAMES))
    found = [(f["label"], f["tier"]) for f in listed(box, content.encode())]
    assert found == list(NAMES.values())
