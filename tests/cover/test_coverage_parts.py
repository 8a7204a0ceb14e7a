"""A function counts once, however the compiler has split, cloned and inlined it."""

import itertools
import re

import pytest

from support.coverage import instrument, line_counts, modules
from support.sandbox import PROGRAMS, TOOLS

SOURCE = "coverage/parts.cpp"
ENTRIES = {"with_cold": 1000, "with_part": 1000, "cloned": 2000, "main": 1, "never": 0}


@pytest.fixture(scope="module")
def covered(module_box):
    program = module_box.compile(SOURCE, "-O3", "-freorder-blocks-and-partition")
    symbols = module_box.run("nm", program).stdout
    for pattern in (r"with_coldi\.cold", r"with_parti\.part\.0", r"clonedii\.constprop\.1"):
        assert re.search(pattern, symbols), "the compiler no longer makes this part"
    module_box.run(instrument(module_box, program, "--counts")[0])
    return module_box


def test_lines_count_as_often_as_they_ran(covered):
    lines = enumerate((PROGRAMS / SOURCE).read_text().splitlines(), 1)
    expected = {n: int(found[1]) for n, line in lines if (found := re.search(r"// (\d+)$", line))}
    counts = line_counts(covered, "parts.cpp")
    assert {number: counts[number] for number in expected} == expected != {}


def test_each_view_lists_a_function_once(covered):
    functions = [f for f in modules(covered)["parts"]["functions"] if f["name"] in ENTRIES]
    assert sorted((f["name"], f["entries"]) for f in functions) == sorted(ENTRIES.items())
    (with_cold,) = (f for f in functions if f["name"] == "with_cold")
    assert [part["symbol"] for part in with_cold["parts"]] == ["_Z9with_coldi.cold"]

    report = covered.jitscope("report", "-n", 0).stdout
    page = covered.jitscope("export", "-f", "html", "-o", "-").stdout
    for name, count in ENTRIES.items():
        rows = re.findall(rf"^ +(\S+) .*  {name}(?:\..*)?$", report, re.MULTILINE)
        assert rows == [f"{count:,}" if count else "never"]
        assert len(re.findall(rf"<span><code>{name}[.<]", page)) == 1

    titles = covered.jitscope("annotate", "coverage.jitscope", "with_cold").stdout
    assert re.findall(r"^with_cold\S*  \(\w+", titles, re.MULTILINE) == [
        "with_cold  (entries",
        "with_cold.cold  (blocks",
    ]


def records(text, kind):
    return [line.split(":", 1)[1].split(",") for line in text.splitlines() if line.startswith(kind)]


def test_lcov_has_each_function_once_with_its_inlined_copies(covered):
    text = covered.jitscope("export", "-f", "lcov", "-o", "-").stdout
    (own,) = (file for file in text.split("end_of_record") if "parts.cpp\n" in file)
    counts = {name: int(count) for count, name in records(own, "FNDA:")}
    assert len(counts) == len(records(own, "FN:"))
    assert not [name for name in counts if "." in name]
    expected = {"_Z9with_coldi": 1000, "_Z9with_parti": 2000, "_ZL6clonedii": 2000}
    assert {**expected, "_Z16inlined_but_kepti": 1000, "_Z5neveri": 0}.items() <= counts.items()


def check_consistency(file):
    """What lcov 2 demands of one source file's records."""
    lines = {int(number): int(count) for number, count in records(file, "DA:")}
    counts = {name: int(count) for count, name in records(file, "FNDA:")}
    hits = {}
    for start, name in records(file, "FN:"):
        assert int(start) in lines
        if "{lambda(" not in name:
            hits[int(start)] = hits.get(int(start), False) or counts[name] > 0
    for start, end in itertools.pairwise([*sorted(hits), float("inf")]):
        inside = [count for number, count in lines.items() if start <= number < end]
        assert inside and any(inside) == hits[start]
    for number, ways in itertools.groupby(records(file, "BRDA:"), lambda way: int(way[0])):
        assert any(way[3] not in "-0" for way in ways) == (lines[number] > 0)


@pytest.mark.parametrize(
    ("compiler", "flags", "options"),
    [
        ("g++", ["-O3"], ["--counts"]),
        ("g++", ["-O0"], []),
        pytest.param("clang++", ["-gdwarf-4"], [], marks=pytest.mark.breadth),
    ],
)
def test_lcov_2_finds_the_tracefile_consistent(box, compiler, flags, options):
    box.run(instrument(box, box.compile(SOURCE, *flags, compiler=compiler), *options)[0])
    box.copy(SOURCE)
    box.jitscope("export", "--source-path", ".", "-o", "out.info")
    files = box.path("out.info").read_text().split("end_of_record")
    assert len(files) > 10
    for file in files:
        check_consistency(file)

    lcov = TOOLS / "lcov/usr"
    if not lcov.exists():
        pytest.skip("lcov 2 is not installed; ./dev runtimes installs it")
    command = [
        lcov / "bin/genhtml",
        "--branch-coverage",
        "--no-sourceview",
        "out.info",
        "-o",
        "site",
    ]
    result = box.run(*command, env={"PERL5LIB": str(lcov / "lib/lcov")})
    assert "branches" in result.stdout and "inconsistent" not in result.stderr
