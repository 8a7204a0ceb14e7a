"""`instrument` changes no data, whatever that looks like."""

import pytest

from support import machine
from support.coverage import entries, instrument, line_counts, modules
from support.sandbox import PROGRAMS

FIXED = ["-fno-pie", "-no-pie", "-Wl,--section-start=.placed=0x1000000"]


def data_of(box, program):
    sections = [f"-j{name}" for name in (".rodata", ".data", ".data.rel.ro", ".rela.dyn")]
    return box.run("objdump", "-s", *sections, program).stdout.partition("Contents")[2]


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        pytest.param("gcc", FIXED, marks=pytest.mark.arm64, id="fixed"),
        pytest.param("gcc", [], marks=pytest.mark.arm64, id="pie"),
        pytest.param("gcc", ["-O0", *FIXED], id="unoptimised"),
        pytest.param("gcc", ["-Os"], id="small"),
        pytest.param("clang", ["-gdwarf-4", *FIXED], id="clang"),
    ],
)
def test_numbers_and_labels_keep_their_values(box, compiler, flags):
    program = box.compile("coverage/lookalikes.c", *flags, compiler=compiler)
    copy, _ = instrument(box, program, "--counts")
    output = box.run(copy).stdout
    assert output == box.run(program).stdout
    assert output.startswith("1000040 0\n1000044 1\n1000044 4\n") and "\n11010 " in output
    assert data_of(box, copy) == data_of(box, program) != ""

    counts = entries(modules(box)["lookalikes"])
    assert [counts[name] for name in ("pick", "dense", "interpret")] == [10, 10, 1]
    lines = line_counts(box, "lookalikes.c")
    source = (PROGRAMS / "coverage/lookalikes.c").read_text().splitlines()
    for text, count in [("return sink * 7;", 1), ("value *= 2;", 2)]:
        assert lines[[line.strip() for line in source].index(text) + 1] == count


@pytest.mark.breadth
@pytest.mark.skipif(machine.EMULATED, reason="the machine has no compiler")
def test_the_compiler_compiles_the_same(box):
    compiler = box.run("gcc", "-print-prog-name=cc1").stdout.strip()
    copy, summary = instrument(box, compiler, "--entries")
    assert len(summary["skipped"]) < summary["functions"] / 50
    source = box.run("gcc", "-E", box.copy("coverage/lookalikes.c")).stdout
    ours, theirs = (
        box.run(program, "-quiet", "-O2", "-fpreprocessed", "-o", "-", input=source).stdout
        for program in (copy, compiler)
    )
    assert ours == theirs != ""
