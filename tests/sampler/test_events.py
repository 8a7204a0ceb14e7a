"""Groups of events, --focus, and doctor."""

import json
import re

import pytest

from support.java import java
from support.refusal import refusing

PAGES = 5000
FAULTS = ("-e", "task-clock,page-faults")


def functions(box, *flags):
    return {row["name"]: row for row in box.json("report", *flags)["functions"]}


def fake_pmu(box, mode=""):
    library = box.compile("fake_pmu.c", "-shared", "-fPIC")
    asan = "exitcode=99:verify_asan_link_order=0"
    return {"env": {"LD_PRELOAD": str(library), "FAKE_PMU": mode, "ASAN_OPTIONS": asan}}


@pytest.fixture(scope="module")
def focused(module_box):
    flags = (*FAULTS, "--focus", "touch")
    module_box.record(module_box.compile("faults.c"), 2, 2, PAGES, hz=1000, flags=flags)
    return module_box


@pytest.mark.statistical
def test_a_functions_page_faults_match_a_known_count(focused):
    report = focused.json("report")
    assert report["events"]["counts"]["page-faults"] == pytest.approx(4 * PAGES, rel=0.05)
    faults = functions(focused)["touch"]["total_counts"]["page-faults"]
    assert faults == report["events"]["counts"]["page-faults"]
    assert f"Counted: {faults:,} page-faults" in focused.jitscope("report").stdout


def test_a_focus_keeps_nothing_else(focused):
    assert focused.stacks().share("touch") == 100
    info = focused.json("info")
    assert info["focus"] == "touch" and info["unfocused_samples"] > info["samples"]
    assert info["achieved_hz"] == pytest.approx(1000, rel=0.1)


def test_annotate_has_a_column_for_each_event(focused):
    (function,) = focused.json("annotate", "touch")["functions"]
    counted = [line for line in function["instructions"] if "counts" in line]
    hottest = max(counted, key=lambda line: line["counts"]["page-faults"])
    assert sum(line["counts"]["page-faults"] for line in counted) > 3.7 * PAGES
    assert "samples page-faults" in focused.jitscope("annotate", "touch").stdout
    assert hottest["counts"]["page-faults"] > 0.2 * function["counts"]["page-faults"]


def test_exports_and_the_page_weigh_by_an_event(focused, browser):
    faults = focused.json("info")["events"]["counts"]["page-faults"]
    assert focused.stacks("--event", "page-faults").total() == faults
    assert "it has cpu, task-clock, page-faults" in focused.refusal("report", "--event", "cycles")
    assert "--wall" in focused.refusal("report", "--state", "blocked")
    focused.jitscope("export", "-o", "faults.html")
    browser.open(focused.path("faults.html"), "measure=page-faults")
    assert browser.text("#selected") == f"{faults:,} page-faults"
    browser.click_box(0.5, 1)
    assert f"{faults:,} page-faults" in browser.text("#inspector-shares")


@pytest.mark.statistical
def test_sampling_on_an_event_that_is_no_clock(box):
    flags = ("-e", "page-faults", "-c", 50)
    stacks = box.record(box.compile("faults.c"), 1, 1, PAGES, hz=1000, flags=flags)
    assert stacks.through("touch").total() == pytest.approx(PAGES / 50, abs=8)
    assert stacks.through("touch_more").total() == pytest.approx(2 * PAGES / 50, abs=8)
    assert "on page-faults, with a period of 50" in box.jitscope("info").stdout
    assert box.json("info")["requested_hz"] is None


@pytest.mark.statistical
def test_groups_follow_threads_on_a_kernel_that_lets_none_be_inherited(box):
    command = (box.compile("faults.c"), 2, 2, 2 * PAGES)
    box.record(*command, hz=1000, flags=FAULTS, **fake_pmu(box, "old"))
    rows = functions(box)
    counts = [rows[name]["total_counts"]["page-faults"] for name in ("touch", "touch_more")]
    scale = box.json("info")["events"]["scale"]
    assert counts == pytest.approx([8 * PAGES * scale, 16 * PAGES * scale], rel=0.08)


def test_ratios_and_scaling_with_a_pretended_pmu(box):
    flags = ("-e", "cycles,instructions", "-c", 500_000)
    box.record(box.compile("shares.c"), 300, flags=flags, **fake_pmu(box, "shared"))
    assert "counts are scaled by 2.0" in box.recorded.stderr
    events = box.json("info")["events"]
    # This PMU offers precise samples, whose pc and stack would be of two moments.
    assert events["precision"] == 0
    assert events["counts"]["cycles"] == pytest.approx(2 * 300e6, rel=0.1)
    assert functions(box)["sixty"]["total_counts"]["IPC"] == pytest.approx(1, abs=0.02)
    for view in (["report"], ["annotate", "sixty"]):
        text = box.jitscope(*view).stdout
        assert re.search(r"cycles +instructions +IPC", text) and " 1.00 " in text


@pytest.mark.parametrize(
    ("events", "status", "words"),
    [
        ("cycels", 2, "did you mean 'cycles'"),
        ("cycles,,faults", 2, "commas"),
        ("faults,faults", 2, "twice"),
        ("task-clock:zz", 2, "cannot use"),
        ("cycles,bus-cycles", 1, "lacks the event 'bus-cycles'"),
        ("cycles,instructions,branches", 1, "too large for this processor: 'branches'"),
    ],
)
def test_bad_events_are_refused_before_the_program_starts(box, events, status, words):
    command = ("record", "-e", events, "--", "touch", "ran")
    assert words in box.refusal(*command, status=status, **fake_pmu(box))
    assert not box.path("ran").exists() and not box.path("profile.jitscope").exists()


def test_real_hardware_counters_are_used_or_refused(box):
    command = ("record", "-e", "cycles,instructions", "--", box.compile("shares.c"), 500)
    if not box.json("doctor")["checks"]["pmu"]["works"]:
        assert re.search("no hardware counters|cannot take samples", box.refusal(*command))
        return
    box.jitscope(*command)
    rows, counts = functions(box), box.json("info")["events"]["counts"]
    share = rows["sixty"]["total_counts"]["instructions"] / counts["instructions"]
    assert share == pytest.approx(0.6, abs=0.08)
    assert 0.2 < counts["IPC"] < 8


def test_a_focus_finds_inlined_functions_and_tells_when_it_finds_nothing(box):
    program = box.compile("shares.c")
    stacks = box.record(program, 200, flags=("--focus", "inlined_t*"))
    assert stacks.share("thirty", "inlined_thirty") == 100 and stacks.total() > 300
    assert box.record(program, 100, flags=("--focus", "sixy")).total() == 0
    assert "matched no sampled function; did you mean 'sixty'" in box.recorded.stderr
    assert "matched no sampled function" in box.jitscope("info").stderr


@pytest.mark.breadth
def test_a_focus_follows_a_function_through_its_compilations(box):
    command = java(box, 17, "Thirds", 3, 100)
    stacks = box.record(*command, hz=4000, flags=("--focus", "Thirds.work"))
    assert stacks.share("Thirds.work") == 100
    assert len(box.json("annotate", "Thirds.work")["functions"]) > 1


def test_doctor_lists_events_that_record_takes(box):
    doctor = box.json("doctor")
    assert doctor["engine"] == "perf" and {"task-clock", "page-faults"} <= set(doctor["events"])
    assert ("cycles" in doctor["events"]) == doctor["checks"]["pmu"]["works"]
    for event in doctor["events"][:8]:
        box.jitscope("record", "-e", event, "true")
    assert "cycles" in box.json("doctor", **fake_pmu(box))["events"]
    assert "record works, with the perf engine" in box.jitscope("doctor").stdout


def test_doctor_names_the_cure_for_each_lack(box):
    def examine(calls, **options):
        doctor = json.loads(refusing(box, calls, "doctor", "--json", **options).stdout)
        lacks = {key: row["detail"] for key, row in doctor["checks"].items() if not row["works"]}
        return doctor["engine"], lacks

    engine, lacks = examine("perf_event_open", env={"PATH": "/nowhere"})
    assert engine == "ptrace" and "PERFMON" in lacks["perf_events"]
    assert "binutils" in lacks["assembler"]
    engine, lacks = examine("perf_event_open,ptrace", status=1)
    assert engine is None and "SYS_PTRACE" in lacks["ptrace_launch"]
    limited = box.run("prlimit", "--memlock=65536", box.toolbox.jitscope, "doctor").stdout
    assert "perf_event_mlock_kb" in limited
