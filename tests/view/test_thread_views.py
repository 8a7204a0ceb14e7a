"""Renamed threads and the names of processes, in merged files, perf.data, exports and the page."""

import gzip
import json

import pytest

from support import perf

TASKS = {"importing", "exporting"}


@pytest.fixture(scope="module")
def renamed(module_box):
    module_box.record(module_box.compile("renames/renames.c"), "tasks", hz=2000)
    return module_box


def samples_by(box, trait, *files):
    rows = box.json("report", "--by", trait, *files)[
        "threads" if trait == "thread" else "processes"
    ]
    assert len({(row["name"], row.get("tid")) for row in rows}) == len(rows)
    return {row["name"]: row["self"] for row in rows if row["name"] in TASKS or trait == "process"}


def test_merged_files_keep_one_row_for_each_name(renamed):
    renamed.run("cp", "profile.jitscope", "copy")
    for trait, names in (("thread", TASKS), ("process", {"renames"})):
        doubled = {name: 2 * count for name, count in samples_by(renamed, trait).items()}
        assert set(doubled) == names
        assert samples_by(renamed, trait, "profile.jitscope", "copy") == doubled


def test_perf_data_has_each_name_and_the_program(box):
    perf.record(box, "--", box.compile("renames/renames.c"), "tasks")
    assert set(samples_by(box, "thread", "perf.data")) == TASKS
    assert set(samples_by(box, "process", "perf.data")) == {"renames"}


def test_firefox_gets_a_thread_for_each_name(renamed):
    renamed.jitscope("export", "-f", "firefox", "-o", "out")
    content = renamed.path("out").read_bytes()
    threads = json.loads(gzip.decompress(content) if content[0] == 0x1F else content)["threads"]
    assert {thread["name"] for thread in threads} >= TASKS
    assert {thread["processName"] for thread in threads} == {"renames"}
    assert len({thread["tid"] for thread in threads}) == len(threads)


def test_the_page_selects_each_name_apart(renamed, browser):
    renamed.jitscope("export", "-o", "out.html")
    browser.open(renamed.path("out.html"))
    for name, samples in samples_by(renamed, "thread").items():
        browser.click(f"#timeline-labels button[title^={name}]")
        browser.settle()
        assert f" {samples:,} samples" in browser.box_at(0.5, 0)[1]
    assert browser.evaluate("document.querySelector('optgroup').label").startswith("renames ")
