"""What docs/limits.md says is refused, and running out of memory."""

import gzip
import re
import shutil
import struct
import zlib

import pytest

from support import jitdump
from support.recording import HEADER, chunk, columns, record, uleb
from support.sandbox import SANITIZED, limits

STRING, FUNCTION, SOURCE, CODE, THREAD, LOCATIONS, STACKS, SAMPLES, END = (
    2, 4, 5, 6, 13, 14, 15, 16, 19,
)  # fmt: skip
MIB = 1 << 20
HUGE = 1 << 60
ONE_FUNCTION = (
    record(STRING, b"f")
    + record(FUNCTION, uleb(1, 0, 0, 0, 0, 0))
    + record(CODE, uleb(1, 0, 7, 1, 3, 0, 4096, 16, 0))
    + record(THREAD, uleb(1, 7, 7, 0))
)


def capped(mebibytes=128):
    """The sanitizers reserve terabytes of addresses."""
    return {} if SANITIZED else limits(**{"as": mebibytes * MIB})


def stack_of(depth, inlined):
    return HEADER + chunk(
        ONE_FUNCTION,
        *[record(SOURCE, uleb(1, caller, 0, 0)) for caller in range(inlined)],
        columns(LOCATIONS, (1, 4, inlined, 0)),
        columns(STACKS, (2, 1), *[(1, 1)] * (depth - 1)),
        columns(SAMPLES, (1, 1, 1 + depth, 1)),
        record(END),
    )


def coverage_that_claims(size):
    def coverage_record(kind, body):
        return b"JITCOVER" + struct.pack("<II5Q", 1, kind, 56, len(body), 1, 2, 3) + body

    frame = struct.pack("<IBQ", 0xFD2FB528, 0xE0, size) + b"\1\0\0"
    return coverage_record(1, frame) + coverage_record(2, bytes(8))


def perf_data_that_claims(size):
    return b"PERFILE2" + struct.pack("<8Q", 104, 144, 104, size, 104, size, 0, 0) + bytes(1000)


def jitdump_that_claims(size):
    header = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1234, 0, 0)
    return header + struct.pack("<IIQ", 0, size, 1) + bytes(100)


BOMBS = {
    "recording": (lambda: HEADER + chunk(record(99, bytes(8 * MIB))) * 200, "1,000 times"),
    "coverage": (lambda: coverage_that_claims(1 << 30), "1,000 times"),
    "gzip": (lambda: gzip.compress(bytes(MIB)) * 1025, "more than 1 GiB"),
    "depth": (lambda: stack_of(20_000, 20_000), "over 4,194,304 frames"),
    "chunk": (lambda: HEADER + struct.pack("<III", 1, 257 * MIB, 0) + b"x", "damaged"),
    "rows": (lambda: HEADER + chunk(record(SAMPLES, uleb(HUGE))), "damaged"),
    "list": (lambda: HEADER + chunk(ONE_FUNCTION, record(8, uleb(1, HUGE))), "damaged"),
    "map": (lambda: coverage_that_claims(HUGE), "damaged"),
    "perf.data": (lambda: perf_data_that_claims(HUGE), "damaged"),
    "count": (lambda: b"main 1e15\n", "too large"),
}


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.breadth) if n == "gzip" else n for n in BOMBS]
)
def test_a_small_file_that_claims_much_is_refused_without_the_memory_for_it(box, name):
    make, words = BOMBS[name]
    box.path("bomb").write_bytes(make())
    line = box.refusal("report", "bomb", **capped())
    assert words in line and "memory" not in line


def test_a_jitdump_ends_at_a_record_that_is_too_large(box):
    box.path("bomb").write_bytes(jitdump_that_claims(0xFFFFFFF0))
    assert "damaged" in box.jitscope("code", "bomb", status=None, **capped()).stderr


def test_the_deepest_stack_that_is_ever_recorded_opens(box):
    box.path("deep").write_bytes(stack_of(1 << 17, 4))
    ((stack, count),) = box.stacks("deep").items()
    assert (len(stack), count) == (4 << 17, 1)


def test_too_many_jitdumps_and_gdb_lists_are_warned_of(box):
    library = box.compile("gdb_jit/toy.c", "-shared", "-fPIC")
    box.path("dump").write_bytes(jitdump.header())
    script = f"""if True:
        import ctypes, mmap, os, shutil, time
        kept = [ctypes.CDLL(shutil.copy("{library}", f"./{{n}}.so")) for n in range(9)]
        for n in range(65):
            os.mkdir(str(n))
            with open(shutil.copy("dump", f"{{n}}/jit-{{os.getpid()}}.dump")) as file:
                kept.append(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ | mmap.PROT_EXEC))
        time.sleep(0.5)
    """
    box.record("/usr/bin/python3", "-c", script, hz=1000)
    assert "over 64 jitdumps" in box.warnings() and "over 8 copies" in box.warnings()


def test_too_many_events_are_refused(box):
    events = ",".join(["page-faults"] * 17)
    assert "16 events at most" in box.refusal("record", "-e", events, "--", "true", status=2)


@pytest.mark.breadth
@pytest.mark.parametrize(
    "command",
    ["report /dev/zero", "report --json --top 0 big", "export -f html big", "record -- ./work 20"],
)
def test_under_any_cap_a_command_works_or_names_the_cause(box, command):
    box.path("big").write_text("".join(f"main;f{n};g{n} 1\n" for n in range(50_000)))
    shutil.copy(box.compile("shares.c"), box.path("work"))
    runs = [box.jitscope(*command.split(), status=None, **capped(c)) for c in (24, 44, 64, 96)]
    assert runs[0].returncode == 1
    for run in (run for run in runs if run.returncode):
        assert run.returncode == 1 and re.search("memory|ulimit", run.stderr), run.stderr


def pad_section(box, file, name, padding):
    """Replaces a section by a compressed one with zeros at its end."""
    listing = box.run("readelf", "-SW", file).stdout
    index = int(re.search(rf"(\d+)\] {re.escape(name)} ", listing)[1])
    data = bytearray(box.path(file).read_bytes())
    header = struct.unpack_from("<Q", data, 0x28)[0] + 64 * index
    offset, size = struct.unpack_from("<QQ", data, header + 24)
    packer = zlib.compressobj(1)
    parts = [data[offset : offset + size], *[bytes(MIB)] * (padding // MIB)]
    packed = b"".join(map(packer.compress, parts)) + packer.flush()
    section = struct.pack("<IIQQ", 1, 0, size + padding, 1) + packed
    data += bytes(-len(data) % 8)
    struct.pack_into("<4Q", data, header + 8, 0x800, 0, len(data), len(section))
    box.path(file).write_bytes(data + section)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers reserve terabytes of addresses")
@pytest.mark.parametrize(("file", "section"), [("own", ".debug_line"), ("debug", ".debug_info")])
def test_debug_information_that_does_not_fit_in_memory_is_counted(box, file, section):
    box.run("cp", box.compile("shares.c"), "own")
    if file == "debug":
        box.run("objcopy", "--only-keep-debug", "own", "debug")
        box.run("objcopy", "-g", "--add-gnu-debuglink=debug", "own")
    box.record("./own", 30, hz=1000, **capped(300))
    assert str(box.path("own")) not in box.warnings()
    pad_section(box, file, section, 300 * MIB)
    assert box.record("./own", 30, hz=1000, **capped(300)).share("sixty") > 0
    for said in (box.recorded.stderr, box.warnings()):
        assert "no memory for the debug information" in said and str(box.path("own")) in said
