"""Names of native code, wherever its symbols are."""

import re
import shutil
import subprocess

import pytest

from support import machine
from support.coverage import library_of
from support.sandbox import PROGRAMS

QUERY = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
    select count(hex(zeroblob(i % 2000))) from n;"""


def test_cpp_is_demangled(box):
    stacks = box.record(box.compile("mangled.cpp"))
    assert stacks.share("main", "geometry::Grid<int>::operator()") > 90


@pytest.mark.parametrize("scheme", [(), ("-Csymbol-mangling-version=v0",)], ids=["legacy", "v0"])
def test_rust_is_demangled_without_its_hash(box, scheme):
    subprocess.run(["rustc", "-O", *scheme, PROGRAMS / "mangled.rs"], cwd=box.folder, check=True)
    assert box.record("./mangled").share("mangled::main", "mangled::geometry::churn") > 90


def test_a_stripped_function_is_one_frame_named_by_its_start(box):
    program = box.copy(box.compile("shares.c"))
    symbols = subprocess.check_output(["nm", program], text=True)
    start = int(re.search(r"(\w+) t sixty", symbols)[1], 16)
    subprocess.run(["strip", program], check=True)
    stacks = box.record(program, 300)
    assert stacks.percent(stacks.ending(f"shares+{start:#x}")) == pytest.approx(60, abs=5)


@pytest.mark.arm64
@pytest.mark.parametrize("stripped", [True, False])
def test_a_label_without_a_size_names_its_own_routine_and_no_other(box, stripped):
    stacks = box.record(box.compile("labels.c", "-rdynamic", "-s" if stripped else "-g0"))

    for name in ("returns_twice", "is_long", "switches"):
        assert stacks.through(f"calls_{name}", name).total() > 100
        assert not stacks.through(f"calls_{name}", "labels+0x*")
    assert stacks.through("calls_neighbour", "labels+0x*").total() > 100
    assert not stacks.through("never_runs")
    assert not (stripped and stacks.through("jumps_far"))


@pytest.mark.parametrize(
    "flag",
    [
        "-gz=zlib-gnu",
        "-Wl,--compress-debug-sections=zstd",
        "-gsplit-dwarf",
        "-gdwarf-2",
        "-gdwarf64",
        "-flto",
    ],
)
def test_each_way_to_store_debug_information_gives_inlines(box, flag):
    assert box.record(box.compile("shares.c", flag), 50).through("thirty", "inlined_thirty")


def test_split_debug_information_that_is_gone_is_told(box):
    program = box.compile("shares.c", "-gsplit-dwarf", "-gdwarf-4")
    next(program.parent.glob("*.dwo")).unlink()
    assert box.record(program, 50).through("main", "thirty")
    assert ".dwo files that were not found" in box.warnings()


@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_a_separate_compressed_debug_file_gives_names_and_inlines(box, method):
    program = box.copy(box.compile("shares.c"))
    for command in (
        [
            "objcopy",
            "--only-keep-debug",
            f"--compress-debug-sections={method}",
            program,
            "shares.debug",
        ],
        ["objcopy", "--strip-all", "--add-gnu-debuglink=shares.debug", program],
    ):
        subprocess.run(command, cwd=box.folder, check=True)
    stacks = box.record(program, 300)
    assert stacks.share("main", "thirty", "inlined_thirty") == pytest.approx(30, abs=5)


@pytest.mark.parametrize("limit", ["unlimited", "1000000"], ids=["inflated in memory", "no room"])
@machine.needs("libc6-dbg")
def test_a_debug_package_gives_the_lines_that_addr2line_does(box, limit):
    record = [box.toolbox.jitscope, "record", "-F", 8192, "--"]
    box.run("prlimit", f"--fsize={limit}", *record, "sqlite3", input=QUERY)
    (function,) = box.json("annotate", "malloc")["functions"]
    rows = function["instructions"]
    (_, libc) = library_of(box, "sqlite3", "libc.so")
    places = box.run("addr2line", "-e", libc, *(row["address"] for row in rows)).stdout
    assert [row["line"] for row in rows] == list(map(int, re.findall(r":(\d+)", places)))


def test_names_outlive_the_program_file(box):
    program = box.copy(box.compile("shares.c"))
    box.record(program, 200)
    program.unlink()
    assert box.stacks().share("main", "thirty", "inlined_thirty") > 20


def build_parts(box, version):
    """Installs a program and its library as package managers do: under new inodes."""
    library = ("-shared", "-fPIC", "-Wl,-soname,libpart.so", f"-DNAME={version}_library")
    library = box.compile("part.c", *library)
    program = box.compile("part.c", "-DPROGRAM", f"-DNAME={version}_program", str(library))
    for built, name in ((library, "libpart.so"), (program, "part")):
        box.path(name).unlink(missing_ok=True)
        shutil.copy(built, box.path(name))


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_files_that_are_gone_keep_their_own_names(box, fate):
    build_parts(box, "old")
    program = box.start("./part", env={"LD_LIBRARY_PATH": str(box.folder)})
    program.stdout.readline()
    if fate == "replaced":
        build_parts(box, "new")
    else:
        box.path("part").unlink()
        box.path("libpart.so").unlink()
    box.jitscope("record", "-F", 4000, "-d", 0.5, "-p", program.pid)
    stacks = box.stacks()
    assert stacks.share("_start", "main", "old_program") == pytest.approx(50, abs=10)
    assert stacks.share("main", "enter_library", "old_library") == pytest.approx(50, abs=10)
    assert not stacks.through("new_*")


def test_a_program_in_other_namespaces_is_not_taken_for_the_file_outside(box):
    if box.run("unshare", "-Urmpf", "true", status=None).returncode:
        pytest.skip("plain users cannot make namespaces here")
    box.path("inside").mkdir()
    shutil.copy(box.compile("mangled.cpp"), box.path("inside/program"))
    script = f"mount -t tmpfs none inside; cp {box.compile('shares.c')} inside/program"
    stacks = box.record("unshare", "-Urmpf", "sh", "-c", f"{script}; inside/program 400")
    assert stacks.share("_start", "main", "sixty") == pytest.approx(60, abs=5)
    assert not stacks.through("geometry*")
