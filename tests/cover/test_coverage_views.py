"""`report`, `annotate` and `export` on coverage."""

import gzip
import os
import re
import shutil
import struct

import pytest

from support.coverage import entries, instrument, modules
from support.sandbox import IS_ROOT

ODD_NAME = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def covered(module_box):
    """A sandbox with the counts of one run of lines.c, whose program is then gone."""
    box = module_box
    box.run("gcc", "-g", "-no-pie", box.copy("coverage/lines.c"), "-o", "lines")
    box.run("objcopy", f"--redefine-sym=_start={ODD_NAME}", "lines")
    copy, _ = instrument(box, box.path("lines"), "--counts")
    box.run(copy)
    copy.unlink()
    box.path("lines").unlink()
    return box


@pytest.mark.parametrize(
    ("view", "row"),
    [
        ("module", r"%  /.*/lines$"),
        ("file", r"^ +\d+/\d+ +[\d.]+% +2/3 +66.7% +7/8 +87.5%  /.*/lines.c$"),
        ("function", r"^ +100 .* steps$"),
        ("line", r"^ +3,142  /.*/lines.c:12$"),
        ("branch", r"^ +3,142 +100  0x\w+ +steps  /.*/lines.c:7$"),
    ],
)
def test_report_by(covered, view, row):
    assert re.search(row, covered.jitscope("report", "--by", view).stdout, re.MULTILINE)


def test_missed_keeps_only_what_never_ran(covered):
    rows = covered.jitscope("report", "--by", "line", "--missed").stdout.splitlines()
    assert [int(row.split(":")[-1]) for row in rows if "lines.c:" in row] == [18, 19, 20, 28]


def test_annotate_shows_counts_and_blocks_that_never_ran(covered):
    text = covered.jitscope("annotate", "coverage.jitscope", "main").stdout
    assert re.search(r"complain\(count\);\n +never ", text)
    assert "taken: 100; not taken: never" in text
    (function,) = covered.json("annotate", "coverage.jitscope", "steps")["functions"]
    assert {i["count"] for i in function["instructions"] if i["line"] == 12} == {3142}
    assert "'steps'" in covered.refusal("annotate", "coverage.jitscope", "stesp")


def test_genhtml_reads_the_lcov_export(covered):
    covered.jitscope("export", "coverage.jitscope", "-o", "out.info")
    assert {"DA:12,3142", "DA:28,0", "FNDA:100,steps"} < {
        *covered.path("out.info").read_text().split()
    }
    result = covered.run("genhtml", "--branch-coverage", "out.info", "-o", "site")
    assert "(2 of 3 functions)" in result.stdout
    assert "(7 of 8 branches)" in result.stdout
    assert result.stderr == ""


def test_exports_are_gzipped_by_their_name_and_spare_the_terminal(covered):
    covered.jitscope("export", "-o", "out.info.gz")
    assert b"DA:12,3142" in gzip.decompress(covered.path("out.info.gz").read_bytes())
    assert ".gz" in covered.refusal("export", "-o", "both.jitscope.gz", status=2)
    ours, terminal = os.openpty()
    process = covered.start_jitscope("export", "-f", "drcov", stdout=terminal)
    assert "not text" in process.communicate()[1]
    os.close(terminal)
    os.close(ours)


def test_drcov_lists_the_blocks_that_ran_from_the_start_of_the_module(covered):
    covered.jitscope("export", "-f", "drcov", "-o", "out")
    head, count, table = re.split(rb"BB Table: (\d+) bbs\n", covered.path("out").read_bytes())
    assert head.splitlines()[4].startswith(b"0, 0x0000000000400000, ")
    blocks = modules(covered)["lines"]["blocks"]
    expected = [(int(b["address"], 16) - 0x400000, b["size"], 0) for b in blocks if b["count"]]
    assert list(struct.iter_unpack("<IHH", table)) == expected
    assert int(count) == len(expected)


def test_the_page_has_lines_and_names_stay_text(covered):
    page = covered.jitscope("export", "-f", "html").stdout
    assert re.search(r'<div class="never"> +28 +never +complain\(count\);</div>', page)
    assert page.count("<script") == page.count("<script type=")
    assert "&lt;script&gt;" in page
    assert "complain(count)" not in covered.jitscope("export", "-f", "html", "--no-source").stdout


def test_results_merge(covered):
    shutil.copy(covered.path("coverage.jitscope"), covered.path("second"))
    covered.path("second").chmod(0o644)
    covered.jitscope("export", "coverage.jitscope", "second", "-o", "both.jitscope")
    assert entries(modules(covered, "both.jitscope", "second")["lines"])["steps"] == 300
    assert "no coverage" in covered.refusal("report", "second", "lines.c")


def test_a_file_that_is_cut_short_keeps_its_whole_records(covered):
    whole = covered.path("coverage.jitscope").read_bytes()
    covered.path("cut").write_bytes(whole + whole[:-9])
    assert "cut short" in covered.jitscope("report", "cut").stderr
    assert entries(modules(covered, "cut")["lines"])["steps"] == 100
    covered.path("cut").write_bytes(whole[:-9])
    assert "no whole results" in covered.refusal("report", "cut")


@pytest.mark.skipif(not IS_ROOT, reason="only root has rights to give up")
def test_root_reads_another_users_sources_with_that_users_rights(box):
    source = box.copy("coverage/lines.c")
    box.run("gcc", "-g", source, "-o", "lines")
    box.run(instrument(box, box.path("lines"))[0])
    box.jitscope("export", "coverage.jitscope", "-o", "merged.cov", root=True)
    for mode, is_shown in [(0o644, True), (0o600, False)]:
        source.chmod(mode)
        for results in ("coverage.jitscope", "merged.cov"):
            text = box.jitscope("annotate", results, "main", root=True).stdout
            assert ("complain(count);" in text) == is_shown
