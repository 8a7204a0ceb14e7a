"""Whole and true stacks through native code."""

import pytest

from support import machine

NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")


# Clang 14 leaves AArch64's prologues and epilogues out of its tables.
BUILDS = {"gcc": ("gcc",)}
if machine.ARCH == "aarch64":
    BUILDS["signed"] = ("gcc", "-mbranch-protection=standard", "-march=armv8.3-a")
    BUILDS["clang"] = ("clang", "-mbranch-protection=pac-ret+leaf")


@pytest.fixture(scope="module", params=BUILDS)
def frames(module_box, request):
    compiler, *flags = BUILDS[request.param]
    return module_box.record(module_box.compile("frames.c", *flags, compiler=compiler))


@pytest.mark.arm64
def test_every_kind_of_frame_is_crossed(frames):
    assert frames.percent(frames.whole()) >= 99.5
    assert frames.share("_start", "main") >= 99


@pytest.mark.arm64
def test_a_signal_frame_leads_to_the_interrupted_code(frames):
    handled = frames.through("handler")
    assert handled.total() > 500
    assert handled.share("main", "raises_signal", "*raise*", "handler") >= 99.5


@pytest.mark.arm64
def test_the_vdso_has_names_and_its_true_caller(frames):
    reading = frames.through("reads_clock")
    assert reading.share("main", "reads_clock", "*clock_gettime", machine.VDSO) > 50
    assert not reading.unknown()


@pytest.mark.arm64
def test_a_plt_stub_is_named_and_crossed(frames):
    stubs = frames.ending("strlen@plt")
    assert stubs.total() > 0
    assert stubs.ending("main", "calls_through_plt", "strlen@plt") == stubs


@pytest.mark.arm64
def test_the_caller_is_right_in_prologues_and_epilogues(frames):
    tiny = frames.ending("tiny").whole()
    assert tiny.total() > 200
    direct = tiny.ending("main", "calls_tiny", "tiny")
    assert direct + tiny.ending("main", "calls_realigning", "realigns", "tiny") == tiny


@pytest.mark.arm64
@pytest.mark.parametrize(
    "flags",
    [
        NO_TABLES,
        ("-static",),
        ("-no-pie",),
    ],
    ids=["debug_frame", "static", "no-pie"],
)
def test_other_ways_to_build(box, flags):
    stacks = box.record(box.compile("shares.c", *flags), 200)
    assert stacks.share("_start", "main", "sixty") == pytest.approx(60, abs=5)
    # The C library's start-up has a few functions without tables.
    assert box.json("info")["guessed_stacks"] <= (stacks - stacks.through("main")).total()


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", ()),
        ("gcc", ("-Wl,--no-eh-frame-hdr",)),
        ("gcc", NO_TABLES),
        ("gcc", (*NO_TABLES, "-gz=zlib")),
        ("gcc", (*NO_TABLES, "-gz=zlib-gnu")),
        ("clang", (*NO_TABLES, "-gdwarf64")),
    ],
    ids=["eh_frame", "no-index", "debug_frame", "compressed", "zdebug_frame", "64-bit"],
)
def test_a_damaged_entry_in_a_file_costs_only_its_own_function(box, compiler, flags):
    stacks = box.record(box.compile("damaged_table.c", *flags, compiler=compiler))
    damaged = stacks.through("damaged").total()
    assert stacks.share("_start", "main", "sound") == pytest.approx(50, abs=10)
    assert box.json("info")["guessed_stacks"] == pytest.approx(damaged, rel=0.1)
    assert "damaged_table: 1;" in box.warnings()


@pytest.mark.arm64
@pytest.mark.parametrize("frame_pointer", ["-fno-omit-frame-pointer", "-fomit-frame-pointer"])
def test_code_without_tables_is_crossed_and_counted_as_guessed(box, frame_pointer):
    program = box.compile("shares.c", "-g0", *NO_TABLES, frame_pointer)
    stacks = box.record(program, 200)
    assert stacks.share("_start", "main*", "sixty*") == pytest.approx(60, abs=5)
    assert box.json("info")["guessed_stacks"] > 0.9 * stacks.total()


def test_stripped_sqlite_is_whole(box):
    stacks = box.record("sqlite3", ":memory:", input=box.copy("workload.sql").read_text())
    assert stacks.percent(stacks.whole()) >= 99.5
    assert stacks.share("sqlite3_step", "sqlite3VdbeExec") > 90
    assert not stacks.unknown()


@pytest.mark.breadth
def test_our_own_threads_are_whole(box):
    inner = ["record", "-F", 8192, "-o", "inner", "--", box.compile("shares.c"), 3000]
    box.record(box.toolbox.jitscope, *inner, hz=4096)
    walking = box.stacks("--thread", "unwind")
    assert walking.total() > 20 and walking.percent(walking.whole()) > 95
    assert box.json("info")["joined_stacks"] < walking.total() / 2
