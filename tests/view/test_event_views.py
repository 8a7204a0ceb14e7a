"""Every view and export of a recording that holds CPU time, allocations and locks together."""

import json
import re

import pytest

from support import java, rounds
from support.sandbox import PROGRAMS

ALLOC, LOCK = ("--event", "alloc"), ("--event", "lock")
ALL = ("-e", "cpu,alloc,lock", "--alloc-interval", "512k")


@pytest.fixture(scope="module")
def box(module_box):
    """`profile.jitscope` mostly allocates, `more` does three times that, and `locks` waits."""

    def record(program, count, name):
        recorder = rounds.begin(module_box, program, *ALL)
        for _ in range(count):
            rounds.run_round(program)
        rounds.end(recorder)
        module_box.path("profile.jitscope").rename(module_box.path(name))

    def start(*arguments):
        return rounds.start(module_box, *java.java(module_box, 17, "-Xmx64m", *arguments))

    record(start("Contends", "lock", 700), 1, "locks")
    allocates = start("Allocates", 300, 1000)
    record(allocates, 3, "more")
    record(allocates, 1, "profile.jitscope")
    return module_box


def test_cpu_time_comes_first_and_points_to_the_rest(box):
    table = box.jitscope("report").stdout
    assert re.search(r"Also sampled: \d+ MB allocated, which --event alloc", table)
    assert "--event lock" in table and not box.stacks().through("Allocates$Small")
    assert box.stacks("--event", "cpu") == box.stacks()
    assert "it has cpu, alloc" in box.refusal("report", "--event", "cycles")


def test_report_has_the_sites_and_the_classes_in_bytes(box):
    stacks = box.stacks(*ALLOC)
    report = box.json("report", *ALLOC)
    assert (report["unit"], report["samples"]) == ("bytes", stacks.total())
    sites = {row["name"]: row["self"] for row in report["functions"]}
    assert sites["Allocates.arrays"] == stacks.ending("Allocates.arrays", "*").total()
    classes = {
        row["name"]: row["self"] for row in box.json("report", *ALLOC, "--by", "class")["classes"]
    }
    assert classes == {
        leaf: stacks.where(lambda s, leaf=leaf: s[-1] == leaf).total() for *_, leaf in stacks
    }
    table = box.jitscope("report", *ALLOC).stdout
    assert re.search(r"\d MB .* Allocates.arrays", table) and re.search(r"\d MB  long\[\]", table)
    assert re.search(r"\d MB .* long\[\]", box.jitscope("report", *ALLOC, "--tree").stdout)


def test_a_site_has_its_line(box):
    source = (PROGRAMS / "java/Allocates.java").read_text().splitlines()
    top = box.json("report", *ALLOC, "--by", "line")["lines"][0]
    assert "new long[" in source[top["line"] - 1]
    listing = box.jitscope("annotate", *ALLOC).stdout
    assert re.search(r"\d% +[\d.]+ MB ", listing) and "Skid" not in listing


def test_a_wait_is_charged_to_the_caller_of_the_lock_and_shows_its_holder(box):
    report = box.json("report", "locks", *LOCK)
    assert report["unit"] == "nanoseconds" and report["functions"][0]["name"] == "Contends.takeLock"
    assert any("Contends.holding" in row["frames"] for row in report["holders"])
    table = box.jitscope("report", "locks", *LOCK).stdout
    assert re.search(r"\d m?s .* Contends.takeLock", table) and "Contends.holding" in table


def test_cpu_time_is_summed_by_the_class_of_its_code(box):
    rows = box.json("report", "--by", "class")["classes"]
    total = next(row["total"] for row in rows if row["name"] == "Allocates")
    assert total == box.stacks().through("Allocates.*").total()


def test_diff_compares_bytes(box):
    result = box.json("diff", "profile.jitscope", "more", *ALLOC)
    assert result["unit"] == "bytes"
    assert result["program"]["after"] == box.stacks("more", *ALLOC).total()
    assert result["functions"][0]["name"] == "Allocates.arrays"
    assert re.search(
        r"\d+ MB to [\d.]+ [MG]B", box.jitscope("diff", "profile.jitscope", "more", *ALLOC).stdout
    )
    assert box.json("diff", "locks", "locks", *LOCK)["unit"] == "seconds"


def test_pprof_has_the_usual_sample_types(box):
    def pprof(*flags):
        return box.run("go", "tool", "pprof", "-symbolize=none", *flags, "a.pb.gz").stdout

    for flags, types in (
        ([], "cpu/nanoseconds[dflt] alloc_space/bytes alloc_objects/count delay/nanoseconds"),
        (ALLOC, "\nalloc_objects/count alloc_space/bytes[dflt]\n"),
    ):
        box.jitscope("export", "-o", "a.pb.gz", *flags)
        assert types in pprof("-raw")
        top = pprof("-top", "-sample_index=alloc_space", "-unit=B")
        assert f" of {box.stacks(*ALLOC).total()}B total" in top


@pytest.mark.parametrize(
    ("file", "event", "unit", "weight_type", "scale"),
    [
        ("profile.jitscope", ALLOC, "bytes", "bytes", 1),
        ("locks", LOCK, "nanoseconds", "tracing-ms", 1e6),
    ],
)
def test_other_exports_have_the_unit(box, file, event, unit, weight_type, scale):
    def export(name):
        box.jitscope("export", file, *event, "-f", name, "-o", "out.json")
        return json.loads(box.run("zcat", "-f", "out.json").stdout)

    total = box.stacks(file, *event).total()
    profiles = export("speedscope")["profiles"]
    assert {each["unit"] for each in profiles} == {unit}
    assert sum(each["endValue"] for each in profiles) == total
    tables = [thread["samples"] for thread in export("firefox")["threads"]]
    assert {table["weightType"] for table in tables} == {weight_type}
    assert scale * sum(sum(table["weight"]) for table in tables) == pytest.approx(total)


def test_the_page_switches_between_them(box, browser):
    def shows(words):
        browser.call("waitForSelector", f"#selected:has-text('{words}')")

    box.jitscope("export", "-o", "all.html")
    browser.open(box.path("all.html"), "view=table")
    shows("samples")
    browser.call("selectOption", "#event", "alloc")
    shows(" MB")
    assert "MB allocated" in browser.text("#quality")
    browser.call("waitForSelector", "#table-rows .name:text-is('long[]')")
    browser.call("goBack")
    shows("samples")
